"""What the scenarios' results mean for each requirement and task."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planroom.plan.model import Plan, Task
from planroom.plan.order import is_test_of, ordered_tasks
from planroom.text import count
from planroom.verify.scenarios import Result, Status

_WORST_FIRST: tuple[Status, ...] = ("failing", "not built", "held back", "passing")


def _overall(results: Iterable[Result]) -> Status:
    """Something with no scenario is not built, since nothing shows that it is."""
    found = {result.status for result in results}
    return next((status for status in _WORST_FIRST if status in found), "not built")


def _details(result: Result) -> list[str]:
    lines = [f"{result.case.id} {result.status}: {result.case.title}", f"  call:     {result.call}"]
    if result.status == "held back":
        return [*lines, f"  because:  {result.reason}"]
    lines += [f"  expected: {result.expected}", f"  actual:   {result.actual}"]
    if result.case.given:
        lines.append(f"  assumes:  {result.case.given}")
    return lines


@dataclass
class Report:
    plan: Plan
    results: Sequence[Result]

    def number(self, status: Status) -> int:
        return sum(result.status == status for result in self.results)

    def requirements(self) -> dict[str, Status]:
        return {
            requirement.id: _overall(r for r in self.results if requirement.id in r.case.requirements)
            for requirement in self.plan.functional()
        }

    def _task_status(self, task: Task) -> Status:
        if task.requirements:
            return _overall(result for result in self.results if is_test_of(task, result.case))
        # Setting up has no scenario of its own, and is done once any passes.
        if self.number("passing"):
            return "passing"
        return "held back" if _overall(self.results) == "held back" else "not built"

    def tasks(self) -> dict[str, Status]:
        return {task.id: self._task_status(task) for task in ordered_tasks(self.plan)}

    def next_task(self) -> Task | None:
        statuses = self.tasks()
        return next((task for task in ordered_tasks(self.plan) if statuses[task.id] in ("failing", "not built")), None)

    @property
    def passes(self) -> bool:
        statuses = [*(result.status for result in self.results), *self.requirements().values()]
        return set(statuses) == {"passing"}

    def lines(self) -> list[str]:
        lines = []
        for result in self.results:
            if result.status != "passing":
                lines += [*_details(result), ""]
        known = self.plan.by_id()
        for statuses in (self.requirements(), self.tasks()):
            lines += [f"{key:<7} {status:<10} {known[key].texts()[0]}" for key, status in statuses.items()] + [""]
        passing, failing, missing = self.number("passing"), self.number("failing"), self.number("not built")
        lines.append(
            f"{count(len(self.results), 'scenario')}: {passing} passing, {failing} failing, {missing} not built."
        )
        if held_back := self.number("held back"):
            lines.append(
                f"{held_back} held back, so as to change no record that `verify` did not make. "
                "To run them all, start the service on data that you can lose, and pass --disposable."
            )
        if task := self.next_task():
            lines.append(f"Next task: {task.id} {task.title}")
        return lines
