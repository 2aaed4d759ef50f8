from __future__ import annotations

from ..generated import Database, NewUser, User, UserResponse, accounts
from .users import free_email, free_username, require_text, user_response, username_key


def create_user(db: Database, caller: User | None, user: NewUser) -> UserResponse:
    """Register a new user

    Its body: Details of the new user to register

    Trims email and username, keeps their case, and inserts a User with bio "\" and image "\". Ignores any
    Authorization header. Returns 201 with email, username, bio, image and a token made as in login.

    Raises Invalid: email, username or password is missing, null or blank; the email lacks exactly one @ with text
    on both sides, or holds whitespace; the username holds a slash.
    Raises Conflict: the email or the username is taken, in any case, also by a simultaneous registration.
    The API lists 422 (Invalid): Unexpected error

    accounts.register(db, password, **fields) saves and returns the User, or raises Conflict.
    accounts.token_of(db, user) gives their token.
    """
    require_text(email=user.email, username=user.username, password=user.password)
    email, username = free_email(db, user.email), free_username(db, user.username)
    saved = accounts.register(db, user.password, email=email, username=username, username_key=username_key(username))
    return user_response(db, saved)
