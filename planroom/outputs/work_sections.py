"""The sections that show the work: files, tasks, and code for the hard parts."""

from collections.abc import Mapping

from planroom.outputs import diagrams
from planroom.outputs.document import (
    Block,
    Bullets,
    Code,
    Folded,
    Heading,
    Paragraph,
    Text,
    anchor,
    badge,
    code,
    joined,
    labelled,
    links,
    section,
    strong,
    table,
)
from planroom.plan.filling import FROM_SPEC
from planroom.plan.items import Task
from planroom.plan.milestones import milestones
from planroom.plan.model import Plan
from planroom.plan.order import critical_path
from planroom.runs.progress import NO_PROGRESS, STATUS_WORDS, Progress
from planroom.text import count


def file_structure(plan: Plan, title: str = "File Structure") -> list[Block]:
    parts = {part.id: part.name for part in plan.components}
    rows = [
        (
            anchor(f.id),
            code(f.path),
            f.purpose,
            parts.get(f.component or "", ""),
            badge(f.change) if plan.codebase else "",
        )
        for f in sorted(plan.files, key=lambda file: file.path)
    ]
    return section(title, *table(("ID", "Path", "Purpose", "Part", "Change"), rows))


def file_changes(plan: Plan) -> dict[str, str] | None:
    """Whether each file is new or changed, for a plan on existing code."""
    return {file.path: file.change for file in plan.files} if plan.codebase else None


def task_files(task: Task, changes: Mapping[str, str] | None) -> Text:
    paths: list[Text] = [
        [code(path), "" if changes is None else f" ({changes.get(path, 'new')})"] for path in task.files
    ]
    return labelled("Files", joined(paths))


def progress_note(plan: Plan, progress: Progress) -> str:
    note = f"{progress.number('done')} of {count(len(plan.tasks), 'task')} done"
    if begun := progress.number("in_progress"):
        note += f", and {begun} in progress"
    if progress.outdated:
        note += f". Revised since it was done, so look at each again: {', '.join(progress.outdated)}"
    return f"{note}."


def _status(task: Task, progress: Progress) -> list[Text]:
    status = progress.status(task.id)
    if status == "pending":
        return []
    return [badge(STATUS_WORDS[status]), badge("revised since") if task.id in progress.outdated else ""]


def _task(task: Task, changes: Mapping[str, str] | None, progress: Progress) -> list[Text]:
    is_standard = task.origin == FROM_SPEC  # its title names its operations, and its detail repeats their rules
    facts = [
        task_files(task, changes),
        "" if is_standard else labelled("Builds", joined(map(code, task.operations))),
        labelled("Decisions", links(task.decisions)),
        labelled("After", links(task.depends_on)),
    ]
    return [
        joined([anchor(task.id), strong(task.title), *_status(task, progress)], " "),
        "" if is_standard else task.detail,
        joined(facts, " · "),
        labelled("Done when", task.done_when),
    ]


def _order(plan: Plan) -> list[Block]:
    graphs = diagrams.task_graphs(plan)
    path = [strong("Critical path:"), " ", *links(critical_path(plan))]
    return [Folded(path, graphs, is_open=True)] if graphs else []


def implementation_plan(plan: Plan, progress: Progress = NO_PROGRESS) -> list[Block]:
    changes, blocks = file_changes(plan), list[Block]()
    for number, (title, tasks) in enumerate(milestones(plan), 1):
        entries = [_task(task, changes, progress) for task in tasks]
        blocks += [Heading(f"Milestone {number}: {title}", 3), Bullets(entries)]
    so_far = Paragraph(progress_note(plan, progress) if progress.statuses else "")
    return section("Implementation Plan", so_far, *_order(plan), *blocks)


def snippets(plan: Plan) -> list[Block]:
    blocks: list[Block] = []
    for snippet in plan.snippets:
        blocks += [
            Paragraph([anchor(snippet.id), " ", code(snippet.path), ", for ", *links([snippet.task])]),
            Code(snippet.code, snippet.language),
        ]
    return section("Key Code Snippets", *blocks)
