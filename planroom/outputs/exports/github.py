"""One request body for GitHub's create-issue API on each line, and a script that files them. Nothing is sent."""

import json
from importlib import resources
from pathlib import Path

from planroom.outputs.document import Block, Bullets, Code, Paragraph, Text, bullets, labelled, strong, subsections
from planroom.outputs.exports.file_issues import STAMP, Issue
from planroom.outputs.exports.shared import WorkItem, background, caution_blocks, work_items
from planroom.outputs.exports.updating import Update, digest, plan_key, present_text
from planroom.outputs.markdown import defuse_mentions, to_markdown
from planroom.plan.model import Plan
from planroom.runs.progress import NO_STATUSES, STATUS_WORDS, Statuses
from planroom.text import parse_json, shorten

_ISSUES, _SCRIPT = "issues.jsonl", "file_issues.py"
_LONGEST_TITLE, _LONGEST_BODY = 256, 65_000


def _task_blocks(plan: Plan, item: WorkItem, titles: dict[str, str]) -> list[Block]:
    # A ticked box is known by what stands before its colon, and a bare spec's IDs do not last.
    tests: list[list[Text | Code]] = [
        [f"{check.case.name if plan.is_bare_spec else check.case.id}: {check.words}", *check.code()]
        for check in item.checks
    ]
    groups: dict[str, list[Block]] = {
        "Requirements": [bullets([strong(r.id), " ", r.text] for r in item.requirements)],
        "Decisions": [bullets([strong(d.id), f" {d.question} {d.answer}"] for d in item.decisions)],
        "Do first": [bullets(f"{need}: {titles[need]}" for need in item.needs)],
        "From the spec": [Code(item.declarations, "python")] if item.declarations else [],
        "Acceptance tests": [Bullets(tests, "- [ ]")],
    }
    done_when = labelled("Done when", item.task.done_when)
    return [Paragraph(item.detail), Paragraph(item.files), Paragraph(done_when), *subsections(groups)]


def _body(blocks: list[Block]) -> str:
    """It is cut between blocks, since text from code that was cut short could mention someone."""
    body = ""
    for block in blocks:
        text = defuse_mentions(to_markdown([block])).strip()
        if len(body) + len(text) > _LONGEST_BODY:
            return f"{body}The rest is in plan.md.\n"
        body += f"{text}\n\n" if text else ""
    return body[:-1]


def _stamped(issue: Issue, task: str) -> Issue:
    """The stamp is what the script knows a filed issue by. GitHub does not show it."""
    return issue | {"body": f"{issue['body']}\n<!-- planroom {task} {digest(json.dumps(issue))} -->\n"}


def files(plan: Plan, folder: Path, statuses: Statuses = NO_STATUSES) -> dict[str, str]:
    items, cautions, lines = work_items(plan), caution_blocks(plan), list[str]()
    titles = {item.task.id: item.task.title for item in items}
    design = background(plan)
    pointer = [Paragraph(f"The design is in the issue for {items[0].task.id}.")] if design and items else []
    for item in items:
        status = statuses.get(item.task.id, "pending")
        words = "" if status == "pending" else STATUS_WORDS[status]
        ending, note = f" ({words})" if words else "", Paragraph(labelled("Status", words))
        issue = {
            "title": shorten(f"{item.task.id}: {item.task.title}", _LONGEST_TITLE - len(ending)) + ending,
            "body": _body([*cautions, note, *_task_blocks(plan, item, titles), *(pointer if lines else design)]),
            "labels": ["mvp" if item.priority == "must" else "after-mvp"],
        }
        lines.append(json.dumps(_stamped(issue, f"{plan_key(plan)} {item.key}")) + "\n")
    script = resources.files("planroom.outputs.exports") / _SCRIPT
    return {_ISSUES: "".join(lines), _SCRIPT: script.read_text("utf-8")}


def _is_as_exported(plan: Plan, line: str) -> bool:
    try:
        issue = parse_json(line)
        stamp = STAMP.search(issue["body"])
    except (ValueError, KeyError, TypeError):
        return False
    if not stamp or not stamp["task"].startswith(plan_key(plan)):
        return False
    return bool(issue == _stamped(issue | {"body": issue["body"][: stamp.start() - 1]}, stamp["task"]))


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    old = present_text(folder / _ISSUES)
    if old and all(_is_as_exported(plan, line) for line in old.splitlines()):
        return Update({_ISSUES: new[_ISSUES]})
    return Update()
