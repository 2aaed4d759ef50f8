"""Turns the text of a plan.json, perhaps edited by a user, into a plan."""

from pydantic import ValidationError

from planroom import __version__, limits
from planroom.errors import UsageError
from planroom.plan.model import FORMAT, Plan
from planroom.text import parse_json, shorten


class DeepType(ValueError):
    pass


def refuse_newer(version: object, name: str) -> None:
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{name} has format {version}, but Planroom {__version__} reads up to format {FORMAT}. Upgrade Planroom."
        )


def refuse_deep_types(data: object) -> None:
    """A type is text, so the limit on JSON's nesting does not reach it, and all that reads one is recursive."""
    if isinstance(data, list):
        for entry in data:
            refuse_deep_types(entry)
    elif isinstance(data, dict):
        for key, entry in data.items():
            if key in ("type", "returns") and isinstance(entry, str) and entry.count("[") > limits.JSON_DEPTH:
                raise DeepType(f"the type {shorten(entry, 40)} is nested more than {limits.JSON_DEPTH} levels deep")
            refuse_deep_types(entry)


def explain(error: ValidationError) -> str:
    """The fields at fault, each with its value."""
    problems = []
    for problem in error.errors()[:4]:
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        what = {"extra_forbidden": "is not a known field", "missing": "is missing"}.get(problem["type"])
        what = what or f"= {shorten(repr(problem['input']), 40)}: {problem['msg'].removeprefix('Value error, ')}"
        problems.append(f"{shorten(where, 80) or 'the top level'} {what}")
    return "; ".join(problems)


def parse_plan(text: str, name: str) -> Plan:
    # A bare plan.json may be the only copy.
    fix = "Correct it. Only in a run's folder can you instead delete it, and have `resume` write it again."
    try:
        data = parse_json(text)
        refuse_newer(data.get("format") if isinstance(data, dict) else None, name)
        refuse_deep_types(data)
        return Plan.model_validate(data)
    except DeepType as error:
        raise UsageError(f"{name}: {error}. {fix}") from None
    except ValidationError as error:
        raise UsageError(f"{name}: {explain(error)}. {fix}") from None
    except ValueError as error:
        raise UsageError(f"{name} is not valid JSON: {error}. {fix}") from None
