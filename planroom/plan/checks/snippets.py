"""Checks that a snippet parses and, in Python, that its names exist. No snippet is ever run."""

import ast
import re
import textwrap
from collections.abc import Iterator

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from planroom.plan.items import Snippet
from planroom.plan.model import Plan
from planroom.plan.symbols import parts_of
from planroom.plan.syntax import first_bad_line, has_grammar
from planroom.spec.base import Finding, error, warning

_UNWRITTEN = re.compile(r"(?im)\bTODO\b|(?:code|logic|implementation) (?:goes )?here|^\s*pass\s*$|(?://|#) *\.\.\.")


def snippets_are_sound(plan: Plan) -> Iterator[Finding]:
    for snippet in plan.snippets:
        yield from snippet_faults(plan, snippet)


def snippet_faults(plan: Plan, snippet: Snippet) -> Iterator[Finding]:
    if not has_grammar(snippet.language):
        yield warning(
            "snippet-unchecked", snippet.id, f"There is no grammar for {snippet.language}.", "Read it yourself."
        )
    elif line := first_bad_line(snippet.code, snippet.language):
        yield error("snippet-syntax", snippet.id, f"Line {line} is not valid {snippet.language}.", "Correct the code.")
    elif snippet.language.lower() == "python" and not snippet.origin:
        yield from _python_faults(plan, snippet)
    if _UNWRITTEN.search(snippet.code):
        yield warning("snippet-stub", snippet.id, "Part of the code is left unwritten.", "Write the missing part.")


def _python_faults(plan: Plan, snippet: Snippet) -> Iterator[Finding]:
    try:
        tree = ast.parse(textwrap.dedent(snippet.code))
    except (SyntaxError, ValueError, RecursionError) as problem:
        yield error("snippet-syntax", snippet.id, f"It is not valid Python: {problem}.", "Correct the code.")
        return
    contract = plan.contract
    declared = [each.operation for each in contract.endpoints]
    declared += [entity.name for entity in contract.entities] + [refusal.name for refusal in contract.refusals]
    if file := plan.existing_files.get(snippet.path):
        declared += [*file.symbols, *file.imports]
    declared += [name for each in plan.code_changes if each.path == snippet.path for name in parts_of(each.symbol)]
    messages = Checker(tree, builtins=declared).messages
    for name in dict.fromkeys(m.message_args[0] for m in messages if isinstance(m, UndefinedName)):
        yield error("undefined-name", snippet.id, f"It uses {name}, which it never defines.", "Import or define it.")
