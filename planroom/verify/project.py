"""Finds the parts of the project that `verify` is run in: its spec, its library, and its Python."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from planroom.runs.folders import SPEC_PY, all_runs, is_run

_NOT_THE_PRODUCT = ("tests", "test", "docs", "spec", "setup", "conftest", "examples", "scripts")


def nearest_spec() -> Path | None:
    """In this folder or above it, as far as the repository's top. A folder that has runs means its latest."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / SPEC_PY).is_file():
            return Path(os.path.relpath(folder if is_run(folder) else folder / SPEC_PY))
        if (folder / ".git").exists() or folder == Path.home() or (folder == here and all_runs()):
            break
    return None


def source_roots(spec: Path) -> list[Path]:
    folders = dict.fromkeys([Path.cwd(), *([spec.absolute().parent] if spec.is_file() else [])])
    return [root for folder in folders for root in (folder, folder / "src") if root.is_dir()]


def _stated_names(roots: list[Path]) -> Iterator[str]:
    for root in roots:
        with suppress(OSError, ValueError, KeyError, TypeError):
            yield str(tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["name"])


def library_in(roots: list[Path], title: str) -> str | None:
    """The module that has the project's name or the spec's title, or else the only one there is."""
    paths = [path for root in roots for path in root.iterdir() if path.stem.isidentifier()]
    found = {path.stem for path in paths if path.suffix == ".py" or os.path.isfile(path / "__init__.py")}
    found -= set(_NOT_THE_PRODUCT)
    for name in (*_stated_names(roots), title):
        words = re.findall(r"[^\W_]+", name.lower())
        if named := next((each for each in ("_".join(words), "".join(words)) if each in found), None):
            return named
    others = [name for name in found if not name.startswith(("test_", "_"))]
    return others[0] if len(others) == 1 else None


def python_of(roots: list[Path]) -> str:
    """The project's own, since that has its packages."""
    active = [Path(os.environ["VIRTUAL_ENV"])] if "VIRTUAL_ENV" in os.environ else []
    for folder in (*(root / name for root in roots for name in (".venv", "venv")), *active):
        for program in (folder / "bin" / "python", folder / "Scripts" / "python.exe"):
            if program.is_file():
                return str(program)
    return sys.executable
