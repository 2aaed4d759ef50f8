"""Short ways to make a finding."""

from planroom.plan.model import Finding

WHOLE_PLAN = "plan"


def error(rule: str, item: str, message: str, fix: str) -> Finding:
    return Finding(rule=rule, severity="error", item=item, message=message, fix=fix)


def warning(rule: str, item: str, message: str, fix: str) -> Finding:
    return Finding(rule=rule, severity="warning", item=item, message=message, fix=fix)
