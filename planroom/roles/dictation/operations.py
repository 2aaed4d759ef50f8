"""An operation with a rule of its own."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from planroom.llm import briefing
from planroom.llm.forms import Text, Type, choice, either, form, preferably, some, steered
from planroom.plan.model import Plan
from planroom.plan.names import identifier
from planroom.roles.context import TurnContext
from planroom.roles.dictation.common import (
    PLAIN_TYPES,
    about_tables,
    annotated,
    declare,
    name_of,
    quoted,
    tables,
    values,
)
from planroom.spec.contract import Endpoint
from planroom.spec.printing import docstring_text

_NOTHING = "nothing"
_REFUSALS = ["Invalid", "Conflict", "NotFound"]
_MOST_INPUTS, _MOST_REFUSALS, _OPERATION_TOKENS = 5, 2, 220
_PATH = "^/[A-Za-z0-9_.{}/-]*$"  # or a model writes the query into it
_IN_BRACES = re.compile(r"\{(\w+)\}")


def write(turn: TurnContext, kind: str, label: str, wish: str, rules: Sequence[str] = (), name: str = "") -> list[str]:
    """An answer with the name or the route of an earlier operation says that the wish belongs in that one."""
    plan, same = turn.plan, list[Endpoint]()

    def text(said: Any) -> str:
        same[:] = [each for each in plan.contract.endpoints if each.effect == "custom" and _is_meant(each, said)]
        return "" if same else _text(plan, kind, said, rules)

    prompt = about_tables(turn, "operation", wish=wish, callers=list(_callers(plan)), kind=kind)
    names = declare(turn, label, prompt, _form(plan, kind, name), _OPERATION_TOKENS, text)
    if same and (source := plan.source_of(same[0].id)):
        plan.declare(_with_paragraph(briefing.text_of(source), wish))
        return [same[0].declaration]
    return names


def _with_paragraph(function: str, words: str) -> str:
    """Added to its docstring as they are, so that nothing which it said is lost."""
    node: Any = ast.parse(function).body[-1]
    head, _, tail = function.rpartition(ast.get_source_segment(function, node.body[0]) or "")
    return head + docstring_text(ast.get_docstring(node) or "", words).replace("\n", "\n    ") + tail


def _is_meant(operation: Endpoint, said: Any) -> bool:
    is_on_its_route = hasattr(said, "path") and (said.method, said.path) == (operation.method, operation.name)
    return is_on_its_route or operation.operation == identifier(said.name, "")


def _callers(plan: Plan) -> dict[str, str]:
    """Each `who`, by the words in which it is offered."""
    if not (accounts := plan.contract.accounts):
        return {}
    roles = {f"only {role}": role for role in accounts.roles[1:]}
    return {"only its owner": "owner", "any signed-in user": "user", **roles, "anyone, with no login": "anyone"}


def _streams(plan: Plan) -> list[str]:
    return [f"Stream[{name}]" for name in ("bytes", *(each.name for each in plan.contract.entities))]


def _form(plan: Plan, kind: str, name: str) -> Type:
    own = tables(plan)
    passed = [*values(plan), "bytes", *_streams(plan)] if kind == "library" else []
    types = [*PLAIN_TYPES, *passed, *own, *([] if kind == "library" else ["Upload" if kind == "http" else "Path"])]
    results = [*own, *(f"list[{name}]" for name in own), *passed, "str", "int", "float", "bool", "list[str]"]
    results += ["dict[str, Any]", _NOTHING, *(["Redirect", "File"] if kind == "http" else [])]
    given: dict[str, Type] = {
        "inputs": (some(form("Input", name=Text, type=choice(types)), 0, _MOST_INPUTS), []),
        "optional": (some(Text, 0, _MOST_INPUTS), []),
    }
    if kind == "http":
        who = {"who": choice(callers)} if (callers := _callers(plan)) else {}
        given = {"method": choice(["GET", "POST", "PUT", "PATCH", "DELETE"]), "path": steered(_PATH), **who, **given}
    elif kind not in ("cli", "library"):  # nothing gives a timer's job any input
        given = {"runs": either(form("Event", when=Text, **given), form("Timer", every=Text))}
    return form(
        "Operation",
        name=preferably([name]) if name else Text,
        does=Text,
        **given,
        returns=choice(results),
        refuses=(some(form("Refusal", when=Text, error=choice(_REFUSALS)), 0, _MOST_REFUSALS), []),
    )


def _text(plan: Plan, kind: str, said: Any, rules: Sequence[str]) -> str:
    """A smaller model leaves a feature's rules out of its sentence, so they follow as the requirements have them."""
    name, given = name_of(said.name, len(plan.contract.endpoints) + 1, "do"), getattr(said, "runs", said)
    inputs = annotated(given.inputs, given.optional) if hasattr(given, "inputs") else {}
    while any(each.operation == name for each in plan.contract.endpoints):
        name += "_too"
    if kind == "http":
        unsaid = [key for key in _IN_BRACES.findall(said.path) if not {key, key.removesuffix("_id")} & inputs.keys()]
        inputs = {key: "int" if f"_{key}".endswith("_id") else "str" for key in unsaid} | inputs
        who = [f"who={quoted(_callers(plan)[said.who])}"] if hasattr(said, "who") else []
        start = f"route({', '.join([quoted(f'{said.method} {said.path}'), *who])})"
    elif kind == "cli":
        start = f"command({quoted(name.replace('_', '-'))})"
    elif kind == "library":
        start = ""
    else:
        start = f"every({quoted(said.runs.every)})" if hasattr(said.runs, "every") else f"on({quoted(said.runs.when)})"
    in_order = sorted(inputs.items(), key=lambda each: " = " in each[1])
    signature = ", ".join(f"{key}: {annotation}" for key, annotation in in_order)
    rule = docstring_text("\n".join([said.does, *(f"{each.error}: {each.when}" for each in said.refuses)]), *rules)
    result = "None" if said.returns == _NOTHING else said.returns
    return f"@{start}\n" * bool(start) + f"def {name}({signature}) -> {result}:\n    " + rule.replace("\n", "\n    ")
