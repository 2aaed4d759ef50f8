"""The tests: each operation's standard scenarios, and each rule's worked example with its set-up."""

from planroom.plan import notation
from planroom.plan.contract import Step
from planroom.plan.conventions import phrase
from planroom.plan.derive import layout
from planroom.plan.derive.script import Script
from planroom.plan.derive.standard_cases import cases_for
from planroom.plan.derive.sync import Fields, assign, sync
from planroom.plan.derive.tasks import test_tools
from planroom.plan.model import Case, Plan, Rule
from planroom.plan.order import traces


def derive(plan: Plan) -> None:
    wanted: dict[str, Fields] = {}
    rules = {requirement.id for requirement in plan.requirements if requirement.is_rule}
    rules_of = plan.rules_by_operation()
    for operation in (operation for module in layout.modules(plan) for operation in module.operations):
        for rule in rules_of[operation.operation]:
            if rule.steps:
                wanted[rule.id] = rule.model_dump(include={"requirements", "given", "files"})
                wanted[rule.id] |= {"title": f"{rule.id}: {rule.text}", "steps": _with_setup(plan, rule)}
        # A standard scenario shows nothing about a rule of the user's, so it does not count for one.
        requirements = [key for key in operation.requirements if key not in rules] or operation.requirements
        for key, title, script in cases_for(plan, operation):
            wanted[key] = {"title": title, "requirements": list(requirements), "steps": script.steps}
    for case in sync(plan, Case, wanted).values():
        assign(plan, case, action="; ".join([*context_of(plan, case), *_calls(plan, case)]))
        assign(plan, case, expected=notation.outcome(plan, case.steps[-1]) if case.steps else "")
    _summarise(plan)


def _with_setup(plan: Plan, rule: Rule) -> list[Step]:
    script = Script(plan)
    for step in rule.steps:
        script.replay(step)
    return script.steps


def example_calls(plan: Plan, rule: Rule) -> list[str]:
    """A worked example, with the calls that create the records that it names."""
    return shown_calls(plan, Case(id=rule.id, steps=_with_setup(plan, rule)))


def context_of(plan: Plan, case: Case) -> list[str]:
    """What a scenario starts from. Registering and logging in are the same in each, so they get one line."""
    actors = ", ".join(dict.fromkeys(step.actor for step in case.steps if step.actor))
    return notation.starting_point(case) + ([phrase(plan, "test.logged_in", actors=actors)] if actors else [])


def shown_calls(plan: Plan, case: Case) -> list[str]:
    return notation.calls(plan, [step for step in case.steps if not _is_logging_in(plan, step)])


def _is_logging_in(plan: Plan, step: Step) -> bool:
    operation = plan.operation(step.call) if step.actor else None
    return bool(operation and operation.effect in ("register", "login"))


def _calls(plan: Plan, case: Case) -> list[str]:
    return [*shown_calls(plan, case)[:-1], *map(notation.call, case.steps[-1:])]


def _summarise(plan: Plan) -> None:
    """Text that format 1 wrote for these stays for as long as its tasks do."""
    is_own = bool(plan.operations()) and not plan.in_prose()
    if is_own or not plan.test_tools:
        plan.test_tools = test_tools(plan)
    if not plan.test_strategy:
        plan.test_strategy = phrase(plan, "test.strategy")
    if "acceptance" in plan.pinned.get("plan", ()) or (plan.acceptance and not is_own):
        return
    links = traces(plan)
    plan.acceptance = []
    for requirement in plan.requirements:
        if tests := links[requirement.id].tests:
            line = phrase(plan, "test.acceptance", requirement=requirement.id, tests=", ".join(tests))
        elif requirement.kind == "functional":
            continue
        else:
            line = phrase(plan, "test.constraint", requirement=requirement.id, text=requirement.text)
        plan.acceptance.append(line)
