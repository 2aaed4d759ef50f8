"""The commands that a brief's usage synopsis gives. They win over what a model would design."""

import re
from collections.abc import Mapping

from planroom.brief.synopsis import Command, commands_in
from planroom.llm.budget import Prompt
from planroom.llm.forms import choice, form
from planroom.plan.contract import Parameter
from planroom.plan.model import Endpoint, Plan
from planroom.plan.names import identifier
from planroom.roles.context import Subject, TurnContext
from planroom.text import shorten

_OPTION = form("Option", type=choice(["str", "int", "float", "date", "path"]), use=choice(["required", "optional"]))
_OPTION_TOKENS, _MENTION_CHARS = 20, 120


def given_commands(plan: Plan) -> dict[str, Command]:
    """By function name. Where there is data, the tables settle the operations."""
    if plan.interface != "cli" or plan.stores_data:
        return {}
    commands = [command for ask in plan.asks if ask.is_sample for command in commands_in(ask.text)]
    return {identifier(command.name or command.program, "run"): command for command in commands}


def only_function(plan: Plan) -> str:
    """The name of the one function of a program that has no subcommands."""
    commands = given_commands(plan)
    return next((name for name, command in commands.items() if len(commands) == 1 and not command.name), "")


def _mention(plan: Plan, name: str) -> str:
    """The sentence in which the name stands first, since that is likeliest to define it."""
    found = [(at.start(), r.text) for r in plan.requirements if (at := re.search(rf"\b{re.escape(name)}\b", r.text))]
    return shorten(min(found)[1], _MENTION_CHARS) if found else ""


def given_inputs(turn: TurnContext, operation: Endpoint) -> list[Parameter] | None:
    """The synopsis names them, and the model reads their types from the brief. A request may change them."""
    command = given_commands(turn.plan).get(operation.operation)
    if not command or turn.baseline:
        return None

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/options", subjects=batch)

    valued = [each.name for each in command.arguments if not each.is_flag]
    subjects = [Subject(name, name, _OPTION, _mention(turn.plan, name)) for name in valued]
    answers = turn.each("options", subjects, prompt, _OPTION_TOKENS)
    inputs = []
    for argument in command.arguments:
        name, said = identifier(argument.name, "value"), answers.get(argument.name)
        if argument.is_flag:
            inputs.append(Parameter(name=name, type="bool", required=False, default=False))
        else:
            is_optional = argument.is_optional or bool(said and said.use == "optional")
            inputs.append(Parameter(name=name, type=said.type if said else "str", required=not is_optional))
    return inputs
