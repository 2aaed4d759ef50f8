"""Finds the answer in what a model wrote: apart from its thinking, and amid fences and prose."""

import re
from collections.abc import Iterator
from typing import Any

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
_BRACE_OR_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]', re.DOTALL)
_MOST_STARTS = 50


def split_thinking(text: str) -> tuple[str, str]:
    """The answer, and the thinking written inline before it. Unclosed thinking leaves no answer."""
    opening, closing = _OPENING.match(text), _CLOSING.search(text)
    if opening and not closing:
        return "", text[opening.end() :]
    # An answer that has begun may quote a closing tag without ever having been thinking.
    if closing and (opening or not text.lstrip().startswith(("{", "```"))):
        return text[closing.end() :].lstrip("\n"), text[opening.end() if opening else 0 : closing.start()]
    return text, ""


def _closing_brace(text: str, start: int) -> int | None:
    depth = 0
    for token in _BRACE_OR_STRING.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    return None


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Each whole JSON object in the text, in order. A trailing comma is forgiven; a missing end is not."""
    position = 0
    for _ in range(_MOST_STARTS):
        found = re.compile(r'\{\s*["}]').search(text, position)
        if not found:
            return
        end = _closing_brace(text, found.start())
        position = end or found.start() + 1
        if end:
            source = text[found.start() : end]
            for attempt in (source, re.sub(r",(?=\s*[\]}])", "", source)):
                try:
                    yield parse_json(attempt)
                    break
                except ValueError:
                    continue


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
