"""The Developer lays out the files and the tasks, writes code for the hard parts and a test for each rule, and
mends what a review sends back."""

from collections.abc import Mapping, Sequence
from typing import Any

from planroom.llm.budget import Prompt
from planroom.llm.fences import read_fences
from planroom.llm.forms import Text, Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import Stage, errors
from planroom.plan.filling import fill_in
from planroom.plan.items import File, Requirement, Snippet, Task
from planroom.plan.model import Plan
from planroom.plan.order import traces
from planroom.plan.technologies import language_of_path
from planroom.roles import faults, repair, testing
from planroom.roles.context import Subject, TurnContext, limits, span
from planroom.roles.views import Upto
from planroom.scaffold.layout import files_for

_TASK_TOKENS, _LARGE_TASK_TOKENS, _SNIPPET_TOKENS, _MOST_FILES = 130, 260, 600, 5
_MOST_PLACED = 30
_OF_THE_WORK = ("T", "F-", "SN-")


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    if turn.faults:
        faults.answer(turn)
    is_first = not plan.tasks
    for _ in range(2):  # the second time, for what the tasks so far have left out
        links = traces(plan)
        waiting = [each for each in plan.functional() if not links[each.id].tasks]
        turn.in_batches(waiting, turn.profile.requirements_a_call, lambda batch: _tasks(turn, batch))
    if plan.tasks:
        fill_in(plan)
        _place_decisions(turn)
    testing.write_tests(turn)
    if is_first and plan.tasks and turn.profile.snippets:
        turn.tried(lambda: _snippets(turn))
    if not turn.faults:
        own = [each for each in errors(plan, Stage.IMPLEMENTATION) if each.item.startswith(_OF_THE_WORK)]
        repair.mend(turn, repair.notes_from(plan, (each for each in own if not each.line)))
    if plan.tasks:
        fill_in(plan)


def _task_form(turn: TurnContext) -> Type:
    plan, is_linked = turn.plan, turn.profile.reads_the_notation
    ids = [each.id for each in (*plan.requirements, *(plan.decisions if is_linked else ()))]
    fields = {"title": Text, "detail": Text, "files": some(Text, 1, _MOST_FILES), "done_when": Text}
    fields["serves"] = some(choice(ids), 0, len(ids))
    operations = [each.operation for each in plan.contract.endpoints]
    if is_linked and operations:
        fields["operations"] = (some(choice(operations), 0, len(operations)), [])
    if is_linked:
        fields["after"] = (some(int, 0, _MOST_FILES), [])
    return form("Task", **fields)


def _tasks(turn: TurnContext, batch: Sequence[Requirement]) -> None:
    plan, ids, is_linked = turn.plan, [each.id for each in batch], turn.profile.reads_the_notation
    most = len(batch) + (0 if plan.tasks else 2) + 3 * is_linked
    files: Type = (some(form("File", path=Text, purpose=Text), 0, 3 * most * is_linked), [])
    reply = form("Work", files=files, tasks=some(_task_form(turn), 1, most))
    values = {"features": batch, "first": not plan.tasks, "files": [file.path for file in plan.files]}
    values["scaffolded"] = files_for(plan)
    prompt = turn.about_plan("developer/tasks", Upto.TASKS, focus=ids, **values)
    tokens = most * (_LARGE_TASK_TOKENS if is_linked else _TASK_TOKENS)
    said = turn.form(f"tasks for {span(ids)}", prompt, reply, tokens, **limits(batch))
    existing = set(plan.codebase.files if plan.codebase else ())
    for file in said.files:
        if all(file.path != other.path for other in plan.files):
            plan.add(File, path=file.path, purpose=file.purpose, change="changed" if file.path in existing else "new")
    added: list[Task] = []
    for task in said.tasks:
        added.append(_add_task(plan, task, added))
    if len(batch) == 1 and not any(ids[0] in task.requirements for task in added):
        added[-1].requirements.append(ids[0])


def _add_task(plan: Plan, said: Any, added: Sequence[Task]) -> Task:
    """A task that names none to wait for follows the one before it."""
    after = [added[number - 1].id for number in getattr(said, "after", ()) if 0 < number <= len(added)]
    decisions = {decision.id for decision in plan.decisions}
    return plan.add(
        Task,
        title=said.title,
        detail=said.detail,
        done_when=said.done_when,
        files=list(dict.fromkeys(said.files)),
        requirements=[key for key in dict.fromkeys(said.serves) if key not in decisions],
        decisions=[key for key in dict.fromkeys(said.serves) if key in decisions],
        operations=list(dict.fromkeys(getattr(said, "operations", ()))),
        depends_on=after or [task.id for task in plan.tasks[-1:]],
    )


def _place_decisions(turn: TurnContext) -> None:
    plan, links = turn.plan, traces(turn.plan)
    tasks = {task.id: task for task in plan.tasks}
    waiting = {each.id: each for each in plan.decisions if each.by == "architect" and not links[each.id].tasks}

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("developer/placing", Upto.TASKS, subjects=batch)

    subjects = [Subject(key, choice(tasks), f"{key} {each.question}") for key, each in waiting.items()]
    for key, task in turn.each("tasks", subjects, prompt, 12, _MOST_PLACED).items():
        tasks[task].decisions.append(key)
        waiting[key].requirements = waiting[key].requirements or list(tasks[task].requirements)


def _snippets(turn: TurnContext) -> None:
    plan, most = turn.plan, turn.profile.snippets
    prompt = turn.about_plan("developer/snippets", Upto.TASKS, tasks=plan.tasks, most=most)
    for fence in turn.ask("hard parts", prompt, _SNIPPET_TOKENS * most, read_fences, **OPTIONAL):
        own = [task for task in plan.tasks if fence.path in task.files] or plan.tasks
        task = next((each for each in plan.tasks if each.id == fence.language.upper()), own[0])
        path = fence.path or next(iter(task.files), "")
        if path:
            plan.add(
                Snippet, task=task.id, path=path, language=language_of_path(path) or plan.language, code=fence.code
            )
