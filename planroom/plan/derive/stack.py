"""Fills in the stack wherever the user, the existing code and the model left it open."""

from planroom.plan.conventions import named_in_exclusions, phrase, stack_of
from planroom.plan.derive.accounts import has_accounts
from planroom.plan.derive.sync import Fields, sync
from planroom.plan.model import Plan, Technology
from planroom.plan.technologies import named_in


def derive(plan: Plan) -> None:
    conventions = stack_of(plan.language)
    wanted: dict[str, Fields] = {}
    if conventions and plan.operations() and not plan.codebase:
        chosen = [technology.name for technology in plan.stack if not technology.origin]
        refused = named_in_exclusions(plan)
        settled = {known.category for name in chosen for known in named_in(name)}
        if "toolkit" in settled:  # it draws its own screens, and needs no server
            settled |= {"front end", "server"}
        if not plan.tables():
            settled.add("database")
        if not has_accounts(plan):
            settled.add("passwords")
        for category, name in conventions.uses[plan.interface].items():
            if category not in settled and name not in (*chosen, *refused):
                wanted[category] = {"name": name, "reason": phrase(plan, f"stack.{category}")}
    sync(plan, Technology, wanted)
