"""One request body for GitHub's create-issue API on each line, and a script that files them. Nothing is sent."""

import json
from importlib import resources
from pathlib import Path

from planroom.outputs.document import Block, Heading, Paragraph, bullets, strong
from planroom.outputs.exports.file_issues import STAMP, Issue
from planroom.outputs.exports.shared import WorkItem, caution_blocks, work_items
from planroom.outputs.exports.updating import Update, digest, plan_key, present_text
from planroom.outputs.markdown import defuse_mentions, to_markdown
from planroom.outputs.sections import task_files
from planroom.plan.model import Plan
from planroom.text import parse_json, shorten

_ISSUES, _SCRIPT = "issues.jsonl", "file_issues.py"
_LONGEST_TITLE, _LONGEST_BODY = 256, 65_000


def _body(plan: Plan, item: WorkItem) -> str:
    titles = {task.id: task.title for task in plan.tasks}
    blocks: list[Block] = [
        *caution_blocks(plan),
        Paragraph(item.task.detail),
        Paragraph(["Files: ", *task_files(plan, item.task)]),
    ]
    for heading, entries in (
        ("Requirements", bullets([strong(r.id), " ", r.text] for r in item.requirements)),
        ("Do first", bullets(f"{need}: {titles[need]}" for need in item.needs)),
        ("Acceptance tests", bullets(item.acceptance(), "- [ ]")),
    ):
        blocks += [Heading(heading, 3), entries] if entries.entries else []
    body = defuse_mentions(to_markdown(blocks))
    return body if len(body) <= _LONGEST_BODY else body[:_LONGEST_BODY] + "\n\nThe rest is in plan.md.\n"


def _stamped(issue: Issue, task: str) -> Issue:
    """The stamp is what the script knows a filed issue by. GitHub does not show it."""
    return issue | {"body": f"{issue['body']}\n<!-- planroom {task} {digest(json.dumps(issue))} -->\n"}


def files(plan: Plan, folder: Path) -> dict[str, str]:
    lines = []
    for item in work_items(plan):
        issue = {
            "title": shorten(f"{item.task.id}: {item.task.title}", _LONGEST_TITLE),
            "body": _body(plan, item),
            "labels": ["mvp" if item.priority == "must" else "after-mvp"],
        }
        lines.append(json.dumps(_stamped(issue, f"{plan_key(plan)} {item.task.id}")) + "\n")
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
