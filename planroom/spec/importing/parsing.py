"""Reads YAML or JSON as plain data, by YAML 1.2's rules: `no` and `2030-01-07` are texts, and so is every key."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from planroom.errors import UsageError
from planroom.text import shorten

_MOST_DEPTH = 200
_NODE_WEIGHT, _MOST_REPEATED = 20, 20_000_000  # in characters, of what aliases stand for
_WORDS = {"": None, "~": None} | {
    spelt: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelt in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,400})")
_FLOAT = re.compile(r"[-+]?(?:[0-9]*\.[0-9]+|[0-9]+\.|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?")


class Twice(dict[str, Any]):
    """A mapping in which some keys stood twice. It has the last value of each."""

    repeated: list[str]


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    twice = Twice(found)
    twice.repeated = list(dict.fromkeys(key for key, value in pairs if value is not found[key]))
    return twice


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag in ("!", "tag:yaml.org,2002:str"):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789-+.":
        return text
    return int(text) if _INTEGER.fullmatch(text) else float(text) if _FLOAT.fullmatch(text) else text


@dataclass(slots=True)
class _Open:
    """A list or a mapping that is being read."""

    entries: list[Any]  # for a mapping, its keys and values in turn
    is_mapping: bool
    anchor: str | None
    began_at: int

    def closed(self) -> Any:
        if not self.is_mapping:
            return self.entries
        pairs = list(zip(map(str, self.entries[::2]), self.entries[1::2], strict=True))
        own = _mapping([pair for pair in pairs if pair[0] != "<<"])
        for merged in (value for key, value in pairs if key == "<<"):
            for each in merged if isinstance(merged, list) else [merged]:
                own.update({key: value for key, value in dict(each).items() if key not in own})
        return own


class _Builder:
    """PyYAML's own would recurse without limit, and would not notice what its aliases come to."""

    def __init__(self, name: str) -> None:
        self._name, self._anchors = name, dict[str | None, tuple[Any, int]]()
        self._size = self._repeated = 0
        self._open = [_Open([], False, None, 0)]

    def _alias(self, anchor: str | None) -> None:
        if anchor not in self._anchors:
            raise ValueError(f"the alias *{anchor} stands before the end of its anchor")
        value, size = self._anchors[anchor]
        self._size, self._repeated = self._size + size, self._repeated + size
        if self._repeated > _MOST_REPEATED:
            raise UsageError(
                f"{self._name} is refused, since its YAML aliases multiply to over {_MOST_REPEATED:,} characters. "
                "Use $ref in their place."
            )
        self._open[-1].entries.append(value)

    def documents(self, events: Iterable[yaml.Event]) -> list[Any]:
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                holder, size = self._open[-1], len(event.value) + _NODE_WEIGHT
                holder.entries.append(
                    event.value if holder.is_mapping and not len(holder.entries) % 2 else _scalar(event)
                )
                self._anchors[event.anchor] = holder.entries[-1], size
                self._size += size
            elif isinstance(event, yaml.CollectionStartEvent):
                self._open.append(_Open([], isinstance(event, yaml.MappingStartEvent), event.anchor, self._size))
                self._size += _NODE_WEIGHT
                if len(self._open) > _MOST_DEPTH:
                    raise RecursionError
            elif isinstance(event, yaml.CollectionEndEvent):
                done = self._open.pop()
                self._open[-1].entries.append(done.closed())
                self._anchors[done.anchor] = self._open[-1].entries[-1], self._size - done.began_at
            elif isinstance(event, yaml.AliasEvent):
                self._alias(event.anchor)
        return [each for each in self._open[0].entries if each is not None]


def _yaml(text: str, name: str) -> Any:
    documents = _Builder(name).documents(yaml.parse(text, Loader=yaml.CBaseLoader))
    if documents[1:]:
        raise UsageError(f"{name} holds {len(documents)} YAML documents. Keep only the API's in it.")
    return next(iter(documents), None)


def _where(text: str, number: int) -> str:
    """A parser may stop a line after the slip, and an editor shows neither a tab nor a no-break space."""
    lines = text.split("\n")[max(number - 2, 0) : number] or [""]
    if any("\xa0" in each for each in lines):
        return f"on line {number}, at or after a no-break space"
    is_tabbed = lines[-1].lstrip(" ").startswith("\t")
    return f"on line {number}, which {'is indented with a tab' if is_tabbed else f'reads {shorten(lines[-1], 60)!r}'}"


def parsed(text: str, name: str) -> Any:
    is_json, problem = text.lstrip().startswith(("{", "[")) or name.lower().endswith(".json"), ""
    try:
        try:
            return json.loads(text, strict=False, object_pairs_hook=_mapping) if is_json else _yaml(text, name)
        except json.JSONDecodeError as error:
            problem = f"JSON: {error.msg} {_where(text, error.lineno)}"
            return _yaml(text, name)  # which may begin with a bracket too
    except RecursionError:
        raise UsageError(
            f"{name} is nested more than {_MOST_DEPTH} levels deep. Use $ref for its inner parts."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = f" {_where(text, error.problem_mark.line + 1)}" if error.problem_mark else ""
        problem = problem or f"YAML: {error.problem}{line}"
    except (yaml.YAMLError, ValueError, TypeError) as error:
        problem = problem or f"YAML: {error}"
    raise UsageError(f"{name} is not valid {shorten(problem, 200)}. Correct it.")
