"""The search index, which is kept between runs so that only changed files are read again.

It holds no name and no text: only hashes of paths, and hashes of words that are too short to give a word back.
"""

import hashlib
import json
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from platformdirs import user_cache_path

from planroom.context.formats import format_of
from planroom.context.hiding.scanner import known_secrets
from planroom.context.hiding.spans import Span
from planroom.context.origins import looks_generated
from planroom.context.reading import read
from planroom.context.skipped import Reason
from planroom.context.terms import names_in, terms_of_name
from planroom.context.walk import Listed
from planroom.text import one_line

_KEPT_SECONDS, _WAIT_SECONDS, _MOST_REMEMBERED = 30 * 24 * 3600, 2, 400_000
_TABLES = """
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, key TEXT UNIQUE, stamp TEXT, reason, is_generated, has_key);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(path, heads, body, tokenize=ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS counts USING fts5vocab(words, col);
CREATE TABLE IF NOT EXISTS hidden (digest TEXT PRIMARY KEY, spans TEXT);
"""
# Names that seem to be defined. Parsing every file would take minutes, so this says which ones to parse first.
_HEAD = re.compile(
    r"\n(?:(?:(?:export|pub|const|let|var|static|type|#define) )*+(\w++) *+[=:]"
    r"|[ \t]*+(?:[a-z()]++ )*?(?:def|class|func|fn|fun|function|struct|interface|type|enum|trait|module|record|object)"
    r" (?:\([^)\n]*+\) |self\.)?(\w++))"
)
_HEAD_WITH_NO_KEYWORD = re.compile(
    r"\n[ \t]*+(?!return|new|await|else|throw)(?:[\w<>\[\],*&?]++ )*+[*&]?(?:\w++::)?(\w++)\([^;\n]*+(?=\n)"
)
_HAVE_NO_KEYWORD = ("java", "csharp", "c", "cpp", "tsx", "typescript", "dart")
Column = Literal["heads", "body"]


class Verdict(NamedTuple):
    reason: Reason | None  # why it is not read
    is_generated: bool
    has_key_in_path: bool


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:24]


def _hashed(term: str) -> str:
    return f"{zlib.crc32(term.encode()) >> 8:06x}"


class _Hashes(dict[bytes, str]):
    """Of each name's terms."""

    def __missing__(self, name: bytes) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        found = self[name] = " ".join(map(_hashed, terms_of_name(name)))
        return found

    def of(self, text: str) -> str:
        return " ".join(map(self.__getitem__, names_in(text)))


def _heads(name: str, text: str) -> str:
    found = format_of(name)
    if found.kind != "code":
        return ""
    heads = [*map("".join, _HEAD.findall("\n" + text))]
    return " ".join(heads + (_HEAD_WITH_NO_KEYWORD.findall(text) if found.lexer in _HAVE_NO_KEYWORD else []))


@cache
def _edition() -> str:
    """What is kept was worked out by this very code and these libraries, so a new rule on secrets holds at once."""
    own = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))]
    libraries = ("kingfisher-secret-scanner", "pygments", "markdown-it-py", "tree-sitter-typescript", "chardet")
    return _digest("".join([*own, *map(version, libraries)]))


def _place(roots: Sequence[Path]) -> Path:
    folder = user_cache_path("planroom", appauthor=False) / "maps"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"{_digest(repr([_edition(), *map(str, roots)]))}.sqlite"
    path.touch(mode=0o600)
    for other in folder.iterdir():
        if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
            other.unlink(missing_ok=True)
    return path


class Store:
    def __init__(self, base: Path, roots: Sequence[Path], files: Sequence[Listed]) -> None:
        self._base, self._names = base, {_digest(file.name): file.name for file in files}
        self._counts: dict[str, int] = {}
        self._database = sqlite3.connect("", check_same_thread=False)
        self.verdicts: dict[str, Verdict] = {}
        place = None
        try:
            place = _place([base, *roots])
            self._open(place, files)
        except (OSError, sqlite3.Error) as error:  # the cache is damaged, busy, full or not ours to write
            self._open("", files)
            if place and getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
                with suppress(OSError):
                    os.unlink(place)

    def close(self) -> None:
        self._database.close()

    def _open(self, place: Path | str, files: Sequence[Listed]) -> None:
        self._database.close()
        self._database = sqlite3.connect(place, timeout=_WAIT_SECONDS, check_same_thread=False)
        self._database.executescript(_TABLES)
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._update(files)
        self._database.execute("PRAGMA busy_timeout = 120000")  # another run may come to update the same index

    def _update(self, files: Sequence[Listed]) -> None:
        stamps, hashes, run = {file.name: file.stamp for file in files}, _Hashes(), self._database.execute
        self.verdicts = {}
        for number, key, stamp, reason, is_generated, has_key in run("SELECT * FROM files").fetchall():
            name = self._names.get(key, "")
            if stamps.get(name) == stamp and reason != Reason.UNREADABLE.name:
                self.verdicts[name] = Verdict(Reason[reason] if reason else None, bool(is_generated), bool(has_key))
            else:
                run("DELETE FROM files WHERE id = ?", [number])
                run("DELETE FROM words WHERE rowid = ?", [number])
        for file in files:
            if file.name not in self.verdicts:
                self._add(file, hashes)

    def _add(self, file: Listed, hashes: _Hashes) -> None:
        found, run = read(self._base, file.name), self._database.execute
        text, reason = (found, None) if isinstance(found, str) else ("", found)
        has_key = any(known_secrets(one_line(file.name)))
        verdict = self.verdicts[file.name] = Verdict(reason, looks_generated(file.name, text), has_key)
        row = [_digest(file.name), file.stamp, reason.name if reason else "", verdict.is_generated, has_key]
        number = run("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        if reason in (None, Reason.TOO_LARGE):
            columns = map(hashes.of, (file.name, _heads(file.name, text), text))
            run("INSERT INTO words (rowid, path, heads, body) VALUES (?, ?, ?, ?)", [number, *columns])

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def _matches(self, query: str, most: int) -> dict[str, float]:
        rows = self._rows(
            "SELECT key, -bm25(words, 4, 2, 1) AS score FROM words JOIN files ON id = words.rowid "
            "WHERE words MATCH ? ORDER BY score DESC, key LIMIT ?",
            query,
            most,
        )
        return {self._names[key]: score for key, score in rows if key in self._names}

    def best(self, terms: Iterable[str], most: int) -> dict[str, float]:
        """The files that have any of the terms, with their BM25."""
        query = " OR ".join(f'"{_hashed(term)}"' for term in terms)
        return self._matches(query, most) if query else {}

    def holders(self, term: str, column: Column, most: int) -> list[str]:
        return [*self._matches(f'{column}: "{_hashed(term)}"', most)]

    def count(self, term: str) -> int:
        """Of the files that have it."""
        if term not in self._counts:
            rows = self._rows("SELECT doc FROM counts WHERE term = ?", _hashed(term))
            self._counts[term] = max((files for (files,) in rows), default=0)
        return self._counts[term]

    def hidden(self, name: str, text: str, find: Callable[[str, str], list[Span]]) -> list[Span]:
        """Where a file's secrets are. Finding them takes a second for each 200 kB."""
        digest = _digest(f"{name}\0{text}")
        for (spans,) in self._rows("SELECT spans FROM hidden WHERE digest = ?", digest):
            return [(start, end) for start, end in json.loads(spans)]
        found = find(name, text)
        with suppress(sqlite3.OperationalError), self._database:
            self._database.execute("INSERT OR REPLACE INTO hidden VALUES (?, ?)", [digest, json.dumps(found)])
        return found
