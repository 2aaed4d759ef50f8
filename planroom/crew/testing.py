"""Runs real pytest in the sandbox, and judges whether a pass means anything."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from planroom.crew import sandbox, source
from planroom.crew.packages import Environment
from planroom.spec.base import Line, Multiline

TEST_SECONDS, _SECONDS_FOR_A_SCENARIO = 60, 1
_NOT_BUILT = "Skipped: Not built: "
_REPORT_BYTES = 5_000_000
_START_PYTEST = "import sys, pytest; sys.path.append('.probe'); sys.exit(pytest.main())"


class Result(BaseModel):
    id: Line
    outcome: Line
    exercises: bool = False
    asserted: list[int] = []  # the lines of its assert statements that held
    lines: list[int] = []  # those of its own file that ran
    detail: Multiline = ""

    @property
    def path(self) -> str:
        return self.id.partition("::")[0]


class Fault(BaseModel):
    """A reason why the files do not pass. With `in_test`, the test is at fault, whatever the code does."""

    path: str
    text: str
    in_test: bool = False
    is_unbuilt: bool = False  # it needs a stub that is not written yet


class Verdict(BaseModel):
    passed: dict[str, int] = {}  # sound tests that passed, by file
    faults: list[Fault] = []

    def of(self, paths: list[str]) -> list[Fault]:
        return [fault for fault in self.faults if not fault.path or fault.path in paths]

    @property
    def ok(self) -> bool:
        return bool(self.passed) and not self.faults


def run_tests(
    files: dict[str, str], environment: Environment, kind: sandbox.Kind, *, trusted: Collection[str]
) -> Verdict:
    """The tests run on a copy that is then thrown away, so they can change nothing in the workspace.

    The `trusted` files come from templates. Their tests skip what is unwritten, which is a fault, and what is in words.
    """
    with tempfile.TemporaryDirectory(prefix="planroom-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, "utf-8")
        (folder / ".probe").mkdir()
        shutil.copy(Path(__file__).with_name("pytest_plugin.py"), folder / ".probe" / "planroom_probe.py")
        options = [
            "-q",
            "--tb=short",
            "-p",
            "planroom_probe",
            "-p",
            "no:cacheprovider",
            "-o",
            "enable_assertion_pass_hook=true",
        ]
        command = [str(environment.python), "-I", "-c", _START_PYTEST, *options]
        scenarios = sum(files[path].count("\ndef test_") for path in trusted)
        seconds = TEST_SECONDS + _SECONDS_FOR_A_SCENARIO * scenarios
        outcome = sandbox.run(kind, command, folder, readable=[environment.folder], seconds=seconds)
        results = _read_report(folder / ".report.json")

    def local(text: str) -> str:
        return re.sub(
            r"0x[0-9a-f]{6,}", "0x…", text.replace(f"{folder}/", "").replace(f"{environment.folder}/", ".venv/")
        )

    verdict = Verdict(
        faults=[
            Fault(path=path, text=f"{path}: {name}() has no real body.")
            for path, code in files.items()
            if path.endswith(".py") and not source.is_test(path) and path not in trusted
            for name in source.placeholders(code)
        ]
    )
    for result in results or []:
        if result.path in trusted and result.outcome == "skipped":
            if stub := result.detail.partition(_NOT_BUILT)[2].rstrip("')\""):
                text = f"{result.id} needs {stub}, which is not written."
                verdict.faults.append(Fault(path=result.path, text=text, is_unbuilt=True))
        elif not (result.path in trusted and result.outcome == "passed") and (fault := _fault(result, files)):
            verdict.faults.append(fault.model_copy(update={"text": local(fault.text)}))
        else:
            verdict.passed[result.path] = verdict.passed.get(result.path, 0) + 1
    failed = any(result.outcome == "failed" for result in results or [])
    if results is None or outcome.stopped or (outcome.code not in (0, 5) and not failed):
        verdict.faults.append(
            Fault(path="", text=f"pytest did not finish. {outcome.stopped}\n{local(outcome.output[-1500:])}".strip())
        )
    else:
        verdict.faults += _not_collected(files, results)
    return verdict


def _read_report(path: Path) -> list[Result] | None:
    # The code under test could have put a link or a pipe here.
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _REPORT_BYTES:
        return None
    try:
        return TypeAdapter(list[Result]).validate_json(path.read_bytes())
    except ValidationError:
        return None


def _not_collected(files: dict[str, str], results: list[Result]) -> list[Fault]:
    collected = {result.path for result in results}
    missing = [path for path in files if path.startswith("tests/test_") and path not in collected]
    faults = [Fault(path=path, text=f"{path} has no test that pytest collects.", in_test=True) for path in missing]
    ran = {result.id.partition("[")[0] for result in results}
    for path in sorted((collected & files.keys()) - ran):  # a file's own ID is there only if it could not be imported
        for name, written in Counter(source.test_ids(files[path])).items():
            if written > 1 or f"{path}::{name}" not in ran:
                why = "is hidden by a second test of that name" if written > 1 else "is never run by pytest"
                faults.append(Fault(path=path, text=f"{path}::{name} {why}.", in_test=True))
    return faults


def _fault(result: Result, files: dict[str, str]) -> Fault | None:
    if result.outcome == "failed":
        places = re.findall(r"(?m)^(\S+\.py):\d+: in ", result.detail)
        # A name that the test itself lacks is the test's mistake.
        own_mistake = re.search(r"fixture '\w+' not found", result.detail) or (
            places[-1:] == [result.path] and re.search("NameError|ModuleNotFoundError", result.detail)
        )
        return Fault(path=result.path, text=f"{result.id} failed:\n{result.detail}", in_test=bool(own_mistake))
    test = source.test_functions(files.get(result.path, "")).get(result.id.partition("[")[0].rpartition("::")[2])
    by_statement, by_call = source.assertions(test) if test else ([], [])
    idle = [line for line in by_statement if line not in result.asserted]
    idle += [line for line in by_call if line not in result.lines]
    if result.outcome != "passed":
        problem = "was skipped"
    elif len(idle) == len(by_statement) + len(by_call):
        problem = "asserts nothing"
    elif idle:
        problem = f"has an assertion on line {idle[0]} that never ran, or whose failure was swallowed"
    elif not result.exercises:
        problem = "never calls the project's code"
    else:
        return None
    return Fault(path=result.path, text=f"{result.id} {problem}.", in_test=True)
