from __future__ import annotations

from ..generated import Database, ProfileResponse, User
from .users import followed_by, profile_of, user_named


def get_profile_by_username(db: Database, caller: User | None, username: str) -> ProfileResponse:
    """Get a profile of a user of the system. Auth is optional

    Finds the User by username_key, so case does not matter. Returns their username, bio and image. following is
    true if a Follow from the caller to them exists, and false with no Authorization header.

    Raises NotFound: no user has that name.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    person = user_named(db, username)
    return ProfileResponse(profile_of(person, following=person.id in followed_by(db, caller)))
