"""The given spec as the roles read it, and what a reply may not do to it."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from planroom.llm.briefing import block
from planroom.llm.budget import estimate
from planroom.llm.prompts import has_template, render
from planroom.llm.replies import Unusable
from planroom.plan.items import Declaration
from planroom.plan.model import Plan
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.printing import signature_text
from planroom.spec.signing import known_of_a_user
from planroom.spec.source import split
from planroom.spec.types import type_of
from planroom.text import shorten

_OF_THE_WINDOW, _LONGEST_GIST = 0.35, 100


def outline_of(operation: Endpoint) -> str:
    gist = shorten(operation.summary.partition("\n")[0], _LONGEST_GIST)
    return f"{operation.operation} ({operation.signature()}) {gist}".strip()


def given_operations(plan: Plan) -> list[Endpoint]:
    given = set(plan.given)
    return [each for each in plan.contract.endpoints if each.declaration in given]


def _records_of(contract: Contract, operations: Iterable[Endpoint]) -> set[str]:
    """Those that they take or give, at any depth."""
    found: set[str] = set()
    pending = [kind for each in operations for kind in (each.returns, *(own.type for own in each.inputs))]
    for text in pending:
        for record in filter(None, (contract.record(part.name) for part in type_of(text).walk())):
            pending += [] if record.name in found else [column.type for column in record.columns]
            found.add(record.name)
    return found


def _texts(plan: Plan, declarations: Iterable[Declaration]) -> Iterator[str]:
    contract, standard = plan.contract, dict[str, str]()
    for each in (each for each in contract.endpoints if each.origin):
        line = f"\n# {each.signature()}: {signature_text(contract, each)}"
        standard[each.declaration] = standard.get(each.declaration, "") + line
    return (f"# {each.id}\n{each.text}{standard.get(each.name, '')}" for each in declarations)


def _in_full(plan: Plan, focus: Collection[str]) -> Iterator[tuple[str, Iterable[str]]]:
    given, operations = set(plan.given), given_operations(plan)
    own = [each for each in plan.declarations() if each.name in given and each.kind not in ("test", "import")]
    yield "", _texts(plan, own)
    if part := [each for each in operations if each.id in focus or not set(each.requirements).isdisjoint(focus)]:
        names = {"api()", "accounts()", *(each.declaration for each in part), *_records_of(plan.contract, part)}
        yield " (in part)", _texts(plan, (each for each in own if each.name in names or each.id in focus))


def forms(plan: Plan, focus: Collection[str], window: int, *, in_full: bool) -> list[str]:
    """It comes before the plan, where a server reads it once, so only forms that leave the plan room are offered."""
    lines = [outline_of(each) for each in given_operations(plan)]
    options = [*(_in_full(plan, focus) if in_full else ()), (" (in outline)", lines)]
    options += [(f" ({most} of {len(lines)} operations)", lines[:most]) for most in (100, 20) if most < len(lines)]
    about = render("planroom.roles", "given/about", is_fixed=plan.contract.is_fixed, in_full=in_full)
    texts = (block(f"THE GIVEN SPEC{note}\n{about}", own) for note, own in options)
    return [*(text for text in texts if estimate(text) <= window * _OF_THE_WINDOW), ""]


def addition(plan: Plan, step: str, values: dict[str, Any]) -> str:
    """What given.md has to add to another step's instruction."""
    name, contract = f"given/with {step.replace('/', ' ')}", plan.contract
    if not plan.given or not has_template("planroom.roles", name):
        return ""
    given = {each.text for each in plan.declarations() if each.name in plan.given}
    known = sorted(f".{each}" for each in known_of_a_user(contract))
    return render("planroom.roles", name, contract=contract, given=given, known=known, **values)


def require_it_kept(plan: Plan, code: str) -> str:
    """Returns the code, unless it would change a given declaration, or add a route to a fixed API."""
    if not plan.given:
        return code
    known = {each.name: each.text for each in plan.declarations() if each.name in plan.given}
    for piece in split(code):
        if piece.name in known and piece.text not in known[piece.name]:
            instead = f"write rule({piece.name}, …)" if piece.kind == "function" else "give yours another name"
            raise Unusable(f"{piece.name} was given and stays as it is, so {instead}")
    for each in plan.declaring(code).contract.endpoints if plan.contract.is_fixed else ():
        if each.via == "http" and not plan.contract.operation(each.operation):
            raise Unusable(f"{each.declaration} adds {each.signature()}, and no route may be added to the given API")
    return code
