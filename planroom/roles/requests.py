"""The PM turns a change request into typed edits. Code checks them, and applies them to the turn's plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from planroom.errors import UsageError
from planroom.llm import briefing
from planroom.llm.forms import Text, Type, choice, either, form, some
from planroom.plan import amend, converting, renaming
from planroom.plan.checks import spec as spec_checks
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles import repair
from planroom.roles.context import TurnContext
from planroom.roles.kinds import KINDS
from planroom.roles.revising import leftovers, removals, switches
from planroom.roles.revising.typed_ids import ids_in, known_ids
from planroom.roles.supplying import supply
from planroom.spec.base import Line

_MOST_EDITS, _REQUEST_TOKENS = 5, 200
_LISTS = (*removals.REMOVALS, "keep only")


class WantsUndo(Exception):
    """The request asks for the previous version, which only the journal has."""


class Unclear(UsageError):
    """The readings of a removal disagree. The turn's plan has every candidate removed, for the user to confirm."""


def _edit_type(plan: Plan, request: str, ids: Sequence[str]) -> Type:
    def edit(*verbs: str, **fields: Type) -> Type:
        return form("Edit", do=choice(verbs), **fields)

    kinds = [edit("add", text=Text)]
    if ids:
        kinds.append(edit("remove", "keep only", "postpone", ids=some(choice(ids), 1, len(ids))))
        kinds.append(edit("reword", id=choice(ids), text=Text))
    contract = plan.contract
    if contract.accounts and ids:
        kinds.append(edit("allow without login", id=choice(ids)))
    old = [entity.name for entity in contract.entities if not entity.origin]
    old += [each.operation for each in contract.endpoints if each.operation in request]
    kinds += [edit("rename", old=choice([*old, plan.title or "the product"]), new=Text), edit("switch stack", to=Text)]
    return either(*kinds, edit("switch interface", to=choice(KINDS)), edit("change design", "undo"))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _read(turn: TurnContext, request: str, named: Sequence[str]) -> list[Any]:
    plan = turn.plan
    lines = {each.id: briefing.line(each) for each in removals.written(plan)}
    lines |= {key: f"{key} {briefing.text_of(item)}" for key in named if (item := plan.source_of(key))}
    ids, listing = list(lines), briefing.block("The plan:", lines.values())
    only_named = briefing.block("The plan:", (lines[key] for key in named if key in lines))
    stack = ", ".join(technology.name for technology in plan.stack)
    prompt = turn.prompt("pm/edits", [listing, *filter(None, [only_named])], request=request, stack=stack)
    reply_type = form("Edits", means=(Line, ""), edits=some(_edit_type(plan, request, ids), 1, _MOST_EDITS))
    edits = turn.form("edits", prompt, reply_type, _REQUEST_TOKENS).edits
    # A small model may copy a rename from the prompt's examples. Only the user gives new names.
    return [edit for edit in edits if edit.do != "rename" or _letters(edit.new) in _letters(request)]


def _joined(edits: Sequence[Any]) -> list[Any]:
    """One list of IDs for each verb, so that a removal which comes in pieces is read as one of several."""
    found: dict[object, Any] = {}
    for place, edit in enumerate(edits):
        key = edit.do if hasattr(edit, "ids") else place
        found[key] = edit.model_copy(update={"ids": [*found[key].ids, *edit.ids]}) if key in found else edit
    return list(found.values())


def _as_keep_only(plan: Plan, edits: list[Any], named: Sequence[str]) -> list[Any]:
    """To remove every feature but those named is to keep only those, and so also what they need."""
    others = {requirement.id for requirement in plan.functional()} - set(named)
    for edit in edits:
        if named and edit.do == "remove" and set(edit.ids) == others:
            rest = [each for each in edits if each is not edit and not (each.do == "add" and ids_in(each.text))]
            return [edit.model_copy(update={"do": "keep only", "ids": list(named)}), *rest]
    return edits


def _rename(plan: Plan, old: str, new: str) -> None:
    if plan.contract.record(old):
        renaming.rename_entity(plan, old, new)
    elif plan.contract.operation(old):
        renaming.rename_operation(plan, old, new)
    else:
        plan.title = new


def _change(turn: TurnContext, request: str, edit: Any) -> None:
    """An edit that neither adds nor removes."""
    plan, note = turn.plan, f"The user asks: {request}"
    item = plan.source_of(getattr(edit, "id", ""))
    if edit.do == "reword" and isinstance(item, Requirement):
        item.text = edit.text
    elif edit.do == "reword" and item:
        repair.mend(turn, {item.id: note})
    elif edit.do == "allow without login" and item:
        own = [each for each in plan.declarations() if each.kind != "test" and item.id in (each.id, *each.requirements)]
        repair.mend(turn, dict.fromkeys((each.id for each in own), f'{note}\nThat is who="anyone".'))
    elif edit.do == "switch stack":
        switches.switch_stack(turn, edit.to, note)
    elif edit.do == "change design":
        turn.tried(lambda: supply(turn, None, note))
    elif edit.do == "switch interface" and KINDS[edit.to] != plan.interface:
        switches.switch_interface(turn, KINDS[edit.to], note)


def _mend_what_broke(turn: TurnContext, before: Plan, request: str) -> None:
    """Once the login has gone, a finding's usual fix would bring it back."""
    plan = turn.plan
    lost_accounts = before.contract.accounts and not plan.contract.accounts
    for_roles = converting.forget_callers(before, plan) if lost_accounts else set()
    older = {(each.rule, each.item) for each in spec_checks.faults(before)}
    broken = [each for each in spec_checks.faults(plan) if (each.rule, each.item) not in older]
    if lost_accounts:
        broken = [
            each
            if getattr(plan.source_of(each.item), "name", "") in for_roles
            else each.model_copy(update={"fix": "There are no accounts any more, so do without."})
            for each in broken
        ]
    notes = repair.notes_from(plan, broken)
    repair.mend(turn, {key: f"{note}\nThe user asked: {request}" for key, note in notes.items()})


def _take_out_leftovers(turn: TurnContext, before: Plan, request: str) -> None:
    was = {each.id: each for each in before.requirements}
    for new in [each for each in turn.plan.requirements if each.id in was and turn.plan.components]:
        if removals.is_shortened(was[new.id].text, new.text):
            leftovers.take_out(turn, request, (was[new.id], new))


def _follow(turn: TurnContext, before: Plan, request: str) -> None:
    if not turn.plan.components:  # the Architect starts afresh, and may well choose the same things again
        before.stack, before.components = [], []
    repair.follow(turn, before, f"The user asked: {request}")
    _take_out_leftovers(turn, before, request)
    _mend_what_broke(turn, before, request)
    amend.note_amended_asks(before, turn.plan)


def _as_fields(request: removals.Request, edits: Sequence[Any], before: Plan) -> Plan | None:
    """Told to drop what is only a field, a model removes some requirement."""
    if {edit.do for edit in edits} != {"remove"} or request.named or any(map(request.speaks_of, edits[0].ids)):
        return None
    trial = replace(request.turn, plan=before.model_copy(deep=True))
    return trial.plan if leftovers.take_out(trial, request.text) else None


def _remove(request: removals.Request, edits: Sequence[Any], before: Plan) -> Unclear | None:
    plan, unclear = request.turn.plan, list[str]()
    for edit in (each for each in edits if each.do in _LISTS):
        unclear += removals.set_aside(request, edit, removals.edited(edits))
    if not unclear:
        return None
    if instead := _as_fields(request, edits, before):
        vars(plan).update(vars(instead))
        return None
    lines = "".join(f"\n  {briefing.line(before.by_id()[key])}" for key in unclear)
    fix = "To take out a field, edit spec.py. Otherwise give --drop the right IDs"
    return Unclear(f"It is unclear what should go, so nothing was changed. {fix}:{lines}")


def _leave_constraints_to_a_switch(plan: Plan, edits: Sequence[Any], named: Sequence[str]) -> None:
    """It rewords the one that names the old kind of product, which a model would also remove."""
    if any(edit.do == "switch interface" for edit in edits):
        constraints = {each.id for each in plan.requirements if each.kind == "constraint"} - set(named)
        for edit in (each for each in edits if each.do in removals.REMOVALS):
            edit.ids = [key for key in edit.ids if key not in constraints]


def carry_out(turn: TurnContext, request: str, *, can_confirm: bool) -> None:
    """Raises UsageError if the request cannot be carried out, or changes nothing."""
    plan = turn.plan
    named = known_ids(plan, ids_in(request))
    edits = _as_keep_only(plan, _joined(_read(turn, request, named)), named)
    if edits and all(edit.do == "undo" for edit in edits):
        raise WantsUndo
    asked = removals.Request(turn, request, named, [each.model_copy() for each in removals.written(plan)])
    _leave_constraints_to_a_switch(plan, edits, named)
    removals.spare_the_unnamed(asked, edits)
    edits = removals.without_stray_rewordings(asked, edits)
    plan.requests.append(request)
    before = plan.model_copy(deep=True)
    for edit in (each for each in edits if each.do == "rename"):
        _rename(plan, edit.old, edit.new)
    renamed = plan.model_copy(deep=True)
    unclear = _remove(asked, edits, renamed)
    if unclear and not can_confirm:  # so that nobody waits for repairs that are thrown away
        raise unclear
    for edit in edits:
        if edit.do == "add":  # in the user's own words, unless they asked for more than this
            amend.add_feature(plan, request if len(edits) == 1 else edit.text)
        else:
            _change(turn, request, edit)
    if plan == before:
        raise UsageError(f'"{request}" changes nothing in the plan. Name the item by its ID, or say it in other words.')
    _follow(turn, renamed, request)
    amend.keep_heading(before, plan)
    if unclear:
        raise unclear
