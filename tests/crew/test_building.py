import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from planroom.crew import sandbox
from planroom.llm.budget import estimate
from planroom.plan.items import Codebase, Package, Technology
from planroom.runs.events import Routed
from tests.support.command import record, speakers
from tests.support.plans import saved
from tests.support.script import Act

pytestmark = pytest.mark.processes

CODE = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a - b\n"
TESTS = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
SOURCE, TESTING, PLANNER, CRITIC = "the whole of", "Write tests/test_", "You are the Planner", "You are the Critic"
RUN = "plans/build-add-two-numbers"
GOOD_TEST = "def test_a():\n    assert add(1, 1) == 2\n"


def fenced(code, label="python"):
    return f"Here it is:\n```{label}\n{code}```\n"


def critique(verdict, problem="It subtracts."):
    return {"verdict": verdict, "problems": [{"problem": problem, "fix": "Add."}]}


def git(*arguments):
    return subprocess.check_output(["git", "-C", "work", *arguments], text=True)


@pytest.fixture
def plan(plan):
    """One that the templates do not fit."""
    plan.add(Technology, name="Flask")
    return plan


@pytest.fixture
def build(server, planroom):
    """Builds with the given versions of the code and of the tests. The last of each is repeated."""
    # With no sandbox on this machine, the team's work can still be tested: all of its code is scripted here.
    flags = [] if sandbox.find_sandbox() else ["--no-sandbox"]

    def run(*arguments, code=(CODE,), tests=(TESTS,), refactored="No.", what="add two numbers"):
        server.always("You are the Refactorer", refactored)
        for marker, versions in ((TESTING, tests), (SOURCE, code)):
            server.on(marker, *map(fenced, versions[:-1]))
            server.always(marker, fenced(versions[-1]))
        return planroom("build", what, "--out", "work", "--json", *flags, *arguments)

    run.flags = flags
    return run


def test_a_request_becomes_a_tested_repository(server, build):
    result = build(refactored=fenced(f'"""Sums."""\n{CODE}'))
    assert (result.code, result.json["status"], result.json["tasks"]) == (0, "passing", {"T001": "passing"})
    assert " ".join(speakers(RUN)) == "user architect engineer test_runner critic test_runner refactorer test_runner"
    assert server.asked(PLANNER) == []
    tracked = [".gitignore", "README.md", "calc.py", "pytest.ini", "requirements.txt", "tests/test_t001.py"]
    assert (git("ls-files").split(), git("status", "--porcelain")) == (tracked, "")
    assert git("rev-list", "--count", "HEAD") == "8\n"
    assert Path("work/calc.py").read_text().startswith('"""Sums."""')
    assert "1 passed" in subprocess.check_output([".venv/bin/pytest"], cwd="work", text=True)


def test_a_plan_is_built_in_order_from_qas_cases(server, plan, build):
    plan.tasks.reverse()
    saved(plan, Path("run"))
    code = ("def save():\n    return 1\n", "def find():\n    return []\n")
    tests = ("def test_save():\n    assert save() == 1\n", "def test_find():\n    assert find() == ['milk']\n")
    result = build("--routing", "rules", what="run", code=code, tests=tests)
    assert (result.code, result.json["requirements"]) == (3, {"FR-001": "passing", "FR-002": "failing"})
    assert (server.asked("You are the Architect"), server.asked(PLANNER)) == ([], [])
    for words in ('create_note(title="Buy milk")', "a write that is killed half-way"):
        assert words in server.asked(TESTING)[-1].prompt
    first, second = (call.prompt for call in server.asked(SOURCE)[:2])
    for words in (plan.approach, "Flask", "Finder: Ranks notes.", "def search(", plan.decisions[0].answer):
        assert words in second
    assert plan.decisions[0].answer not in first
    assert "app.store: save()" in server.asked(SOURCE)[1].prompt
    by_hand = subprocess.run([".venv/bin/pytest"], cwd="work", capture_output=True, text=True, check=False)
    assert "1 failed, 1 passed" in by_hand.stdout


def test_a_task_that_breaks_earlier_work_is_not_kept(plan, build):
    plan.tasks[1].files = ["app/store.py"]
    saved(plan, Path("run"))
    code = ("def save():\n    return 1\n", "def find():\n    return 2\n")
    tests = ("def test_save():\n    assert save() == 1\n", "def test_find():\n    assert find() == 2\n")
    result = build("--attempts", "1", what="run", code=code, tests=tests)
    assert (result.code, result.json["tasks"]["T001"]) == (3, "passing")
    assert Path("work/app/store.py").read_text() == code[0]


def test_the_time_limit_leaves_tasks_not_built(plan, build, monkeypatch):
    saved(plan, Path("run"))
    monkeypatch.setattr("planroom.crew.crew.Crew._out_of_time", lambda crew, state: state.current > 0)
    result = build(what="run", code=["def save():\n    return 1\n"], tests=["def test_a():\n    assert save()\n"])
    assert (result.code, result.json["requirements"]) == (3, {"FR-001": "passing", "FR-002": "not built"})


def test_real_failure_output_goes_back_with_the_planners_choice(server, build):
    server.on(PLANNER, {"next_agent": "critic", "message": "Look.", "reason": "Unclear."})
    server.on(CRITIC, critique("code_is_wrong"))
    assert build(code=(WRONG, CODE)).code == 0
    assert server.asked(PLANNER)[0].schema["properties"]["next_agent"]["enum"] == ["engineer", "critic"]
    assert speakers(RUN)[2:6] == ["engineer", "test_runner", "critic", "engineer"]
    retry = server.asked(SOURCE)[1].prompt
    assert "assert -1 == 5" in retry
    assert "It subtracts." in retry


def test_after_unusable_answers_the_rules_take_over(server, build):
    server.always(PLANNER, {"next_agent": "refactorer", "message": "", "reason": ""})
    assert build(code=(WRONG, WRONG.replace("-", "*"), CODE)).code == 0
    assert len(server.asked(PLANNER)) == 2
    assert any("the rules take over" in route.reason for route in record(RUN).all(Routed))


def test_a_repeated_failure_ends_the_task_and_keeps_its_best_version(server, build):
    tests = f"{TESTS}\n\ndef test_zero():\n    assert add(2, 0) == 2\n"
    result = build("--attempts", "50", code=(WRONG, "def add(a, b):\n    return 99\n"), tests=[tests])
    assert (result.code, len(server.asked(SOURCE))) == (3, 3)
    assert Path("work/calc.py").read_text() == WRONG


@pytest.mark.parametrize(
    ("code", "tests", "words"),
    [
        (CODE, "x = 1\n", "tests/test_t001.py was not written"),
        (CODE, "def test_add():\n    add(1, 2)\n", "asserts nothing"),
        (CODE, "def test_add():\n    add(1, 2)\n    assert True\n", "asserts nothing"),
        (CODE, "def test_add():\n    for n in []:\n        assert add(n, 1)\n", "asserts nothing"),
        (
            CODE,
            "def test_add():\n    try:\n        assert add(1, 1) == 3\n    except Exception:\n        pass\n",
            "asserts nothing",
        ),
        (CODE, "def test_add():\n    x = 2\n    assert x == 2\n", "never calls the project's code"),
        (CODE, f"import pytest\n{TESTS}".replace("def ", "@pytest.mark.skip\ndef "), "was skipped"),
        (WRONG, f"import pytest\n{TESTS}".replace("def ", "@pytest.mark.xfail\ndef "), "was skipped"),
        (WRONG, f"{CODE}\n{TESTS.partition(chr(10))[2]}", "assert -1 == 5"),
        (f"{CODE}\ndef sub(a, b):\n    pass\n", TESTS, "sub() has no real body"),
        (CODE, f"def test_a():\n    assert add(1, 1) == 3\n{GOOD_TEST}", "is hidden by a second test of that name"),
        (CODE, f"class Sums:\n    def test_b(self):\n        assert add(1, 1) == 3\n{GOOD_TEST}", "is never run"),
        (CODE, f"{GOOD_TEST}    def test_b():\n        assert add(1, 1) == 3\n", "is never run"),
        (CODE, f"{GOOD_TEST}    with pytest.raises(Exception):\n        assert add(1, 1) == 3\n", "was swallowed"),
        (CODE, f"{GOOD_TEST}    if add(0, 0):\n        assert add(1, 1) == 3\n", "never ran"),
        (
            CODE,
            "def test_a():\n    if add(0, 0):\n        with pytest.raises(TypeError):\n            add()\n",
            "asserts nothing",
        ),
        (f"import os\nos._exit(0)\n{CODE}", TESTS, "pytest did not finish"),
    ],
)
def test_a_hollow_pass_is_no_success(build, code, tests, words):
    result = build("--attempts", "1", code=[code], tests=[tests])
    assert (result.code, result.json["status"]) == (3, "failing")
    assert words in result.err


def test_a_wrong_test_is_corrected_with_its_reason_but_never_deleted(server, build):
    server.always(PLANNER, {"next_agent": "critic", "message": "", "reason": "Unclear."})
    server.on(CRITIC, *[critique("test_is_wrong", "One and one make two.")] * 2)
    wrong = f"{TESTS}\n\ndef test_ones():\n    assert add(1, 1) == 3\n"
    result = build(tests=(wrong, TESTS, wrong.replace("== 3", "== 2")))
    assert result.code == 0
    assert "refused, because they leave out test_ones" in result.err
    assert "`tests/test_t001.py`: One and one make two." in Path(RUN, "report.md").read_text()


def test_a_refactoring_that_breaks_the_tests_is_undone(build):
    result = build(refactored=fenced(WRONG))
    assert (result.code, Path("work/calc.py").read_text()) == (0, CODE)
    assert "The refactoring was undone" in result.err


def test_the_users_examples_are_tests_that_no_model_can_change(server, build):
    request = 'Write this:\ndef add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """'
    result = build("--attempts", "1", what=request, code=[WRONG], tests=["def test_a():\n    assert add(1, 0) == 1\n"])
    assert (result.code, server.asked("You are the Architect")) == (3, [])
    assert "assert add(1, 2) == 3" in Path("work/tests/test_examples.py").read_text()


def test_the_examples_that_were_found_are_shown(build):
    result = build(what="A function add(a, b) for sums. add(1, 2) == 3 and add(0, 0) == 0, as usual.")
    assert "Your example: add(1, 2) == 3\nYour example: add(0, 0) == 0" in result.err


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("../../calc.py", "calc.py"),
        (".git/hooks/calc.py", "hooks/calc.py"),
        ("conftest.py", "app/fixtures.py"),
        ("json.py", "app/json.py"),
    ],
)
def test_a_models_path_stays_in_the_workspace(server, build, asked, written):
    server.on("Lay out", {"modules": [{"path": asked, "purpose": "Adds.", "functions": ["add"]}]})
    server.on(SOURCE, fenced(CODE, "python ../outside.py"))
    assert build().code == 0
    assert [path for path in git("ls-files").split() if path.endswith(".py")] == sorted([written, "tests/test_t001.py"])
    assert sorted(os.listdir()) == ["plans", "work"]


def test_a_build_resumes_and_never_writes_through_a_link(server, build, planroom):
    server.on(TESTING, *[Act(status=500, error="down")] * 4)
    assert f"resume {RUN}" in build().err
    Path("elsewhere").mkdir()
    Path("work/tests").symlink_to("../elsewhere")
    assert (planroom("resume", *build.flags).code, os.listdir("elsewhere")) == (2, [])
    Path("work/tests").unlink()
    assert planroom("resume", *build.flags).code == 0
    assert len([call for call in server.asked(SOURCE) if "Engineer" in call.prompt]) == 1


def test_a_long_build_fits_a_small_window(server, env, build):
    env(LLM_NUM_CTX=4096)
    versions = [f"def add(a, b):\n    raise ValueError('{n} ' + 'noise ' * 900)\n" for n in range(6)]
    assert build("--attempts", "7", "--routing", "rules", code=(*versions, CODE)).code == 0
    assert max(estimate(call.prompt) + call.options["num_predict"] for call in server.calls) <= 4096
    assert "ALREADY TRIED" in server.asked(SOURCE)[6].prompt


@pytest.mark.parametrize("agreed", [True, False])
def test_a_package_is_installed_only_when_agreed(env, build, agreed):
    with zipfile.ZipFile("tinysum-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tinysum.py", "total = sum\n")
        wheel.writestr("tinysum-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tinysum\nVersion: 1\n")
        wheel.writestr("tinysum-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tinysum-1.dist-info/RECORD", "")
    env(PIP_NO_INDEX=1, PIP_FIND_LINKS=Path.cwd())
    code = "import tinysum\n\ndef add(a, b):\n    return tinysum.total([a, b])\n"
    result = build("--attempts", "1", *["--yes"] * agreed, what="add with the tinysum library", code=[code])
    assert "The code needs tinysum." in result.err
    assert (result.code == 0, any(Path("work/.venv").rglob("tinysum.py"))) == (agreed, agreed)
    assert ("tinysum" in Path("work/requirements.txt").read_text()) == agreed


def test_an_invented_package_is_never_offered(server, build):
    result = build("--yes", code=(f"import quicksumz\n{CODE}", CODE))
    assert (result.code, "The code needs" in result.err) == (0, False)
    assert "Do not import quicksumz" in server.asked(SOURCE)[1].prompt


def test_what_cannot_be_built_is_refused_before_any_call(server, plan, planroom, monkeypatch):
    Path("used").mkdir()
    Path("used/mine.txt").touch()
    saved(plan.model_copy(update={"language": "Go"}), Path("run"))
    saved(plan.model_copy(update={"codebase": Codebase(packages=[Package()])}), Path("addition"))
    monkeypatch.setattr(sandbox, "find_sandbox", lambda: None)
    for arguments, words in (
        (["addition"], "changes existing code"),
        (["add two numbers", "--out", "used"], "has other files in it"),
        (["run"], "export run --to agents"),
        (["a parser in Rust"], "writes Python"),
        (["a board for go in Rust"], "asks for Rust"),
        (["add two numbers"], "--no-sandbox"),
    ):
        result = planroom("build", *arguments, "--json")
        assert (result.code, server.calls) == (2, [])
        assert words in json.loads(result.out)["error"]
