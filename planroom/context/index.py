"""Finds the passages of existing code that matter to a call, with SQLite's FTS5."""

import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath

from planroom.context.hiding.spans import HIDDEN, Span, without
from planroom.context.walk import read_tree
from planroom.plan.items import Codebase
from planroom.plan.language import keywords
from planroom.plan.technologies import KNOWN, LANGUAGES, language_of_path
from planroom.text import clean, one_line

_PASSAGE_CHARS, _MOST_KEYWORDS = 900, 60
_MANIFESTS = {language.manifest for language in LANGUAGES.values()} - {"README.md", "Makefile"} | {
    "requirements.txt",
    "setup.py",
}
_PACKAGES = {
    "PostgreSQL": r"psycopg\w*|asyncpg|pg|postgres\w*",
    "MongoDB": "pymongo|mongodb",
    "SQLite": "sqlite3?",
    "Next.js": "next",
}
_HUMP = re.compile(r"[a-z]+(?:[A-Z][a-z]+)+|(?:[A-Z][a-z]+){2,}")


def _passages(text: str) -> Iterator[tuple[int, int, str]]:
    """Stretches of whole lines, each with the number of its first, and its place in the text."""
    start, line = 0, 1
    while start < len(text):
        end = start + _PASSAGE_CHARS
        if end < len(text):
            end = (
                max(text.rfind("\n\n", start + _PASSAGE_CHARS // 2, end), 0)
                or max(text.rfind("\n", start + 1, end), 0)
                or end
            )
        yield line, start, text[start:end]
        line += text.count("\n", start, end + 1)
        start = end + (text[end : end + 1] == "\n")


def _detect_stack(texts: dict[str, str]) -> list[str]:
    languages = Counter(filter(None, map(language_of_path, texts)))
    stack = [name for name, files in languages.most_common(3) if files >= languages.total() / 10]
    declared = "\n".join(text for path, text in texts.items() if PurePosixPath(path).name in _MANIFESTS).lower()
    for known in KNOWN:
        package = _PACKAGES.get(known.name, re.escape(known.name.lower().replace(" ", "-")))
        if known.category not in ("language", "runtime") and re.search(
            rf"(?m)(?:^\s*|[\"'/>])(?:{package})(?!\w)", declared
        ):
            stack.append(known.name)
    return stack


def _query(topic: str) -> str:
    return " OR ".join(f'"{word}"' for word in keywords(topic)[:_MOST_KEYWORDS])


def best_matches(texts: Mapping[str, str], topic: str) -> list[str]:
    """The keys of the texts that a search for the topic finds, the best first."""
    if not (query := _query(topic)):
        return []
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(key UNINDEXED, text, tokenize='porter unicode61')")
        database.executemany("INSERT INTO texts VALUES (?, ?)", texts.items())
        return [key for (key,) in database.execute("SELECT key FROM texts WHERE texts MATCH ? ORDER BY rank", [query])]


class CodeIndex:
    """Holds files as they are. Lexing is slow, so a file's secrets are found when a passage of it is first wanted."""

    def __init__(self, paths: Sequence[Path], base: Path) -> None:
        from planroom.context.hiding.files import hide_in_path  # here, so that only --context loads the scanner

        texts, self.skipped = read_tree(paths, base)  # `skipped` has a sentence for each reason
        self._paths = [hide_in_path(one_line(path)) for path in texts]
        self._stack = _detect_stack(texts)
        self._hidden: dict[int, list[Span]] = {}
        self._lock = threading.Lock()
        self._database = sqlite3.connect("", check_same_thread=False)  # a temporary file, so memory stays small
        self._database.execute("CREATE TABLE files (number INTEGER PRIMARY KEY, text)")
        self._database.executemany("INSERT INTO files VALUES (?, ?)", enumerate(texts.values()))
        self._database.execute(
            "CREATE VIRTUAL TABLE passages USING fts5("
            "path, text, names, file UNINDEXED, line UNINDEXED, start UNINDEXED, tokenize='porter unicode61')"
        )
        rows = (
            (self._paths[file], passage, re.sub("(?=[A-Z])", " ", " ".join(_HUMP.findall(passage))), file, line, start)
            for file, text in enumerate(texts.values())
            for line, start, passage in _passages(text)
        )
        self._database.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    def codebase(self) -> Codebase:
        return Codebase(stack=self._stack, files=self._paths)

    def _map(self, most: int) -> str:
        """The tree in as much detail as `most` entries allow: files, or else folders with their sizes."""
        if len(self._paths) <= most:
            return ", ".join(self._paths)
        for depth in (4, 3, 2, 1):
            folders = Counter("/".join(path.split("/")[:-1][:depth]) or "." for path in self._paths)
            if len(folders) <= most:
                break
        more = f", and {len(folders) - most} more folders" if len(folders) > most else ""
        return ", ".join(f"{folder}/ ({files} files)" for folder, files in sorted(folders.most_common(most))) + more

    def overview_forms(self, most_files: int) -> list[str]:
        head = f"EXISTING PROJECT (plan a change to it)\nStack: {', '.join(self._stack) or 'no code'}\nFiles: "
        return [head + self._map(most) for most in (most_files, 16, 5)]

    def _hidden_in(self, file: int) -> list[Span]:
        from planroom.context.hiding.files import spans_to_hide

        with self._lock:
            if file not in self._hidden:
                (text,) = self._database.execute("SELECT text FROM files WHERE number = ?", (file,)).fetchone()
                self._hidden[file] = spans_to_hide(self._paths[file], text)
            return self._hidden[file]

    def excerpts(self, topic: str, tokens_of: Callable[[str], int], spare: int, *, most: int) -> str:
        """The best passages for a topic that fit in the tokens to spare."""
        query = _query(topic)
        if not query:
            return ""
        with self._lock:
            best = self._database.execute(
                "SELECT file, line, start, text FROM passages WHERE passages MATCH ? "
                # Tests repeat the words of the code that they test, and would crowd it out.
                "ORDER BY bm25(passages, 4, 1, 1) * (CASE WHEN path LIKE '%test%' THEN 0.6 ELSE 1 END), rowid "
                "LIMIT 30",
                (query,),
            ).fetchall()
        chosen = ["FROM THE EXISTING PROJECT"]
        for file, line, start, text in best:
            shown = clean(without(text, self._hidden_in(file), start)).strip()
            if not shown.replace(HIDDEN, "").strip():
                continue
            entry = f"--- {self._paths[file]}, line {line}\n{shown}"
            if tokens_of("\n".join([*chosen, entry])) < min(spare, most):
                chosen.append(entry)
        return "\n".join(chosen) if len(chosen) > 1 else ""
