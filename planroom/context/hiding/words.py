"""The shapes of names and values."""

import re
from functools import lru_cache

from planroom.context.formats import format_named

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SECRET_WORDS = set(
    "pass pw pwd psw pswd pin otp key token auth authorization bearer cred creds credential credentials salt pepper "
    "dsn cookie mnemonic psk senha requirepass masterauth dbpass".split()
)
_SECRET_STEM = re.compile(
    "passw|passphrase|passcode|secret(?!ar)|(?:api|access|private|auth)(?:key|token)|kennwort|contrase|motdepasse"
    "|пароль|密码|密碼|パスワード|비밀번호"
)
# TOKEN_URL and password_error are about a secret, and hold none.
_ABOUT_A_SECRET = set(
    "url uri path route endpoint file dir name field header type label prompt message msg error exception length "
    "size ttl seconds minutes days expiry policy rules reset controller router view form service".split()
)
_PATH = re.compile(r"[\w./{}<>:*$#%()\[\]^+?|\\~=&-]*")
_FILE_NAME = re.compile(r"[\w./*{}$~-]*\.([a-z]{1,10})")
_ASSETS = set("png jpg jpeg gif ico pdf csv log db sqlite sqlite3 lock zip gz jar mod sum".split())
_WORD = re.compile(r"\W*[^\W\d_]+(?:['’-][^\W\d_]+)*\W*")
_PLACEHOLDER = re.compile(r"[$#]?\{[^{}]*\}|\\\(\w+\)|%[\d.]*[sdfrvwq]|\$\w+|\\[nt]")
_UNSPACED_SENTENCE = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{4}")
_RUN = re.compile(r"[A-Za-z0-9]+")


@lru_cache(maxsize=8192)
def names_a_secret(name: str) -> bool:
    words = [word.lower() for word in _PIECE.findall(name) if not word.isdigit()]
    if (words and words[-1] in _ABOUT_A_SECRET) or words[-2:] in (["foreign", "key"], ["primary", "key"]):
        return False
    return not _SECRET_WORDS.isdisjoint(words) or bool(_SECRET_STEM.search(name.lower()))


def _is_random_run(run: str) -> bool:
    if len(run) < 16:
        return False
    pieces = _PIECE.findall(run)
    numbers = sum(piece.isdigit() for piece in pieces)
    if run == run.upper() or max(map(len, pieces)) >= 32:
        return True
    return len(run) / len(pieces) < (4 if numbers > 1 else 2.6) or (numbers > 1 and run == run.lower())


def looks_random(word: str) -> bool:
    """Whether a word changes between letters, cases and digits more often than names do."""
    runs = _RUN.findall(word)
    if any(map(_is_random_run, runs)):
        return True
    joined, pieces = "".join(runs), _PIECE.findall(word)
    is_uuid = len(joined) >= 32 and re.fullmatch("[0-9a-fA-F]+", joined)
    return bool(is_uuid) or (len(joined) >= 24 and joined != joined.lower() and len(joined) / len(pieces) < 2.6)


def is_name(text: str) -> bool:
    """Such as DB_HOST, Content-Type or users.id."""
    return bool(re.fullmatch(r"[@$:.-]{0,2}[^\W\d][\w.:/-]{0,80}", text)) and not looks_random(text)


def is_path(text: str) -> bool:
    """Whether it could be a route, with its parameters, or a file's path."""
    return len(text) < 200 and bool(_PATH.fullmatch(text)) and not looks_random(text)


def is_route(text: str) -> bool:
    path = re.sub(r"^(?:GET|POST|PUT|PATCH|DELETE) +", "", text)
    return bool(re.match(r"(?:\^|\.{1,2}|\$?\{[\w.]+\})?/(?:$|[a-z_.{<:*(\[$])", path)) and is_path(path)


def is_file_name(text: str) -> bool:
    found = _FILE_NAME.fullmatch(text) if len(text) < 200 else None
    return bool(found and (found[1] in _ASSETS or format_named(found[1])))


def is_phrase(text: str) -> bool:
    """Two or more words, most of them plain."""
    words = _PLACEHOLDER.sub(" ", text).split()
    plain = sum(len(word) < 40 and bool(_WORD.fullmatch(word)) for word in words)
    return plain >= max(2, len(words) * 0.6) or bool(_UNSPACED_SENTENCE.search(text))


def is_message(text: str) -> bool:
    """A phrase that is written as a sentence, which a passphrase seldom is."""
    text = text.strip()
    if not is_phrase(text):
        return False
    return not text[0].islower() or text[-1] in ".?:" or bool(_PLACEHOLDER.search(text))
