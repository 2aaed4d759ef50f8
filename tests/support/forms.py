"""Values that satisfy a reply's schema."""

import json
import re
import zlib

SHAPE_MARK = "in this shape: "
ANY = object()
FIELDS = {
    "name": "Tasker",
    "summary": "A service that keeps track of work.",
    "questions": ["How long is data kept?"],
    "suggestions": ["Export records as CSV"],
    "reason": "It fits.",
    "left": "nothing",
    "tools": ["pytest"],
    "modules": [{"path": "calc.py", "purpose": "Adds numbers.", "functions": ["add(a, b)"]}],
    "message": "Go on.",
}
_BY_TYPE = {"integer": 3, "number": 3, "boolean": True, "object": {}, "null": None}


def tag(text):
    return f"k{zlib.crc32(text.encode()) % 99991}"


def _fits(value, node):
    if "anyOf" in node:
        return any(_fits(value, option) for option in node["anyOf"])
    if "properties" in node:
        fields = node["properties"]
        shared = fields.keys() & value.keys() if isinstance(value, dict) else ()
        return bool(shared) and all(_fits(value[key], fields[key]) for key in shared if "enum" in fields[key])
    if node.get("type") in ("array", "object"):
        return node["type"] == "array" and isinstance(value, list) and len(value) >= node.get("minItems", 0)
    return value in node.get("enum", [value]) and isinstance(value, str) == (node.get("type") == "string")


def fill(node, seed, name="", wanted=ANY):
    """A value for any schema. It holds as much of `wanted` as the schema has a place for."""
    wanted = FIELDS.get(name, ANY) if wanted is ANY else wanted
    if isinstance(wanted, dict) and len(wanted) == 1 and not _fits(wanted, node):
        (wanted,) = wanted.values()  # a form of one field may have become that field alone
    if "anyOf" in node:
        options = [option for option in node["anyOf"] if wanted is not ANY and _fits(wanted, option)]
        options.sort(key=lambda option: isinstance(wanted, dict) and len(wanted.keys() - option.get("properties", ())))
        return fill(options[0], seed, name, wanted) if options else fill(node["anyOf"][0], seed)
    if "properties" in node:
        given = wanted if isinstance(wanted, dict) else {}
        return {key: fill(field, seed, key, given.get(key, ANY)) for key, field in node["properties"].items()}
    if wanted is not ANY and _fits(wanted, node):
        if node.get("type") != "array":
            return wanted
        return [fill(node["items"], seed, wanted=each) for each in wanted[: node.get("maxItems")]]
    if "enum" in node:
        return node["enum"][0]
    if node["type"] == "array":
        return [fill(node["items"], seed) for _ in range(node.get("minItems", 1))]
    return f"Sound {name or 'text'} {tag(seed + name)}." if node["type"] == "string" else _BY_TYPE[node["type"]]


def schema_in(prompt):
    """With no schema in the request, the sketch in the prompt stands in for it."""
    if SHAPE_MARK not in prompt:
        return None
    sketch = prompt.rpartition(SHAPE_MARK)[2]
    listed = re.findall(r"(?m)^(.+) (?:is|are each) one of (\[.*\])$", sketch)
    choices = {name: json.loads(options) for names, options in listed for name in names.split(", ")}

    def node(value, name):
        if isinstance(value, dict):
            return {"type": "object", "properties": {key: node(entry, key) for key, entry in value.items()}}
        if isinstance(value, list):
            return {"type": "array", "items": node(value[0], name)}
        if isinstance(value, str):
            is_choice = name in choices or value != "..."
            return {"type": "string"} | ({"enum": choices.get(name, [value])} if is_choice else {})
        return {"type": "boolean" if isinstance(value, bool) else "integer"}

    return node(json.JSONDecoder().raw_decode(sketch)[0], "")
