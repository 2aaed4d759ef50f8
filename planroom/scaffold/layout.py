"""Which plans `scaffold` writes code for, and the modules and files that their operations fall into."""

from dataclasses import dataclass, field

from planroom.plan.model import Plan
from planroom.plan.names import identifier, package_name
from planroom.plan.technologies import named_in
from planroom.spec.contract import ACCOUNT_EFFECTS, Contract, Endpoint, Entity

ACCOUNTS, EVENTS, CORE = "auth", "events", "core"
OWN_MODULES = "api broadcast console credentials database encoding errors records rules values web".split()
_WRITTEN_FOR = {"server": "FastAPI", "database": "SQLite", "front end": "", "toolkit": ""}
_OTHER_PRODUCTS = {"ui": "an app with screens", "device": "a device"}


@dataclass
class Module:
    name: str
    operations: list[Endpoint] = field(default_factory=list)
    classes: list[Entity] = field(default_factory=list)  # a library's, whose methods are among the operations

    def members(self) -> list[str]:
        functions = [operation.operation for operation in self.operations if not operation.binding]
        return [*(each.name for each in self.classes), *functions]


def why_no_code(plan: Plan) -> str:
    """Why the templates do not fit this plan, or "" if they do."""
    if plan.codebase:
        return "This plan changes existing code"
    if plan.language != "Python" and not plan.is_bare_spec:
        return f"This plan is for {plan.language or 'no language'}"
    if plan.interface in _OTHER_PRODUCTS:
        return f"This plan is for {_OTHER_PRODUCTS[plan.interface]}"
    for known in (known for technology in plan.stack for known in named_in(technology.name)):
        if known.name != _WRITTEN_FOR.get(known.category, known.name):
            return f"This plan is for {known.name}"
    return "" if plan.contract.endpoints else "The spec declares no operation"


def modules(contract: Contract) -> list[Module]:
    """A module's name gives way to that of a function which the package exports."""
    exported = (each.operation for each in contract.endpoints if each.via not in ("http", "command"))
    taken = {*OWN_MODULES, "in_words", "transaction", *exported}

    def new(name: str, suffix: str) -> Module:
        while name in taken:
            name += suffix
        taken.add(name)
        return Module(name)

    accounts, core, events = (new(name, "_module") for name in (ACCOUNTS, CORE, EVENTS))
    by_table = {table.id: new(identifier(table.table, "records"), "_records") for table in contract.tables()}
    core.classes = [entity for entity in contract.entities if entity.kind == "class"]
    for operation in contract.endpoints:
        if operation.effect in ACCOUNT_EFFECTS:
            accounts.operations.append(operation)
        elif operation.effect == "notify":
            events.operations.append(operation)
        else:
            by_table.get(operation.entity or "", core).operations.append(operation)
    return [module for module in (accounts, *by_table.values(), core, events) if module.members()]


def files_for(plan: Plan) -> dict[str, str]:
    """The purpose of each file that a task may name. Empty if `scaffold` writes no code for this plan."""
    if why_no_code(plan):
        return {}
    contract = plan.contract
    own = {"__main__.py": "Starts the program."}
    if any(operation.via == "http" for operation in contract.endpoints):
        own["api.py"] = "The routes."
    if any(entity.kind != "class" for entity in contract.entities):
        own["records.py"] = "The records, values and settings."
    if contract.tables():
        own |= {"schema.sql": "The tables.", "database.py": "Opens SQLite, and reads and writes records."}
    if ruled := [table.name for table in contract.tables() if table.rules]:
        own["rules.py"] = f"The rules that every write must keep: {', '.join(ruled)}."
    own |= {f"{module.name}.py": f"Implements {', '.join(module.members())}." for module in modules(contract)}
    package = package_name(plan.title)
    return {"pyproject.toml": "The project and its packages."} | {f"{package}/{name}": own[name] for name in own}
