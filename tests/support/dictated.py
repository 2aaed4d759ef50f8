"""The spec in `stubs`, as a smaller model dictates it: the scripted model's answers to the dictation's forms."""

from planroom.roles import dictation
from tests.support import stubs
from tests.support.forms import tag

SHORTHANDS = {stubs.LOGIN: dictation.ACCOUNTS, stubs.TASKS: dictation.STANDARD, stubs.EVENTS: dictation.EVENTS}


def field(name, kind="str", optional=False):
    return {"name": name, "type": kind, "optional": optional}


def caller(fields, word):
    """The choice of `who` that has this word in it, however it is put."""
    (chosen,) = [each for each in fields["who"]["enum"] if word in each]
    return chosen


def _who(fields, word):
    return {"who": caller(fields, word)} if "enum" in fields.get("who", ()) else {}


def data(request, fields):
    wishes = request.items("FR-").values()
    tables = ["Task"] if stubs.TASKS in wishes or stubs.EVENTS in wishes else []
    return {"sign_in": "yes" if stubs.LOGIN in wishes else "no", "roles": [], "tables": tables}


def table(request, fields):
    own = [field("title"), field("due", "date", optional=True), {"name": "state", "one_of": ["open", "done"]}]
    return {"belongs_to_a_user": True, "fields": own, "unique": []}


def shorthand(request, fields):
    return {"table": "Task", "actions": ["create", "list", "read", "update", "delete"], **_who(fields, "owner")}


def operation(request, fields):
    text = next(iter(request.features.values()), tag(request.instruction))
    way_in = {"method": "POST", "path": f"/{tag(text)}", **_who(fields, "anyone"), "runs": {"when": "a weight arrives"}}
    rest = {"inputs": [field("weight", "int")], "returns": "int", "refuses": []}
    return {"name": f"do_{tag(text)}", "does": stubs.rule_for(text), **way_in, **rest}
