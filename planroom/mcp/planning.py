"""Starts the team's work, and follows it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio

from planroom.errors import UsageError
from planroom.files import new_folder, writing
from planroom.mcp import bounds
from planroom.mcp.jobs import Job, as_words
from planroom.outputs.plan_document import STATUS_NAMES, status_note, title
from planroom.outputs.publish import current_plan
from planroom.outputs.sections import to_confirm_lines
from planroom.outputs.transcript import speaker
from planroom.outputs.work_sections import progress_note
from planroom.outputs.working import Answer, Say, standing
from planroom.plan.patch import changes
from planroom.runs.events import Called, Routed
from planroom.runs.layout import JOURNAL, ROOT, is_being_written, is_run
from planroom.runs.progress import progress_of
from planroom.runs.record import Record
from planroom.text import count, shorten, slug
from planroom.ui.keyboard import within_limit

_MOST_AT_ONCE, _MOST_LINES = 3, 20
_FOLLOW = "Follow it with `plan_status`, whose `wait` saves you calls."


def _listed(heading: str, lines: Sequence[str]) -> list[str]:
    more = [f"- and {len(lines) - _MOST_LINES} more"] if lines[_MOST_LINES:] else []
    return ["", heading, *(f"- {line}" for line in lines[:_MOST_LINES]), *more] if lines else []


def _under_way(folder: Path, doing: str, **facts: Any) -> Answer:
    data = {"run": str(folder), "status": "running", "doing": doing} | facts
    return Answer(f"{folder} is under way. {doing} {_FOLLOW}", data)


def _working(record: Record) -> Answer:
    routes, calls = record.all(Routed), record.all(Called)
    agent = routes[-1].target if routes else None
    doing = f"{count(len(record.turns), 'message')} and {count(len(calls), 'model call')} so far."
    doing += f" Now working: {speaker(agent)}." if agent and record.status == "incomplete" else ""
    return _under_way(record.folder, doing, messages=len(record.turns), calls=len(calls))


def _at_rest(record: Record, say: Say) -> Answer:
    plan, folder = current_plan(record, say), record.folder
    data = {"run": str(folder), "status": plan.status, "title": title(plan), "messages": len(record.turns)}
    if plan.status == "incomplete":
        return Answer(f"{folder} stopped before it was finished. Nothing is lost: call `resume_plan`.", data)
    progress, starts = progress_of(record, plan), record.version_starts()
    findings = [f"{each.item} ({each.rule}): {each.message} {each.fix}" for each in plan.errors()]
    changed = changes(record.plan_after(starts[-1]), record.plan) if starts[1:] else []
    revised = [f"{each.item} {each.action}: {shorten(each.after or each.before, 160)}" for each in changed]
    to_confirm = to_confirm_lines(plan)
    lines = [
        f"{title(plan)}, in {folder}: {STATUS_NAMES[plan.status]}. {status_note(plan)}",
        f"{progress_note(plan, progress)} `read_plan` gives the design, and `next_task` the work.",
        *_listed("Open findings, which `revise` has the team mend:", findings),
        *_listed("The last revision:", revised),
        *_listed("Assumed or left open, for the user to confirm:", to_confirm),
    ]
    facts = {"findings": findings, "last_revision": revised, "to_confirm": to_confirm}
    tasks = [{"id": task.id, "title": task.title, "status": progress.status(task.id)} for task in plan.tasks]
    lines += ["", "Tasks:", *(f"- {task['id']} ({task['status']}) {task['title']}" for task in tasks)]
    return Answer("\n".join(lines), data | standing(plan, progress) | facts | {"tasks": tasks})


class Planning:
    def __init__(self, options: Sequence[str]) -> None:
        self._options = options
        self._jobs: dict[Path, Job] = {}  # the last for each run, the newest last

    def _begin(self, folder: Path, *arguments: str) -> None:
        if earlier := self._jobs.pop(folder, None):
            earlier.close()
        self._jobs[folder] = Job([*arguments, *self._options])

    def _running(self) -> dict[Path, Job]:
        return {folder: job for folder, job in self._jobs.items() if job.is_running}

    def _require_room(self) -> None:
        if len(running := self._running()) >= _MOST_AT_ONCE:
            raise UsageError(f"The team is at work on {', '.join(map(str, running))}. Wait for one of them to finish.")

    def _find(self, name: str | None) -> Path:
        """A run that was started here has no journal while its models are being found, or if they could not be."""
        if name:
            return next(
                (folder for folder in self._jobs if Path(name) in (folder, Path(folder.name))), None
            ) or bounds.source(name)
        for folder, job in [*self._jobs.items()][-1:]:
            newest = max(((run / JOURNAL).stat().st_mtime for run in bounds.runs()), default=0)
            if job.is_running or (not is_run(folder) and job.has_spoken_since(newest)):
                return folder
        return bounds.source(None)

    def source(self, name: str | None) -> Path:
        folder = self._find(name)
        if folder in self._jobs and not is_run(folder):
            raise UsageError(f"{folder} has no plan yet. `plan_status` says why.")
        return bounds.source(str(folder))

    def start(self, idea: str) -> Answer:
        if not (idea := within_limit(idea, "idea")):
            raise UsageError("The idea is empty. Say what you want.")
        for folder, job in self._running().items():
            if job.arguments[:2] == ["plan", as_words(idea)]:  # a client may repeat a call that it gave up on
                return _under_way(folder, "This idea is being planned already.")
        self._require_room()
        self._tidy()
        with writing(ROOT):
            bounds.require_inside(ROOT).mkdir(mode=0o700, exist_ok=True)
        folder = bounds.require_inside(new_folder(ROOT, slug(idea)))
        self._begin(folder, "plan", as_words(idea), f"--out={folder}")
        return _under_way(folder, "On local models, a plan takes many minutes.")

    def _free_record(self, name: str | None) -> Record:
        record = bounds.record_of(self.source(name))
        if self._is_busy(record.folder):
            raise UsageError(f"{record.folder} is still under way. {_FOLLOW}")
        bounds.require_own_context(record)
        self._require_room()
        return record

    def resume(self, name: str | None) -> Answer:
        folder = self._free_record(name).folder
        self._begin(folder, "resume", bounds.as_argument(folder))
        return _under_way(folder, "It goes on from where it stopped.")

    async def revise(self, name: str | None, arguments: Sequence[str], seconds: float, say: Say) -> Answer:
        folder = self._free_record(name).folder
        self._begin(folder, "revise", bounds.as_argument(folder), *arguments)
        answer = await self.status(str(folder), seconds, say)
        if "error" in answer.data and answer.data["status"] != "incomplete":
            raise UsageError(f"Nothing was changed. {answer.data['error']}")
        return answer

    def _is_busy(self, folder: Path) -> bool:
        return folder in self._running() or is_being_written(folder)

    async def status(self, name: str | None, seconds: float, say: Say) -> Answer:
        folder = self._find(name)
        deadline = time.monotonic() + seconds
        while (is_busy := self._is_busy(folder)) and time.monotonic() < deadline:
            await anyio.sleep(0.1)
        job = self._jobs.get(folder)
        if job and not is_run(folder):
            if is_busy:
                return _under_way(folder, f"It is finding the models. {job.last_words()}".strip())
            self._tidy()
            error = job.result().get("error", "Its folder is gone.")
            data = {"run": str(folder), "status": "error", "error": error}
            return Answer(f"No plan was begun, for a cause that the user has to mend: {error}", data)
        record = bounds.record_of(bounds.source(str(folder)))
        if is_busy:
            return _working(record)
        answer = _at_rest(record, say)
        # An error from before the run's last line has been overtaken.
        if job and job.has_spoken_since(record.events[-1].at - 0.1) and (error := job.result().get("error")):
            return Answer(f"`{job.arguments[0]}` failed: {error}\n\n{answer.text}", answer.data | {"error": error})
        return answer

    def _tidy(self) -> None:
        """A bad set-up leaves no empty folder behind."""
        for folder in self._jobs.keys() - self._running():
            with suppress(OSError):
                folder.rmdir()

    def close(self) -> None:
        for job in self._jobs.values():
            job.ask_to_stop()
        for job in self._jobs.values():
            job.close()
        self._tidy()
