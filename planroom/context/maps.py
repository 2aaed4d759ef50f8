"""The project as a model is first shown it: an overview, and a map that is ranked for the change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from posixpath import basename, dirname

from planroom.context.project import Place, Project
from planroom.context.ranking import Ranking
from planroom.plan.items import Codebase, Package
from planroom.text import shorten

Measure = Callable[[str], int]  # the tokens of a text
_MAP = "MAP: the files that bear most on the change, with the number and first line of each definition that does"
_TOKENS_A_FILE, _SHARE_OF_THE_LINES, _LATER_IN_A_FILE, _MOST_OF_A_FILE = 120, 0.78, 0.85, 14
_MOST_PACKAGES, _MOST_DEPENDENCIES, _WIDEST_PROSE = 6, 20, 100
_NOTES = {"generated": " (generated)", "vendored": " (vendored)", "submodule": " (in a submodule)"}


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f", and {len(names) - most:,} more" if len(names) > most else "")


def _tree(paths: Sequence[str], most: int) -> str:
    """In as much detail as `most` entries allow: files, or else folders with their sizes."""
    if len(paths) <= most:
        return ", ".join(paths)
    sizes = Counter(map(dirname, paths))
    for depth in (5, 4, 3, 2, 1):
        folders = Counter[str]()
        for folder, files in sizes.items():
            folders["/".join(folder.split("/")[:depth]) or "."] += files
        if len(folders) <= most:
            break
    more = f", and {len(folders) - most} more folders" if len(folders) > most else ""
    return ", ".join(f"{folder}/ ({files})" for folder, files in sorted(folders.most_common(most))) + more


def overview(codebase: Codebase, most: int) -> str:
    lines = ["EXISTING PROJECT (plan a change to it)", f"Stack: {', '.join(codebase.stack) or 'no code'}"]
    if len(codebase.packages) > 1:
        packages = [f"{each.folder or '.'}/ ({', '.join(each.stack[:3]) or 'no code'})" for each in codebase.packages]
        lines.append(f"Packages: {some_of(packages, most // 4 + 1)}")
    return "\n".join([*lines, f"Files: {_tree(codebase.files, most)}"])


def heading(project: Project, path: str) -> str:
    return path + _NOTES.get(project.files[path], "")


def first_line(place: Place, *, whole: bool = False) -> str:
    text = place.source.shown(place.line, place.line + 1).strip()
    return f"{place.source.label(place.line)}: {text if whole or place.definition else text[:_WIDEST_PROSE]}"


def _with_parents(place: Place) -> Iterator[Place]:
    yield place
    parent = place.definition.parent if place.definition else None
    while parent:
        yield Place(place.source, parent.head, parent)
        parent = parent.parent


def _indented(place: Place) -> str:
    return " " * len([*_with_parents(place)]) + first_line(place)


def _candidates(project: Project, ranking: Ranking, paths: Sequence[str]) -> list[Place]:
    """Each file's best comes first, so that one file cannot take the whole map. Unranked definitions come last."""
    ranked = defaultdict[str, list[Place]](list)
    for place in ranking.best_places():
        ranked[place.source.path].append(place)
    worth: dict[Place, float] = {}
    for source in map(project.source, paths):
        others = (Place(source, each.head, each) for each in source.outline.definitions if each.kind != "value")
        loose = [each for each in ranked[source.path] if not each.definition][2:]
        own = [each for each in dict.fromkeys([*ranked[source.path], *others]) if each not in loose]
        for number, place in enumerate(own[:_MOST_OF_A_FILE]):
            worth[place] = (number == 0) + (ranking.places.get(place, 0) + 0.01) * _LATER_IN_A_FILE**number
    return sorted(worth, key=lambda place: -worth[place])


def _entry(place: Place, ranking: Ranking) -> dict[int, str]:
    lines = {each.line: _indented(each) for each in _with_parents(place)}
    if hit := ranking.hits.get(place):
        lines[hit] = " " * (len(lines) + 1) + first_line(Place(place.source, hit))
    return lines


def _lines(
    project: Project, ranking: Ranking, places: Sequence[Place], paths: Sequence[str], measure: Measure, tokens: int
) -> list[str]:
    chosen: dict[str, dict[int, str]] = {path: {} for path in paths}
    tokens -= sum(measure(heading(project, path)) for path in paths)
    for place in places:
        own = chosen[place.source.path]
        new = {line: text for line, text in _entry(place, ranking).items() if line not in own}
        if (cost := sum(map(measure, new.values()))) <= tokens:
            own |= new
            tokens -= cost
    return [
        line for path, own in chosen.items() for line in (heading(project, path), *map(own.get, sorted(own))) if line
    ]


def by_folder(paths: Iterable[str]) -> str:
    folders = defaultdict[str, list[str]](list)
    for path in paths:
        folders[dirname(path)].append(basename(path))
    return "\n".join(f"{folder or '.'}/: {', '.join(names)}" for folder, names in folders.items())


def _more_files(paths: Sequence[str], measure: Measure, tokens: int) -> list[str]:
    kept: list[str] = []
    for path in paths:
        if measure(f"More files, by folder:\n{by_folder([*kept, path])}") > tokens:
            break
        kept.append(path)
    return ["More files, by folder:", by_folder(kept)] if kept else []


def _dependencies(packages: Sequence[Package], tokens: int) -> Iterator[str]:
    for package in [each for each in packages if each.dependencies][: min(_MOST_PACKAGES, tokens // 100 + 1)]:
        names = some_of(package.dependencies, min(_MOST_DEPENDENCIES, tokens // 15 + 1))
        yield shorten(f"By {some_of(package.manifests, 2)}, it depends on {names}", 3 * tokens)


def ranked_lines(
    project: Project, ranking: Ranking, measure: Measure, tokens: int, *, only_matches: bool = False
) -> list[str]:
    paths = ranking.best_files()
    mapped = paths[: max(tokens // (_TOKENS_A_FILE // 2 if only_matches else _TOKENS_A_FILE), 2)]
    places = [each for each in _candidates(project, ranking, mapped) if each in ranking.places or not only_matches]
    lines = _lines(project, ranking, places, mapped, measure, int(tokens * _SHARE_OF_THE_LINES))
    return lines + _more_files(paths[len(mapped) :], measure, tokens - sum(map(measure, lines)))


def ranked_map(project: Project, codebase: Codebase, ranking: Ranking, measure: Measure, tokens: int) -> str:
    packages = codebase.packages_of(ranking.best_files()[:_MOST_PACKAGES])
    head = [_MAP, *_dependencies(packages, tokens // 10)]
    return "\n".join([*head, *ranked_lines(project, ranking, measure, tokens - sum(map(measure, head)))])
