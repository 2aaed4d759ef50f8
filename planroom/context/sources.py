"""One file, with its outline. All that is sent of a file comes from `Source.shown`, which hides its secrets."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from planroom.context.hiding.spans import Span, without
from planroom.context.notebooks import cells, is_notebook
from planroom.context.outlines import Definition, Outline, outline_of, python_imports
from planroom.context.terms import names_in, terms_in
from planroom.plan.symbols import is_called
from planroom.text import clean

_PASSAGE_LINES, _LONGEST_LINE = 20, 200


@dataclass(frozen=True)
class Passage:
    """A stretch of lines that are one definition's own, or no definition's."""

    start: int
    end: int
    definition: Definition | None
    terms: frozenset[str]


class Source:
    def __init__(self, path: str, text: str, find_secrets: Callable[[], list[Span]]) -> None:
        self.path, self._text, self._find_secrets = path, text, find_secrets
        self._starts = [0, *accumulate(len(line) + 1 for line in text.removesuffix("\n").split("\n"))]

    def __len__(self) -> int:
        """In lines."""
        return len(self._starts) - 1

    @cached_property
    def outline(self) -> Outline:
        return outline_of(self.path, self._text)

    @cached_property
    def _names(self) -> set[bytes]:
        return names_in(self._text)

    def has(self, name: str) -> bool:
        """Anywhere in its text. A file's name may be several words, as `query-builder` is."""
        return names_in(name) <= self._names

    @cached_property
    def _secrets(self) -> list[Span]:
        return self._find_secrets()

    @cached_property
    def _visible(self) -> str:
        return without(self._text, self._secrets)

    def _raw(self, start: int, end: int) -> str:
        return self._text[self._starts[start] : self._starts[min(end, len(self))] - 1]

    def shown(self, start: int, end: int) -> str:
        """Lines, as a model may see them."""
        start = min(start, len(self) - 1)
        text = clean(without(self._raw(start, end), self._secrets, self._starts[start]))
        lines = (line.rstrip() for line in text.split("\n"))
        return "\n".join(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines)

    def terms_of_line(self, line: int) -> set[str]:
        return terms_in(self._raw(line, line + 1))

    @cached_property
    def _cells(self) -> list[tuple[int, int]]:
        return [(cell.start, cell.number) for cell in cells(self._text)] if is_notebook(self.path) else []

    def label(self, line: int) -> str:
        """How a person finds the line."""
        if not self._cells:
            return str(line + 1)
        place = bisect_right(self._cells, (self._starts[line + 1], len(self._cells)))
        return f"{line + 1} (cell {self._cells[max(place, 1) - 1][1]})"

    def defined(self, symbol: str) -> list[Definition]:
        """In another case, if there is none in its own."""
        everything, lower = self.outline.definitions, (symbol.lower(), self.path.lower())
        exact = [each for each in everything if is_called(each.parts, symbol, self.path)]
        return exact or [each for each in everything if is_called([*map(str.lower, each.parts)], *lower)]

    def symbols(self) -> list[str]:
        """The whole name of each definition, unless that is itself hidden."""
        hidden = {each.name for each in self.outline.definitions if not self._shows(each)}
        own = (each for each in self.outline.definitions if hidden.isdisjoint(each.parts))
        return list(dict.fromkeys(".".join(each.parts) for each in own if each.kind != "scope"))

    def imports(self) -> list[str]:
        """The names that Python code which is written for this file may use as well."""
        names = python_imports(self._text) if self.path.endswith(".py") else []
        return [name for name in dict.fromkeys(names) if self.mentions(name)]

    def _shows(self, definition: Definition) -> bool:
        start = self._starts[definition.head]
        return definition.name in without(self._raw(definition.head, definition.head + 1), self._secrets, start)

    def mentions(self, word: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", self._visible))

    def _passages(self) -> Iterator[Passage]:
        owners: list[Definition | None] = [None] * len(self)
        for each in self.outline.definitions:
            if not (each.parent and each.start <= each.parent.head):  # a field that is set inside a method is one too
                is_inside_a_function = each.kind == "value" and getattr(owners[each.head], "kind", "") == "function"
                if not is_inside_a_function:
                    owners[each.start : each.end] = [each] * len(owners[each.start : each.end])
        line = 0
        for owner, own in groupby(owners):
            end = line + len([*own])
            for start in range(line, end, _PASSAGE_LINES):
                last = min(start + _PASSAGE_LINES, end)
                if terms := terms_in(self._raw(start, last)):
                    yield Passage(start, last, owner, frozenset(terms))
            line = end

    @cached_property
    def passages(self) -> list[Passage]:
        return [*self._passages()]
