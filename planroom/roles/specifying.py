"""The Architect writes the spec: first its data, and then the operations, a batch of features at a time."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from planroom.llm.budget import Exchange, Prompt
from planroom.llm.forms import Text, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import coverage
from planroom.plan.items import Requirement
from planroom.plan.names import identifier
from planroom.roles import notation, repair
from planroom.roles.context import Subject, TurnContext, batches, span
from planroom.roles.views import Upto

_DATA_TOKENS, _FEATURE_TOKENS, _WHOLE_SPEC_TOKENS = 450, 220, 900
_MOST_NAMED, _MOST_IN_A_FEATURE, _MOST_ROLES = 12, 5, 3


def write(turn: TurnContext, requirements: Sequence[Requirement], fault: str = "") -> None:
    plan = turn.plan
    if not requirements or not plan.components:
        return
    kind = _kind(turn)
    if not plan.spec:
        if kind == "http" and not turn.profile.reads_the_notation:
            turn.tried(lambda: _accounts(turn))
        turn.tried(lambda: _data(turn, kind))
        repair.mend_spec(turn, whole=False)
    features = _features(turn, requirements)
    done = turn.in_batches(features, turn.profile.features_a_call, lambda batch: _operations(turn, kind, batch, fault))
    asked, written = (list(chain(*groups)) for groups in (features, done))
    coverage.note_unwritten(plan, asked, written)
    repair.mend_spec(turn)


def _features(turn: TurnContext, requirements: Sequence[Requirement]) -> list[list[Requirement]]:
    """The requirements that one operation serves. Asked about a rule by itself, a small model makes it an operation."""
    if len(requirements) <= turn.profile.features_a_call:
        return [[each] for each in requirements]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/features", subjects=batch)

    names = turn.each("features", [Subject(each.id, Text, each.text) for each in requirements], prompt, 12, _MOST_NAMED)
    groups: dict[str, list[Requirement]] = {}
    for each in requirements:
        groups.setdefault(names.get(each.id, each.id), []).append(each)
    return [list(part) for group in groups.values() for part in batches(group, _MOST_IN_A_FEATURE)]


def _kind(turn: TurnContext) -> str:
    """An app with screens may be a web app with routes, or a game with none."""
    kind = notation.example_for(turn.plan)
    if kind != "ui" or turn.profile.reads_the_notation or turn.plan.contract.endpoints:
        return kind
    prompt, reply = turn.about_plan("architect/server", Upto.DECISIONS), form("Server", answer=choice(["yes", "no"]))
    said = turn.tried(lambda: turn.form("server", prompt, reply, 10, **OPTIONAL))
    return "http" if said and said.answer == "yes" else kind


def _upto(turn: TurnContext) -> Upto:
    return Upto.DESIGN if turn.profile.reads_the_notation else Upto.REQUIREMENTS


def _accounts(turn: TurnContext) -> None:
    """Asked first, so that the example has accounts and roles only if the product does."""
    reply = form("Accounts", sign_in=choice(["yes", "no"]), roles=some(Text, 0, _MOST_ROLES))
    said = turn.form("accounts", turn.about_plan("architect/accounts", Upto.REQUIREMENTS), reply, 30, **OPTIONAL)
    roles = list(dict.fromkeys(identifier(role, "user") for role in said.roles))
    if said.sign_in == "yes":
        turn.plan.declare(f"accounts(roles={json.dumps(roles)})" if len(roles) > 1 else "accounts()")


def _data(turn: TurnContext, kind: str) -> None:
    prompt = notation.prompt(turn, "architect/data", _upto(turn), f"notation/{kind}")
    tokens = _DATA_TOKENS + _WHOLE_SPEC_TOKENS * turn.profile.reads_the_notation
    turn.plan.declare(turn.ask("data", prompt, tokens, notation.declarations_in, **notation.options(turn)))


def _so_far(turn: TurnContext) -> list[Exchange]:
    """The spec as the conversation that wrote it, which a server still has in its cache."""
    plan, texts = turn.plan, dict[tuple[str, ...], list[str]]()
    known = {each.id: each for each in plan.requirements}
    for each in plan.declarations():
        served = () if each.name == "accounts()" else tuple(key for key in each.requirements if key in known)
        if each.kind not in ("test", "docstring"):
            texts.setdefault(served, []).append(each.text)
    found = [(notation.instruction(turn, "architect/data"), notation.fenced("\n\n".join(texts.pop((), []))))]
    for keys, own in sorted(texts.items()):
        asked = notation.instruction(turn, "architect/operations", features=[known[key] for key in keys], fault="")
        found.append((asked, notation.fenced("\n\n".join(own))))
    return found


def _operations(turn: TurnContext, kind: str, features: Sequence[list[Requirement]], fault: str) -> list[Requirement]:
    plan, batch = turn.plan, list(chain(*features))
    ids, values = [each.id for each in batch], {"features": batch, "fault": fault}
    if turn.profile.reads_the_notation:
        prompt = notation.prompt(turn, "architect/operations", Upto.SPEC, "", ids, **values)
    else:
        prompt = notation.prompt(turn, "architect/operations", _upto(turn), f"notation/{kind}", ids, **values)
        prompt = replace(prompt, earlier=_so_far(turn))
    tokens = _FEATURE_TOKENS * len(batch) + _WHOLE_SPEC_TOKENS * turn.profile.reads_the_notation
    label = f"operations for {span(ids)}"
    names = plan.declare(turn.ask(label, prompt, tokens, notation.declarations_in, **notation.options(turn, features)))
    with_operations = {operation.declaration for operation in plan.contract.endpoints}
    for each in plan.declarations():
        if each.name in names and (each.name in with_operations or each.kind == "function"):
            plan.links[each.name] = list(dict.fromkeys([*plan.links.get(each.name, []), *ids]))
    return batch
