"""One look at the project for one change: the map, and answers to what the Architect asks to read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

from planroom.context import excerpts, maps
from planroom.context.formats import format_of
from planroom.context.maps import Measure
from planroom.context.project import Place, Project, is_test
from planroom.context.ranking import Ranking, rank, weights_of
from planroom.context.sources import Source
from planroom.plan.items import Codebase
from planroom.plan.symbols import path_hint
from planroom.text import shorten

_REQUEST = re.compile(r"(?P<path>.+?)(?:(?::+|#) *(?P<part>.*))?")
_LINES = re.compile(r"(?:lines? *|L)?(\d{1,7})(?: *[-–] *L?(\d{1,7}))?")
_QUOTES = "`'\" "
_LEAST_TOKENS, _MOST_OF_A_SEARCH, _SHARE_OF_REFERENCES = 60, 450, 0.3
_PATH_TOKENS, _CANDIDATES, _MOST_TESTS = 15, 200, 6
_MOST_MEANINGS, _MOST_REFERENCES, _LINES_AROUND, _MOST_IN_A_FOLDER = 3, 10, 15, 40


class Survey:
    """No answer is longer than the tokens that it is given, and no line is shown twice."""

    def __init__(self, project: Project, codebase: Codebase, topic: str, measure: Measure) -> None:
        self._project, self._codebase, self._topic, self._measure = project, codebase, topic, measure
        self._weights = weights_of(project, topic)
        self._seen = defaultdict[str, set[int]](set)
        self._named: set[Place] = set()

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self._project, self._topic)

    @property
    def named_documents(self) -> list[str]:
        """Whoever names a document with --context wants it read."""
        return [path for path in self._project.named_files if format_of(path).kind == "document"][:_MOST_MEANINGS]

    def map(self, tokens: int) -> str:
        return maps.ranked_map(self._project, self._codebase, self.ranking, self._measure, tokens)

    def tests_and_documents(self) -> str:
        """Those that bear most on the change, by name."""
        own = [path for path in self._project.best([*self._weights], _CANDIDATES) if self._project.files[path] == "own"]
        tests = [path for path in own if is_test(path) and format_of(path).kind == "code"]
        documents = [path for path in own if not is_test(path) and format_of(path).kind == "document"]
        return maps.by_folder([*tests[:_MOST_TESTS], *documents[:_MOST_MEANINGS]])

    def best_passages(self, tokens: int) -> list[str]:
        """For when nothing is asked for."""
        found = []
        for source, line, definition in self.ranking.best_places():
            if tokens < _LEAST_TOKENS:
                break
            own = definition or next((each for each in source.passages if each.start <= line < each.end), None)
            lines = range(own.start, own.end) if own else [line]
            if text := self._excerpt(source, lines, max(tokens // 2, min(tokens, 2 * _MOST_OF_A_SEARCH))):
                found.append(text)
                tokens -= self._measure(text)
        return found

    def answers(self, requests: Sequence[str], tokens: int) -> list[str]:
        """Each request may take twice an even share of what is left, since most take less."""
        found, waiting = [], list(dict.fromkeys(requests))
        while waiting and tokens >= _LEAST_TOKENS:
            request = waiting.pop(0)
            share = max(_LEAST_TOKENS, 2 * tokens // (len(waiting) + 2))
            text = self._answer(request.strip(_QUOTES), share) or _note(request, "it is shown above.")
            found.append(self._within(text, share))
            tokens -= self._measure(found[-1])
        return found

    def _within(self, text: str, tokens: int) -> str:
        while self._measure(text) > tokens:
            text = text.rpartition("\n")[0] or text[: len(text) // 2]
        return text

    def _path(self, said: str) -> str:
        """The one file that it names, in full or by its ending."""
        said = said.removeprefix("./")
        if said in self._project.files:
            return said
        found = [path for path in self._project.files if path.endswith(f"/{said}")]
        return found[0] if len(found) == 1 else ""

    def files_in(self, requests: Sequence[str]) -> list[str]:
        """The files that these ask for, whole or in part, apart from tests."""
        paths = (self._path(self._split(each.strip(_QUOTES))[0]) for each in requests)
        return list(dict.fromkeys(path for path in paths if path and not is_test(path)))

    def _split(self, request: str) -> tuple[str, str]:
        """What may be a path, and the part of that file which is wanted."""
        found = _REQUEST.fullmatch(request)
        return (found["path"], found["part"] or "") if found and not self._path(request) else (request, "")

    def _answer(self, request: str, tokens: int) -> str:
        said, part = self._split(request)
        if path := self._path(said):
            return self._from_file(self._project.source(path), part, tokens)
        folder = request.removeprefix("./").rstrip("/")
        if inside := [path for path in self._project.files if path.startswith(f"{folder}/") or folder in ("", ".")]:
            return self._folder("" if folder == "." else folder, inside, tokens)
        if " " not in request and "/" not in said and (places := self._anywhere(request)):
            return self._definitions(places, tokens)
        if " " not in said and ("/" in said.lstrip("/") or format_of(said).kind != "lines") and said[0] != "/":
            return _note(said, f"no such file was read.{path_hint(said, self._project.files)}")
        return self._search(request, min(tokens, _MOST_OF_A_SEARCH))

    def _anywhere(self, symbol: str) -> list[Place]:
        return self._project.definitions_of(symbol, self.ranking.files)

    def _folder(self, folder: str, paths: Sequence[str], tokens: int) -> str:
        """The last entries matter too, as the latest migration does."""
        inner = (path.removeprefix(folder).lstrip("/").partition("/") for path in paths)
        names = list(dict.fromkeys(name + slash for name, slash, _ in inner))
        most = min(_MOST_IN_A_FOLDER, len(names) * tokens // (2 * self._measure(", ".join(names))))
        if len(names) > max(most, 2):
            half = max(most // 2, 1)
            names[half:-half] = [f"({len(names) - 2 * half} more)"]
        return f"--- {folder or '.'}/\n{', '.join(names)}"

    def _search(self, words: str, tokens: int) -> str:
        if not weights_of(self._project, words):
            places = self._project.lines_with(words, self.ranking.best_files()[:_CANDIDATES]) if words else ()
            found = self._references(
                f"--- search for {shorten(words, 80)}", [*islice(places, _MOST_IN_A_FOLDER)], tokens
            )
            return found or _note(words, "nothing more was found for it.")
        ranking = rank(self._project, words, by_words_alone=True)
        head = f"--- search for {shorten(words, 80)}"
        lines = maps.ranked_lines(
            self._project, ranking, self._measure, tokens - self._measure(head), only_matches=True
        )
        return "\n".join([head, *lines])

    def _from_file(self, source: Source, part: str, tokens: int) -> str:
        if not self._project.is_read(source.path):
            return _note(source.path, "it is too large to read.")
        if numbers := _LINES.fullmatch(part):
            named = [each for each in source.outline.definitions if each.head + 1 == int(numbers[1])]
            if named and not numbers[2]:  # the map gives a definition by this number
                return self._definitions([Place(source, named[0].head, named[0])], tokens)
            first = min(int(numbers[1]), len(source))
            start, end = (first, int(numbers[2])) if numbers[2] else (first - _LINES_AROUND, first + _LINES_AROUND)
            return self._excerpt(source, range(max(start - 1, 0), min(max(end, first), len(source))), tokens)
        if places := [Place(source, each.head, each) for each in source.defined(part)]:
            return self._definitions(places, tokens)
        if not part:
            return self._excerpt(source, range(len(source)), tokens)
        elsewhere = ", ".join(dict.fromkeys(each.source.path for each in self._anywhere(part)))
        note = _note(source.path, f"it does not define {shorten(part, 80)}." + f" See {elsewhere}." * bool(elsewhere))
        weights = {term: 10 * weight for term, weight in weights_of(self._project, part).items()} | self._weights
        rest = self._excerpt(source, range(len(source)), tokens // 2, weights)
        return "\n".join(filter(None, [note, rest]))

    def _excerpt(
        self, source: Source, lines: Iterable[int], tokens: int, weights: dict[str, float] | None = None
    ) -> str:
        seen, wanted = self._seen[source.path], set(lines)
        head = f"--- {maps.heading(self._project, source.path)}"
        room = tokens - self._measure(f"{head}, in part")
        chosen = excerpts.choose(source, wanted - seen, weights or self._weights, self._measure, room)
        if not chosen:
            return "" if wanted <= seen else _note(source.path, "there is no room left for it.")
        seen |= chosen
        return f"{head}{'' if wanted <= seen else ', in part'}\n{excerpts.printed(source, chosen)}"

    def _definitions(self, places: Sequence[Place], tokens: int) -> str:
        """Each in full, and then the first lines of what they use and of what uses them."""
        found, own = list[str](), places[:_MOST_MEANINGS]
        for number, (source, _, definition) in enumerate(own):
            assert definition
            share = int((tokens * (1 - _SHARE_OF_REFERENCES) - sum(map(self._measure, found))) / (len(own) - number))
            found.append(self._excerpt(source, range(definition.start, definition.end), share))
        if others := places[_MOST_MEANINGS:]:
            found.append(self._references("Of the same name", others, tokens // 8))
        source, _, definition = own[0]
        assert definition
        room = min(tokens - sum(map(self._measure, found)), int(tokens * 2 * _SHARE_OF_REFERENCES))
        used = (place for meanings in self._project.used_by(source, definition) for place in meanings[:2])
        functions_first = sorted(used, key=lambda place: getattr(place.definition, "kind", "") != "function")
        found.append(self._references("It uses", functions_first, room * 3 // 5))
        users = sorted(self._project.users_of(source, definition), key=lambda place: is_test(place.source.path))
        found.append(self._references("It is used by", users, room - self._measure(found[-1])))
        return "\n".join(filter(None, found))

    def _references(self, heading: str, places: Sequence[Place], tokens: int) -> str:
        new = (each for each in places if each not in self._named and each.line not in self._seen[each.source.path])
        lines = [f"{heading}:"]
        for place in islice(new, _MOST_REFERENCES):
            line = f" {place.source.path}:{maps.first_line(place)}"
            if self._measure("\n".join([*lines, line])) + _PATH_TOKENS <= tokens:
                lines.append(line)
                self._named.add(place)
        rest = dict.fromkeys(each.source.path for each in places if each not in self._named)
        if others := [path for path in rest if not self._seen[path] and all(path not in line for line in lines)]:
            lines.append(
                f" more in {maps.some_of(others, max(1, (tokens - sum(map(self._measure, lines))) // _PATH_TOKENS))}"
            )
        return "\n".join(lines) if len(lines) > 1 else ""


def _note(subject: str, text: str) -> str:
    return f"--- {shorten(subject, 200)}: {text}"
