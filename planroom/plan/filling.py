"""Fills in the work that was left unsaid. Each item that this adds has an origin, and nothing written is changed."""

from planroom.plan import amend
from planroom.plan.items import File, Task
from planroom.plan.language import language_of
from planroom.plan.model import Plan
from planroom.spec.contract import Endpoint
from planroom.spec.paths import path_problem

FROM_SPEC, FROM_TASK = "spec", "task"  # origins
_BUILD = {
    "Chinese": "实现 {}",
    "French": "Implémenter {}",
    "German": "{} implementieren",
    "Italian": "Implementare {}",
    "Japanese": "{} を実装する",
    "Portuguese": "Implementar {}",
    "Russian": "Реализовать {}",
    "Spanish": "Implementar {}",
}


def fill_in(plan: Plan) -> None:
    """For a plan whose tasks have been written. Doing it twice changes nothing."""
    _give_operations_to_tasks(plan)
    _add_standard_tasks(plan)
    _give_decisions_to_tasks(plan)
    _give_changes_to_tasks(plan)
    _list_files(plan)


def _unbuilt(plan: Plan) -> list[Endpoint]:
    built = {name for task in plan.tasks for name in task.operations}
    return [operation for operation in plan.contract.endpoints if operation.operation not in built]


def _give_operations_to_tasks(plan: Plan) -> None:
    """An operation that no task names goes to the last task for its requirement, when all that it needs is there."""
    last = {key: task for task in plan.tasks for key in task.requirements}
    for operation in _unbuilt(plan):
        if task := next((last[key] for key in operation.requirements if key in last), None):
            task.operations.append(operation.operation)


def _add_standard_tasks(plan: Plan) -> None:
    """One for each declaration whose operations nothing builds."""
    known = {operation.operation for operation in plan.contract.endpoints}
    for task in (each for each in plan.tasks if each.origin == FROM_SPEC):
        task.operations = [name for name in task.operations if name in known]
    if idle := {task.id for task in plan.tasks if task.origin == FROM_SPEC and not task.operations}:
        amend.remove(plan, idle)
    groups: dict[str, list[Endpoint]] = {}
    for operation in _unbuilt(plan):
        groups.setdefault(operation.declaration, []).append(operation)
    requirements = {requirement.id for requirement in plan.requirements}
    for operations in groups.values():
        names = [operation.operation for operation in operations]
        task = plan.add(
            Task,
            origin=FROM_SPEC,
            title=_BUILD.get(language_of(plan.idea), "Build {}").format(", ".join(names)),
            detail=" ".join(operation.summary for operation in operations),
            operations=names,
            requirements=sorted({key for operation in operations for key in operation.requirements} & requirements),
            depends_on=[task.id for task in plan.tasks[:1]],
        )
        if any(operation.effect == "login" for operation in operations):
            _put_before_what_needs_a_user(plan, task)


def _put_before_what_needs_a_user(plan: Plan, accounts: Task) -> None:
    """Or logging in would be left for after the MVP, where no requirement names it."""
    guarded = {operation.operation for operation in plan.contract.endpoints if operation.access != "public"}
    needy = [task for task in plan.tasks if task is not accounts and guarded.intersection(task.operations)]
    accounts.depends_on = [task.id for task in plan.tasks[:1] if not (task.depends_on or task in (accounts, *needy))]
    for task in needy:
        task.depends_on.append(accounts.id)


def _give_decisions_to_tasks(plan: Plan) -> None:
    """A decision that no task names goes to the first task for a requirement that it serves."""
    named = {key for task in plan.tasks for key in task.decisions}
    first = {key: task for task in reversed(plan.tasks) for key in task.requirements}
    for decision in plan.decisions:
        task = next((first[key] for key in decision.requirements if key in first), None)
        if task and decision.id not in named:
            task.decisions.append(decision.id)


def _give_changes_to_tasks(plan: Plan) -> None:
    """A changed file that no task names goes to the first task for a requirement that the change serves."""
    named = {path for task in plan.tasks for path in task.files}
    first = {key: task for task in reversed(plan.tasks) for key in task.requirements}
    for change in plan.code_changes if plan.tasks else ():
        if change.path not in named and not path_problem(change.path):
            next((first[key] for key in change.requirements if key in first), plan.tasks[0]).files.append(change.path)
            named.add(change.path)


def _list_files(plan: Plan) -> None:
    used = {path: task.title for task in reversed(plan.tasks) for path in task.files}
    used |= {snippet.path: "" for snippet in plan.snippets if snippet.path not in used}
    plan.drop({file.id for file in plan.files if file.origin == FROM_TASK and file.path not in used})
    listed, existing = {file.path for file in plan.files}, plan.existing_paths()
    for path in sorted(used.keys() - listed):
        if not path_problem(path):
            change = "changed" if path in existing else "new"
            plan.add(File, origin=FROM_TASK, path=path, purpose=used[path], change=change)
