"""Where a build stands. It is the fold of the journal, and holds the team's memory."""

from typing import Any, Literal

from pydantic import BaseModel

from planroom.crew.source import is_written
from planroom.crew.testing import Fault, Verdict
from planroom.runs.record import Record

JobStatus = Literal["passing", "failing", "untested", "not built"]


class Job(BaseModel):
    """A task, as the coding team needs it."""

    id: str
    title: str
    detail: str = ""
    sources: list[str]
    test_path: str = ""  # the Engineer's tests; empty if it writes none
    examples_path: str = ""  # the user's own examples or the plan's scenarios, which nobody may change
    cases: list[str] = []
    requirements: dict[str, str] = {}
    decisions: list[str] = []
    operations: list[str] = []
    needs_tests: bool = True
    function: str = ""  # in a scaffold, the stub that is all there is to write
    written_with: dict[str, str] = {}  # the other stubs that its tests need, each with its file
    judged_by: list[str] = []  # the other test files of its task, which count only for its status
    changes_data: bool = False
    is_shown: bool = True  # a test of the spec shows whether its stub works
    doubtful: bool = False  # a model worked its example out, and may have been wrong

    @property
    def tests(self) -> list[str]:
        return [path for path in (self.test_path, self.examples_path) if path]

    @property
    def stubs(self) -> dict[str, str]:
        """Each with its file, in the order in which to write them."""
        return self.written_with | {self.function: self.sources[0]} if self.function and self.sources else {}


class Attempts(BaseModel):
    """The memory of the loop on one job."""

    count: int = 0
    faults: list[Fault] = []
    tried: list[str] = []  # how each version failed
    best_turn: int | None = None
    best_score: list[int] = []
    review: str = ""
    reviewed: bool = False  # since the last test run
    approved_once: bool = False  # the Critic has seen a passing version
    wrong_test: str = ""
    stuck: bool = False
    with_stubs: dict[str, str] = {}  # the modules before any version
    wrong_results: dict[str, str] = {}  # each result that differs from the example, with the module that gave it
    had_second_opinion: bool = False
    saw_a_result: bool = False  # the latest version was told an earlier one's, so it was not written apart


class Correction(BaseModel):
    path: str
    reason: str


class State(BaseModel):
    jobs: list[Job] = []
    scaffolded: bool = False
    current: int = 0
    attempts: Attempts = Attempts()
    verdict: Verdict = Verdict()  # of the files as they stand, unless `untested`
    untested: bool = False
    last_outputs: dict[str, str] = {}
    corrections: list[Correction] = []
    started: list[str] = []
    needs: list[str] = []  # the packages without which a scaffold cannot run
    packages: list[str] = []
    unavailable: list[str] = []
    refactored_from: int | None = None
    notes: list[str] = []
    test_seconds: float = 0
    files: dict[str, str] = {}

    @property
    def job(self) -> Job | None:
        return self.jobs[self.current] if self.current < len(self.jobs) else None

    @property
    def from_templates(self) -> set[str]:
        """The files that no model wrote whole."""
        own = {path for job in self.jobs if not job.function for path in (*job.sources, job.test_path)}
        return self.files.keys() - own if self.scaffolded else set()

    def status_of(self, job: Job) -> JobStatus:
        tests = [*job.tests, *job.judged_by]
        if job.sources and (job.id not in self.started or not any(path in self.files for path in job.sources)):
            return "not built"
        if job.needs_tests and not (job.sources or tests):
            return "not built"
        tested = not job.needs_tests or (tests and all(self.verdict.passed.get(path) for path in tests))
        written = all(path in self.files for path in job.sources)
        is_sound = not self.untested and not self.verdict.of(job.sources + tests)
        if written and is_sound and not job.is_shown:
            return (
                "untested" if all(is_written(self.files[path], name) for name, path in job.stubs.items()) else "failing"
            )
        return "passing" if tested and written and is_sound else "failing"

    @property
    def succeeded(self) -> bool:
        return self.verdict.ok and all(self.status_of(job) == "passing" for job in self.jobs)


def state_after(record: Record, turn: int | None = None) -> State:
    fields: dict[str, Any] = {}
    files: dict[str, str | None] = {}
    for each in record.turns[:turn]:
        fields |= each.data.get("state", {})
        files |= each.data.get("files", {})
    return State(**fields, files={path: text for path, text in files.items() if text is not None})


def difference(before: State, after: State) -> dict[str, Any]:
    """What a turn puts in the journal."""
    old, new = (state.model_dump(exclude={"files"}) for state in (before, after))
    files = {
        path: after.files.get(path)
        for path in before.files | after.files
        if before.files.get(path) != after.files.get(path)
    }
    return {"state": {name: value for name, value in new.items() if value != old[name]}, "files": files}
