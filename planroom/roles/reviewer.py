"""The Reviewer reads the whole plan against the brief. Code checks each quote, and decides the verdict."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from planroom.llm import briefing
from planroom.llm.budget import Prompt, estimate
from planroom.llm.forms import Text, choice, form, some
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import Stage, check
from planroom.plan.checks.coverage import wanted_asks
from planroom.plan.items import Ask, Review
from planroom.plan.model import Plan
from planroom.plan.patch import changes
from planroom.roles.context import Subject, TurnContext, batches
from planroom.roles.views import APPROACH, Upto, blocks
from planroom.spec.base import WHOLE_PLAN, Finding, error
from planroom.text import count

REVIEW_RULE = "review"
_FAULT_TOKENS, _ANSWER_TOKENS = 150, 50
_UNREAD = error(
    REVIEW_RULE,
    WHOLE_PLAN,
    "The Reviewer gave no usable answer to a question.",
    "`revise` it, or use a stronger model.",
)
_YES_OR_NO = form("Answer", reason=Text, answer=choice(["yes", "no"]))
_REAL_FAULTS = ("a contradiction", "a wish that is left out")
# Asked yes or no, a model of middle size upholds every call for more detail.
_WEIGHED = form("Weight", reason=Text, answer=choice([*_REAL_FAULTS, "a call for more detail", "untrue"]))


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    found = check(plan, Stage.IMPLEMENTATION)
    faults = _faults_of_meaning(turn)
    blocking = [each for each in (*found, *faults) if each.severity == "error"]
    summary = (
        f"{count(len(blocking), 'fault')} to mend." if blocking else "The plan meets the brief, and its checks pass."
    )
    plan.reviews.append(Review(approved=not blocking, summary=summary, findings=[*faults, *found]))


def _faults_of_meaning(turn: TurnContext) -> list[Finding]:
    """A later review reads only for what was sent back, and for what has changed since."""
    plan, before = turn.plan, turn.reviewed
    if not before or not plan.reviews or _UNREAD in plan.reviews[-1].findings:
        return read_whole(turn)
    known = plan.by_id()
    earlier = [
        f for f in plan.reviews[-1].findings if f.rule == REVIEW_RULE and (f.item in known or f.item == APPROACH)
    ]
    changed = [each.item for each in changes(before, plan)]
    if not changed:
        return earlier
    asks = [ask for ask in wanted_asks(plan) if ask.id in changed or any(ask.id == each.item for each in earlier)]
    return _unmet(turn, asks) + _faults(turn, changed, earlier)


def read_whole(turn: TurnContext) -> list[Finding]:
    plan = turn.plan
    found = _unmet(turn, wanted_asks(plan)) + _ruled_out(turn)
    for focus in _readings(turn):
        found += _faults(turn, focus, [], is_whole=True)
    return list({(each.item, each.message): each for each in found}.values())


def _upto(turn: TurnContext) -> Upto:
    return Upto.TESTS if turn.profile.reads_the_notation else Upto.TASKS


def _readings(turn: TurnContext) -> list[list[str]]:
    """The whole plan at once or, where that outgrows the window, the design and then a few features at a time."""
    plan = turn.plan
    size = sum(estimate(forms[0]) for forms in blocks(plan, _upto(turn)))
    room = turn.caller.capabilities(turn.agent).window * 2 // 3
    if size <= room:
        return [[]]
    design = [each.id for each in (*plan.components, *plan.flows, *plan.deployment, *plan.details, *plan.snippets)]
    design += [each.id for each in (*plan.code_changes, *plan.carryovers)]
    ids = [each.id for each in plan.requirements]
    return [design, *(list(group) for group in batches(ids, max(1, len(ids) * room // (2 * size))))]


def _ask_each(
    turn: TurnContext, step: str, subjects: Sequence[Subject], focus: Mapping[str, list[str]]
) -> dict[str, Any]:
    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        about = [key for subject in batch.values() for key in focus.get(subject.id, ())]
        return turn.about_plan(f"reviewer/{step}", _upto(turn), focus=about, subjects=batch)

    return turn.each(step, subjects, prompt, _ANSWER_TOKENS)


def _ask_blind(turn: TurnContext, subjects: Sequence[Subject], served: Mapping[str, list[str]]) -> dict[str, Any]:
    """Shown the idea or the requirements, a smaller model finds each wish there, and takes that for its design."""

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        focus = [key for subject in batch.values() for key in served[subject.id]]
        return turn.prompt(
            "reviewer/handled", *blocks(turn.plan, Upto.SPEC, focus, after=Upto.REQUIREMENTS), subjects=batch
        )

    return turn.each("asks", subjects, prompt, _ANSWER_TOKENS, turn.profile.questions_a_call)


def _unmet(turn: TurnContext, asks: Sequence[Ask]) -> list[Finding]:
    """An ask that the user has since changed, or partly taken away, is met by what they said later."""
    plan = turn.plan
    served = {ask.id: [each.id for each in plan.requirements if ask.id in each.asks] for ask in asks}
    asks = [ask for ask in asks if served[ask.id] and not ask.is_amended and not _is_spared(turn, ask)]
    subjects = [Subject(ask.id, _YES_OR_NO, ask.text) for ask in asks]
    is_blind = not (turn.profile.reads_the_notation or plan.given or plan.codebase)
    said = _ask_blind(turn, subjects, served) if is_blind else _ask_each(turn, "asks", subjects, served)
    fix = "Add what is missing."
    found = [error(REVIEW_RULE, key, each.reason, fix) for key, each in said.items() if each.answer == "no"]
    return [each for each in found if _is_upheld(turn, each, served[each.item])] + [_UNREAD] * (len(said) < len(asks))


def _is_spared(turn: TurnContext, ask: Ask) -> bool:
    """One that gave only constraints. A model of middle size would have the plan build something for each."""
    kinds = {each.kind for each in turn.plan.requirements if ask.id in each.asks}
    return turn.profile.is_of_middle_size and kinds == {"constraint"}


def _ruled_out(turn: TurnContext) -> list[Finding]:
    plan = turn.plan
    answer = form("Place", reason=Text, built_in=choice(["nowhere", *_places(plan)]))
    things = {f"exclusion {number}": thing for number, thing in enumerate(plan.out_of_scope, 1)}
    said = _ask_each(turn, "exclusions", [Subject(key, answer, thing) for key, thing in things.items()], {})
    found = [
        error(REVIEW_RULE, each.built_in, f'The user ruled out "{things[key]}". {each.reason}', "Take that out.")
        for key, each in said.items()
        if each.built_in != "nowhere"
    ]
    return [each for each in found if _is_upheld(turn, each, [each.item])] + [_UNREAD] * (len(said) < len(things))


def _places(plan: Plan) -> list[str]:
    """What the Reviewer is shown."""
    heading = {each.id for each in plan.declarations() if each.kind == "docstring"}
    keys = (key for key in (*plan.by_id(), APPROACH) if key not in heading)
    return [key for key in keys if not key.startswith(("A-", "SG-", "RK-", "F-"))]


def _text_at(plan: Plan, key: str) -> str:
    item = plan.by_id().get(key)
    return f"{briefing.text_of(item)} {item.gist()}" if item else plan.approach


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _faults(
    turn: TurnContext, focus: Collection[str], earlier: Sequence[Finding], *, is_whole: bool = False
) -> list[Finding]:
    plan, most = turn.plan, turn.profile.faults
    # A smaller model faults the user's own requirements for not being a design.
    spared = set() if turn.profile.reads_the_notation else {each.id for each in plan.requirements}
    places = [key for key in _places(plan) if key not in spared]
    fault = form("Fault", item=choice(places), quote=Text, problem=Text, fix=Text)
    changed = [] if is_whole else [key for key in focus if key != WHOLE_PLAN]
    prompt = turn.about_plan("reviewer/faults", _upto(turn), focus=focus, changed=changed, earlier=earlier)
    misquoted: list[str] = []

    def quoted(said: Any) -> list[Finding]:
        """A wrong quote is asked about once more. A fault that still quotes nothing in the plan is about nothing."""
        wrong = [each for each in said.faults if _plain(each.quote) not in _plain(_text_at(plan, each.item))]
        if wrong and not misquoted:
            misquoted.append(wrong[0].item)
            raise Unusable(f'{wrong[0].item} does not say "{wrong[0].quote}"')
        right = (each for each in said.faults if each not in wrong)
        return [error(REVIEW_RULE, each.item, f'"{each.quote}": {each.problem}', each.fix) for each in right]

    reply_type, tokens = form("Faults", faults=some(fault, 0, most)), _FAULT_TOKENS * most
    options = {"needs_thought": True, "optional": True}
    found = turn.tried(lambda: turn.form_for(quoted, "faults", prompt, reply_type, tokens, **options))
    return [_UNREAD] if found is None else [each for each in found if _is_upheld(turn, each, [each.item])]


def _is_upheld(turn: TurnContext, finding: Finding, focus: Collection[str]) -> bool:
    """A small model finds as many faults as it may, so each is put to it again, by itself."""
    if not turn.profile.is_asked_twice:
        return True
    item = turn.plan.by_id().get(finding.item)
    text = briefing.text_of(item) if item else turn.plan.approach
    prompt = turn.about_plan("reviewer/second look", _upto(turn), focus=focus, text=text, finding=finding)
    label, reply = f"second look at {finding.item}", _WEIGHED if turn.profile.is_of_middle_size else _YES_OR_NO
    said = turn.tried(lambda: turn.form(label, prompt, reply, _ANSWER_TOKENS * 2, **OPTIONAL))
    return not said or said.answer in ("yes", *_REAL_FAULTS)
