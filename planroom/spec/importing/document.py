"""An API's description, with the files beside it. It knows what was read, so that all the rest can be listed."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from planroom.errors import UsageError
from planroom.spec.importing.parsing import Twice, parsed
from planroom.text import one_line, shorten

ReadFile = Callable[[str], str]  # by a path within the description's folder. It raises UsageError.
# They tell people or other tools about the API, and change no request or answer.
_REMARKS = """$comment $id $schema bearerFormat consumes contact deprecated description example examples externalDocs
host jsonSchemaDialect license links operationId produces schemes summary tags termsOfService title xml""".split()
_HOMES = re.compile(r"components(\.\w+)?|definitions|parameters|responses|securityDefinitions")
_CAUSES = {
    "callbacks": "A spec has no calls that the service makes",
    "webhooks": "A spec has no calls that the service makes",
    "headers": "A spec has no headers in an answer",
    **dict.fromkeys(("flow", "flows", "tokenUrl", "authorizationUrl"), "A spec does not say who gives out tokens"),
    "servers": "A spec has one base path for all its routes",
    "scopes": "A spec has no scopes",
    "discriminator": "A spec tells alternatives apart only by their fields",
    "additionalProperties": "A class has only the fields that it names",
}
# OpenAPI allows no $ref in place of these, but the tools that bundle a description from many files do.
_SECTIONS = """components content definitions description info parameters paths properties responses security
securityDefinitions securitySchemes servers""".split()
_MOST_FILES, _LONGEST_QUOTED = 10_000, 80


@dataclass(frozen=True)
class Unheld:
    place: str
    why: str
    value: Any  # as the description has it
    remark: str = ""  # its key, if it changes no request or answer

    def __str__(self) -> str:
        said = json.dumps(self.value, ensure_ascii=False) if self.value is not None else ""
        return one_line(f"{self.place}{f' = {said}' * (0 < len(said) <= _LONGEST_QUOTED)}: {self.why}.")


@dataclass(slots=True, eq=False)
class Node:
    """A part of the description. One that is not there, or has the wrong type, reads as empty."""

    document: "Document"
    value: Any
    file: str = ""
    parent: "Node | None" = None
    key: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    @property
    def place(self) -> str:
        if not self.parent:
            return f"{self.file}#" if self.file else ""
        outer = self.parent.place
        return f"{outer}.{self.key}" if self.parent.parent else outer + self.key

    def peek(self, key: str) -> "Node":
        """It does not count as read."""
        return Node(self.document, self.value.get(key) if isinstance(self.value, dict) else None, self.file, self, key)

    def get(self, key: str, *kinds: type) -> "Node":
        found = self.peek(key)
        if key in _SECTIONS and "$ref" in found and isinstance(found.value["$ref"], str):
            self.document.read.add((id(self.value), key))
            found = found.resolved()
        return self._read(key, found, kinds)

    def _read(self, key: str, found: "Node", kinds: tuple[type, ...]) -> "Node":
        if type(found.value) not in kinds and not (dict in kinds and isinstance(found.value, dict)):
            if found:
                self.document.mistyped.add((id(self.value), key))
            return Node(self.document, None, self.file, self, key)
        self.document.read.add((id(self.value), key))
        return found

    def text(self, key: str) -> str:
        value = self.get(key, str, int, float).value
        return "" if value is None else str(value)

    def flag(self, key: str) -> bool:
        return bool(self.get(key, bool).value)

    def entries(self) -> list["Node"]:
        values = self.value if isinstance(self.value, list) else []
        return [Node(self.document, each, self.file, self, str(place)) for place, each in enumerate(values)]

    def members(self, *kinds: type) -> Iterator["Node"]:
        keys = self.value if isinstance(self.value, dict) else ()
        return filter(None, (self._read(key, self.peek(key), kinds) for key in keys))

    def take(self) -> Any:
        """Its value, of which all then counts as read."""
        if self.parent:
            self.document.read.add((id(self.parent.value), self.key))
            self.document.whole.add((id(self.parent.value), self.key))
        return self.value

    def note(self, why: str, remark: str = "") -> None:
        """The spec does not hold it quite as it is."""
        self.document.unheld.setdefault((self.place, why), Unheld(self.place, why, self.value, remark))

    def leave(self, why: str, remark: str = "") -> None:
        """The spec holds nothing of it."""
        self.take()
        self.note(why, remark)

    def target(self) -> "Node":
        """What its $ref names."""
        return self.document.target_of(self.get("$ref", str))

    def resolved(self) -> "Node":
        """For anything but a schema."""
        node, seen = self, set()
        while "$ref" in node:
            if id(node.value) in seen:
                node.peek("$ref").leave("It leads only back to itself")
                return Node(self.document, None)
            seen.add(id(node.value))
            node = node.target()
        return node


class Document:
    def __init__(self, text: str, name: str, read_file: ReadFile) -> None:
        self.root, self._name, self._read_file = Node(self, parsed(text, name)), posixpath.basename(name), read_file
        self.read: set[tuple[int, str]] = set()  # each a mapping's identity, and a key
        self.whole: set[tuple[int, str]] = set()
        self.mistyped: set[tuple[int, str]] = set()
        self.unheld: dict[tuple[str, str], Unheld] = {}
        self._files: dict[str, Node | str] = {}  # or why it cannot be read
        self._targets: dict[tuple[str, str], Node | str] = {}

    def _file(self, path: str) -> Node | str:
        if path in ("", self._name):
            return self.root
        if path.startswith(("/", "../")) or path == "..":
            return "A reference to a file outside the folder is not followed"
        if path not in self._files:
            if len(self._files) == _MOST_FILES:
                raise UsageError(f"{self._name} refers to over {_MOST_FILES:,} files. Bundle them into one.")
            try:
                text = self._read_file(path)
            except UsageError as problem:
                self._files[path] = str(problem).rstrip(".")
            else:
                self._files[path] = Node(self, parsed(text, path), path)
        return self._files[path]

    def _look_up(self, file: str, reference: str) -> Node | str:
        address, _, pointer = reference.partition("#")
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", address):
            return "A reference to a URL is not followed"
        path = unquote(address).replace("\\", "/")
        node = self._file(posixpath.normpath(posixpath.join(posixpath.dirname(file), path)) if path else file)
        if isinstance(node, str):
            return node
        first, *keys = unquote(pointer).split("/")
        for key in (each.replace("~1", "/").replace("~0", "~") for each in keys):
            node = next((each for each in node.entries() if each.key == key), node.peek(key))
        return node if node and not first else f"Nothing is at {shorten(reference, 100)}"

    def target_of(self, reference: Node) -> Node:
        key = reference.file, reference.value
        if reference and key not in self._targets:
            self._targets[key] = self._look_up(*key)
        found = self._targets.get(key, "")
        if isinstance(found, Node):
            return found
        if found:
            reference.leave(found)
        return Node(self, None)

    def leftovers(self) -> list[Unheld]:
        """All that was left, and all that was never read. Ask last."""
        targets = [each for each in self._targets.values() if isinstance(each, Node)]
        on_the_way = {
            (id(each.parent.value), each.key) for target in targets for each in _lineage(target) if each.parent
        }
        pending, seen = [*reversed(targets), self.root], set()
        while pending:
            node = pending.pop()
            if id(node.value) not in seen and isinstance(node.value, dict | list):
                seen.add(id(node.value))
                pending += reversed([*self._sorted_out(node, on_the_way)])
        return list(self.unheld.values())

    def _sorted_out(self, node: Node, on_the_way: set[tuple[int, str]]) -> Iterator[Node]:
        """Lists its unread members, and gives those that are to be looked into."""
        own = id(node.value)
        if isinstance(node.value, list):
            yield from (each for each in node.entries() if (own, each.key) not in self.whole)
            return
        for key in node.value.repeated if isinstance(node.value, Twice) else ():
            node.peek(key).note("It stands twice, and only the last is taken")
        for key, value in node.value.items():
            if (own, key) in self.read or (own, key) in on_the_way:
                if isinstance(value, dict | list) and (own, key) not in self.whole:
                    yield node.peek(key)
            elif value not in (None, {}, []):
                yield from _unread(node.peek(key))


def _lineage(node: Node) -> Iterator[Node]:
    while node.parent:
        yield node
        node = node.parent


def _unread(node: Node) -> Iterator[Node]:
    assert node.parent
    is_extension = node.key.startswith("x-")
    if _HOMES.fullmatch(node.place):
        yield node
    elif _HOMES.fullmatch(node.parent.place) and not is_extension:
        node.leave("Nothing that the spec holds uses it", "unused components")
    elif node.parent.key != "properties" and (node.key in _REMARKS or is_extension):
        node.leave("It changes no request or answer", "x- extensions" if is_extension else node.key)
    elif (id(node.parent.value), node.key) in node.document.mistyped:
        node.leave("OpenAPI wants a value of another type there")
    else:
        node.leave(_CAUSES.get(node.key, "The notation cannot say it here"))
