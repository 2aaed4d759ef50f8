"""Which plans `scaffold` writes code for, and the files that their tasks may name."""

from planroom.plan.model import Plan
from planroom.plan.technologies import named_in
from planroom.scaffold.python import Names
from planroom.scaffold.stubs import stubs_of

_WRITTEN_FOR = {"server": ["FastAPI"], "database": ["SQLite", "PostgreSQL"], "front end": [], "toolkit": []}
_OTHER_PRODUCTS = {"ui": "an app with screens", "device": "a device"}
_PURPOSES = {
    "operation": "Implements {}.",
    "class": "Implements {}.",
    "check": "The rules of {}.",
    "rule": "The rules that every write of a {} must keep.",
    "preparation": "Tidies the texts of a {} before it is saved.",
    "schedule": "Says when {} is due.",
    "listener": "Connects the handlers to their outside events.",
    "identification": "Says whose a token is.",
}


def why_no_code(plan: Plan) -> str:
    """Why the templates do not fit this plan, or "" if they do."""
    if plan.codebase:
        return "This plan changes existing code"
    if plan.language != "Python" and not plan.is_bare_spec:
        return f"This plan is for {plan.language or 'no language'}"
    if plan.interface in _OTHER_PRODUCTS:
        return f"This plan is for {_OTHER_PRODUCTS[plan.interface]}"
    for known in (known for technology in plan.stack for known in named_in(technology.name)):
        if known.name not in _WRITTEN_FOR.get(known.category, [known.name]):
            return f"This plan is for {known.name}"
    return "" if plan.contract.endpoints else "The spec declares no operation"


def files_for(plan: Plan) -> dict[str, str]:
    """The purpose of each file that a task may name. Empty if `scaffold` writes no code for this plan."""
    if why_no_code(plan):
        return {}
    names = Names(plan)
    own = {"generated/operations.py": "Generated from spec.py: the standard operations, and who may call what."}
    if any(entity.kind != "class" for entity in plan.contract.entities):
        own["generated/models.py"] = "Generated from spec.py: the tables, values and settings."
    if "http" in names.vias:
        own["extras.py"] = "Adds to the FastAPI app whatever the spec cannot say."
    found = {"pyproject.toml": "The project and its packages."} | {f"{names.package}/{name}": own[name] for name in own}
    return found | {stub.path: _PURPOSES[stub.kind].format(stub.subject) for stub in stubs_of(names)}


def files_by_operation(plan: Plan) -> dict[str, str]:
    """Where `scaffold` puts each: in its stub, or else with the generated ones."""
    names = Names(plan)
    stubs = {stub.subject: stub.path for stub in stubs_of(names) if stub.kind in ("operation", "class")}
    generated = f"{names.package}/generated/operations.py"
    return {each.operation: stubs.get(each.operation.partition(".")[0], generated) for each in plan.contract.endpoints}
