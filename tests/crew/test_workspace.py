"""A resumed build writes only in its own workspace, and commits only its own files."""

import json
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest

from planroom.crew.packages import Environment
from planroom.errors import ServerError, UsageError
from tests.crew.test_building import CODE, SOURCE, fenced
from tests.support.command import ROOT
from tests.support.contracts import converter_plan
from tests.support.projects import write_plan

REQUEST = "Add two numbers: add(1, 2) == 3"


@pytest.fixture(autouse=True)
def stop_at_the_tests(monkeypatch, server):
    """Every build here stops once it has written its code, and runs none."""

    def stop(runner, state):
        raise ServerError("Stopped at the tests.")

    monkeypatch.setattr("planroom.crew.runner.Runner.test", stop)
    monkeypatch.setattr("planroom.crew.crew.Environment", WithoutPython)
    server.always(SOURCE, fenced(CODE))


class WithoutPython(Environment):
    def create(self, **_):
        return False


@pytest.fixture
def work(planroom):
    def run(project, *arguments):
        Path(project).mkdir(exist_ok=True)
        with chdir(project):
            result = planroom(*arguments, "--no-sandbox")
        assert "Stopped at the tests." in result.err, result.err
        return result

    return run


@pytest.fixture(params=["with a claim", "from an earlier release"])
def interrupt(request, work):
    def run(out="work", project="first", what=REQUEST):
        work(project, "build", what, "--out", out)
        if request.param == "from an earlier release":
            Path(project, out, ".git/planroom-build.json").unlink()
            [journal] = Path(project).glob("plans/*/events.jsonl")
            start, rest = journal.read_text().split("\n", 1)
            start = json.loads(start)
            del start["options"]["workspace_from_project"]
            journal.write_text(f"{json.dumps(start)}\n{rest}")

    return run


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True)


def resumptions(folder):
    return git(folder, "log", "--format=%s").count("Resume the build")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_users_files_are_kept_and_never_committed(work):
    work(".", "build", REQUEST, "--out", "work")
    ignored = Path("work/.gitignore").read_text() + ".env\n"
    mine = {".gitignore": ignored, ".env": "SECRET", "unignored.pem": "SECRET", "staged.pem": "SECRET"}
    for name, text in (mine | {"add.py": "# My edit\n"}).items():
        Path("work", name).write_text(text)
    git("work", "add", "staged.pem")
    work(".", "resume")
    assert {name: Path("work", name).read_text() for name in mine} == mine
    history = git("work", "log", "--all", "--patch")
    assert ("SECRET" in history, "# My edit" in history, Path("work/add.py").read_text()) == (False, True, CODE)
    assert git("work", "status", "--porcelain") == "A  staged.pem\n?? unignored.pem\n"


def test_a_copied_project_resumes_in_its_own_workspace(interrupt, work):
    interrupt("deep/work")
    shutil.copytree("first", "copy")
    before = contents("first")
    [run] = Path("copy/plans").iterdir()
    work("copy", "resume")
    work("first", "resume", ".." / run)
    assert (resumptions("copy/deep/work"), contents("first"), Path("copy/builds").exists()) == (2, before, False)


def test_a_copied_run_leaves_the_originals_workspace_alone(interrupt, work):
    interrupt()
    shutil.copytree("first/plans", "copy/plans")
    before = contents("first")
    assert "written anew" in work("copy", "resume").err
    assert (contents("first"), [path.read_text() for path in Path("copy").rglob("add.py")]) == (before, [CODE])


def test_a_workspace_beside_the_project_follows_a_move_and_not_a_copy(interrupt, work):
    interrupt("../work")
    Path("first").rename("moved")
    work("moved", "resume")
    shutil.copytree("moved", "copy")
    work("copy", "resume")
    assert (resumptions("work"), resumptions("copy/builds/work")) == (1, 1)


@pytest.mark.parametrize("there_now", ["files", "a repository", "another build"])
def test_other_files_in_its_place_are_not_touched(server, interrupt, work, there_now):
    interrupt()
    shutil.rmtree("first/work")
    if there_now == "another build":
        interrupt("../first/work", "second", "Add twice: add(2, 2) == 4")
    Path("first/work/.venv").mkdir(parents=True)
    for name in ("README.md", ".venv/mine"):
        Path("first/work", name).write_text("Mine")
    if there_now == "a repository":
        git("first/work", "init", "--quiet")
    before = contents("first/work")
    assert ["written anew" in work("first", "resume").err for _ in range(2)] == [True, False]
    assert (contents("first/work"), resumptions("first/builds/work")) == (before, 2)


@pytest.mark.parametrize(
    ("saved", "used"), [("work", "work"), ("used", "builds/used"), ("../outside", "builds/outside")]
)
def test_a_format_1_build_is_written_anew_inside_the_project(work, saved, used):
    lines = (ROOT / "tests/runs/format-1/build/events.jsonl").read_text().splitlines(keepends=True)[:8]
    for folder in ("project/run", "project/used"):
        Path(folder).mkdir(parents=True)
    Path("project/run/events.jsonl").write_text("".join(lines).replace('"work"', json.dumps(saved), 1))
    Path("project/used/README.md").write_text("Mine")
    work("project", "resume", "run")
    assert (list(Path().rglob("add.py")), Path("project/used/README.md").read_text()) == (
        [Path("project", used, "add.py")],
        "Mine",
    )


def test_a_venv_that_the_build_did_not_begin_is_not_emptied():
    Path(".venv").mkdir()
    Path(".venv/mine").touch()
    with pytest.raises(UsageError, match="Move it away"):
        Environment(Path.cwd()).create()
    assert Path(".venv/mine").exists()
    Path(".venv/.begun").touch()
    assert (Environment(Path.cwd()).create(), Path(".venv/mine").exists()) == (True, False)


def test_a_bare_plan_is_built_as_a_plan(server, work):
    Path("My Plans").mkdir()
    Path(write_plan(converter_plan())).rename("My Plans/plan.json")
    work(".", "build", "My Plans/plan.json")
    assert ("def to_km" in "".join(map(Path.read_text, Path("builds/room-desk").rglob("*.py"))), server.calls) == (
        True,
        [],
    )


@pytest.mark.parametrize("name", ["My Plans/plan.json", "My Plans/kite", "No Plans/plan.json", "My Plans", "My Plans/"])
def test_a_path_is_never_built_as_a_request(server, planroom, name):
    Path("My Plans").mkdir()
    result = planroom("build", name, "--no-sandbox")
    assert (result.code, "is not a run" in result.err, server.calls, Path("plans").exists()) == (2, True, [], False)


def test_a_request_may_hold_a_slash(work):
    work(".", "build", "Add speeds in km/h: add(1, 2) == 3", "--out", "work")
    assert Path("work/add.py").read_text() == CODE
