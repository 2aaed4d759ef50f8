"""What several export formats need."""

import json
from dataclasses import dataclass

from planroom.outputs import data_sections, design, sections, work_sections
from planroom.outputs.document import Block, Code, Paragraph, Text, bullets, joined, labelled, section, strong
from planroom.outputs.exports.updating import digest
from planroom.outputs.plan_document import caution
from planroom.outputs.scenario_sections import sources
from planroom.plan.filling import FROM_SPEC, fill_in
from planroom.plan.items import Decision, Priority, Requirement, Task
from planroom.plan.model import Plan
from planroom.plan.order import dependencies, ordered_tasks, task_priorities, tests_by_task
from planroom.plan.task_needs import records_of
from planroom.spec.contract import Case, Contract, Endpoint
from planroom.text import one_line


@dataclass(frozen=True)
class Check:
    """A test of a task. Only a written one with steps has a source."""

    case: Case
    source: str

    @property
    def words(self) -> str:
        in_words = "" if self.case.steps else one_line(self.case.given)
        return ". ".join(filter(None, [self.case.title, in_words]))

    def code(self) -> list[Code]:
        return [Code(self.source, "python")] if self.source else []


@dataclass(frozen=True)
class WorkItem:
    """A task, with everything that someone needs to do it."""

    task: Task
    key: str  # by which the next export knows it
    detail: str
    files: Text
    needs: list[str]
    priority: Priority
    requirements: list[Requirement]
    decisions: list[Decision]
    declarations: str
    checks: list[Check]

    def guidance(self) -> list[Text | Code]:
        """The lines that stand under it in a checklist."""
        lines: list[Text | Code] = [f"Follow {each.id}: {each.question} {each.answer}" for each in self.decisions]
        lines += ["From the spec:", Code(self.declarations, "python")] if self.declarations else []
        for check in self.checks:
            lines += [f"Acceptance test {check.case.id}: {check.words}", *check.code()]
        return [*lines, labelled("Done when", self.task.done_when)]


def _declarations(contract: Contract, operations: list[Endpoint], texts: dict[str, str]) -> str:
    names = [record.declaration for operation in operations for record in records_of(contract, operation)]
    names += [operation.declaration for operation in operations]
    return "\n\n".join(texts[name] for name in dict.fromkeys(names) if name in texts)


def _with_tasks(plan: Plan) -> Plan:
    if not plan.is_bare_spec:
        return plan
    filled = plan.model_copy(deep=True)
    fill_in(filled)
    return filled


def _tests(plan: Plan, tasks: list[Task]) -> dict[str, list[Case]]:
    """A test that is no one task's can pass once all are done."""
    found = tests_by_task(plan)
    placed = {case.id for cases in found.values() for case in cases}
    for task in tasks[-1:]:
        found[task.id] += [case for case in plan.tests() if case.id not in placed]
    return found


def work_items(plan: Plan) -> list[WorkItem]:
    """In dependency order. Dependencies that dangle or form a cycle are left out, as other tools refuse them."""
    plan = _with_tasks(plan)
    contract, texts, changes, tasks = (
        plan.contract,
        sources(plan),
        work_sections.file_changes(plan),
        ordered_tasks(plan),
    )
    needs, priorities, tests = dependencies(plan), task_priorities(plan), _tests(plan, tasks)
    requirements, decisions = {r.id: r for r in plan.requirements}, {d.id: d for d in plan.decisions}
    written, items = {case.id: texts[case.declaration] for case in contract.tests if case.steps}, []
    for task in tasks:
        operations = [*filter(None, map(contract.operation, task.operations))]
        # A bare spec's tasks are numbered afresh each time, so one is known by the declaration that it builds.
        is_derived = plan.is_bare_spec and task.origin == FROM_SPEC
        item = WorkItem(
            task,
            key=digest(operations[0].declaration) if is_derived else task.id,
            detail="" if task.origin == FROM_SPEC else task.detail,  # it would repeat the declarations
            files=work_sections.task_files(task, changes),
            needs=needs[task.id],
            priority="must" if is_derived else priorities[task.id],
            requirements=[requirements[key] for key in task.requirements if key in requirements],
            decisions=[decisions[key] for key in task.decisions if key in decisions],
            declarations=_declarations(contract, operations, texts),
            checks=[Check(case, written.get(case.id, "")) for case in tests[task.id]],
        )
        items.append(item)
    return items


def task_keys(items: list[WorkItem]) -> dict[str, str]:
    """By ID, for the tasks that are not known by it."""
    return {item.task.id: item.key for item in items if item.key != item.task.id}


def rules(plan: Plan) -> list[Block]:
    """What holds for every task."""
    lines = [joined([r.text, labelled("Verify", r.verify)], " ") for r in plan.requirements if r.kind != "functional"]
    return section("Rules", bullets([*lines, *(f"Do not build: {entry}" for entry in plan.out_of_scope)]))


def background(plan: Plan) -> list[Block]:
    """What an export that is only a list of tasks says once, beside them."""
    data = data_sections.data_models(plan.contract)
    return [*design.design_blocks(plan), *rules(plan), *sections.to_confirm(plan), *data, *work_sections.snippets(plan)]


def caution_blocks(plan: Plan) -> list[Block]:
    return [Paragraph(strong(caution(plan)))] if caution(plan) else []


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
