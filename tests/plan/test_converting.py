"""One declaration's fields, inputs and way in, and a whole spec for another kind of product."""

import pytest

from planroom.plan import converting
from planroom.plan.checks import spec as spec_checks
from planroom.plan.declaration_text import Slot, slots, without_slot
from tests.support.plans import case_spec, plan_around, tasks_plan


def spec_errors(plan):
    return [each.message for each in spec_checks.faults(plan) if each.severity == "error"]


@pytest.mark.parametrize(
    ("inputs", "left"),
    [
        ("tag: str", ""),
        ('tag: str, größe: str = "(é)"', 'größe: str = "(é)"'),
        ("\n    a: int,\n    tag: str = Field(max_length=9),\n", "a: int"),
        ("a: int, *, tag: str", "a: int"),
        ("tag: str, *, b: int = 2", "*, b: int = 2"),
    ],
)
def test_an_input_goes_and_the_rest_stays_as_written(inputs, left):
    text = '# Why (not).\n@command("find")\ndef find({}) -> None:\n    """Finds (all)."""'
    assert without_slot(text.format(inputs), Slot("find", "tag", is_input=True)) == text.format(left)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("tag: str", "..."),
        (
            "a: int  # kept\n    tag: int = Field(\n        le=9\n    )\n    b: int",
            "a: int  # kept\n    b: int",
        ),
        ("a: int", "a: int"),
    ],
)
def test_a_field_goes_and_the_rest_stays_as_written(body, left):
    text = "class Note(Table):\n    "
    assert without_slot(text + body, Slot("Note", "tag", is_input=False)) == text + left


def test_a_methods_inputs_are_slots_but_self_is_not():
    text = "class Box:\n    size: int\n\n    def put(self, code: str) -> None: ..."
    assert list(slots(text)) == [Slot("Box", "size", is_input=False), Slot("Box.put", "code", is_input=True)]


@pytest.mark.parametrize("via", ["command", "function"])
def test_routes_keep_their_ids_rules_callers_and_tests(via):
    def facts(plan):
        contract = plan.contract
        operations = [(each.id, each.operation, each.who, each.summary, each.errors) for each in contract.endpoints]
        return operations, contract.entities, contract.tests

    plan = plan_around(case_spec("gym"))
    before = facts(plan)
    converting.carry_over(plan, via)
    assert (facts(plan), spec_errors(plan), {each.via for each in plan.contract.endpoints}) == (before, [], {via})


def test_a_stream_of_events_does_not_become_a_command():
    plan = tasks_plan()
    converting.carry_over(plan, "command")
    assert [each.name for each in plan.contract.endpoints][:3] == ["register", "log-in", "create-task"]
    assert ("events(" in plan.spec, spec_errors(plan)) == (False, [])


def test_a_command_cannot_become_a_route_by_itself():
    plan = plan_around(case_spec("envdiff"))
    assert [converting.can_carry_over(plan, via) for via in ("http", "function")] == [False, True]
