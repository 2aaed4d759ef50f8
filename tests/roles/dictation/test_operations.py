import pytest

from tests.roles.dictation.answers import (
    CODE,
    called_by,
    faults,
    signing_in,
    table,
    texts,
)
from tests.support.command import record
from tests.support.dictated import field
from tests.support.replies import (
    KINDS,
    OPERATIONS,
    PEOPLE,
    PRODUCT,
    RECORD,
    REPAIR,
    SKETCH,
    TABLES,
    said,
    sketch,
    tell,
)
from tests.support.stubs import fenced


def test_a_route_has_its_caller_its_inputs_its_rule_and_its_refusals(server, dictated):
    signing_in(server, ["user"])
    server.on(SKETCH, sketch("Hen"))
    route = {"name": "Feed Hen", "does": "Adds the grams.", "method": "PUT", "path": "/hens/{hen_id}/meals/{meal}"}
    route |= {"inputs": [field("note"), field("grams", "int")], "optional": ["note"]}
    route["refuses"] = [{"when": "it has had 3 meals", "error": "Conflict"}]
    server.on(OPERATIONS, called_by("signed", returns="list[Hen]", **route))
    plan = dictated()
    assert texts(plan, "function")[0].split("\n") == [
        '@route("PUT /hens/{hen_id}/meals/{meal}", who="user")',
        "def feed_hen(hen_id: int, meal: str, grams: int, note: str | None = None) -> list[Hen]:",
        '    """Adds the grams.',
        "    Conflict: it has had 3 meals",
        '    """',
    ]
    assert (plan.contract.operation("feed_hen").requirements, faults(plan)) == (["FR-001"], [])


def test_a_key_in_the_path_is_one_input(server, dictated):
    server.on(SKETCH, sketch("Hen"))
    server.on(OPERATIONS, said(name="feed", path="/hens/{hen_id}", inputs=[field("hen_id", "Hen")], returns="nothing"))
    plan = dictated()
    assert ("def feed(hen: Hen) -> None:" in plan.spec, faults(plan)) == (True, [])


@pytest.mark.parametrize(
    ("kind", "fields", "opening"),
    [
        ("command-line tool", {"inputs": [field("log", "Path")]}, '@command("weigh-all")\ndef weigh_all(log: Path)'),
        ("bot or background job", {"runs": {"every": "2 hours"}}, '@every("2 hours")\ndef weigh_all()'),
        (
            "hardware device",
            {"runs": {"when": "a pan tips", "inputs": [field("weight", "int")]}},
            '@on("a pan tips")\ndef weigh_all(weight: int)',
        ),
    ],
)
def test_each_kind_of_product_has_its_own_way_in_and_no_accounts(server, plan_for, kind, fields, opening):
    tell(server, kind=kind)
    server.on(OPERATIONS, said(name="weigh all", **fields))
    assert opening in plan_for("Weigh things").spec
    assert server.asked(PEOPLE) == []


@pytest.mark.parametrize("again", [{"name": "Weigh"}, {"path": "/weigh"}])
def test_a_wish_that_gets_an_earlier_operations_name_or_route_joins_its_rule(server, plan_for, again):
    first = said(
        name="weigh", path="/weigh", does="Weighs hens.", refuses=[{"when": "it is away", "error": "Conflict"}]
    )
    server.on(OPERATIONS, first, said(**again))
    (only,) = plan_for("Weigh hens. Weigh eggs.").contract.endpoints
    assert (only.summary.split("\n\n"), only.requirements) == (
        ["Weighs hens.", "A user can have Weigh eggs."],
        ["FR-001", "FR-002"],
    )
    assert ([each.when for each in only.errors if each.code == "conflict"], server.asked(REPAIR)) == (
        ["it is away"],
        [],
    )


def test_what_is_dictated_never_becomes_code(server, dictated):
    tell(server, kind="hardware device")
    server.on(SKETCH, sketch(f"Hen{CODE}"))
    server.on(TABLES, table(field(f"class{CODE}"), field("class"), {"name": "2nd", "one_of": [CODE, "b"]}))
    server.on(OPERATIONS, said(name="import", does=CODE, runs={"when": CODE}))
    plan = dictated()
    assert [each.kind for each in plan.declarations() if each.kind != "test"] == ["docstring", "class", "function"]
    assert (plan.contract.endpoints[0].summary, faults(plan)) == (" ".join(CODE.split()), [])


def test_an_answer_with_a_fault_is_asked_for_once_more_with_the_cause(server, plan_for):
    server.on(OPERATIONS, said(path="/weigh me"), said(path="/weigh"))
    assert [each.signature() for each in plan_for("Weigh things").contract.endpoints] == ["POST /weigh"]
    assert ["/weigh me" in call.prompt for call in server.asked(OPERATIONS)] == [False, True]
    assert server.asked(REPAIR) == []


def test_a_fault_that_is_said_again_goes_to_the_repair_step(server, plan_for):
    server.on(OPERATIONS, *[said(name="count", path="/count them")] * 2)
    server.on(REPAIR, fenced('@route("POST /count")\ndef count() -> int:\n    """How many."""'))
    count = plan_for("Count things").contract.operation("count")
    assert "def count(weight: int)" in server.asked(REPAIR)[0].prompt
    assert (count.signature(), count.requirements) == ("POST /count", ["FR-001"])


@pytest.mark.parametrize(("step", "custom"), [(PEOPLE, 1), (RECORD, 2), (PRODUCT, 0), (KINDS, 3)])
def test_a_question_with_no_usable_answer_costs_no_feature_its_operation(server, planroom, step, custom):
    server.always(step, {"neither": "here nor there"})
    assert "gave no usable reply" in planroom("--out", "run").err
    plan = record().plan
    assert sum(each.effect == "custom" for each in plan.contract.endpoints) == custom
    assert {key for each in plan.contract.endpoints for key in each.requirements} == {"FR-001", "FR-002", "FR-003"}
