"""QA gives every requirement a test, and says how the product is accepted."""

from pydantic import BaseModel

from planroom.llm.schema import between
from planroom.plan.checks.coverage import foreign_technologies
from planroom.plan.model import Case, Line
from planroom.plan.order import traces
from planroom.plan.tidy import usable_lines
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk, Narrowed, Subject
from planroom.roles.phrasing import phrases


class CaseNote(BaseModel):
    action: Line
    expected: Line


class CasesRow(BaseModel):
    requirement: Line
    tests: list[CaseNote]


class Strategy(BaseModel):
    strategy: Line
    acceptance_criteria: list[Line]
    tools: list[Line]


def work(desk: Desk) -> None:
    plan, depth = desk.plan, desk.depth
    links = traces(plan)
    narrowed: Narrowed = {"tests": between(1, depth.per_requirement)}
    narrowed |= phrases(desk, {"tests.action": "action", "tests.expected": "expected"})
    subjects = [Subject(r.id, r.text, narrowed=narrowed) for r in plan.functional() if not links[r.id].tests]
    for key, row in desk.rows("qa/cases", Upto.INTERFACE, subjects, CasesRow, 180 if depth.deep else 70).items():
        for note in row.tests:
            plan.add(Case, requirements=[key], action=note.action, expected=note.expected)
    if not (plan.test_strategy and plan.acceptance and plan.test_tools):
        _strategy(desk)


def _strategy(desk: Desk) -> None:
    plan, notes = desk.plan, desk.depth.notes
    prompt = desk.prompt("qa/strategy", Upto.DESIGN, [r.id for r in plan.functional()[:8]], language=plan.language)
    narrowed: Narrowed = {"acceptance_criteria": between(2, notes + 1), "tools": between(1, notes + 1)}
    narrowed |= phrases(desk, {"strategy": "strategy", "acceptance_criteria.": "sentence", "tools.": "name"})
    form = desk.form("test strategy", prompt, Strategy, narrowed, 150 + 50 * notes)
    plan.test_strategy = plan.test_strategy or form.strategy
    plan.acceptance = plan.acceptance or usable_lines(form.acceptance_criteria)
    plan.test_tools = plan.test_tools or [
        tool for tool in usable_lines(form.tools) if not foreign_technologies(plan, tool)
    ]
