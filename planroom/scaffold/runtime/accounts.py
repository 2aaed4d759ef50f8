"""Passwords, tokens and roles. Only hashes of the first two are stored."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar, cast

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from . import settings
from .columns import now
from .database import Database
from .errors import Forbidden, Invalid, NotFound, TooManyLogins, Unauthenticated
from .records import Record

User = TypeVar("User", bound=Record)
_TOKENS = "tokens"  # where a transaction keeps those that it has seen or made, by the user's ID
hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)  # Argon2id, as OWASP advises
_hashing = threading.Semaphore(4)  # each takes 19 MB


def hash_password(password: str) -> str:
    with _hashing:
        return hasher.hash(password)


def password_matches(password: str, stored: str | None) -> bool:
    """With no stored hash it takes just as long, so that the time does not show which accounts exist."""
    if stored is None:
        hash_password(password)
        return False
    with _hashing, suppress(VerificationError, InvalidHashError):
        return hasher.verify(stored, password)
    return False


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def _random_text(user: Any, expiry: datetime) -> str:
    return secrets.token_urlsafe(32)


@dataclass
class Accounts(Generic[User]):
    users: type[User]
    sessions: Any
    failures: Any
    login: str = "email"  # the attribute by which a user logs in
    roles: Sequence[str] = ()
    token_text: Callable[[Any, datetime], str] = _random_text  # replace it where an API fixes a token's form

    def anyone(self, db: Database, token: str) -> User | None:
        """The user whose token this is, if it is good."""
        sessions, key = self.sessions, self.users.__table__.c.id
        is_good = sessions.token_hash == _digest(token), sessions.expires_at > now()
        query = sa.select(self.users).join(sessions, sessions.user_id == key).where(*is_good)
        user = db.scalar(query) if token else None
        if user:
            db.info[_TOKENS] = {user.id: token}  # type: ignore[attr-defined]
        return user

    def user(self, db: Database, token: str) -> User:
        user = self.anyone(db, token)
        if user is None:
            raise Unauthenticated("The token is missing, unknown or expired.")
        return user

    def optional(self, db: Database, token: str) -> User | None:
        """No token is needed, but one that is sent must be good."""
        return self.user(db, token) if token else None

    def having(self, *roles: str) -> Callable[[Database, str], User]:
        def user_with_a_role(db: Database, token: str) -> User:
            user = self.user(db, token)
            if user.role not in roles:  # type: ignore[attr-defined]
                raise Forbidden(f"This is only for {' or '.join(roles)}.")
            return user

        return user_with_a_role

    def token(self, db: Database, token: str) -> str:
        self.user(db, token)
        return token

    def named(self, db: Database, name: object) -> Any:
        """The user who logs in by that name, in any case, or None."""
        column = getattr(self.users, self.login)
        if not isinstance(column.type, sa.Text):
            return db.scalar(sa.select(self.users).where(column == name))
        return db.scalar(sa.select(self.users).where(sa.func.lower(column) == sa.func.lower(name)))

    def _count_attempt(self, db: Database, name: object) -> None:
        """Before the password is tried, so that many guesses at once are counted too."""
        failures, limits = self.failures, settings.service()
        db.lock()
        db.execute(sa.delete(failures).where(failures.at < now() - timedelta(minutes=limits.failed_login_minutes)))
        digest = _digest(str(name).lower())
        if (db.scalar(sa.select(sa.func.count()).where(failures.name_hash == digest)) or 0) >= limits.max_failed_logins:
            raise TooManyLogins(f"Too many logins have failed. Try again in {limits.failed_login_minutes:g} minutes.")
        db.add(failures(name_hash=digest, at=now()))

    def _forget_attempts(self, db: Database, name: object) -> None:
        db.execute(sa.delete(self.failures).where(self.failures.name_hash == _digest(str(name).lower())))

    def register(self, db: Database, password: str, **fields: Any) -> User:
        """Saves a new user. Raises Conflict if a unique value is taken."""
        user = self.users(password_hash=hash_password(password), **fields)
        db.add(user)
        db.flush()
        return user

    def authenticate(self, db: Database, name: object, password: str) -> User:
        """The user, if the password is theirs. Else it raises Unauthenticated. It commits what was done before it."""
        self._count_attempt(db, name)
        user = self.named(db, name)
        stored = user and user.password_hash
        db.commit()  # hashing is slow, and must hold nobody up
        is_right = password_matches(password, stored)
        if is_right:
            db.lock("shared")
            user = self.named(db, name)
        if not is_right or not user or user.password_hash != stored:
            raise Unauthenticated("The account is unknown or the password is wrong.")
        self._forget_attempts(db, name)
        db.info.pop(_TOKENS, None)  # a login gets a new token, even if it came with one
        return cast(User, user)

    def _new_token(self, db: Database, user: Any) -> tuple[str, datetime]:
        sessions = self.sessions
        db.execute(sa.delete(sessions).where(sessions.user_id == user.id, sessions.expires_at <= now()))
        expiry = now() + timedelta(hours=settings.service().token_hours)
        token = self.token_text(user, expiry)
        db.add(sessions(user_id=user.id, token_hash=_digest(token), expires_at=expiry))
        db.info.setdefault(_TOKENS, {})[user.id] = token
        return token, expiry

    def log_in(self, db: Database, name: object, password: str) -> tuple[str, datetime]:
        """A new token, and when it expires."""
        return self._new_token(db, self.authenticate(db, name, password))

    def token_of(self, db: Database, user: Any) -> str:
        """The one that this call came with, if it is theirs. Else a new one."""
        return str(db.info.get(_TOKENS, {}).get(user.id) or self._new_token(db, user)[0])

    def log_out(self, db: Database, token: str) -> None:
        db.execute(sa.delete(self.sessions).where(self.sessions.token_hash == _digest(token)))

    def existing(self, db: Database, name: str) -> Any:
        user = self.named(db, name)
        if user is None:
            raise NotFound(f"No user has that {self.login}. They must register first.")
        return user

    def set_password(self, db: Database, user: Any, password: str) -> None:
        """Also ends their tokens, but for one that this call came with, and lifts the limit on their failed logins."""
        user.password_hash, sessions = hash_password(password), self.sessions
        own = _digest(db.info.get(_TOKENS, {}).get(user.id, ""))
        db.execute(sa.delete(sessions).where(sessions.user_id == user.id, sessions.token_hash != own))
        self._forget_attempts(db, getattr(user, self.login))

    def grant(self, db: Database, name: str, role: str) -> None:
        """In place of the role that they had. Their tokens have it at once."""
        if role not in self.roles:
            raise Invalid(f"There is no such role. The spec has {', '.join(self.roles) or 'none'}.")
        self.existing(db, name).role = role
