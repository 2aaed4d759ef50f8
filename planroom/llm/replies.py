"""Finds the answer in what a model wrote: apart from its thinking, and amid fences and prose."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from planroom.plan.parsing import explain
from planroom.text import parse_json

_OPENING = re.compile(
    r"\s*(?:<(?:think|thinking|reasoning|thought)>|\[THINK\]|<\|channel\|>analysis<\|message\|>"
    r"|<\|channel>thought)",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"</(?:think|thinking|reasoning|thought)>|\[/THINK\]|<channel\|>|<\|channel\|>final.{0,40}?<\|message\|>",
    re.IGNORECASE,
)
_OBJECT_START = re.compile(r'\{\s*["}]')
_DECODER = json.JSONDecoder(strict=False)
_MOST_STARTS = 50
FormT = TypeVar("FormT", bound=BaseModel)


class Unusable(Exception):
    """A reply that cannot be used. The message tells the model why."""


class NoJson(Unusable):
    pass


class Copied(Unusable):
    """The reply repeats the prompt's example, so the next try goes without it."""


def split_thinking(text: str) -> tuple[str, str]:
    """The answer, and the thinking written inline before it. Unclosed thinking leaves no answer."""
    opening, closing = _OPENING.match(text), _CLOSING.search(text)
    if opening and not closing:
        return "", text[opening.end() :]
    # An answer that has begun may quote a closing tag without ever having been thinking.
    if closing and (opening or not text.lstrip().startswith(("{", "```"))):
        return text[closing.end() :].lstrip("\n"), text[opening.end() if opening else 0 : closing.start()]
    return text, ""


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Each whole JSON object in the text, in order. A trailing comma is forgiven; a missing end is not."""
    position = 0
    for _ in range(_MOST_STARTS):
        found = _OBJECT_START.search(text, position)
        if not found:
            return
        try:
            position = _DECODER.raw_decode(text, found.start())[1]
            yield parse_json(text[found.start() : position])  # which also limits its depth
        except json.JSONDecodeError as error:
            before, after = text[: error.pos].rstrip(), text[error.pos :].removeprefix(",").lstrip()
            if (before.endswith(",") or text.startswith(",", error.pos)) and after.startswith(("]", "}")):
                text = before.removesuffix(",") + after
            else:
                position = max(error.pos, found.end())
        except (ValueError, RecursionError):
            return


def read_form(form: type[FormT], text: str) -> FormT:
    """The last JSON object in a reply that is a valid hand-off."""
    problem = None
    for value in reversed(list(json_objects(text))):
        wrapped = [inner for inner in value.values() if len(value) == 1 and isinstance(inner, dict)]
        for candidate in (value, *wrapped):
            try:
                return form.model_validate(candidate)
            except ValidationError as error:
                problem = problem or explain(error)
    raise Unusable(problem) if problem else NoJson("it held no whole JSON object")


def read_word(words: Sequence[str], text: str) -> str:
    """The one of these with which a reply begins."""
    word = re.match(rf"\W*(?:an? |the )?({'|'.join(words)})\b", text, re.IGNORECASE)
    if not word:
        raise Unusable(f"it did not begin with {' or '.join(words)}")
    return word[1].lower()


def only_json(thinking: str) -> str:
    """Reasoning counts as the answer only when it is nothing but JSON. A draft amid thoughts does not."""
    text = thinking.strip().removeprefix("```json").removesuffix("```").strip()
    if not (text.startswith("{") and text.endswith("}")):
        raise Unusable("it held only thinking, and no answer")
    return text


def is_looping(text: str) -> bool:
    """Whether the text ends in one passage repeated five times or more, over at least 400 characters."""
    tail = text[-4000:]
    probe, end = tail[-24:], len(tail) - 1
    for _ in range(12):
        earlier = tail.rfind(probe, 0, end)
        if earlier < 0 or len(tail) < 400:
            return False
        period = len(tail) - len(probe) - earlier
        span = max(5 * period, 400)
        if span <= len(tail) and tail[-span:-period] == tail[-span + period :]:
            return True
        end = earlier + len(probe) - 1
    return False
