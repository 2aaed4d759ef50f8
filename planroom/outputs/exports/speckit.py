"""Spec Kit's spec.md, plan.md and tasks.md, in the plan's own feature folder."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from planroom.outputs import data_sections, design, operation_sections, sections, work_sections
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
from planroom.outputs.exports.shared import WorkItem, as_json, caution_blocks, task_keys, work_items
from planroom.outputs.exports.updating import Update, plan_key, stamped, stamped_key, update_stamped
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import title
from planroom.plan.items import Priority
from planroom.plan.model import Plan
from planroom.plan.technologies import named_in
from planroom.runs.progress import NO_STATUSES, Statuses
from planroom.spec.contract import SESSIONS, Case, Contract, Step
from planroom.spec.printing import step_text
from planroom.text import count, parse_json, shorten, slug

_CURRENT_FEATURE = ".specify/feature.json"
_SETUP, _FOUNDATIONAL = -1, 0  # the phases before the first story's
_RANKS = {"must": 1, "should": 2, "could": 3}
_PROJECT_TYPES = {
    "http": "web service",
    "cli": "command-line tool",
    "ui": "application with a user interface",
    "library": "library",
    "job": "background process",
    "device": "software for a device",
}
_UNSTATED = "not stated in the plan"
_NO_CONSTITUTION = "Not made: the plan was written without the project's constitution."


@dataclass(frozen=True)
class _Story:
    key: str  # of its requirement, or with no plan, of its task
    text: str
    priority: Priority
    tests: list[Case]


def _stories(plan: Plan, items: list[WorkItem]) -> list[_Story]:
    """A story for each functional requirement, in the order in which their tasks can be finished."""
    if plan.is_bare_spec:
        return [_Story(i.task.id, i.task.title, i.priority, [check.case for check in i.checks]) for i in items]
    done_at = {key: place for place, item in enumerate(items) for key in item.task.requirements}
    tests = defaultdict(list)
    for case in plan.tests():
        for key in case.requirements:
            tests[key].append(case)
    ordered = sorted(plan.functional(), key=lambda requirement: done_at.get(requirement.id, len(items)))
    return [_Story(each.id, each.text, each.priority, tests[each.id]) for each in ordered]


def _story_title(number: int, story: _Story) -> str:
    return f"User Story {number} - {shorten(story.text, 80)} (Priority: P{_RANKS[story.priority]})"


def _scenario(contract: Contract, case: Case) -> Text:
    """Its set-up is the Given, the assertions at its end are the Then, and all between is the When."""

    def shown(steps: list[Step]) -> Text:
        return joined((code(step_text(contract, step)) for step in steps if step.do != "leave"), "; ")

    steps = case.steps
    if not steps:
        return joined([f"{case.id} {case.title}", case.given], ": ")
    end = max((place for place, step in enumerate(steps) if step.do not in ("assert", "leave")), default=0)
    start = next(
        (place for place, step in enumerate(steps[:end]) if not step.setup and step.do not in ("user", "file")), end
    )
    refused = steps[end].error
    outcome: Text = ["it is refused with ", code(contract.refusal(refused).name)] if refused else ""
    clauses = {
        "Given": shown(steps[:start]) or "a clean start",
        "When": shown([*steps[start:end], steps[end].model_copy(update={"error": None})]),
        "Then": joined([outcome, shown(steps[end + 1 :])], "; ") or "it succeeds",
    }
    return [f"{case.id} {case.title}: ", *joined(joined([strong(word), text], " ") for word, text in clauses.items())]


def _spec(plan: Plan, stories: list[_Story]) -> str:
    contract = plan.contract
    blocks: list[Block] = [
        Heading(f"Feature Specification: {title(plan)}", 1),
        Paragraph(plan.summary),
        *caution_blocks(plan),
        Heading("User Scenarios & Testing"),
    ]
    for number, story in enumerate(stories, 1):
        blocks += [Heading(_story_title(number, story), 3), Paragraph(f"{story.text} ({story.key})")]
        if story.tests:
            scenarios = bullets((_scenario(contract, case) for case in story.tests), "1.")
            blocks += [Paragraph([strong("Acceptance Scenarios"), ":"]), scenarios]
    told = {case.id for story in stories for case in story.tests}
    blocks += section("Edge Cases", bullets(_scenario(contract, c) for c in plan.tests() if c.id not in told), level=3)
    wanted = {r.id: r.text for r in plan.functional()} or {
        f"FR-{number:03}": f"`{each.operation}`: {each.summary}" for number, each in enumerate(contract.endpoints, 1)
    }
    tables = [each for each in contract.tables() if each.origin != SESSIONS]
    entities = bullets([strong(each.name), ": ", *joined(code(c.name) for c in each.columns)] for each in tables)
    qualities = [r for r in plan.requirements if r.kind == "non_functional"]
    criteria: list[Text] = [*plan.acceptance, *(joined([r.text, labelled("Verify", r.verify)], " ") for r in qualities)]
    assumed = [*sections.assumptions(plan), *(f"Out of scope: {entry}" for entry in plan.out_of_scope)]
    blocks += [
        Heading("Requirements"),
        *section(
            "Functional Requirements", bullets([strong(key), ": ", text] for key, text in wanted.items()), level=3
        ),
        *section("Key Entities", entities, level=3),
        *section(
            "Success Criteria",
            bullets(joined([strong(f"SC-{n:03}"), line], ": ") for n, line in enumerate(criteria, 1)),
        ),
        *section("Assumptions", bullets(assumed)),
    ]
    return to_markdown(blocks)


def _plan(plan: Plan) -> str:
    stores = [t.name for t in plan.stack if any(known.category in ("database", "cache") for known in named_in(t.name))]
    sizes = {"requirement": len(plan.requirements), "operation": len(plan.contract.endpoints)}
    places = dict.fromkeys(part.runs_on for part in plan.components if part.runs_on)
    context = {
        "Language/Version": plan.language,
        "Primary Dependencies": ", ".join(t.name for t in plan.stack if t.name not in (plan.language, *stores)),
        "Storage": ", ".join(stores),
        "Testing": ", ".join(plan.test_tools),
        "Target Platform": ", ".join(places) or ("server" if plan.interface == "http" else ""),
        "Project Type": _PROJECT_TYPES[plan.interface],
        "Performance Goals": "; ".join(r.text for r in plan.requirements if r.kind == "non_functional"),
        "Constraints": "; ".join(r.text for r in plan.requirements if r.kind == "constraint"),
        "Scale/Scope": ", ".join(count(size, noun) for noun, size in sizes.items() if size),
    }
    return to_markdown(
        [
            Heading(f"Implementation Plan: {title(plan)}", 1),
            *caution_blocks(plan),
            *section("Summary", Paragraph(plan.summary)),
            Heading("Technical Context"),
            *(Paragraph([strong(label), ": ", value or _UNSTATED]) for label, value in context.items()),
            *section("Constitution Check", Paragraph(f"{_NO_CONSTITUTION} Compare them before you implement.")),
            *work_sections.file_structure(plan, "Project Structure"),
            *design.design_blocks(plan),
            *data_sections.data_models(plan.contract),
            *operation_sections.api_design(plan),
            *work_sections.snippets(plan),
        ]
    )


def _phases(items: list[WorkItem], stories: list[_Story]) -> dict[int, list[WorkItem]]:
    """Spec Kit works phase by phase, so a task stands in the earliest phase that needs it."""
    numbers, phase = {story.key: number for number, story in enumerate(stories, 1)}, {}
    for item in items:
        own = [numbers[key] for key in (item.task.id, *item.task.requirements) if key in numbers]
        is_setup = not own and not item.task.requirements and not item.needs
        phase[item.task.id] = _SETUP if is_setup else min(own, default=len(stories) + 1)
    for item in reversed(items):
        for need in item.needs:
            if phase[need] > phase[item.task.id]:
                phase[need] = min(_FOUNDATIONAL, phase[item.task.id])
    found = defaultdict(list)
    for item in items:
        found[phase[item.task.id]].append(item)
    return found


def _parallel(phase: list[WorkItem]) -> set[str]:
    """The tasks that share no file and no dependency with another in their phase."""
    ids, uses = {item.task.id for item in phase}, Counter(path for item in phase for path in set(item.task.files))
    tied = {key for item in phase for need in item.needs if need in ids for key in (need, item.task.id)}
    tied |= {item.task.id for item in phase if any(uses[path] > 1 for path in item.task.files)}
    return ids - tied if len(phase) > 1 else set()


def _entry(item: WorkItem) -> list[Text | Code]:
    task = item.task
    after = f" (depends on {', '.join(item.needs)})" if item.needs else ""
    place = f" in {', '.join(task.files)}" if task.files else ""
    action = ": ".join(text.rstrip(".") for text in (task.title, item.detail) if text)
    return [f"{action}{place}{after}", *item.guidance()]


def _tasks(plan: Plan, items: list[WorkItem], stories: list[_Story]) -> str:
    titles = {number: _story_title(number, story) for number, story in enumerate(stories, 1)}
    titles = {_SETUP: "Setup", _FOUNDATIONAL: "Foundational", **titles, len(stories) + 1: "Polish"}
    phases = _phases(items, stories)
    blocks: list[Block] = [Heading(f"Tasks: {title(plan)}", 1), *caution_blocks(plan)]
    for place, (number, name) in enumerate(titles.items(), 1):
        members, story = phases.get(number, []), f" [US{number}]" if _FOUNDATIONAL < number <= len(stories) else ""
        parallel = _parallel(members)
        blocks.append(Heading(f"Phase {place}: {name}"))
        for item in members:
            marks = (" [P]" if item.task.id in parallel else "") + story
            blocks.append(Bullets([_entry(item)], f"- [ ] {item.task.id}{marks}"))
        blocks += [] if members else [Paragraph("No tasks.")]
    return to_markdown(blocks)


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


def files(plan: Plan, folder: Path, statuses: Statuses = NO_STATUSES) -> dict[str, str]:
    feature, items = _feature(plan, folder), work_items(plan)
    stories = _stories(plan, items)
    documents = {
        f"{feature}/spec.md": _spec(plan, stories),
        f"{feature}/plan.md": _plan(plan),
        f"{feature}/tasks.md": _tasks(plan, items, stories),
    }
    pointer = {_CURRENT_FEATURE: as_json({"feature_directory": feature})}
    return stamped(plan, documents, f"{feature}/tasks.md", task_keys(items), statuses) | pointer


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    checklist = next(name for name in new if name.endswith("/tasks.md"))
    found = update_stamped(plan, folder, new, checklist, force=force)
    if _is_only_a_pointer(folder / _CURRENT_FEATURE):
        found.replaced[_CURRENT_FEATURE] = new[_CURRENT_FEATURE]
    return found
