"""Identifiers, made so that no text from a user or a model can become code."""

import keyword
import re
import sys

import inflection

_LONGEST = 48
_TAKEN_PACKAGES = "test tests anyio click fastapi httpx pip pydantic pytest starlette uvicorn".split()


def identifier(text: str, fallback: str) -> str:
    """A snake_case name in ASCII."""
    plain = inflection.underscore(inflection.transliterate(text[:200]))
    name = "_".join(re.findall("[a-z0-9]+", plain))[:_LONGEST].rstrip("_")
    if not name:
        return fallback
    return f"{fallback}_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name


def package_name(title: str) -> str:
    name = identifier(title, "app")
    return f"{name}_app" if name in sys.stdlib_module_names or name in _TAKEN_PACKAGES else name


def class_name(name: str) -> str:
    return inflection.camelize(name)
