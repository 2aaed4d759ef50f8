"""Holds an exported OpenAPI file against the one that was imported. Beyond parsing, it shares no code with `import`."""

import json
import posixpath
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from planroom.files import read_text
from planroom.spec.importing.parsing import parsed

KINDS = ("routes", "statuses", "parameters", "fields", "types", "limits")
_DEEPEST_LOOK = 4
METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "format", "enum")
_LIMITS = {
    "string": ("minLength", "maxLength", "pattern", "format", "enum"),
    "integer": _NUMBERS,
    "number": _NUMBERS,
    "boolean": ("enum",),
    "array": ("minItems", "maxItems", "uniqueItems"),
    "object": ("minProperties", "maxProperties"),
}


class At(NamedTuple):
    """A part of a file."""

    value: Any
    place: str
    file: Path

    def __call__(self, key: str | int) -> "At":
        has_it = key in self.value if isinstance(self.value, dict) else isinstance(key, int)
        joint = "." * bool(self.place and not self.place.endswith("#"))
        return At(self.value[key] if has_it else None, f"{self.place}{joint}{key}", self.file)

    def all(self) -> list["At"]:
        return [*map(self, range(len(self.value)))] if isinstance(self.value, list) else []

    def names(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []


@dataclass
class Shape:
    """One alternative of a schema, with all that holds for it."""

    type: str
    parts: list[At]

    def said(self, key: str) -> list[At]:
        return [part(key) for part in self.parts if key in part.value]

    def limits(self) -> dict[str, tuple[Any, At]]:
        found = {key: (each.value, each) for key in _LIMITS.get(self.type, ()) for each in self.said(key)[::-1]}
        for each in self.said("const"):
            found["enum"] = [each.value], each
        for bound in ("minimum", "maximum"):
            if found.get(exclusive := f"exclusive{bound.title()}", [None])[0] is True and bound in found:
                found[exclusive] = found.pop(bound)
        if "enum" in found:
            allowed = (each for each in found["enum"][0] if all(each in own.value for own in self.said("enum")))
            found["enum"] = {json.dumps(each) for each in allowed if each is not None}, found["enum"][1]
        return {key: pair for key, pair in found.items() if pair[0] is not False and pair[0] not in ("", set())}

    def fields(self) -> dict[str, list[At]]:
        found: dict[str, list[At]] = {}
        for properties in self.said("properties"):
            for name in (each for each in properties.names() if not isinstance(properties(each).value, str)):
                found.setdefault(name, []).append(properties(name))
        return found

    def required(self) -> set[str]:
        return {name for each in self.said("required") if isinstance(each.value, list) for name in each.value}


class Description:
    def __init__(self, path: Path) -> None:
        self._path, self._files = path, dict[Path, At]()
        self.root = self._file(path)

    def _file(self, path: Path) -> At:
        if path not in self._files:
            place = "" if path == self._path else f"{path.relative_to(self._path.parent).as_posix()}#"
            self._files[path] = At(parsed(read_text(path, 10**8), path.name) if path.is_file() else None, place, path)
        return self._files[path]

    def target(self, node: At) -> At:
        name, _, pointer = node.value["$ref"].partition("#")
        found = self._file(Path(posixpath.normpath(node.file.parent / name)) if name else node.file)
        for key in unquote(pointer).split("/")[1:]:
            found = found(int(key) if isinstance(found.value, list) else key.replace("~1", "/").replace("~0", "~"))
        return found

    def followed(self, node: At) -> At:
        return self.followed(self.target(node)) if isinstance(node("$ref").value, str) else node

    def parts(self, nodes: list[At]) -> list[At]:
        found: dict[int, At] = {}
        pending = list(nodes)
        for node in pending:
            if isinstance(node.value, dict) and id(node.value) not in found:
                found[id(node.value)] = node
                pending += [self.target(node)] if isinstance(node("$ref").value, str) else []
                pending += node("allOf").all()
                if isinstance(node("properties")("$ref").value, str):
                    fields = self.target(node("properties"))
                    pending.append(At({"properties": fields.value}, fields.place, fields.file))
        return list(found.values())

    def shapes(self, nodes: list[At], chosen: frozenset[int] = frozenset()) -> list[Shape]:
        parts = self.parts(nodes)
        is_nullable = any(each.value.get("nullable") or each.value.get("x-nullable") for each in parts)
        null, known = [Shape("null", parts)] * is_nullable, {id(each.value) for each in parts}
        for options in (part(key) for part in parts for key in ("oneOf", "anyOf") if part(key).all()):
            is_one_of_them = any(id(self.followed(each).value) in known for each in options.all())
            only_requires = all(set(each.names()) <= {"required", "description"} for each in options.all())
            if id(options.value) not in chosen and not is_one_of_them and not only_requires and len(chosen) < 6:
                inner = chosen | {id(options.value)}
                return [own for each in options.all() for own in self.shapes([each, *nodes], inner)] + null
        whole = Shape("", parts)
        lists = [*(each.value for each in whole.said("enum") if each.value), *([e.value] for e in whole.said("const"))]
        is_ruled_out = bool(lists) and not any(all(value in own for own in lists) for value in lists[0])
        return [Shape(name, parts) for name in _types(whole) if not is_ruled_out] + null

    def operations(self) -> dict[tuple[str, str], tuple[At, At]]:
        items = {path: self.followed(self.root("paths")(path)) for path in self.root("paths").names()}
        found = ((path, item, key) for path, item in items.items() for key in item.names() if key in METHODS)
        return {(key, path): (item, self.followed(item(key))) for path, item, key in found if path[:2] != "x-"}

    def parameters(self, item: At, operation: At) -> dict[tuple[str, str], At]:
        own = (self.followed(each) for home in (item, operation) for each in home("parameters").all())
        return {(each.value.get("in"), each.value.get("name")): each for each in own if each.value}


def _types(shape: Shape) -> list[str]:
    stated = [each.value if isinstance(each.value, list) else [each.value] for each in shape.said("type")]
    values = [value for each in shape.said("enum") for value in each.value] + [e.value for e in shape.said("const")]
    by_value = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    implied = list(dict.fromkeys(by_value.get(type(value), "object") for value in values))
    if stated:
        found = ["string" if name == "file" else str(name) for name in stated[0]]
        return found + ["null"] * ("null" in implied and "null" not in found)
    is_object = any(shape.said(key) for key in ("properties", "additionalProperties")) or shape.required()
    return implied or ["object" if is_object else "array" if shape.said("items") else "any"]


@dataclass
class Tally:
    kept: Counter[str] = field(default_factory=Counter)
    listed: Counter[str] = field(default_factory=Counter)
    lost: list[tuple[str, str]] = field(default_factory=list)  # each with its kind
    added: list[str] = field(default_factory=list)


class Comparison:
    """A schema is counted once for each other schema that it is compared with, and not for each use."""

    def __init__(self, given: Path, exported: Path, unheld: set[str]) -> None:
        self._given, self._exported, self._unheld = Description(given), Description(exported), unheld
        self._seen: set[tuple[int, ...]] = set()
        self._pending: list[tuple[list[At], list[At]]] = []
        self.tally = Tally()

    def _count(self, kind: str, is_kept: bool, *places: At) -> bool:
        """It counts as listed only if `import` names one of these very places."""
        if is_kept:
            self.tally.kept[kind] += 1
        elif any(each.place in self._unheld for each in places):
            self.tally.listed[kind] += 1
        else:
            self.tally.lost.append((kind, places[0].place))
        return is_kept

    def _nearest(self, shape: Shape, others: list[Shape]) -> Shape | None:
        def marks(one: Shape, home: Description, depth: int) -> set[Any]:
            inner = {**one.fields(), "[]": one.said("items"), "{}": one.said("additionalProperties")}
            found: set[Any] = {one.type, *one.fields(), *(("!", name) for name in one.required())}
            for name, nodes in inner.items() if depth else ():
                shapes = home.shapes(nodes) if nodes else []
                found |= {(name, mark) for own in shapes for mark in marks(own, home, depth - 1)}
            found |= {(key, value) for key, (value, _) in one.limits().items() if key != "enum"}
            return found | {*one.limits().get("enum", [()])[0], *["enum"] * ("enum" in one.limits())}

        alike = [each for each in others if each.type == shape.type]
        for depth in range(_DEEPEST_LOOK):  # only as deep as it takes to tell them apart
            if not alike[1:]:
                break
            own = marks(shape, self._given, depth)
            scores = [(len(own & theirs), -len(theirs)) for theirs in (marks(e, self._exported, depth) for e in alike)]
            alike = [each for each, score in zip(alike, scores, strict=True) if score == max(scores)]
        return next(iter(alike), None)

    def _schemas(self, given: list[At], exported: list[At]) -> None:
        others = self._exported.shapes(exported)
        shapes = self._given.shapes(given)
        for shape in shapes:
            other = self._nearest(shape, others)
            places = [*given, *shape.parts, *(each for key in _OF_A_TYPE for each in shape.said(key))]
            takes_any = any(each.type == "any" for each in others) and (shape.type == "null" or len(shapes) > 1)
            if self._count("types", bool(other) or (takes_any and shape.type in ("null", "any")), *places) and other:
                self._shape(shape, other, is_alone=len(shapes) == 1)

    def _shape(self, shape: Shape, other: Shape, *, is_alone: bool) -> None:
        marked = (each for key in ("properties", "required", "items", "enum") for each in shape.said(key))
        key = (*(id(each.value) for each in marked), 0, *(id(each.value) for each in other.said("properties")))
        if shape.fields() and key in self._seen:
            return
        self._seen.add(key)
        theirs = {name: value for name, (value, _) in other.limits().items()}
        theirs |= {"format": "binary"} if shape.said("type") and shape.said("type")[0].value == "file" else {}
        for name, (value, node) in shape.limits().items():
            is_merged = name == "enum" and not is_alone and value <= theirs.get(name, set())
            self._count("limits", theirs.get(name) == value or is_merged, node, *shape.said(name))
        if shape.type == "array":
            self._pending.append((shape.said("items"), other.said("items")))
        if shape.type == "object":
            self._fields(shape, other)

    def _fields(self, shape: Shape, other: Shape) -> None:
        theirs = other.fields()
        for name, nodes in shape.fields().items():
            if self._count("fields", name in theirs, *nodes, *shape.parts):
                self._count("limits", (name in shape.required()) == (name in other.required()), *nodes)
                self._pending.append((nodes, theirs[name]))
        for extra in shape.said("additionalProperties"):
            if extra.value is False:
                self._count("limits", [each.value for each in other.said("additionalProperties")] == [False], extra)
            elif extra.value not in (True, {}) and self._count("types", not theirs, extra):
                self._pending.append(([extra], other.said("additionalProperties")))

    def _content(self, given: At, exported: At) -> None:
        theirs = {name: exported("content")(name)("schema") for name in exported("content").names()}
        if given("schema").value is not None and self._count("types", bool(theirs), given("schema"), given):
            self._pending.append(([given("schema")], list(theirs.values())))
        for media in map(given("content"), given("content").names()):
            own = theirs.get(media.place.removeprefix(f"{given('content').place}.").partition(";")[0].strip().lower())
            if self._count("types", own is not None, media, media("schema")) and own and media("schema").value:
                self._pending.append(([media("schema")], [own]))

    def _parameters(self, given: tuple[At, At], exported: tuple[At, At]) -> None:
        theirs, body = self._exported.parameters(*exported), exported[1]("requestBody")
        forms = self._exported.shapes([body("content")(name)("schema") for name in body("content").names()])
        for (place, name), node in self._given.parameters(*given).items():
            other = theirs.get((place, name))
            if place == "body":
                self._content(node, body)
            elif place == "formData":
                if self._count("parameters", name in forms[0].fields(), node):
                    self._count("limits", bool(node("required").value) == (name in forms[0].required()), node)
                    self._pending.append(([node], forms[0].fields()[name]))
            elif self._count("parameters", other is not None, node) and other:
                self._count("limits", bool(node("required").value or place == "path") == other("required").value, node)
                self._pending.append(([_schema_of(node)], [_schema_of(other)]))
        self._content(self._given.followed(given[1]("requestBody")), body)

    def _statuses(self, given: At, exported: At) -> None:
        statuses = {key.lower(): key for key in given.names() if not key.startswith("x-")}
        theirs = {key.lower(): key for key in exported.names()}
        for status, key in statuses.items():
            if self._count("statuses", status in theirs, given(key)):
                self._content(self._given.followed(given(key)), exported(theirs[status]))
        if given.place not in self._unheld:
            self.tally.added += [exported(key).place for status, key in theirs.items() if status not in statuses]

    def run(self) -> Tally:
        given, exported = self._given.operations(), self._exported.operations()
        self.tally.added += [" ".join(key) for key in exported.keys() - given.keys()]
        for key, (item, operation) in given.items():
            if self._count("routes", key in exported, item(key[0])):
                self._parameters((item, operation), exported[key])
                self._statuses(operation("responses"), exported[key][1]("responses"))
        for nodes, others in self._pending:
            self._schemas(nodes, others)
        return self.tally


_OF_A_TYPE = ("type", "$ref", "oneOf", "anyOf", "enum", "const")


def _schema_of(parameter: At) -> At:
    content = [parameter("content")(name)("schema") for name in parameter("content").names()]
    return content[0] if content else parameter("schema") if parameter("schema").value is not None else parameter
