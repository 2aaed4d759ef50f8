"""The tools. Each docstring is what a model is told of its tool."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from planroom.mcp import bounds, jobs, reading
from planroom.mcp.planning import Planning
from planroom.mcp.verifying import Verifying
from planroom.outputs.working import Answer, Say, mark_task, take_task
from planroom.runs.events import TaskStatus

RunName = Annotated[str | None, Field(description="A run's name, as `list_plans` gives it. By default, the latest.")]
TaskId = Annotated[str, Field(description="A task's ID, such as T001.")]
_REVISE_SECONDS = 15  # enough for a change that needs no model


class Tools:
    def __init__(self, planning: Planning, verifying: Verifying, say: Say) -> None:
        self._planning, self._verifying, self._say = planning, verifying, say

    async def start_plan(self, idea: Annotated[str, Field(description="The project, at any length.")]) -> Answer:
        """Has Planroom's team plan a project, on the user's own models. It returns at once, with the run's name.
        The work takes minutes: follow it with plan_status."""
        return self._planning.start(idea)

    async def plan_status(
        self,
        run: RunName = None,
        wait: Annotated[float, Field(ge=0, description="Seconds to wait for the team to finish; 45 at most.")] = 0,
    ) -> Answer:
        """Tells whether a plan is running, approved, needs_attention, incomplete (stopped) or an error. For a finished
        one, it gives every task with its status, the open findings, and what the user should confirm."""
        return await self._planning.status(run, min(wait, jobs.PATIENCE_SECONDS), self._say)

    async def resume_plan(self, run: RunName = None) -> Answer:
        """Has the team go on with a plan that stopped before it was finished. Follow it with plan_status."""
        return self._planning.resume(run)

    async def list_plans(self) -> Answer:
        """Lists the plans in the working folder, the newest first."""
        return reading.plans()

    async def read_plan(
        self,
        sections: Annotated[Sequence[str], Field(description="Names of sections, which the overview lists.")] = (),
        run: RunName = None,
    ) -> str:
        """Gives the plan's overview: its approach, stack, parts, decisions and the rules for every task. Read it once,
        before the first task. With `sections`, it gives those instead."""
        return reading.plan_text(*reading.plan_at(self._planning.source(run), self._say), sections)

    async def read_spec(self, run: RunName = None) -> str:
        """Gives the whole of spec.py: the data, operations and tests. It looks like Python, but is never run."""
        return reading.spec_text(reading.plan_at(self._planning.source(run), self._say)[0])

    async def read_manual(self, page: Literal["conventions", "spec", "verify"] = "conventions") -> str:
        """Gives a part of Planroom's manual. Read `conventions` once: it says what any implementation must do, such as
        the shape of errors, lists and options, and how your code is started and judged. You seldom need the others:
        `spec` explains the notation, and `verify` the command behind the tool."""
        return reading.manual_text(page)

    async def check(self, run: RunName = None) -> Answer:
        """Checks the plan and its spec, with any edits of their files. It runs no code: for that, call verify."""
        source = self._planning.source(run)
        return reading.checked(source, reading.plan_at(source, self._say)[0])

    async def revise(
        self,
        change: Annotated[str, Field(description="What to change, in words. This needs the user's models.")] = "",
        drop: Annotated[Sequence[str], Field(description="IDs of items to remove.")] = (),
        later: Annotated[Sequence[str], Field(description="IDs of items to leave for later.")] = (),
        accept: Annotated[Sequence[str], Field(description="IDs of suggestions to make requirements.")] = (),
        undo: Annotated[bool, Field(description="Go back one version.")] = False,
        run: RunName = None,
    ) -> Answer:
        """Changes a finished plan, when the user wants it changed; never to make a test pass. Give words, or IDs, or
        undo. With none of them, it adopts edits of the run's spec.py, or has the team mend open findings. Tasks keep
        their statuses. If it returns as running, follow it with plan_status."""
        arguments = [jobs.as_words(change)] if change else []
        for flag, ids in (("--drop", drop), ("--later", later), ("--accept", accept)):
            arguments += [f"{flag}={each}" for each in ids]
        return await self._planning.revise(run, arguments + ["--undo"] * undo, _REVISE_SECONDS, self._say)

    async def next_task(self, run: RunName = None) -> Answer:
        """Gives the task in progress, or else the next one that is pending, with its requirements, decisions,
        declarations, files and tests. It changes no status."""
        return take_task(bounds.record_of(self._planning.source(run)), None, self._say)

    async def read_task(self, id: TaskId, run: RunName = None) -> Answer:
        """Gives any task, as next_task does."""
        return take_task(bounds.record_of(self._planning.source(run)), id, self._say)

    async def set_task_status(self, id: TaskId, status: TaskStatus, run: RunName = None) -> Answer:
        """Records how far a task is. Say done only once its "done when" holds, and its tests, if any, pass."""
        return mark_task(bounds.record_of(self._planning.source(run)), id, status, self._say)

    async def verify(
        self,
        task: Annotated[str | None, Field(description="A task's ID, to run only its tests.")] = None,
        only: Annotated[Sequence[str], Field(description="IDs of tests or requirements, or words of a title.")] = (),
        run: RunName = None,
    ) -> Answer:
        """Runs the plan's tests against your code, and says why each one fails. With no arguments, it runs them all."""
        self._verifying.require_target()
        source = self._planning.source(run)
        return await self._verifying.verify(source, reading.plan_at(source, self._say)[0], task, only)
