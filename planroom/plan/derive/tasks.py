"""The tasks, in an order in which the product runs after each."""

from collections.abc import Sequence

from planroom.plan.conventions import phrase, stack_of
from planroom.plan.derive import layout
from planroom.plan.derive.entities import parents
from planroom.plan.derive.layout import ACCOUNTS, DATABASE, ENTRY, EVENTS, Module
from planroom.plan.derive.sync import Fields, assign, sync
from planroom.plan.model import Endpoint, Plan, Task

SETUP = "setup"
_SETUP_PARTS = ("manifest", "package", "compiler", "ui_page", ENTRY)


def test_tools(plan: Plan) -> list[str]:
    conventions = stack_of(plan.language)
    if not conventions or plan.codebase:
        return plan.test_tools
    for_interface = {"http": conventions.http_test_tools, "ui": conventions.ui_test_tools}
    return conventions.test_tools + for_interface.get(plan.interface, [])


class _Schedule:
    """Tasks by origin, each with the origins of those that it waits for."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.paths = plan, layout.paths(plan)
        self.tasks: dict[str, Fields] = {}
        self.needs: dict[str, list[str]] = {}
        self.rules = plan.rules_by_operation()
        self._builders: dict[str, str] = {}

    def add(
        self,
        origin: str,
        title: str,
        detail: Sequence[str],
        parts: Sequence[str],
        needs: Sequence[str],
        operations: Sequence[Endpoint] = (),
    ) -> None:
        self.needs[origin] = [need for need in dict.fromkeys(needs) if need in self.tasks]
        for operation in operations:
            self._builders.setdefault(operation.operation, origin)
        self.tasks[origin] = {
            "title": title,
            "detail": " ".join(filter(None, detail)),
            "files": list(dict.fromkeys(self.paths[part] for part in parts if part in self.paths)),
            "operations": [operation.operation for operation in operations],
            "requirements": layout.requirements_of(operations),
        }

    def builder_of(self, operation: str) -> str:
        return self._builders.get(operation, "")


def derive(plan: Plan) -> None:
    schedule, modules = _Schedule(plan), layout.modules(plan)
    if modules:
        _add_foundation(schedule)
    for module in modules:
        _add_standard(schedule, module, modules)
    for module in modules:
        _add_custom(schedule, module, modules)
    for screen in plan.screens:
        calls = [operation for name in screen.operations if (operation := plan.operation(name))]
        title = phrase(plan, "task.screen", screen=screen.name)
        needs = [schedule.builder_of(name) for name in screen.operations]
        schedule.add(screen.id, title, [screen.shows], [layout.screen_part(screen.name), ENTRY], needs, calls)
    tasks = sync(plan, Task, schedule.tasks)
    for origin, task in tasks.items():
        assign(plan, task, depends_on=[tasks[need].id for need in schedule.needs[origin]])


def _add_foundation(schedule: _Schedule) -> None:
    plan, paths = schedule.plan, schedule.paths
    has_own_setup = any(not task.origin and not task.requirements for task in plan.tasks)
    if ENTRY in paths and "manifest" in paths and not has_own_setup:
        detail = phrase(
            plan,
            "task.setup_detail",
            stack=", ".join(technology.name for technology in plan.stack),
            manifest=paths["manifest"],
            entry=paths[ENTRY],
            tool=next(iter(test_tools(plan)), "tests"),
        )
        schedule.add(SETUP, phrase(plan, "task.setup"), [detail], _SETUP_PARTS, [])
    if plan.tables():
        detail = phrase(plan, "task.database_detail", tables=", ".join(entity.table for entity in plan.tables()))
        schedule.add(DATABASE, phrase(plan, "task.database"), [detail], [DATABASE], [SETUP])


def _rules(schedule: _Schedule, operations: Sequence[Endpoint]) -> list[str]:
    return [
        phrase(schedule.plan, "task.rule_detail", rule=rule.id, text=rule.text.rstrip(".") + ".")
        for operation in operations
        for rule in schedule.rules[operation.operation]
    ]


def _add_standard(schedule: _Schedule, module: Module, modules: Sequence[Module]) -> None:
    plan, entity = schedule.plan, module.entity
    operations = [operation for operation in module.operations if operation.effect != "custom"]
    if not operations:
        return
    needs = [SETUP, DATABASE, ACCOUNTS]
    title = phrase(plan, "task.module", operations=layout.listed(operations))
    detail = []
    if module.name == ACCOUNTS:
        title, detail = phrase(plan, "task.accounts"), [phrase(plan, "task.accounts_detail")]
    elif module.name == EVENTS:
        detail = [phrase(plan, "task.events_detail")]
        needs += [other.name for other in modules]
    elif entity:
        title = phrase(plan, "task.records", entity=entity.name)
        detail = [phrase(plan, "task.records_detail", table=entity.table)]
        for column in entity.columns:
            if column.filled_by == "caller":
                detail.append(phrase(plan, "task.owner_detail"))
            elif column.filled_by == "random":
                detail.append(phrase(plan, "task.random_detail", column=column.name))
        needs += [other.name for other in modules if other.entity in parents(plan, entity)]
    detail += [*_rules(schedule, operations), *(operation.how for operation in operations)]
    schedule.add(module.name, title, detail, [module.name, layout.test_part(module), ENTRY], needs, operations)


def _add_custom(schedule: _Schedule, module: Module, modules: Sequence[Module]) -> None:
    plan = schedule.plan
    for operation in module.operations:
        if operation.effect != "custom":
            continue
        called = [step.call for rule in schedule.rules[operation.operation] for step in rule.steps]
        named = {parameter.references for parameter in operation.inputs}
        needs = [SETUP, DATABASE, ACCOUNTS, module.name, *map(schedule.builder_of, called)]
        needs += [other.name for other in modules if other.entity and other.entity.id in named]
        title = phrase(plan, "task.module", operations=operation.operation)
        detail = [*_rules(schedule, [operation]), operation.how]
        parts = [module.name, layout.test_part(module), ENTRY]
        schedule.add(f"{operation.operation}()", title, detail, parts, needs, [operation])
