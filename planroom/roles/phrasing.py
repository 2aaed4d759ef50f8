"""The shapes that a small model's text must take, as patterns for the schema.

Left free, it writes "X must be implemented", or code and JSON where a sentence belongs. Made to start a sentence
in a certain way, it has to go on and say something. Larger models, and other languages, are left free.
"""

from planroom.llm.wire import Schema
from planroom.roles.desk import Desk

# A full stop ends the sentence, unless it is inside a name or a number.
_REST = "([A-Za-z0-9 ,'()/:%+=_@-]|[.][a-z0-9,])+"
_TEST_VERBS = {"http": "Send a (GET|POST|PUT|DELETE)", "cli": "Run", "ui": "Enter|Click|Open|Select", "library": "Call"}


def _sentence(openings: str, end: str = "[.]") -> str:
    return f"^({openings}) {_REST}{end}$"


_PATTERNS = {
    "ability": _sentence("A user can"),
    "requirement": _sentence("A user can|The app"),
    "quality": _sentence("The app must"),
    "verify": _sentence("Measure|Run|Count"),
    "assumption": _sentence("The|Each|Users"),
    "question": _sentence("What|How|Which|Should", "[?]"),
    "sentence": f"^[A-Z]{_REST}[.]$",
    "label": "^[A-Za-z][A-Za-z0-9 ,'/_-]+$",
    "name": "^[A-Za-z][A-Za-z0-9 +#_-]+$",
    "field": "^[A-Za-z_]{1,30}: (string|int|float|boolean|date|datetime|list)$",
    "parameters": "^[a-z][A-Za-z_]{0,30}(, [a-z][A-Za-z_]{0,30}){0,4}$",
    "response": "^20[01] with [A-Za-z0-9 ,_-]+$",
    "title": "^(Implement|Build) [A-Za-z0-9 ,/_-]+$",
    "detail": _sentence("Write a function|Add a"),
    "review": _sentence("The plan"),
    "expected": _sentence("The"),
    "strategy": _sentence("Write|Run|Use"),
}


def phrase(desk: Desk, kind: str) -> Schema:
    if desk.depth.deep or not desk.in_english:
        return {}
    return {"pattern": _sentence(_TEST_VERBS[desk.plan.interface]) if kind == "action" else _PATTERNS[kind]}


def phrases(desk: Desk, kinds: dict[str, str]) -> dict[str, Schema | None]:
    return {path: phrase(desk, kind) for path, kind in kinds.items()}
