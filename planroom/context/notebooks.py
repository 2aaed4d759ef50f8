"""A Jupyter notebook as a script: its cells as they were written, each under a line that numbers it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from posixpath import splitext
from typing import Any, NamedTuple

from planroom.context.formats import format_named
from planroom.text import parse_json

# A line such as `!pip install x`, `%env A=b` or `files = !ls`. Its group is the command.
MAGIC = re.compile(r"(?m)^[ \t]*(?:\w+ *= *)?(?:!(?!=)|%{1,2}(?=[a-z]))((?:.*\\\n)*.*)")
_HEADING = re.compile(r"(?m)^# %% cell (\d+)(?: \[(\w+)\])?\n")
_STILL_PYTHON = ("time", "timeit", "capture", "prun", "python", "python3", "cython")
_PICTURE = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")


class Cell(NamedTuple):
    number: int
    language: str  # as an extension, and "" for Python
    start: int
    end: int

    @property
    def is_python(self) -> bool:
        return not self.language

    @property
    def as_file(self) -> str:
        return f"cell.{self.language}"


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def _known(extension: str) -> str:
    return extension.lower() if extension.isalnum() and format_named(extension) else "other"


def _language(kind: str, source: str, of_kernel: str) -> str:
    if kind != "code":
        return "other" if kind == "raw" else "md"
    magic, *arguments = source.lstrip().partition("\n")[0].split() or [""]
    if not magic.startswith("%%") or magic[2:] in _STILL_PYTHON:
        return of_kernel
    return _known(splitext(arguments[-1])[1][1:] if magic == "%%writefile" and arguments else magic[2:])


def _script(notebook: Any) -> Iterator[str]:
    about = notebook.get("metadata", {})
    kernel = about.get("kernelspec", {}).get("language") or about.get("language_info", {}).get("name") or "python"
    of_kernel = "" if "python" in kernel.lower() else _known(kernel)
    own = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
    for number, cell in enumerate(own, 1):
        source = _PICTURE.sub("picture", "".join(cell.get("source") or cell.get("input") or ""))
        language = _language(cell["cell_type"], source, of_kernel)
        yield f"# %% cell {number}" + (f" [{language}]" if language else "")
        yield re.sub(r"(?m)^(?=# %% cell )", " ", re.sub("\r\n?", "\n", source).rstrip())


def as_script(notebook: str) -> str | None:
    """Without outputs, attachments or pictures. None if it is damaged."""
    try:
        script = "\n".join([*_script(parse_json(notebook)), ""])
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return script.encode(errors="replace").decode()  # JSON can spell a lone surrogate


def cells(script: str) -> Iterator[Cell]:
    for heading, following in pairwise([*_HEADING.finditer(script), None]):
        assert heading
        yield Cell(int(heading[1]), heading[2] or "", heading.end(), following.start() if following else len(script))


def without_magics(cell: str) -> str:
    """Everything else keeps its place."""
    return MAGIC.sub(lambda found: re.sub(".", " ", found[0]), cell)
