"""A scripted model. It fills any hand-off with sound text that depends only on the request."""

import json
import re
import zlib

SHAPE_MARK = "Reply with one line of JSON: "
SNIPPET = "```python\ndef save(records, record):\n    records.append(record)\n    return len(records)\n```"
COMPONENTS = [
    {"name": "Gateway", "responsibility": "Receives calls and routes them."},
    {"name": "Ledger", "responsibility": "Keeps the records on disk."},
]
ENTITIES = [{"name": "Account", "fields": ["id: int", "email: str"]}, {"name": "Entry", "fields": ["id: int"]}]


def _from_schema(node):
    if "properties" in node:
        return {name: _from_schema(field) for name, field in node["properties"].items()}
    if node.get("type") == "array":
        return [_from_schema(row) for row in node.get("prefixItems", [node.get("items")])]
    return node.get("const") or "|".join(node.get("enum", []))


def shape_of(prompt, schema):
    """The reply's shape with its fixed values: from a full schema, or else from the sketch in the prompt."""
    if schema and "additionalProperties" in schema:
        return _from_schema(schema)
    if SHAPE_MARK in prompt:
        return json.JSONDecoder().raw_decode(prompt.rpartition(SHAPE_MARK)[2])[0]
    return None


def _tag(text):
    return f"k{zlib.crc32(text.encode()) % 99991}"


def _row(shape, prompt):
    quote = next(iter(shape.values()))
    if "ask" in shape:
        return (
            shape
            | {"requirements": [f"People get {quote} within one step."]}
            | ({"kind": "feature"} if "kind" in shape else {})
        )
    if "tasks" in shape:
        task = {"title": f"Write handler {_tag(quote)}", "how": f"Add a validated function behind: {quote}"}
        files = shape["tasks"][0].get("files")
        return {"requirement": quote, "tasks": [task | ({"files": files[0].split("|")[:1]} if files else {})]}
    if "tests" in shape:
        return shape | {
            "tests": [{"action": f"Try sample {_tag(quote)}: {quote}", "expected": "Status 200 comes back."}]
        }
    if "files" in shape:
        return shape | {
            "files": [{"path": f"app/{re.sub(r'[^a-z]', '', quote.lower())}.py", "purpose": f"Holds {quote}."}]
        }
    if "component" in shape:
        options = shape["component"].split("|")
        return shape | {"component": options[zlib.crc32(quote.encode()) % len(options)]}
    rewritten = {"path": "app/renamed.py", "change": "new", "fields": ["id: int", "added: str"]}
    return {name: rewritten.get(name, f"Reworked {name} {_tag(prompt + quote)}: {quote}") for name in shape} | {
        "about": quote
    }


def _form(shape, prompt):
    place = _tag(prompt.rpartition("You are")[2][:90])
    first = {name: value.split("|")[0] for name, value in shape.items() if isinstance(value, str)}
    known = first | {
        "name": "Tasker",
        "summary": "A service that keeps track of work.",
        "missing_features": ["People export their records as CSV."],
        "qualities": [{"requirement": "Calls finish within 200 ms.", "check": "Run a load generator for a minute."}],
        "out_of_scope": ["Billing"],
        "assumptions": ["One team uses it."],
        "open_questions": ["How long is data kept?"],
        "risks": [{"risk": "The disk fills up.", "mitigation": "Alert at 80 percent."}],
        "later": [],
        "questions": [
            {"question": "Which database?", "suggested_answer": "SQLite"},
            {"question": "How many people?", "suggested_answer": "Ten"},
        ],
        "language_reason": "The team knows it.",
        "stack": [{"name": "FastAPI", "reason": "It validates input."}, {"name": "SQLite", "reason": "No server."}],
        "components": COMPONENTS,
        "entities": ENTITIES,
        "steps": [
            {"sender": "User", "receiver": "Gateway", "data": "A request"},
            {"sender": "Gateway", "receiver": "Ledger", "data": "A record for SQLite"},
        ],
        "relations": [{"entity": "Account", "other": "Entry", "kind": "one-to-many"}],
        "endpoints": [{"method": "POST", "path": f"/{place}/{{id}}", "request": "title: str", "response": "201 Entry"}],
        "operations": [{"name": f"run_{place}", "input": "a title", "output": "the new entry"}],
        "verdict": "approve",
        "issues": [],
        "suggestions": ["Log slow calls."],
        "strategy": "Drive each endpoint against a temporary database.",
        "acceptance_criteria": ["Every case passes.", "A clean install starts."],
        "tools": ["pytest"],
    }
    known["modules"] = [{"path": "calc.py", "purpose": "Adds numbers.", "functions": ["add(a, b)"]}]
    known |= {"problems": [], "message": "Go on.", "reason": "It is next."}
    known["interface"] = first.get("interface") or "http"
    known["language"] = first.get("language") or "Python"
    return {name: known.get(name, "") for name in shape}


def answer(prompt, schema):
    shape = shape_of(prompt, schema)
    if shape is None:
        return SNIPPET if "fence" in prompt else f"My view, {_tag(prompt)}, is that it can work."
    return json.dumps(
        {"items": [_row(row, prompt) for row in shape["items"]]} if "items" in shape else _form(shape, prompt)
    )
