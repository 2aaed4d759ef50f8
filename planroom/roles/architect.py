"""The Architect finds which concerns apply, designs the product, and writes its spec."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, either, form, some
from planroom.llm.replies import Unusable, read_yes_or_no
from planroom.llm.speaker import OPTIONAL
from planroom.notes.library import Note, is_known_package
from planroom.plan.checks.coverage import chosen_technologies, unwritten
from planroom.plan.items import Component, Decision, Deployment, Detail, Flow, Hop, Requirement, Technology
from planroom.plan.model import Interface, Plan
from planroom.plan.order import traces
from planroom.plan.technologies import LANGUAGES, named_in, names
from planroom.roles import specifying
from planroom.roles.context import Subject, TurnContext
from planroom.roles.views import Upto

KINDS: dict[str, Interface] = {
    "HTTP API": "http",
    "command-line tool": "cli",
    "library": "library",
    "app with screens": "ui",
    "bot or background job": "job",
    "hardware device": "device",
}
_PLACES = ["the server", "the user's computer", "the browser", "the phone"]
_SKIP, _MOST_HOPS, _MOST_NAMED = "skip", 8, 6
_LINE_TOKENS, _PART_TOKENS, _DECISION_TOKENS, _FLOW_TOKENS, _DETAIL_TOKENS = 40, 90, 110, 300, 250


def reply(turn: TurnContext) -> None:
    """Writes whatever the plan lacks: everything at first, and after a change only what serves a new requirement."""
    plan = turn.plan
    links = traces(plan)
    new = [each for each in plan.functional() if not (links[each.id].design or links[each.id].endpoints)]
    if not plan.components:
        _design(turn)
    elif new:
        turn.tried(lambda: _own_decisions(turn, new, most=min(len(new), turn.profile.own_decisions)))
    _add_chosen_technologies(plan)
    waiting = {*(each.id for each in new), *unwritten(plan)}
    specifying.write(turn, [each for each in plan.functional() if each.id in waiting or not plan.spec])
    _place_requirements(turn)


def _design(turn: TurnContext) -> None:
    plan = turn.plan
    notes = _concerns(turn)
    plan.concerns = [note.name for note in notes]
    if not turn.profile.reads_the_notation:  # or it designs from habit, and the decisions then contradict that
        _decide(turn, notes)
    turn.tried(lambda: _outline(turn, notes))
    if not plan.components:
        return
    if turn.profile.reads_the_notation:
        _decide(turn, notes)
    turn.tried(lambda: _workings(turn))
    turn.show_early(plan)


def _decide(turn: TurnContext, notes: Sequence[Note]) -> None:
    settled = {each.concern for each in turn.plan.decisions if each.by == "architect"}
    _assume_answers(turn)
    if not settled:
        turn.tried(lambda: _own_decisions(turn, [], turn.profile.own_decisions))
    _settle(turn, [note for note in notes if note.name not in settled])


def _concerns(turn: TurnContext) -> list[Note]:
    """One yes or no for each note. Told to pick from a list, a small model picks as many as it may."""
    idea = briefing.idea(turn.plan, turn.profile.idea_tokens)
    if briefing.gist(turn.plan, turn.profile.idea_tokens) != turn.plan.idea:
        idea.insert(0, briefing.block(idea[0], (f"- {each.text}" for each in turn.plan.requirements)))

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/concerns", idea, subjects=batch)

    def alone(note: Note) -> str | None:
        asked = turn.prompt("architect/concern", idea, when=note.when)
        return turn.tried(
            lambda: turn.ask(f"concerns for {note.name}", asked, 2, read_yes_or_no, is_a_word=True, **OPTIONAL)
        )

    doubtful, most = [note for note in turn.notes if note.when], turn.profile.concerns_a_call
    if most > 1:
        said = turn.each(
            "concerns", [Subject(n.name, choice(["yes", "no"]), n.when) for n in doubtful], prompt, 8, most
        )
    else:  # in plain text, this takes a third of the time
        answers = turn.side_by_side([partial(alone, note) for note in doubtful])
        said = {note.name: answer for note, answer in zip(doubtful, answers, strict=True)}
    return [note for note in turn.notes if not note.when or said.get(note.name) == "yes"]


def _packages(plan: Plan, notes: Sequence[Note]) -> dict[str, list[str]]:
    """By the concern that calls for them. Given only names, a small model invents jobs for them."""
    named = [*chosen_technologies(plan), *(plan.codebase.stack if plan.codebase else [])]
    languages = [known.language for text in named for known in named_in(text) if known.language]
    language = next(iter(languages), "Python").lower().replace("typescript", "javascript")
    return {note.when or "it is ours": own for note in notes if (own := note.packages.get(language))}


def _served(plan: Plan) -> Type:
    return choice(requirement.id for requirement in plan.requirements)


def technology_form() -> Type:
    return form("Technology", name=Text, job=Text)


def _is_known(turn: TurnContext, name: str) -> bool:
    return is_known_package(name, turn.notes) or names(" ".join([turn.plan.idea, *turn.plan.requests]), name)


def add_technology(turn: TurnContext, said: Any) -> None:
    turn.plan.add(Technology, name=said.name, reason=said.job, verified=_is_known(turn, said.name))


def part_form(turn: TurnContext) -> Type:
    is_free = turn.profile.reads_the_notation or turn.plan.interface == "device"
    place = Text if is_free else choice(_PLACES)  # or a small model gives each part a server of its own
    fields: dict[str, Type] = {"name": Text, "runs_on": place, "job": Text}
    fields["talks_to"] = (some(Text, 0, _MOST_NAMED), [])
    if turn.profile.reads_the_notation:
        fields["serves"] = some(_served(turn.plan), 0, len(turn.plan.requirements))
    return form("Part", **fields)


def add_part(turn: TurnContext, said: Any) -> None:
    fields = {"runs_on": said.runs_on, "responsibility": said.job, "talks_to": said.talks_to}
    served = list(dict.fromkeys(getattr(said, "serves", ())))
    turn.plan.add(Component, name=said.name, requirements=served, **fields)


def _stack(turn: TurnContext, notes: Sequence[Note]) -> None:
    plan, most = turn.plan, turn.profile.technologies
    is_redesign = bool(turn.baseline and turn.baseline.components)  # the kind is then the user's word
    reply = form(
        "Stack",
        kind=choice(name for name, interface in KINDS.items() if not is_redesign or interface == plan.interface),
        language=Text,
        stack=some(technology_form(), 0, most),
    )
    sent_back: list[str] = []

    def known(said: Any) -> Any:
        """A small model garbles names. One that it gives twice stands, marked as unverified."""
        unknown = [each.name for each in said.stack if not _is_known(turn, each.name)]
        if unknown and not sent_back and not turn.profile.reads_the_notation:
            sent_back.extend(unknown)
            raise Unusable(f"{unknown[0]} is not the exact name of a well-known package")
        return said

    upto = Upto.REQUIREMENTS if turn.profile.reads_the_notation else Upto.DECISIONS
    prompt, tokens = (
        turn.about_plan("architect/stack", upto, packages=_packages(plan, notes)),
        _LINE_TOKENS * (most + 1),
    )
    said = turn.form_for(known, "stack", prompt, reply, tokens, needs_thought=True, optional=True)
    plan.interface = KINDS[said.kind]
    plan.language = next((name for name in LANGUAGES if name.lower() == said.language.lower()), said.language)
    for technology in said.stack:
        if not any(technology.name == other.name for other in plan.stack):
            add_technology(turn, technology)


def _outline(turn: TurnContext, notes: Sequence[Note]) -> None:
    _stack(turn, notes)
    most = turn.profile.parts
    reply = form("Design", approach=Text, parts=some(part_form(turn), 1, most))
    prompt = turn.about_plan("architect/design", Upto.STACK, concerns=[note.when for note in notes if note.when])
    said = turn.form("design", prompt, reply, _PART_TOKENS * (most + 2), needs_thought=True, optional=True)
    turn.plan.approach = said.approach
    for part in said.parts:
        add_part(turn, part)


def _add_chosen_technologies(plan: Plan) -> None:
    for name in chosen_technologies(plan):
        if not any(names(text, name) for text in (plan.language, *(each.name for each in plan.stack))):
            plan.add(Technology, name=name, origin="ask")


def decision_form(turn: TurnContext, *, with_question: bool) -> Type:
    """A small model cannot tell what the idea leaves open, so all its decisions are to be confirmed."""
    fields: dict[str, Type] = {"question": Text} if with_question else {}
    fields["answer"] = Text
    if turn.profile.reads_the_notation:
        fields |= {"serves": _served(turn.plan), "confirm": (bool, True)}
    return form("Decision", **fields) if len(fields) > 1 else Text


def add_decision(turn: TurnContext, said: Any, question: str = "", concern: str = "") -> Decision:
    return turn.plan.add(
        Decision,
        question=getattr(said, "question", question),
        answer=getattr(said, "answer", said),
        assumed=getattr(said, "confirm", True),
        requirements=[said.serves] if hasattr(said, "serves") else [],
        concern=concern,
    )


def _assume_answers(turn: TurnContext) -> None:
    """The work cannot wait for the user, so each open question becomes a decision for them to confirm."""
    plan = turn.plan

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("architect/open questions", Upto.DECISIONS, subjects=batch)

    answer = form("Assumption", answer=Text, serves=_served(plan))
    questions = {f"question {number}": text for number, text in enumerate(plan.open_questions, 1)}
    subjects = [Subject(key, answer, text) for key, text in questions.items()]
    for key, said in turn.each("answers", subjects, prompt, _DECISION_TOKENS, turn.profile.questions_a_call).items():
        plan.add(Decision, question=questions[key], answer=said.answer, assumed=True, requirements=[said.serves])
        plan.open_questions.remove(questions[key])


def _own_decisions(turn: TurnContext, only: Sequence[Requirement], most: int) -> None:
    """They come before the notes' questions, which a small model would otherwise only repeat."""
    if not most:
        return
    reply = form("Decisions", decisions=some(decision_form(turn, with_question=True), int(not only), most))
    prompt = turn.about_plan("architect/hard questions", Upto.DECISIONS, focus=[each.id for each in only], only=only)
    said = turn.form("hard questions", prompt, reply, _DECISION_TOKENS * most, needs_thought=True, **OPTIONAL)
    for decision in said.decisions:
        added = add_decision(turn, decision)
        added.requirements = added.requirements or [each.id for each in only]


def _settle(turn: TurnContext, notes: Sequence[Note]) -> None:
    questions = {
        f"{note.name} {at}": (note, each)
        for note in notes
        for at, each in enumerate(note.questions[: turn.profile.questions_a_note], 1)
    }
    answer = either(decision_form(turn, with_question=bool(turn.foreign_language)), choice([_SKIP]))
    subjects = [
        Subject(key, answer, f"{each.ask} Advice: {each.usually}" if each.usually else each.ask)
        for key, (_, each) in questions.items()
    ]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("architect/settle", Upto.DECISIONS, subjects=batch)

    answers = turn.each("decisions", subjects, prompt, _DECISION_TOKENS, turn.profile.questions_a_call)
    for key, said in answers.items():
        if str(said).strip(" .").lower() != _SKIP:
            add_decision(turn, said, questions[key][1].ask, questions[key][0].name)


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
        deployment=Text,
    )
    tokens = _FLOW_TOKENS * profile.flows + _DETAIL_TOKENS * profile.details + _DECISION_TOKENS
    said = turn.form("flows", turn.about_plan("architect/workings", Upto.DESIGN), reply, tokens, **OPTIONAL)
    for flow in said.flows:
        steps = [Hop(source=getattr(step, "from"), target=step.to, data=step.what) for step in flow.steps]
        plan.add(Flow, name=flow.name, steps=steps)
    for detail in said.details:
        plan.add(Detail, name=detail.name, text=detail.text)
    plan.add(Deployment, text=said.deployment)


def _place_requirements(turn: TurnContext) -> None:
    """Asks which part does each thing that nothing has claimed."""
    plan, links = turn.plan, traces(turn.plan)
    parts = {part.name: part for part in plan.components}
    unclaimed = [each for each in plan.functional() if not (links[each.id].design or links[each.id].endpoints)]
    subjects = [Subject(each.id, choice([*parts, "none"]), each.text) for each in unclaimed if parts]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("architect/placing", Upto.PARTS, subjects=batch)

    for key, name in turn.each("parts", subjects, prompt, 12).items():
        if name in parts:
            parts[name].requirements.append(key)
