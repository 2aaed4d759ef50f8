"""The contract as OpenAPI 3.1."""

from pathlib import Path

from planroom.errors import UsageError
from planroom.outputs.document import paragraphs_of
from planroom.outputs.exports.openapi_schemas import Schema, Schemas
from planroom.outputs.exports.shared import as_json
from planroom.outputs.markdown import escape
from planroom.outputs.plan_document import caution, title
from planroom.outputs.usage import takes_uploads
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.spec.contract import Contract, Endpoint, Parameter
from planroom.spec.types import FILE, NOTHING, REDIRECT, type_of
from planroom.text import one_line

_BEARER, _JSON = "bearer", "application/json"
_MEDIA_TYPES = {"stream": "text/event-stream", FILE: "application/octet-stream"}


def _success(operation: Endpoint, summary: str, schemas: Schemas) -> Schema:
    response: Schema = {"description": escape(summary) or "Success"}
    if operation.returns == REDIRECT:
        return response | {"headers": {"Location": {"required": True, "schema": {"type": "string"}}}}
    if operation.returns == NOTHING:
        return response
    kind = type_of(operation.returns)
    return response | {
        "content": {_MEDIA_TYPES.get(kind.name, _JSON): {"schema": schemas.of_type(kind, is_result=True)}}
    }


def _refusals(contract: Contract, operation: Endpoint, schema_name: str) -> Schema:
    causes: dict[int, list[str]] = {}
    for refusal in operation.errors:
        causes.setdefault(contract.refusal(refusal.code).status, []).append(refusal.when)
    content = {_JSON: {"schema": {"$ref": f"#/components/schemas/{schema_name}"}}}
    return {str(status): {"description": escape(" ".join(own)), "content": content} for status, own in causes.items()}


def _parameter(parameter: Parameter, schemas: Schemas) -> Schema:
    described = {"name": parameter.wire_name, "in": parameter.place, "required": parameter.required}
    return described | {"schema": schemas.of_field(parameter)}


def _operation(contract: Contract, operation: Endpoint, schemas: Schemas, refusal_name: str) -> Schema:
    summary, *rest = [*map(one_line, paragraphs_of(operation.summary))] or [""]
    responses = {str(operation.status): _success(operation, summary, schemas)}
    described: Schema = {
        "operationId": operation.operation,
        "summary": summary,
        **({"description": "\n\n".join(map(escape, rest))} if rest else {}),
        "responses": responses | _refusals(contract, operation, refusal_name),
        "parameters": [_parameter(each, schemas) for each in operation.inputs if each.place != "body"],
    }
    if body := [parameter for parameter in operation.inputs if parameter.place == "body"]:
        content = {"multipart/form-data" if takes_uploads(operation) else _JSON: {"schema": schemas.of_body(body)}}
        described["requestBody"] = {"required": True, "content": content}
    if operation.access != "public":
        described["security"] = [{_BEARER: []}]
    return described


def _refusal_schema(contract: Contract) -> Schema:
    codes = {"type": "string", "enum": [kind.code for kind in contract.refusals]}
    properties = {"error": codes, "message": {"type": "string"}}
    return {"type": "object", "properties": properties, "required": ["error", "message"]}


def files(plan: Plan, folder: Path) -> dict[str, str]:
    require_sound(plan)
    contract = plan.contract
    routes = [endpoint for endpoint in contract.endpoints if endpoint.via == "http"]
    if not routes:
        raise UsageError(
            "This plan has no HTTP endpoints, so it has no OpenAPI form. "
            "`export --to agents` lists its commands or functions."
        )
    schemas = Schemas(contract, (parameter for route in routes for parameter in route.inputs))
    refusal_name = "Planroom.Refusal" if contract.record("Refusal") else "Refusal"
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.name, {})[route.method.lower()] = _operation(contract, route, schemas, refusal_name)
    components: Schema = {"schemas": schemas.named() | {refusal_name: _refusal_schema(contract)}}
    if any(route.access != "public" for route in routes):
        components["securitySchemes"] = {_BEARER: {"type": "http", "scheme": "bearer"}}
    description = escape(f"{plan.summary} {caution(plan)}".strip())
    info = {"title": title(plan), "version": "0.1.0", "description": description}
    return {"openapi.json": as_json({"openapi": "3.1.0", "info": info, "paths": paths, "components": components})}
