"""A scripted model. Its reply depends only on the request, and always satisfies the schema that it was given.

It tells what is asked from the fields of that schema, so a field may move from one step to another. It designs the
default idea as a to-do service.
"""

import json
import re

from planroom.llm.replies import json_objects
from planroom.notes.library import with_own
from planroom.plan.technologies import named_in
from tests.support import dictated, stubs
from tests.support.forms import fill, schema_in, tag
from tests.support.reading import Reading

ACTIONS = {"auth": stubs.LOGIN, "CRUD": stubs.TASKS, "notifications": stubs.EVENTS}


def _fields(node):
    """The names of an object's fields, looking through a list or a choice of shapes."""
    if "anyOf" in node or "items" in node:
        return {name for option in node.get("anyOf") or [node["items"]] for name in _fields(option)}
    return set(node.get("properties", ()))


def _fate(sentence):
    if sentence.startswith("No "):
        return {"means": "Not that.", "fate": "excluded", "out": [sentence.removeprefix("No ")]}
    return {"means": "That.", "fate": "wanted"}


def _wishes(sentence):
    texts = [text for word, text in ACTIONS.items() if word in sentence]
    words = " ".join(re.findall(r"\w+", sentence))
    return [{"is": "feature", "text": text} for text in texts or [f"A user can have {words}."]]


def _split(request, fields):
    sentence = re.search(r'(?s)"(.*)"\n', request.last)[1]
    return {"says": [each["text"] for each in _wishes(sentence)]}


def _concern(request, question):
    (accounts,) = [note for note in with_own() if note.name == "accounts"]
    return "yes" if accounts.when in question.lower() and "auth" in request.text else "no"


def _for_subject(request, subject, node):
    if "fate" in _fields(node):
        return _fate(subject)
    if f"do_{tag(subject)}" in node.get("items", {}).get("enum", ()):
        return [f"do_{tag(subject)}"]
    if "so" in _fields(node):
        return {"says": [subject], "so": _wishes(subject)}
    if set(node.get("enum", ())) == {"yes", "no"}:
        return _concern(request, subject)
    return fill(node, subject, wanted=_task(subject)) if "done_when" in _fields(node) else fill(node, subject)


def _design(request, fields):
    served = list(request.items("FR-"))
    asked = re.findall(r"(?m)^- use (\w+)$", request.text)
    return {
        "language": next((name for name in reversed(asked) if name in ("Go", "Rust", "Ruby")), "Python"),
        "approach": "One process keeps its records in one file.",
        "stack": [{"name": "SQLite", "job": "Keeps the records."}],
        "parts": [
            {"name": "Core", "runs_on": "the server", "talks_to": ["Store"], "serves": served},
            {"name": "Store", "runs_on": "the server", "talks_to": [], "serves": []},
        ],
    }


def _task(text):
    return {"title": f"Build {tag(text)}", "detail": f"See to it that: {text}", "files": [f"app/{tag(text)}.txt"]}


def _tasks(request, fields):
    links = {"after": [], "operations": []}
    return {"files": [], "tasks": [_task(text) | links | {"serves": [key]} for key, text in request.features.items()]}


def _built_with(request, fields):
    return {"built_with": [known.name for known in named_in(request.instruction.rpartition('\n"')[2])]}


def _edits(request, fields):
    words = re.findall(r'"(.*)"', request.instruction)[-1]
    is_stack = words.startswith("use ")
    return {"edits": [{"do": "switch stack", "to": words[4:]} if is_stack else {"do": "add", "text": words}]}


def _changes(request, fields):
    return {"changes": [] if "reason" in fields else [{"path": "added.txt", "symbol": "", "action": "add"}]}


def _repair(request, fields):
    """The item as it was shown, with a word added to its last text."""
    item = next(json_objects(request.instruction))
    last = [name for name, value in item.items() if isinstance(value, str)][-1]
    return {"item": item | {last: f"{item[last]} Mended.".strip()}}


def _questions(request, fields):
    if not _fields(fields["questions"]):
        return {}
    asked = {"Which database?": "SQLite", "How many people?": "Ten"}
    return {"questions": [{"question": text, "assumed": said} for text, said in asked.items()]}


def _workings(request, fields):
    steps = [{"from": "User", "to": "Core"}, {"from": "Core", "to": "Store"}]
    return {"flows": [{"name": "Saving a record", "steps": steps}], "details": []}


# By a field that a reply has. What the reply has no place for is left out.
STEPS = {
    "built_with": _built_with,
    "edits": _edits,
    "questions": _questions,
    "says": _split,
    "stack": _design,
    "approach": _design,
    "parts": _design,
    "flows": _workings,
    "people": dictated.people,
    "function": dictated.kind,
    "operations": dictated.listing,
    "record": dictated.record,
    "needs_a_database": lambda request, fields: {"needs_a_database": True},
    "tables": dictated.tables,
    "fields": dictated.table,
    "table": dictated.shorthand,
    "actions": dictated.shorthand,
    "who": dictated.shorthand,
    "does": dictated.operation,
    "changes": _changes,
    "tasks": _tasks,
    "faults": lambda request, fields: {"faults": []},
    "weaknesses": lambda request, fields: {"weaknesses": []},
    "lost": lambda request, fields: {"lost": []},
    "mends": lambda request, fields: {"mends": []},
    "item": _repair,
}


def _wanted(request, fields):
    if fields and all(key in request.subjects for key in fields):
        return {key: _for_subject(request, request.subjects[key], node) for key, node in fields.items()}
    steps = [step for name, step in STEPS.items() if name in fields]
    return {name: value for step in steps for name, value in step(request, fields).items()}


WORDS = {
    "label in ": "feature",
    "time in ": "today",
    "grounds for ": "says",
    "doubts about ": "yes",
    "purpose of ": "other",
    "mention in ": "yes",
    "need in ": "Hm.",  # so the first reading stands
}


def _plain(request, label):
    if word := next((word for opening, word in WORDS.items() if label.startswith(opening)), None):
        return word
    if "True or false" in request.instruction:
        return str(_concern(request, request.instruction) == "yes")
    if label.startswith("concerns for ") or "yes or no" in request.instruction:
        return _concern(request, request.instruction)
    if request.wants_declarations:
        return stubs.declarations(request)
    if "```" in request.instruction or "fence" in request.last:
        return stubs.SNIPPET
    return f"My view, {tag(request.last)}, is that it can work."


def answer(messages, schema, label=""):
    request, schema = Reading(messages), schema or schema_in(messages[-1]["content"])
    if schema is None:
        return _plain(request, label)
    return json.dumps(fill(schema, request.instruction, wanted=_wanted(request, schema["properties"])))
