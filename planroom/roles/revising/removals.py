"""What a request removes. Each reading checks another, so that no single slip deletes a feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from planroom.brief.pieces import is_whole_sentence
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, choice, form, some
from planroom.llm.replies import read_word
from planroom.plan import amend
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles.context import Subject, TurnContext
from planroom.roles.revising.typed_ids import ids_in
from planroom.spec.base import Line

REMOVALS = ("remove", "postpone")
_MOST_TOPICS, _VERDICT_TOKENS, _TOPIC_TOKENS, _MEANT_TOKENS = 5, 90, 30, 220
_NOTHING, _OTHER, _NONE = "nothing", "other", "none of these"


@dataclass
class Request:
    turn: TurnContext
    text: str
    named: Sequence[str]
    requirements: Sequence[Requirement]  # as they were, before any edit
    _spoken_of: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def topics(self) -> list[str]:
        prompt = self.turn.prompt("pm/topics", request=self.text)
        reply = form("Topics", goes=some(Text, 1, _MOST_TOPICS))
        return list(self.turn.form("topics", prompt, reply, _VERDICT_TOKENS).goes)

    def speaks_of(self, key: str) -> bool:
        """Whether that requirement is on one of its topics. Asked of the request itself, a small model says no."""
        if key not in self._spoken_of:
            turn, texts = self.turn, [each.text for each in self.requirements if each.id == key]
            prompts = (turn.prompt("pm/speaks", topic=each, text=text) for each in self.topics for text in texts)
            read = partial(read_word, ("yes", "no"))
            self._spoken_of[key] = any(turn.word(f"mention in {key}", each, read) == "yes" for each in prompts)
        return self._spoken_of[key]

    def is_surely_about(self, key: str, *, is_muddled: bool) -> bool:
        return self.speaks_of(key) and (not is_muddled or key in self.meant)

    @cached_property
    def meant(self) -> set[str]:
        """The requirements that it is about without naming them.

        Asked what else a request removes, a model gives the user's reason, or nothing. It does split one into orders.
        """
        turn, reply = self.turn, form("Orders", orders=some(Text, 1, _MOST_TOPICS))
        orders = turn.form("orders", turn.prompt("pm/orders", request=self.text), reply, _VERDICT_TOKENS).orders
        known = {each.text: each.id for each in self.requirements}
        answer = form("Meant", requirement=choice([*known, _NONE]))
        prompts = (turn.prompt("pm/meant", order=each, texts=known) for each in orders if not ids_in(each))
        said = [turn.form("subject of an order", each, answer, _MEANT_TOKENS).requirement for each in prompts]
        return {known[each] for each in said if each in known}


def written(plan: Plan) -> list[Requirement]:
    return [requirement for requirement in plan.requirements if not requirement.origin]


def _is_part_of(whole: str, part: str) -> bool:
    """Whether `part` can be had by deleting from `whole`."""
    letters = iter(whole)
    return all(letter in letters for letter in part)


def is_shortened(whole: str, left: str) -> bool:
    whole, left = (text.strip(".").casefold() for text in (whole, left))
    return left != whole and _is_part_of(whole, left)


class _Extent(NamedTuple):
    left: str | None  # None if it is no clean cut
    is_muddled: bool = False  # all is cut, and yet words are left that the sentence never had


def _extent(turn: TurnContext, request: str, requirement: Requirement) -> _Extent:
    """A second reading, of one requirement alone.

    Asked how much goes, a small model says all; asked to edit, it keeps the rest.
    """
    request = request.replace(requirement.id, "this sentence")
    prompt = turn.prompt("pm/extent", request=request, text=requirement.text)
    reply_type = form("Removal", cut=(Line, ""), left=Line)
    said = turn.form(f"removal of {requirement.id}", prompt, reply_type, _VERDICT_TOKENS)
    whole, cut, left = (text.strip(".").casefold() for text in (requirement.text, said.cut, said.left))
    if cut == whole or left == _NOTHING:
        return _Extent("", is_muddled=left != _NOTHING and not _is_part_of(whole, left))
    is_clean = is_shortened(whole, left) and _is_part_of(whole, cut)
    is_fragment = is_whole_sentence(whole) and not is_whole_sentence(left)
    return _Extent(said.left if is_clean and not is_fragment else None)


def _on_topic(turn: TurnContext, topics: Sequence[str]) -> list[str]:
    """A third reading. In a list of several to remove, a small model skips one, or slips one in and stands by it.

    Every requirement is asked about. Shown only those listed, it gives them all one answer.
    """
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


def spare_the_unnamed(request: Request, edits: Sequence[Any]) -> None:
    """Told to cut a word from one requirement, a small model also removes the others that have that word."""
    turn, named = request.turn, request.named
    removals = [edit for edit in edits if named and edit.do in REMOVALS]
    unnamed = {key for edit in removals for key in set(edit.ids) - _with_range(turn.plan, named, edit.ids)}
    if not unnamed:
        return
    spared = unnamed - request.meant
    for edit in removals:
        edit.ids = [key for key in edit.ids if key not in spared]
    for key in sorted(spared):
        turn.caller.watcher.say(f"{key} stays, since the request does not name it. To remove it too: --drop {key}")


def without_stray_rewordings(request: Request, edits: list[Any]) -> list[Any]:
    """After the edit that was asked for, a model under 12B goes on to reword requirements that have no part in it."""
    turn = request.turn
    unnamed = [edit for edit in edits if edit.do == "reword" and edit.id not in request.named]
    if turn.profile.reads_the_notation or not unnamed or len(edits) == 1:
        return edits
    strays = [edit for edit in unnamed if edit.id not in request.meant]
    for edit in strays:
        turn.caller.watcher.say(f"{edit.id} stays as it is. If it should change too, name it in another request.")
    return [edit for edit in edits if edit not in strays]


def edited(edits: Sequence[Any]) -> set[str]:
    lists = {key for edit in edits for key in getattr(edit, "ids", ())}
    return lists | {edit.id for edit in edits if hasattr(edit, "id")}


def set_aside(request: Request, edit: Any, edited: set[str]) -> list[str]:
    """Returns the IDs that the readings disagree about."""
    turn, named = request.turn, request.named
    plan, known = turn.plan, turn.plan.by_id()
    ids = [key for key in dict.fromkeys(edit.ids) if plan.source_of(key)]
    if edit.do == "keep only":
        others = sorted(amend.all_but(plan, ids))
        amend.set_aside(plan, others, "excluded")
        return [] if set(named) == set(ids) else others
    unclear, whole = [], dict[str, bool]()
    in_range = _with_range(plan, named, edit.ids)
    certain = in_range if in_range != set(named) else set()
    for item in [known.get(key) for key in ids]:
        if not isinstance(item, Requirement) or item.id in certain:
            continue
        left, is_muddled = _extent(turn, request.text, item)
        if left is None and not (item.id in named and len(named) > 1):  # a list of IDs may puzzle that reading
            unclear.append(item.id)
        elif left:
            item.text = left
            ids.remove(item.id)
        elif item.id not in named:
            whole[item.id] = is_muddled
    if len(whole) > 1:
        on_topic = _on_topic(turn, request.topics)
        skipped = [key for key in on_topic if key not in edited]
        unclear += [key for key in whole if key not in on_topic] + skipped
        ids += skipped
    else:  # the second reading may cut the whole of a sentence that has no part in the request
        unclear += [key for key, is_muddled in whole.items() if not request.is_surely_about(key, is_muddled=is_muddled)]
    amend.set_aside(plan, ids, "later" if edit.do == "postpone" else "excluded")
    return unclear
