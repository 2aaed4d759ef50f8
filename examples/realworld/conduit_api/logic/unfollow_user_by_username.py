from __future__ import annotations

from ..generated import Database, Follow, ProfileResponse, User
from .users import profile_of, user_named


def unfollow_user_by_username(db: Database, caller: User, username: str) -> ProfileResponse:
    """Unfollow a user by username

    Finds the User by username_key and deletes the Follow from the caller to them, if there is one. Takes no body.
    Returns 200 with their username, bio, image and following false, also when they were not followed.

    Raises NotFound: no user has that name.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error
    """
    person = user_named(db, username)
    db.query(Follow).filter_by(follower_id=caller.id, followed_id=person.id).delete()
    return ProfileResponse(profile_of(person, following=False))
