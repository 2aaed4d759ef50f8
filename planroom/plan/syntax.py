"""Whether a snippet parses. Each grammar ships in its own wheel, so nothing is downloaded at run time."""

import importlib
import textwrap
from functools import cache, lru_cache

from tree_sitter import Language, Parser

_GRAMMARS = {
    "python": ("tree_sitter_python", "language"),
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "go": ("tree_sitter_go", "language"),
    "rust": ("tree_sitter_rust", "language"),
    "java": ("tree_sitter_java", "language"),
}


def has_grammar(language: str) -> bool:
    return language.lower() in _GRAMMARS


@cache
def _grammar(name: str) -> Language:
    module, function = _GRAMMARS[name]
    return Language(getattr(importlib.import_module(module), function)())


@lru_cache(maxsize=256)
def first_bad_line(code: str, language: str) -> int | None:
    """The line of the first syntax error, or None if the code parses."""
    name = language.lower()
    source = textwrap.dedent(code).encode() + b"\n"
    roots = [
        Parser(_grammar(each)).parse(source).root_node for each in ([name, "tsx"] if name == "typescript" else [name])
    ]
    if not all(root.has_error for root in roots):
        return None
    node = roots[0]
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    return node.start_point[0] + 1
