"""The Developer's code snippets. They are asked for in fences, because models write worse code inside JSON."""

import ast
import sys
import textwrap
from functools import partial

from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.fences import FENCE_END, read_fences
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan import notation
from planroom.plan.checks.snippets import snippet_faults
from planroom.plan.model import Endpoint, Snippet, Task
from planroom.roles import architect
from planroom.roles.context import TurnContext

_LINES, _SNIPPET_TOKENS = 30, 450


def _write(turn: TurnContext, operation: Endpoint, task: Task) -> Snippet | None:
    """A snippet that passes its checks, or None: a plan without one is still a plan."""
    plan = turn.plan

    def read(text: str) -> Snippet:
        fences = read_fences(text)
        if not fences:
            raise Unusable("it held no code fence")
        code = next((fence for fence in fences if fence.language == plan.language.lower()), fences[0]).code
        place = {"task": task.id, "path": task.files[0], "operation": operation.operation}
        snippet = Snippet(id="new", language=plan.language, code=code, **place)
        for finding in snippet_faults(plan, snippet):
            if finding.rule != "snippet-unchecked":
                raise Unusable(finding.message)
        return snippet

    rules = [f"{r.text} {briefing.worked_example(r)}" for r in plan.rules if r.operation == operation.operation]
    entities = briefing.neighbours(plan, operation)
    prompt = turn.prompt(
        "developer/snippet",
        briefing.tables(entities),
        topic=operation.summary,
        signature=notation.signature(operation),
        rules=rules,
        programming_language=plan.language,
        has_tables=bool(entities),
        lines=_LINES,
    )
    try:
        return turn.ask(f"snippet of {operation.operation}", prompt, _SNIPPET_TOKENS, read, stop=FENCE_END, **OPTIONAL)
    except ModelError:
        return None


def _imported_packages(code: str) -> list[str]:
    modules = []
    for node in ast.walk(ast.parse(textwrap.dedent(code))):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    packages = dict.fromkeys(module.partition(".")[0] for module in modules)
    return [package for package in packages if package not in sys.stdlib_module_names]


def write_for(turn: TurnContext, operations: list[Endpoint]) -> None:
    plan = turn.plan
    tasks = {task.origin: task for task in plan.tasks if task.files}
    written = {snippet.operation for snippet in plan.snippets if snippet.operation}
    waiting = [each for each in operations if f"{each.operation}()" in tasks and each.operation not in written]
    chosen = waiting[: max(0, turn.profile.snippets - len(written))]
    jobs = [partial(_write, turn, operation, tasks[f"{operation.operation}()"]) for operation in chosen]
    own = {file.path.partition("/")[0].removesuffix(".py") for file in plan.files}
    for snippet in filter(None, turn.side_by_side(jobs)):
        added = plan.add(Snippet, **snippet.model_dump(exclude={"id"}))
        for package in _imported_packages(added.code) if plan.language == "Python" and not plan.codebase else []:
            if package not in own:
                architect.add_library(plan, package, f"{added.id}: import {package}")
