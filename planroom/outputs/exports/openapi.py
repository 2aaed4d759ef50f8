"""The contract as OpenAPI 3.1."""

from pathlib import Path

from planroom.errors import UsageError
from planroom.outputs.document import paragraphs_of
from planroom.outputs.exports.openapi_schemas import Schema, Schemas
from planroom.outputs.exports.shared import as_json
from planroom.outputs.markdown import escape
from planroom.outputs.plan_document import caution, title
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.spec.api import BYTES, EVENT_STREAM, FORMS, JSON, SLOT, Api, token_place
from planroom.spec.contract import ANYONE, USER, Contract, Endpoint, Parameter
from planroom.spec.given import body_of, request_media
from planroom.spec.types import FILE, NOTHING, REDIRECT, type_of
from planroom.text import one_line

_MEDIA_TYPES = {"stream": EVENT_STREAM, FILE: BYTES}
_STYLES: dict[str, Schema] = {
    "csv": {"style": "form", "explode": False},
    "ssv": {"style": "spaceDelimited", "explode": False},
    "pipes": {"style": "pipeDelimited", "explode": False},
    "tsv": {"explode": False, "x-collectionFormat": "tsv"},
    "deep": {"style": "deepObject", "explode": True},
}
_HTTP_SCHEMES = ("bearer", "basic", "digest")


class _Routes:
    def __init__(self, contract: Contract, routes: list[Endpoint]) -> None:
        self._contract = contract
        self.schemas = Schemas(contract, (parameter for route in routes for parameter in route.inputs))
        self.refusal_name = "Planroom.Refusal" if contract.record("Refusal") else "Refusal"
        self.schemes: dict[str, Schema] = {}
        self.has_usual_refusals = not contract.api

    def _answer(self, operation: Endpoint, status: str, description: str) -> Schema:
        response: Schema = {"description": escape(description) or ("Success" if status[0] in "123" else "Refused")}
        body, media_type = body_of(self._contract, operation, status)
        if body == REDIRECT:
            return response | {"headers": {"Location": {"required": True, "schema": {"type": "string"}}}}
        if body == NOTHING:
            return response
        if not body:
            self.has_usual_refusals = True
            return response | {"content": {JSON: {"schema": {"$ref": f"#/components/schemas/{self.refusal_name}"}}}}
        kind = type_of(body)
        schema = self.schemas.of_type(kind, is_result=True)
        return response | {"content": {media_type or _MEDIA_TYPES.get(kind.name, JSON): {"schema": schema}}}

    def _responses(self, operation: Endpoint, summary: str) -> Schema:
        causes: dict[str, list[str]] = {str(operation.status): []}
        for listed in operation.listed:
            causes.setdefault(listed.status, []).append(listed.when)
        for refusal in operation.errors:
            causes.setdefault(str(self._contract.refusal(refusal.code).status), []).append(refusal.when)
        texts = {status: " ".join(dict.fromkeys(own)) if own else summary for status, own in causes.items()}
        return {status: self._answer(operation, status, text) for status, text in texts.items()}

    def _parameter(self, parameter: Parameter) -> Schema:
        described = {"name": parameter.wire_name, "in": parameter.place, "required": parameter.required}
        schema, kind = {"schema": self.schemas.of_input(parameter)}, type_of(parameter.type)
        if not parameter.style and (kind.is_record or kind.name == "dict"):
            return described | {"content": {JSON: schema}}
        return described | (_STYLES.get(parameter.style, {}) if parameter.place == "query" else {}) | schema

    def _body(self, operation: Endpoint, media_type: str) -> Schema:
        body = [each for each in operation.inputs if each.place in ("body", "content")]
        is_whole = body[0].place == "content"
        content: Schema = {"schema": self.schemas.of_input(body[0]) if is_whole else self.schemas.of_body(body)}
        if media_type in FORMS and (styles := {each.wire_name: _STYLES[each.style] for each in body if each.style}):
            content["encoding"] = styles
        is_needed = any(each.required for each in body) or not (is_whole or self._contract.is_fixed)
        return {"required": is_needed, "content": {media_type: content}}

    def _scheme(self, operation: Endpoint) -> str:
        """Its name among the components."""
        place = token_place(operation.token)
        assert place, "the spec's checks have passed"
        described: Schema = {"type": "apiKey", "in": place.place, "name": place.name}
        if place.name.lower() == "authorization" and place.scheme.lower() in _HTTP_SCHEMES:
            described = {"type": "http", "scheme": place.scheme.lower()}
        elif place.scheme:
            described |= {"description": f"Send `{operation.token.replace(SLOT, 'TOKEN')}`.", "x-scheme": place.scheme}
        name = described.get("scheme", "token")
        while self.schemes.setdefault(name, described) != described:
            name += "_"
        return str(name)

    def described(self, operation: Endpoint) -> Schema:
        summary, *rest = [*map(one_line, paragraphs_of(operation.summary))] or [""]
        found: Schema = {
            "operationId": operation.operation,
            "summary": summary,
            **({"description": "\n\n".join(map(escape, rest))} if rest else {}),
            "responses": self._responses(operation, summary),
            "parameters": [self._parameter(each) for each in operation.inputs if each.place not in ("body", "content")],
        }
        if media_type := request_media(operation):
            found["requestBody"] = self._body(operation, media_type)
        if operation.access != "public" or USER in operation.who:
            found["security"] = [*[{}] * (ANYONE in operation.who), {self._scheme(operation): []}]
        return found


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
    api, writer = contract.api or Api(), _Routes(contract, routes)
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.name.removeprefix(api.base), {})[route.method.lower()] = writer.described(route)
    usual = {writer.refusal_name: _refusal_schema(contract)} if writer.has_usual_refusals else {}
    components: Schema = {"schemas": writer.schemas.named() | usual}
    components |= {"securitySchemes": writer.schemes} if writer.schemes else {}
    description = escape(f"{plan.summary} {caution(plan)}".strip())
    document: Schema = {"openapi": "3.1.0"}
    document["info"] = {"title": title(plan), "version": api.version or "0.1.0", "description": description}
    document |= {"servers": [{"url": api.base}]} if api.base else {}
    return {"openapi.json": as_json(document | {"paths": paths, "components": components})}
