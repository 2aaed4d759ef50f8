"""What the scenarios' results mean for each requirement and task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from planroom.plan.items import Task
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks, tests_by_task
from planroom.text import count, one_line
from planroom.verify.scenarios import Result, Status

_WORST_FIRST: tuple[Status, ...] = ("failing", "not built", "held back", "not run", "passing", "in words")


def _overall(statuses: Iterable[Status]) -> Status:
    """Something with no scenario is not built, since nothing shows that it is."""
    found = set(statuses)
    return next((status for status in _WORST_FIRST if status in found), "not built")


def _details(result: Result, spec_name: str) -> list[str]:
    case = result.case
    facts = {"call": result.call, "because": result.reason, "expected": result.expected, "actual": result.actual}
    facts["says" if result.status == "in words" else "assumes"] = one_line(case.given)
    heading = f"{case.id} {result.status}: {case.title} ({spec_name}:{result.line or case.line})"
    return [heading, *(f"  {name + ':':<10}{text}" for name, text in facts.items() if text)]


class Report:
    def __init__(self, plan: Plan, results: Sequence[Result]) -> None:
        self._plan, self.results = plan, results
        self._serving: defaultdict[str, list[Status]] = defaultdict(list)  # by requirement or decision
        for result in results:
            for key in result.case.requirements:
                self._serving[key].append(result.status)
        self.requirements = {each.id: _overall(self._serving[each.id]) for each in plan.functional()}
        statuses, own = {result.case.id: result.status for result in results}, tests_by_task(plan)
        self.tasks = {
            task.id: self._task_status(task, [statuses[case.id] for case in own[task.id]])
            for task in ordered_tasks(plan)
        }

    def number(self, status: Status) -> int:
        return sum(result.status == status for result in self.results)

    def _task_status(self, task: Task, own: list[Status]) -> Status:
        served = [status for key in (*task.requirements, *task.decisions) for status in self._serving[key]]
        if own or served or not self.requirements.keys().isdisjoint(task.requirements):
            return _overall(own or served)
        # Setting up has no scenario of its own, and is done once any passes.
        if self.number("passing"):
            return "passing"
        overall = _overall(result.status for result in self.results)
        return "not built" if overall == "failing" else overall

    def next_task(self) -> Task | None:
        return next((task for task in ordered_tasks(self._plan) if self.tasks[task.id] in _WORST_FIRST[:2]), None)

    @property
    def passes(self) -> bool:
        statuses = {*(result.status for result in self.results), *self.requirements.values()}
        return statuses - {"in words"} == {"passing"}

    def _summary(self) -> list[str]:
        in_words, held_back = self.number("in words"), self.number("held back")
        counted = [f"{self.number(status)} {status}" for status in ("passing", "failing", "not built")]
        counted += [f"{self.number(status)} {status}" for status in ("not run", "held back") if self.number(status)]
        lines = [f"{count(len(self.results) - in_words, 'scenario')}: {', '.join(counted)}."]
        if held_back:
            lines.append(
                "Scenarios are held back so as to change no record that `verify` did not make. "
                "To run them all, start the service on data that you can lose, and pass --disposable."
            )
        if in_words:
            lines.append(f"{count(in_words, 'scenario')} in words, for you to check.")
        if task := self.next_task():
            lines.append(f"Next task: {task.id} {task.title}")
        return lines

    def lines(self, spec_name: str = "spec.py") -> list[str]:
        lines = []
        for result in self.results:
            if result.status != "passing":
                lines += [*_details(result, spec_name), ""]
        known = self._plan.by_id()
        for statuses in filter(None, (self.requirements, self.tasks)):
            lines += [f"{key:<7} {status:<10} {known[key].texts()[0]}" for key, status in statuses.items()] + [""]
        return [*lines, *self._summary()]
