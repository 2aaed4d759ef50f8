"""The Architect's design for a change: what changes, what stays, and what becomes of stored data."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from planroom.llm.forms import Text, Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.notes.library import Note
from planroom.plan.checks.coverage import refused_technologies
from planroom.plan.checks.existing import unsaid_topics
from planroom.plan.items import Carryover, Requirement, Technology
from planroom.plan.model import Interface, Plan
from planroom.plan.technologies import language_of_path
from planroom.roles import deciding, parts
from planroom.roles.context import TurnContext, batches
from planroom.roles.existing import changing, study
from planroom.roles.views import Upto

FROM_PROJECT = "project"  # an origin
_LINE_TOKENS, _PART_TOKENS, _MOST_LINES, _MOST_LIBRARIES = 60, 90, 4, 3


def design(
    turn: TurnContext, new: Sequence[Requirement], concerns: Callable[[], list[Note]], kinds: Mapping[str, Interface]
) -> None:
    """Writes what the plan lacks: at first everything, and later the changes for the `new` requirements.

    A smaller model comes to the notes last. Before the changes, their advice would lead it away from the code.
    """
    plan, is_large = turn.plan, turn.profile.reads_the_notation
    is_first = not plan.code_changes
    notes = _unsettled(plan, concerns()) if is_large else []
    for batch in batches(plan.functional() if is_first else new, turn.profile.requirements_a_call):
        read = study.read_for(turn, batch)
        deciding.assume_answers(turn)
        if is_large:
            only = [] if len(batch) == len(plan.functional()) else batch
            turn.tried(partial(deciding.hard_questions, turn, only, min(len(batch) + 1, turn.profile.own_decisions)))
            deciding.settle(turn, notes)
            notes = []
        turn.tried(partial(_changes, turn, batch))
        if not is_large:
            for path in read:
                turn.tried(partial(_change_in, turn, path))
        changing.mend_all(turn)
    if is_first and plan.code_changes:
        turn.show_early(plan)
    if plan.code_changes and (not plan.components or unsaid_topics(plan)):
        turn.tried(lambda: _outline(turn, kinds))
    turn.studied = []
    if not is_first:
        changing.mend_all(turn)  # those that an answer to a review has added
    if not is_large and plan.components:
        deciding.settle(turn, _unsettled(plan, concerns()))


def _unsettled(plan: Plan, notes: Sequence[Note]) -> list[Note]:
    plan.concerns = [note.name for note in notes] or plan.concerns
    return [note for note in notes if all(each.concern != note.name for each in plan.decisions)]


def _changes(turn: TurnContext, features: Sequence[Requirement]) -> None:
    plan, most = turn.plan, turn.profile.code_changes
    approach: dict[str, Type] = {} if plan.approach else {"approach": Text}
    reply = form("Changes", **approach, changes=some(changing.change_form(turn), int(not plan.code_changes), most))
    only = features if len(features) < len(plan.functional()) else []
    values = {"only": only, "with_approach": bool(approach), "most": most}
    prompt = turn.about_plan("existing/changes", Upto.PARTS, focus=[each.id for each in features], **values)
    tokens = changing.CHANGE_TOKENS * most + 2 * _LINE_TOKENS
    said = turn.form("changes", prompt, reply, min(tokens, turn.window // 5), needs_thought=True, **OPTIONAL)
    plan.approach = getattr(said, "approach", plan.approach)
    for change in said.changes:
        changing.add(turn, change)


def _change_in(turn: TurnContext, path: str) -> None:
    """A smaller model asks to read the right files, and then stops at the first that it changes."""
    plan = turn.plan
    if not plan.code_changes or any(each.path == path for each in plan.code_changes):
        return
    reply = form("Further", reason=Text, changes=some(changing.change_form(turn, choice([path])), 0, 1))
    prompt = turn.about_plan("existing/further", Upto.PARTS, path=path)
    for change in turn.form(f"change in {path}", prompt, reply, 2 * changing.CHANGE_TOKENS, **OPTIONAL).changes:
        changing.add(turn, change)


def _outline(turn: TurnContext, kinds: Mapping[str, Interface]) -> None:
    plan, is_large = turn.plan, turn.profile.reads_the_notation
    lines, most_parts = (_MOST_LINES, turn.profile.parts // 2) if is_large else (1, 2)
    fields: dict[str, Type] = {"stays": some(Text, 1, lines), "migration": Text, "habits": (some(Text, 0, lines), [])}
    if not plan.components:
        is_redesign = bool(turn.baseline and turn.baseline.components)  # the kind is then the user's word
        fields["kind"] = choice(name for name, own in kinds.items() if not is_redesign or own == plan.interface)
        fields["new_libraries"] = (some(parts.technology_form(), 0, _MOST_LIBRARIES if is_large else 1), [])
        fields["parts"] = some(parts.part_form(turn), 1, most_parts)
    prompt = turn.about_plan("existing/outline", Upto.PARTS, is_first=not plan.components)
    tokens = _LINE_TOKENS * (2 * lines + 3) + _PART_TOKENS * most_parts
    said = turn.form("design", prompt, form("Design", **fields), tokens, **OPTIONAL)
    written = {each.topic for each in plan.carryovers}
    for topic, texts in {"stays": said.stays, "migration": [said.migration], "habit": said.habits}.items():
        for text in () if topic in written else dict.fromkeys(texts):
            plan.add(Carryover, topic=topic, text=text)
    if not plan.components:
        plan.interface = kinds[said.kind]
        _stack(turn, said.new_libraries)
        for part in said.parts:
            parts.add_part(turn, part)


def _stack(turn: TurnContext, libraries: Sequence[Any]) -> None:
    """That of the packages which the change touches, as their manifests have it."""
    plan = turn.plan
    assert plan.codebase
    packages = plan.codebase.packages_of(each.path for each in plan.code_changes) or plan.codebase.packages[:1]
    stack = list(dict.fromkeys(name for package in packages for name in package.stack))
    plan.language = plan.language or _language(plan, stack)
    taken = {name.casefold() for name in (*refused_technologies(plan), *(each.name for each in plan.stack))}
    for name in (each for each in stack if each.casefold() not in taken):
        plan.add(Technology, name=name, origin=FROM_PROJECT, reason="The project uses it already.")
    taken |= {name.casefold() for package in packages for name in (*package.stack, *package.dependencies)}
    for library in (each for each in libraries if each.name.casefold() not in taken):
        parts.add_technology(turn, library)


def _language(plan: Plan, stack: Sequence[str]) -> str:
    changed = [language for each in plan.code_changes if (language := language_of_path(each.path))]
    return max(changed, key=changed.count, default=next(iter(stack), ""))
