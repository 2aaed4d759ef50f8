"""The spec's tables, values and settings, and the words for a field's type and limits."""

from planroom.outputs import diagrams
from planroom.outputs.document import (
    Block,
    Paragraph,
    Text,
    anchor,
    bullets,
    code,
    joined,
    labelled,
    paragraphs_of,
    section,
    strong,
    subsections,
    table,
)
from planroom.spec.contract import SESSIONS, Column, Contract, Entity, Refusal, Value
from planroom.spec.printing import value_text
from planroom.spec.types import type_of, type_text
from planroom.spec.values import field_type

_FILLINGS = {
    "id": "generated",
    "now": "set at creation",
    "updated": "set at each change",
    "random": "generated at random",
    "hash": "a hash",
    "caller": "set to the caller",
    "default": "not given at creation",
}
_ON_DELETE = {"refuse": "", "cascade": ", deleted with it", "null": ", cleared when that is deleted"}
_LIMITS = {
    "above": ">",
    "minimum": "≥",
    "below": "<",
    "maximum": "≤",
    "min_length": "length ≥",
    "max_length": "length ≤",
}
_USUAL_ID = Column(name="id", type="int", filled_by="id")


def limits(field: Value) -> list[Text]:
    found: list[Text] = []
    for name, sign in _LIMITS.items():
        if (limit := getattr(field, name)) is not None:
            found.append(f"{sign} {limit}")
    if field.pattern:
        found.append(["matches ", code(field.pattern)])
    return found


def typed(field: Value, name: str = "") -> Text:
    """On one line, under the name that a caller uses."""
    default = "" if field.default is None else f" = {value_text(field.default)}"
    notes = joined([*limits(field), field.description], "; ")
    declared = code(f"{name or field.wire_name}: {type_text(field_type(field))}{default}")
    return [declared, " (", *notes, ")"] if notes else declared


def refusal(contract: Contract, refused: Refusal, *, over_http: bool) -> Text:
    kind = contract.refusal(refused.code)
    return [code(f"{kind.status} {kind.name}" if over_http else kind.name), ": ", refused.when]


def _notes(contract: Contract, column: Column) -> Text:
    parent = contract.entity(column.references)
    notes: list[Text] = [
        f"key to {parent.name}{_ON_DELETE[column.on_delete]}" if parent else "",
        _FILLINGS.get(column.filled_by, ""),
        "" if column.on_update else "not changed by update",
        "unique" if column.unique else "",
        "never returned" if column.secret else "",
        *limits(column),
        "" if column.default is None else ["default ", code(value_text(column.default))],
        [code(column.alias), " to callers"] if column.alias else "",
        column.description,
    ]
    return joined(notes, "; ")


def _type(column: Column) -> Text:
    if column.values:
        return joined([*(code(value_text(value)) for value in column.values), "" if column.required else "optional"])
    return joined([code(type_text(type_of(column.type))), "" if column.required else "optional"])


def headline(entity: Entity) -> Text:
    return joined([[anchor(entity.id), " ", strong(entity.name)], " ".join(paragraphs_of(entity.summary))], ": ")


def _with_fields(contract: Contract, entity: Entity) -> list[Block]:
    rows = [(code(each.name), _type(each), _notes(contract, each)) for each in entity.columns if each != _USUAL_ID]
    rules = [
        *(labelled("Unique together", joined(map(code, names))) for names in entity.unique_together),
        *(labelled("Check", code(check.text)) for check in entity.checks),
        *(["A write is refused with ", *joined([refusal(contract, rule, over_http=False)])] for rule in entity.rules),
    ]
    return [Paragraph(headline(entity)), *table(("Field", "Type", "Notes"), rows), bullets(rules)]


def _tables(contract: Contract, *, drawn: bool) -> list[Block]:
    tables = [each for each in contract.tables() if each.origin != SESSIONS]
    blocks: list[Block] = [*diagrams.data_model(contract)] if drawn else []
    usual = [_USUAL_ID in each.columns for each in tables]
    if any(usual):
        unless = "." if all(usual) else ", unless it lists its own."
        blocks.append(Paragraph(["Each table has a generated ", code("id: int"), unless]))
    return blocks + [block for each in tables for block in _with_fields(contract, each)]


def data_models(contract: Contract, *, drawn: bool = False) -> list[Block]:
    values = [
        joined([headline(each), joined(map(typed, each.columns))], " — ")
        for each in contract.entities
        if each.kind == "value"
    ]
    settings = [
        block for each in contract.entities if each.kind == "settings" for block in _with_fields(contract, each)
    ]
    groups: dict[str, list[Block]] = {
        "Values, which are not stored": [bullets(values)],
        "Settings, from the environment": settings,
    }
    return section("Data Models", *_tables(contract, drawn=drawn), *subsections(groups))
