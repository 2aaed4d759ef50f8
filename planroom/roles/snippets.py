"""The Developer's code snippets. They are asked for in fences, because models write worse code inside JSON."""

from functools import partial

from planroom.errors import ModelError
from planroom.llm.caller import Unusable
from planroom.llm.fences import FENCE_END, read_fences
from planroom.plan.model import Snippet, Task
from planroom.plan.order import mvp_tasks
from planroom.plan.technologies import language_of_path
from planroom.plan.words import terms
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk


def _read(language: str, text: str) -> str:
    fences = read_fences(text)
    if not fences:
        raise Unusable("it held no code fence")
    return next((fence for fence in fences if fence.language == language.lower()), fences[0]).code


def write(desk: Desk, task: Task, path: str, problem: str = "") -> str | None:
    """Code for a task, or None: a plan without a snippet is still a plan."""
    language, lines = language_of_path(path) or desk.plan.language, desk.depth.snippet_lines
    prompt = desk.prompt(
        "developer/snippet",
        Upto.INTERFACE,
        task.requirements,
        task=task,
        path=path,
        language=language,
        lines=lines,
        problem=problem,
    )
    stop = None if desk.depth.deep else FENCE_END
    try:
        return desk.ask(
            f"snippet for {task.id}", prompt, 15 * lines, partial(_read, language), stop=stop, attempts=2, optional=True
        )
    except ModelError:
        return None


def write_missing(desk: Desk) -> None:
    plan = desk.plan
    if plan.snippets or desk.mending:
        return
    mvp = mvp_tasks(plan)
    chosen: dict[str, Task] = {}
    # The hard parts, as far as code can tell: the MVP tasks with the most to say, one for each file.
    for task in sorted(plan.tasks, key=lambda task: (task.id not in mvp, -len(terms(task.gist())))):
        path = next((path for path in task.files if language_of_path(path)), None)
        if path and task.requirements and len(chosen) < desk.depth.snippets:
            chosen.setdefault(path, task)
    codes = desk.side_by_side([partial(write, desk, task, path) for path, task in chosen.items()])
    for (path, task), code in zip(chosen.items(), codes, strict=True):
        if code:
            plan.add(Snippet, task=task.id, path=path, language=language_of_path(path), code=code)
