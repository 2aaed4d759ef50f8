"""The dependencies that a manifest declares. Each is parsed, and none is run."""

import ast
import configparser
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

import yaml
from packaging.requirements import InvalidRequirement, Requirement

from planroom.context.formats import format_of
from planroom.context.hiding.tokens import tokens_of
from planroom.context.outlines import syntax_tree, text_of
from planroom.text import parse_json

Reader = Callable[[str], Iterable[str]]
_NAME = re.compile(r"@?[A-Za-z][\w./:-]{0,100}")
_GRADLE_SCOPE = re.compile(r"(?i)\w*(?:implementation|api|compileOnly|runtimeOnly|annotationProcessor)|kapt|ksp")
_PROBLEMS = (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, yaml.YAMLError, configparser.Error)


def _at(data: Any, *keys: str) -> list[Any]:
    """The values under a path of keys, in which * stands for any."""
    found = [data]
    for key in keys:
        tables = [each for each in found if isinstance(each, dict)]
        found = [value for table in tables for name, value in table.items() if key in ("*", name)]
    return found


def _entries(data: Any, *paths: str) -> list[str]:
    """The keys of the tables, or the texts of the lists, at each dotted path."""
    found = (value for path in paths for value in _at(data, *path.split(".")) if isinstance(value, dict | list))
    return [entry for value in found for entry in value if isinstance(entry, str)]


def _required(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        try:
            yield Requirement(re.split(r"\s+(?:#|--|\\$)", line.strip())[0]).name
        except InvalidRequirement:  # a comment, an option or a path
            continue


def _requirements(text: str) -> Iterator[str]:
    return _required(text.splitlines())


def _pyproject(text: str) -> Iterator[str]:
    data = tomllib.loads(text)
    yield from _required(_entries(data, "project.dependencies", "project.optional-dependencies.*"))
    poetry = ("tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies")
    yield from (name for name in _entries(data, *poetry) if name != "python")
    yield from _required(
        _entries(data, "dependency-groups.*", "tool.uv.dev-dependencies", "tool.pdm.dev-dependencies.*")
    )


def _setup_py(text: str) -> Iterator[str]:
    tree = ast.parse(text)
    assigned = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg in ("install_requires", "tests_require", "extras_require"):
            value = assigned.get(node.value.id, node.value) if isinstance(node.value, ast.Name) else node.value
            lists = (each for each in ast.walk(value) if isinstance(each, ast.List | ast.Tuple))
            yield from _required(
                str(each.value) for own in lists for each in own.elts if isinstance(each, ast.Constant)
            )


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    extras = parser["options.extras_require"].values() if "options.extras_require" in parser else ()
    return _requirements("\n".join([parser.get("options", "install_requires", fallback=""), *extras]))


def _yaml(text: str) -> Any:
    """Aliases are shared and not copied, and this loader does not merge them."""
    return yaml.load(text, yaml.BaseLoader)


def _conda(text: str) -> Iterator[str]:
    data = _yaml(text)
    names = (re.split("[ =<>!~]", each.rpartition("::")[2])[0] for each in _entries(data, "dependencies"))
    yield from (name for name in names if name not in ("python", "pip"))
    for entry in (entry for own in _at(data, "dependencies") for entry in own):
        yield from _required(_entries(entry, "pip"))


def _cargo(text: str) -> list[str]:
    tables = (
        "dependencies",
        "workspace.dependencies",
        "target.*.dependencies",
        "dev-dependencies",
        "build-dependencies",
    )
    return _entries(tomllib.loads(text), *tables)


def _go_mod(text: str) -> Iterator[str]:
    """Its grammar is a directive on each line, or a block of lines under one."""
    block = ""
    for line in text.splitlines():
        code, _, comment = line.partition("//")
        words = code.replace("(", " ( ").split()
        if words[1:] == ["("] or words == [")"]:
            block = words[0] if len(words) > 1 else ""
        elif words and not comment.strip().startswith("indirect"):
            directive, *arguments = [block, *words] if block else words
            yield from (name.strip('"') for name in arguments[:1] if directive == "require")


def _pom(text: str) -> Iterator[str]:
    root = ElementTree.fromstring(text.strip())
    for each in (*root.findall("{*}parent"), *root.findall("{*}dependencies/{*}dependency")):
        yield (each.findtext("{*}artifactId") or "").strip()


def _msbuild(text: str) -> list[str]:
    root = ElementTree.fromstring(text.strip())
    return [root.get("Sdk", ""), *(each.get("Include", "") for each in root.iterfind(".//{*}PackageReference"))]


def _gemfile(text: str) -> Iterator[str]:
    waiting = [syntax_tree(text, "ruby")]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.named_children)
        method, arguments = node.child_by_field_name("method"), node.child_by_field_name("arguments")
        if method and arguments and re.fullmatch(r"gem|add_\w*dependency", text_of(method)):
            yield from (text_of(each).strip("\"'") for each in arguments.named_children[:1] if each.type == "string")


def _code(text: str, lexer: str) -> list[str]:
    """Its words, signs and strings, without its comments."""
    return [text[each.start : each.end].strip() for each in tokens_of(text, lexer) if each.kind != "prose"]


def _gradle(text: str) -> Iterator[str]:
    """A build script is a program, so only `implementation("group:name:version")` and its like can be known."""
    pieces = [each for each in _code(text, "groovy") if each not in ("(", "platform")]
    for scope, piece in pairwise(pieces):
        if _GRADLE_SCOPE.fullmatch(scope) and piece.startswith(("'", '"')):
            yield from piece.strip("\"'").split(":")[1:2]


def _version_catalog(text: str) -> Iterator[str]:
    for library in _at(tomllib.loads(text), "libraries", "*"):
        module = library if isinstance(library, str) else library.get("module") or f":{library.get('name', '')}"
        yield from module.split(":")[1:2]


def _mix(text: str) -> list[str]:
    return re.findall(r"\{ : (\w+) ,", " ".join(_code(text, "elixir")).rpartition("defp deps")[2])


def _unread(text: str) -> list[str]:
    return []


_READERS: dict[str, Reader] = {
    "pyproject.toml": _pyproject,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "Pipfile": lambda text: _entries(tomllib.loads(text), "packages", "dev-packages"),
    "environment.yml": _conda,
    "environment.yaml": _conda,
    "package.json": lambda text: _entries(parse_json(text), "dependencies", "peerDependencies", "devDependencies"),
    "composer.json": lambda text: [
        each for each in _entries(parse_json(text), "require", "require-dev") if "/" in each
    ],
    "Cargo.toml": _cargo,
    "go.mod": _go_mod,
    "pom.xml": _pom,
    "build.gradle": _gradle,
    "build.gradle.kts": _gradle,
    "libs.versions.toml": _version_catalog,
    "Gemfile": _gemfile,
    "pubspec.yaml": lambda text: _entries(_yaml(text), "dependencies", "dev_dependencies"),
    "mix.exs": _mix,
    "Package.swift": _unread,
    "build.sbt": _unread,
}
_BY_EXTENSION: dict[str, Reader] = {"gemspec": _gemfile, "csproj": _msbuild, "fsproj": _msbuild, "vbproj": _msbuild}


def _reader(path: str) -> Reader | None:
    name = path.rpartition("/")[2]
    if fnmatchcase(path, "*requirements*") and format_of(path).kind == "requirements" and name != "go.mod":
        return _requirements
    return _READERS.get(name) or _BY_EXTENSION.get(name.rpartition(".")[2])


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def dependencies_in(path: str, text: str) -> list[str] | None:
    """By name alone, those that it needs to run first. None if it cannot be parsed."""
    try:
        return [name for name in dict.fromkeys((_reader(path) or _unread)(text)) if _NAME.fullmatch(name)]
    except _PROBLEMS:
        return None
