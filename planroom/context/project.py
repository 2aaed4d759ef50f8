"""The project's files, and the references between their definitions. A file is parsed when it is first wanted."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from posixpath import basename, commonpath, dirname
from typing import NamedTuple

from planroom.context.formats import format_of
from planroom.context.hiding.files import hide_in_path, spans_to_hide
from planroom.context.hiding.scanner import known_secrets
from planroom.context.hiding.spans import merged, without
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
_MOST_HOLDERS, _FEW, _MOST_TRIED, _MOST_NAMES, _MOST_USERS = 200, 4, 30, 30, 12
_OF_A_FOLDER = ("__init__", "index", "mod", "lib")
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


def _stem(path: str) -> str:
    return basename(path).partition(".")[0]


def _is_in_reach(user: Source, path: str) -> bool:
    """Imports differ in every language, but each names the file or its folder, unless the two are neighbours."""
    if dirname(path) == dirname(user.path) or user.has(_stem(path)):
        return True
    return (path.endswith(".go") or _stem(path) in _OF_A_FOLDER) and user.has(basename(dirname(path)))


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
        reason, is_generated, has_key_in_path = self._store.verdicts[name]
        if reason:
            self.skipped.add(reason, name)
        if reason in (None, Reason.TOO_LARGE):
            path = self._paths[name] = hide_in_path(one_line(name)) if has_key_in_path else one_line(name)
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

    def without_keys(self, names: Sequence[str]) -> list[str]:
        """The answer is kept, since loading the scanner takes a second."""
        text = "\n".join(names)
        hidden = self._store.hidden("", text, lambda _, text: merged(text, known_secrets(text)))
        shown = set(without(text, hidden).split("\n"))
        return [name for name in names if name in shown]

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

    def definitions_of(self, symbol: str, ranks: Mapping[str, float]) -> list[Place]:
        """Anywhere in the project: its own code first, and of that the files with the highest rank."""
        found: list[Place] = []
        for name in parts_of(symbol)[-1:]:
            likely = dict.fromkeys(self._holders(name, defining=False), 1)
            likely |= dict.fromkeys(self._holders(name, defining=True), 0)
            likely |= {path: -1 for path in likely if _stem(path) in parts_of(symbol)}
            paths = [path for path in likely if format_of(path).kind == "code"]
            paths.sort(key=lambda path: (self.files[path] != "own", is_test(path), likely[path], -ranks.get(path, 0)))
            for source in map(self.source, paths[:_MOST_TRIED]):
                found += [Place(source, each.head, each) for each in source.defined(symbol)]
                if len(found) >= _FEW:
                    break
        return [each for each in found if each.definition and each.definition.name in parts_of(symbol)] or found

    def _is_telling(self, name: str) -> bool:
        """A plain word such as `get` or `name` is defined all over a project, and is many a local variable."""
        term = term_for(name)
        return term.startswith(WHOLE) or name[0].isupper() or self._store.count(term) <= _FEW

    def _may_mean(self, user: Source, source: Source, definition: Definition) -> bool:
        """Whether its name, where `user` has it, is likely to stand for it."""
        if self._is_telling(definition.name):
            return True
        if definition.kind == "value" or user is source:
            return definition.kind != "value"
        owners = definition.parts[-2:-1]
        return _is_in_reach(user, source.path) and (all(map(user.has, owners)) or user.has(_stem(source.path)))

    def _resolve(self, user: Source, name: str, within: Definition) -> list[Place]:
        def defined_in(source: Source) -> list[Place]:
            own = (each for each in source.outline.definitions if each.name == name and each is not within)
            return [
                Place(source, each.head, each)
                for each in own
                if each.kind != "scope" and self._may_mean(user, source, each)
            ]

        if found := defined_in(user):
            return found
        holders = self._holders(name, defining=self._store.count(term_for(name)) > _FEW)
        paths = [path for path in holders if path != user.path and (is_test(user.path) or not is_test(path))]
        in_reach = [path for path in paths if _is_in_reach(user, path)]
        if not self._is_telling(name) or len(paths) > _FEW:
            paths = in_reach
        for path in _nearest_first([each for each in paths if _family(each) == _family(user.path)], user.path)[:_FEW]:
            found += defined_in(self.source(path))
            if found and user.has(_stem(path)):
                break
        return found

    def used_by(self, source: Source, definition: Definition) -> Iterator[list[Place]]:
        """For each name that it or a member uses, the rarest first, the definitions that the name may mean."""
        inside = [each for each in source.outline.definitions if definition.start <= each.head < definition.end]
        names = {name for each in inside for name in each.uses if len(name) > 1} - {each.name for each in inside[1:]}
        for name in sorted(names, key=lambda name: (-self.rarity(term_for(name)), name))[:_MOST_NAMES]:
            if places := self._resolve(source, name, definition):
                yield places

    def _uses_in(self, user: Source, source: Source, definition: Definition) -> list[Place]:
        name = definition.name
        if not (user.has(name.rstrip("?!")) and self._may_mean(user, source, definition)):
            return []
        own = [each for each in user.outline.definitions if name in each.uses and each is not definition]
        outside = [Place(user, user.outline.uses[name])] if name in user.outline.uses else []
        return [Place(user, each.head, each) for each in own] or outside

    def users_of(self, source: Source, definition: Definition) -> list[Place]:
        """Each file's first, before any file's second."""
        holders = self._holders(definition.name, defining=False)
        others = [path for path in holders if _family(path) == _family(source.path) and path != source.path]
        paths = [source.path, *_nearest_first(others, source.path)[:_MOST_TRIED]]
        by_file = filter(None, (self._uses_in(self.source(path), source, definition) for path in paths))
        return [place for row in zip_longest(*islice(by_file, _MOST_USERS)) for place in row if place]
