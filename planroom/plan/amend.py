"""Changes to a plan that code carries out. Each leaves the other items and their IDs as they were."""

from collections.abc import Collection

from planroom.errors import UsageError
from planroom.plan.contract import ACCOUNT_EFFECTS
from planroom.plan.datatypes import REDIRECT
from planroom.plan.model import (
    Ask,
    Case,
    Component,
    Endpoint,
    Entity,
    Fate,
    Interface,
    Item,
    Plan,
    Requirement,
    Rule,
    Suggestion,
    Task,
)
from planroom.plan.technologies import named_in

NARROWED = "scope"  # in Plan.pinned: the user took a part of this item away, so nobody may put it back


def is_narrowed(plan: Plan, item_id: str) -> bool:
    return NARROWED in plan.pinned.get(item_id, ())


def operations_of(plan: Plan, requirement_id: str) -> list[Endpoint]:
    return [operation for operation in plan.operations() if requirement_id in operation.requirements]


def _sources(plan: Plan, item: Item) -> set[str]:
    """The written items that have to go for this one to go."""
    if isinstance(item, Ask):
        return {item.id, *(r.id for r in plan.requirements if r.asks == [item.id])}
    if isinstance(item, Entity) and not item.origin:
        return {item.id, *(each.id for each in plan.operations() if each.entity == item.id and not each.origin)}
    if isinstance(item, Task) and item.origin and item.operations:
        return {each.id for each in plan.operations() if each.operation in item.operations and not each.origin}
    return set() if item.origin and not isinstance(item, Rule) else {item.id}


def to_remove(plan: Plan, ids: Collection[str]) -> set[str]:
    """The IDs, the requirements that they leave with no operation, and the rules that are left with none."""
    known, gone = plan.by_id(), set[str]()
    for key in ids:
        if not (sources := _sources(plan, known[key])):
            needs = ", ".join(getattr(known[key], "requirements", [])) or "the rest of the plan"
            raise UsageError(f"{key} follows from {needs}, and would come back. Drop or change that instead.")
        gone |= sources
    rules = _rules(plan)
    for operation in plan.operations():
        features = set(operation.requirements) - rules or set(operation.requirements)
        if not operation.origin and features <= gone:
            gone.add(operation.id)
    for requirement in plan.functional():
        own = {each.id for each in operations_of(plan, requirement.id) if not each.origin}
        if own and own <= gone:
            gone.add(requirement.id)
    return gone | {key for rule in plan.rules if rule.id in gone and not rule.assumed for key in rule.requirements}


def _rules(plan: Plan) -> set[str]:
    return {requirement.id for requirement in plan.requirements if requirement.is_rule}


def all_but(plan: Plan, kept: Collection[str]) -> set[str]:
    """The functional requirements beyond those kept, their rules, and the login that they need."""
    operations = [operation for key in kept for operation in operations_of(plan, key)]
    needed = {*kept, *(key for each in operations for key in each.requirements if key in _rules(plan))}
    if any(operation.access != "public" for operation in operations):
        needed |= {key for each in plan.operations() if each.effect in ACCOUNT_EFFECTS for key in each.requirements}
    return {requirement.id for requirement in plan.functional()} - needed


def set_aside(plan: Plan, ids: Collection[str], fate: Fate) -> None:
    """Takes items out of the design. The user's words stay in the plan, as excluded or as later."""
    gone = to_remove(plan, ids)
    staying = {key for requirement in plan.requirements if requirement.id not in gone for key in requirement.asks}
    lost = [(r.text, r.asks) for r in plan.requirements if r.id in gone]
    for operation in plan.operations():
        if operation.id in gone and (narrowed := set(operation.requirements) - gone):
            lost.append((operation.operation, []))
            for key in narrowed:
                plan.pin(key, NARROWED)
    asks = {ask.id: ask for ask in plan.asks}
    for key in gone & asks.keys():
        asks[key].fate = fate
    for text, sources in lost:
        for key in set(sources) & asks.keys():
            if key in staying:
                plan.pin(key, NARROWED)
            else:
                asks[key].fate = fate
        if fate == "excluded":
            plan.out_of_scope = list(dict.fromkeys([*plan.out_of_scope, text]))
        elif not sources or staying & set(sources):
            plan.add(Ask, text=text, kind="feature", fate=fate)
    remove(plan, gone - asks.keys())


def remove(plan: Plan, ids: set[str]) -> None:
    """Drops items, and the written ones that served only those. Deriving then drops the rest."""
    gone = set(ids)
    serving: list[Component | Task | Case] = [*plan.components, *plan.tasks, *plan.tests]
    gone |= {i.id for i in serving if not i.origin and i.requirements and gone.issuperset(i.requirements)}
    used = {path for task in plan.tasks if task.id not in gone and task.requirements for path in task.files}
    gone |= {file.id for file in plan.files if file.component in gone and file.path not in used}
    paths = {file.path for file in plan.files if file.id in gone}
    gone |= {snippet.id for snippet in plan.snippets if snippet.path in paths}
    needs = {task.id: task.depends_on for task in plan.tasks}
    for task in plan.tasks:
        task.files = [path for path in task.files if path not in paths]
        task.depends_on = _surviving(task.depends_on, needs, gone)
    called = {operation.operation for operation in plan.operations() if operation.id in gone}
    for rule in plan.rules:
        if any(step.call in called for step in rule.steps):
            rule.steps = []
    plan.drop(gone)


def _surviving(wanted: list[str], needs: dict[str, list[str]], gone: set[str]) -> list[str]:
    """Dependencies, with each dropped task replaced by its own."""
    pending, seen = list(wanted), list[str]()
    while pending:
        if (task_id := pending.pop(0)) not in seen:
            seen.append(task_id)
            pending += needs.get(task_id, []) if task_id in gone else []
    return [task_id for task_id in seen if task_id not in gone]


def add_feature(plan: Plan, words: str) -> Ask:
    """The PM turns it into requirements."""
    return plan.add(Ask, text=words, kind="feature")


def accept(plan: Plan, key: str) -> None:
    """A suggestion, or something left for later, becomes a requirement that is still to be designed."""
    item = plan.by_id()[key]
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


def reword(plan: Plan, requirement: Requirement, text: str) -> None:
    requirement.text = text
    for key in requirement.asks:
        plan.pin(key, NARROWED)


def make_public(plan: Plan, requirement_id: str) -> None:
    for operation in operations_of(plan, requirement_id):
        if operation.changes_data and operation.entity:
            raise UsageError(
                f"{operation.operation} changes a record, and every record has an owner, so it needs a login. "
                "To open it to anyone, drop the login."
            )
        operation.access = "public"
        plan.pin(operation.id, "access")
    if not operations_of(plan, requirement_id):
        raise UsageError(f"{requirement_id} has no operation whose access could change.")


def switch_interface(plan: Plan, interface: Interface) -> set[str]:
    """Returns the requirements whose design only suited the old interface."""
    plan.interface, plan.layout = interface, {}
    suits = {"server": "http", "front end": "ui", "toolkit": "ui"}

    def is_unsuited(name: str) -> bool:
        return any(suits.get(known.category, interface) != interface for known in named_in(name))

    for ask in plan.asks:
        if ask.kind == "technology" and is_unsuited(ask.text):
            ask.fate = "excluded"
    stale: list[Item] = [each for each in plan.stack if is_unsuited(each.name)]
    stale += plan.screens if interface != "ui" else []
    plan.drop({item.id for item in stale})
    for operation in plan.operations():
        plan.pinned[operation.id] = [f for f in plan.pinned.get(operation.id, ()) if f not in ("name", "method")]
    plan.pinned = {key: fields for key, fields in plan.pinned.items() if fields}
    only_http = (each for each in plan.operations() if each.effect == "notify" or each.returns == REDIRECT)
    return {key for operation in only_http for key in operation.requirements} if interface != "http" else set()
