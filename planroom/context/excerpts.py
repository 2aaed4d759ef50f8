"""A file or a definition within a budget: all of it, or else its outline and what bears on the change."""

import textwrap
from collections.abc import Collection, Iterable, Iterator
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


def _that_fit(source: Source, pieces: Iterable[set[int]], chosen: set[int], measure: Measure, tokens: int) -> set[int]:
    """`chosen`, with each further piece for which there is room."""
    spent = counted = measure(printed(source, chosen))
    for piece in pieces:
        if not (new := piece - chosen):
            continue
        cost = measure(printed(source, new)) + _TOKENS_OF_A_LABEL
        if spent + cost > tokens and spent > counted:  # pieces that have joined up share a label
            spent = counted = measure(printed(source, chosen))
        if spent + cost <= tokens:
            chosen, spent = chosen | new, spent + cost
        elif tokens - spent < 3 * _TOKENS_OF_A_LABEL:
            break
    return chosen


def choose(source: Source, wanted: set[int], weights: dict[str, float], measure: Measure, tokens: int) -> set[int]:
    """Of the wanted lines, those that fit. The best passage is cut short if need be, and the others come whole."""
    if len(wanted) <= tokens and measure(printed(source, wanted)) <= tokens:
        return wanted
    passages = [each for each in source.passages if not wanted.isdisjoint(range(each.start, each.end))]
    passages.sort(key=lambda each: (bool(each.definition and each.definition.is_inner_test), -score_of(each, weights)))
    heads = [each.definition.head for each in passages if each.definition and each.definition.kind != "value"]
    outline = ({head} & wanted for head in (*sorted(wanted.intersection(heads))[:1], *heads))
    chosen = _that_fit(source, outline, set(), measure, int(tokens * _SHARE_OF_THE_OUTLINE))
    pieces = [wanted.intersection(range(each.start, each.end)) for each in passages]
    beginnings = [set(sorted(best)[:lines]) for best in pieces[:1] for lines in range(len(best), 0, -3)]
    return _that_fit(source, [*beginnings, *pieces], chosen, measure, tokens)
