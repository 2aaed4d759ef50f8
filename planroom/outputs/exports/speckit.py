"""Spec Kit's spec.md, plan.md and tasks.md, in the plan's own feature folder."""

import re
from pathlib import Path

from planroom.outputs import contract_sections, sections
from planroom.outputs.document import Block, Heading, Paragraph, Text, bullets, strong
from planroom.outputs.exports.shared import WorkItem, as_json, caution_blocks, work_items
from planroom.outputs.exports.updating import Update, plan_key, stamped, stamped_key, update_stamped
from planroom.outputs.markdown import inline, to_markdown
from planroom.outputs.plan_document import title
from planroom.plan.model import Plan, Requirement
from planroom.plan.technologies import named_in
from planroom.text import parse_json, shorten, slug

_CURRENT_FEATURE = ".specify/feature.json"
_RANKS = {"must": 1, "should": 2, "could": 3}
_PROJECT_TYPES = {
    "http": "web service",
    "cli": "command-line tool",
    "ui": "application with a user interface",
    "library": "library",
}
_UNSTATED = "not stated in the plan"
_NO_CONSTITUTION = "Not made: the plan was written without the project's constitution."


def _stories(plan: Plan, items: list[WorkItem]) -> list[Requirement]:
    """A story for each functional requirement, in the order in which their tasks can be finished."""
    done_at = {key: place for place, item in enumerate(items) for key in item.task.requirements}
    return sorted(plan.functional(), key=lambda requirement: done_at.get(requirement.id, len(items)))


def _story_title(number: int, story: Requirement) -> str:
    return f"User Story {number} - {shorten(story.text, 80)} (Priority: P{_RANKS[story.priority]})"


def _spec(plan: Plan, stories: list[Requirement]) -> str:
    blocks: list[Block] = [
        Heading(f"Feature Specification: {title(plan)}", 1),
        Paragraph(plan.summary),
        *caution_blocks(plan),
        Heading("User Scenarios & Testing"),
    ]
    for number, story in enumerate(stories, 1):
        scenarios: list[Text] = [
            [
                strong("Given"),
                " the product is set up, ",
                strong("When"),
                f" {case.action.rstrip('.')}, ",
                strong("Then"),
                f" {case.expected}",
            ]
            for case in plan.tests
            if story.id in case.requirements
        ]
        blocks += [
            Heading(_story_title(number, story), 3),
            Paragraph(f"{story.text} ({story.id})"),
            Paragraph([strong("Acceptance Scenarios"), ":"]),
            bullets(scenarios, "1."),
        ]
    criteria = [
        *plan.acceptance,
        *(f"{r.text} Verify: {r.verify}" for r in plan.requirements if r.kind == "non_functional"),
    ]
    blocks += [
        *(
            Heading("Requirements"),
            Heading("Functional Requirements", 3),
            bullets([strong(r.id), ": ", r.text] for r in plan.functional()),
        ),
        *(Heading("Key Entities", 3), bullets([strong(e.name), ": ", ", ".join(e.fields)] for e in plan.entities)),
        *(
            Heading("Success Criteria"),
            bullets([strong(f"SC-{number:03}"), ": ", line] for number, line in enumerate(criteria, 1)),
        ),
        *(
            Heading("Assumptions"),
            bullets(
                [
                    *sections.assumptions(plan),
                    *(rule.text for rule in plan.rules if rule.assumed),
                    *(f"Out of scope: {entry}" for entry in plan.out_of_scope),
                ]
            ),
        ),
    ]
    return to_markdown(blocks)


def _plan(plan: Plan) -> str:
    stores = [t.name for t in plan.stack if any(known.category in ("database", "cache") for known in named_in(t.name))]
    context = {
        "Language/Version": plan.language,
        "Primary Dependencies": ", ".join(t.name for t in plan.stack if t.name not in (plan.language, *stores)),
        "Storage": ", ".join(stores),
        "Testing": ", ".join(plan.test_tools),
        "Target Platform": "server" if plan.interface == "http" else "",
        "Project Type": _PROJECT_TYPES[plan.interface],
        "Performance Goals": "; ".join(r.text for r in plan.requirements if r.kind == "non_functional"),
        "Constraints": "; ".join(r.text for r in plan.requirements if r.kind == "constraint"),
        "Scale/Scope": f"{len(plan.functional())} functional requirements, {len(plan.components)} components",
    }
    return to_markdown(
        [
            *(
                Heading(f"Implementation Plan: {title(plan)}", 1),
                *caution_blocks(plan),
                Heading("Summary"),
                Paragraph(plan.summary),
            ),
            Heading("Technical Context"),
            *(Paragraph([strong(label), ": ", value or _UNSTATED]) for label, value in context.items()),
            *(
                Heading("Constitution Check"),
                Paragraph(f"{_NO_CONSTITUTION} Compare them before you implement."),
            ),
            *(Heading("Project Structure"), *sections.file_structure(plan)[1:]),
            *(*sections.architecture(plan), *contract_sections.data_models(plan), *contract_sections.api_design(plan)),
        ]
    )


def _tasks(plan: Plan, items: list[WorkItem], stories: list[Requirement]) -> str:
    # Spec Kit works phase by phase, so a task stands in the earliest phase that needs it.
    numbers = {story.id: number for number, story in enumerate(stories, 1)}
    polish = len(stories) + 1
    own = {
        item.task.id: min((numbers[key] for key in item.task.requirements if key in numbers), default=polish)
        for item in items
    }
    phase = dict(own)
    for item in reversed(items):
        if not item.task.requirements and not item.needs:
            phase[item.task.id] = -1
        for need in item.needs:
            if phase[need] > phase[item.task.id]:
                phase[need] = min(0, phase[item.task.id])
    titles = {
        -1: "Setup",
        0: "Foundational",
        **{n: _story_title(n, s) for n, s in enumerate(stories, 1)},
        polish: "Polish",
    }
    text = to_markdown([Heading(f"Tasks: {title(plan)}", 1), *caution_blocks(plan)])
    for place, (number, name) in enumerate(titles.items(), 1):
        members = [item for item in items if phase[item.task.id] == number]
        lines = [_task_line(item, members, f" [US{number}]" if 0 < number < polish else "") for item in members]
        text += "\n" + to_markdown([Heading(f"Phase {place}: {name}")]) + "\n" + ("".join(lines) or "No tasks.\n")
    return text


def _task_line(item: WorkItem, phase: list[WorkItem], story: str) -> str:
    task, others = item.task, [other for other in phase if other is not item]
    clashes = any(o.task.id in item.needs or task.id in o.needs or set(o.task.files) & set(task.files) for o in others)
    after = f" (depends on {', '.join(item.needs)})" if item.needs else ""
    place = f" in {', '.join(task.files)}" if task.files else ""
    action = inline(f"{task.title.rstrip('.')}: {task.detail.rstrip('.')}{place}{after}")
    return f"- [ ] {task.id}{' [P]' if others and not clashes else ''}{story} {action}\n"


def _is_only_a_pointer(path: Path) -> bool:
    """Spec Kit itself moves this file on to each new feature."""
    try:
        return not path.is_symlink() and list(parse_json(path.read_text("utf-8"))) == ["feature_directory"]
    except (OSError, ValueError, TypeError):
        return False


def _ascii_of(path: Path) -> str:
    """Enough to find our own marks by. Another feature's file may hold anything, and must not stop an export."""
    return path.read_text("ascii", "replace") if path.is_file() else ""


def _feature(plan: Plan, folder: Path) -> str:
    """The folder that the plan was exported to before, or else one with the next free number."""
    name = slug(title(plan), "", ascii_only=True) or slug(title(plan), "feature")
    keys = {path: stamped_key(_ascii_of(path / "tasks.md")) for path in sorted(folder.glob("specs/*"), reverse=True)}
    for path, key in keys.items():
        if key == plan_key(plan):
            return f"specs/{path.name}"
    for path, key in keys.items():
        if not key and path.name.partition("-")[2] == name and _NO_CONSTITUTION in _ascii_of(path / "plan.md"):
            return f"specs/{path.name}"
    taken = [int(found[1]) for path in keys if (found := re.match(r"(\d{3,4})-", path.name))]
    return f"specs/{max(taken, default=0) + 1:03}-{name}"


def files(plan: Plan, folder: Path) -> dict[str, str]:
    feature, items = _feature(plan, folder), work_items(plan)
    stories = _stories(plan, items)
    documents = {
        f"{feature}/spec.md": _spec(plan, stories),
        f"{feature}/plan.md": _plan(plan),
        f"{feature}/tasks.md": _tasks(plan, items, stories),
    }
    pointer = {_CURRENT_FEATURE: as_json({"feature_directory": feature})}
    return stamped(plan, documents, f"{feature}/tasks.md") | pointer


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    checklist = next(name for name in new if name.endswith("/tasks.md"))
    found = update_stamped(plan, folder, new, checklist, force=force)
    if _is_only_a_pointer(folder / _CURRENT_FEATURE):
        found.replaced[_CURRENT_FEATURE] = new[_CURRENT_FEATURE]
    return found
