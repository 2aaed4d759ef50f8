"""Ranks files and definitions for a change: first by its words, and then along the references of the best."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from posixpath import basename

from planroom.context.formats import format_of
from planroom.context.outlines import Definition
from planroom.context.project import Place, Project, is_test
from planroom.context.sources import Passage, Source
from planroom.context.terms import terms_in
from planroom.plan.language import without_common_words

_MOST_TERMS, _CANDIDATES, _PARSED, _SEEDS, _HITS_A_FILE = 60, 400, 30, 12, 2
_BY_ORIGIN = {"own": 1, "submodule": 0.7, "vendored": 0.2, "generated": 0.1}
# Tests and documents repeat the words of the code that they are about, and would crowd it out.
_FOR_A_TEST, _FOR_OTHER_TEXT = 0.4, 0.4
_IN_THE_NAME, _IN_THE_PATH, _USUAL_TERMS = 1.5, 1.5, 60
_IN_THE_FIRST_LINE, _FOR_REPEATS = 2, 0.6
_TO_WHAT_IT_USES, _TO_ITS_USERS, _MOST_USED = 0.5, 0.5, 8
_PATH = re.compile(r"[\w./-]+\.\w+")


@dataclass
class Ranking:
    weights: dict[str, float]  # of the change's terms
    files: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    places: dict[Place, float] = field(default_factory=lambda: defaultdict(float))
    hits: dict[Place, int] = field(default_factory=dict)  # a definition's line that says more than its first does

    def best_files(self) -> list[str]:
        return sorted(self.files, key=lambda path: (-self.files[path], path))

    def best_places(self) -> list[Place]:
        return sorted(self.places, key=lambda place: (-self.places[place], place.source.path, place.line))


def weights_of(project: Project, topic: str) -> dict[str, float]:
    """A long idea has many rare words by the way. What it is about is in its first line, and is said again."""
    text = without_common_words(topic)
    times = Counter(term for word in text.split() for term in terms_in(word) if len(term) > 1)
    times.update([*times.keys() & terms_in(text.strip().partition("\n")[0])] * _IN_THE_FIRST_LINE)
    found = {term: project.rarity(term) * (1 + _FOR_REPEATS * math.log(times[term])) for term in sorted(times)}
    return {term: found[term] for term in sorted(found, key=lambda term: -found[term])[:_MOST_TERMS] if found[term]}


def _standing(project: Project, path: str) -> float:
    by_kind = _FOR_A_TEST if is_test(path) else 1 if format_of(path).kind == "code" else _FOR_OTHER_TEXT
    return _BY_ORIGIN[project.files[path]] * by_kind


def _sum(weights: dict[str, float], terms: frozenset[str] | set[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in terms)


def score_of(passage: Passage, weights: dict[str, float]) -> float:
    in_text = _sum(weights, passage.terms) / (0.8 + 0.2 * len(passage.terms) / _USUAL_TERMS)
    in_name = _sum(weights, terms_in(passage.definition.name)) if passage.definition else 0
    is_its_head = passage.definition and passage.start <= passage.definition.head < passage.end
    return in_text + (_IN_THE_NAME * in_name if is_its_head else 0)


def _best_line(source: Source, lines: Iterable[int], weights: dict[str, float]) -> int:
    return max(lines, key=lambda line: _sum(weights, source.terms_of_line(line)))


def _place_of(source: Source, passage: Passage, weights: dict[str, float]) -> Place:
    if passage.definition:
        return Place(source, passage.definition.head, passage.definition)
    return Place(source, _best_line(source, range(passage.start, passage.end), weights))


def _note_hit(ranking: Ranking, source: Source, passage: Passage) -> None:
    """A long function's first line does not show why it was ranked."""
    if own := passage.definition:
        line = _best_line(source, [own.head, *range(max(passage.start, own.head), passage.end)], ranking.weights)
        if line != own.head:
            ranking.hits[Place(source, own.head, own)] = line


def _standing_of(project: Project, place: Place) -> float:
    is_inner_test = place.definition and place.definition.is_inner_test and not is_test(place.source.path)
    return _standing(project, place.source.path) * (_FOR_A_TEST if is_inner_test else 1)


def _named_files(project: Project, topic: str) -> list[str]:
    endings = tuple({f"/{word.lstrip('./')}" for word in _PATH.findall(topic)})
    found = [path for path in project.files if f"/{path}".endswith(endings)] if endings else []
    names = [basename(path) for path in found[:_CANDIDATES]]
    return [path for path in found[:_CANDIDATES] if names.count(basename(path)) <= 2]


def _by_words(project: Project, topic: str, ranking: Ranking) -> None:
    """A file's score is half its BM25 and half its best passages', each against the best that any file has."""
    weights = ranking.weights
    whole = {path: score * _standing(project, path) for path, score in project.best([*weights], _CANDIDATES).items()}
    top = max(whole.values(), default=1)
    whole |= dict.fromkeys(_named_files(project, topic), 1.5 * top)
    whole |= {path: max(whole.get(path, 0), top) for path in project.named_files[:_SEEDS]}
    scores: dict[Place, float] = {}
    for path in sorted(whole, key=lambda path: (-whole[path], path))[:_PARSED]:
        source, in_path = project.source(path), _IN_THE_PATH * _sum(weights, terms_in(path))
        matching = sorted(((score_of(each, weights), each) for each in source.passages), key=lambda each: -each[0])
        for score, passage in reversed(matching[:_PARSED]):
            if score:
                place = _place_of(source, passage, weights)
                scores[place] = (score + in_path) * _standing_of(project, place)
        for _, passage in reversed(matching[:_HITS_A_FILE]):
            _note_hit(ranking, source, passage)
    best, by_file = max(scores.values(), default=1), defaultdict[str, list[float]](list)
    for place, score in scores.items():
        ranking.places[place] = score / best
        by_file[place.source.path].append(score / best)
    for path, score in whole.items():
        first, second, third, *_ = [*sorted(by_file[path], reverse=True), 0, 0, 0]
        ranking.files[path] = score / top / 2 + (first + second / 3 + third / 6) / 3


def _spread(
    project: Project, ranking: Ranking, source: Source, definition: Definition, score: float
) -> dict[str, float]:
    """Gives a share of a definition's score to those that it uses, and to those that use it. Returns the files'."""
    shares: list[tuple[Place, float]] = []
    for number, meanings in enumerate(islice(project.used_by(source, definition), _MOST_USED)):
        shares += [(each, _TO_WHAT_IT_USES / len(meanings) / (1 + number / 8)) for each in meanings]
    users = project.users_of(source, definition)
    shares += [(each, _TO_ITS_USERS / (1 + len(users) / 8)) for each in users]
    gains = defaultdict[str, float](float)
    for place, share in shares:
        gain = score * share * _standing_of(project, place)
        ranking.places[place] += gain * (1 - min(ranking.places[place], 1))
        if place.source is not source:
            gains[place.source.path] = max(gains[place.source.path], gain)
    return gains


def _along_references(project: Project, ranking: Ranking) -> None:
    """A class is no seed: it uses all that its members do."""
    places = (each for each in ranking.best_places() if each.definition and each.definition.kind != "scope")
    seeds = [(each, ranking.places[each]) for each in places if _is_small(each)][:_SEEDS]
    gains = defaultdict[str, list[float]](list)
    for (source, _, definition), score in seeds:
        assert definition
        for path, gain in _spread(project, ranking, source, definition, score).items():
            gains[path].append(gain)
    for path, own in gains.items():
        ranking.files[path] += sum(gain / 2**place for place, gain in enumerate(sorted(own, reverse=True), 1))


def _is_small(place: Place) -> bool:
    own = place.definition
    members = (each for each in place.source.outline.definitions if each.parent is own and each.kind == "function")
    return own is not None and (own.kind == "function" or not any(members))


def _by_depth(project: Project, ranking: Ranking) -> None:
    """For an idea that shares few words with the code, as one in another language does."""
    paths = sorted(project.files, key=lambda path: (-_standing(project, path), path.count("/"), path))
    for path in paths[:_PARSED]:
        ranking.files.setdefault(path, 0)


def rank(project: Project, topic: str, *, by_words_alone: bool = False) -> Ranking:
    ranking = Ranking(weights_of(project, topic))
    _by_words(project, topic, ranking)
    if by_words_alone:
        return ranking
    _along_references(project, ranking)
    if len(ranking.files) < _PARSED:
        _by_depth(project, ranking)
    return ranking
