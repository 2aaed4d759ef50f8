"""What the scenarios' results mean for each requirement and task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from textwrap import indent

from planroom.plan.items import Task
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks, tests_by_task
from planroom.spec.standard_cases.sources import CALLABLE
from planroom.text import count, one_line
from planroom.verify.scenarios import Result, Status

_WORST_FIRST: tuple[Status, ...] = ("failing", "not built", "held back", "not run", "passing", "in words", "left out")
_SAY_NOTHING: tuple[Status, ...] = ("in words", "left out")
_GAPS = ("weak-rule", "weak-test", "no-example")
_MOST_STEPS_SHOWN, _WIDEST_STEP, _MOST_NAMES = 14, 200, 8


def _overall(statuses: Iterable[Status]) -> Status:
    """Something with no scenario is not built, since nothing shows that it is."""
    found = set(statuses)
    return next((status for status in _WORST_FIRST if status in found), "not built")


def details(result: Result, spec_name: str) -> list[str]:
    case, steps = result.case, result.steps.splitlines()
    facts = {"says" if result.status == "in words" else "assumes": one_line(case.given), "because": result.reason}
    facts |= {"call": result.call, "request": result.request, "expected": result.expected, "actual": result.actual}
    if result.status == "failing":
        steps = ["…", *steps[-_MOST_STEPS_SHOWN:]] if steps[_MOST_STEPS_SHOWN + 1 :] else steps
        facts |= {"log": result.log, "steps": "\n".join(_cut(step) for step in steps)}
        facts |= {"repeat": result.repeat, "token": result.token}
    heading = f"{case.id} {result.status}: {case.title} ({spec_name}:{result.line or case.line})"
    return [heading, *(f"  {name + ':':<10}{indent(text, ' ' * 12)[12:]}" for name, text in facts.items() if text)]


def _cut(line: str) -> str:
    return line if len(line) <= _WIDEST_STEP else line[: _WIDEST_STEP - 1] + "…"


class Report:
    """If only some scenarios were chosen, it speaks only of what those serve."""

    def __init__(self, plan: Plan, results: Sequence[Result]) -> None:
        self._plan, self.results, self._is_whole = plan, results, len(results) == len(plan.tests())
        self._serving: defaultdict[str, list[Status]] = defaultdict(list)  # by requirement or decision
        for result in results:
            for key in result.case.requirements:
                self._serving[key].append(result.status)
        served = [each.id for each in plan.functional() if self._is_whole or each.id in self._serving]
        self.requirements = {key: _overall(self._serving[key]) for key in served}
        statuses, cases = {result.case.id: result.status for result in results}, tests_by_task(plan)
        self.tasks: dict[str, Status] = {}
        for task in ordered_tasks(plan):
            own = [statuses[case.id] for case in cases[task.id] if case.id in statuses]
            if own or self._is_whole:
                self.tasks[task.id] = self._task_status(task, own)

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
        return next((task for task in ordered_tasks(self._plan) if self.tasks.get(task.id) in _WORST_FIRST[:2]), None)

    @property
    def passes(self) -> bool:
        statuses = {*(result.status for result in self.results), *self.requirements.values()}
        return statuses.difference(_SAY_NOTHING) == {"passing"}

    def other_problem(self) -> str:
        """Why the run fails, if no scenario shows it."""
        if self.passes or any(result.status not in ("passing", *_SAY_NOTHING) for result in self.results):
            return ""
        unserved = [key for key, status in self.requirements.items() if status == "not built"]
        return f"No scenario serves {', '.join(unserved)}." if self.number("passing") else "Nothing passed."

    def untried(self) -> list[str]:
        """The operations that no scenario calls so that they succeed."""
        called = {step.call for case in self._plan.tests() for step in case.flat_steps() if not step.error}
        callable_ones = (each for each in self._plan.contract.endpoints if each.via in CALLABLE and not each.binding)
        return [each.operation for each in callable_ones if each.operation not in called]

    def _summary(self) -> list[str]:
        in_words, left_out = self.number("in words"), self.number("left out")
        counted = [f"{self.number(status)} {status}" for status in ("passing", "failing", "not built")]
        counted += [f"{self.number(status)} {status}" for status in ("not run", "held back") if self.number(status)]
        lines = [f"{count(len(self.results) - in_words - left_out, 'scenario')}: {', '.join(counted)}."]
        if self.number("held back"):
            lines.append(
                "Scenarios are held back so as to change no record that `verify` did not make. To run them all, "
                "use --start, or start the service on data that you can lose and pass --disposable."
            )
        if left_out:
            lines.append(f"{count(left_out, 'standard scenario')} left out, since a rule refuses the made-up values.")
        if in_words:
            lines.append(f"{count(in_words, 'scenario')} in words, for you to check.")
        if self._is_whole and (names := self.untried()):
            more = f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else ""
            lines.append(f"No scenario shows {', '.join(names[:_MOST_NAMES])}{more} at work. Write a test for each.")
        if weak := sum(finding.rule in _GAPS for finding in self._plan.compilation.findings):
            lines.append(f"The spec's tests have {count(weak, 'gap')}, where wrong code could pass. Run `check`.")
        lines += filter(None, [self.other_problem()])
        if task := self.next_task():
            lines.append(f"Next task: {task.id} {task.title}")
        return lines

    def _findings(self, spec_name: str) -> list[str]:
        """One cause that stops many scenarios is told once."""
        groups: dict[object, list[Result]] = {}
        for result in self.results:
            causes = {"not built": result.operation, "not run": result.reason, "left out": result.reason}
            cause = causes.get(result.status) or result.case.id
            if result.status == "failing" and result.case.origin and result.operation not in result.case.tested():
                cause = f"{result.operation} {result.expected}"
            if result.status != "passing":
                groups.setdefault((result.status, cause), []).append(result)
        lines = []
        for first, *others in groups.values():
            lines += details(first, spec_name)
            lines += [f"  likewise: {', '.join(each.case.id for each in others)}", ""] if others else [""]
        return lines

    def lines(self, spec_name: str = "spec.py") -> list[str]:
        lines, known = self._findings(spec_name), self._plan.by_id()
        for statuses in filter(None, (self.requirements, self.tasks)):
            lines += [f"{key:<7} {status:<10} {known[key].texts()[0]}" for key, status in statuses.items()] + [""]
        return [*lines, *self._summary()]
