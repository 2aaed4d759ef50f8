"""What the team may know of the project under --context."""

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from planroom.errors import UsageError
from planroom.plan.items import Codebase, ExistingFile
from planroom.plan.language import keywords
from planroom.spec.paths import path_problem

if TYPE_CHECKING:
    from planroom.context.survey import Survey

_MOST_KEYWORDS = 60


def best_matches(texts: Mapping[str, str], topic: str) -> list[str]:
    """The keys of the texts that a search for the topic finds, the best first."""
    query = " OR ".join(f'"{word}"' for word in keywords(topic)[:_MOST_KEYWORDS])
    if not query:
        return []
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(key UNINDEXED, text, tokenize='porter unicode61')")
        database.executemany("INSERT INTO texts VALUES (?, ?)", texts.items())
        return [key for (key,) in database.execute("SELECT key FROM texts WHERE texts MATCH ? ORDER BY rank", [query])]


class CodeIndex:
    """Its modules are imported late, so that only --context loads the scanner and the parsers."""

    def __init__(self, paths: Sequence[Path], base: Path) -> None:
        from planroom.context.packages import codebase_of
        from planroom.context.project import Project

        self._project = Project(paths, base)
        self._codebase = codebase_of(self._project)
        self._lock = threading.Lock()
        self._shown: dict[tuple[object, ...], str] = {}
        self.skipped = self._project.skipped.sentences()  # one for each reason
        if not self._codebase.files:
            self.close()
            advice = "Name a folder of source or documents."
            raise UsageError(" ".join(["--context holds no text that may be read.", *self.skipped, advice]))

    def close(self) -> None:
        self._project.close()

    def codebase(self) -> Codebase:
        return self._codebase

    def _once(self, key: tuple[object, ...], write: Callable[[], str]) -> str:
        """Calls that run side by side ask for the same text."""
        with self._lock:
            if key not in self._shown:
                self._shown[key] = write()
            return self._shown[key]

    def overview(self, most_entries: int) -> str:
        from planroom.context.maps import overview

        return self._once(("overview", most_entries), lambda: overview(self._codebase, most_entries))

    def survey(self, topic: str, measure: Callable[[str], int]) -> "Survey":
        """For one thread."""
        from planroom.context.survey import Survey

        return Survey(self._project, self._codebase, topic, measure)

    def excerpts(self, topic: str, wanted: Sequence[str], measure: Callable[[str], int], tokens: int) -> str:
        """Of the files and symbols that are wanted or, with none, of what bears most on the topic."""

        def write() -> str:
            survey = self.survey(topic, measure)
            return "\n".join(survey.answers(wanted, tokens) if wanted else survey.best_passages(tokens))

        return self._once((topic, tokens, *wanted), write)

    def tests_and_documents(self, topic: str) -> str:
        return self._once(("tests", topic), lambda: self.survey(topic, len).tests_and_documents())

    def look_at(self, path: str, words: Collection[str]) -> ExistingFile | None:
        """What is at a path that a plan names. A file that was skipped, or is outside --context, is not opened."""
        project = self._project
        if project.is_read(path):
            source = project.source(path)
            is_parsed = source.outline.is_whole
            mentions = {} if is_parsed else {word: source.mentions(word) for word in words}
            return ExistingFile(
                origin=project.files[path],
                is_parsed=is_parsed,
                symbols=source.symbols(),
                imports=source.imports(),
                mentions=mentions,
            )
        if path in project.files or (not path_problem(path) and os.path.isfile(project.base / path)):
            return ExistingFile(origin=project.files.get(path) or project.origins.of(path), is_read=False)
        return None
