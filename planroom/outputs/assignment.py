"""One task, with all that it needs and no more, for a person or a coding agent."""

from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

from planroom.errors import UsageError
from planroom.outputs import design, operation_sections, work_sections
from planroom.outputs.change_sections import changes_to_code
from planroom.outputs.document import (
    Block,
    Bullets,
    Code,
    Heading,
    Paragraph,
    Text,
    bullets,
    code,
    joined,
    labelled,
    section,
    strong,
)
from planroom.outputs.exports.shared import WorkItem, caution_blocks, work_items
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import caution
from planroom.plan.items import Detail, File, Snippet, Task
from planroom.plan.model import Plan
from planroom.plan.task_needs import changes_of, declarations_of
from planroom.runs.progress import STATUS_WORDS, Progress
from planroom.spec.contract import Case, Endpoint
from planroom.text import shorten

_OF_A_CHANGE = {"id", "action", "path", "symbol", "how"}


def named_task(plan: Plan, task_id: str) -> Task:
    for task in plan.tasks:
        if task.id.casefold() == task_id.strip().casefold():
            return task
    known = shorten(", ".join(task.id for task in plan.tasks), 300)
    raise UsageError(f'The plan has no task "{shorten(task_id, 40)}". Its tasks are {known}.')


@dataclass(frozen=True)
class Assignment:
    plan: Plan
    progress: Progress
    item: WorkItem
    later: list[WorkItem]

    @staticmethod
    def of(plan: Plan, progress: Progress, task: Task) -> "Assignment":
        item, *later = dropwhile(lambda item: item.task.id != task.id, work_items(plan))
        return Assignment(plan, progress, item, later)

    def _files(self) -> list[File]:
        """The purpose of one that code listed is only some task's title."""
        listed = {file.path: file.model_copy(update={"purpose": ""} if file.origin else {}) for file in self.plan.files}
        return [listed.get(path) or File(id="F", path=path) for path in self.item.task.files]

    def _details(self) -> list[Detail]:
        return [
            each for each in self.plan.details if not set(each.requirements).isdisjoint(self.item.task.requirements)
        ]

    def _snippets(self) -> list[Snippet]:
        return [each for each in self.plan.snippets if each.task == self.item.task.id]

    def _operations(self) -> list[Endpoint]:
        return [*filter(None, map(self.plan.contract.operation, self.item.task.operations))]

    def _tested_later(self) -> list[tuple[str, Case]]:
        """The written tests of its operations and requirements that need a later task too, each with that task."""
        task = self.item.task
        return [
            (item.task.id, check.case)
            for item in self.later
            for check in item.checks
            if check.source
            and not set(check.case.requirements).isdisjoint(task.requirements)
            and any(step.call in task.operations for step in check.case.flat_steps())
        ]

    def _waits_for(self) -> list[str]:
        return [need for need in self.item.needs if self.progress.status(need) != "done"]

    def data(self) -> dict[str, Any]:
        task, calls = self.item.task, operation_sections.calls(self.plan.contract, self._operations())
        tests = [
            {"id": each.case.id, "title": each.words, "in_words": not each.case.steps}
            | ({"source": each.source} if each.source else {})
            for each in self.item.checks
        ]
        return {
            "id": task.id,
            "title": task.title,
            "status": self.progress.status(task.id),
            "caution": caution(self.plan),
            "detail": self.item.detail,
            "done_when": task.done_when,
            "waits_for": self._waits_for(),
            "requirements": [each.model_dump(include={"id", "text", "verify"}) for each in self.item.requirements],
            "decisions": [each.model_dump(include={"id", "question", "answer"}) for each in self.item.decisions],
            "details": [each.model_dump(include={"id", "name", "text"}) for each in self._details()],
            "files": [each.model_dump(include={"path", "purpose", "change"}) for each in self._files()],
            "changes": [each.model_dump(include=_OF_A_CHANGE) for each in changes_of(self.plan, task)],
            "carryovers": [each.model_dump(include={"id", "topic", "text"}) for each in self.plan.carryovers],
            "declarations": declarations_of(self.plan, task),
            "calls": to_markdown(calls).strip(),
            "snippets": [each.model_dump(include={"path", "language", "code"}) for each in self._snippets()],
            "tests": tests,
            "tested_later": [{"id": case.id, "title": case.title, "task": key} for key, case in self._tested_later()],
        }

    def _tests(self) -> list[Block]:
        checks, alike = self.item.checks, dict[str, list[str]]()
        for case in (each.case for each in checks if each.case.steps and not each.source):
            alike.setdefault(case.title, []).append(case.id)
        in_calls: list[list[Text | Code]] = [[f"{c.case.id} {c.words}", *c.code()] for c in checks if c.source]
        in_calls += [[f"{', '.join(ids)} {title}"] for title, ids in alike.items()]
        run = Bullets(in_calls) if in_calls else Paragraph("There are none, so check by yourself that it is done.")
        later = bullets(f"{case.id} {case.title}, with {key}" for key, case in self._tested_later())
        in_words = [f"{each.case.id} {each.words}" for each in checks if not each.case.steps]
        whose = Paragraph(
            "These are yours to write or to try. One that needs a later task can wait." if in_words else ""
        )
        return [
            *section("Tests that `verify` runs", run),
            *section("Tests of this work that can pass only with a later task", later),
            *section("Tests in words", whose, bullets(in_words)),
        ]

    def markdown(self) -> str:
        item, task = self.item, self.item.task
        facts = [
            labelled("Status", STATUS_WORDS[self.progress.status(task.id)]),
            labelled("Waits for", ", ".join(self._waits_for())),
        ]
        wanted = (joined([strong(r.id), r.text, labelled("Verify", r.verify)], " ") for r in item.requirements)
        files = (
            joined([[code(each.path), " (exists)" if each.change == "changed" else ""], each.purpose], ": ")
            for each in self._files()
        )
        declarations = "\n\n\n".join(declarations_of(self.plan, task))
        snippets = [
            b for each in self._snippets() for b in (Paragraph(code(each.path)), Code(each.code, each.language))
        ]
        return to_markdown(
            [
                Heading(f"{task.id} {task.title}", 1),
                Paragraph(joined([*facts, work_sections.progress_note(self.plan, self.progress)], ". ")),
                *caution_blocks(self.plan),
                Paragraph(item.detail),
                Paragraph(labelled("Done when", task.done_when)),
                *section("Requirements", bullets(wanted)),
                *section("Decisions", bullets([strong(d.id), f" {d.question} {d.answer}"] for d in item.decisions)),
                *section("Details", *(block for each in self._details() for block in design.detail_blocks(each))),
                *section("Files", bullets(files)),
                *changes_to_code(self.plan, changes_of(self.plan, task)),
                *section("From the spec", *([Code(declarations, "python")] if declarations else [])),
                *section("How it is called", *operation_sections.calls(self.plan.contract, self._operations())),
                *section("Code for the hard parts", *snippets),
                *self._tests(),
            ]
        )
