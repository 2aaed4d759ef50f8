"""Measures the Reviewer: how many planted faults of meaning it catches, and how many good plans it rejects.

Every faulty plan passes the checks, so only the Reviewer can stop it.
"""

import argparse
import shutil
from collections.abc import Callable

from agents import create_agents
from bench.results import WINDOW, Results, Row, model_parser, print_table
from planroom.llm.caller import Caller
from planroom.llm.client import llm_config
from planroom.llm.wire import Model, Server
from planroom.plan.checks import errors
from planroom.plan.contract import Parameter, Step
from planroom.plan.derive import derive_tests
from planroom.plan.model import Ask, Plan, Rule
from planroom.roles import reviewer
from planroom.roles.context import TurnContext
from planroom.runs.events import Started
from planroom.runs.run import Run
from planroom.servers.connect import PLANNING_TEMPERATURE
from planroom.ui.terminal import Terminal
from tests.support.contracts import booking_plan, converter_plan, offer, start, table


def notes_plan() -> Plan:
    plan = start("Write notes, find them by tag, and delete them", "cli")
    plan.add(Ask, text="No sharing", kind="exclusion")
    note = table(plan, "Note", {"name": "text", "type": "str"}, {"name": "tag", "type": "str"})
    offer(plan, "A user can write a note", "add_note", "create", note)
    offer(plan, "A user can find notes by tag", "find_notes", "list", note, inputs=[Parameter(name="tag", type="str")])
    offer(plan, "A user can delete a note", "delete_note", "delete", note)
    return plan


def tips_plan() -> Plan:
    plan = start("Work out the tip on a bill", "library")
    plan.add(Ask, text="No currency conversion", kind="exclusion")
    summary, inputs = "The tip is 10 percent of the bill.", [Parameter(name="bill", type="float")]
    offer(plan, "A user can work out a tip", "tip", "custom", inputs=inputs, returns="float", summary=summary)
    steps = [Step(call="tip", arguments={"bill": 50}, result=5)]
    plan.add(Rule, text=summary, operation="tip", requirements=["FR-001"], steps=steps)
    return plan


def change(find: Callable[[Plan], object], **fields: object) -> Callable[[Plan], None]:
    return lambda plan: vars(find(plan)).update(fields)


def add_sharing(plan: Plan) -> None:
    offer(plan, "A user can send a note to a friend", "send_note", "update", plan.entities[0])


def move_second_booking(plan: Plan) -> None:
    plan.rules[0].steps[-1].arguments = {"room_id": 1, "start": "2031-08-01", "end": "2031-08-03"}


GOOD = {"bookings": booking_plan, "converter": converter_plan, "notes": notes_plan, "tips": tips_plan}
FAULTS: dict[str, tuple[str, Callable[[Plan], object]]] = {
    "an asked action has no requirement": ("notes", lambda plan: plan.drop({"FR-003"})),
    "a delete is served by a read": ("notes", change(lambda p: p.endpoints[2], effect="read", operation="get_note")),
    "a search has no filter": ("notes", change(lambda p: p.endpoints[1], inputs=[], operation="list_notes")),
    "something ruled out is built": ("notes", add_sharing),
    "a second action has no operation": (
        "bookings",
        change(lambda plan: plan.requirements[0], text="A user can book a room and pay for it"),
    ),
    "a rule's example refuses what the rule allows": ("bookings", move_second_booking),
    "a rule's example accepts what the rule refuses": ("bookings", change(lambda p: p.rules[0].steps[-1], error=None)),
    "an example's number is wrong": ("tips", change(lambda plan: plan.rules[0].steps[0], result=15)),
    "an operation does the reverse": (
        "converter",
        change(
            lambda plan: plan.endpoints[0],
            summary="Turns kilometres into miles.",
            inputs=[Parameter(name="miles", type="float")],
        ),
    ),
    "a requirement is about something else": (
        "tips",
        change(lambda plan: plan.requirements[0], text="A user can print a receipt"),
    ),
}


def built(name: str, spoil: Callable[[Plan], object] = lambda plan: None) -> Plan:
    plan = GOOD[name]()
    spoil(plan)
    derive_tests(plan)
    assert not errors(plan), errors(plan)
    return plan


def review(plan: Plan, known: list[reviewer.ReviewQuestion], args: argparse.Namespace) -> Row:
    """Asks only the questions that are not `known`, so a catch is never a false alarm of the good plan's."""
    model = Model(Server("openai", args.url), args.model, WINDOW, PLANNING_TEMPERATURE, think="off")
    agent = create_agents(llm_config(model), llm_config(model)).reviewer
    asked = [question for question in reviewer.questions(plan) if question not in known]
    folder = args.out / "reviewer-run"
    shutil.rmtree(folder, ignore_errors=True)
    with Run.create([Started(idea=plan.idea)], "", folder) as run:
        turn = TurnContext(agent, Caller(run, Terminal(yes=True), seed=1), plan)
        answers = reviewer.doubts_about(turn, asked)
    shutil.rmtree(folder)
    doubts = [f"{question.item}: {reason}" for question, reason in answers.items()]
    return {"questions": len(asked), "rejected": bool(doubts), "doubts": doubts}


def main() -> None:
    args = model_parser(__doc__).parse_args()

    def measure(key: str) -> Row:
        if key in GOOD:
            return review(built(key), [], args)
        name, spoil = FAULTS[key]
        return review(built(name, spoil), list(reviewer.questions(built(name))), args)

    results = Results(args.out / "reviewer.jsonl")
    results.fill([*GOOD, *FAULTS], measure)
    print_table(
        ["Plan", "Rejected", "Why"], ((k, r["rejected"], " ".join(r["doubts"])) for k, r in results.rows.items())
    )
    for what, keys in (("Planted faults caught", FAULTS), ("Good plans rejected", GOOD)):
        print(f"{what}: {sum(results.rows[key]['rejected'] for key in keys)} of {len(keys)}")


if __name__ == "__main__":
    main()
