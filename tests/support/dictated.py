"""The spec in `stubs`, as a smaller model dictates it: the scripted model's answers to the dictation's forms."""

from planroom.roles.dictation import shorthands
from tests.support import stubs
from tests.support.forms import tag

_READY = {stubs.LOGIN: shorthands.ACCOUNTS, stubs.TASKS: shorthands.STANDARD, stubs.EVENTS: shorthands.EVENTS}


def field(name, kind="str", optional=False):
    return {"name": name, "type": kind, "optional": optional}


def caller(fields, word):
    """The first choice of `who` that has this word in it, however it is put."""
    return next((each for each in fields.get("who", {}).get("enum", ()) if word in each), None)


def kind_of(wish, offered):
    return _READY[wish] if _READY.get(wish) in offered else shorthands.OTHER


def asks_for_a_kind(node):
    return shorthands.OTHER in node.get("enum", ())


def data(request, fields):
    wishes = request.items("FR-").values()
    tables = ["Task"] if stubs.TASKS in wishes or stubs.EVENTS in wishes else []
    return {"sign_in": "yes" if stubs.LOGIN in wishes else "no", "people": ["user"], "tables": tables}


def table(request, fields):
    own = [field("title"), field("due", "date", optional=True), {"name": "state", "one_of": ["open", "done"]}]
    return {"fields": own, "unique": []}


def shorthand(request, fields):
    return {"table": "Task", "actions": ["create", "list", "read", "update", "delete"], "who": caller(fields, "owner")}


def operation(request, fields):
    text = next(iter(request.features.values()), tag(request.instruction))
    way_in = {"method": "POST", "path": f"/{tag(text)}", "who": caller(fields, "anyone")}
    rest = {"runs": {"when": "a weight arrives"}, "inputs": [field("weight", "int")], "returns": "int", "refuses": []}
    return {"name": f"do_{tag(text)}", "does": stubs.rule_for(text), **way_in, **rest}
