"""What follows for a rule in words from the tests that were written for it."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from planroom.spec.access import by_record, is_open
from planroom.spec.contract import Contract, Endpoint, Step
from planroom.spec.references import reference
from planroom.spec.standard_cases.kinds import Kinds
from planroom.spec.standard_cases.kinds.constraints import RIVALS
from planroom.spec.standard_cases.rows import keeps_checks
from planroom.spec.standard_cases.samples import CannotTell, as_number, bounds_of, is_valid
from planroom.spec.standard_cases.script import Script, key_of
from planroom.spec.standard_cases.sources import Excerpt, Sources, adds_a_record, names_used
from planroom.spec.standard_cases.steps import Call, Record, shown_columns
from planroom.spec.standard_cases.varying import sibling
from planroom.spec.standard_cases.watching import claim_kept, length, part, unchanged, views_around, views_of
from planroom.spec.step_checks import REFUSED_EXIT
from planroom.spec.types import NUMBERS

_AMPLE = 100


def _changes_nothing(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    call = script.borrow(excerpt.steps)
    views = views_around(script, call)
    if not views:
        raise CannotTell
    with unchanged(script, views):
        script.send(call, error=excerpt.steps[-1].error)
    return f"The call that is refused in {excerpt.case.name} changes nothing"


def _is_write(contract: Contract, step: Step) -> bool:
    operation = contract.operation(step.call)
    return step.do == "run" or bool(operation and operation.changes_data and not step.error)


def rival_of(contract: Contract, before: Sequence[Step], refused: Step) -> Step | None:
    """The last write before a refused call, if that was the same call."""
    last = next((step for step in reversed(before) if _is_write(contract, step)), None)
    return last if last and (last.call, last.arguments) == (refused.call, refused.arguments) else None


def _raced(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """The test shows that a call succeeds and the same one is then refused, so at once only one of them can."""
    *before, refused = excerpt.steps
    first = rival_of(script.contract, before, refused)
    if not first:
        raise CannotTell
    loan = script.loan()
    loan.take(script.sources.leading_to([each for each in before if each is not first], [first, refused])[:-2])
    calls = [loan.call(first), loan.call(refused)]
    script.claim(length(script.together(calls * (RIVALS // 2 if first.actor == refused.actor else 1), "won")), "==", 1)
    return f"Of the rival calls in {excerpt.case.name}, made at once, only one succeeds"


def _holds_again(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """The test lifts a refusal by ending an earlier call's record. Repeating that call must bring the refusal back."""
    *before, refused = excerpt.steps
    after = [step for step in excerpt.case.steps[excerpt.place + 1 :] if _is_write(script.contract, step)]
    if [step.call == refused.call for step in after] != [False, True]:
        raise CannotTell
    ending, ended = after[0], script.sources.subject_name(after[0])
    first = next((step for step in before if ended and (step.save, step.call) == (ended, refused.call)), None)
    if not first or ended in names_used(refused) or not names_used(ending) <= {"", *(step.save for step in before)}:
        raise CannotTell
    loan = script.loan()
    loan.take([*before, ending])
    again = script.together([loan.call(first)], "again")
    script.claim([length(again), length(script.together([loan.call(refused)], "rival"))], "!=", [1, 1])
    return f"The refusal in {excerpt.case.name} holds again after {ending.call}"


def _needs_its_own(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """The test lifts a refusal by giving the record a child. Giving one to another record must not lift it."""
    refused, contract = excerpt.steps[-1], script.contract
    after = [step for step in excerpt.case.steps[excerpt.place + 1 :] if _is_write(contract, step)]
    lifting, again = [*after, Step(), Step()][:2]
    create, known = contract.operation(lifting.call), {"", *(step.save for step in excerpt.steps)}
    if not create or create.effect != "create" or create.entity == operation.entity or names_used(lifting) - known:
        raise CannotTell
    if (again.call, again.actor, again.arguments) != (refused.call, refused.actor, refused.arguments):
        raise CannotTell
    loan = script.loan()
    loan.take(excerpt.steps[:-1])
    call, child = loan.call(refused), loan.call(lifting)
    record = script.subject_of(call)
    keys = [each for each in create.inputs if script.named_by(child.arguments.get(each.name)) is record]
    if len(keys) != 1 or record.table is contract.users():
        raise CannotTell
    elsewhere = child.given({keys[0].name: key_of(sibling(script, record), keys[0])})
    script.make(elsewhere.excusing(*script.sources.rules(create)))
    script.send(call, error=refused.error)
    return f"The refusal in {excerpt.case.name} is not lifted by another {record.table.name}'s records"


def _with_ample_numbers(script: Script, step: Step, steps: Sequence[Step]) -> Step:
    """If it makes the one record of its table, and later steps name that, its numbers are raised."""
    create = script.contract.operation(step.call)
    is_shared = sum(each.call == step.call for each in steps) == 1 and any(
        step.save in names_used(each) for each in steps
    )
    if not create or create.effect != "create" or not step.save or not is_shared:
        return step
    arguments = dict(step.arguments)
    for each in (each for each in create.inputs if each.type in NUMBERS and not each.references):
        value = arguments.get(each.name, each.default)
        if value is None or isinstance(value, dict):
            continue
        ample = (abs(Decimal(str(value))) + 1) * _AMPLE
        raised = {each.name: as_number(min(ample, bounds_of(each)[1] or ample), each.type)}
        if is_valid(script.contract, raised[each.name], each) and keeps_checks(
            script.table_of(create), arguments | raised
        ):
            arguments |= raised
    return step.model_copy(update={"arguments": arguments})


def _limits_its_own(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """If raising a record's numbers lifts a refusal, the limit is that record's. Then it must not count another's."""
    *before, refused = excerpt.steps
    ample = [_with_ample_numbers(script, step, excerpt.steps) for step in before]
    first = next((place for place, step in enumerate(before) if step.call == refused.call), None)
    rival = rival_of(script.contract, before, refused)
    is_a_repeat = rival and rival.actor == refused.actor and all(each.references for each in operation.inputs)
    if first is None or ample == before or is_a_repeat:
        raise CannotTell
    loan = script.loan(is_altered=True)
    loan.take(ample)
    lifted = script.together([loan.call(refused)], "with_more_room")
    elsewhere = script.together([script.borrow(before[: first + 1])], "elsewhere")
    script.claim(length(elsewhere), ">=", length(lifted))
    return f"If the limit in {excerpt.case.name} is a record's own, it does not count what belongs to another"


def _by_an_update(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """What a table's rule refuses as a new record, it refuses as a change to another record."""
    case, refused = excerpt.case, excerpt.steps[-1]
    before, after = case.steps[: excerpt.place], case.steps[excerpt.place + 1 :]
    other = next((step for step in after if _is_write(script.contract, step)), None)
    if not other or (other.call, other.actor) != (refused.call, refused.actor):
        other = None
    if other and any(step.save and not step.error for step in after[: after.index(other)]):
        raise CannotTell  # it may use what was named in between
    loan = script.loan()
    loan.take(script.sources.leading_to(before, [refused, *filter(None, [other])])[: -1 - bool(other)])
    wanted = script.foreseen(loan.call(refused))
    if other:
        record = script.make(loan.call(other))
    elif refused.error == "invalid":  # which is about the record alone, so any other will do
        alike = (each for each in script.records if each.call and each.call.actor is loan.call(refused).actor)
        record = next((each for each in alike if each.table is wanted.table and each.is_known), wanted)
    else:
        raise CannotTell
    given = [each for each in wanted.table.columns if each.filled_by == "input"]
    changes = {each.name: wanted.value(each) for each in given if wanted.value(each) != record.value(each)}
    inputs = [operation.input(name) for name in changes]
    if not record.name or not changes or not all(each and each.place != "path" for each in inputs):
        raise CannotTell
    call = script.prepare(operation, record).given(changes)
    if (call.actor and not script.may_call(operation, call.actor, call.arguments)) or (
        None in changes.values() and operation.via == "command"
    ):
        raise CannotTell
    with unchanged(script, views_around(script, call)):
        script.send(call, error=refused.error)
    return f"An update cannot go round the rule that {case.name} shows"


def _saved(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    call = script.borrow(excerpt.steps)
    if operation.subject():
        record, result = script.subject_of(call), script.send(call, "result")
        record.is_known, record.is_stale = False, True
        if operation.status == 201:  # it may be a copy
            raise CannotTell
    else:
        record = script.make(call, setup=False)
        result = record.whole()
    views = views_of(script, record)[:1]
    if not views or (views[0].operation.effect == "list" and any(map(script.is_user, operation.inputs))):
        raise CannotTell
    names = [each.name for each in shown_columns(record.table) if each.filled_by not in ("now", "updated")]
    if operation.subject() and views[0].operation.effect == "read" and (key := views[0].operation.subject()):
        views = [views[0].given({key.name: part(result, f".{key.key_column}")})]
    claim_kept(script, views, {name: part(result, f".{name}") for name in names})
    return f"The {record.table.name} that it gives was saved"


def _is_hidden_from(script: Script, call: Call, record: Record) -> bool:
    views = filter(None, (script.contract.with_effect(effect, record.table) for effect in ("read", "list")))
    whos = [view.who for view in views]
    is_private = all(by_record(script.contract, who) and not is_open(who) for who in whos)
    return is_private and call.actor is not None and not any(call.actor.role in who for who in whos)


def _leaves_others(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """The same set-up is made twice, for two sets of users, and the call is made for one."""
    script.borrow(excerpt.steps)
    others = [each for each in script.records if each.table is not script.contract.users()]
    call = script.borrow(excerpt.steps)
    watched = [each for each in others if _is_hidden_from(script, call, each)]
    views = [
        view for record in watched[-4:] for view in views_of(script, record) if view.actor in script.parties(record)
    ]
    if not views:
        raise CannotTell
    with unchanged(script, [view for place, view in enumerate(views) if view not in views[:place]]):
        script.send(call)
    return "It leaves another user's records alone"


def _exits_as_declared(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """A test tends to have one of a thing, and then an exit code that counts them looks right."""
    *before, last = excerpt.steps
    codes = [0, REFUSED_EXIT, *(each.code for each in operation.exits)]
    for _ in range(min(set(range(len(codes) + 1)).difference(codes))):  # the first count that is no declared code
        script.loan().take([step for step in before if step.do != "run"])
    if len(script.records) == len(script.users):
        raise CannotTell
    ending = reference(script.add(last.model_copy(update={"save": "ending"})))
    script.claim(part(ending, ".code"), "in", [*sorted(set(codes))])
    return "With more records than in its test, it still ends with a declared exit code"


def _from_its_refusals(sources: Sources, operation: Endpoint) -> Kinds:
    has_dates = any(each.type in ("date", "datetime") for each in operation.inputs)  # a calendar may be everyone's
    for excerpt in sources.refusals[operation.operation]:
        error = excerpt.steps[-1].error
        if error in sources.rules(operation) | {"conflict"}:
            yield "refused_changes_nothing", partial(_changes_nothing, excerpt)
            yield from [("in_a_race", partial(_raced, excerpt))] * (operation.via != "function")
            yield "is_refused_again", partial(_holds_again, excerpt)
            yield "needs_its_own", partial(_needs_its_own, excerpt)
        if error in sources.rules(operation) - {"forbidden"} and not has_dates:
            yield "counts_only_its_own", partial(_limits_its_own, excerpt)


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    contract, table = sources.contract, sources.contract.entity(operation.entity)
    if operation.exits and operation.operation in sources.runs:
        yield "with_more_records", partial(_exits_as_declared, sources.runs[operation.operation])
    if not operation.changes_data or operation.effect in ("register", "login", "logout"):
        return
    yield from _from_its_refusals(sources, operation)
    create = contract.with_effect("create", table) if table and operation.effect == "update" else None
    for excerpt in sources.refusals[create.operation] if create else ():
        origins = {each.origin for each in create.errors if each.code == excerpt.steps[-1].error} if create else set()
        if operation.entity in origins and "" not in origins:
            yield "keeps_the_rule", partial(_by_an_update, excerpt)
    example = sources.examples.get(operation.operation)
    if operation.effect != "custom" or not example:
        return
    gives_its_record = table and operation.returns == table.name and operation.method != "DELETE"
    if gives_its_record and (operation.subject() or adds_a_record(contract, operation)):
        yield "saves", partial(_saved, example)
    if operation.method == "DELETE" or any(each.references and each.required for each in operation.inputs):
        yield "leaves_others_alone", partial(_leaves_others, example)
