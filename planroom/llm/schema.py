"""JSON schemas for hand-offs: narrowed for one call, and simplified for servers that refuse them."""

import copy
import json
from functools import cache
from typing import Any

from pydantic import BaseModel

from planroom.llm.wire import Schema

SCHEMA_LEVELS = ("full", "simple", "none")


@cache
def _plain_schema(model: type[BaseModel]) -> Schema:
    """The model's schema with references written out, and every field required."""
    whole = model.model_json_schema()

    def plain(node: Schema) -> Schema:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        kept = {key: node[key] for key in ("type", "enum") if key in node}
        if kept == {"type": "string"}:
            return kept | {"minLength": 1}  # a small model would otherwise answer ""
        return kept | ({"items": plain(node["items"])} if "items" in node else {})

    return plain(whole)


def schema_of(model: type[BaseModel], narrowed: dict[str, Schema | None] | None = None) -> Schema:
    """`narrowed` maps a field's path ("stack.name", or "files." for the entries of a list) to more keywords.

    None leaves the field out, as does a list that may have no entries.
    """
    schema = copy.deepcopy(_plain_schema(model))
    for path, keywords in (narrowed or {}).items():
        *parents, name = path.split(".")
        node: Schema | None = schema
        for parent in parents:
            node = node and node["properties"].get(parent)
            node = node and node.get("items", node)
        if node is None or (name and name not in node["properties"]):
            continue
        if keywords is None or keywords.get("maxItems") == 0:
            del node["properties"][name]
            node["required"].remove(name)
        else:
            field = node["properties"][name] if name else node
            if {"const", "enum", "pattern"} & keywords.keys():
                field.pop("minLength", None)  # some schema engines refuse it beside these
            field.update(keywords)
    return schema


def between(least: int, most: int) -> Schema:
    return {"minItems": min(least, most), "maxItems": most}


def one_of(values: list[str]) -> Schema:
    return {"enum": list(dict.fromkeys(values))} if values else {}


def exactly(rows: list[Schema]) -> Schema:
    return {"type": "array", "prefixItems": rows, **between(len(rows), len(rows))}


def _mapped(node: Schema, change: Any) -> Schema:
    node = dict(node)
    if "properties" in node:
        node["properties"] = {name: _mapped(field, change) for name, field in node["properties"].items()}
    if "items" in node:
        node["items"] = _mapped(node["items"], change)
    if "prefixItems" in node:
        node["prefixItems"] = [_mapped(row, change) for row in node["prefixItems"]]
    changed: Schema = change(node)
    return changed


def at_level(schema: Schema, level: str) -> Schema | None:
    """What is sent to the server. "simple" keeps only the keywords that every schema engine knows."""

    def simple(node: Schema) -> Schema:
        if "prefixItems" in node:
            return {
                "type": "array",
                "items": _mapped(node["prefixItems"][0], lambda n: {k: v for k, v in n.items() if k != "enum"}),
            }
        return {key: value for key, value in node.items() if key in ("type", "properties", "required", "items", "enum")}

    return {"full": schema, "simple": _mapped(schema, simple)}.get(level)


def briefer(schema: Schema, longest: int) -> Schema:
    """A schema for a shorter reply, for a model that ran on."""

    def brief(node: Schema) -> Schema:
        if "items" in node:
            least = node.get("minItems", 0)
            return node | {"maxItems": max(least, 1, node.get("maxItems", 6) // 2)}
        is_free_text = node.get("type") == "string" and not {"const", "enum", "pattern"} & node.keys()
        return node | {"maxLength": longest} if is_free_text else node

    return _mapped(schema, brief)


def sketch(schema: Schema, *, in_full: bool) -> str:
    """The reply's shape for the prompt, since no server shows the schema to the model.

    It holds no example values, which small models would copy; they copy even empty strings. Those, and the fixed
    values, appear only `in_full`, when the server cannot be trusted to enforce the schema.
    """

    def shape(node: Schema) -> Any:
        if "properties" in node:
            return {name: shape(field) for name, field in node["properties"].items()}
        if node.get("type") == "array":
            return [shape(row) for row in node.get("prefixItems", [node.get("items")])[: None if in_full else 1]]
        if in_full and "const" in node:
            return node["const"]
        options = node.get("enum", [])
        return "|".join(options) if in_full or (len(options) < 4 and len("".join(options)) < 32) else ""

    text = json.dumps(shape(schema), ensure_ascii=False, separators=(",", ":"))
    return text if in_full else text.replace(':""', "").replace('[""]', "[]").replace(":[]", ":[…]")
