"""A reply's JSON schema: in full, simplified for servers that refuse it, and as a sketch for the prompt."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from planroom.llm.forms import PLACEHOLDER, remembered
from planroom.llm.wire import Schema

SCHEMA_LEVELS = ("full", "simple", "none")
# No minLength: with any length keyword, vLLM ends a string at its first quotation mark.
_KEYWORDS = ("type", "enum", "pattern", "minItems", "maxItems")
_KNOWN_EVERYWHERE = ("type", "properties", "required", "items", "enum", "anyOf")
_BLANKS = {"string": PLACEHOLDER, "integer": 0, "number": 0, "boolean": False, "object": {}}


@remembered
def schema_of(form: type[BaseModel]) -> Schema:
    """With references written out, and every field required. A list that may have no entries is not asked for."""
    whole = form.model_json_schema()

    def plain(node: Schema) -> Schema:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items() if field.get("maxItems") != 0}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        if "anyOf" in node:
            return {"anyOf": [plain(option) for option in node["anyOf"]]}
        kept = {key: node[key] for key in _KEYWORDS if key in node}
        if "const" in node:
            kept["enum"] = [node["const"]]
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                kept[key] = plain(node[key])
        return kept

    return plain(whole)


def _mapped(node: Schema, change: Callable[[Schema], Schema]) -> Schema:
    node = dict(node)
    if "properties" in node:
        node["properties"] = {name: _mapped(field, change) for name, field in node["properties"].items()}
    if "items" in node:
        node["items"] = _mapped(node["items"], change)
    if "anyOf" in node:
        node["anyOf"] = [_mapped(option, change) for option in node["anyOf"]]
    return change(node)


def at_level(schema: Schema, level: str) -> Schema | None:
    """What is sent to the server. "simple" keeps only the keywords that every schema engine knows."""
    simple = _mapped(schema, lambda node: {key: value for key, value in node.items() if key in _KNOWN_EVERYWHERE})
    return {"full": schema, "simple": simple}.get(level)


def briefer(schema: Schema, longest: int) -> Schema:
    """A schema for a shorter reply, for a model that ran on."""

    def brief(node: Schema) -> Schema:
        if "items" in node:
            least = node.get("minItems", 0)
            return node | {"maxItems": max(least, 1, node.get("maxItems", 6) // 2)}
        is_free_text = node.get("type") == "string" and not {"enum", "pattern"} & node.keys()
        return node | {"maxLength": longest} if is_free_text else node

    return _mapped(schema, brief)


def sketch(schema: Schema) -> str:
    """The reply's shape as valid JSON, and then the choices, since no server shows the schema to the model."""
    choices: dict[str, str] = {}

    def shape(node: Schema, name: str) -> Any:
        if "properties" in node:
            return {key: shape(field, key) for key, field in node["properties"].items()}
        if "anyOf" in node:
            return shape(node["anyOf"][0], name)
        if node.get("type") == "array":
            return [shape(node["items"], name)]
        if len(node.get("enum", ())) == 1:
            return node["enum"][0]
        if "enum" in node:
            choices[name] = json.dumps(node["enum"], ensure_ascii=False)
        return _BLANKS.get(node.get("type", ""))

    lines = [json.dumps(shape(schema, ""), ensure_ascii=False, separators=(",", ":"))]
    for options in dict.fromkeys(choices.values()):
        names = [name for name, own in choices.items() if own == options]
        lines.append(f"{', '.join(names)} {'is' if len(names) == 1 else 'are each'} one of {options}")
    return "\n".join(lines)
