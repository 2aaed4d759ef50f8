"""Checks that a snippet parses and, in Python, that its names, routes and SQL exist. No snippet is ever run."""

import ast
import re
import sqlite3
import textwrap
from collections.abc import Iterator

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from planroom.plan import tables
from planroom.plan.checks.contract import unknown_routes
from planroom.plan.checks.finding import error, warning
from planroom.plan.derive.snippets import SQL
from planroom.plan.model import Finding, Plan, Snippet
from planroom.plan.syntax import first_bad_line, has_grammar

_UNWRITTEN = re.compile(r"(?im)\bTODO\b|(?:code|logic|implementation) (?:goes )?here|^\s*pass\s*$|(?://|#) *\.\.\.")
_QUERIES = ("SELECT", "INSERT", "UPDATE", "DELETE", "WITH")


def snippets_are_sound(plan: Plan) -> Iterator[Finding]:
    for snippet in plan.snippets:
        yield from snippet_faults(plan, snippet)


def snippet_faults(plan: Plan, snippet: Snippet) -> Iterator[Finding]:
    if snippet.language == SQL and snippet.origin:  # the tables' own check loads it
        return
    if not has_grammar(snippet.language):
        yield warning(
            "snippet-unchecked", snippet.id, f"There is no grammar for {snippet.language}.", "Read it yourself."
        )
    elif line := first_bad_line(snippet.code, snippet.language):
        yield error("snippet-syntax", snippet.id, f"Line {line} is not valid {snippet.language}.", "Correct the code.")
    elif snippet.language.lower() == "python":
        # Format 1 asked only for a fragment, and a plan that it approved stays approved.
        is_fragment = all(not task.origin for task in plan.tasks if task.id == snippet.task)
        if not is_fragment:
            yield from _python_faults(plan, snippet)
    if _UNWRITTEN.search(snippet.code):
        yield warning("snippet-stub", snippet.id, "Part of the code is left unwritten.", "Write the missing part.")


def _python_faults(plan: Plan, snippet: Snippet) -> Iterator[Finding]:
    try:
        tree = ast.parse(textwrap.dedent(snippet.code))
    except (SyntaxError, ValueError, RecursionError) as problem:
        yield error("snippet-syntax", snippet.id, f"It is not valid Python: {problem}.", "Correct the code.")
        return
    operations = [operation.operation for operation in plan.operations()]
    messages = Checker(tree, builtins=operations).messages
    for name in dict.fromkeys(m.message_args[0] for m in messages if isinstance(m, UndefinedName)):
        yield error("undefined-name", snippet.id, f"It uses {name}, which it never defines.", "Import or define it.")
    if plan.codebase:  # it may use the project's own tables and routes
        return
    routes = [(method.upper(), text) for method, text in _calls_on_text(tree) if text.startswith("/")]
    yield from unknown_routes(plan, snippet, [r for r in routes if r[0] in ("GET", "POST", "PUT", "PATCH", "DELETE")])
    with tables.loaded(plan) as (database, _):
        for method, text in _calls_on_text(tree):
            if method == "execute" and (problem_text := _sql_problem(database, text)):
                yield error("unknown-field", snippet.id, f"Its SQL fails: {problem_text}.", "Use the plan's tables.")


def _calls_on_text(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Each method that is called with a string first, and that string."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Attribute(attr=method), args=[ast.Constant(value=str(text)), *_]):
                yield method, text


def _sql_problem(database: sqlite3.Connection, statement: str) -> str:
    if not statement.lstrip().upper().startswith(_QUERIES):
        return ""
    try:
        database.execute(f"EXPLAIN {statement}")  # compiles it, and runs nothing
    except (sqlite3.OperationalError, ValueError) as problem:
        return str(problem)
    except sqlite3.ProgrammingError:  # it compiled, and only its parameters are missing
        return ""
    return ""
