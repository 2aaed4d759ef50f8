"""Measures the Reviewer: how many planted faults of meaning it catches, and how many good plans it rejects.

Every faulty plan passes the checks, so only the Reviewer can stop it.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from agents import create_agents
from bench import reviewed_plans
from bench.results import WINDOW, Results, Row, model_parser, print_table
from planroom.llm.caller import Caller
from planroom.llm.client import llm_config
from planroom.llm.wire import Model, Server
from planroom.plan.checks import Stage, errors
from planroom.plan.filling import fill_in
from planroom.plan.model import Plan
from planroom.roles import reviewer
from planroom.roles.context import TurnContext
from planroom.runs.events import Started
from planroom.runs.run import Run
from planroom.servers.connect import PLANNING_TEMPERATURE
from planroom.ui.terminal import Terminal

GOOD: dict[str, Callable[[], Plan]] = {
    name: getattr(reviewed_plans, name) for name in ("notes", "tips", "bookings", "prices")
}
_DELETE = '@command("delete", needs=["FR-002"])\ndef delete(note_id: int) -> None:\n    """Deletes the note."""'
_SHARE = '@command("send", needs=["FR-002"])\ndef send(note_id: int, friend: Email) -> None:\n    """Mails it."""'
# The good plan, and the words to replace in it.
FAULTS: dict[str, tuple[str, dict[str, str]]] = {
    "an asked action has no requirement or operation": ("notes", {", and delete a note.": ".", _DELETE: ""}),
    "a delete is served by a read": (
        "notes",
        {'-> None:\n    """Deletes the note': '-> Note:\n    """Prints the note'},
    ),
    "a search has no filter": ("notes", {"find(tag: str)": "find()", "with that tag, ignoring case": "by age"}),
    "something ruled out is built": ("notes", {_DELETE: f"{_DELETE}\n\n{_SHARE}"}),
    "a number is wrong": ("tips", {"10 percent of the bill": "15 percent of the bill"}),
    "the spec goes against a decision": ("tips", {"rounded up to a cent": "rounded down to a cent"}),
    "a rule refuses what it should allow": (
        "bookings",
        {"it overlaps another booking of the room": "the room has any booking"},
    ),
    "the wrong people may call": ("bookings", {'"create", who="staff"': '"create", who="anyone"'}),
    "an operation does the reverse": ("prices", {"If it is lower than": "If it is higher than"}),
    "a period is wrong": ("prices", {'@every("1 hour"': '@every("1 week"'}),
}


def built(name: str, replacements: dict[str, str]) -> Plan:
    plan = GOOD[name]()
    for old, new in replacements.items():
        assert old in plan.spec + " ".join(each.text for each in plan.requirements), old
        plan.spec = plan.spec.replace(old, new)
        for requirement in plan.requirements:
            requirement.text = requirement.text.replace(old, new)
    for task in plan.tasks:
        task.operations = []
    fill_in(plan)
    assert not errors(plan, Stage.IMPLEMENTATION), errors(plan, Stage.IMPLEMENTATION)
    return plan


def review(plan: Plan, args: argparse.Namespace) -> Row:
    server = Server("openai", args.url, timeout=3600)
    model = Model(server, args.model, WINDOW, PLANNING_TEMPERATURE, think="off", billions=args.billions)
    agent = create_agents(llm_config(model), llm_config(model)).reviewer
    with TemporaryDirectory() as folder, Run.create([Started(idea=plan.idea)], "", Path(folder)) as run:
        found = reviewer.read_whole(TurnContext(agent, Caller(run, Terminal(yes=True), seed=args.seed), plan))
    return {"rejected": bool(found), "faults": [f"{each.item}: {each.message}" for each in found]}


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("--billions", type=float, help="the model's size, which chooses its profile")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    cases = {name: (name, {}) for name in GOOD} | FAULTS
    results = Results(args.out / "reviewer.jsonl")
    results.fill(sorted(cases, key=lambda key: cases[key][0]), lambda key: review(built(*cases[key]), args), args.jobs)
    print_table(
        ["Plan", "Rejected", "Why"], ((k, r["rejected"], " ".join(r["faults"])) for k, r in results.rows.items())
    )
    for what, keys in (("Faulty plans rejected (read why)", FAULTS), ("Good plans rejected", GOOD)):
        print(f"{what}: {sum(results.rows[key]['rejected'] for key in keys)} of {len(keys)}")


if __name__ == "__main__":
    main()
