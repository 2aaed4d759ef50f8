"""spec.py, as it was written."""

from pathlib import Path

from planroom.errors import UsageError
from planroom.plan.model import Plan

NAME = "spec.py"


def files(plan: Plan, folder: Path) -> dict[str, str]:
    if not plan.spec.strip():
        raise UsageError("This plan has no spec. `export --to agents` writes what it has.")
    return {NAME: plan.spec}
