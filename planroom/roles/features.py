"""Which operations a spec needs, and the requirements that each one serves."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, choice, form, some
from planroom.llm.replies import read_word
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Requirement
from planroom.roles.context import Subject, TurnContext, batches
from planroom.roles.views import Upto
from planroom.roles.wishes import label_by_need

_MOST_NAMED, _MOST_IN_A_FEATURE, _MOST_LISTED_AT_ONCE, _SPARE_OPERATIONS = 12, 5, 16, 3
_MOST_HOMES, _HOME_TOKENS, _LINE_TOKENS = 2, 220, 50
_NONE, _EVENT, _TIMER, _PROGRAM = "none of these", "an event", "a timer", "program"
_CALLED_BY_PEOPLE = ("http", "cli")


class Feature(NamedTuple):
    """What one operation serves."""

    requirements: Sequence[Requirement]
    # Where the Architect has listed it:
    name: str = ""
    does: str = ""
    is_timed: bool = False  # a job beside a service's routes

    @property
    def rules(self) -> list[str]:
        return [each.text for each in self.requirements if each.is_rule]

    @property
    def wish(self) -> str:
        return " ".join([self.does, *self.rules] if self.does else (each.text for each in self.requirements))

    def serving(self, more: Sequence[Requirement]) -> "Feature":
        return self._replace(requirements=list({each.id: each for each in (*self.requirements, *more)}.values()))


def grouped(turn: TurnContext, requirements: Sequence[Requirement]) -> list[Feature]:
    """Asked about a rule by itself, a small model makes it an operation."""
    if len(requirements) <= turn.profile.features_a_call:
        return [Feature([each]) for each in requirements]
    groups = (_by_function if turn.profile.reads_the_notation else _with_their_rules)(turn, requirements)
    return [Feature(part) for own in groups for part in batches(own, _MOST_IN_A_FEATURE)]


def listed(turn: TurnContext, requirements: Sequence[Requirement], kind: str) -> list[Feature]:
    """Listed at once, the operations do not overlap. A model under 12B cannot give their IDs with them."""
    if not 1 < len(requirements) <= _MOST_LISTED_AT_ONCE:
        return grouped(turn, requirements)
    lines = turn.tried(lambda: _lines(turn, len(requirements) + _SPARE_OPERATIONS, kind)) or {}
    if lines and kind == "cli":
        requirements = [_as_a_step(turn, each) for each in requirements]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/serving", lines=lines.values(), subjects=batch, none=_NONE)

    answer = some(choice([*lines, _NONE]), 1, _MOST_HOMES)
    subjects = [Subject(each.id, answer, each.text) for each in requirements if lines]
    homes = turn.each("features", subjects, prompt, _LINE_TOKENS, _MOST_LISTED_AT_ONCE)
    features: dict[str, Feature] = {}
    for name, line in lines.items():
        own = [each for each in requirements if name in homes.get(each.id, ())]
        for feature in _from_line(turn, line, own, kind) if own else ():
            features[feature.does] = features.get(feature.does, feature).serving(feature.requirements)
    for rule in (each for each in _unserved(requirements, features.values()) if each.is_rule and features):
        if does := _home(turn, rule, list(features)):
            features[does] = features[does].serving([rule])
    spare = [line for name, line in lines.items() if not any(name in own for own in homes.values())]
    helpers = filter(None, (_as_a_helper(turn, line, requirements, kind) for line in spare))
    # A part meets a condition. Asked for its operation, a model invents one.
    left = [each for each in _unserved(requirements, features.values()) if not (features and _is_condition(turn, each))]
    return [*features.values(), *grouped(turn, left), *helpers]


def _is_condition(turn: TurnContext, requirement: Requirement) -> bool:
    return label_by_need(turn, requirement.id, requirement.text) == "constraint"


def _as_a_step(turn: TurnContext, wish: Requirement) -> Requirement:
    """What a tool does by itself is, like a rule, part of some command. The plan's own requirement stays as it is."""
    is_a_step = not wish.is_rule and _doer(turn, wish.id, wish.text) == _PROGRAM
    return wish.model_copy(update={"is_rule": True}) if is_a_step else wish


def _as_a_helper(turn: TurnContext, line: Any, requirements: Sequence[Requirement], kind: str) -> Feature | None:
    """An operation that carries out no requirement by itself may still be needed for one."""
    wishes = {each.text: each for each in requirements if not each.is_rule}
    wish = _one_of(turn, line.name, line.does, list(wishes), is_rule=False) if wishes else None
    return Feature([wishes[wish]], line.name, line.does, _is_timed(line, kind)) if wish else None


def _is_timed(line: Any, kind: str) -> bool:
    return kind == "http" and bool(line.started_by == _TIMER)


def _unserved(requirements: Sequence[Requirement], features: Iterable[Feature]) -> list[Requirement]:
    served = {each.id for feature in features for each in feature.requirements}
    return [each for each in requirements if each.id not in served]


def _lines(turn: TurnContext, most: int, kind: str) -> dict[str, Any]:
    """By name. Where people call the operations, one that an event starts is a step inside another."""
    line = form("Operation", name=Text, does=Text, started_by=choice(["a person", _EVENT, _TIMER]))
    prompt = turn.about_plan("architect/list", Upto.REQUIREMENTS, kind=kind)
    reply = form("Operations", operations=some(line, 1, most))
    said = turn.form("operations", prompt, reply, _LINE_TOKENS * most, **OPTIONAL).operations
    is_all_kept = kind not in _CALLED_BY_PEOPLE
    return {
        each.name: each
        for each in said
        if is_all_kept or each.started_by != _EVENT or _doer(turn, each.name, each.does) != _PROGRAM
    }


def _doer(turn: TurnContext, name: str, does: str) -> str | None:
    """In a list, a model also says that an event starts what people do."""
    prompt = turn.prompt("architect/doer", does=does)
    return turn.word(f"doer of {name}", prompt, partial(read_word, ("person", _PROGRAM)))


def _is_unasked(turn: TurnContext, wish: Requirement) -> bool:
    """A timer may only prepare what a person then asks for."""
    prompt = turn.prompt("architect/starter", text=wish.text)
    return turn.word(f"starter of {wish.id}", prompt, partial(read_word, ("chosen", "automatic"))) != "chosen"


def _from_line(turn: TurnContext, line: Any, served: Sequence[Requirement], kind: str) -> list[Feature]:
    """One route or command cannot do several things that a person asked for, so each of those keeps its own."""
    is_timed = _is_timed(line, kind)
    wishes, rules = [each for each in served if not each.is_rule], [each for each in served if each.is_rule]
    if kind in _CALLED_BY_PEOPLE and wishes:
        return [
            Feature([each, *rules], does=each.text, is_timed=is_timed and _is_unasked(turn, each)) for each in wishes
        ]
    return [Feature(served, line.name, line.does, is_timed)]


def _by_function(turn: TurnContext, requirements: Sequence[Requirement]) -> list[list[Requirement]]:
    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/features", subjects=batch)

    names = turn.each("features", [Subject(each.id, Text, each.text) for each in requirements], prompt, 12, _MOST_NAMED)
    groups: dict[str, list[Requirement]] = {}
    for each in requirements:
        groups.setdefault(names.get(each.id, each.id), []).append(each)
    return list(groups.values())


def _with_their_rules(turn: TurnContext, requirements: Sequence[Requirement]) -> list[list[Requirement]]:
    """Asked to name functions, a smaller model gives each rule its own. So it picks among the features."""
    groups = {each.text: [each] for each in requirements if not each.is_rule} or {requirements[0].text: []}
    features = list(groups)
    for rule in (each for each in requirements if each.is_rule):
        groups.setdefault(_home(turn, rule, features) or rule.text, []).append(rule)
    return list(groups.values())


def _home(turn: TurnContext, rule: Requirement, features: Sequence[str]) -> str | None:
    return features[0] if len(features) == 1 else _one_of(turn, rule.id, rule.text, features, is_rule=True)


def _one_of(turn: TurnContext, name: str, text: str, features: Sequence[str], *, is_rule: bool) -> str | None:
    prompt = turn.prompt("architect/home", turn.idea, features=features, none=_NONE, text=text, is_rule=is_rule)
    reply = form("Home", feature=choice([*features, _NONE]))
    said = turn.tried(lambda: turn.form(f"feature of {name}", prompt, reply, _HOME_TOKENS, **OPTIONAL))
    return said.feature if said and said.feature != _NONE else None
