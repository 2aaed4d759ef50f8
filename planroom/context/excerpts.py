"""As much of a file or a definition as some tokens allow: all of it, or else its outline and what bears on the change."""

import textwrap
from collections.abc import Collection, Iterator
from itertools import groupby

from planroom.context.maps import Measure, first_line
from planroom.context.project import Place
from planroom.context.ranking import score_of
from planroom.context.sources import Source

_SHARE_OF_THE_OUTLINE, _TOKENS_OF_A_LABEL = 0.3, 6


def _runs(lines: Collection[int]) -> Iterator[tuple[int, int]]:
    for _, own in groupby(enumerate(sorted(lines)), key=lambda each: each[1] - each[0]):
        run = [line for _, line in own]
        yield run[0], run[-1] + 1


def _text(source: Source, start: int, end: int) -> str:
    if end - start == 1:
        return first_line(Place(source, start), whole=True)
    return f"[lines {start + 1}-{end}]\n{textwrap.dedent(source.shown(start, end)).strip(chr(10))}"


def printed(source: Source, lines: Collection[int]) -> str:
    return "\n".join(_text(source, start, end) for start, end in _runs(lines))


def choose(source: Source, wanted: Collection[int], weights: dict[str, float], measure: Measure, tokens: int) -> set[int]:
    """Of the wanted lines, those that fit."""
    wanted, chosen = set(wanted), set[int]()
    if len(wanted) <= tokens and measure(printed(source, wanted)) <= tokens:
        return wanted

    def take(lines: set[int], room: int) -> int:
        """Returns what they cost, which is nothing if they do not fit."""
        cost = measure(printed(source, lines - chosen)) + _TOKENS_OF_A_LABEL if lines - chosen else 0
        if cost > room:
            return 0
        chosen.update(lines)
        return cost

    passages = [each for each in source.passages if not wanted.isdisjoint(range(each.start, each.end))]
    passages.sort(key=lambda each: -score_of(each, weights))
    heads = [each.definition.head for each in passages if each.definition and each.definition.kind != "value"]
    spent = 0
    for head in sorted(wanted.intersection(heads))[:1] + [head for head in dict.fromkeys(heads) if head in wanted]:
        spent += take({head}, int(tokens * _SHARE_OF_THE_OUTLINE) - spent)
    for passage in passages:
        lines = sorted(wanted.intersection(range(passage.start, passage.end)))
        while lines and tokens - spent > 3 * _TOKENS_OF_A_LABEL:
            cost = take(set(lines), tokens - spent)
            spent += cost
            lines = [] if cost or passage is not passages[0] else lines[: len(lines) * 2 // 3]
    return chosen
