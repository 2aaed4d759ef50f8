"""What the forms for data and for operations share."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Any

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Type
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan.model import Plan
from planroom.plan.names import identifier
from planroom.roles.context import TurnContext
from planroom.roles.repair import fresh_errors
from planroom.spec.contract import USERS

PLAIN_TYPES = ["str", "int", "float", "Decimal", "bool", "date", "datetime", "Url", "Email", "list[str]"]
# Without the second, a server finishes a model's "time" as the first.
CREATED, TIME_OF_DAY = "time of creation", "time"
CHOICE_TOKENS = 50


def quoted(text: object) -> str:
    return json.dumps(text, ensure_ascii=False)


def tables(plan: Plan) -> list[str]:
    """Without those that accounts bring."""
    is_of_accounts = bool(plan.contract.accounts)
    return [
        each.name for each in plan.contract.tables() if not (each.origin or (is_of_accounts and each.name == USERS))
    ]


def values(plan: Plan) -> list[str]:
    """Each by itself, and as a list."""
    names = [each.name for each in plan.contract.entities if each.kind == "value"]
    return [form for name in names for form in (name, f"list[{name}]")]


def about_tables(turn: TurnContext, step: str, **more: Any) -> Prompt:
    shown = briefing.block("TABLES", (each.text for each in turn.plan.declarations() if each.kind == "class"))
    return turn.prompt(f"dictation/{step}", *turn.background, [shown, ""], **more)


def declare(
    turn: TurnContext, label: str, prompt: Prompt, reply: Type, tokens: int, write: Callable[[Any], str]
) -> list[str]:
    """An answer whose declaration has a fault is asked for once more. What is left goes to the repair step."""
    plan, sent_back = turn.plan, list[str]()

    def checked(said: Any) -> str:
        text = write(said)
        if not sent_back and (fresh := fresh_errors(plan, plan.declaring(text), text)):
            sent_back.append(text)
            raise Unusable(fresh[0].message.rstrip("."))
        return text

    return plan.declare(turn.form_for(checked, label, prompt, reply, tokens, **OPTIONAL))


def name_of(text: str, place: int, noun: str) -> str:
    """Names in another script have no letter to keep, so their place keeps them apart."""
    return identifier(text, noun) if identifier(text, "") else f"{noun}_{place}"


def annotated(fields: Iterable[Any], optional: Collection[str]) -> dict[str, str]:
    """By name, the annotation of each field or input. A key is written without its `_id`.

    Of two with one name, the first stands: a model that is held to its sketched names gives one to a field too many.
    """
    found: dict[str, str] = {}
    for place, said in enumerate(fields, 1):
        name = name_of(said.name, place, "value")
        if hasattr(said, "one_of"):
            states = list(dict.fromkeys(said.one_of))
            found.setdefault(name, f"Literal{quoted(states)} = {quoted(states[0])}")
        elif said.type == CREATED:
            found.setdefault(name, 'datetime = Field(filled="now")')
        else:
            name = name if said.type in (*PLAIN_TYPES, "Path", "Upload", "bytes") else name.removesuffix("_id")
            may_be_left_out = " | None = None" * (said.name in optional)
            kind = "str" if said.type == TIME_OF_DAY else said.type
            found.setdefault(name, "bool = False" if kind == "bool" else kind + may_be_left_out)
    return found
