"""Loads the notes: Planroom's own, and a team's."""

import sys
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from planroom import limits
from planroom.errors import UsageError
from planroom.files import read_text
from planroom.llm.forms import Text
from planroom.plan.parsing import explain
from planroom.plan.technologies import is_only_known_names
from planroom.spec.base import Line, Part


class Question(Part):
    ask: Text
    usually: Line = ""


class Note(Part):
    name: Line
    when: Line = Field(default="", description="With none, the note always applies.")
    packages: dict[str, list[Line]] = Field(default={}, description="By language.")
    questions: list[Question] = Field(min_length=1)

    @field_validator("packages")
    @classmethod
    def _in_lower_case(cls, packages: dict[str, list[str]]) -> dict[str, list[str]]:
        return {language.lower(): names for language, names in packages.items()}


def _read(path: Path) -> Note:
    try:
        return Note.model_validate({"name": path.stem} | tomllib.loads(read_text(path, limits.PLAN_FILE_BYTES)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct it.") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply to be a note. Correct it.") from None
    except ValidationError as error:
        raise UsageError(f"{path}: {explain(error)}. A note has `when`, `packages` and `[[questions]]`.") from None


def notes_in(folder: Path) -> list[Note]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() == ".toml" and path.name[0] != ".")
    if not paths:
        raise UsageError(f"{folder} is not a folder with .toml files in it. Give --notes the folder of your notes.")
    return [_read(path) for path in paths]


def saved_notes(data: object, run_folder: Path) -> list[Note]:
    """A team's notes, as a run's journal keeps them."""
    try:
        return TypeAdapter(list[Note]).validate_python(data)
    except ValidationError as error:
        raise UsageError(f"Mend the notes in the journal of {run_folder}: {explain(error)}.") from None


@cache
def _own() -> list[Note]:
    return notes_in(Path(__file__).with_name("data"))


def with_own(teams: Iterable[Note] = ()) -> list[Note]:
    """A team's note replaces Planroom's of the same name."""
    return list({note.name: note for note in (*_own(), *teams)}.values())


@cache
def _well_known() -> frozenset[str]:
    return frozenset(tomllib.loads(Path(__file__).with_name("packages.toml").read_text("utf-8"))["names"])


def is_known_package(name: str, notes: Iterable[Note]) -> bool:
    """Whether something other than a model vouches for it."""
    listed = {each.lower() for note in notes for names in note.packages.values() for each in names}
    return name.lower() in listed | _well_known() | sys.stdlib_module_names or is_only_known_names(name)
