"""A model of middle size lists the operations at once, and then says which of them serve each requirement."""

import pytest

from tests.support.replies import FEATURES, HOME, LISTING, OPERATIONS, PRODUCT, in_order, read_as, said, wish
from tests.support.script import Step

ADD, REFUSE, REPORT = "A user can add a hen.", "A full coop is refused.", "It reports the eggs."


def listing(**starts):
    return {"operations": [{"name": name, "does": f"Does {name}.", "started_by": by} for name, by in starts.items()]}


@pytest.fixture
def operations(server, plan_for):
    def run(kind="HTTP API"):
        read_as(server, [wish(ADD), wish(REFUSE, "rule"), wish(REPORT)])
        server.on(PRODUCT, said(kind=kind))
        return plan_for("Keep hens").contract.endpoints

    return run


def test_a_rule_reaches_each_operation_that_enforces_it_and_one_that_serves_nothing_is_left_out(server, operations):
    server.on(LISTING, listing(add_hen="a person", sweep="a person", move_hen="a person", report="a timer"))
    server.on(FEATURES, in_order(["add_hen"], ["add_hen", "move_hen"], ["report"]))
    server.on(HOME, said(feature="none of these"))
    server.on(OPERATIONS, said(name="add_hen"), said(name="move_hen"), said(name="report", runs={"every": "1 day"}))
    assert [(each.operation, each.via, each.requirements, REFUSE in each.summary) for each in operations()] == [
        ("add_hen", "http", ["FR-001", "FR-002"], True),
        ("move_hen", "http", ["FR-002"], True),
        ("report", "schedule", ["FR-003"], False),
    ]


@pytest.mark.parametrize(
    ("kind", "doer", "offered", "served"),
    [
        ("HTTP API", "program", ["manage"], [["FR-001", "FR-002"], ["FR-003", "FR-002"]]),
        ("HTTP API", "person", ["manage", "check"], [["FR-001", "FR-002"], ["FR-003", "FR-002"]]),
        ("hardware device", "program", ["manage", "check"], [["FR-001", "FR-002", "FR-003"]]),
    ],
)
def test_only_where_people_call_them_has_each_feature_its_own(server, operations, kind, doer, offered, served):
    server.always(Step("doer of check"), doer)
    if "check" in offered:
        server.on(HOME, said(feature="none of these"))
    server.on(LISTING, listing(manage="a person", check="an event"))
    server.on(FEATURES, in_order(["manage"], ["manage"], ["manage"]))
    assert [each.requirements for each in operations(kind)] == served
    assert server.asked(FEATURES)[0].form["properties"]["1"]["items"]["enum"] == [*offered, "none of these"]


def test_a_listed_operation_that_only_helps_a_feature_is_kept(server, operations):
    server.on(LISTING, listing(add_hen="a person", count_eggs="a person", report="a person"))
    server.on(FEATURES, in_order(["add_hen"], ["add_hen"], ["report"]))
    server.on(HOME, said(feature=REPORT))
    *_, helper = operations()
    assert (helper.operation, helper.requirements) == ("count_eggs", ["FR-003"])


def test_a_requirement_that_no_listed_operation_serves_gets_its_own(server, operations):
    server.on(LISTING, listing(add_hen="a person"))
    server.on(FEATURES, in_order(["add_hen"], ["add_hen"], ["none of these"]))
    assert [each.requirements for each in operations()] == [["FR-001", "FR-002"], ["FR-003"]]


def test_a_condition_that_no_listed_operation_serves_is_left_to_a_part(server, plan_for):
    read_as(server, [wish(ADD), wish(REPORT)])
    server.on(Step("need in FR-002"), "condition")
    server.on(LISTING, listing(add_hen="a person"))
    server.on(FEATURES, in_order(["add_hen"], ["none of these"]))
    plan = plan_for("Keep hens")
    assert [each.requirements for each in plan.contract.endpoints] == [["FR-001"]]
    assert (plan.components[0].requirements, plan.status) == (["FR-002"], "approved")


@pytest.mark.parametrize(("starter", "is_a_route"), [("chosen", True), ("automatic", False)])
def test_what_a_person_does_is_a_route_though_a_timer_serves_it(server, operations, starter, is_a_route):
    server.on(LISTING, listing(add_hen="a person", report="a timer"))
    server.on(FEATURES, in_order(["add_hen"], ["add_hen"], ["report"]))
    server.always(Step("starter of FR-003"), starter)
    assert (operations()[-1].via == "http") == is_a_route


@pytest.mark.parametrize(
    ("home", "served"),
    [(REPORT, [["FR-001"], ["FR-003", "FR-002"]]), ("none of these", [["FR-001"], ["FR-003"], ["FR-002"]])],
)
def test_a_rule_that_no_listed_operation_enforces_is_asked_about_by_itself(server, operations, home, served):
    server.on(LISTING, listing(add_hen="a person", report="a person"))
    server.on(FEATURES, in_order(["add_hen"], ["none of these"], ["report"]))
    server.on(HOME, said(feature=home))
    assert [each.requirements for each in operations()] == served


@pytest.mark.parametrize("billions", [3, 8])
@pytest.mark.parametrize(("doer", "commands"), [("program", 1), ("person", 2)])
def test_what_a_tool_does_by_itself_is_part_of_a_command(server, operations, billions, doer, commands):
    server.billions = billions
    server.on(LISTING, listing(add_hen="a person"))
    server.always(FEATURES, lambda call: {key: ["add_hen"] for key in call.form["properties"]})
    server.always(Step("doer of FR-003"), doer)
    assert len(operations("command-line tool")) == commands


def test_a_feature_that_needs_two_listed_operations_has_the_rules_of_both(server, operations):
    server.on(LISTING, listing(add_hen="a person", house_hen="a person", report="a person"))
    server.on(FEATURES, in_order(["add_hen", "house_hen"], ["house_hen"], ["report"]))
    assert [each.requirements for each in operations()] == [["FR-001", "FR-002"], ["FR-003"]]


def test_without_a_list_each_feature_still_gets_an_operation(server, operations):
    server.always(LISTING, "I would rather not.")
    assert sorted(key for each in operations() for key in each.requirements) == ["FR-001", "FR-002", "FR-003"]
