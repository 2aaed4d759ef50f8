"""About how many model calls a plan still needs. The guess sharpens as the plan fills in."""

from planroom.brief.pieces import split_brief
from planroom.plan.model import Plan
from planroom.roles.packing import calls_for

_USUAL_REQUIREMENTS = 3
_ORDER = ("pm", "architect", "developer", "reviewer", "qa")


def calls_left(plan: Plan, agent: str) -> int:
    """From the start of this agent's turn, if no review asks for a revision."""
    sentences = len(plan.asks) or len(split_brief(plan.idea))
    requirements = len(plan.functional()) or max(sentences, _USUAL_REQUIREMENTS)
    rules = len(plan.rules) if plan.operations() else requirements // 2
    unworked = sum(not rule.steps for rule in plan.rules) if plan.operations() else rules
    answered = len(plan.reviews[-1].passed) if plan.reviews else 0
    calls = {
        "pm": 1 if plan.title else 3 + sentences // 4,
        "architect": 1 if plan.operations() else 4 + requirements // 4 + calls_for(rules),
        "developer": calls_for(unworked),
        "reviewer": calls_for(max(sentences // 2 + requirements + rules - answered, 1)),
        "qa": 1,
    }
    return sum(calls[name] for name in _ORDER[_ORDER.index(agent) :])
