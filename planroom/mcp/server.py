"""Puts the tools on the official SDK's server."""

import inspect
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from planroom import __version__
from planroom.errors import PlanroomError
from planroom.mcp.planning import Planning
from planroom.mcp.tools import Tools
from planroom.mcp.verifying import Verifying
from planroom.outputs.working import Answer
from planroom.text import clean

_INSTRUCTIONS = """Planroom holds a project's plan, and checks code against it. You write the code, in {folder},
with your own tools. Leave the files in plans/ alone.

To build a plan:
1. Call read_plan once for the design, and read_manual for the conventions that the tests hold you to.
2. Call next_task, and set_task_status to in_progress.
3. Write its code. Call verify with the task's ID, and mend the code until it passes.
4. Call set_task_status with done, and go back to 2. When no task is left, call verify with no arguments.

If there is no plan yet, call start_plan, and follow it with plan_status."""
_READS = ("plan_status", "list_plans", "read_plan", "read_spec", "read_manual", "check", "next_task", "read_task")
_MAY_REMOVE = ("revise", "verify")
_NOTES: ContextVar[list[str]] = ContextVar("notes")  # what a command would say on stderr, where no model reads it


def _result(text: str, **rest: Any) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=clean(text))], **rest)


def _answering(tool: Callable[..., Awaitable[Answer | str]]) -> Callable[..., Awaitable[CallToolResult]]:
    """Some clients show a model only the text, and some only the data, so each says it all."""

    @wraps(tool)
    async def call(**arguments: Any) -> CallToolResult:
        _NOTES.set(notes := list[str]())
        try:
            answer = await tool(**arguments)
        except (PlanroomError, OSError) as error:
            return _result(str(error), is_error=True)
        if isinstance(answer, str):
            return _result("\n\n".join([answer, *notes]))
        data = answer.data | {"notes": [*answer.data.get("notes", ()), *notes]}
        return _result("\n\n".join([answer.text, *notes]), structured_content=data)

    return call


def _what_verify_runs(targets: Sequence[str]) -> str:
    if not targets:
        return "The user gave this server nothing to run, so verify cannot be used until they do."
    given = shlex.join(part for target in targets for part in target.split("=", 1) if target != "--module=")
    return (
        f"The user set it to run: {given}. What it starts runs in an empty folder, and a service listens on HOST and "
        "PORT. It gives no other setting unless --pass-env names it, so your code must start without the rest, "
        "even those that the spec requires."
    )


def create_server(targets: Sequence[str], settings: Sequence[str], may_download: bool) -> MCPServer[None]:
    """`targets` are the flags that say what `verify` runs, and `settings` those that every command gets."""
    planning = Planning([*settings, *["--yes"] * may_download])
    verifying = Verifying(targets, settings)

    @asynccontextmanager
    async def lifespan(_: MCPServer[None]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            planning.close()
            verifying.close()

    instructions = _INSTRUCTIONS.format(folder=clean(str(Path.cwd())))
    server = MCPServer(
        "planroom", instructions=instructions, version=__version__, log_level="WARNING", lifespan=lifespan
    )
    tools = Tools(planning, verifying, lambda note: _NOTES.get().append(note))
    for name in (name for name in vars(Tools) if not name.startswith("_")):
        tool = getattr(tools, name)
        description = " ".join(
            f"{inspect.getdoc(tool)} {_what_verify_runs(targets) if name == 'verify' else ''}".split()
        )
        hints = ToolAnnotations(
            read_only_hint=name in _READS, destructive_hint=name in _MAY_REMOVE, open_world_hint=False
        )
        server.add_tool(_answering(tool), description=description, annotations=hints, structured_output=False)
    return server
