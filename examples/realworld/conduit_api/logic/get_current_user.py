from __future__ import annotations

from ..generated import Database, User, UserResponse
from .users import user_response


def get_current_user(db: Database, caller: User) -> UserResponse:
    """Get current user

    Gets the currently logged-in user

    Returns the caller's current email, username, bio and image, and the token that was presented. Writes nothing.

    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error

    accounts.token_of(db, user) gives their token.
    """
    return user_response(db, caller)
