"""Loads prompts. A prompt file holds one Jinja template under each `## name` heading."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

_JINJA = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@cache
def _sources(package: str, file: str) -> dict[str, str]:
    parts = re.split(r"(?m)^## (.+)\n", (files(package) / "prompts" / f"{file}.md").read_text("utf-8"))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


@cache
def _template(source: str) -> Template:
    """Compiled when it is first used, since a run needs few of them."""
    return _JINJA.from_string(source)


def render(package: str, name: str, /, **values: object) -> str:
    """`name` is "file/heading"."""
    file, heading = name.split("/")
    return _template(_sources(package, file)[heading]).render(values).strip()


def exchanges(package: str, name: str, /, **values: object) -> list[tuple[str, str]]:
    """A template of instructions and their replies, with a line of `---` after each but the last."""
    texts = render(package, name, **values).split("\n---\n")
    return list(zip(texts[::2], texts[1::2], strict=True))


def has_template(package: str, name: str) -> bool:
    file, heading = name.split("/")
    return heading in _sources(package, file)
