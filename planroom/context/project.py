"""The project's files, and the references between their definitions. A file is parsed when it is first wanted."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from posixpath import basename, commonpath, dirname
from typing import NamedTuple

from planroom.context.formats import format_of
from planroom.context.hiding.files import hide_in_path, spans_to_hide
from planroom.context.ignores import relative
from planroom.context.origins import Origins
from planroom.context.outlines import Definition
from planroom.context.reading import read
from planroom.context.skipped import Reason, Skipped
from planroom.context.sources import Source
from planroom.context.store import Store
from planroom.context.terms import WHOLE, term_for
from planroom.context.walk import list_files
from planroom.plan.items import Origin
from planroom.plan.symbols import parts_of
from planroom.text import one_line

_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|specs?|testdata|fixtures|conftest|e2e)(?:[/_.-])|Tests?\.\w+$")
_MOST_HOLDERS, _FEW, _MOST_TRIED, _MOST_NAMES, _MOST_USERS = 200, 4, 40, 30, 8
_FAMILIES = {"tsx": "typescript", "html": "typescript", "c": "cpp", "kotlin": "java", "scala": "java"}


class Place(NamedTuple):
    source: Source
    line: int
    definition: Definition | None = None


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def _family(path: str) -> str:
    lexer = format_of(path).lexer
    return _FAMILIES.get(lexer, lexer)


def _nearest_first(paths: Sequence[str], path: str) -> list[str]:
    return sorted(paths, key=lambda other: (is_test(other), -len(commonpath([path, other]))))


class Project:
    """Its paths are as they may be sent."""

    def __init__(self, roots: Sequence[Path], base: Path) -> None:
        self.base, self.skipped = base, Skipped()
        roots = [root.resolve() for root in roots]
        listed = list_files(roots, base, self.skipped)
        self._store = Store(base, roots, listed)
        self._named = [relative(str(root), str(base)) for root in roots]
        self.origins = Origins(base, self._named)
        self.files: dict[str, Origin] = {}
        self._names: dict[str, str] = {}  # on the disk
        self._paths: dict[str, str] = {}
        self._sources: dict[str, Source] = {}
        for file in listed:
            self._take_in(file.name)
        self._note_absent_submodules()
        self.named_files = [self._paths[name] for name in self._named if name in self._paths]

    def close(self) -> None:
        self._store.close()

    def _take_in(self, name: str) -> None:
        reason, is_generated = self._store.verdicts[name]
        if reason:
            self.skipped.add(reason, name)
        if reason in (None, Reason.TOO_LARGE):
            path = self._paths[name] = hide_in_path(one_line(name))
            self._names[path] = name
            self.files[path] = self.origins.of(name, is_marked_generated=is_generated)
            if self.files[path] in ("generated", "vendored"):
                self.skipped.add(Reason.SET_APART, path)

    def _note_absent_submodules(self) -> None:
        for folder in self.origins.submodules:
            is_wanted = any(f"{folder}/".startswith(f"{root}/".lstrip("/")) for root in self._named)
            if is_wanted and not any(name.startswith(f"{folder}/") for name in self._paths):
                self.skipped.add(Reason.ABSENT, folder, is_folder=True)

    def text(self, path: str) -> str | None:
        """Secrets and all."""
        text = read(self.base, self._names[path])
        return text if isinstance(text, str) else None

    def source(self, path: str) -> Source:
        if path not in self._sources:
            text = self.text(path) or ""
            secrets = partial(self._store.hidden, self._names[path], text, spans_to_hide)
            self._sources[path] = Source(path, text, secrets)
        return self._sources[path]

    def is_read(self, path: str) -> bool:
        return path in self.files and not self._store.verdicts[self._names[path]].reason

    def best(self, terms: Sequence[str], most: int) -> dict[str, float]:
        return {
            self._paths[name]: score for name, score in self._store.best(terms, most).items() if name in self._paths
        }

    def rarity(self, term: str) -> float:
        """BM25's inverse frequency, and 0 for a term that no file has."""
        holders = self._store.count(term)
        return math.log(1 + (max(len(self.files) - holders, 0) + 0.5) / (holders + 0.5)) if holders else 0

    def _holders(self, name: str, *, defining: bool) -> list[str]:
        """The files that may have the name: those that seem to define it, or all."""
        names = self._store.holders(term_for(name), "heads" if defining else "body", _MOST_HOLDERS)
        return [self._paths[each] for each in names if each in self._paths]

    def definitions_of(self, symbol: str) -> list[Place]:
        """Anywhere in the project, its own code first."""
        found: list[Place] = []
        for name in parts_of(symbol)[-1:]:
            likely = [*self._holders(name, defining=True), *self._holders(name, defining=False)]
            owners = set(map(term_for, parts_of(symbol)))
            paths = sorted(
                (path for path in dict.fromkeys(likely) if format_of(path).kind == "code"),
                key=lambda path: (self.files[path] != "own", is_test(path), self._stem(path) not in owners),
            )
            for source in map(self.source, paths[:_MOST_TRIED]):
                found += [Place(source, each.head, each) for each in source.defined(symbol)]
                if len(found) >= _FEW:
                    break
        return found

    @staticmethod
    def _stem(path: str) -> str:
        return term_for(basename(path).partition(".")[0])

    def _is_in_reach(self, user: Source, path: str) -> bool:
        """Imports differ in every language, but each names the file or its folder, unless the two are neighbours."""
        if dirname(path) == dirname(user.path) or self._stem(path) in user.terms:
            return True
        is_by_folder = path.endswith(".go") or basename(path).partition(".")[0] in ("__init__", "index", "mod", "lib")
        return is_by_folder and term_for(basename(dirname(path))) in user.terms

    def _resolve(self, user: Source, name: str, within: Definition) -> list[Place]:
        def defined_in(source: Source) -> list[Place]:
            own = (each for each in source.outline.definitions if each.name == name and each.kind != "scope")
            own = (each for each in own if each is not within)
            # A field's name, if it is one plain word, is as likely to be a local variable's.
            kept = (each for each in own if each.kind != "value" or is_telling or name[0].isupper())
            return [Place(source, each.head, each) for each in kept]

        is_telling = term_for(name).startswith(WHOLE)
        if found := defined_in(user):
            return found
        is_rare = self._store.count(term_for(name)) <= _FEW
        holders = self._holders(name, defining=not is_rare)
        paths = [path for path in holders if _family(path) == _family(user.path) and path != user.path]
        paths = [path for path in paths if is_test(user.path) or not is_test(path)]
        if not (is_rare or (is_telling and len(paths) <= _FEW)):
            paths = [path for path in paths if self._is_in_reach(user, path)]
        nearest = _nearest_first(paths, user.path)[:_FEW]
        return [place for path in nearest for place in defined_in(self.source(path))]

    def used_by(self, source: Source, definition: Definition) -> Iterator[list[Place]]:
        """For each name that it or a member uses, the rarest first, the definitions that the name may mean."""
        inside = [each for each in source.outline.definitions if definition.start <= each.head < definition.end]
        names = {name for each in inside for name in each.uses if len(name) > 2} - {each.name for each in inside[1:]}
        for name in sorted(names, key=lambda name: (-self.rarity(term_for(name)), name))[:_MOST_NAMES]:
            if places := self._resolve(source, name, definition):
                yield places

    def users_of(self, source: Source, definition: Definition) -> Iterator[Place]:
        name = definition.name
        is_telling = term_for(name).startswith(WHOLE) or self._store.count(term_for(name)) <= _FEW
        holders = [path for path in self._holders(name, defining=False) if _family(path) == _family(source.path)]
        others = (self.source(path) for path in _nearest_first(holders, source.path)[:_MOST_TRIED])
        users = [user for user in others if user is not source and (is_telling or self._is_in_reach(user, source.path))]
        for user in (source, *users[:_MOST_USERS]):
            if user is not source and not is_telling and any(each.name == name for each in user.outline.definitions):
                continue
            own = [each for each in user.outline.definitions if name in each.uses and each is not definition]
            yield from (Place(user, each.head, each) for each in own)
            if not own and name in user.outline.uses:
                yield Place(user, user.outline.uses[name])
