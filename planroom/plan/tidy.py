"""Repairs that need no model: code owns the links, the order and the scope."""

import re

from planroom.plan.checks.structure import links
from planroom.plan.model import File, Plan
from planroom.plan.order import dependencies
from planroom.plan.technologies import path_problem


def relative_path(path: str) -> str:
    """A model's path as a plain one inside the project."""
    parts = re.sub(r'^[A-Za-z]:|[<>:"|?*`]', "", path).replace("\\", "/").split("/")
    return "/".join(part.strip()[:100] for part in parts if part.strip().lower() not in ("", ".", "..", "~", ".git"))


def tidy(plan: Plan) -> None:
    _cut_dangling_links(plan)
    needs = dependencies(plan)
    for task in plan.tasks:
        task.depends_on = needs[task.id]
    _list_every_file(plan)


def _cut_dangling_links(plan: Plan) -> None:
    orphans = set()
    for item, field, known in links(plan):
        value = getattr(item, field)
        if isinstance(value, list):
            setattr(item, field, [target for target in value if target in known])
        elif value and value not in known:
            if isinstance(item, File):
                item.component = None
            else:
                orphans.add(item.id)
    plan.drop(orphans)


def _list_every_file(plan: Plan) -> None:
    listed = {file.path.lower(): file.path for file in plan.files}
    existing = set(plan.codebase.files) if plan.codebase else set()
    for task in plan.tasks:
        for path in task.files:
            if path.lower() not in listed and not path_problem(path):
                listed[path.lower()] = plan.add(File, path=path, purpose=task.title).path
        task.files = list(dict.fromkeys(listed[path.lower()] for path in task.files if path.lower() in listed))
    for file in plan.files:
        if file.path in existing:
            file.change = "changed"
