"""What a request removes. Each reading checks another, so that no single slip deletes a feature."""

from collections.abc import Mapping, Sequence
from typing import Any

from planroom.brief.pieces import is_whole_sentence
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, choice, form, some
from planroom.plan import amend
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles.context import Subject, TurnContext
from planroom.roles.revising.typed_ids import ids_in
from planroom.spec.base import Line

REMOVALS = ("remove", "postpone")
_MOST_TOPICS, _VERDICT_TOKENS, _TOPIC_TOKENS, _MEANT_TOKENS = 5, 90, 30, 220
_NOTHING, _OTHER, _NONE = "nothing", "other", "none of these"


def written(plan: Plan) -> list[Requirement]:
    return [requirement for requirement in plan.requirements if not requirement.origin]


def _is_part_of(whole: str, part: str) -> bool:
    """Whether `part` can be had by deleting from `whole`."""
    letters = iter(whole)
    return all(letter in letters for letter in part)


def is_shortened(whole: str, left: str) -> bool:
    whole, left = (text.strip(".").casefold() for text in (whole, left))
    return left != whole and _is_part_of(whole, left)


def _remainder(turn: TurnContext, request: str, requirement: Requirement) -> str | None:
    """A second reading, of one requirement alone.

    None if it is no clean cut. Asked how much goes, a small model says all; asked to edit, it keeps the rest.
    """
    request = request.replace(requirement.id, "this sentence")
    prompt = turn.prompt("pm/extent", request=request, text=requirement.text)
    reply_type = form("Removal", cut=(Line, ""), left=Line)
    said = turn.form(f"removal of {requirement.id}", prompt, reply_type, _VERDICT_TOKENS)
    whole, cut, left = (text.strip(".").casefold() for text in (requirement.text, said.cut, said.left))
    if cut == whole or left == _NOTHING:
        return ""
    is_clean = is_shortened(whole, left) and _is_part_of(whole, cut)
    is_fragment = is_whole_sentence(whole) and not is_whole_sentence(left)
    return str(said.left) if is_clean and not is_fragment else None


def _on_topic(turn: TurnContext, request: str) -> list[str]:
    """A third reading. In a list of several to remove, a small model skips one, or slips one in and stands by it.

    Every requirement is asked about. Shown only those listed, it gives them all one answer.
    """
    prompt = turn.prompt("pm/topics", request=request)
    topics = turn.form("topics", prompt, form("Topics", goes=some(Text, 1, _MOST_TOPICS)), _VERDICT_TOKENS).goes
    answer = form("Belonging", about=(Line, ""), topic=choice([*topics, _OTHER]))

    def belonging(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("pm/belonging", subjects=batch, topics=topics)

    subjects = [Subject(requirement.id, answer, requirement.text) for requirement in written(turn.plan)]
    said = turn.each("topic", subjects, belonging, _TOPIC_TOKENS)
    return [key for key, each in said.items() if each.topic != _OTHER or each.about in topics]


def _with_range(plan: Plan, named: Sequence[str], listed: Sequence[str]) -> set[str]:
    """Those named and, as in "FR-003 to FR-005", those between them, if the model lists every one."""
    between = {each.id for each in written(plan) if named and min(named) < each.id < max(named)}
    return {*named, *between} if between <= {*named, *listed} else set(named)


def spare_the_unnamed(turn: TurnContext, request: str, edits: Sequence[Any], named: Sequence[str]) -> None:
    """Told to cut a word from one requirement, a small model also removes the others that have that word."""
    removals = [edit for edit in edits if named and edit.do in REMOVALS]
    unnamed = {key for edit in removals for key in set(edit.ids) - _with_range(turn.plan, named, edit.ids)}
    if not unnamed:
        return
    spared = unnamed - _asked_for_besides(turn, request)
    for edit in removals:
        edit.ids = [key for key in edit.ids if key not in spared]
    for key in sorted(spared):
        turn.caller.watcher.say(f"{key} stays, since the request does not name it. To remove it too: --drop {key}")


def _asked_for_besides(turn: TurnContext, request: str) -> set[str]:
    """Asked what else a request removes, a model gives the user's reason, or nothing. It does split one into orders."""
    prompt, reply = turn.prompt("pm/orders", request=request), form("Orders", orders=some(Text, 1, _MOST_TOPICS))
    orders = turn.form("orders", prompt, reply, _VERDICT_TOKENS).orders
    known = {each.text: each.id for each in written(turn.plan)}
    answer = form("Meant", requirement=choice([*known, _NONE]))

    def meant(order: str) -> str:
        prompt = turn.prompt("pm/meant", order=order, texts=known, none=_NONE)
        return known.get(turn.form("other removal", prompt, answer, _MEANT_TOKENS).requirement, _NONE)

    return {meant(order) for order in orders if not ids_in(order)}


def edited(edits: Sequence[Any]) -> set[str]:
    lists = {key for edit in edits for key in getattr(edit, "ids", ())}
    return lists | {edit.id for edit in edits if hasattr(edit, "id")}


def set_aside(turn: TurnContext, request: str, edit: Any, named: Sequence[str], edited: set[str]) -> list[str]:
    """Returns the IDs that the readings disagree about."""
    plan, known = turn.plan, turn.plan.by_id()
    ids = [key for key in dict.fromkeys(edit.ids) if plan.source_of(key)]
    if edit.do == "keep only":
        others = sorted(amend.all_but(plan, ids))
        amend.set_aside(plan, others, "excluded")
        return [] if set(named) == set(ids) else others
    unclear, whole = [], []
    in_range = _with_range(plan, named, edit.ids)
    certain = in_range if in_range != set(named) else set()
    for item in [known.get(key) for key in ids]:
        if not isinstance(item, Requirement) or item.id in certain:
            continue
        left = _remainder(turn, request, item)
        if left is None and not (item.id in named and len(named) > 1):  # a list of IDs may puzzle that reading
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
