"""The Architect chooses the language and the libraries."""

from collections.abc import Mapping, Sequence
from typing import Any

from planroom.llm.forms import Text, Type, choice, form, some
from planroom.notes.library import Note
from planroom.plan.checks.coverage import chosen_technologies
from planroom.plan.items import Technology
from planroom.plan.model import Plan
from planroom.plan.technologies import LANGUAGES, named_in, names
from planroom.roles.context import TurnContext
from planroom.roles.kinds import KINDS, Kind
from planroom.roles.parts import add_technology, is_known, technology_form
from planroom.roles.views import Upto

_LINE_TOKENS, _MOST_ON_SECOND_CHOICE = 40, 3


def choose(turn: TurnContext, notes: Sequence[Note], kind: Kind | None) -> bool:
    plan = turn.plan
    interface = turn.settled_interface or (kind and kind.interface)
    languages = languages_for(plan, kind)
    packages = _packages(plan, languages, notes)
    languages = [] if turn.profile.reads_the_notation else languages  # a smaller model overlooks them, unless bound
    upto = Upto.DECISIONS if turn.profile.works_from_the_design else Upto.REQUIREMENTS
    values: dict[str, Any] = {"packages": packages, "languages": languages, "chosen": chosen_technologies(plan)}

    def ask(technology: Type, most: int) -> Any:
        reply = form(
            "Stack",
            kind=choice(name for name, own in KINDS.items() if interface in (None, own)),
            language=choice(languages) if languages else Text,
            stack=some(technology, 0, most),
        )
        prompt = turn.about_plan("architect/stack", upto, kept=plan.stack, **values)
        return turn.form("stack", prompt, reply, _LINE_TOKENS * (most + 1), needs_thought=True, optional=True)

    # After a change of kind, a smaller model goes by the idea, and brings back what the old kind needed.
    is_switched = turn.baseline and turn.settled_interface not in (None, turn.baseline.interface)
    is_bound = is_switched and not turn.profile.reads_the_notation
    of_notes = [name for own in packages.values() for name in own if is_bound]
    said = ask(technology_form(choice(of_notes) if of_notes else Text), turn.profile.technologies)
    if not turn.profile.works_from_the_design and (offered := _instead_of_invented(turn, said.stack, packages)):
        said = turn.tried(lambda: ask(technology_form(choice(offered)), _MOST_ON_SECOND_CHOICE)) or said
    plan.interface = KINDS[said.kind]
    plan.language = next((name for name in LANGUAGES if name.lower() == said.language.lower()), said.language)
    for technology in said.stack:
        if not any(technology.name == other.name for other in plan.stack):
            add_technology(turn, technology)
    return True


def _instead_of_invented(turn: TurnContext, stack: Sequence[Any], packages: Mapping[str, list[str]]) -> list[str]:
    """A small model makes up packages, and told so, it makes up others. So it chooses again among known ones."""
    known = [each.name for each in stack if is_known(turn, each.name)]
    return [*known, *(name for own in packages.values() for name in own)] if len(known) < len(stack) else []


def languages_for(plan: Plan, kind: Kind | None) -> list[str]:
    """Those that the user or the project names, outright or through a framework, or else that of the kind."""
    if plan.stack and plan.language:  # what a change of kind has kept
        return [plan.language]
    named = [*chosen_technologies(plan), *(plan.codebase.stack if plan.codebase else [])]
    languages = list(dict.fromkeys(known.language for text in named for known in named_in(text) if known.language))
    return languages or ([kind.language] if kind and kind.language else [])


def _packages(plan: Plan, languages: Sequence[str], notes: Sequence[Note]) -> dict[str, list[str]]:
    """By the concern that calls for them, without rivals of the user's own. Given only names, a model invents jobs."""
    language = next(iter(languages), "Python").lower().replace("typescript", "javascript")
    taken = {known.category for text in chosen_technologies(plan) for known in named_in(text)} - {""}

    def wanted(note: Note) -> list[str]:
        listed = note.packages.get(language, [])
        return [name for name in listed if not any(known.category in taken for known in named_in(name))]

    return {note.when or "it is ours": own for note in notes if (own := wanted(note))}


def add_chosen(plan: Plan) -> None:
    for name in chosen_technologies(plan):
        if not any(names(text, name) for text in (plan.language, *(each.name for each in plan.stack))):
            plan.add(Technology, name=name, origin="ask")
