"""Runs `verify` on what the user named when the server was started, and tells the result briefly."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

import anyio

from planroom.errors import UsageError
from planroom.mcp import bounds, jobs
from planroom.mcp.jobs import Job
from planroom.outputs.assignment import named_task
from planroom.outputs.exports.shared import work_items
from planroom.outputs.working import Answer
from planroom.plan.model import Plan
from planroom.text import count

Scenario = dict[str, Any]
_COUNTS = ("passed", "failed", "not_built", "not_run", "held_back", "left_out", "in_words")
_FACTS = ("reason", "call", "request", "expected", "actual", "log", "steps")
_MOST_IN_FULL, _LONGEST_FACT = 6, 1500
_NOTHING_GIVEN = (
    "The server was started with nothing to run, and a tool cannot name a command or a URL. Ask the user to add one to "
    'the arguments of `planroom mcp`: --start "CMD" or --url URL for a service, --command "CMD" for a program, '
    "or --module NAME for a Python library."
)


def _cut(text: str) -> str:
    half = _LONGEST_FACT // 2
    return text if len(text) <= _LONGEST_FACT else f"{text[:half]} … {text[-half:]}"


def _problems(scenarios: list[Scenario]) -> list[Scenario]:
    """One for each cause, with the others that it stops. Failures come first."""
    groups: dict[object, list[Scenario]] = defaultdict(list)
    for each in sorted(scenarios, key=lambda each: each["status"] != "failing"):
        operation = each["call"].partition("(")[0].rpartition(".")[2]
        if each["status"] == "failing":
            groups[operation, each["expected"], each["actual"]].append(each)
        elif each["status"] in ("not built", "not run", "held back"):
            groups[each["status"], each["reason"] or operation].append(each)
    found = []
    for place, (first, *others) in enumerate(groups.values()):
        facts = {name: _cut(first[name]) for name in _FACTS if first.get(name) and place < _MOST_IN_FULL}
        likewise = {"likewise": [each["id"] for each in others]} if others else {}
        found.append({name: first[name] for name in ("id", "status", "title", "line")} | facts | likewise)
    return found


def _problem_lines(problem: Scenario) -> list[str]:
    lines = ["", f"{problem['id']} {problem['status']}: {problem['title']} (spec.py:{problem['line']})"]
    facts = {name: problem.get(name) for name in _FACTS} | {"likewise": ", ".join(problem.get("likewise", ()))}
    return lines + [f"  {name + ':':<10}{indent(text, ' ' * 12)[12:]}" for name, text in facts.items() if text]


def _report(result: dict[str, Any], tested: Collection[str] | None) -> Answer:
    """`tested` has the tasks with a test that can be run, if all the tests were chosen."""
    counts, problems = {name: result[name] for name in _COUNTS}, _problems(result["scenarios"])
    counted = ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in counts.items() if number)
    notes = []
    if problems[_MOST_IN_FULL:]:
        notes.append(f"Only the first {_MOST_IN_FULL} are told in full. For another, give its ID in `only`.")
    if result["in_words"]:
        named = (f"{each['id']} {each['title']}" for each in result["scenarios"] if each["status"] == "in words")
        notes.append(f"Tests in words count neither way, and are yours to check: {'; '.join(named)}.")
    if result["status"] != "passing" and not problems:
        unserved = [key for key, status in result["requirements"].items() if status == "not built"]
        notes.append(f"No scenario serves {', '.join(unserved)}." if result["passed"] else "Nothing passed.")
    tasks = {}
    if tested is not None:
        tasks = {key: status if key in tested else "has no test to run" for key, status in result["tasks"].items()}
    if tasks:
        notes.append(f"By task: {', '.join(f'{key} {status}' for key, status in tasks.items())}.")
    lines = [f"{result['status'].capitalize()}: {counted or 'no scenario was chosen'}."]
    lines += [line for problem in problems for line in _problem_lines(problem)]
    data = {"run": result["run"], "status": result["status"], **counts, "problems": problems, "tasks": tasks}
    return Answer("\n".join([*lines, "", *notes]).strip(), data | {"notes": notes})


class Verifying:
    def __init__(self, targets: Sequence[str], options: Sequence[str]) -> None:
        self._targets, self._options = targets, options
        self._turn = anyio.Lock()
        self._job: Job | None = None

    def require_target(self) -> None:
        if not self._targets:
            raise UsageError(_NOTHING_GIVEN)

    async def verify(self, source: Path, plan: Plan, task_id: str | None, only: Sequence[str]) -> Answer:
        patterns, tests = list(only), {item.task.id: [c.case for c in item.checks] for item in work_items(plan)}
        tested = {key for key, cases in tests.items() if any(case.steps for case in cases)}
        if task_id:
            task = named_task(plan, task_id)
            if task.id not in tested and not only:
                words = f"{task.id} has no test that `verify` can run. Judge it by its own words: {task.done_when}"
                return Answer(words.strip(), {"run": str(source), "status": "nothing_to_run", "notes": [words]})
            patterns += [case.id for case in tests[task.id]]
        chosen = [f"-k={pattern}" for pattern in patterns]
        arguments = ["verify", bounds.as_argument(source), *self._targets, *self._options, *chosen]
        with anyio.move_on_after(jobs.PATIENCE_SECONDS):
            async with self._turn:  # two at once could meet in the same data
                return await self._result(arguments, None if patterns else tested)
        words = "It is still running. Call `verify` again with the same arguments to wait for it, and change no file."
        return Answer(words, {"run": str(source), "status": "running", "notes": [words]})

    async def _result(self, arguments: list[str], tested: Collection[str] | None) -> Answer:
        if self._job and self._job.arguments[:-1] != arguments:
            self.close()
        earlier, job = self._job, self._job or Job(arguments)
        self._job = job
        await job.wait()
        result = job.result()
        self.close()
        if "error" in result:
            raise UsageError(result["error"])
        answer = _report(result, tested)
        if not earlier:
            return answer
        note = f"This run began {count(round(time.monotonic() - job.started), 'second')} ago, and saw no later edit."
        return Answer(f"{answer.text}\n{note}", answer.data | {"notes": [*answer.data["notes"], note]})

    def close(self) -> None:
        if self._job:
            self._job.close()
        self._job = None
