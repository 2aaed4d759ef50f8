""".scaffold.json: what `scaffold` last wrote in a project. An update tells the user's changes from its own by it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from planroom import limits
from planroom.errors import UsageError
from planroom.files import read_text
from planroom.scaffold import logic
from planroom.scaffold.python import Names
from planroom.scaffold.stubs import Stub
from planroom.scaffold.tables import Schema
from planroom.spec.paths import path_problem

NAME = ".scaffold.json"


def _inside(path: str) -> str:
    if problem := path_problem(path):
        raise ValueError(f"a path {problem}")
    return path


InProject = Annotated[str, AfterValidator(_inside)]


class StubEntry(BaseModel):
    name: str
    signature: str  # digests
    rule: str


class Manifest(BaseModel):
    format: Literal[1] = 1
    package: str = Field(pattern=r"^[a-z_][a-z0-9_]*$")
    files: dict[InProject, str] = {}  # each with its digest, as it was written
    stubs: dict[InProject, StubEntry] = {}
    schemas: dict[str, Schema] = {}  # as they are after each migration that `scaffold` wrote

    def text(self) -> str:
        return json.dumps({"format": self.format} | self.model_dump(exclude_defaults=True), indent=1) + "\n"


def digest(data: str | bytes) -> str:
    """The same whichever line endings git or an editor gave it."""
    data = data.encode("utf-8", "replace") if isinstance(data, str) else data
    plain = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip()
    return hashlib.sha256(plain).hexdigest()[:16]


def digests(files: dict[str, str]) -> dict[str, str]:
    return {path: digest(files[path]) for path in sorted(files)}


def stub_entries(names: Names, stubs: Sequence[Stub]) -> dict[str, StubEntry]:
    found = {}
    for stub in sorted(stubs, key=lambda each: each.path):
        signature, rule = repr(logic.signature_of(names, stub)), logic.rule_of(names, stub)
        found[stub.path] = StubEntry(name=stub.name, signature=digest(signature), rule=digest(" ".join(rule.split())))
    return found


def read(folder: Path) -> Manifest:
    path = folder / NAME
    try:
        return Manifest.model_validate_json(read_text(path, limits.PLAN_FILE_BYTES))
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format",):
            raise UsageError(f"A newer Planroom wrote {path}. Upgrade this one.") from None
        raise UsageError(f"{path} is damaged: {error.errors()[0]['msg']}. Restore it from version control.") from None
