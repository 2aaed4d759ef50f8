"""The contract's types. Each is kept as text, such as "list[Task]", and read into a tree."""

import ast
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
UNION = "one_of"
SIZED_INTEGERS = {"Int32": "int32", "Int64": "int64"}  # each with its format
_MOST_BARS = 6  # each nests the syntax tree by one more level
BUILT_IN = {*SCALARS.values(), *RESULTS.values(), *CONTAINERS.values(), NOTHING, OPTIONAL, MORE, UNION}
TEXTS = ("str", "path", "url", "email", "secret")
NUMBERS = ("int", "float", "decimal")
ONLY_IN_A_LIBRARY = ("callable", SELF, "bytes", "tuple")


@dataclass(frozen=True)
class Type:
    """A callable's arguments end with its result. A field holds the limits of its outermost type itself."""

    name: str
    arguments: tuple["Type", ...] = ()
    values: tuple[str | int, ...] = ()
    limits: tuple[tuple[str, str | float], ...] = ()  # by their option of Field

    def __str__(self) -> str:
        inner = [*map(str, self.arguments), *map(repr, self.values)]
        text = f"{self.name}[{', '.join(inner)}]" if inner else self.name
        if self.limits:
            text += f"({', '.join(f'{option}={limit!r}' for option, limit in self.limits)})"
        return text.replace("  ", r" \x20")  # it is kept as a line, which has no runs of spaces

    @property
    def entry(self) -> "Type":
        """What a list, a dict, a stream or an optional holds."""
        return self.arguments[-1] if self.arguments else ANY

    @property
    def bare(self) -> "Type":
        """Without its `| None`."""
        return self.entry if self.name == OPTIONAL else self

    @property
    def unlimited(self) -> "Type":
        return Type(self.name, self.arguments, self.values)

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
    if kind.limits:
        return _limited_text(kind)
    if kind.name == UNION:
        sides = [*map(type_text, kind.arguments)]
        return f"Union[{', '.join(sides)}]" if len(sides) > _MOST_BARS else " | ".join(sides)
    values = [string_text(each) if isinstance(each, str) else str(each) for each in kind.values]
    inner = [*map(type_text, kind.arguments), *values]
    if kind.name == "callable" and kind.arguments and kind.arguments[0].name != MORE:
        inner = [f"[{', '.join(inner[:-1])}]", inner[-1]]
    name = _SPELLINGS.get(kind.name, kind.name)
    return f"{name}[{', '.join(inner)}]" if inner else name


def _limited_text(kind: Type) -> str:
    limits, text = dict(kind.limits), type_text(kind.unlimited)
    for name, known_as in SIZED_INTEGERS.items():
        if kind.name == "int" and limits.get("format") == known_as:
            text = name
            del limits["format"]
    options = (f"{name}={string_text(each) if isinstance(each, str) else each}" for name, each in limits.items())
    return f"Annotated[{text}, Field({', '.join(options)})]" if limits else text


@lru_cache(maxsize=4096)
def type_of(text: str) -> Type:
    """Reads a type as the compiler wrote it."""
    return _read(ast.parse(text, mode="eval").body)


def _read(node: ast.expr) -> Type:
    if isinstance(node, ast.Call):
        limits = tuple((str(each.arg), ast.literal_eval(each.value)) for each in node.keywords)
        return replace(_read(node.func), limits=limits)
    if not isinstance(node, ast.Subscript):
        return Type(ast.unparse(node))
    name, inner = ast.unparse(node.value), node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if name == "literal":
        return Type(name, values=tuple(ast.literal_eval(each) for each in inner))
    return Type(name, tuple(_read(each) for each in inner))
