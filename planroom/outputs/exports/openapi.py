"""The contract as OpenAPI 3.1."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from planroom.errors import UsageError
from planroom.outputs.exports import openapi_prose
from planroom.outputs.exports.shared import as_json, caution
from planroom.outputs.markdown import escape
from planroom.outputs.plan_document import title
from planroom.plan.contract import HTTP_STATUS, Value
from planroom.plan.datatypes import NOTHING, REDIRECT, split_type
from planroom.plan.derive.operations import public_fields
from planroom.plan.model import Endpoint, Plan

Schema = dict[str, Any]
_SCALARS: dict[str, Schema] = {
    "str": {"type": "string"},
    "path": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}
_REFUSAL: Schema = {
    "type": "object",
    "properties": {"error": {"type": "string", "enum": list(HTTP_STATUS)}, "message": {"type": "string"}},
    "required": ["error", "message"],
}
_BEARER = "bearer"


def _typed(kind: str, record: Schema | None = None) -> Schema:
    container, inner = split_type(kind)
    if container == "list":
        return {"type": "array", "items": _typed(inner, record)}
    if container == "dict":
        return {"type": "object", "additionalProperties": _typed(inner, record)}
    return dict(_SCALARS.get(inner) or record or {})


def _field(field: Value, *, may_be_null: bool = False) -> Schema:
    limits = {
        "enum": field.values or None,
        "exclusiveMinimum": field.above,
        "minimum": field.minimum,
        "maximum": field.maximum,
        "minLength": field.min_length,
        "default": field.default,
    }
    schema = _typed(field.type) | {key: value for key, value in limits.items() if value is not None}
    return {"anyOf": [schema, {"type": "null"}]} if may_be_null else schema


def _object(fields: Sequence[Value], *, is_output: bool) -> Schema:
    """An optional field may be left out of a request, and is null in a response."""
    properties = {field.name: _field(field, may_be_null=is_output and not field.required) for field in fields}
    required = [field.name for field in fields if field.required or is_output]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _success(plan: Plan, operation: Endpoint, schemas: dict[str, str]) -> Schema:
    response: Schema = {"description": escape(operation.summary) or "Success"}
    if operation.returns == REDIRECT:
        return response | {"headers": {"Location": {"required": True, "schema": {"type": "string"}}}}
    if operation.returns == NOTHING:
        return response
    container, inner = split_type(operation.returns)
    record = _object(operation.outputs, is_output=True)
    if any(entity.name == inner and public_fields(entity) == operation.outputs for entity in plan.tables()):
        record = {"$ref": f"#/components/schemas/{schemas[inner]}"}
    media_type = "text/event-stream" if container == "stream" else "application/json"
    return response | {"content": {media_type: {"schema": _typed(operation.returns, record)}}}


def _operation(plan: Plan, operation: Endpoint, schemas: dict[str, str], refusal_name: str) -> Schema:
    responses = {str(operation.status or 200): _success(plan, operation, schemas)}
    for code in dict.fromkeys(refusal.code for refusal in operation.errors):
        responses[str(HTTP_STATUS[code])] = {
            "description": escape(" ".join(refusal.when for refusal in operation.errors if refusal.code == code)),
            "content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{refusal_name}"}}},
        }
    described: Schema = {"operationId": operation.operation, "summary": operation.summary, "responses": responses}
    described["parameters"] = [
        {"name": each.name, "in": each.place, "required": each.required or each.place == "path", "schema": _field(each)}
        for each in operation.inputs
        if each.place in ("path", "query")
    ]
    if body := [parameter for parameter in operation.inputs if parameter.place == "body"]:
        content = {"application/json": {"schema": _object(body, is_output=False)}}
        described["requestBody"] = {"required": True, "content": content}
    if operation.access != "public":
        described["security"] = [{_BEARER: []}]
    return described


def files(plan: Plan, folder: Path) -> dict[str, str]:
    routes = [endpoint for endpoint in plan.endpoints if endpoint.method]
    if not routes:
        raise UsageError(
            "This plan has no HTTP endpoints, so it has no OpenAPI form. "
            "`export --to agents` lists its commands or functions."
        )
    names: dict[str, str] = {}
    schemas: dict[str, Schema] = {}
    for entity in plan.entities:
        if entity.origin:  # sessions never leave the server
            continue
        key = re.sub(r"[^A-Za-z0-9._-]", "", entity.name)
        names[entity.name] = key if key and key not in schemas else entity.id
        typed = _object(public_fields(entity), is_output=True)
        schemas[names[entity.name]] = typed if entity.columns else openapi_prose.object_of(entity.fields)
    refusal_name = "Planroom.Refusal" if "Refusal" in schemas else "Refusal"
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        if route.operation:
            paths.setdefault(route.name, {})[route.method.lower()] = _operation(plan, route, names, refusal_name)
    components: Schema = {"schemas": schemas | ({refusal_name: _REFUSAL} if paths else {})}
    openapi_prose.add_paths(paths, [route for route in routes if not route.operation], names)
    if any(route.access != "public" for route in routes):
        components["securitySchemes"] = {_BEARER: {"type": "http", "scheme": "bearer"}}
    description = escape(f"{plan.summary} {caution(plan)}".strip())
    info = {"title": title(plan), "version": "0.1.0", "description": description}
    return {"openapi.json": as_json({"openapi": "3.1.0", "info": info, "paths": paths, "components": components})}
