"""The spec in `stubs`, as a smaller model dictates it: the scripted model's answers to the dictation's forms."""

from planroom.roles.dictation import shorthands
from tests.support import stubs
from tests.support.forms import tag

_READY = {stubs.LOGIN: shorthands.ACCOUNTS, stubs.TASKS: shorthands.STANDARD, stubs.EVENTS: shorthands.EVENTS}


def field(name, kind="str"):
    return {"name": name, "type": kind}


def caller(fields, word):
    """The first choice of `who` that has this word in it, however it is put."""
    return next((each for each in fields.get("who", {}).get("enum", ()) if word in each), None)


def people(request, fields):
    return {"people": ["user"], "sign_in": "auth" in request.text}


def kind(request, fields):
    ready = (kind for wish, kind in _READY.items() if wish in request.instruction and kind in fields["kind"]["enum"])
    return {"kind": next(ready, shorthands.OTHER)}


def listing(request, fields):
    return {"operations": [{"name": f"do_{tag(text)}", "does": text} for text in request.items("FR-").values()]}


def tables(request, fields):
    names = ["Task"] * ("CRUD" in request.text)
    is_sketch = "properties" in fields["tables"]["items"]
    return {"tables": [{"name": name, "fields": ["title"]} for name in names] if is_sketch else names}


def record(request, fields):
    return {"record": "Task" if stubs.TASKS in request.instruction else "none"}


def table(request, fields):
    own = [field("title"), field("due", "date"), {"name": "state", "one_of": ["open", "done"]}]
    return {"fields": own, "optional": ["due"], "never_twice": []}


def shorthand(request, fields):
    return {"table": "Task", "actions": ["create", "list", "read", "update", "delete"], "who": caller(fields, "owner")}


def operation(request, fields):
    text = next(iter(request.features.values()), tag(request.instruction))
    way_in = {"method": "POST", "path": f"/{tag(text)}", "who": caller(fields, "anyone")}
    given = {"inputs": [field("weight", "int")], "optional": []}
    rest = {"runs": {"when": "a weight arrives", **given}, **given, "returns": "int", "refuses": []}
    return {"name": f"do_{tag(text)}", "does": stubs.rule_for(text), **way_in, **rest}
