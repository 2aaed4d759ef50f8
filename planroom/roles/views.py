"""The plan as the roles read it: in the order in which it was written, so that each prompt extends the last."""

from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum

from planroom.llm.briefing import block, line
from planroom.llm.prompts import render
from planroom.plan.checks.coverage import chosen_technologies
from planroom.plan.items import Declaration, Task, Written
from planroom.plan.model import Plan

APPROACH = "approach"  # stands for an ID, since the approach has none


class Upto(IntEnum):
    IDEA = 0
    REQUIREMENTS = 1
    DECISIONS = 2
    STACK = 3
    PARTS = 4
    DESIGN = 5
    SPEC = 6
    TASKS = 7
    TESTS = 8


def scope(plan: Plan) -> str:
    lists = {
        "The user chose": chosen_technologies(plan),
        "Ruled out": plan.out_of_scope,
        "Left for later": [ask.text for ask in plan.asks if ask.fate == "later"],
    }
    return "\n".join(f"{name}: {'; '.join(entries)}" for name, entries in lists.items() if entries)


def _shown(plan: Plan, items: Sequence[Written], *, in_full: bool = False) -> Iterator[str]:
    routes: dict[str, list[str]] = {}
    for operation in plan.contract.endpoints if items and isinstance(items[0], Declaration) else ():
        if operation.origin:
            routes.setdefault(operation.declaration, []).append(f"{operation.operation} ({operation.signature()})")
    for item in items:
        if isinstance(item, Declaration):
            gives = f", which gives {', '.join(routes[item.name])}" if item.name in routes else ""
            yield f"# {item.id}{gives}\n{item.text}"
        elif isinstance(item, Task):
            yield f"{line(item)} Done when: {item.done_when}" if in_full else f"{item.id} {item.title}"
        else:
            yield line(item)


def _in_focus(item: Written, focus: Collection[str]) -> bool:
    is_shared = isinstance(item, Declaration) and item.kind in ("class", "refusal") and not item.requirements
    return is_shared or item.id in focus or any(key in focus for key in getattr(item, "requirements", ()))


def blocks(
    plan: Plan, upto: Upto, focus: Collection[str] = (), *, in_full: bool = False, after: Upto = Upto.IDEA
) -> list[list[str]]:
    """Each with its forms: whole, only what is in focus, and left out. Tasks are only titles, unless `in_full`."""

    def forms(heading: str, items: Sequence[Written]) -> list[str]:
        part = [item for item in items if _in_focus(item, focus)]
        some = block(f"{heading} ({len(part)} of {len(items)})", _shown(plan, part))
        return [block(heading, _shown(plan, items)), some, ""]

    declarations = [each for each in plan.declarations() if each.kind != "docstring"] if upto >= Upto.SPEC else []
    tests = [each for each in declarations if each.kind == "test"]
    given = set(plan.given)  # which has a block of its own
    spec = forms("SPEC", [each for each in declarations if each.kind != "test" and each.name not in given])
    tested = forms("TESTS", tests)
    if upto == Upto.TESTS and not focus:  # a test of the whole needs every operation more than it needs the design
        spec[1], tested[1] = spec[0], block("TESTS (only their names)", (each.name for each in tests))
    approach = f"APPROACH\n{plan.approach}" if plan.approach else ""
    stack = "\n".join([f"STACK ({plan.interface}, in {plan.language})", *_shown(plan, plan.stack)])
    stack = "" if plan.changes_code and not plan.language else stack  # it follows from the changes
    usual = (
        render("planroom.roles", "team/conventions", interface=plan.interface)
        if in_full and not plan.changes_code and not plan.contract.api
        else ""
    )
    change = [forms("CHANGES", plan.code_changes), forms("CARRIED OVER", plan.carryovers)] if plan.code_changes else []
    found = {
        Upto.REQUIREMENTS: [forms("REQUIREMENTS", plan.requirements), [scope(plan), ""]],
        Upto.DECISIONS: [forms("DECISIONS", plan.decisions)],
        Upto.STACK: [[stack, stack, ""], [usual, ""]],
        Upto.PARTS: [[approach, ""], *change, forms("PARTS", plan.components)],
        Upto.DESIGN: [forms("FLOWS", plan.flows), forms("DETAILS", plan.details), forms("DEPLOYMENT", plan.deployment)],
        Upto.SPEC: [spec],
        Upto.TASKS: [[block("TASKS", _shown(plan, plan.tasks, in_full=in_full)), *forms("TASKS", plan.tasks)]],
        Upto.TESTS: [tested, forms("CODE FOR THE HARD PARTS", plan.snippets)],
    }
    return [each for stage, own in found.items() if after < stage <= upto for each in own]
