from __future__ import annotations

from ..generated import Database, Follow, Invalid, ProfileResponse, User
from .users import followed_by, profile_of, user_named


def follow_user_by_username(db: Database, caller: User, username: str) -> ProfileResponse:
    """Follow a user by username

    Finds the User by username_key and inserts a Follow from the caller to them, unless it exists. Takes no body.
    Returns 200 with their username, bio, image and following true, also when repeated.

    Raises Invalid: the caller names themselves.
    Raises NotFound: no user has that name.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    person = user_named(db, username)
    if person.id == caller.id:
        raise Invalid("you can't follow yourself")
    if person.id not in followed_by(db, caller):
        db.add(Follow(follower_id=caller.id, followed_id=person.id))
    return ProfileResponse(profile_of(person, following=True))
