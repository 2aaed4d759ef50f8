"""The conventions in data/: stacks and layouts, usual names, and the sentences that code writes."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from planroom.plan.contract import Column, Effect
from planroom.plan.language import language_of
from planroom.plan.model import Plan
from planroom.plan.technologies import named_in

DEFAULT_LANGUAGE = "Python"
_FRAMEWORK_CATEGORIES = ("server", "front end", "toolkit")


class Stack(BaseModel):
    frameworks: list[str]
    test_tools: list[str]
    http_test_tools: list[str] = []
    ui_test_tools: list[str] = []
    paths: dict[str, str]
    uses: dict[str, dict[str, str]]
    snippets: dict[str, str] = {}


class Names(BaseModel):
    account_tables: list[str]
    password_columns: list[str]
    login_columns: list[str]
    owner_columns: list[str]
    key_endings: list[str]
    code_endings: list[str]
    timestamp_columns: list[str]
    day_columns: list[str]
    moment_columns: list[str]
    other_units: list[str]
    connectives: list[str]
    push_verbs: list[str]
    functions: dict[str, list[str]]
    verbs: dict[Effect, list[str]]
    catalogue: dict[str, list[str]]


@cache
def _data(path: str) -> dict[str, Any]:
    file = files("planroom.plan").joinpath("data", *path.split("/"))
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


@cache
def usual_names() -> Names:
    return Names.model_validate(_data("names.toml"))


def is_code(column: Column) -> bool:
    """Whether callers know a record by this column, as they do by its ID."""
    is_chosen = column.filled_by == "input" and column.type == "str" and column.unique and column.required
    return column.filled_by == "random" or (is_chosen and f"_{column.name}".endswith(tuple(usual_names().code_endings)))


@cache
def stack_of(language: str) -> Stack | None:
    found = _data("stacks.toml").get(language)
    return Stack.model_validate(found) if found else None


def conventional_paths(plan: Plan) -> dict[str, str] | None:
    """None where the model has to propose the layout: for existing code, and for a stack with no conventions."""
    stack = stack_of(plan.language)
    if not stack or plan.codebase:
        return None
    for technology in plan.stack:
        for known in named_in(technology.name):
            if known.category in _FRAMEWORK_CATEGORIES and known.name not in stack.frameworks:
                return None
    return stack.paths


def named_in_exclusions(plan: Plan) -> set[str]:
    return {known.name for ask in plan.asks for thing in ask.rules_out for known in named_in(thing)}


def is_catalogued(library: str) -> bool:
    name = library.lower()
    return name in usual_names().catalogue["libraries"] or any(k.name.lower() == name for k in named_in(library))


def phrase(plan: Plan, key: str, **values: object) -> str:
    """A fixed sentence in the idea's language. `key` is "table.name"."""
    table, name = key.split(".")
    translated = _data(f"phrases/{language_of(plan.idea).lower()}.toml").get(table, {})
    return str(translated.get(name) or _data("phrases/english.toml")[table][name]).format(**values)
