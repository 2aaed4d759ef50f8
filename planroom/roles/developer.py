"""The Developer lays out the files and the interface, and gives every requirement a task."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import BaseModel

from planroom.llm.schema import between, one_of
from planroom.plan.checks.coverage import exclusion_broken_by
from planroom.plan.model import Endpoint, File, Line, Plan, Requirement, Task
from planroom.plan.order import traces
from planroom.plan.technologies import LANGUAGES
from planroom.plan.tidy import relative_path, tidy
from planroom.roles import architect, pm, snippets
from planroom.roles.briefing import Upto
from planroom.roles.desk import BATCH, Desk, Narrowed, Subject, batches, in_parts, span
from planroom.roles.phrasing import phrases

_PRIORITIES = ("must", "should", "could")


class FileNote(BaseModel):
    path: Line
    purpose: Line = ""
    change: Literal["new", "changed"] = "new"


class FilesRow(BaseModel):
    component: Line
    files: list[FileNote]


class Route(BaseModel):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: Line
    request: Line
    response: Line


class Routes(BaseModel):
    endpoints: list[Route]


class Operation(BaseModel):
    name: Line
    input: Line
    output: Line


class Operations(BaseModel):
    operations: list[Operation]


class TaskNote(BaseModel):
    title: Line
    how: Line
    files: list[Line] = []


class TasksRow(BaseModel):
    requirement: Line
    tasks: list[TaskNote]
    after: list[Line] = []


def work(desk: Desk) -> None:
    plan = desk.plan
    # The Developer answers every finding, so gaps that others left are filled here too.
    pm.cover_asks(desk)
    architect.keep_named_stack(plan)
    architect.assign_components(desk)
    _lay_out_files(desk)
    links = traces(plan)
    waiting = sorted(
        (r for r in plan.functional() if not links[r.id].tasks), key=lambda r: _PRIORITIES.index(r.priority)
    )
    if waiting and not (desk.mending and plan.endpoints):
        _design_interface(desk, waiting)
    setup = _setup_task(desk)
    _write_tasks(desk, waiting)
    _connect_tasks(plan, setup)
    tidy(plan)
    snippets.write_missing(desk)


def path_pattern(desk: Desk) -> dict[str, str]:
    language = LANGUAGES.get(desk.plan.language)
    if desk.depth.deep or desk.plan.codebase or not language:
        return {"pattern": "^[A-Za-z0-9_][A-Za-z0-9_./-]{0,100}$"}
    return {"pattern": f"^([a-z_]{{1,20}}/){{0,3}}[A-Za-z_]{{1,40}}[.]{language.extensions[0]}$"}


def _lay_out_files(desk: Desk) -> None:
    plan, depth = desk.plan, desk.depth
    housed = {file.component for file in plan.files}
    linked = {path for task in plan.tasks for path in task.files}
    with_work = {r for task in plan.tasks if linked.intersection(task.files) for r in task.requirements}
    waiting = {
        c.id: c
        for c in plan.components
        if c.id not in housed and not (plan.files and with_work.issuperset(c.requirements))
    }
    narrowed: Narrowed = {
        "files": between(1, depth.files),
        "files.path": path_pattern(desk),
        "files.purpose": {} if depth.deep else None,
        "files.change": {} if plan.codebase else None,
    }
    # A component can deliver more requirements than fit in a window, and a sample is enough to name its files.
    subjects = [Subject(c.id, c.name, focus=c.requirements[:BATCH], narrowed=narrowed) for c in waiting.values()]
    for key, row in desk.rows(
        "developer/files", Upto.DESIGN, subjects, FilesRow, 15 + 35 * depth.files, language=plan.language
    ).items():
        for note in row.files:
            path = relative_path(note.path)
            if path and all(file.path.lower() != path.lower() for file in plan.files):
                change = note.change if plan.codebase else "new"
                plan.add(File, path=path, purpose=note.purpose or waiting[key].name, component=key, change=change)


def _design_interface(desk: Desk, waiting: Sequence[Requirement]) -> None:
    plan, deep = desk.plan, desk.depth.deep

    def ask(part: Sequence[Requirement]) -> list[Endpoint]:
        ids = [requirement.id for requirement in part]
        most = 2 * len(part) + 2 if deep else min(len(part), 6 if plan.interface == "http" else 3)
        # A small model stops at the first chance that it is given.
        size = between(0 if plan.endpoints else 1 if deep else max(1, most - 1), most)
        step = plan.interface if plan.interface in ("http", "cli") else "functions"
        prompt = desk.prompt(f"developer/{step}", Upto.INTERFACE, ids, ids=span(ids))
        label, room = f"interface for {span(ids)}", 20 + 55 * size["maxItems"]
        if step == "http":
            narrowed: Narrowed = {"endpoints": size, "endpoints.path": {"pattern": "^/[A-Za-z0-9_/{}:.-]{0,80}$"}}
            narrowed |= phrases(desk, {"endpoints.request": "parameters", "endpoints.response": "response"})
            routes = desk.form(label, prompt, Routes, narrowed, room).endpoints
            return [
                Endpoint(
                    id="new", method=r.method, name="/" + r.path.lstrip("/"), request=r.request, response=r.response
                )
                for r in routes
            ]
        narrowed = phrases(desk, {"operations.input": "label", "operations.output": "label"}) | {"operations": size}
        operations = desk.form(label, prompt, Operations, narrowed, room).operations
        return [Endpoint(id="new", name=o.name, request=o.input, response=o.output) for o in operations]

    for parts in desk.side_by_side([partial(in_parts, batch, ask) for batch in batches(waiting, 10)]):
        for endpoint in (endpoint for part in parts for endpoint in part):
            if not exclusion_broken_by(plan, endpoint):
                plan.add(Endpoint, **endpoint.model_dump(exclude={"id"}))
    tidy(plan)


def _setup_task(desk: Desk) -> Task | None:
    """A new project starts with a task that follows from its stack, so code writes it."""
    plan = desk.plan
    setup = next((task for task in plan.tasks if not task.requirements), None)
    is_new = not plan.tasks or (desk.baseline and desk.baseline.language != plan.language)
    if setup or plan.codebase or plan.language not in LANGUAGES or not is_new:
        return setup
    manifest, stack = LANGUAGES[plan.language].manifest, ", ".join(technology.name for technology in plan.stack)
    title, detail = (
        "Set up the project",
        f"Create the listed files, and declare the dependencies in {manifest}. The stack is {stack}.",
    )
    if not desk.in_english:
        title, detail = f"{plan.title}: {manifest}", stack
    return plan.add(Task, title=title, detail=detail, files=[manifest])


def _write_tasks(desk: Desk, waiting: Sequence[Requirement]) -> None:
    plan, depth = desk.plan, desk.depth
    earlier = [r.id for r in plan.functional() if r not in waiting]
    subjects = []
    for requirement in waiting:
        narrowed: Narrowed = {
            "tasks": between(1, depth.per_requirement),
            **phrases(desk, {"tasks.title": "title", "tasks.how": "detail"}),
            "tasks.files": between(1, 4) if depth.deep else None,
            "tasks.files.": one_of([file.path for file in plan.files]),
            "after": between(0, min(3, len(earlier))) if depth.deep else None,
            "after.": one_of(earlier[-40:]),
        }
        subjects.append(Subject(requirement.id, requirement.text, narrowed=narrowed))
        earlier = [*earlier, requirement.id]
    rows = desk.rows("developer/tasks", Upto.INTERFACE, subjects, TasksRow, 220 if depth.deep else 70)
    last_task = {requirement: task.id for task in plan.tasks for requirement in task.requirements}
    for key, row in rows.items():
        needs = [last_task[other] for other in row.after if other in last_task]
        for note in row.tasks:
            files = [path for said in note.files if (path := relative_path(said))]
            files = files or [file.path for file in plan.files if f" {file.path}" in note.how]
            task = plan.add(Task, title=note.title, detail=note.how, requirements=[key], depends_on=needs, files=files)
            needs, last_task[key] = [task.id], task.id


def _connect_tasks(plan: Plan, setup: Task | None) -> None:
    """Gives a task that has none its component's files, and the last task on those files to wait for."""
    last_on_file: dict[str, str] = {}
    for task in plan.tasks:
        if not task.files:
            owners = {c.id for c in plan.components if set(c.requirements) & set(task.requirements)}
            task.files = [file.path for file in plan.files if file.component in owners][:3]
        if task.requirements:
            if not task.depends_on:
                task.depends_on = [last_on_file[path] for path in task.files if path in last_on_file][:1] or (
                    [setup.id] if setup else []
                )
            last_on_file |= dict.fromkeys(task.files, task.id)
    if setup:
        setup.files = list(dict.fromkeys([*setup.files, *(f.path for f in plan.files if f.path not in last_on_file)]))
