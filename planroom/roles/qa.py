"""QA adds edge cases, describes in words each test that calls do not show, and says when the product is done."""

from collections.abc import Mapping

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks import spec as spec_checks
from planroom.plan.checks.coverage import work
from planroom.plan.items import Decision, Requirement
from planroom.plan.model import Plan
from planroom.plan.names import identifier
from planroom.plan.order import traces
from planroom.roles import repair, testing
from planroom.roles.context import Subject, TurnContext
from planroom.roles.views import Upto
from planroom.spec.printing import docstring_text

_SCENARIO_TOKENS, _LINE_TOKENS, _MOST_TOOLS, _MOST_CRITERIA = 80, 50, 3, 4


def reply(turn: TurnContext) -> None:
    plan, most = turn.plan, turn.profile.edge_cases
    if most and not plan.acceptance and testing.can_be_called(plan):
        turn.tried(lambda: testing.add_tests(turn, "qa/edge cases", "edge cases", [], most, most_tests=most))
    repair.mend(turn, repair.notes_from(plan, (f for f in spec_checks.gaps_in_tests(plan) if f.rule == "weak-test")))
    _scenarios(turn)
    if not plan.acceptance:
        turn.tried(lambda: _acceptance(turn))


def _untested(plan: Plan) -> list[Requirement | Decision]:
    """Those with no test at all, and those with an operation or a refusal that no test shows."""
    links, operations = traces(plan), {each.id: each for each in plan.contract.endpoints}
    gaps = [operations[each.item] for each in spec_checks.gaps_in_tests(plan) if each.item in operations]
    lacking = {key for operation in gaps for key in operation.requirements[:1]}
    others = [each for each in plan.requirements if each.kind != "functional" and each.id in lacking]
    return [each for each in work(plan) if not links[each.id].tests or each.id in lacking] + [*others]


def _scenarios(turn: TurnContext) -> None:
    plan = turn.plan
    waiting = {each.id: each for each in _untested(plan)}
    upto = Upto.TESTS if turn.profile.reads_the_notation else Upto.TASKS

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("qa/scenarios", upto, focus=[each.id for each in batch.values()], subjects=batch)

    subjects = [Subject(key, Text, briefing.line(each)) for key, each in waiting.items()]
    said = turn.each("scenarios", subjects, prompt, _SCENARIO_TOKENS, turn.profile.requirements_a_call)
    taken, texts = {each.name for each in plan.declarations()}, []
    for key, scenario in said.items():
        name = f"test_{identifier(waiting[key].texts()[0], identifier(key, 'it'))}"
        while name in taken:
            name += "_too"
        taken.add(name)
        texts.append(f"def {name}():\n    {docstring_text(scenario)}")
        plan.links[name] = [key]
    plan.declare("\n\n".join(texts))


def _acceptance(turn: TurnContext) -> None:
    reply_type = form("Done", strategy=Text, tools=some(Text, 1, _MOST_TOOLS), done=some(Text, 1, _MOST_CRITERIA))
    prompt = turn.about_plan("qa/acceptance", Upto.TASKS)
    said = turn.form("acceptance", prompt, reply_type, _LINE_TOKENS * (_MOST_CRITERIA + 3), **OPTIONAL)
    turn.plan.test_strategy, turn.plan.test_tools, turn.plan.acceptance = said.strategy, said.tools, said.done
