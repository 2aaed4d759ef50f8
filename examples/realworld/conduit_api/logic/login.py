from __future__ import annotations

from ..generated import Database, LoginUser, User, UserResponse, accounts
from .users import require_text, user_response


def login(db: Database, caller: User | None, user: LoginUser) -> UserResponse:
    """Existing user login

    Login for existing user

    Its body: Credentials to use

    Finds the User with the trimmed email, in any case, and checks the untrimmed password. Ignores any Authorization
    header. Returns the stored email, username, bio and image, and a new token: an HS256 JWT.

    Raises Invalid: email or password is missing, null or blank.
    Raises Unauthenticated: the email is unknown or the password is wrong.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error

    accounts.authenticate(db, email, password) returns the User, or raises Unauthenticated.
    accounts.token_of(db, user) gives their token.
    """
    require_text(email=user.email, password=user.password)
    return user_response(db, accounts.authenticate(db, user.email.strip(), user.password))
