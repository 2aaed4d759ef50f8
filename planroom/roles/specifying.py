"""The Architect writes the spec: first its data, and then the operations, a batch of features at a time."""

from collections.abc import Sequence
from dataclasses import replace

from planroom.llm.budget import Exchange
from planroom.llm.forms import choice, form
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import coverage
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles import notation, repair
from planroom.roles.context import TurnContext, span
from planroom.roles.views import Upto

_DATA_TOKENS, _FEATURE_TOKENS, _WHOLE_SPEC_TOKENS = 450, 220, 900


def write(turn: TurnContext, requirements: Sequence[Requirement], fault: str = "") -> None:
    """Rules are no operations of their own, unless there is no feature to write them into."""
    plan = turn.plan
    if not requirements or not plan.components:
        return
    kind = _kind(turn)
    if not plan.spec:
        turn.tried(lambda: _data(turn, kind))
        repair.mend_spec(turn, whole=False)
    features = [each for each in requirements if not each.is_rule] or requirements
    done = turn.in_batches(features, turn.profile.features_a_call, lambda batch: _operations(turn, kind, batch, fault))
    coverage.note_unwritten(plan, features, [each for batch in done for each in batch])
    repair.mend_spec(turn)


def _kind(turn: TurnContext) -> str:
    """An app with screens may be a web app with routes, or a game with none."""
    kind = notation.example_for(turn.plan)
    if kind != "ui" or turn.profile.reads_the_notation or turn.plan.contract.endpoints:
        return kind
    prompt, reply = turn.about_plan("architect/server", Upto.DECISIONS), form("Server", answer=choice(["yes", "no"]))
    said = turn.tried(lambda: turn.form("server", prompt, reply, 10, **OPTIONAL))
    return "http" if said and said.answer == "yes" else kind


def _upto(turn: TurnContext) -> Upto:
    return Upto.DESIGN if turn.profile.reads_the_notation else Upto.PARTS


def _data(turn: TurnContext, kind: str) -> None:
    prompt = notation.prompt(turn, "architect/data", _upto(turn), f"notation/{kind}")
    tokens = _DATA_TOKENS + _WHOLE_SPEC_TOKENS * turn.profile.reads_the_notation
    turn.plan.declare(turn.ask("data", prompt, tokens, notation.declarations_in, **notation.options(turn)))


def _rules(plan: Plan, batch: Sequence[Requirement]) -> list[Requirement]:
    """In a long brief, only those under the same headings."""
    sections = {ask.id: ask.section for ask in plan.asks}
    near = {sections.get(key, "") for each in batch for key in each.asks} | {""}
    rules = (each for each in plan.functional() if each.is_rule and each not in batch)
    return [rule for rule in rules if any(sections.get(key, "") in near for key in rule.asks or [""])]


def _so_far(turn: TurnContext) -> list[Exchange]:
    """The spec as the conversation that wrote it, which a server still has in its cache."""
    plan, texts = turn.plan, dict[str, list[str]]()
    known = {each.id: each for each in plan.requirements}
    for each in plan.declarations():
        served = "" if each.name == "accounts()" else next((key for key in each.requirements if key in known), "")
        if each.kind not in ("test", "docstring"):
            texts.setdefault(served, []).append(each.text)
    found = [(notation.instruction(turn, "architect/data"), notation.fenced("\n\n".join(texts.pop("", []))))]
    for key, own in sorted(texts.items()):
        asked = notation.instruction(turn, "architect/operations", features=[known[key]], rules=[], fault="")
        found.append((asked, notation.fenced("\n\n".join(own))))
    return found


def _operations(turn: TurnContext, kind: str, batch: Sequence[Requirement], fault: str) -> Sequence[Requirement]:
    plan, ids = turn.plan, [each.id for each in batch]
    values = {"features": batch, "rules": _rules(plan, batch), "fault": fault}
    if turn.profile.reads_the_notation:
        prompt = notation.prompt(turn, "architect/operations", Upto.SPEC, "", ids, **values)
    else:
        prompt = notation.prompt(turn, "architect/operations", _upto(turn), f"notation/{kind}", ids, **values)
        prompt = replace(prompt, earlier=_so_far(turn))
    tokens = _FEATURE_TOKENS * len(batch) + _WHOLE_SPEC_TOKENS * turn.profile.reads_the_notation
    label = f"operations for {span(ids)}"
    names = plan.declare(turn.ask(label, prompt, tokens, notation.declarations_in, **notation.options(turn, batch)))
    with_operations = {operation.declaration for operation in plan.contract.endpoints}
    for each in plan.declarations():
        if each.name in names and (each.name in with_operations or each.kind == "function"):
            plan.links[each.name] = list(dict.fromkeys([*plan.links.get(each.name, []), *ids]))
    return batch
