from __future__ import annotations

from ..generated import Database, Invalid, UpdateUser, User, UserResponse, accounts
from .users import free_email, free_username, require_text, user_response, username_key


def update_current_user(db: Database, caller: User, user: UpdateUser) -> UserResponse:
    """Update current user

    Updated user information for current user

    Its body: User details to update. At least **one** field is required.

    Changes only the given fields of the caller's User, out of email, username, password, bio and image, and ignores
    unknown fields. Email and username are trimmed; resending one's own value is no clash. An empty string clears
    bio or image.
    A new password ends the user's other tokens. After a rename the old profile path gives 404, and all content
    shows the new name. Returns the updated email, username, bio and image, and the token that was presented.

    Raises Invalid: no accepted field is given; a field is null; email, username or password is blank; the email or
    username breaks the format in create_user.
    Raises Conflict: another user has that email or username.
    The API lists 401 (Unauthenticated): Unauthorized
    The API lists 422 (Invalid): Unexpected error

    accounts.set_password(db, user, password) changes a password.
    accounts.token_of(db, user) gives their token.
    """
    if all(value is None for value in vars(user).values()):
        raise Invalid("user must have at least one field")
    require_text(email=user.email, username=user.username, password=user.password)
    if user.email is not None:
        caller.email = free_email(db, user.email, caller)
    if user.username is not None:
        caller.username = free_username(db, user.username, caller)
        caller.username_key = username_key(caller.username)
    if user.bio is not None:
        caller.bio = user.bio
    if user.image is not None:
        caller.image = user.image
    if user.password is not None:
        accounts.set_password(db, caller, user.password)
    return user_response(db, caller)
