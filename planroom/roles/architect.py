"""The Architect finds which concerns apply, designs the product, and writes its spec."""

from collections.abc import Mapping, Sequence
from functools import partial

from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.notes.library import Note
from planroom.plan.checks.coverage import unwritten
from planroom.plan.items import Deployment, Detail, Flow, Hop, Requirement
from planroom.plan.order import traces
from planroom.roles import concerns, deciding, kinds, repair, specifying, stack
from planroom.roles.context import Subject, TurnContext
from planroom.roles.existing import declaring, designing
from planroom.roles.given import serving
from planroom.roles.kinds import KINDS, Kind
from planroom.roles.parts import add_part, part_form
from planroom.roles.supplying import supply
from planroom.roles.views import Upto, blocks
from planroom.spec.base import Line

_MOST_HOPS, _WEAKNESS_TOKENS, _DRAFT_TOKENS = 8, 150, 550
_PART_TOKENS, _DEPLOYMENT_TOKENS, _FLOW_TOKENS, _DETAIL_TOKENS = 90, 110, 300, 250


def reply(turn: TurnContext) -> None:
    """Writes whatever the plan lacks: everything at first, and after a change only what serves a new requirement."""
    plan = turn.plan
    links = traces(plan, with_tests=False)
    new = [each for each in plan.functional() if not (links[each.id].design or links[each.id].endpoints)]
    kind = None
    if plan.changes_code:
        _design_change(turn, new)
    elif not plan.components:
        kind = None if turn.profile.reads_the_notation else kinds.ask(turn, turn.settled_interface)
        _design(turn, kind)
    elif new and turn.profile.reads_the_notation:
        turn.tried(lambda: deciding.hard_questions(turn, new, most=min(len(new), turn.profile.own_decisions)))
    stack.add_chosen(plan)
    waiting = {*(each.id for each in new), *unwritten(plan)}
    unserved = [each for each in plan.functional() if each.id in waiting or not plan.spec]
    write_spec = declaring.write if plan.changes_code and not plan.given else partial(specifying.write, product=kind)
    write_spec(turn, serving.serve(turn, unserved) if plan.given else unserved)
    _place_requirements(turn)


def _design(turn: TurnContext, kind: Kind | None) -> None:
    """What the user's field demands comes first, since it shapes the parts and the data."""
    plan, is_large = turn.plan, turn.profile.reads_the_notation
    notes = concerns.find(turn, kind.notes if kind else ())
    plan.concerns = [note.name for note in notes]
    settled = {each.concern for each in plan.decisions if each.by == "architect"}  # by an earlier try
    if not turn.settled_interface:  # what a finished design left to the user stays theirs
        deciding.assume_answers(turn)
    if not settled:
        turn.tried(lambda: deciding.from_practice(turn))

    unsettled = [note for note in notes if note.name not in settled]
    if not (is_large or plan.given or any(each.origin != "accounts" for each in plan.contract.endpoints)):
        turn.tried(lambda: _draft(turn, kind))
    if not is_large:  # or it designs from habit, and the decisions then contradict that
        deciding.settle(turn, unsettled)
    if not turn.tried(lambda: stack.choose(turn, notes, kind)):
        return
    turn.tried(lambda: _outline(turn, notes, kind.place if kind else ""))
    if not plan.components:
        return
    if is_large:
        if not any(settled):
            turn.tried(lambda: deciding.hard_questions(turn, [], turn.profile.own_decisions))
        deciding.settle(turn, unsettled)
        turn.tried(lambda: _challenge(turn))
    elif turn.profile.is_of_middle_size and not turn.settled_interface:
        turn.tried(lambda: deciding.leave_open(turn))
    turn.tried(lambda: _workings(turn))
    turn.show_early(plan)


def _draft(turn: TurnContext, kind: Kind | None) -> None:
    """In free text, a smaller model writes a design that holds together. Form by form, it does not."""
    languages = stack.languages_for(turn.plan, kind) or ["Python"]
    prompt = turn.prompt("architect/draft", turn.idea, languages=languages)
    turn.draft = turn.ask("draft", prompt, _DRAFT_TOKENS, str.strip, needs_thought=True, **OPTIONAL)


def _design_change(turn: TurnContext, new: Sequence[Requirement]) -> None:
    plan, is_first = turn.plan, not turn.plan.components
    designing.design(turn, new, lambda: concerns.find(turn) if is_first else [], KINDS)
    if is_first and plan.components:
        if turn.profile.reads_the_notation:
            turn.tried(lambda: _workings(turn))
        turn.show_early(plan)


def _outline(turn: TurnContext, notes: Sequence[Note], place: str) -> None:
    most, hoped = turn.profile.parts, 0 if turn.profile.reads_the_notation else 2  # or it stops at the first
    fields = [("approach", Text), ("parts", some(part_form(turn, place), 1, most, hoped))]
    # After an approach, a small model's parts are only "Frontend" and "Database".
    reply = form("Design", **dict(fields if turn.profile.reads_the_notation else reversed(fields)))
    upto = Upto.STACK if turn.profile.works_from_the_design else Upto.REQUIREMENTS  # or its parts are its libraries
    whens = [note.when for note in notes if note.when]
    prompt = turn.about_plan("architect/design", upto, concerns=whens, written_in=turn.plan.language)
    said = turn.form("design", prompt, reply, _PART_TOKENS * (most + 2), needs_thought=True, optional=True)
    turn.plan.approach = said.approach
    for part in said.parts:
        add_part(turn, part)


def _challenge(turn: TurnContext) -> None:
    """The Reviewer finds what is wrong, but not what is weak. This comes while nothing yet rests on the design."""
    before, most = turn.plan.model_copy(deep=True), turn.profile.faults
    reply = form("Weaknesses", weaknesses=some(form("Weakness", story=Text, remedy=Text), 0, most))
    prompt = turn.about_plan("architect/challenge", Upto.PARTS)
    said = turn.form("weaknesses", prompt, reply, _WEAKNESS_TOKENS * most, needs_thought=True, **OPTIONAL)
    if said.weaknesses:
        supply(turn, None, "\n".join(f"- {each.story} {each.remedy}" for each in said.weaknesses), of_the_design=True)
        repair.follow(turn, before)


def _hops_form(turn: TurnContext) -> Type:
    """Left free, a small model takes IDs and libraries for the ends of a step."""
    parts = turn.plan.components
    ends = [*(part.name for part in parts), *(name for part in parts for name in part.talks_to), "User"]
    end = Text if turn.profile.reads_the_notation else choice(ends)
    return some(form("Step", **{"from": end, "to": end, "what": Text}), 2, _MOST_HOPS)


def _workings(turn: TurnContext) -> None:
    plan, profile = turn.plan, turn.profile
    reply = form(
        "Workings",
        flows=some(form("Flow", name=Text, steps=_hops_form(turn)), 1, profile.flows),
        details=(some(form("Detail", name=Text, text=str), 0, profile.details), []),
        deployment=Line,  # a tiny model leaves it empty, and asked again, does so again
    )
    tokens = _FLOW_TOKENS * profile.flows + _DETAIL_TOKENS * profile.details + _DEPLOYMENT_TOKENS
    if profile.works_from_the_design:
        prompt = turn.about_plan("architect/workings", Upto.DESIGN)
    else:  # as the prompt for the parts began, so that a server does not read the draft again
        prompt = turn.about_plan(
            "architect/workings", Upto.REQUIREMENTS, *blocks(plan, Upto.PARTS, after=Upto.DECISIONS)
        )
    said = turn.form("flows", prompt, reply, tokens, **OPTIONAL)
    for flow in said.flows:
        steps = [Hop(source=getattr(step, "from"), target=step.to, data=step.what) for step in flow.steps]
        plan.add(Flow, name=flow.name, steps=steps)
    for detail in said.details:
        plan.add(Detail, name=detail.name, text=detail.text)
    if said.deployment:
        plan.add(Deployment, text=said.deployment)


def _place_requirements(turn: TurnContext) -> None:
    """Asks which part does each thing that nothing has claimed."""
    plan, links = turn.plan, traces(turn.plan, with_tests=False)
    parts = {part.name: part for part in plan.components}
    unclaimed = [each for each in plan.functional() if not (links[each.id].design or links[each.id].endpoints)]
    subjects = [Subject(each.id, choice([*parts, "none"]), each.text) for each in unclaimed if parts]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("architect/placing", Upto.PARTS, subjects=batch)

    for key, name in turn.each("parts", subjects, prompt, 12).items():
        if name in parts:
            parts[name].requirements.append(key)
