"""One request body for GitHub's create-issue API on each line. Nothing is sent."""

import json
from pathlib import Path

from planroom.outputs.document import Block, Heading, Paragraph, bullets, strong
from planroom.outputs.exports.shared import WorkItem, caution_blocks, work_items
from planroom.outputs.markdown import defuse_mentions, to_markdown
from planroom.outputs.sections import task_files
from planroom.plan.model import Plan
from planroom.text import shorten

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


def files(plan: Plan, folder: Path) -> dict[str, str]:
    issues = [
        {
            "title": shorten(f"{item.task.id}: {item.task.title}", _LONGEST_TITLE),
            "body": _body(plan, item),
            "labels": ["mvp" if item.priority == "must" else "after-mvp"],
        }
        for item in work_items(plan)
    ]
    return {"issues.jsonl": "".join(json.dumps(issue) + "\n" for issue in issues)}
