"""How a model writes a change to the code, and mends one. Code notes what is really at each path, for the checks."""

from typing import Any, get_args

from planroom.llm.budget import estimate
from planroom.llm.forms import Text, Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan import amend
from planroom.plan.checks.existing import changes_fit_the_code
from planroom.plan.items import Action, CodeChange, Surface
from planroom.plan.symbols import is_called
from planroom.roles import deciding
from planroom.roles.context import TurnContext
from planroom.roles.views import Upto
from planroom.spec.base import Line

CHANGE_TOKENS = 110
_MOST_IN_A_MEND, _ROUNDS, _MENDING_TOKENS = 3, 2, 400


def change_form(turn: TurnContext, path: Type = Text) -> Type:
    served, most = deciding.served(turn.plan), len(turn.plan.requirements)
    return form(
        "Change",
        path=path,
        symbol=(Line, ""),
        action=choice(get_args(Action)),
        how=Text,
        surface=(choice(get_args(Surface)), "inner code"),
        serves=(some(served, 1, most if turn.profile.reads_the_notation else 1), []),
    )


def _fields(said: Any) -> dict[str, Any]:
    fields: dict[str, Any] = said.model_dump(exclude={"serves"})
    return fields | {"path": said.path.removeprefix("./"), "requirements": list(dict.fromkeys(said.serves))}


def add(turn: TurnContext, said: Any) -> None:
    fields = _fields(said)
    if all(each.model_dump(include=set(fields)) != fields for each in turn.plan.code_changes):
        turn.plan.add(CodeChange, **fields)


def mend(turn: TurnContext, change: CodeChange, note: str) -> None:
    """It may become several, since a fault is often that a caller was forgotten."""
    plan, more = turn.plan, []
    if turn.code and not turn.studied and change.path in plan.existing_paths():
        more = [[turn.code.excerpts(f"{change.symbol} {change.how}", [change.path], estimate, _MENDING_TOKENS), ""]]
    text = change.model_dump_json(include={"path", "symbol", "action", "how", "surface"})
    values: dict[str, Any] = {"id": change.id, "text": text, "note": note}
    # Without the changes, which each mend would make a server read again.
    prompt = turn.about_plan("existing/mend", Upto.DECISIONS, *more, focus=change.requirements, **values)
    most = _MOST_IN_A_MEND if turn.profile.reads_the_notation else 1
    reply = form("Mended", changes=some(change_form(turn), 0, most))
    said = turn.form(f"repair of {change.id}", prompt, reply, CHANGE_TOKENS * most, **OPTIONAL).changes
    if not said:
        return amend.remove(plan, {change.id})
    fields = _fields(said[0])
    amend.rewrite_change(plan, change, fields | {"requirements": fields["requirements"] or change.requirements})
    for further in said[1:]:
        add(turn, further)
    return None


def mend_all(turn: TurnContext) -> None:
    """Sends back each change that does not fit the code."""
    for _ in range(_ROUNDS):
        note_files(turn)
        faults = {each.item: each for each in changes_fit_the_code(turn.plan) if each.severity == "error"}
        for change in [each for each in turn.plan.code_changes if each.id in faults]:
            note = f"{faults[change.id].message} {faults[change.id].fix}"
            turn.tried(lambda change=change, note=note: mend(turn, change, note))  # type: ignore[misc]
    note_files(turn)


def note_files(turn: TurnContext) -> None:
    """What was once noted stands, so that a plan that has been carried out in part can still be revised."""
    plan, code = turn.plan, turn.code
    if not code or not plan.changes_code:
        return
    paths = {each.path for each in plan.code_changes} | {each.path for each in plan.files}
    for path in sorted(paths):
        own = [each for each in plan.code_changes if each.path == path]
        now = code.look_at(path, [each.symbol for each in own if each.symbol])
        changed = [each.symbol for each in own if each.action != "add"]
        noted = plan.existing_files.get(path)
        if noted and now and noted.is_read:
            later = (name for name in now.symbols if any(is_called(name.split("."), each, path) for each in changed))
            noted.symbols = list(dict.fromkeys([*noted.symbols, *later]))
            noted.mentions |= {
                word: is_there for word, is_there in now.mentions.items() if not noted.mentions.get(word)
            }
        elif path not in plan.existing_files or (now and (changed or noted)):
            plan.existing_files[path] = now
            for file in (each for each in plan.files if each.path == path and now):
                file.change = "changed"
