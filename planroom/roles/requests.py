"""The PM turns a change request into typed edits. Code checks them, and applies them to the turn's plan."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from planroom.brief.pieces import is_whole_sentence
from planroom.errors import UsageError
from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, either, form, some
from planroom.plan import amend, renaming
from planroom.plan.checks import spec as spec_checks
from planroom.plan.checks.coverage import chosen_technologies
from planroom.plan.items import Ask, Requirement
from planroom.plan.model import Interface, Plan
from planroom.plan.technologies import named_in, names
from planroom.roles import repair
from planroom.roles.context import Subject, TurnContext
from planroom.roles.kinds import KINDS
from planroom.roles.supplying import supply
from planroom.spec.base import Finding, Line
from planroom.spec.contract import ANYONE, OWNER, USER
from planroom.text import did_you_mean

_ID = re.compile(r"\b(?:(?:FR|NFR|CN|SG|RK|API|TC|SN|DF|DC|DP|DT|CH|CO|[ASCDERF])-\d{1,6}|T\d{3,6})\b", re.IGNORECASE)
_MOST_EDITS, _REQUEST_TOKENS, _VERDICT_TOKENS, _TOPIC_TOKENS = 5, 200, 90, 30
_NOTHING, _OTHER = "nothing", "other"
_REMOVALS = ("remove", "postpone")


class WantsUndo(Exception):
    """The request asks for the previous version, which only the journal has."""


class Unclear(UsageError):
    """The readings of a removal disagree. The turn's plan has every candidate removed, for the user to confirm."""


def ids_in(request: str) -> list[str]:
    return _ID.findall(request)


def known_ids(plan: Plan, typed: Sequence[str]) -> list[str]:
    """The plan's IDs for those that a user typed, in any case and with any number of zeros."""

    def plain(key: str) -> str:
        return re.sub(r"-?(?<!\d)0*(?=\d)", "", key.upper())

    compiled = [item.id for item in (*plan.contract.items(), *plan.tests())]
    known = {plain(key): key for key in (*plan.by_id(), *compiled)}
    for key in typed:
        if plain(key) not in known:
            choices = "".join(f"\n  {briefing.line(item)}" for item in (*plan.requirements, *plan.suggestions))
            hint = did_you_mean(key, known.values(), cutoff=0.9)
            raise UsageError(f"The plan has no {key}, so nothing was changed.{hint} It has:{choices}")
    return list(dict.fromkeys(known[plain(key)] for key in typed))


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


def _written(plan: Plan) -> list[Requirement]:
    return [requirement for requirement in plan.requirements if not requirement.origin]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _read(turn: TurnContext, request: str, named: Sequence[str]) -> list[Any]:
    plan = turn.plan
    lines = {each.id: briefing.line(each) for each in _written(plan)}
    lines |= {key: f"{key} {briefing.text_of(item)}" for key in named if (item := plan.source_of(key))}
    ids, listing = list(lines), briefing.block("The plan:", lines.values())
    only_named = briefing.block("The plan:", (lines[key] for key in named if key in lines))
    stack = ", ".join(technology.name for technology in plan.stack)
    prompt = turn.prompt("pm/edits", [listing, *filter(None, [only_named])], request=request, stack=stack)
    reply_type = form("Edits", means=(Line, ""), edits=some(_edit_type(plan, request, ids), 1, _MOST_EDITS))
    edits = turn.form("edits", prompt, reply_type, _REQUEST_TOKENS).edits
    # A small model may copy a rename from the prompt's examples. Only the user gives new names.
    return [edit for edit in edits if edit.do != "rename" or _letters(edit.new) in _letters(request)]


def _is_part_of(whole: str, part: str) -> bool:
    """Whether `part` can be had by deleting from `whole`."""
    letters = iter(whole)
    return all(letter in letters for letter in part)


def _remainder(turn: TurnContext, request: str, requirement: Requirement) -> str | None:
    """A second reading, of one requirement alone, so that no single slip deletes a feature.

    None if it is no clean cut. Asked how much goes, a small model says all; asked to edit, it keeps the rest.
    """
    request = request.replace(requirement.id, "this sentence")
    prompt = turn.prompt("pm/extent", request=request, text=requirement.text)
    reply_type = form("Removal", cut=(Line, ""), left=Line)
    said = turn.form(f"removal of {requirement.id}", prompt, reply_type, _VERDICT_TOKENS)
    whole, cut, left = (text.strip(".").casefold() for text in (requirement.text, said.cut, said.left))
    if cut == whole or left == _NOTHING:
        return ""
    is_shortened = left != whole and _is_part_of(whole, left) and _is_part_of(whole, cut)
    is_fragment = is_whole_sentence(whole) and not is_whole_sentence(left)
    return str(said.left) if is_shortened and not is_fragment else None


def _on_topic(turn: TurnContext, request: str) -> list[str]:
    """A third reading. In a list of several to remove, a small model skips one, or slips one in and stands by it.

    Every requirement is asked about. Shown only those listed, it gives them all one answer.
    """
    prompt = turn.prompt("pm/topics", request=request)
    topics = turn.form("topics", prompt, form("Topics", goes=some(Text, 1, _MOST_EDITS)), _VERDICT_TOKENS).goes
    answer = form("Belonging", about=(Line, ""), topic=choice([*topics, _OTHER]))

    def belonging(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("pm/belonging", subjects=batch, topics=topics)

    subjects = [Subject(requirement.id, answer, requirement.text) for requirement in _written(turn.plan)]
    said = turn.each("topic", subjects, belonging, _TOPIC_TOKENS)
    return [key for key, each in said.items() if each.topic != _OTHER or each.about in topics]


def _with_range(plan: Plan, named: Sequence[str], listed: Sequence[str]) -> set[str]:
    """Those named and, as in "FR-003 to FR-005", those between them, if the model lists every one."""
    between = {each.id for each in _written(plan) if named and min(named) < each.id < max(named)}
    return {*named, *between} if between <= {*named, *listed} else set(named)


def _spare_the_unnamed(turn: TurnContext, request: str, edits: Sequence[Any], named: Sequence[str]) -> None:
    """Told to cut a word from one requirement, a small model also removes the others that have that word."""
    removals = [edit for edit in edits if named and edit.do in _REMOVALS]
    unnamed = {key for edit in removals for key in set(edit.ids) - _with_range(turn.plan, named, edit.ids)}
    if not unnamed:
        return
    prompt = turn.prompt("pm/besides", request=request, named=named)
    said = turn.form("other removals", prompt, form("Reach", of_the_named=(Line, ""), besides=Line), _VERDICT_TOKENS)
    if said.besides.strip(".").casefold() == _NOTHING:
        for edit in removals:
            edit.ids = [key for key in edit.ids if key not in unnamed]
        for key in sorted(unnamed):
            turn.caller.watcher.say(f"{key} stays, since the request does not name it. To remove it too: --drop {key}")


def _edited(edits: Sequence[Any]) -> set[str]:
    lists = {key for edit in edits for key in getattr(edit, "ids", ())}
    return lists | {edit.id for edit in edits if hasattr(edit, "id")}


def _set_aside(turn: TurnContext, request: str, edit: Any, named: Sequence[str], edited: set[str]) -> list[str]:
    """Returns the IDs that the readings disagree about."""
    plan, known = turn.plan, turn.plan.by_id()
    ids = [key for key in dict.fromkeys(edit.ids) if plan.source_of(key)]
    if edit.do == "keep only":
        others = sorted(amend.all_but(plan, ids))
        amend.set_aside(plan, others, "excluded")
        return [] if set(named) == set(ids) else others
    unclear, whole = [], []
    certain = _with_range(plan, named, edit.ids) if len(named) > 1 else set()
    for item in [known.get(key) for key in ids]:
        if not isinstance(item, Requirement) or item.id in certain:
            continue
        left = _remainder(turn, request, item)
        if left is None:
            unclear.append(item.id)
        elif left:
            item.text = left
            ids.remove(item.id)
        elif item.id not in named:
            whole.append(item.id)
    if len(whole) > 1:
        on_topic = _on_topic(turn, request)
        skipped = [key for key in on_topic if key not in edited]
        unclear += [key for key in whole if key not in on_topic] + skipped
        ids += skipped
    amend.set_aside(plan, ids, "later" if edit.do == "postpone" else "excluded")
    return unclear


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


def _switch_stack(turn: TurnContext, name: str, note: str) -> None:
    """What the user chose before stops binding the team once their request has taken it out."""
    plan = turn.plan
    language = next((known.name for known in named_in(name) if known.category == "language"), plan.language)
    if language == plan.language:
        turn.tried(lambda: supply(turn, None, note))
    else:
        outdated = [each.id for each in plan.requirements if plan.language and names(each.text, plan.language)]
        amend.clear_design(plan, with_operations=False)
        plan.language = language
        repair.mend(turn, dict.fromkeys(outdated, note))
    stack = ", ".join([plan.language, *(technology.name for technology in plan.stack)])
    for ask in plan.asks:
        is_settled = plan.components or any(known.language for known in named_in(ask.text))
        if ask.kind == "technology" and is_settled and not names(stack, ask.text):
            ask.fate = "excluded"
    for known in named_in(name):
        if known.name not in chosen_technologies(plan):
            plan.add(Ask, text=known.name, kind="technology")


def _switch_interface(turn: TurnContext, interface: Interface, note: str) -> None:
    plan = turn.plan
    amend.clear_design(plan, with_operations=True)
    plan.interface = interface
    constraints = [each for each in plan.requirements if each.kind == "constraint"]
    for ask in plan.asks:
        ask.is_amended = ask.is_amended or any(ask.id in each.asks for each in constraints)
    repair.mend(turn, {each.id: note for each in constraints})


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
        _switch_stack(turn, edit.to, note)
    elif edit.do == "change design":
        turn.tried(lambda: supply(turn, None, note))
    elif edit.do == "switch interface" and KINDS[edit.to] != plan.interface:
        _switch_interface(turn, KINDS[edit.to], note)


def _without_accounts(finding: Finding, before: Plan) -> Finding:
    """The usual fix would bring back the login that the user dropped. A role's route is not simply opened."""
    for_roles = {each.id for each in before.contract.endpoints if set(each.who) - {ANYONE, USER, OWNER}}
    if not finding.fix.startswith("Add accounts()") or finding.item in for_roles:
        return finding
    fix = 'write who="anyone"' if finding.rule == "no-login" else "delete this line"
    return finding.model_copy(update={"fix": f"There are no accounts any more, so {fix}."})


def _mend_what_broke(turn: TurnContext, before: Plan, request: str) -> None:
    """Such as the owners of records, once the login has gone."""
    older = {(each.rule, each.item) for each in spec_checks.faults(before)}
    broken = [each for each in spec_checks.faults(turn.plan) if (each.rule, each.item) not in older]
    if before.contract.accounts and not turn.plan.contract.accounts:
        broken = [_without_accounts(each, before) for each in broken]
    notes = repair.notes_from(turn.plan, broken)
    repair.mend(turn, {key: f"{note}\nThe user asked: {request}" for key, note in notes.items()})


def carry_out(turn: TurnContext, request: str) -> None:
    """Raises UsageError if the request cannot be carried out, or changes nothing."""
    plan = turn.plan
    named = known_ids(plan, ids_in(request))
    edits, unclear = _as_keep_only(plan, _joined(_read(turn, request, named)), named), []
    if edits and all(edit.do == "undo" for edit in edits):
        raise WantsUndo
    _spare_the_unnamed(turn, request, edits, named)
    plan.requests.append(request)
    before = plan.model_copy(deep=True)
    for edit in (each for each in edits if each.do == "rename"):
        _rename(plan, edit.old, edit.new)
    renamed = plan.model_copy(deep=True)
    for edit in edits:
        if edit.do == "add":  # in the user's own words, unless they asked for more than this
            amend.add_feature(plan, request if len(edits) == 1 else edit.text)
        elif edit.do in (*_REMOVALS, "keep only"):
            unclear += _set_aside(turn, request, edit, named, _edited(edits))
        else:
            _change(turn, request, edit)
    if plan == before:
        raise UsageError(f'"{request}" changes nothing in the plan. Name the item by its ID, or say it in other words.')
    if not plan.components:  # the Architect starts afresh, and may well choose the same things again
        renamed.stack, renamed.components = [], []
    repair.follow(turn, renamed, f"The user asked: {request}")
    _mend_what_broke(turn, renamed, request)
    amend.note_amended_asks(renamed, plan)
    amend.keep_heading(before, plan)
    if unclear:
        lines = "".join(f"\n  {briefing.line(before.by_id()[key])}" for key in unclear)
        raise Unclear(f"It is unclear what should go, so nothing was changed. Give --drop the right IDs:{lines}")
