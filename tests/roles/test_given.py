"""`plan --spec` designs around a given spec, and no model can change that."""

import json
from pathlib import Path

import pytest

from planroom.plan import given
from planroom.roles.given import showing
from planroom.spec.source import split
from tests.spec.specs import compiled
from tests.support.command import record
from tests.support.replies import DESIGN, EDITS, FAULTS, OPERATIONS, REPAIR, TESTS, about_each, edits, said
from tests.support.script import Step
from tests.support.stubs import fenced

LINKS, LINKS_BACK = Step("given operations for *"), Step("given requirement for *")
BEHIND, RULES = Step("data behind the API"), Step("rules for *")
IDEA = "Keep pins"
TEXT = {"type": "string"}


def _json(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"content": {"application/json": {"schema": schema}}}


def _post(name, takes, gives, **more):
    responses = {"200": gives, "422": {"description": "No"}}
    return {"post": {"operationId": name, "requestBody": takes | {"required": True}, "responses": responses, **more}}


API = {
    "openapi": "3.1.0",
    "info": {"title": "Pins"},
    "paths": {
        "/join": _post("join", _json(handle=TEXT, city=TEXT, secret=TEXT), _json(key=TEXT)),
        "/enter": _post("enter", _json(handle=TEXT, secret=TEXT), _json(key=TEXT)),
        "/pins": _post("pin", _json(text=TEXT), _json(pin={"$ref": "#/components/schemas/Pin"}), security=[{"k": []}]),
    },
    "webhooks": {"pinned": {"post": {"summary": "Sent for each pin"}}},
    "components": {
        "schemas": {"Pin": {"properties": {"text": TEXT}}},
        "securitySchemes": {"k": {"type": "apiKey", "in": "header", "name": "Authorization"}},
    },
}
DATA = """accounts(sign_up=join, sign_in=enter, login="handle", password="secret", token="key", scheme="Key")

class PinRecord(Table):
    text: str"""
RULE = 'rule(pin, """Saves a PinRecord.""")'
WORDS = '''"""Words"""


# Mine.
@command("count", needs=["FR-009"])
def count(text: str) -> int:
    """How many words there are."""


def test_nothing_much():
    count("a")
'''


@pytest.fixture(autouse=True)
def files():
    Path("api.json").write_text(json.dumps(API))
    Path("words.py").write_text(WORDS)


@pytest.fixture
def pins(large):
    large.on(LINKS, about_each(lambda _: ["join", "enter", "pin"]))
    large.always(TESTS, fenced())
    return large


def texts_of(spec):
    return [each.text for each in split(spec)]


def test_a_large_model_adds_data_and_rules_and_may_neither_change_nor_add_a_route(pins, plan_for, planroom):
    route = '@route("GET /more", who="anyone")\ndef more() -> int: ...'
    pins.on(BEHIND, fenced(DATA, "class Pin(Table):\n    text: str"), fenced(DATA))
    pins.on(RULES, fenced(RULE, route), fenced(RULE))
    plan = plan_for(IDEA, "--spec", "api.json")
    assert "Pin was given" in pins.asked(BEHIND)[1].prompt
    assert "no route may be added" in pins.asked(RULES)[1].prompt
    planroom("import", "api.json")
    assert set(texts_of(Path("spec.py").read_text())) < set(texts_of(plan.spec))
    assert [(each.operation, each.requirements) for each in plan.contract.endpoints] == [
        (name, ["FR-001"]) for name in ("join", "enter", "pin")
    ]
    assert plan.contract.operation("pin").summary == "Saves a PinRecord."
    assert plan.details[0].text == f"webhooks = {json.dumps(API['webhooks'])}"
    design = pins.asked(DESIGN)[0].text
    assert ("def pin(" in design, "CONVENTIONS" in design) == (True, False)


def test_a_fault_in_a_given_route_is_mended_in_its_rule(pins, plan_for):
    pins.on(BEHIND, fenced(DATA))
    pins.on(RULES, fenced(RULE))
    fault = {"item": "API-003", "quote": "def pin", "problem": "Blank pins are kept.", "fix": "Trim them."}
    pins.on(FAULTS, said(faults=[fault]))
    changed = '@route("PUT /pins", who="user")\ndef pin(text: str) -> None: ...'
    pins.on(REPAIR, fenced(changed), fenced('rule(pin, """Saves a PinRecord, trimmed.""")'))
    pin = plan_for(IDEA, "--spec", "api.json").contract.operation("pin")
    assert (pin.signature(), pin.summary) == ("POST /pins", "Saves a PinRecord, trimmed.")
    assert "stays word for word" in pins.asked(REPAIR)[0].prompt


def test_a_small_model_dictates_what_is_behind_the_api(server, plan_for):
    server.billions = 3
    server.on(LINKS, about_each(lambda _: ["pin"]))
    server.always(LINKS_BACK, about_each(lambda subject: "FR-001" if "join" in subject else "none"))
    server.on(Step("routes of accounts"), said(registers="join", logs_in="enter"))
    server.on(Step("fields of accounts"), said(login="handle", password="secret", token="key", word="Key"))
    server.on(Step("data"), said(tables=["User", "Pin", "pins"]))
    server.on(Step("table PinRecord"), {"made_by": "user", "fields": [{"name": "text", "type": "str"}]})
    server.always(RULES, about_each(lambda _: 'Saves it. Conflict: """never'))
    contract = plan_for(IDEA, "--spec", "api.json").contract
    assert [each.name for each in contract.tables() if not each.origin] == ["User", "PinRecord"]
    assert [each.name for each in contract.users().public_columns()] == ["id", "handle", "city"]
    assert (contract.operation("pin").token, contract.refusal("conflict").status) == ("Authorization: Key {token}", 422)
    assert [bool(each.summary) for each in contract.endpoints] == [True, False, True]


def test_a_small_model_says_whose_record_a_path_names(server, plan_for):
    Path("pins.py").write_text(
        "api(fixed=True)\naccounts()\nclass Pin(Table):\n    owner: User = Field(filled='caller')\n"
        "standard(Pin, 'create', who='user')\n"
        "@route('DELETE /pins/{number}', who='user')\ndef unpin(number: int) -> None: ..."
    )
    server.on(LINKS, about_each(lambda _: ["unpin"]))
    server.on(Step("named records for *"), about_each(lambda _: {"field": "Pin.id", "only_its_maker": True}))
    unpin = plan_for(IDEA, "--spec", "pins.py").contract.operation("unpin")
    assert (unpin.who, [each.code for each in unpin.errors]) == (["owner"], ["forbidden", "not_found"])


def test_a_spec_needs_no_idea_and_its_own_needs_are_another_plans(any_size, plan_for):
    any_size.always(LINKS, about_each(lambda _: ["count"]))
    plan = plan_for("--spec", "words.py")
    assert "How many words there are (count)." in plan.idea
    assert set(texts_of(WORDS)) <= set(texts_of(plan.spec))
    assert plan.contract.operation("count").requirements == [each.id for each in plan.functional()]
    assert any_size.asked(OPERATIONS) == []


def test_what_the_spec_lacks_is_added_and_no_revision_touches_what_was_given(large, plan_for, planroom):
    large.on(LINKS, about_each(lambda subject: ["count"] * ("Count" in subject)))
    plan = plan_for("Count words. Double weights.", "--spec", "words.py")
    assert [each.requirements for each in plan.contract.endpoints] == [["FR-001"], ["FR-002"]]
    refused = planroom("revise", "run", "--drop", "API-001")
    assert (refused.code, "was given with --spec" in refused.err) == (2, True)
    large.on(EDITS, edits({"do": "rename", "old": "count", "new": "tally"}))
    assert "was given with --spec" in planroom("revise", "run", "rename count to tally").err
    planroom("revise", "run", "--drop", "FR-001", "--yes")
    assert [each.id for each in record().plan.functional()] == ["FR-002"]
    assert set(texts_of(WORDS)) <= set(texts_of(record().plan.spec))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bad.py", "def a(b: Nope) -> int: ...", "bad.py:1:"),
        ("a.py", "", "no operation"),
        ("a.yaml", "a: 1", "no OpenAPI"),
    ],
)
def test_an_unusable_spec_starts_no_run(server, planroom, name, text, cause):
    Path(name).write_text(text)
    result = planroom("plan", "--spec", name, "--out", "run")
    assert (result.code, cause in result.err, Path("run").exists(), server.calls) == (2, True, False, [])


def test_a_large_api_is_shown_only_as_far_as_the_window_has_room():
    routes = (
        f'class V{n}(Value):\n    a: int\n@route("GET /g{n % 3}/r{n}")\ndef read{n}() -> V{n}: ...\n'
        for n in range(150)
    )
    spec = "api(fixed=True)\n" + "".join(routes)
    assert given.idea_of(compiled(spec)).splitlines()[2:] == [f"- It serves the routes under /g{n}." for n in range(3)]
    shown = showing.forms(given.around(IDEA, spec), ["API-008"], 4096, in_full=True)[0]
    assert ["class V7(" in shown, "def read7(" in shown, "V8" in shown] == [True, True, False]
