"""Where a refusal's message and status go, in a body of the API's own."""

from contextlib import suppress

from pydantic import JsonValue

from planroom.scaffold.python import call, mapping
from planroom.spec.api import JSON, is_json
from planroom.spec.contract import Contract, Endpoint, Entity, Value
from planroom.spec.given import body_of
from planroom.spec.standard_cases.samples import CannotTell, valid_value
from planroom.spec.types import NOTHING, UNION, type_of
from planroom.spec.values import as_field, field_type

MESSAGE = "{message}"
_TEXTS = {"message": MESSAGE, "code": "{code}", "status": "{status}"}  # by the field's name
_NUMBERS = ("code", "status")


def _has_message(body: JsonValue) -> bool:
    return repr(MESSAGE) in repr(body)


def _body(contract: Contract, field: Value, within: tuple[str, ...]) -> JsonValue:
    kind = field_type(field).bare
    if kind.values:
        return kind.values[0]
    if kind.name in ("str", "any"):
        return _TEXTS.get(field.name, MESSAGE)
    if kind.name in ("int", "float"):
        return "{number}"
    if record := contract.record(kind.name):
        return None if kind.name in within else _record(contract, record, (*within, kind.name))
    if not kind.arguments:
        with suppress(CannotTell):
            return valid_value(contract, field)
        return None
    inner = _body(contract, as_field((kind.arguments[0] if kind.name == UNION else kind.entry).bare), within)
    if kind.name == "dict":
        return {} if inner is None else {"message": inner}
    return inner if kind.name == UNION else [inner] * (inner is not None)


def _record(contract: Contract, record: Entity, within: tuple[str, ...]) -> JsonValue:
    """It has the fields that it must have, and those with a usual name. One of them at least has the message."""
    found: dict[str, JsonValue] = {}
    for column in record.columns:
        is_usual = column.name in {"str": _TEXTS, "int": _NUMBERS}.get(column.type, ()) and not column.values
        if column.default is not None and not is_usual:
            found[column.wire_name] = column.default
        elif column.required or is_usual or column.nullable is None:
            found[column.wire_name] = _body(contract, column, within)
    for column in record.columns:
        if not _has_message(found) and column.wire_name not in found and not column.format:
            body = _body(contract, column, within)
            found |= {column.wire_name: body} if _has_message(body) else {}
    return found


def _shape(contract: Contract, body: str, media_type: str) -> str:
    if body in ("", NOTHING):
        return ""
    template = _body(contract, as_field(type_of(body).bare), ()) if is_json(media_type) else MESSAGE
    return call("Shape", repr(template), repr(media_type) * (media_type not in ("", JSON) and "*" not in media_type))


def usual_shapes(contract: Contract) -> str:
    """As Python, or "" if the conventions' own body will do."""
    shape = _shape(contract, contract.api.errors, contract.api.errors_as) if contract.api else ""
    return mapping({"default": shape}) if shape else ""


def shapes_of(contract: Contract, operation: Endpoint) -> str:
    """Empty if it has none of its own."""
    listed = [each for each in operation.listed if each.is_refusal]
    if all(each.body in ("", NOTHING) for each in listed):
        return ""
    shapes = {each.status: _shape(contract, *body_of(contract, operation, each.status)) for each in listed}
    return mapping({status: shape for status, shape in shapes.items() if shape})
