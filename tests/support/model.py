"""A scripted model. Its reply depends only on the request, and always satisfies the schema that it was given.

It designs like a careful model would for a to-do service, with a table for each thing that it is asked to store.
"""

import json
import re
import zlib

SHAPE_MARK = "in this shape: "
SNIPPET = "```python\ndef score(weight):\n    return weight * 2\n```"
COLUMNS = [
    "title TEXT NOT NULL",
    "due DATE",
    "state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'done'))",
    "note TEXT",
    "place TEXT",
    "created_at DATETIME",
]
ACTIONS = {
    "auth": "A user can sign up and log in",
    "CRUD": "A user can create, read, update and delete tasks",
    "notifications": "A user can receive notifications",
}
FUNCTIONS = {
    "sign up": {"register": "", "log_in": ""},
    "delete tasks": {
        "create_task": "INSERT INTO tasks (title, due) VALUES (?, ?)",
        "get_task": "SELECT * FROM tasks WHERE id = ?",
        "update_task": "UPDATE tasks SET title = ? WHERE id = ?",
        "delete_task": "DELETE FROM tasks WHERE id = ?",
    },
    "notifications": {"stream_events": ""},
}
FIELDS = {
    "name": "Tasker",
    "summary": "A service that keeps track of work.",
    "questions": ["How long is data kept?"],
    "risks": [{"risk": "The disk fills up.", "mitigation": "Alert at 80 percent."}],
    "suggestions": ["Export records as CSV"],
    "libraries": [],
    "inputs": ["weight: int"],
    "returns": "int",
    "before": [],
    "result": "2 * 3",
    "formula": "score = 2 * weight",
    "reason": "It fits.",
    "left": "nothing",
    "tool": "pytest",
    "modules": [{"path": "calc.py", "purpose": "Adds numbers.", "functions": ["add(a, b)"]}],
    "message": "Go on.",
}
_BY_TYPE = {"integer": 3, "number": 3, "boolean": True, "object": {}, "null": None}


def tag(text):
    return f"k{zlib.crc32(text.encode()) % 99991}"


def _fits(value, node):
    if "anyOf" in node:
        return any(_fits(value, option) for option in node["anyOf"])
    if node.get("type") in ("array", "object"):
        return node["type"] == "array" and isinstance(value, list) and len(value) >= node.get("minItems", 0)
    return value in node.get("enum", [value]) and isinstance(value, str) == (node.get("type") == "string")


def fill(node, seed, name=""):
    """A value for any schema."""
    if name in FIELDS and _fits(FIELDS[name], node):
        return FIELDS[name][: node.get("maxItems")]
    if "anyOf" in node:
        return fill(node["anyOf"][0], seed)
    if "properties" in node:
        return {key: fill(field, seed, key) for key, field in node["properties"].items()}
    if "enum" in node:
        return node["enum"][0]
    if node["type"] == "array":
        return [fill(node["items"], seed) for _ in range(node.get("minItems", 1))]
    if node["type"] != "string":
        return _BY_TYPE[node["type"]]
    texts = (
        f"Sound {name or 'text'} {tag(seed + name)}.",
        f"A user can do {tag(seed)}",
        "2031-05-01",
        "2031-05-01T09:00:00",
    )
    return next(text for text in texts if re.search(node.get("pattern", ""), text))


def schema_in(prompt):
    """With no schema in the request, the sketch in the prompt stands in for it."""
    if SHAPE_MARK not in prompt:
        return None
    sketch = prompt.rpartition(SHAPE_MARK)[2]
    choices = {name: json.loads(options) for name, options in re.findall(r"(?m)^(.+) is one of (\[.*\])$", sketch)}

    def node(value, name):
        if isinstance(value, dict):
            return {"type": "object", "properties": {key: node(entry, key) for key, entry in value.items()}}
        if isinstance(value, list):
            return {"type": "array", "items": node(value[0], name), "minItems": int(name not in FIELDS)}
        if isinstance(value, str):
            return {"type": "string"} | (
                {"enum": choices.get(name, [value])} if name in choices or value != "..." else {}
            )
        return {"type": "boolean" if isinstance(value, bool) else "integer"}

    return node(json.JSONDecoder().raw_decode(sketch)[0], "")


def _lookup(table, text, fallback):
    return next((value for word, value in table.items() if word in text), fallback)


def _reading(clause):
    if clause.startswith("Build a"):
        return {"is": "title"}
    words = " ".join(re.findall(r"\w+", clause))
    return {"is": "feature", "text": _lookup(ACTIONS, clause, f"A user can have {words}")}


def _fate(sentence):
    if sentence.startswith("No "):
        return {"means": "Not that.", "fate": "excluded", "out": [sentence.removeprefix("No ")]}
    return {"means": "That.", "fate": "wanted"}


def _edit(request):
    if request.startswith("use "):
        return {"do": "switch stack", "to": request.removeprefix("use ")}
    return {"do": "add", "text": request}


def _functions(key, with_sql):
    functions = _lookup(FUNCTIONS, key, {f"do_{tag(key)}": ""})
    return [{"name": name, "sql": sql} if with_sql else {"verb": "", "name": name} for name, sql in functions.items()]


# By words of a step's instruction: the answer for one key of its reply.
KEYED = {
    "Say what each part": _reading,
    "its SQLite statement": lambda key: _functions(key, with_sql=True),
    "for each of its verbs, in English": lambda key: _functions(key, with_sql=False),
    "Write the SQLite columns": lambda key: COLUMNS,
    "Give the path of the file": lambda key: f"app/{re.sub('[^a-z]', '_', key.lower())}.txt",
}


def _plain(prompt):
    if "Answer in the same way" in prompt:
        return "It saves records. stateful"
    return SNIPPET if "fence" in prompt else f"My view, {tag(prompt)}, is that it can work."


def answer(prompt, schema):
    schema = schema or schema_in(prompt)
    prompt = re.sub(r"(?s)FROM THE EXISTING PROJECT.*\n\n", "", prompt)  # it may quote our own prompts
    if schema is None:
        return _plain(prompt)
    # It stands by a doubt that a test scripted.
    if "Match each action" in prompt:
        return json.dumps({"actions": [{"action": "it", "in": "none"}]})
    if "and then its fate" in prompt:
        sentences = dict(re.findall(r"(?m)^(\d+)\. (.*)", prompt))
        return json.dumps({key: _fate(sentences[key]) for key in schema["properties"]})
    if "built_with" in schema["properties"]:
        return json.dumps(
            {
                "product": "It",
                "about": "things",
                "built_with": schema["properties"]["built_with"]["items"].get("enum", []),
            }
        )
    if "the fewest edits" in prompt:
        return json.dumps({"means": "That.", "edits": [_edit(re.findall(r'(?m)^"(.*)":$', prompt)[-1])]})
    if by_key := _lookup(KEYED, prompt, None):
        # A story's label comes with no text.
        fields = schema["properties"]
        stories = {key for key in fields if list(fields[key].get("properties", ())) == ["is"]}
        return json.dumps({key: {"is": "feature"} if key in stories else by_key(key) for key in fields})
    if "Ask the user up to three" in prompt:
        asked = {"Which database?": "SQLite", "How many people?": "Ten"}
        return json.dumps({"questions": [{"question": text, "assumed": said} for text, said in asked.items()]})
    reply = fill(schema, prompt.rpartition("\n\n")[2].partition("\nReply with")[0])
    if "makes no sense" in prompt:
        for case in [reply] if "arguments" in reply else reply.values():
            case["arguments"] = {name: -1 if value == 3 else value for name, value in case["arguments"].items()}
    return json.dumps(reply)
