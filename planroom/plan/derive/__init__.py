"""Everything in a plan that follows from the rest. Deriving twice changes nothing, and keeps every ID."""

from planroom.plan.derive import accounts, entities, layout, operations, routes, scenarios, snippets, stack, tasks
from planroom.plan.model import Plan


def derive_design(plan: Plan) -> None:
    """From the tables and the operations' names and effects: the whole contract, the stack and the components."""
    operations.drop_unasked(plan)
    accounts.derive(plan)
    operations.add_needed(plan)
    entities.derive(plan)
    operations.complete(plan)
    routes.derive(plan)
    stack.derive(plan)
    accounts.state_guarantees(plan)
    layout.derive_components(plan)


def derive_work(plan: Plan) -> None:
    """The design, and from it the files, the tasks and the conventional snippets."""
    derive_design(plan)
    layout.derive_files(plan)
    tasks.derive(plan)
    snippets.derive(plan)


def derive_tests(plan: Plan) -> None:
    """The work, and from it the scenarios and the acceptance criteria."""
    derive_work(plan)
    scenarios.derive(plan)
