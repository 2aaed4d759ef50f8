"""The standard scenarios of a spec that departs from the conventions: those that still hold, and some of its own."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from planroom.spec.contract import Case, Contract, Endpoint, Step
from planroom.spec.conventions import PASSWORD
from planroom.spec.numbering import OPERATION
from planroom.spec.references import LENGTH, parts_of, references_in, referred
from planroom.spec.signing import known_of_a_user, leaves, part_at, real_call
from planroom.spec.standard_cases import STANDARD, standard_cases
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.rows import credentials, registration
from planroom.spec.standard_cases.samples import CannotTell, is_valid
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call

_OTHER_PASSWORD, _NOBODYS_NUMBER = "Wrong-horse-22", 987_654


def derived_cases(contract: Contract) -> list[Case]:
    cases = [kept for case in standard_cases(contract) if (kept := _sendable(contract, case))]
    if not contract.api and not contract.stand_ins:
        return cases
    sources = Sources(contract)
    cases = [case for case in cases if _knows_its_users(contract, case) and _is_certain(sources, case)]
    last = Counter({case.origin: int(case.id.rpartition("-")[2]) for case in cases})
    names = {case.name for case in (*contract.tests, *cases)}
    for operation in (each for each in contract.endpoints if each.via == "http"):
        for key, write in _kinds(sources, operation):
            with suppress(CannotTell):
                script, name = Script(sources), f"test_{operation.operation}_{key}"
                title = f"{operation.operation}: {write(script, operation)}"
                last[operation.id] += 1
                number = f"{STANDARD}{operation.id.removeprefix(OPERATION)}-{last[operation.id]}"
                case = Case(id=number, origin=operation.id, name=name + "_2" * (name in names), title=title)
                case.declaration, case.line, case.steps = operation.declaration, operation.line, script.finished()
                case.requirements = operation.requirements
                cases += [case] * (_knows_its_users(contract, case) and _is_certain(sources, case))
    order = {operation.id: place for place, operation in enumerate(contract.endpoints)}
    return sorted(cases, key=lambda case: order[case.origin])


# Those that still hold


def _fits_its_headers(contract: Contract, step: Step) -> bool:
    """Servers differ in how they read a header that is not plain ASCII."""
    operation = contract.operation(step.call)
    names = [each.name for each in operation.inputs if each.place in ("header", "cookie")] if operation else []
    texts = (text for name in names if isinstance(text := step.arguments.get(name), str))
    return all(text and text.isascii() and text == text.strip() and '"' not in text for text in texts)


def _sendable(contract: Contract, case: Case) -> Case | None:
    steps = [step for step in case.steps if not step.error or _fits_its_headers(contract, step)]
    kept = case if len(steps) == len(case.steps) else case.model_copy(update={"steps": steps})
    is_whole = kept is case or bool(kept.tested())
    return kept if is_whole and all(_fits_its_headers(contract, step) for step in kept.flat_steps()) else None


def _knows_its_users(contract: Contract, case: Case) -> bool:
    if not contract.stand_ins:
        return True
    users, known = {step.save for step in case.steps if step.do == "user"}, known_of_a_user(contract)
    values: JsonValue = [[step.arguments, step.extra, step.left, step.right] for step in case.flat_steps()]
    return all(parts[0] in known for name, parts in map(parts_of, references_in(values)) if name in users and parts)


def _is_certain(sources: Sources, case: Case) -> bool:
    """In a given API a made-up value in the path most likely names nothing, which may be found out first."""
    for step in case.flat_steps() if sources.contract.is_fixed else ():
        operation = sources.contract.operation(step.call)
        is_made_up = step.error != "unauthenticated" and step.call not in sources.examples
        if operation and is_made_up and any(e.place == "path" and not e.references for e in operation.inputs):
            return False
    return True


# Its own


def _refused_somehow(script: Script, effect: Endpoint, actor_fields: dict[str, JsonValue]) -> None:
    """A given API chooses for itself with which of its statuses."""
    real, arguments = real_call(script.contract, effect, actor_fields)
    script.claim({LENGTH: script.together([Call(real, None, arguments)], "accepted")}, "==", 0)


def _account(script: Script, *, is_taken: bool) -> dict[str, JsonValue]:
    """With another password than any user's."""
    contract, (register, _) = script.contract, script.contract.stand_ins
    assert contract.accounts
    account, password = registration(contract, _NOBODYS_NUMBER), register.input(PASSWORD)
    if not password or not is_valid(contract, _OTHER_PASSWORD, password):
        raise CannotTell
    login = {contract.accounts.login: script.new_user().part(contract.accounts.login)} if is_taken else {}
    return account | login | {PASSWORD: _OTHER_PASSWORD}


def _taken(script: Script, operation: Endpoint) -> str:
    assert script.contract.accounts
    _refused_somehow(script, script.contract.stand_ins[0], _account(script, is_taken=True))
    return f"A second user with the same {script.contract.accounts.login} is refused"


def _wrong_password(is_known: bool, script: Script, operation: Endpoint) -> str:
    login = script.contract.stand_ins[1]
    _refused_somehow(script, login, credentials(login, _account(script, is_taken=is_known)))
    return "A wrong password is refused" if is_known else "An unknown account is refused"


def _altered_token(script: Script, operation: Endpoint) -> str:
    """It needs a real token to alter. With no accounts, a made-up one has to do."""
    if script.contract.accounts:
        script.send(Call(operation, script.impostor(script.new_user()), {}), error="unauthenticated")
        return "A token that was tampered with is refused"
    if all(each.code != "unauthenticated" for each in operation.errors):
        raise CannotTell
    actor = script.add(Step(do="impostor", save="mallory", setup=True))
    script.add(Step(call=operation.operation, actor=actor, error="unauthenticated"))
    return "A call with a made-up token is refused"


def _without(value: JsonValue, path: tuple[str, ...]) -> JsonValue:
    assert isinstance(value, dict)
    if not path[1:]:
        return {name: entry for name, entry in value.items() if name != path[0]}
    return value | {path[0]: _without(value[path[0]], path[1:])}


def _inner_fields(script: Script, operation: Endpoint) -> Iterator[tuple[str, ...]]:
    in_the_body = [each for each in operation.inputs if each.place in ("body", "content")]
    for leaf in list(leaves(script.contract, in_the_body).values())[:MOST_INPUTS]:
        if leaf.path[1:] and leaf.is_needed:
            yield leaf.path


def _inner_field_missing(script: Script, operation: Endpoint) -> str:
    paths = list(_inner_fields(script, operation))
    if not paths:
        raise CannotTell
    call = script.prepare(operation)
    holders = {path: part_at(call.arguments, path[:-1]) for path in paths}
    paths = [path for path, holder in holders.items() if isinstance(holder, dict) and not referred(holder)]
    if not paths:
        raise CannotTell
    for path in paths:
        script.send(call.given({path[0]: _without(call.arguments[path[0]], path[1:])}), error="invalid")
    return f"Leaving out {' or '.join('.'.join(path) for path in paths)} is refused"


def _kinds(sources: Sources, operation: Endpoint) -> Kinds:
    contract = sources.contract
    signing = [each.operation for each in contract.stand_ins] or ["", ""]
    if operation.operation == signing[0]:
        yield "twice", _taken
    if operation.operation == signing[1]:
        yield "with_a_wrong_password", partial(_wrong_password, True)
        yield "with_an_unknown_account", partial(_wrong_password, False)
    is_plain = operation.is_safe and operation.access != "public" and not any(e.required for e in operation.inputs)
    if is_plain and (contract.stand_ins or contract.has_outside_tokens):
        yield "with_an_altered_token", _altered_token
    yield "with_an_inner_field_missing", _inner_field_missing
