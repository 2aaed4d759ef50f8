"""The contract's types. Each is kept as text, such as "list[Task]", and read into a tree."""

import ast
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

# By how a spec spells them. The contract's own are in lower case, so a record may be called File or Email.
SCALARS = {
    "str": "str",
    "int": "int",
    "float": "float",
    "bool": "bool",
    "Decimal": "decimal",
    "date": "date",
    "datetime": "datetime",
    "UUID": "uuid",
    "Path": "path",
    "Url": "url",
    "Email": "email",
    "Secret": "secret",
    "Upload": "upload",
    "Any": "any",
    "bytes": "bytes",
}
NOTHING, REDIRECT, FILE, SELF = "none", "redirect", "file", "self"
RESULTS = {"Redirect": REDIRECT, "File": FILE, "Self": SELF}
CONTAINERS = {
    "list": "list",
    "dict": "dict",
    "tuple": "tuple",
    "Stream": "stream",
    "Callable": "callable",
    "Literal": "literal",
}
OPTIONAL, MORE = "optional", "more"  # T | None, and the ... of a tuple or a callable
BUILT_IN = {*SCALARS.values(), *RESULTS.values(), *CONTAINERS.values(), NOTHING, OPTIONAL, MORE}
TEXTS = ("str", "path", "url", "email", "secret")
NUMBERS = ("int", "float", "decimal")
ONLY_IN_A_LIBRARY = ("callable", SELF, "bytes", "tuple")


@dataclass(frozen=True)
class Type:
    """A callable's arguments end with its result."""

    name: str
    arguments: tuple["Type", ...] = ()
    values: tuple[str | int, ...] = ()

    def __str__(self) -> str:
        inner = [*map(str, self.arguments), *map(repr, self.values)]
        return f"{self.name}[{', '.join(inner)}]" if inner else self.name

    @property
    def entry(self) -> "Type":
        """What a list, a dict, a stream or an optional holds."""
        return self.arguments[-1] if self.arguments else ANY

    @property
    def bare(self) -> "Type":
        """Without its `| None`."""
        return self.entry if self.name == OPTIONAL else self

    @property
    def is_record(self) -> bool:
        return self.name not in BUILT_IN

    def walk(self) -> Iterator["Type"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()


ANY = Type("any")
_SPELLINGS = {own: spelt for spelt, own in (SCALARS | RESULTS | CONTAINERS).items()} | {NOTHING: "None", MORE: "..."}


def string_text(text: str) -> str:
    """As Python, and in double quotes where it can be."""
    return json.dumps(text, ensure_ascii=False) if text.replace("\n", "").isprintable() else repr(text)


def type_text(kind: Type) -> str:
    """As a spec spells it."""
    if kind.name == OPTIONAL:
        return f"{type_text(kind.entry)} | None"
    values = [string_text(each) if isinstance(each, str) else str(each) for each in kind.values]
    inner = [*map(type_text, kind.arguments), *values]
    if kind.name == "callable" and kind.arguments and kind.arguments[0].name != MORE:
        inner = [f"[{', '.join(inner[:-1])}]", inner[-1]]
    name = _SPELLINGS.get(kind.name, kind.name)
    return f"{name}[{', '.join(inner)}]" if inner else name


@lru_cache(maxsize=4096)
def type_of(text: str) -> Type:
    """Reads a type as the compiler wrote it."""
    return _read(ast.parse(text, mode="eval").body)


def _read(node: ast.expr) -> Type:
    if not isinstance(node, ast.Subscript):
        return Type(ast.unparse(node))
    name, inner = ast.unparse(node.value), node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if name == "literal":
        return Type(name, values=tuple(ast.literal_eval(each) for each in inner))
    return Type(name, tuple(_read(each) for each in inner))
