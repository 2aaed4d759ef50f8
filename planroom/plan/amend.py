"""Changes to a plan that code carries out. Each leaves the other items and their IDs as they were."""

import ast
from collections.abc import Collection, Iterable
from typing import Any

from planroom.errors import UsageError
from planroom.plan.items import (
    GIVEN,
    Ask,
    CodeChange,
    Component,
    Decision,
    Declaration,
    Detail,
    Fate,
    Requirement,
    Suggestion,
    Task,
)
from planroom.plan.model import Plan
from planroom.spec.contract import ACCOUNT_EFFECTS, Endpoint
from planroom.spec.printing import docstring_text, shorthand_text

_SUPPORTING = ("class", "refusal")


def _heading(plan: Plan) -> str:
    return docstring_text(plan.title, plan.summary)


def keep_heading(before: Plan, plan: Plan) -> None:
    """A spec opens with the plan's title and summary, unless someone has written it another opening."""
    own = next((each.text for each in plan.declarations() if each.kind == "docstring"), None)
    if (plan.components or own) and plan.title and own in (None, _heading(before)) and own != _heading(plan):
        plan.declare(_heading(plan))


def operations_of(plan: Plan, requirement_id: str) -> list[Endpoint]:
    return [operation for operation in plan.contract.endpoints if requirement_id in operation.requirements]


def all_but(plan: Plan, kept: Collection[str]) -> set[str]:
    """The functional requirements beyond those kept, their rules, and the login that they need."""
    operations = [operation for key in kept for operation in operations_of(plan, key)]
    rules = {requirement.id for requirement in plan.requirements if requirement.is_rule}
    needed = {*kept, *(key for each in operations for key in each.requirements if key in rules)}
    if any(operation.access != "public" for operation in operations):
        needed |= {
            key for each in plan.contract.endpoints if each.effect in ACCOUNT_EFFECTS for key in each.requirements
        }
    return {requirement.id for requirement in plan.functional()} - needed


def _drop_operation(plan: Plan, operation: Endpoint) -> None:
    """One of several that a declaration gives."""
    shorthand = next((each for each in plan.contract.shorthands if each.declaration == operation.declaration), None)
    if not shorthand or operation.effect not in shorthand.effects:
        raise UsageError(f"{operation.id} is a part of {operation.declaration}. Edit line {operation.line} of spec.py.")
    effects = [effect for effect in shorthand.effects if effect != operation.effect]
    plan.declare(shorthand_text(shorthand.model_copy(update={"effects": effects})), instead_of=shorthand.declaration)


def _written_ids(plan: Plan, ids: Collection[str]) -> set[str]:
    found = set()
    for key in ids:
        operations, source = plan.contract.endpoints, plan.source_of(key)
        operation = next((each for each in operations if each.id == key), None)
        if isinstance(source, Declaration) and source.name in plan.given:
            raise UsageError(f"{key} was given with --spec. To take it out, edit line {source.line} of spec.py.")
        if operation and sum(each.declaration == operation.declaration for each in operations) > 1:
            _drop_operation(plan, operation)
        elif source and (source.id == key or operation):
            found.add(source.id)
        else:
            raise UsageError(f"{key} follows from the spec, and would come back. Drop or change what it follows from.")
    return found


def set_aside(plan: Plan, ids: Collection[str], fate: Fate) -> None:
    """Takes items out of the design. The user's words stay in the plan, as excluded or as later."""
    before = plan.model_copy(deep=True)
    gone, asks = _written_ids(plan, ids), {ask.id: ask for ask in plan.asks}
    gone |= {each.id for each in plan.requirements if each.asks and gone.issuperset(each.asks)}
    remove(plan, gone - asks.keys(), like=before)
    served = {key for operation in plan.contract.endpoints for key in operation.requirements}
    had = {key for operation in before.contract.endpoints for key in operation.requirements}
    remove(plan, {each.id for each in plan.functional() if each.id in had - served})
    kept = plan.by_id()
    lost = [(each.text, each.asks) for each in before.requirements if each.id not in kept]
    for operation in before.contract.endpoints:
        if not plan.contract.operation(operation.operation) and (rest := kept.keys() & set(operation.requirements)):
            lost.append((operation.operation, [key for r in plan.requirements if r.id in rest for key in r.asks]))
    staying = {key for requirement in plan.requirements for key in requirement.asks}
    for key in gone & asks.keys():
        asks[key].fate = fate
    for text, sources in lost:
        own = [asks[key] for key in sources if key in asks]
        for ask in own:
            ask.is_amended, ask.fate = ask.id in staying, ask.fate if ask.id in staying else fate
        if not own or staying & set(sources):  # so that --accept can take up just that part
            own = [plan.add(Ask, text=text, kind="feature", fate=fate)]
        if fate == "excluded":
            plan.out_of_scope = list(dict.fromkeys([*plan.out_of_scope, *(ask.text for ask in own)]))


def names_used(declarations: list[Declaration]) -> set[str]:
    found: set[str] = set()
    for each in declarations:
        try:
            found |= {node.id for node in ast.walk(ast.parse(each.text)) if isinstance(node, ast.Name)} - {each.name}
        except SyntaxError:
            continue
    return found


def _serving_only(
    items: Iterable[CodeChange | Component | Decision | Declaration | Detail | Task], ids: set[str]
) -> set[str]:
    return {item.id for item in items if item.requirements and ids.issuperset(item.requirements)}


def remove(plan: Plan, ids: Collection[str], like: Plan | None = None) -> None:
    """Drops items, and whatever served or used only those. `like` is the plan before any part of this change."""
    before, gone = like or plan.model_copy(deep=True), set(ids)
    gone |= _serving_only([*plan.decisions, *plan.details, *plan.code_changes], gone)
    gone |= _serving_only([*plan.declarations(), *plan.tasks], gone)  # a test may serve one of those decisions
    parts = _serving_only(plan.components, gone)
    gone |= parts if len(parts) < len(plan.components) else set()
    gone |= {snippet.id for snippet in plan.snippets if snippet.task in gone}
    used = {path for task in plan.tasks if task.id not in gone for path in task.files}
    unused = {path for task in plan.tasks if task.id in gone for path in task.files} - used
    changed = {each.path for each in plan.code_changes if each.id not in gone}
    unused = (unused | {each.path for each in plan.code_changes}) - changed
    gone |= {file.id for file in plan.files if file.path in unused}
    paths = {file.path for file in plan.files if file.id in gone}
    gone |= {snippet.id for snippet in plan.snippets if snippet.path in paths}
    needs = {task.id: task.depends_on for task in plan.tasks}
    for task in plan.tasks:
        task.files = [path for path in task.files if path not in paths]
        task.depends_on = _surviving(task.depends_on, needs, gone)
    plan.drop(gone)
    drop_what_used_operations(before, plan)


def forget_lost_operations(plan: Plan) -> None:
    contract = plan.contract
    for task in plan.tasks:
        task.operations = [name for name in task.operations if contract.operation(name)]


def forget_lost_parts(before: Plan, plan: Plan) -> None:
    """The links to a part go with it. A name that is no part's would be drawn as an outside service."""
    lost = {part.name for part in before.components} - {part.name for part in plan.components}
    for part in plan.components:
        part.talks_to = [name for name in part.talks_to if name not in lost]
    touched = [flow for flow in plan.flows if any(lost & {hop.source, hop.target} for hop in flow.steps)]
    for flow in touched:
        flow.steps = [hop for hop in flow.steps if not lost & {hop.source, hop.target}]
    plan.drop({flow.id for flow in touched if not flow.steps})


def drop_what_used_operations(before: Plan, plan: Plan) -> None:
    contract = plan.contract
    lost = {each.operation for each in before.contract.endpoints if not contract.operation(each.operation)}
    if not lost:
        return
    forget_lost_operations(plan)
    plan.drop({case.id for case in before.contract.tests if any(step.call in lost for step in case.flat_steps())})
    needed_before = names_used(before.declarations())
    while True:
        declarations = plan.declarations()
        unneeded = needed_before - names_used(declarations)
        unneeded -= {word.strip(".,;:`") for each in plan.contract.endpoints for word in each.summary.split()}
        unneeded -= {plan.contract.refusal(each.code).name for op in plan.contract.endpoints for each in op.errors}
        supporting = [each for each in declarations if each.kind in _SUPPORTING and not each.requirements]
        stale = {each.id for each in supporting if each.name in unneeded and each.name not in plan.given}
        if not stale:
            return
        plan.drop(stale)


def _surviving(wanted: list[str], needs: dict[str, list[str]], gone: set[str]) -> list[str]:
    """Dependencies, with each dropped task replaced by its own."""
    pending, seen = list(wanted), list[str]()
    while pending:
        if (task_id := pending.pop(0)) not in seen:
            seen.append(task_id)
            pending += needs.get(task_id, []) if task_id in gone else []
    return [task_id for task_id in seen if task_id not in gone]


def move_file(plan: Plan, old: str, new: str) -> None:
    for task in plan.tasks:
        task.files = list(dict.fromkeys(new if path == old else path for path in task.files))
    for snippet in plan.snippets:
        snippet.path = new if snippet.path == old else snippet.path


def rewrite_change(plan: Plan, change: CodeChange, fields: dict[str, Any]) -> None:
    """If it moves to another file, and no change is left in the old one, the tasks move with it."""
    old = change.path
    vars(change).update(vars(CodeChange(id=change.id, **fields)))
    if all(each.path != old for each in plan.code_changes):
        move_file(plan, old, change.path)
        plan.drop({file.id for file in plan.files if file.path == old})


def add_feature(plan: Plan, words: str) -> Ask:
    """The PM turns it into requirements."""
    return plan.add(Ask, text=words, kind="feature")


def accept(plan: Plan, key: str) -> None:
    """A suggestion, or something left for later, becomes a requirement that is still to be designed."""
    item = plan.by_id().get(key)
    if isinstance(item, Suggestion):
        ask = add_feature(plan, item.text)
        plan.drop({key})
    elif isinstance(item, Ask) and item.fate != "wanted":
        ask, ask.kind, ask.fate = item, "feature", "wanted"
        plan.out_of_scope = [entry for entry in plan.out_of_scope if entry not in (ask.text, *ask.rules_out)]
        ask.rules_out = []
    else:
        raise UsageError(f"{key} is in the plan already. --accept takes a suggestion, or an ask that is not wanted.")
    plan.add(Requirement, text=ask.text, asks=[ask.id])


def note_amended_asks(before: Plan, plan: Plan) -> None:
    """So that the Reviewer does not hold the plan to words that the user has taken back."""
    now = {requirement.id: requirement.text for requirement in plan.requirements}
    amended = {key for each in before.requirements if now.get(each.id) != each.text for key in each.asks}
    for ask in plan.asks:
        ask.is_amended = ask.is_amended or (ask.id in amended and ask.fate == "wanted")


def clear_design(plan: Plan, but: Collection[str] = ()) -> None:
    """For a change that every part follows from, such as the language. The spec and the user's answers stay."""
    design = [*plan.stack, *plan.components, *plan.flows, *plan.deployment]
    design += [each for each in plan.details if each.origin != GIVEN]
    design += [*plan.code_changes, *plan.carryovers]
    work = [*plan.files, *plan.tasks, *plan.snippets, *(each for each in plan.decisions if each.by == "architect")]
    ids = {item.id for item in (*design, *work)}.difference(but)
    plan.drop(ids | _serving_only(plan.declarations(), ids))
    plan.approach, plan.test_strategy, plan.test_tools, plan.acceptance = "", "", [], []
