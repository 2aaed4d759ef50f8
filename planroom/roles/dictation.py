"""A model that cannot keep to the notation dictates the spec: it fills in forms, and code prints what they say."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from planroom.llm import briefing
from planroom.llm.forms import Text, Type, choice, either, form, some
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.plan.names import class_name, identifier
from planroom.roles.context import TurnContext, span
from planroom.roles.repair import fresh_errors
from planroom.roles.views import Upto
from planroom.spec.contract import USERS
from planroom.spec.printing import docstring_text

ACCOUNTS, STANDARD, EVENTS = "login", "crud", "live_updates"
_PLAIN_TYPES = ["str", "int", "float", "Decimal", "bool", "date", "datetime", "Url", "Email", "list[str]"]
_CREATED, _NOTHING = "time of creation", "nothing"
_REFUSALS = ["Invalid", "Conflict", "NotFound"]
_ACTIONS = ["create", "list", "read", "update", "delete"]
_MOST_ROLES, _MOST_TABLES, _MOST_FIELDS, _MOST_INPUTS, _MOST_REFUSALS = 3, 5, 7, 5, 2
_CHOICE_TOKENS, _TABLE_TOKENS, _OPERATION_TOKENS = 50, 180, 220
_IN_BRACES = re.compile(r"\{(\w+)\}")


def _quoted(text: object) -> str:
    return json.dumps(text, ensure_ascii=False)


def _tables(plan: Plan) -> list[str]:
    return [table.name for table in plan.contract.tables() if table.name != USERS or not plan.contract.accounts]


def _declare(
    turn: TurnContext, step: str, label: str, reply: Type, tokens: int, write: Callable[[Any], str], **values: Any
) -> list[str]:
    """An answer whose declaration has a fault is asked for once more. What is left goes to the repair step."""
    plan, sent_back = turn.plan, list[str]()

    def checked(said: Any) -> str:
        trial, text = plan.model_copy(deep=True), write(said)
        trial.declare(text)
        if not sent_back and (fresh := fresh_errors(plan, trial, text)):
            sent_back.append(text)
            raise Unusable(fresh[0].message.rstrip("."))
        return text

    # Only the tables are shown, so that all the calls of one step begin alike.
    tables = briefing.block("TABLES", (each.text for each in plan.declarations() if each.kind == "class"))
    prompt = turn.about_plan(f"dictation/{step}", Upto.DECISIONS, [tables * (step != "table"), ""], **values)
    return plan.declare(turn.form_for(checked, label, prompt, reply, tokens, shows_example=True, **OPTIONAL))


def data(turn: TurnContext, kind: str) -> None:
    plan = turn.plan
    people: dict[str, Type] = {"sign_in": choice(["yes", "no"]), "roles": some(Text, 0, _MOST_ROLES)}
    reply = form("Data", **(people if kind == "http" else {}), tables=some(Text, 0, _MOST_TABLES))
    prompt = turn.about_plan("dictation/data", Upto.DECISIONS, kind=kind)
    said = turn.form("data", prompt, reply, _CHOICE_TOKENS, **OPTIONAL)
    names = list(dict.fromkeys(class_name(identifier(name, "record")) for name in said.tables))
    if has_accounts := kind == "http" and said.sign_in == "yes":
        roles = list(dict.fromkeys(identifier(role, "user") for role in said.roles))
        plan.declare(f"accounts(roles={_quoted(roles)})" if len(roles) > 1 else "accounts()")
        names = [name for name in names if name != USERS]
    for name in names:
        turn.tried(partial(_table, turn, name, has_accounts))


def _table(turn: TurnContext, name: str, has_accounts: bool) -> None:
    """A key can point only at an earlier table, so there is always a first record."""
    types = [*_PLAIN_TYPES, _CREATED, *_tables(turn.plan), *[USERS] * has_accounts]
    field = either(
        form("Field", name=Text, type=choice(types), optional=(bool, False)),
        form("States", name=Text, one_of=some(Text, 2, _MOST_FIELDS)),
    )
    owned: dict[str, Type] = {"belongs_to_a_user": bool} if has_accounts else {}
    reply = form("Table", **owned, fields=some(field, 1, _MOST_FIELDS), unique=(some(Text, 0, 2), []))
    values = {"name": name, "types": types, "has_accounts": has_accounts}
    _declare(turn, "table", f"table {name}", reply, _TABLE_TOKENS, partial(_table_text, name), **values)


def _typed(said: Any) -> tuple[str, str]:
    """The name and the annotation of a field or an input. A key is written without its `_id`."""
    name = identifier(said.name, "value")
    if hasattr(said, "one_of"):
        states = list(dict.fromkeys(said.one_of))
        return name, f"Literal{_quoted(states)} = {_quoted(states[0])}"
    if said.type == _CREATED:
        return name, 'datetime = Field(filled="now")'
    if said.type not in (*_PLAIN_TYPES, "Path", "Upload"):
        name = name.removesuffix("_id")
    return name, "bool = False" if said.type == "bool" else said.type + " | None = None" * said.optional


def _table_text(name: str, said: Any) -> str:
    fields = {key: kind for key, kind in map(_typed, said.fields) if key != "id"}  # every table has its own
    unique = [identifier(each, "value") for each in said.unique]
    unique = [each for each in unique if {each, each.removesuffix("_id")} & fields.keys()]
    if getattr(said, "belongs_to_a_user", False):
        owner = next((key for key, kind in fields.items() if key == "user_id" or kind.startswith(USERS)), "owner")
        fields = {owner.removesuffix("_id"): ""} | {key: kind for key, kind in fields.items() if key != owner}
        owner = owner.removesuffix("_id")
        fields[owner] = f'{USERS} = Field(filled="caller")'
        unique = unique and [owner, *(each for each in unique if each.removesuffix("_id") != owner)]
    lines = [f"{key}: {kind}" for key, kind in fields.items()]
    lines += [f"unique({', '.join(map(_quoted, dict.fromkeys(unique)))})"] if unique else []
    return "\n    ".join([f"class {name}(Table):", *(lines or ["..."])])


def _callers(plan: Plan) -> dict[str, str]:
    """Each `who`, by the words in which it is offered."""
    if not (accounts := plan.contract.accounts):
        return {}
    roles = {f"only {role}": role for role in accounts.roles[1:]}
    return {"only its owner": "owner", "any signed-in user": "user", **roles, "anyone, with no login": "anyone"}


def _who_field(plan: Plan) -> dict[str, Type]:
    return {"who": choice(callers)} if (callers := _callers(plan)) else {}


def _who(plan: Plan, said: Any) -> list[str]:
    return [f"who={_quoted(_callers(plan)[said.who])}"] if hasattr(said, "who") else []


def shorthands(plan: Plan) -> list[str]:
    """The ready-made operations that a feature of a service may be."""
    return [ACCOUNTS] * bool(plan.contract.accounts) + [STANDARD, EVENTS] * bool(_tables(plan))


def operation(turn: TurnContext, kind: str, name: str, feature: Sequence[Requirement], fault: str) -> list[str]:
    """Declares what serves one feature, and returns the names."""
    plan = turn.plan
    label, wish = f"operations for {span([each.id for each in feature])}", [each.text for each in feature]
    values = {"wish": " ".join([*wish, fault]).strip(), "callers": list(_callers(plan)), "kind": kind}
    if kind != "http" or name not in shorthands(plan):
        reply = _operation_form(plan, kind)
        write = partial(_operation_text, plan, kind)
        return _declare(turn, "operation", label, reply, _OPERATION_TOKENS, write, tables=_tables(plan), **values)
    if name == ACCOUNTS:
        return ["accounts()"]
    actions: dict[str, Type] = {"actions": some(choice(_ACTIONS), 1, len(_ACTIONS))} if name == STANDARD else {}
    reply = form("Ready", table=choice(_tables(plan)), **actions, **_who_field(plan))
    return _declare(turn, name, label, reply, _CHOICE_TOKENS, partial(_shorthand_text, plan), **values)


def _shorthand_text(plan: Plan, said: Any) -> str:
    if not hasattr(said, "actions"):
        return f"events({', '.join([said.table, *_who(plan, said)])})"
    actions = " ".join(each for each in _ACTIONS if each in said.actions)
    return f"standard({', '.join([said.table, _quoted(actions), *_who(plan, said)])})"


def _operation_form(plan: Plan, kind: str) -> Type:
    tables = _tables(plan)
    types = [*_PLAIN_TYPES, "Upload" if kind == "http" else "Path", *tables]
    results = [*tables, *(f"list[{name}]" for name in tables), "str", "int", "float", "bool", "list[str]"]
    results += ["dict[str, Any]", _NOTHING, *(["Redirect", "File"] if kind == "http" else [])]
    start: dict[str, Type] = {}
    if kind == "http":
        start = {"method": choice(["GET", "POST", "PUT", "PATCH", "DELETE"]), "path": Text, **_who_field(plan)}
    elif kind != "cli":
        start = {"runs": either(form("Timer", every=Text), form("Event", when=Text))}
    return form(
        "Operation",
        name=Text,
        does=Text,
        **start,
        inputs=(some(form("Input", name=Text, type=choice(types), optional=(bool, False)), 0, _MOST_INPUTS), []),
        returns=choice(results),
        refuses=(some(form("Refusal", when=Text, error=choice(_REFUSALS)), 0, _MOST_REFUSALS), []),
    )


def _operation_text(plan: Plan, kind: str, said: Any) -> str:
    name, inputs = identifier(said.name, "do"), dict(map(_typed, said.inputs))
    while any(each.operation == name for each in plan.contract.endpoints):
        name += "_too"
    if kind == "http":
        unsaid = [key for key in _IN_BRACES.findall(said.path) if not {key, key.removesuffix("_id")} & inputs.keys()]
        inputs = {key: "int" if f"_{key}".endswith("_id") else "str" for key in unsaid} | inputs
        start = f"route({', '.join([_quoted(f'{said.method} {said.path}'), *_who(plan, said)])})"
    elif kind == "cli":
        start = f"command({_quoted(name.replace('_', '-'))})"
    else:
        start = (
            f"every({_quoted(said.runs.every)})" if hasattr(said.runs, "every") else f"on({_quoted(said.runs.when)})"
        )
    in_order = sorted(inputs.items(), key=lambda each: " = " in each[1])
    signature = ", ".join(f"{key}: {annotation}" for key, annotation in in_order)
    rule = docstring_text("\n".join([said.does, *(f"{each.error}: {each.when}" for each in said.refuses)]))
    result = "None" if said.returns == _NOTHING else said.returns
    return f"@{start}\ndef {name}({signature}) -> {result}:\n    " + rule.replace("\n", "\n    ")
