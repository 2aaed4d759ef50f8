"""How a model writes a technology or a part, in a first design and in a mend alike."""

from typing import Any

from planroom.llm.forms import Text, Type, form, preferably, some
from planroom.notes.library import is_known_package
from planroom.plan.items import Component, Technology
from planroom.plan.technologies import name_pattern
from planroom.roles import deciding
from planroom.roles.context import TurnContext

_PLACES = ["the server", "the user's computer", "the browser", "the phone", "the watch"]
_ONLY_PLACE = {"library": ["the caller's program"], "cli": ["the machine where the command is typed"]}
_MOST_NAMED = 6


def technology_form(name: Type = Text) -> Type:
    return form("Technology", name=name, job=Text)


def is_known(turn: TurnContext, name: str) -> bool:
    by_the_user = name_pattern(name).search(" ".join([turn.plan.idea, *turn.plan.requests]))
    return is_known_package(name, turn.notes) or bool(by_the_user)


def add_technology(turn: TurnContext, said: Any) -> None:
    turn.plan.add(Technology, name=said.name, reason=said.job, verified=is_known(turn, said.name))


def part_form(turn: TurnContext, place: str = "") -> Type:
    is_free = turn.profile.reads_the_notation or turn.plan.interface == "device"
    places = [place] if place else _ONLY_PLACE.get(turn.plan.interface, _PLACES)
    runs_on = Text if is_free else preferably(places)  # or a small model gives each part a server of its own
    fields: dict[str, Type] = {"name": Text, "runs_on": runs_on, "job": Text}
    fields["talks_to"] = (some(Text, 0, _MOST_NAMED), [])
    if turn.profile.reads_the_notation:
        fields["serves"] = some(deciding.served(turn.plan), 0, len(turn.plan.requirements))
    return form("Part", **fields)


def add_part(turn: TurnContext, said: Any) -> None:
    partners = [name for name in said.talks_to if name.lower() != "none"]
    fields = {"runs_on": said.runs_on, "responsibility": said.job, "talks_to": partners}
    served = list(dict.fromkeys(getattr(said, "serves", ())))
    turn.plan.add(Component, name=said.name, requirements=served, **fields)
