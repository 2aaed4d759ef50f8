"""The contract as one-line text. It is notation, so it reads the same in every language."""

import json
from collections.abc import Sequence

from pydantic import JsonValue

from planroom.plan.contract import HTTP_STATUS, Step, Value, referred
from planroom.plan.model import Endpoint, Example, Plan


def literal(value: JsonValue) -> str:
    if target := referred(value):
        return target
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {literal(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def limits(field: Value) -> list[str]:
    bounds = ((">", field.above), (">=", field.minimum), ("<=", field.maximum), ("length >=", field.min_length))
    return [f"{sign} {bound:.15g}" for sign, bound in bounds if bound is not None]


def typed(field: Value) -> str:
    """As in `status: "open" | "done" = "open"`. A name that ends in ? may be left out."""
    kind = " | ".join(map(literal, field.values)) or field.type
    if field.default is not None:
        return f"{field.name}: {kind} = {literal(field.default)}"
    return f"{field.name}{'' if field.required else '?'}: {kind}"


def signature(operation: Endpoint) -> str:
    return f"{operation.operation}({', '.join(map(typed, operation.inputs))}) -> {operation.returns}"


def refusal(plan: Plan, code: str) -> str:
    return f"{HTTP_STATUS[code]} {code}" if plan.interface == "http" else f"error {code}"


def call(step: Step) -> str:
    arguments = ", ".join(f"{name}={literal(value)}" for name, value in step.arguments.items())
    actor = f"{step.actor}: " if step.actor else ""
    saved = f"{step.save} = " if step.save else ""
    return f"{actor}{saved}{step.call}({arguments})"


def outcome(plan: Plan, step: Step) -> str:
    if step.error:
        return refusal(plan, step.error)
    operation = plan.operation(step.call)
    expected = [str(operation.status)] if operation and operation.status else []
    for prefix, value in (("", step.result), ("includes ", step.includes), ("excludes ", step.excludes)):
        if value is not None:
            expected.append(prefix + literal(value))
    return " ".join(expected) or "ok"


def calls(plan: Plan, steps: Sequence[Step]) -> list[str]:
    return [call(step) if step.setup else f"{call(step)} → {outcome(plan, step)}" for step in steps]


def starting_point(example: Example) -> list[str]:
    files = [f"{path} = {literal(text)}" for path, text in example.files.items()]
    return [example.given, *files] if example.given else files
