"""About how many tokens the models still have to write. The guess sharpens as the plan fills in."""

from planroom.brief.pieces import split_brief
from planroom.plan.model import Plan

_USUAL_REQUIREMENTS, _USUAL_DECISIONS = 4, 12
_REVISION_TOKENS, _FAULT_TOKENS = 200, 150


def tokens_left(plan: Plan, agent: str, faults: int = 0) -> int:
    """From the start of this agent's turn. Until QA's turn, one more revision is allowed for."""
    sentences = len(plan.asks) or len(split_brief(plan.idea))
    requirements = len(plan.functional()) or max(sentences, _USUAL_REQUIREMENTS)
    decisions = len(plan.decisions) or _USUAL_DECISIONS
    built = {key for task in plan.tasks for key in task.requirements}
    new = sum(each.id not in built for each in plan.functional())
    tokens = {
        "pm": 40 if plan.title else 60 + 90 * sentences,
        "architect": 100 + 130 * new if plan.components else 900 + 55 * decisions + 80 * requirements,
        "developer": _FAULT_TOKENS * faults + 150 * new if plan.tasks else 150 + 150 * requirements,
        "reviewer": 100 + (0 if plan.reviews else 35 * sentences),
        "qa": 50 if plan.acceptance else 120 + 40 * (requirements + decisions),
    }
    revision = 0 if agent == "qa" else _REVISION_TOKENS + tokens["reviewer"]
    order = list(tokens)
    return revision + sum(tokens[name] for name in order[order.index(agent) :])
