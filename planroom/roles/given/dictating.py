"""A smaller model dictates what is behind a fixed API: its accounts, its tables, and a rule for each route."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from planroom.llm.briefing import block
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.names import class_name
from planroom.roles.context import Subject, TurnContext
from planroom.roles.dictation.common import CHOICE_TOKENS, declare, name_of, quoted
from planroom.roles.dictation.data import write_table
from planroom.roles.given.showing import given_operations, outline_of
from planroom.roles.views import Upto
from planroom.spec.api import HEADER_NAME, token_place
from planroom.spec.contract import SESSIONS, USERS, Contract, Endpoint, Entity, Parameter
from planroom.spec.importing.naming import unlabelled
from planroom.spec.names import plural, snake
from planroom.spec.printing import docstring_text
from planroom.spec.signing import leaves, result_leaves
from planroom.spec.types import TEXTS

_NONE = "none"
_MOST_OFFERED, _MOST_TABLES, _RULE_TOKENS = 30, 6, 80
Ask = Callable[[Mapping[str, Subject]], Prompt]


def write_data(turn: TurnContext) -> None:
    if turn.plan.contract.has_outside_tokens and not turn.plan.contract.record(USERS):
        turn.tried(partial(_accounts, turn))
    prompt = turn.about_plan("given/tables", Upto.IDEA)
    reply = form("Data", tables=some(Text, 0, _MOST_TABLES))
    said = turn.tried(lambda: turn.form("data", prompt, reply, CHOICE_TOKENS, **OPTIONAL))
    for name in _free_names(turn.plan.contract, said.tables if said else ()):
        turn.tried(partial(write_table, turn, name))


def _free_names(contract: Contract, said: Iterable[str]) -> list[str]:
    """The API's own values mostly have the natural ones."""
    found = {plural(snake(USERS)): ""} if contract.accounts else {}
    for place, text in enumerate(said, 1):
        name = class_name(name_of(text, place, "record"))
        key = plural(snake(name))
        while contract.record(name):
            name += "Record"
        found.setdefault(key, name)
    return list(filter(None, found.values()))


def _texts_taken(contract: Contract, operation: Endpoint) -> list[str]:
    return [name for name, leaf in leaves(contract, operation.inputs).items() if leaf.field.type in TEXTS]


def _accounts(turn: TurnContext) -> None:
    """Only routes and fields that could do the job are offered."""
    contract = turn.plan.contract
    public = (each for each in given_operations(turn.plan) if each.access == "public" and not each.is_safe)
    able = {each.operation: each for each in public if len(_texts_taken(contract, each)) > 1}
    if not 1 < len(able) <= _MOST_OFFERED:
        return
    reply = form("Routes", registers=choice([*able, _NONE]), logs_in=choice([*able, _NONE]))
    prompt = turn.prompt("given/signing", routes=[*map(outline_of, able.values())])
    said = turn.form("routes of accounts", prompt, reply, CHOICE_TOKENS, **OPTIONAL)
    if _NONE in (said.registers, said.logs_in) or said.registers == said.logs_in:
        return
    sign_up, sign_in = able[said.registers], able[said.logs_in]
    shared = [name for name in _texts_taken(contract, sign_in) if name in _texts_taken(contract, sign_up)]
    if len(shared) > 1 and (given := list(result_leaves(contract, sign_in))):
        fields: dict[str, Type] = {"login": choice(shared), "password": choice(shared), "token": choice(given)}
        _account_fields(turn, sign_up, sign_in, fields)


def _account_fields(turn: TurnContext, sign_up: Endpoint, sign_in: Endpoint, fields: dict[str, Type]) -> None:
    contract = turn.plan.contract
    place, about = token_place(sign_in.token), next(each for each in turn.plan.declarations() if each.name == "api()")
    fields |= {"word": Text} if place and place.place == "header" and not place.scheme else {}
    prompt = turn.prompt("given/account fields", [*turn.idea, ""], [about.text, ""], route=sign_in, fields=fields)

    def text(said: object) -> str:
        options = {name: getattr(said, name) for name in ("login", "password", "token")}
        word = getattr(said, "word", _NONE)
        options |= {"scheme": word} if word.lower() != _NONE and HEADER_NAME.fullmatch(word) else {}
        written = ", ".join(f"{name}={quoted(value)}" for name, value in options.items())
        accounts = f"accounts(sign_up={sign_up.operation}, sign_in={sign_in.operation}, {written})"
        return "\n\n".join([accounts, *_users(contract, sign_up, options["password"]), *_taken(contract, sign_up)])

    declare(turn, "fields of accounts", prompt, form("Fields", **fields), CHOICE_TOKENS, text)


def _users(contract: Contract, sign_up: Endpoint, password: str) -> list[str]:
    """A user keeps the texts with which they signed up."""
    taken = leaves(contract, sign_up.inputs)
    kept = [name for name in _texts_taken(contract, sign_up) if taken[name].field.type != "secret"]
    lines = [f"{name}: str{' | None' * (not taken[name].is_needed)}" for name in kept if name not in (password, "id")]
    return ["\n    ".join([f"class {USERS}(Table):", *lines])] if lines else []


def _taken(contract: Contract, sign_up: Endpoint) -> list[str]:
    """Where the API lists no 409 for signing up, a name that is taken is refused as any other bad input is."""
    statuses, invalid = {each.status for each in sign_up.listed}, contract.refusal("invalid").status
    return [f"class Conflict(Refusal):\n    status = {invalid}"] * ("409" not in statuses and str(invalid) in statuses)


def _keys_for(contract: Contract, parameter: Parameter) -> dict[str, Entity]:
    """The fields by which it could name a record, each with its table."""
    return {
        f"{table.name}.{column.name}": table
        for table in contract.tables()
        for column in table.public_columns()
        if table.origin != SESSIONS and column.type == parameter.type and (column.unique or column.filled_by == "id")
    }


def _guards(turn: TurnContext, operations: Sequence[Endpoint], prompt: Ask) -> dict[str, str]:
    """By operation, the options that have generated code find the record at the end of its path, and its owner."""
    contract, subjects, keys = turn.plan.contract, list[Subject](), dict[str, Parameter]()
    for each in operations:
        in_path = [own for own in each.inputs if own.place == "path"]
        if in_path and (fields := _keys_for(contract, in_path[-1])):
            keys[each.operation] = in_path[-1]
            answer = form("Named", field=choice([*fields, _NONE]), only_its_maker=bool)
            subjects.append(Subject(each.operation, answer, f"{{{in_path[-1].wire_name}}} in {outline_of(each)}"))
    needs_a_token, found = {each.operation for each in operations if each.access != "public"}, {}
    for name, said in turn.each(
        "named records", subjects, prompt, CHOICE_TOKENS, turn.profile.questions_a_call
    ).items():
        if table := _keys_for(contract, keys[name]).get(said.field):
            is_owned = said.only_its_maker and name in needs_a_token and table.owner_column()
            found[name] = f", names={{{quoted(keys[name].name)}: {said.field}}}" + ', who="owner"' * bool(is_owned)
    return found


def write_rules(turn: TurnContext, operations: Sequence[Endpoint]) -> None:
    plan, wishes = turn.plan, {each.id: each.text for each in turn.plan.requirements}
    homes = {table.declaration for table in plan.contract.tables()}
    tables = block("TABLES", (each.text for each in plan.declarations() if each.name in homes))

    def about(step: str) -> Ask:
        return lambda batch: turn.prompt(f"given/{step}", [*turn.idea, ""], [tables, ""], subjects=batch)

    subjects = [
        Subject(each.operation, Text, " ".join([outline_of(each), *(wishes.get(key, "") for key in each.requirements)]))
        for each in operations
    ]
    said = turn.each("rules", subjects, about("plain rules"), _RULE_TOKENS, turn.profile.questions_a_call)
    guards = _guards(turn, [each for each in operations if each.operation in said], about("named records"))
    texts = (f"rule({name}, {docstring_text(unlabelled(text))}{guards.get(name, '')})" for name, text in said.items())
    plan.declare("\n\n".join(texts))
