"""JSON Schemas as the spec's types, classes and fields."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from planroom.spec.contract import Column, Contract, Entity
from planroom.spec.importing import keywords
from planroom.spec.importing.document import Node
from planroom.spec.importing.keywords import Gathered, Parts, each, gather, is_set, limited, shapes
from planroom.spec.importing.naming import OWN_CLASSES, OWN_FIELDS, Namer, class_name, field_name, prose, singular
from planroom.spec.types import ANY, NOTHING, OPTIONAL, UNION, Type
from planroom.spec.values import as_field, has_type
from planroom.text import one_line

BINARY = ("format", "binary")
_NEVER = Type("never")  # of an alternative that what stands beside it rules out
_SCALARS = {"integer": "int", "number": "float", "boolean": "bool", "string": "str"}
_TEXTS = {"uri": "url", "email": "email", "password": "secret"}
_PARSED = {"date": "date", "date-time": "datetime", "uuid": "uuid"}  # which take no limits
_MOST_NESTED, _LONGEST_TYPE, _LONGEST_CHOICES = 7, 20_000, 70
Properties = dict[str, list[Node]]


@dataclass
class Record:
    name: str
    parts: Parts
    entity: Entity | None = None

    @property
    def place(self) -> str:
        return next(part for part in self.parts if shapes(part) or "allOf" in part).place


def _optional(kind: Type, is_nullable: bool) -> Type:
    if kind in (_NEVER, Type(NOTHING)):
        return Type(NOTHING) if is_nullable else kind
    return Type(OPTIONAL, (kind.bare,)) if is_nullable and kind.bare != ANY else kind


def _depth(kind: Type) -> int:
    return bool(kind.limits) + 1 + max(map(_depth, kind.arguments), default=0)


def _any_of(kinds: Iterable[Type]) -> Type:
    kinds = [kind for kind in kinds if kind != _NEVER]
    if not kinds:
        return _NEVER
    bare = [kind.bare for kind in kinds if kind.name != NOTHING]
    sides = list(dict.fromkeys(own for kind in bare for own in (kind.arguments if kind.name == UNION else [kind])))
    for sort, limits in dict.fromkeys((type(kind.values[0]), kind.limits) for kind in sides if kind.values):
        alike = [kind for kind in sides if kind.values and type(kind.values[0]) is sort and kind.limits == limits]
        merged = Type("literal", (), tuple(dict.fromkeys(value for kind in alike for value in kind.values)), limits)
        sides = list(dict.fromkeys(merged if kind in alike else kind for kind in sides))
    if not sides or ANY in sides:
        return ANY if sides else Type(NOTHING)
    found = Type(UNION, tuple(sides)) if sides[1:] else sides[0]
    return _optional(found, any(kind.name in (NOTHING, OPTIONAL) for kind in kinds))


def properties_of(parts: Parts) -> tuple[Properties, set[str]]:
    """With the names of those that are required."""
    found: Properties = {}
    for part in sorted(parts, key=lambda own: "allOf" in own):  # what it builds on comes first
        for member in part.get("properties", dict).members(dict, bool):
            found.setdefault(member.key, []).append(member)
    required = [str(name) for node in each(parts, "required", list) for name in node.take()]
    found |= {name: [] for name in required if name not in found}
    for name in [name for name in found if not name or name != one_line(name)]:
        for node in found.pop(name):
            node.leave("A field cannot have that name")
    return found, set(required)


class Schemas:
    def __init__(self, reserved: Iterable[str]) -> None:
        self.records: list[Record] = []
        self.choices: dict[str, Type] = {}  # each Literal that has a name
        self._names = Namer([*OWN_CLASSES, *reserved], "")
        self._known: dict[object, Type | None] = {}  # None while it is being read
        self._nested = 0

    def type_of(self, nodes: Parts, hint: str) -> Type:
        """Of a value that keeps to all of these schemas. `hint` names any class that has no name of its own."""
        kind = self._type(gather(nodes), hint)
        if kind.name == NOTHING:
            nodes[0].leave("A spec has no type for null alone, so any value is taken")
        elif kind == _NEVER:
            nodes[0].leave("No value could keep to it, so any value is taken")
        return ANY if kind.name == NOTHING or kind == _NEVER else kind

    def _type(self, gathered: Gathered, hint: str, settled: frozenset[int] = frozenset()) -> Type:
        parts, types = gathered.parts, keywords.types_of(gathered.parts)
        is_nullable = is_set(parts, "nullable", "x-nullable") or "null" in types
        if types == ["null"]:
            return Type(NOTHING)
        types = [name for name in types if name != "null"]
        if not any(map(shapes, parts)):
            return _optional(self._new_type(gathered, hint, types, settled), is_nullable)
        key = frozenset(id(part.value) for part in parts if shapes(part)), tuple(types), settled
        if key not in self._known and self._nested < _MOST_NESTED * 3:
            self._known[key], self._nested = None, self._nested + 1
            self._known[key] = self._new_type(gathered, class_name(gathered.name or hint), types, settled)
            self._nested -= 1
        kind = self._known.get(key)
        if not kind or _depth(kind) > _MOST_NESTED or (kind.arguments and len(str(kind)) > _LONGEST_TYPE):
            parts[0].leave("Its type holds itself, or is too deep or too long, so any value is taken")
            return ANY
        return _optional(kind, is_nullable)

    def _new_type(self, gathered: Gathered, name: str, types: list[str], settled: frozenset[int]) -> Type:
        parts = gathered.parts
        if options := _alternatives(parts, settled):
            kind: Type | None = self._union(options, parts, name, settled)
        else:
            kind = self._literal(*found, parts, types) if (found := keywords.choices(parts)) else None
        if not kind:
            return _any_of(self._plain(own, parts, name) for own in types) if types else ANY
        is_long = len(repr(kind.bare.values)) > _LONGEST_CHOICES
        return self._named(kind, name) if kind.bare.values and (gathered.name or is_long) else kind

    def _union(self, options: Node, parts: Parts, name: str, settled: frozenset[int]) -> Type:
        """What stands beside the alternatives holds for each."""
        lists = (part.value.get(key) for part in parts for key in ("oneOf", "anyOf"))
        settled, kinds = settled.union(id(own) for own in lists if own), []
        shared = [part for part in parts if shapes(part, but=("oneOf", "anyOf")) or "type" in part]
        for number, option in enumerate(options.entries(), 1):
            own = gather([option])
            known = {id(part.value) for part in own.parts}
            more = [part for part in shared if id(part.value) not in known]
            if keywords.types_of(own.parts) == ["null"] or not any(
                shapes(part, but=("oneOf", "anyOf")) for part in more
            ):
                kinds.append(self._alone(own, more, f"{name}{number}", settled))
            else:
                kinds.append(self._type(Gathered([*more, *own.parts], ""), name + (own.name or str(number)), settled))
        if ANY in kinds and any(kind != ANY for kind in kinds):
            options.leave("One alternative takes any value, so the others are not kept")
        return _any_of(kinds)

    def _alone(self, own: Gathered, more: Parts, hint: str, settled: frozenset[int]) -> Type:
        """An alternative beside which there is at most a type. It is then the same class wherever it is used."""
        if not keywords.types_of(own.parts) and not _alternatives(own.parts, settled):
            return self._type(Gathered([*own.parts, *more], own.name), hint, settled)
        return self._type(own, hint)

    def _literal(self, node: Node, values: list[Any], parts: Parts, types: list[str]) -> Type | None:
        own = [value for value in values if value is not None]
        if types == ["string"] and not all(isinstance(value, str) for value in own):
            node.leave("Its values are taken as texts, as its type says")
            own = [value if isinstance(value, str) else json.dumps(value) for value in own]
        sorts = list(dict.fromkeys(map(type, own)))
        if not own:
            return Type(NOTHING) if values else _NEVER
        if not set(sorts) <= {str, int} or not all(map(keywords.is_writable, own)) or types == ["number"]:
            node.leave("A Literal holds only texts or integers")
            return None
        groups: list[list[Any]] = [[value for value in own if type(value) is sort] for sort in sorts]
        kinds = (Type("literal", values=tuple(dict.fromkeys(group))) for group in groups)
        found = _any_of(limited(kind, parts, type(kind.values[0]).__name__) for kind in kinds)
        return _optional(found, None in values)

    def _named(self, kind: Type, name: str) -> Type:
        name = self._names.free(name)
        self.choices[name] = kind.bare.unlimited
        return _optional(Type(name, limits=kind.bare.limits), kind.name == OPTIONAL)

    def _plain(self, json_type: str, parts: Parts, name: str) -> Type:
        if json_type == "file":
            return Type("str", limits=(BINARY,))
        if json_type == "array":
            entry = self.type_of(each(parts, "items", dict, bool), singular(name))
            return limited(Type("list", (entry,)), parts)
        if json_type == "object":
            return self._object(parts, name)
        kind = limited(Type(_SCALARS[json_type]), parts)
        known_as = str(dict(kind.limits).get("format")) if kind.name == "str" else ""
        others = tuple(limit for limit in kind.limits if limit[0] != "format")
        own = _TEXTS.get(known_as) or (None if others else _PARSED.get(known_as))
        return Type(own, limits=others) if own else kind

    def _object(self, parts: Parts, name: str) -> Type:
        has_fields = any(part.get("properties", dict).value or part.get("required", list).value for part in parts)
        if has_fields or is_closed(parts):
            self.records.append(Record(self._names.free(name), parts))
            return Type(self.records[-1].name)
        entry = self.type_of(each(parts, "additionalProperties", dict, bool), f"{name}Entry")
        return limited(Type("dict", (Type("str"), entry)), parts)

    def _spelt_out(self, kind: Type) -> Type:
        if kind.name in self.choices:
            return replace(self.choices[kind.name], limits=kind.limits)
        return replace(kind, arguments=tuple(map(self._spelt_out, kind.arguments)))

    def _fits(self, value: Any, kind: Type) -> bool:
        return keywords.is_writable(value) and has_type(Contract(), value, self._spelt_out(kind))

    def field(self, wire_name: str, nodes: Parts, hint: str, *, is_required: bool) -> dict[str, Any]:
        """What a field and an input have in common. Its name is still to be made free."""
        kind, parts = self.type_of(nodes, hint), gather(nodes).parts
        found = as_field(kind.bare, field_name(wire_name)).model_dump(exclude_defaults=True)
        found |= {"alias": wire_name, "required": is_required, "nullable": kind.name == OPTIONAL}
        is_class = kind.bare.is_record and kind.bare.name not in self.choices
        described = [part for part in parts if "description" in part and not (is_class and shapes(part))]
        found["description"] = described[0].text("description") if described else ""
        for default in [part.peek("default") for part in parts if part.peek("default")][:1]:
            if is_required:
                default.leave("It is required, so it never takes its default", "defaults of required fields")
            elif self._fits(default.value, kind):
                found["default"] = default.take()
            else:
                default.leave("The spec cannot give it that default")
        if "pattern" in found:  # for which no value could be made up otherwise
            examples = [part.peek("example") for part in parts if self._fits(part.peek("example").value, kind.bare)]
            found["sample"] = examples[0].take() if examples else None
        return found

    def finish(self) -> None:
        """Reads each class's fields. Doing that last lets classes hold each other."""
        for record in self.records:
            (properties, required), names = properties_of(record.parts), Namer(OWN_FIELDS)
            own = [part for part in record.parts if "description" in part and (shapes(part) or "allOf" in part)]
            summary = prose(own[0].text("description")) if own else ""
            record.entity = Entity(id="E", name=record.name, kind="value", summary=summary)
            record.entity.is_closed = is_closed(record.parts)
            for wire_name, nodes in properties.items():
                found = self.field(
                    wire_name, nodes, record.name + class_name(wire_name), is_required=wire_name in required
                )
                ways = [way for way in ("read", "write") if is_set(gather(nodes).parts, f"{way}Only")]
                record.entity.columns.append(
                    Column.model_validate(named(found, names) | {"only": next(iter(ways), "")})
                )


def named(field: dict[str, Any], names: Namer) -> dict[str, Any]:
    name = names.free(field["name"])
    return field | {"name": name, "alias": "" if name == field["alias"] else field["alias"]}


def is_closed(parts: Parts) -> bool:
    plain = [part for part in parts if part.peek("additionalProperties").value in (True, False, {})]
    return False in [part.peek("additionalProperties").take() for part in plain]


def _alternatives(parts: Parts, settled: frozenset[int]) -> Node | None:
    """Not those that only say which fields go together, nor those of which it is one itself."""
    known = {id(part.value) for part in parts}
    for part, key in ((part, key) for part in parts for key in ("oneOf", "anyOf") if key in part):
        options = [own for own in part.peek(key).entries() if isinstance(own.value, dict)]
        if id(part.value[key]) in settled or all(own.value.keys() <= {"required", "description"} for own in options):
            continue
        if not any(id(own.target().value) in known for own in options if "$ref" in own):
            return part.get(key, list)
    return None
