"""The modules that the operations fall into, and from them the components, the data flow and the files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from planroom.plan.contract import ACCOUNT_EFFECTS, RECORD_EFFECTS
from planroom.plan.conventions import conventional_paths, phrase
from planroom.plan.derive.entities import parents
from planroom.plan.derive.sync import Fields, sync
from planroom.plan.model import USER, Component, Endpoint, Entity, File, Flow, Plan
from planroom.plan.names import class_name, identifier, package_name

ENTRY, DATABASE, ACCOUNTS, EVENTS, CORE = "entry", "database", "auth", "events", "core"
_RESERVED: tuple[str, ...] = (
    ENTRY,
    DATABASE,
    ACCOUNTS,
    EVENTS,
    CORE,
    "main",
    "index",
    "lib",
    "doc",
    "screens",
    "manifest",
    "package",
)
_RESERVED += ("api", "broadcast", "console", "credentials", "encoding", "errors", "records", "web")  # a scaffold's own
_EFFECT_ORDER = (*ACCOUNT_EFFECTS, *RECORD_EFFECTS, "custom", "notify", "")


@dataclass
class Module:
    name: str
    entity: Entity | None = None
    operations: list[Endpoint] = field(default_factory=list)


def listed(operations: Sequence[Endpoint]) -> str:
    return ", ".join(operation.operation for operation in operations)


def requirements_of(operations: Sequence[Endpoint]) -> list[str]:
    return sorted({key for operation in operations for key in operation.requirements})


def _parents_first(plan: Plan) -> list[Entity]:
    by_id = {entity.id: entity for entity in plan.tables()}
    graph = {key: [parent.id for parent in parents(plan, entity)] for key, entity in by_id.items()}
    try:
        return [by_id[key] for key in TopologicalSorter(graph).static_order() if key in by_id]
    except CycleError:
        return plan.tables()


def modules(plan: Plan) -> list[Module]:
    """In an order in which each needs only those before it."""
    by_entity: dict[str, Module] = {}
    for entity in _parents_first(plan):
        name = identifier(entity.table, "records")
        while name in _RESERVED or any(module.name == name for module in by_entity.values()):
            name += "_records"
        by_entity[entity.id] = Module(name, entity)
    accounts, core, events = Module(ACCOUNTS), Module(CORE), Module(EVENTS)
    for operation in sorted(plan.operations(), key=lambda operation: _EFFECT_ORDER.index(operation.effect)):
        if operation.effect in ACCOUNT_EFFECTS:
            accounts.operations.append(operation)
        elif operation.effect == "notify":
            events.operations.append(operation)
        else:
            by_entity.get(operation.entity or "", core).operations.append(operation)
    return [module for module in (accounts, *by_entity.values(), core, events) if module.operations]


def derive_components(plan: Plan) -> None:
    found = modules(plan)
    wanted: dict[str, Fields] = {}
    if found:
        wanted[ENTRY] = {"name": phrase(plan, "part.entry"), "responsibility": phrase(plan, f"part.{plan.interface}")}
    for module in found:
        wanted[module.name] = {
            "name": class_name(module.name),
            "responsibility": phrase(plan, "part.module", operations=listed(module.operations)),
            "requirements": requirements_of(module.operations),
        }
    if found and plan.tables():
        wanted[DATABASE] = {"name": class_name(DATABASE), "responsibility": phrase(plan, "part.database")}
    ids = {origin: component.id for origin, component in sync(plan, Component, wanted).items()} | {USER: USER}
    flows: dict[str, Fields] = {}
    for source, target, data in _flows(plan, found):
        flows[f"{source} to {target}"] = {"source": ids[source], "target": ids[target], "data": data}
    sync(plan, Flow, flows)


def _flows(plan: Plan, found: list[Module]) -> list[tuple[str, str, str]]:
    if not found:
        return []
    flows = [(USER, ENTRY, phrase(plan, "flow.request"))]
    for module in found:
        if module.name == ACCOUNTS:
            tables = [entity.table for entity in plan.tables() if any(column.secret for column in entity.columns)]
            flows.append((ENTRY, ACCOUNTS, phrase(plan, "flow.token")))
            flows.append((ACCOUNTS, DATABASE, phrase(plan, "flow.rows", tables=", ".join(tables))))
        elif module.name == EVENTS:
            flows += [(other.name, EVENTS, phrase(plan, "flow.event")) for other in found if other.entity]
            flows.append((EVENTS, USER, phrase(plan, "flow.push")))
        else:
            flows.append((ENTRY, module.name, phrase(plan, "flow.call", operations=listed(module.operations))))
            if module.entity:
                flows.append((module.name, DATABASE, phrase(plan, "flow.rows", tables=module.entity.table)))
    return [*flows, (ENTRY, USER, phrase(plan, "flow.response"))]


def test_part(module: Module) -> str:
    return f"{module.name} tests"


def screen_part(name: str) -> str:
    return f"{name} screen"


def parts(plan: Plan) -> dict[str, str]:
    """Each part that needs a file, with its purpose."""
    found = modules(plan)
    if not found:
        return {}
    purposes = {}
    if not plan.codebase:
        purposes["manifest"] = phrase(plan, "part.manifest")
        for name in ("package", "compiler", f"{plan.interface}_page"):
            if name in (conventional_paths(plan) or {}):
                purposes[name] = phrase(plan, f"part.{name}")
        purposes[ENTRY] = phrase(plan, f"part.{plan.interface}")
    if plan.tables():
        purposes[DATABASE] = phrase(plan, "part.database")
    for module in found:
        purposes[module.name] = phrase(plan, "part.module", operations=listed(module.operations))
        purposes[test_part(module)] = phrase(plan, "part.test", operations=listed(module.operations))
    for screen in plan.screens:
        purposes[screen_part(screen.name)] = screen.shows
    return purposes


def paths(plan: Plan) -> dict[str, str]:
    """The path of each part: the user's, else the convention's, else the model's."""
    found = dict(plan.layout)
    if templates := conventional_paths(plan):
        package = package_name(plan.title)
        found = {part: template.format(package=package, name="") for part, template in templates.items()}
        found[ENTRY] = found.get(f"{plan.interface}_entry", found[ENTRY])
        for module in modules(plan):
            found[module.name] = templates["module"].format(package=package, name=module.name)
            found[test_part(module)] = templates["test"].format(name=module.name)
        for screen in plan.screens:
            name = identifier(screen.name, identifier(screen.id, "screen"))
            found[screen_part(screen.name)] = templates["screen"].format(package=package, name=name)
    found |= {file.origin: file.path for file in plan.files if "path" in plan.pinned.get(file.id, ())}
    return {part: found[part] for part in parts(plan) if part in found}


def derive_files(plan: Plan) -> None:
    purposes = parts(plan)
    components = {component.origin: component.id for component in plan.components}
    existing = set(plan.codebase.files) if plan.codebase else set()
    written = {file.path.lower() for file in plan.files if not file.origin}
    # Where two parts share a file, the later and more particular one describes it.
    owners = {path.lower(): (part, path) for part, path in paths(plan).items() if path.lower() not in written}
    wanted: dict[str, Fields] = {}
    for part, path in owners.values():
        change = "changed" if path in existing else "new"
        wanted[part] = {"path": path, "purpose": purposes[part], "component": components.get(part), "change": change}
    sync(plan, File, wanted)
