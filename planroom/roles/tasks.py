"""The Developer's tasks. A large model lays out the work itself, and a smaller one writes a task for each feature."""

from collections.abc import Mapping, Sequence
from typing import Any

from planroom.llm.briefing import block, line
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, form, some, steered
from planroom.plan.items import File, Requirement, Task
from planroom.plan.model import Plan
from planroom.plan.order import traces
from planroom.plan.technologies import LANGUAGES
from planroom.roles.context import Subject, TurnContext, limits, span
from planroom.roles.views import Upto
from planroom.scaffold.layout import files_by_operation, files_for

_TITLE_TOKENS, _TASK_TOKENS, _LARGE_TASK_TOKENS = 20, 150, 260
_MOST_FILES, _MOST_FILES_OF_A_FEATURE, _SPARE_TASKS, _MOST_PLACED = 5, 2, 3, 30
_START, _START_NOTE = "the start", "The project is set up, with its libraries, settings and any tables, and starts."
_PATH = steered("^[A-Za-z0-9_./-]+$")  # or a smaller model gives the commands that make the files


def write(turn: TurnContext) -> None:
    """For each requirement that has none."""
    plan = turn.plan
    for _ in range(2):  # the second time, for what the tasks so far have left out
        links = traces(plan, with_tests=False)
        waiting = [each for each in plan.functional() if not links[each.id].tasks]
        if turn.profile.reads_the_notation:
            turn.in_batches(waiting, turn.profile.requirements_a_call, lambda batch: _lay_out(turn, batch))
        else:
            _one_for_each_feature(turn, waiting)


def _task_form(most_files: int, path: Type = Text, **more: Type) -> Type:
    files = {"files": some(path, 1, most_files)} if most_files else {}
    return form("Task", title=Text, detail=Text, **files, done_when=Text, **more)


def _lay_out(turn: TurnContext, batch: Sequence[Requirement]) -> None:
    plan, ids = turn.plan, [each.id for each in batch]
    known = [each.id for each in (*plan.requirements, *plan.decisions)]
    links: dict[str, Type] = {"serves": some(choice(known), 0, len(known))}
    if operations := [each.operation for each in plan.contract.endpoints]:
        links["operations"] = (some(choice(operations), 0, len(operations)), [])
    links["after"] = (some(int, 0, _MOST_FILES), [])
    most = len(batch) + _SPARE_TASKS + (0 if plan.tasks else 2)
    files: Type = (some(form("File", path=Text, purpose=Text), 0, 3 * most), [])
    reply = form("Work", files=files, tasks=some(_task_form(_MOST_FILES, **links), 1, most))
    values = {"features": batch, "first": not plan.tasks, "files": [file.path for file in plan.files]}
    prompt = turn.about_plan("developer/tasks", Upto.TASKS, focus=ids, scaffolded=files_for(plan), **values)
    said = turn.form(f"tasks for {span(ids)}", prompt, reply, most * _LARGE_TASK_TOKENS, **limits(batch))
    for file in said.files:
        _list_file(plan, file.path, file.purpose)
    added: list[Task] = []
    for task in said.tasks:
        after = [added[number - 1].id for number in task.after if 0 < number <= len(added)]
        added.append(_add(plan, task, task.serves, after))
    if len(batch) == 1 and not any(ids[0] in task.requirements for task in added):
        added[-1].requirements.append(ids[0])


def _one_for_each_feature(turn: TurnContext, waiting: Sequence[Requirement]) -> None:
    """Left to divide the work, a smaller model builds everything in its first task, and then again in the others."""
    plan, scaffolded = turn.plan, files_for(turn.plan)
    features: dict[tuple[str, ...] | str, list[Requirement]] = {}
    for each in waiting:
        operations = tuple(own.operation for own in plan.contract.endpoints if each.id in own.requirements)
        features.setdefault(operations or each.id, []).append(each)
    served = {own[0].id: [each.id for each in own] for own in features.values()}
    changed, most_files = [each.path for each in plan.code_changes], 0 if scaffolded else _MOST_FILES_OF_A_FEATURE
    answer, subjects = _task_form(most_files, choice(changed) if changed else _PATH), []
    for shared, own in features.items():
        names = f" ({', '.join(_as_built(plan, name) for name in shared)})" if isinstance(shared, tuple) else ""
        subjects.append(Subject(own[0].id, answer, " ".join(each.text for each in own) + names))
    if subjects and not (plan.tasks or scaffolded or plan.codebase):
        served[_START] = []
        subjects.insert(0, Subject(_START, answer, _START_NOTE))
    language = LANGUAGES.get(plan.language)
    ending = f".{language.extensions[0]}" if language else ""  # a small model copies that of the example's files
    stack = f"It is written in {', with '.join([plan.language, *(each.name for each in plan.stack)])}."

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        files = [file.path for file in plan.files]
        values = {"subjects": batch, "scaffolded": scaffolded, "files": files, "ending": ending}
        if not turn.code:
            return turn.prompt("developer/feature tasks", *turn.background, [stack], **values)
        focus = [key for each in batch.values() for key in served[each.id]]
        return turn.about_plan("developer/feature tasks", Upto.TASKS, focus=focus, **values)

    homes = files_by_operation(plan) if scaffolded else {}
    for key, said in turn.each("tasks", subjects, prompt, _TASK_TOKENS, turn.profile.requirements_a_call).items():
        task = _add(plan, said, served[key])
        if scaffolded:
            paths = (homes[each.operation] for each in plan.contract.endpoints if key in each.requirements)
            task.files = list(dict.fromkeys(paths))
            for path in task.files:
                _list_file(plan, path, scaffolded[path])


def _as_built(plan: Plan, name: str) -> str:
    """With what it does, or a smaller model's task makes it do something else."""
    operation = next(each for each in plan.contract.endpoints if each.operation == name)
    does = operation.summary.partition("\n")[0] if operation.effect == "custom" else ""
    return f"{name}: {does}" if does else name


def _list_file(plan: Plan, path: str, purpose: str) -> None:
    if all(path != other.path for other in plan.files):
        is_there = path in plan.existing_paths()
        plan.add(File, path=path, purpose=purpose, change="changed" if is_there else "new")


def _add(plan: Plan, said: Any, serves: Sequence[str], after: Sequence[str] = ()) -> Task:
    """A task that names none to wait for follows the one before it."""
    decisions = {decision.id for decision in plan.decisions}
    return plan.add(
        Task,
        title=said.title,
        detail=said.detail,
        done_when=said.done_when,
        files=list(dict.fromkeys(getattr(said, "files", ()))),
        requirements=[key for key in dict.fromkeys(serves) if key not in decisions],
        decisions=[key for key in dict.fromkeys(serves) if key in decisions],
        operations=list(dict.fromkeys(getattr(said, "operations", ()))),
        depends_on=list(after) or [task.id for task in plan.tasks[-1:]],
    )


def place_decisions(turn: TurnContext) -> None:
    """Given IDs, a smaller model pairs the first with the first. Asked one at a time, it always picks the first."""
    plan, links, is_large = turn.plan, traces(turn.plan, with_tests=False), turn.profile.reads_the_notation
    tasks = {task.id if is_large else task.title: task for task in plan.tasks}
    waiting = {each.id: each for each in plan.decisions if each.by == "architect" and not links[each.id].tasks}

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        if turn.profile.works_from_the_design:
            return turn.about_plan("developer/placing", Upto.TASKS, subjects=batch)
        # The whole plan takes a small model half a minute to read, and it places them no better.
        shown = [block("DECISIONS", map(line, waiting.values()))], [block("TASKS", tasks)]
        return turn.about_plan("developer/placing", Upto.IDEA, *shown, subjects=batch)

    subjects = [Subject(key, choice(tasks), f"{key} {each.question}") for key, each in waiting.items()]
    for key, task in turn.each("tasks", subjects, prompt, _TITLE_TOKENS, _MOST_PLACED).items():
        tasks[task].decisions.append(key)
        waiting[key].requirements = waiting[key].requirements or list(tasks[task].requirements)
