"""Checks that the text is finished."""

import re
from collections.abc import Iterator

from planroom.plan.items import Ask, CodeChange, Decision, Declaration, Snippet
from planroom.plan.language import language_of
from planroom.plan.model import Plan
from planroom.spec.base import WHOLE_PLAN, Finding, error, warning

_PLACEHOLDER = re.compile(
    r"\b(?:TBD|FIXME|XXX)\b|\bTODO:|(?i:lorem ipsum|\bto be (?:determined|decided|defined)\b|[\[<](?:insert|your"
    r"|placeholder)\b"
    r"|^(?:todo|placeholder|string|text|description|\W*)$|^(?:task|test|component|requirement|feature|step"
    r"|risk) ?\d+\.?$"
    r"|^(?:[A-Z]{1,3}-\d{3}|T\d{3})\.?$)"
)
_CUT_OFF = re.compile(r"(?:[\s(](?:the|such as|because|e\.g\.?)|\(|\w\.\.\.|\w…)$")
_NAME_FIELDS = ("name", "path")


def _fault(text: str) -> tuple[str, str] | None:
    """The rule that a piece of prose breaks, and how."""
    if _PLACEHOLDER.search(text):
        return "placeholder", f'"{text[:60]}" is a placeholder.'
    if _CUT_OFF.search(text):
        return "cut-off", f'The text stops at "{text[-30:]}".'
    return None


def _written_by_the_team(plan: Plan) -> Iterator[tuple[str, str, str]]:
    sentences = {ask.text for ask in plan.asks}
    own_words = "\n".join(sentences)
    for item in plan.items():
        is_the_users = isinstance(item, Ask) or (isinstance(item, Decision) and item.by == "user")
        prose = ("how",) if isinstance(item, CodeChange) else item.prose  # the rest is held against the code
        for field in () if is_the_users or isinstance(item, Declaration | Snippet) or item.origin else prose:
            text = getattr(item, field)
            required = field == prose[0]
            if not (text in sentences or text in own_words) or (required and not text):
                yield item.id, field, text
    for field in ("summary", "approach", "test_strategy"):
        if text := getattr(plan, field):
            yield field, field, text


def text_is_finished(plan: Plan) -> Iterator[Finding]:
    for item_id, field, text in _written_by_the_team(plan):
        # "Todo", "string" and "/" are fine as a name, a type or a route.
        is_name = field in _NAME_FIELDS and re.fullmatch(r"(?i)todo|string|text|description|/|\{\}|\[\]|-", text)
        if not is_name and (fault := _fault(text)):
            yield error(fault[0], item_id, fault[1], f"Write the {field} in full, about this project.")


def language_follows_the_idea(plan: Plan) -> Iterator[Finding]:
    wanted = language_of(plan.idea)
    written = language_of(" ".join([plan.summary, *(requirement.text for requirement in plan.functional()[:20])]))
    if wanted and written == "English" != wanted:
        yield warning(
            "wrong-language",
            WHOLE_PLAN,
            f"The idea is in {wanted}, but the plan is in English.",
            "Use a model that writes it.",
        )
