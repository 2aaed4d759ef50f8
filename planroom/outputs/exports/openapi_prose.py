"""OpenAPI for what format 1 wrote as prose: endpoints without an operation, and entities without columns."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from inflection import pluralize, singularize, underscore

from planroom.outputs.markdown import escape
from planroom.plan.language import words
from planroom.plan.model import Endpoint

_TYPES = {
    "int": "integer",
    "long": "integer",
    "float": "number",
    "num": "number",
    "dec": "number",
    "doub": "number",
    "bool": "boolean",
    "str": "string",
    "text": "string",
    "uuid": "string",
    "date": "string",
    "time": "string",
}
_PARAMETER = re.compile(r"\{([^/{}]*)\}|<(?:\w+:)?([^/<>]*)>|(?<=/):(\w+)")


def _field_schema(type_name: str) -> dict[str, Any]:
    lowered = type_name.strip(" \"'").lower()
    if re.search(r"list|array|\[\]", lowered):
        return {"type": "array"}
    return next(({"type": kind} for start, kind in _TYPES.items() if lowered.startswith(start)), {})


def object_of(fields: list[str]) -> dict[str, Any]:
    pairs = (field.partition(":") for field in fields)
    return {
        "type": "object",
        "properties": {name.strip(" \"'"): _field_schema(kind) for name, _, kind in pairs if name.strip(" \"'")},
    }


def _listed_fields(text: str) -> list[str]:
    """The fields in "title, done: bool" or the same in braces; none if the text is prose."""
    fields = [part.strip() for part in text.strip(" {}.").split(",")]
    is_list = all(re.fullmatch(r"""["']?\w+["']?(\s*:[^{}]*)?""", field) for field in fields)
    return fields if is_list and text.lower() not in ("none", "empty", "null") else []


def _template(route: str) -> tuple[str, list[str]]:
    """The path with its parameters in braces, and their names."""
    names: list[str] = []
    pieces, position = [], 0
    route = "/" + route.partition("?")[0].strip("/")
    for found in _PARAMETER.finditer(route):
        name = re.sub(r"\W", "_", found[1] or found[2] or found[3] or "value", flags=re.ASCII)
        names.append(name if name not in names else f"{name}{len(names) + 1}")
        pieces += [quote(route[position : found.start()]), f"{{{names[-1]}}}"]
        position = found.end()
    return "".join([*pieces, quote(route[position:])]), names


def _names(text: str, entity: str) -> bool:
    """Whether the text has the entity's name, in the singular or the plural."""
    name, said = " ".join(words(underscore(entity))), " ".join(words(underscore(text)))
    return any(f" {form} " in f" {said} " for form in (name, singularize(name), pluralize(name)))


def _operation(endpoint: Endpoint, names: list[str], schemas: dict[str, str]) -> dict[str, Any]:
    def content(text: str) -> dict[str, Any]:
        fields, named = _listed_fields(text), [key for name, key in schemas.items() if text.lower() == name.lower()]
        is_list = re.search(r"(?i)\b(list|array)\b", text)
        named = named or ([] if fields else [key for name, key in schemas.items() if _names(text, name)])
        schema = {"$ref": f"#/components/schemas/{named[0]}"} if named else object_of(fields) if fields else {}
        return {"application/json": {"schema": {"type": "array", "items": schema} if is_list and named else schema}}

    status = found[0] if (found := re.search(r"\b[23]0\d\b", endpoint.response)) else "200"
    body = re.sub(r"^\d{3}\W*", "", endpoint.response)
    response = {"description": escape(endpoint.response) or "Success"} | (
        {} if status == "204" else {"content": content(body)}
    )
    operation: dict[str, Any] = {
        "operationId": endpoint.id,
        "summary": endpoint.signature(),
        "responses": {status: response},
    }
    operation["parameters"] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names
    ]
    if endpoint.request and endpoint.method in ("POST", "PUT", "PATCH"):
        operation["requestBody"] = {"description": escape(endpoint.request), "content": content(endpoint.request)}
    elif endpoint.request:
        operation["description"] = f"Request: {escape(endpoint.request)}"
    return operation


def add_paths(paths: dict[str, dict[str, Any]], endpoints: Iterable[Endpoint], schemas: dict[str, str]) -> None:
    """`schemas` has each entity's schema name, by its own name."""
    # OpenAPI forbids two paths that differ only in the names of their parameters.
    shapes = {_PARAMETER.sub("{}", path): _template(path) for path in paths}
    for endpoint in endpoints:
        template = _template(endpoint.name)
        path, names = shapes.setdefault(_PARAMETER.sub("{}", template[0]), template)
        paths.setdefault(path, {}).setdefault(endpoint.method.lower(), _operation(endpoint, names, schemas))
