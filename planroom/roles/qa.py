"""QA adds edge cases, describes in words each test that calls do not show, and says when the product is done."""

from collections.abc import Mapping, Sequence

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import spec as spec_checks
from planroom.plan.checks.coverage import work
from planroom.plan.items import Suggestion, Written
from planroom.plan.model import Plan
from planroom.plan.names import identifier
from planroom.plan.order import traces
from planroom.roles import repair, testing
from planroom.roles.context import Subject, TurnContext, span
from planroom.roles.views import Upto
from planroom.spec.base import Finding
from planroom.spec.printing import docstring_text

_SCENARIO_TOKENS, _LINE_TOKENS, _MOST_TOOLS, _MOST_CRITERIA = 80, 50, 3, 4
_WORDS_IN_A_NAME = 14


def reply(turn: TurnContext) -> None:
    plan, most = turn.plan, turn.profile.edge_cases
    if most and not plan.acceptance and testing.can_be_called(plan):
        turn.tried(lambda: testing.add_tests(turn, "qa/edge cases", "edge cases", [], most, most_tests=most))
    repair.mend(turn, repair.notes_from(plan, (f for f in spec_checks.gaps_in_tests(plan) if f.rule == "weak-test")))
    if testing.writes_calls(turn):
        _close_gaps(turn)
    if not plan.acceptance:  # it reads the plan as the Reviewer did, which a server still has in its cache
        turn.tried(lambda: _acceptance(turn))
    _scenarios(turn)


def _close_gaps(turn: TurnContext) -> None:
    """For each rule whose tests would also pass on a wrong implementation."""
    plan = turn.plan
    older = {(each.item, each.message) for each in turn.baseline.findings} if turn.baseline else set()
    weak = [f for f in plan.compilation.findings if f.rule == "weak-rule" and (f.item, f.message) not in older]
    served = {each.id: each.requirements for each in plan.contract.endpoints}

    def for_batch(batch: Sequence[Finding]) -> None:
        ids = list(dict.fromkeys(key for each in batch for key in served.get(each.item, ())))
        label = f"stronger tests for {span([each.item for each in batch])}"
        testing.add_tests(turn, "qa/gaps", label, ids, len(batch), gaps=batch)

    turn.in_batches(weak, turn.profile.features_a_call, for_batch)


def _untested(plan: Plan) -> dict[str, str]:
    """By ID, what is to be shown: each thing with no test at all, and each operation or refusal that no test shows."""
    links, known = traces(plan), {each.id: each for each in (*plan.requirements, *plan.decisions)}
    found = {each.id: f"{each.id} {each.texts()[0]}" for each in work(plan) if not links[each.id].tests}
    for operation in spec_checks.operations_to_describe(plan):
        if key := next((key for key in operation.requirements if key in known), None):
            gaps = [each.message for each in spec_checks.gaps_in_tests(plan) if each.item == operation.id]
            found.setdefault(key, " ".join([briefing.line(known[key]), *gaps[:1]]))
    return found


def _test_name(item: Written) -> str:
    said = item.texts()[0].lower().replace("'", "").replace("’", "").split()[:_WORDS_IN_A_NAME]
    words = [word for each in said if (word := identifier(f"x {each}", "")[2:])]
    return "_".join(["test", *(words or [identifier(item.id, "it")])])


def _in_a_sentence(turn: TurnContext) -> dict[str, str]:
    upto = Upto.TESTS if turn.profile.reads_the_notation else Upto.TASKS

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("qa/scenarios", upto, focus=[each.id for each in batch.values()], subjects=batch)

    subjects = [Subject(key, Text, text) for key, text in _untested(turn.plan).items()]
    return turn.each("scenarios", subjects, prompt, _SCENARIO_TOKENS, turn.profile.requirements_a_call)


def _in_three_parts(turn: TurnContext) -> dict[str, str]:
    """Asked for one sentence, a smaller model says the requirement or the decision again."""
    known, reply = turn.plan.by_id(), form("Scenario", given=Text, when=Text, then=Text)

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("qa/parts", turn.idea, subjects=batch)

    subjects = [
        Subject(key, reply, getattr(known[key], "answer", known[key].texts()[0])) for key in _untested(turn.plan)
    ]
    said = turn.each("scenarios", subjects, prompt, _SCENARIO_TOKENS, turn.profile.questions_a_call)
    return {
        key: f"Given {each.given.rstrip('.')}, when {each.when.rstrip('.')}, then {each.then.rstrip('.')}."
        for key, each in said.items()
    }


def _scenarios(turn: TurnContext) -> None:
    plan = turn.plan
    known = plan.by_id()
    said = _in_a_sentence(turn) if turn.profile.reads_the_notation or turn.foreign_language else _in_three_parts(turn)
    taken, texts = {each.name for each in plan.declarations()}, []
    for key, scenario in said.items():
        name = _test_name(known[key])
        while name in taken:
            name += "_too"
        taken.add(name)
        texts.append(f"def {name}():\n    {docstring_text(scenario)}")
        plan.links[name] = [key]
    plan.declare("\n\n".join(texts))


def _acceptance(turn: TurnContext) -> None:
    """Suggestions come this late, since the design may well build what seemed an extra before it."""
    plan, most = turn.plan, turn.profile.suggestions
    tools = some(Text, 1, _MOST_TOOLS if turn.profile.reads_the_notation else 1)  # a smaller model fills any list
    extras: dict[str, Type] = {"suggestions": (some(Text, 0, most), [])} if most else {}
    reply_type = form("Done", tools=tools, strategy=Text, done=some(Text, 1, _MOST_CRITERIA), **extras)
    prompt = turn.about_plan("qa/acceptance", Upto.TASKS)
    said = turn.form("acceptance", prompt, reply_type, _LINE_TOKENS * (_MOST_CRITERIA + 3 + most), **OPTIONAL)
    plan.test_strategy, plan.test_tools, plan.acceptance = said.strategy, said.tools, said.done
    for text in dict.fromkeys(getattr(said, "suggestions", ())):
        plan.add(Suggestion, text=text)
