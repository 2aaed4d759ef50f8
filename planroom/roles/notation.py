"""Asks for declarations of the spec, after an example of the same kind of product."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from planroom.llm.budget import Exchange, Prompt
from planroom.llm.fences import FENCE_END, read_fences
from planroom.llm.prompts import render
from planroom.llm.replies import Unusable
from planroom.plan.model import Plan
from planroom.roles.context import TurnContext
from planroom.roles.views import Upto
from planroom.spec.printing import signature_text
from planroom.spec.source import TooLarge, split

NOTHING = "# nothing"
_SEPARATOR = "\n---\n"


def example_for(plan: Plan) -> str:
    """Shown the example of a service, a small model gives a bot routes and an admin."""
    return "http" if any(each.via == "http" for each in plan.contract.endpoints) else plan.interface


def tests_example_for(plan: Plan) -> str:
    kind = example_for(plan)
    return f"notation/{kind if kind in ('http', 'cli') else 'function'} tests"


def fenced(text: str) -> str:
    return f"```python\n{text or NOTHING}\n```"


def _exchanges(name: str) -> list[Exchange]:
    texts = render(TurnContext.package, name).split(_SEPARATOR) if name else []
    return list(zip(texts[::2], texts[1::2], strict=True))


def prompt(
    turn: TurnContext, step: str, upto: Upto, example: str, focus: Collection[str] = (), **values: Any
) -> Prompt:
    """A model that can take in the whole notation is given that. Any other gets the example, as an earlier exchange."""
    about = turn.about_plan(step, upto, focus=focus, **values)
    system = render(turn.package, "notation/system")
    if turn.profile.reads_the_notation:
        return replace(about, system=f"{system}\n\n{render(turn.package, 'notation/reference')}")
    return replace(about, system=system, instruction=instruction(turn, step, **values), shown=_exchanges(example))


def instruction(turn: TurnContext, step: str, **values: Any) -> str:
    return turn.prompt(step, **values).instruction


def declarations_in(reply: str) -> str:
    """The code of a reply, or "" if it declares nothing."""
    fences = read_fences(reply)
    code = "\n\n".join(fence.code for fence in fences) if fences else reply
    try:
        pieces = [piece for piece in split(code) if piece.kind not in ("import", "docstring")]
    except TooLarge:
        raise Unusable("it was nested too deeply") from None
    if not fences and any(piece.kind == "other" for piece in pieces):
        raise Unusable("it held no ```python block")
    return "\n\n".join(piece.text for piece in pieces) if any(p.kind != "comment" for p in pieces) else ""


def options(turn: TurnContext, batch: Sequence[object] = ()) -> dict[str, Any]:
    stop = None if turn.profile.reads_the_notation else FENCE_END
    return {"optional": True, "attempts": 2, "splittable": len(batch) > 1, "stop": stop}


def spec_with_calls(plan: Plan, spec: str) -> str:
    """The spec, and the operations that its shorthands stand for, which a test calls by name."""
    contract = plan.contract
    standard = [f"# {signature_text(contract, each)}" for each in contract.endpoints if each.origin]
    return "The spec:\n" + fenced("\n".join([spec, *standard]))
