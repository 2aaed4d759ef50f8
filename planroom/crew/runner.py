"""The TestRunner, which is code: it installs what is agreed, runs pytest, and keeps each job's best version."""

import time
from dataclasses import dataclass

from planroom.crew import memory, sandbox, source, stubs
from planroom.crew.packages import Environment, distributions_for
from planroom.crew.state import Attempts, Job, State, state_after
from planroom.crew.testing import Fault, run_tests
from planroom.errors import UsageError
from planroom.llm.profile import LARGE
from planroom.outputs.document import Block, Code, Paragraph, strong
from planroom.runs.run import Run
from planroom.scaffold.packages import name_of, with_dependencies
from planroom.servers.downloads import Asker
from planroom.text import count

_SAME_FAILURE_LIMIT = 3
_NO_RESULTS = ("", "None", "0", "0.0", "''", "[]", "{}")  # what broken functions give, however they are broken


@dataclass
class Runner:
    run: Run
    environment: Environment
    sandbox: sandbox.Kind
    asker: Asker

    def test(self, state: State) -> list[Block]:
        started = time.monotonic()
        self._install(state)
        state.verdict = run_tests(state.files, self.environment, self.sandbox, trusted=state.from_templates)
        state.untested = False
        state.test_seconds += time.monotonic() - started
        faults = self._score(state, state.job) if state.job else state.verdict.faults
        blocks: list[Block] = [
            Paragraph(
                [
                    strong(f"{count(sum(state.verdict.passed.values()), 'test')} passed"),
                    f", {count(len(faults), 'fault')}.",
                ]
            )
        ]
        blocks += [Code(memory.failure(faults, LARGE))] if faults else []
        if not state.job and state.refactored_from is not None and not state.verdict.ok:
            self._go_back(state, state.refactored_from)
            state.notes.append("The refactoring was undone, because the tests failed after it.")
            blocks.append(Paragraph(state.notes[-1]))
        return blocks

    def _agree_and_install(self, state: State, requirements: list[str]) -> str:
        """Returns why they are not installed, or "" if they are."""
        names = ", ".join(map(name_of, requirements))
        if not self.asker.agree(
            f"The code needs {names}. Install them and their dependencies in the workspace's .venv?"
        ):
            return f"The project cannot run without {names}. Pass --yes to install them."
        problem = self.environment.install(requirements)
        state.packages += [] if problem else requirements
        return problem

    def _install(self, state: State) -> None:
        needed = [each for each in state.needs if each not in state.packages]
        if needed and (problem := self._agree_and_install(state, needed)):
            raise UsageError(problem)
        stub_files = {path for job in state.jobs for path in job.stubs.values()}
        written = state.files.keys() - (state.from_templates - stub_files)
        modules = source.outside_imports({path: text * (path in written) for path, text in state.files.items()})
        lacking = (each for each in modules if each not in state.unavailable and not self.environment.has(each))
        wanted = {module: distributions_for(module, self.run.start.idea) for module in lacking}
        names = sorted({name for each in wanted.values() for name in each} - set(state.packages))
        if names and self._agree_and_install(state, names):
            self.asker.say(
                f"{', '.join(names)} is not installed (--yes agrees), so the Engineer is told to do without."
            )
        elif names and state.scaffolded:
            state.files["pyproject.toml"] = with_dependencies(state.files["pyproject.toml"], names)
        state.unavailable += [
            module for module, each in wanted.items() if not each or not set(each) <= set(state.packages)
        ]

    def _score(self, state: State, job: Job) -> list[Fault]:
        """Records how this version did. Breaking a job that passed counts against it."""
        attempts, verdict = state.attempts, state.verdict
        before = state_after(self.run, _first_turn(self.run, state.current) - 1)
        guarded = [
            path
            for earlier in state.jobs[: state.current]
            if before.status_of(earlier) == "passing"
            for path in earlier.tests
        ]
        faults = verdict.of(job.sources + job.tests + guarded)
        if job.stubs and all(source.is_written(state.files[path], name) for name, path in job.stubs.items()):
            faults = [each for each in faults if not each.is_unbuilt]  # such a test waits for a later job
        elif job.stubs and not faults:
            faults = [Fault(path=job.sources[0], text=f"{job.function} was not written.")]
        faults += [
            Fault(path=path, text=f"{path} was not written.", in_test=path in job.tests)
            for path in job.sources + job.tests
            if path not in state.files
        ]
        unchanged = not self.run.turns[-1].data.get("files")
        attempts.faults, attempts.reviewed = faults, False
        if faults:
            attempts.tried.append(" ".join(memory.gist(fault) for fault in faults[:3]))
            repeats = attempts.tried.count(attempts.tried[-1])
            attempts.stuck = repeats >= _SAME_FAILURE_LIMIT or (repeats > 1 and unchanged and attempts.count > 2)
        if job.doubtful and len(faults) == 1:
            _compare_versions(state, job, faults[0])
        regressions = sum(fault.path in guarded or not fault.path for fault in faults)
        own = [verdict.passed.get(path, 0) for path in (job.examples_path, job.test_path)]
        score = [-regressions, not faults, any(path in state.files for path in job.sources), *own]
        score += (
            [state.files[job.sources[0]] in attempts.wrong_results.values()] if job.function and job.sources else []
        )
        if score > attempts.best_score or not faults:
            attempts.best_turn, attempts.best_score = len(self.run.turns) + 1, score
        return faults

    def _go_back(self, state: State, turn: int) -> None:
        earlier = state_after(self.run, turn)
        state.files, state.verdict, state.corrections = earlier.files, earlier.verdict, earlier.corrections

    def close_job(self, state: State, job: Job) -> list[Block]:
        attempts = state.attempts
        note = ""
        if attempts.best_score and attempts.best_score[0] < 0 and state.current:
            self._go_back(state, _first_turn(self.run, state.current) - 1)
            note = " Every version broke earlier work, so none is kept."
        elif attempts.best_turn and state_after(self.run, attempts.best_turn).files != state.files:
            self._go_back(state, attempts.best_turn)
            note = f" Its best version, from turn {attempts.best_turn}, is kept."
        state.current, state.attempts = state.current + 1, Attempts()
        faults = state.verdict.of([*job.tests, *job.judged_by])
        is_waiting = state.job and faults and all(each.is_unbuilt for each in faults) and not attempts.faults
        said = "has tests that wait for a later stub" if is_waiting else f"is {state.status_of(job)}"
        return [Paragraph([strong(job.id), f" {said}.{note}"])]


def _compare_versions(state: State, job: Job, fault: Fault) -> None:
    """Two different versions with the same result outweigh an example that a model worked out."""
    attempts, module = state.attempts, state.files[job.sources[0]]
    result = "" if attempts.saw_a_result else stubs.wrong_result(fault)
    if result not in _NO_RESULTS and attempts.wrong_results.setdefault(result, module) != module:
        attempts.stuck = True
        state.notes.append(
            f"Two versions of {job.function}, written apart, both give {result} for the example in "
            f"{job.examples_path}. The example may be wrong: check it, and correct it with `revise`."
        )


def _first_turn(run: Run, job: int) -> int:
    """The number of the first turn spent on a job."""
    opened = [turn.number for turn in run.turns if turn.data.get("state", {}).get("current") == job]
    return (opened[0] if opened else 1) + 1
