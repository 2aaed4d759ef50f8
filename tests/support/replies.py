"""The planning steps, by their labels, and builders of the replies that a test queues for them."""

import json

from planroom.llm.profile import SMALL_BELOW_BILLIONS
from tests.support.forms import fill
from tests.support.reading import Reading
from tests.support.script import Fields, Step
from tests.support.stubs import fenced

FATES, REQUIREMENTS, OUTLINE = Step("fates for *"), Step("requirements for *"), Step("outline")
QUESTIONS, EDITS, EXTENT = Step("opening questions"), Step("edits"), Step("removal of *")
CONCERNS, STACK, DESIGN, HARD_QUESTIONS = Step("concerns for *"), Step("stack"), Step("design"), Step("hard questions")
PRODUCT, PEOPLE, TABLES, RECORD = Step("kind"), Step("people"), Step("table [A-Z]*"), Step("record")
FEATURES, KINDS, WHICH_TABLE = Step("features for *"), Step("kind of *"), Step("table of *")
DECISIONS, FLOWS, DATA, OPERATIONS = Step("decisions for *"), Step("flows"), Step("data"), Step("operations for *")
TASKS, TESTS, SNIPPETS = Step("tasks for [Ft]*"), Step("tests for *"), Step("hard parts")
ASKS, EXCLUSIONS = Step("asks for *"), Step("exclusions for *")
FAULTS, SECOND_LOOK = Step("faults"), Step("second look at *")
REPAIR, MENDS = Step("repair of *"), Step("mends for *")
PRACTICE, EDGE_CASES, GAPS = Step("practice"), Step("edge cases"), Step("stronger tests for *")
PROBLEMS, HOME, SKETCH = Step("problems"), Step("feature of *"), Step("sketch")
LISTING = Step("operations")
SPLIT, LABELS, GROUNDS = Step("parts of *"), Step("label in *"), Step("grounds for *")
SCENARIOS, ACCEPTANCE, WEAKNESSES = Step("scenarios for *"), Step("acceptance"), Step("weaknesses")


def said(**fields):
    """The scripted model's own reply, with these fields instead. What they leave out is filled in from the schema."""

    def reply(call):
        made = fill(call.form, call.label, wanted=json.loads(call.answer()) | fields)
        assert _holds(made, fields), f"{call.label} has no place for {fields}"
        return made

    return reply


def declared(python, **fields):
    """A piece of the spec, for a model of any size: in Python, or else dictated as these fields."""
    return lambda call: said(**fields)(call) if call.form else fenced(python)


def tell(script, **fields):
    """Gives each field once, to the first step that asks for it, however the steps share the fields out."""

    def reply(call):
        asked = {name: value for name, value in fields.items() if name in call.form["properties"]}
        if rest := {name: value for name, value in fields.items() if name not in asked}:
            tell(script, **rest)
        return said(**asked)(call)

    script.on(Fields(fields), reply)


def _holds(made, wanted):
    if isinstance(wanted, dict):
        return isinstance(made, dict) and all(key in made and _holds(made[key], each) for key, each in wanted.items())
    if isinstance(wanted, list):
        return isinstance(made, list) and len(made) == len(wanted) and all(map(_holds, made, wanted))
    return made == wanted


def in_order(*values):
    """A reply that gives these values for the subjects that the call asks about."""
    return lambda call: said(**dict(zip(call.form["properties"], values, strict=True)))(call)


def kinds(*values):
    """The replies for KINDS, one for each feature."""
    return [said(kind=each) for each in values]


def tasks(*made):
    """A reply for TASKS from a model of any size: one task for each feature, in order."""

    def reply(call):
        if "tasks" not in call.form["properties"]:
            return in_order(*made)(call)
        return said(tasks=[task | {"serves": [f"FR-{number:03}"]} for number, task in enumerate(made, 1)])(call)

    return reply


def read_as(script, *wishes):
    """Has a model of any size read a list of wishes from each sentence of a short idea."""
    if script.billions >= SMALL_BELOW_BILLIONS:
        script.on(REQUIREMENTS, in_order(*({"so": each} for each in wishes)))
        return
    script.on(SPLIT, *({"says": [each["text"] for each in own]} for own in wishes))
    script.on(LABELS, *(each["is"].replace("constraint", "situation") for own in wishes for each in own))


def sketch(*names, **fields):
    """A reply for SKETCH: tables by their names alone, and then those with the names of their fields."""
    tables = dict.fromkeys(names, ("name",)) | fields
    return {"tables": [{"name": name, "fields": list(own)} for name, own in tables.items()]}


def about_each(value_for):
    """A reply for a step that asks about one subject in plain words, or about a numbered list of them."""

    def reply(call):
        request = Reading(call.messages)
        if not call.form:
            return value_for(request.instruction)
        wanted = {key: value_for(request.subjects[key]) for key in call.form["properties"]}
        return fill(call.form, call.label, wanted=wanted)

    return reply


def wish(text, kind="feature", **fields):
    return {"is": kind, "text": text, **fields}


def rejection(reason="It loses data.", item="T001"):
    """A reply for FAULTS. The scripted model upholds the fault, mends the item, and then approves."""

    def reply(call):
        quote = " ".join(Reading(call.messages).items()[item].split()[:2])
        fault = {"item": item, "quote": quote, "problem": reason, "fix": "Mend it."}
        return said(faults=[fault])(call)

    return reply


def edits(*made):
    return {"means": "So.", "edits": list(made)}
