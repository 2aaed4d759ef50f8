"""A pytest plugin that runs inside the sandbox. It reports each outcome, and whether the project's code ran."""

import json
import os
import sys
import threading
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest

_ROOT = os.getcwd() + os.sep
_tests: dict[str, dict[str, Any]] = {}
_current: dict[str, Any] = {}
_IS_FUNCTION = 1  # the flag that tells a function's code from a module's or a class's


def _detail(report: Any) -> str:
    """The end of a failure. Long lines are cut first, or one huge message would push out the error's name."""
    return "\n".join(line[:300] for line in report.longreprtext.splitlines())[-1500:]


def _watch_calls(frame: FrameType, event: str, _: object) -> None:
    path = frame.f_code.co_filename
    in_project = event == "call" and path.startswith(_ROOT) and not path.startswith(f"{_ROOT}tests{os.sep}")
    if in_project and frame.f_code.co_flags & _IS_FUNCTION and not path.startswith(f"{_ROOT}."):
        _current["exercises"] = True
        sys.setprofile(None)


def _watch_lines(frame: FrameType, event: str, _: object) -> Any:
    if not frame.f_code.co_filename.startswith(f"{_ROOT}tests{os.sep}"):
        return None
    if event == "line" and frame.f_lineno not in _current["lines"]:
        _current["lines"].append(frame.f_lineno)
    return _watch_lines


def _watch_processes(event: str, arguments: tuple[Any, ...]) -> None:
    """A test of a command-line program may run it as a child process."""
    if event == "subprocess.Popen" and not isinstance(arguments[1], str | bytes):
        for word in (str(word) for argument in arguments[1] for word in str(argument).split()):
            stem = word.removesuffix(".py").replace(".", os.sep)
            candidates = (
                os.path.join(_ROOT, base, stem + end) for base in ("", "src") for end in (".py", f"{os.sep}__main__.py")
            )
            if any(map(os.path.isfile, candidates)) and not word.startswith("tests"):
                _current["exercises"] = True


sys.addaudithook(_watch_processes)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    global _current
    _current = _tests[item.nodeid] = {
        "id": item.nodeid,
        "outcome": "not run",
        "exercises": False,
        "asserted": [],
        "lines": [],
        "detail": "",
    }
    if not item.nodeid.startswith("tests/generated/"):  # no model wrote those, and watching is slow
        threading.setprofile(_watch_calls)
        sys.setprofile(_watch_calls)
        sys.settrace(_watch_lines)
    try:
        return (yield)
    finally:
        sys.settrace(None)
        sys.setprofile(None)
        threading.setprofile(None)


def pytest_assertion_pass(lineno: int) -> None:
    if lineno not in _current["asserted"]:
        _current["asserted"].append(lineno)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if _current["outcome"] in ("not run", "passed") and (report.when == "call" or not report.passed):
        _current.update(outcome="skipped" if hasattr(report, "wasxfail") else report.outcome, detail=_detail(report))


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        _tests[report.nodeid] = {"id": report.nodeid, "outcome": report.outcome, "detail": _detail(report)}


def pytest_sessionfinish() -> None:
    with open(os.path.join(_ROOT, ".report.json"), "w") as report:
        json.dump(list(_tests.values()), report)
