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


def _task(task: Task, changes: Mapping[str, str] | None) -> list[Text]:
    is_standard = task.origin == FROM_SPEC  # its title names its operations, and its detail repeats their rules
    facts = [
        task_files(task, changes),
        "" if is_standard else labelled("Builds", joined(map(code, task.operations))),
        labelled("Decisions", links(task.decisions)),
        labelled("After", links(task.depends_on)),
    ]
    return [
        [anchor(task.id), " ", strong(task.title)],
        "" if is_standard else task.detail,
        joined(facts, " · "),
        labelled("Done when", task.done_when),
    ]


def _order(plan: Plan) -> list[Block]:
    graphs = diagrams.task_graphs(plan)
    path = [strong("Critical path:"), " ", *links(critical_path(plan))]
    return [Folded(path, graphs)] if graphs else []


def implementation_plan(plan: Plan) -> list[Block]:
    changes, blocks = file_changes(plan), list[Block]()
    for number, (title, tasks) in enumerate(milestones(plan), 1):
        blocks += [Heading(f"Milestone {number}: {title}", 3), Bullets([_task(task, changes) for task in tasks])]
    return section("Implementation Plan", *_order(plan), *blocks)


def snippets(plan: Plan) -> list[Block]:
    blocks: list[Block] = []
    for snippet in plan.snippets:
        blocks += [
            Paragraph([anchor(snippet.id), " ", code(snippet.path), ", for ", *links([snippet.task])]),
            Code(snippet.code, snippet.language),
        ]
    return section("Key Code Snippets", *blocks)
