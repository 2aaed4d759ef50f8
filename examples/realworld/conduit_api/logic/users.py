"""What the routes about users share."""

import secrets
from datetime import datetime
from functools import cache

import jwt
from sqlalchemy import select

from ..generated import (
    ApiUser,
    Config,
    Conflict,
    Database,
    Follow,
    Invalid,
    NotFound,
    Profile,
    User,
    UserResponse,
    accounts,
)


@cache
def _key() -> str:
    return Config.load().jwt_secret or secrets.token_urlsafe(32)


def _signed_token(user: User, expiry: datetime) -> str:
    """A token counts only while its hash is stored, so it outlives a made-up key, and can be ended early."""
    return jwt.encode({"sub": str(user.id), "exp": expiry, "jti": secrets.token_urlsafe(32)}, _key(), "HS256")


accounts.token_text = _signed_token


def require_text(**fields: str | None) -> None:
    """None is a field that was left out."""
    for name, value in fields.items():
        if value is not None and not value.strip():
            raise Invalid("can't be empty" if name == "body" else f"{name} can't be empty")


def username_key(username: str) -> str:
    return username.strip().casefold()


def _named(db: Database, username: str) -> User | None:
    return db.scalar(select(User).where(User.username_key == username_key(username)))


def user_named(db: Database, username: str) -> User:
    person = _named(db, username)
    if person is None:
        raise NotFound("profile not found")
    return person


def free_email(db: Database, email: str, owner: User | None = None) -> str:
    email = email.strip()
    local, _, domain = email.partition("@")
    if not local or not domain or "@" in domain or any(char.isspace() for char in email):
        raise Invalid("email is invalid")
    if accounts.named(db, email) not in (None, owner):
        raise Conflict("email has already been taken")
    return email


def free_username(db: Database, username: str, owner: User | None = None) -> str:
    if "/" in username:
        raise Invalid("username can't contain a slash")
    if _named(db, username) not in (None, owner):
        raise Conflict("username has already been taken")
    return username.strip()


def followed_by(db: Database, caller: User | None) -> set[int]:
    return set(db.scalars(select(Follow.followed_id).where(Follow.follower_id == caller.id))) if caller else set()


def profile_of(person: User, *, following: bool) -> Profile:
    return Profile(username=person.username, bio=person.bio, image=person.image, following=following)


def user_response(db: Database, user: User) -> UserResponse:
    token = accounts.token_of(db, user)
    return UserResponse(ApiUser(email=user.email, token=token, username=user.username, bio=user.bio, image=user.image))
