"""The Architect writes the spec: first its data, and then the operations, a batch of features at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from planroom.llm.budget import Exchange
from planroom.plan.checks import coverage
from planroom.plan.checks import spec as spec_checks
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles import kinds, notation, repair
from planroom.roles.context import TurnContext, span
from planroom.roles.dictation import data, operations, shorthands
from planroom.roles.dictation.common import tables
from planroom.roles.features import Feature, grouped, listed
from planroom.roles.given import serving
from planroom.roles.views import Upto
from planroom.spec.linking import named_tables

_DATA_TOKENS, _FEATURE_TOKENS, _WHOLE_SPEC_TOKENS = 450, 220, 900
_EXAMPLE = "notation/library"
_WITH_FEW_WAYS_IN = ("cli", "library")  # with more, a small model slips by a line in matching them to features


def write(
    turn: TurnContext, requirements: Sequence[Requirement], fault: str = "", product: kinds.Kind | None = None
) -> None:
    plan = turn.plan
    if not requirements or not plan.components:
        return
    if plan.given and plan.contract.is_fixed:
        serving.add_to_a_fixed_api(turn, requirements, fault)
        return
    kind = _kind(turn, product)
    # From 4B, a model may manage a Python library's spec. For another language, it writes that language.
    tries_python = kind == "library" and turn.profile.works_from_the_design and plan.language == "Python"
    dictates = not (turn.profile.reads_the_notation or tries_python)
    if not dictates and not plan.spec:
        dictates = not _write_data(turn)
    can_list = turn.profile.is_of_middle_size or kind in _WITH_FEW_WAYS_IN
    is_whole = dictates and can_list and not (plan.spec or fault)
    features, ready = listed(turn, requirements, kind) if is_whole else grouped(turn, requirements), {}
    if dictates and not fault and not plan.given:
        ready = _dictate_data(turn, kind, features)
        features.sort(key=lambda own: ready.get(own.wish) == shorthands.EVENTS)  # they watch what the others write

    def serve(batch: Sequence[Feature]) -> list[Requirement]:
        served, feature = _served(batch), batch[0]  # a model that dictates takes one at a time
        label, wish = f"operations for {span([each.id for each in served])}", f"{feature.wish} {fault}".strip()
        if feature.wish in ready:
            names = shorthands.write(turn, ready[feature.wish], label, wish)
        elif dictates:
            names = operations.write(
                turn, "job" if feature.is_timed else kind, label, wish, feature.rules, feature.name
            )
        else:
            names = _operations(turn, label, batch, fault)
        link(plan, names, served)
        return served

    written = list(chain(*turn.in_batches(features, turn.profile.features_a_call, serve)))
    coverage.note_unwritten(plan, requirements, {each.id for each in _served(features) if each not in written})
    if dictates:
        repair.mend_spec(turn, whole=False)  # a fault in an operation can hide a table that nothing fills
        _ways_to_create(turn, "http" if kind == "http" else "command")
    repair.mend_spec(turn)


def _served(batch: Sequence[Feature]) -> list[Requirement]:
    return [each for feature in batch for each in feature.requirements]


def _dictate_data(turn: TurnContext, kind: str, features: Sequence[Feature]) -> dict[str, str]:
    """Returns the features that are ready-made, as `shorthands.kinds` does."""
    if kind == "library":
        if not turn.plan.contract.entities:
            turn.tried(lambda: data.write_values(turn))
            repair.mend_spec(turn, whole=False)
        return {}
    if kind == "http" and not turn.plan.contract.accounts:
        turn.tried(lambda: data.write_accounts(turn))
        repair.mend_spec(turn, whole=False)
    ready = shorthands.kinds(turn, features) if kind == "http" else {}
    wishes = [own.wish for own in features if ready.get(own.wish) not in (shorthands.ACCOUNTS, shorthands.EVENTS)]
    turn.tried(lambda: data.write_tables(turn, wishes, are_plain=len(ready) == len(features)))
    repair.mend_spec(turn, whole=False)
    return {key: each for key, each in ready.items() if each == shorthands.ACCOUNTS or tables(turn.plan)}


def _ways_to_create(turn: TurnContext, via: str) -> None:
    """A table that is used and never filled goes back to the model as a form, since it could not mend the text."""
    plan = turn.plan
    for key in [each.item for each in spec_checks.faults(plan) if each.rule == "never-created"]:
        if table := plan.contract.entity(key):
            users = (each for each in plan.contract.endpoints if table in named_tables(plan.contract, each))
            needs = {key for each in users for key in each.requirements}
            maker = shorthands.maker_of(plan, table.name)
            may = f"A {maker} can create and list their own" if maker else "Someone can create and list"
            wish, label = f"{may} {table.name} records.", f"operations for {table.name}"
            names = turn.tried(partial(shorthands.write, turn, shorthands.STANDARD, label, wish, table.name, via))
            link(plan, names or [], [each for each in plan.functional() if each.id in needs] or plan.functional()[:1])


def _kind(turn: TurnContext, product: kinds.Kind | None) -> str:
    """An app with screens may be a web app with routes, or a game with none."""
    kind = notation.example_for(turn.plan)
    if kind != "ui" or turn.profile.reads_the_notation or turn.plan.contract.endpoints:
        return kind
    product = product or kinds.ask(turn, turn.plan.interface)
    return "http" if product and product.has_routes else kind


def _upto(turn: TurnContext) -> Upto:
    return Upto.DESIGN if turn.profile.reads_the_notation else Upto.REQUIREMENTS


def _write_data(turn: TurnContext) -> bool:
    """False if the model had better dictate, and so nothing was declared."""
    prompt = notation.prompt(turn, "architect/data", _upto(turn), _EXAMPLE, stubs=True)
    tokens = _DATA_TOKENS + _WHOLE_SPEC_TOKENS * turn.profile.reads_the_notation
    code = turn.tried(lambda: turn.ask("data", prompt, tokens, notation.declarations_in, **notation.options(turn)))
    if code and not turn.profile.reads_the_notation and _is_better_dictated(turn.plan, code):
        turn.caller.watcher.say("That draft of the spec does not compile, so the Architect fills in forms instead.")
        return False
    turn.plan.declare(code or "")
    repair.mend_spec(turn, whole=False)
    return True


def _is_better_dictated(plan: Plan, code: str) -> bool:
    """A model of middle size that has slipped into plain Python stays there. But no form has methods or async code."""
    trial = plan.model_copy(deep=True)
    trial.declare(code)
    needs_python = any(
        each.is_async or (each.binding and not each.operation.endswith(".__init__"))
        for each in trial.contract.endpoints
    )
    return not needs_python and bool(repair.fresh_errors(plan, trial, code))


def _so_far(turn: TurnContext) -> list[Exchange]:
    """The spec as the conversation that wrote it, which a server still has in its cache."""
    plan, texts = turn.plan, dict[tuple[str, ...], list[str]]()
    known = {each.id: each for each in plan.requirements}
    for each in plan.declarations():
        served = tuple(key for key in each.requirements if key in known)
        if each.kind not in ("test", "docstring"):
            texts.setdefault(served, []).append(each.text)
    first = notation.instruction(turn, "architect/data", stubs=True)
    found = [(first, notation.fenced("\n\n".join(texts.pop((), []))))]
    for keys, own in sorted(texts.items()):
        asked = notation.instruction(turn, "architect/operations", features=[known[key] for key in keys], fault="")
        found.append((asked, notation.fenced("\n\n".join(own))))
    return found


def _operations(turn: TurnContext, label: str, batch: Sequence[Feature], fault: str) -> list[str]:
    served = _served(batch)
    ids, values = [each.id for each in served], {"features": served, "fault": fault}
    if turn.profile.reads_the_notation:
        prompt = notation.prompt(turn, "architect/operations", Upto.SPEC, "", ids, **values)
    else:
        prompt = notation.prompt(turn, "architect/operations", _upto(turn), _EXAMPLE, ids, **values)
        prompt = replace(prompt, earlier=_so_far(turn))
    tokens = _FEATURE_TOKENS * len(served) + _WHOLE_SPEC_TOKENS * turn.profile.reads_the_notation
    return turn.plan.declare(turn.ask(label, prompt, tokens, notation.declarations_in, **notation.options(turn, batch)))


def link(plan: Plan, names: Sequence[str], served: Sequence[Requirement]) -> None:
    with_operations = {operation.declaration for operation in plan.contract.endpoints}
    for each in plan.declarations():
        if each.name in names and (each.name in with_operations or each.kind == "function"):
            plan.links[each.name] = list(dict.fromkeys([*plan.links.get(each.name, []), *(r.id for r in served)]))
