"""Fits a prompt into the window, with room for the answer. It chooses between whole forms, and never cuts one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from planroom.errors import ModelError

TEMPLATE_TOKENS = 48  # role markers, and what a chat template adds
_EXCHANGE_TOKENS = 10
Exchange = tuple[str, str]


class TooMuch(ModelError):
    """The prompt or its answer does not fit. A caller with a batch asks again for part of it."""


def estimate(text: str) -> int:
    """Tokens, on the high side: servers offer no common tokenizer, and an overflow costs a call."""
    plain = len(text.encode("ascii", "ignore"))
    return int(plain / 3.3 + (len(text.encode("utf-8", "replace")) - plain) / 1.8) + 1


@dataclass(frozen=True)
class Prompt:
    """Shared text comes first and the instruction last, so that the server can reuse its cache."""

    system: str
    # Each block lists its forms from the fullest to the barest. A last form of "" means that it can be left out.
    blocks: Sequence[Sequence[str]]
    instruction: str
    example: str = ""  # goes first
    # Pairs of an instruction and its reply. A small model keeps to a notation only if it seems to have used it before.
    shown: Sequence[Exchange] = ()  # about another product
    earlier: Sequence[Exchange] = ()  # about this one; all but the first may be left out

    def without_example(self) -> "Prompt":
        return replace(self, example="", shown=())


def _cost(exchanges: Sequence[Exchange]) -> int:
    return sum(estimate(said + reply) + _EXCHANGE_TOKENS for said, reply in exchanges)


def fit(prompt: Prompt, tokens: int, ending: str = "") -> list[dict[str, str]] | None:
    """The messages for a prompt within `tokens`, or None if its barest form is too long."""
    forms = [[(text, estimate(text)) for text in block] for block in prompt.blocks]
    spare = tokens - TEMPLATE_TOKENS - estimate(prompt.system + prompt.example + prompt.instruction + ending)
    spare -= _cost([*prompt.shown, *prompt.earlier[:1]])
    # Later blocks give way first, which keeps the cached beginning. A last form is the last resort.
    for forms_kept in (2, 1):
        for block in reversed(forms):
            while len(block) > forms_kept and sum(each[0][1] for each in forms) > spare:
                block.pop(0)
    spare -= sum(block[0][1] for block in forms)
    if spare < 0:
        return None
    recent: list[Exchange] = []
    for exchange in reversed(prompt.earlier[1:]):
        if _cost([exchange]) > spare:
            break
        recent.insert(0, exchange)
        spare -= _cost([exchange])
    first, *rest = [*(text for pair in (*prompt.earlier[:1], *recent) for text in pair), prompt.instruction + ending]
    parts = [prompt.example, *(block[0][0] for block in forms), first]
    texts = [*(text for pair in prompt.shown for text in pair), "\n\n".join(filter(None, parts)), *rest]
    # One system message, and then turns that alternate, suit every chat template.
    turns = [{"role": "assistant" if place % 2 else "user", "content": text} for place, text in enumerate(texts)]
    return [{"role": "system", "content": prompt.system}, *turns]


def newest_that_fit(entries: Sequence[str], tokens: int) -> str:
    """The end of a history, with a line that says how much was left out."""
    kept: list[str] = []
    tokens -= 16
    for entry in reversed(entries):
        tokens -= estimate(entry) + 1
        if tokens < 0:
            break
        kept.insert(0, entry)
    left_out = len(entries) - len(kept)
    return "\n\n".join(([f"({left_out} earlier messages are left out.)"] if left_out else []) + kept)
