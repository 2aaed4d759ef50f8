"""The `brief` command: shows how an idea is read, and plans nothing."""

from planroom.cli.invocation import Invocation
from planroom.cli.process import print_json
from planroom.errors import Exit
from planroom.llm.client import ConversableAgent
from planroom.outputs import messages
from planroom.plan.checks.coverage import chosen_technologies
from planroom.plan.model import Plan
from planroom.roles import fates


def show_reading(invocation: Invocation, idea: str, pm: ConversableAgent) -> int:
    plan = Plan(idea=idea)
    with invocation.scratch_turn(pm, plan) as turn:
        fates.read_brief(turn, idea)
    if invocation.args.json:
        fields = {"id", "text", "fate", "priority", "section", "rules_out"}
        asks = [ask.model_dump(include=fields) for ask in plan.asks if ask.kind != "technology"]
        print_json(run=None, status="ok", asks=asks, stack=chosen_technologies(plan))
    else:
        print(messages.reading(plan))
    return Exit.DONE
