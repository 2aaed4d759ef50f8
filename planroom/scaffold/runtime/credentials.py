"""Passwords and tokens, of which only hashes are stored."""

import hashlib
import hmac
import secrets
from datetime import timedelta

SCRYPT_COST = 2**14
TOKEN_LIFETIME = timedelta(hours=24)


def hash_password(password: str, salt: bytes | None = None) -> str:
    salt = salt or secrets.token_bytes(16)
    key = hashlib.scrypt(password.encode(), salt=salt, n=SCRYPT_COST, r=8, p=5)
    return f"{salt.hex()}:{key.hex()}"


def password_matches(password: str, stored: str | None) -> bool:
    """With no stored hash it takes just as long, so that the time does not show which accounts exist."""
    salt = bytes.fromhex((stored or "").partition(":")[0])
    return hmac.compare_digest(hash_password(password, salt), stored or "")


def new_token() -> str:
    return secrets.token_urlsafe(32)


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
