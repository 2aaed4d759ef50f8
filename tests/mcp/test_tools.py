import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from planroom.mcp import jobs, reading
from planroom.runs.user_state import remember
from tests.support.plans import NOTES_SPEC, good_plan, hostile_plan, plan_around, saved

SPEC = '''"""Miles"""

@command("to-km")
def to_km(*, miles: float) -> float: ...

@command("to-miles")
def to_miles(*, km: float) -> float: ...

def test_ten_miles():
    assert to_km(miles=10) == 16

def test_sixteen_km():
    assert to_miles(km=16) == 10
'''
AT_THE_END = "Now `verify` the whole plan, and try any tests in words that you put off."
COMMAND = ["--command", shlex.join([sys.executable, "-S", "tool.py"])]
OF_A_RUN = {
    **{name: {} for name in ("plan_status", "resume_plan", "read_plan", "read_spec", "check", "next_task", "verify")},
    "revise": {"drop": ["FR-001"]},
    "read_task": {"id": "T001"},
    "set_task_status": {"id": "T001", "status": "done"},
}


@pytest.fixture
def run(plan):
    return saved(plan, Path("plans/notes"))


def write_tool(to_km):
    Path("tool.py").write_text(f"import sys\nprint(float(sys.argv[3]) * ({to_km} if 'to-km' in sys.argv else 0.625))")


def test_tasks_come_in_order_until_all_are_done(run, connect, planroom):
    agent = connect()
    assert agent.data("next_task")["task"] == planroom("next", "--json").json["task"]
    assert agent.text("next_task") == planroom("next").out.rstrip()
    assert agent.data("set_task_status", id="T001", status="done")["next_task"] == "T002"
    assert [task["status"] for task in agent.data("plan_status")["tasks"]] == ["done", "pending"]
    assert agent.data("next_task", run="notes")["task"]["id"] == "T002"
    agent.data("set_task_status", id="t002", status="done")
    assert (agent.data("next_task")["task"], agent.text("next_task")) == (None, f"2 of 2 tasks done. {AT_THE_END}")
    assert agent.data("read_task", id="T001")["task"]["status"] == "done"


def test_a_slip_is_named(run, connect):
    agent = connect()
    assert "Its tasks are T001, T002" in agent.refusal("set_task_status", id="T9", status="done")
    assert "'in_progress'" in agent.refusal("set_task_status", id="T001", status="started")
    assert "Did you mean notes?" in agent.refusal("next_task", run="note")
    assert "It has: Approach, To Confirm" in agent.refusal("read_plan", sections=["Nothing"])
    assert "empty" in agent.refusal("start_plan", idea=" ")
    shutil.rmtree("plans")
    assert "`start_plan`" in agent.refusal("next_task")


def test_the_plan_the_spec_and_the_manual_can_be_read(run, connect):
    agent = connect()
    overview = agent.text("read_plan")
    assert ("One process serves" in overview, "Do not build: mobile app" in overview) == (True, True)
    assert ("Write search" in overview, "Implementation Plan" in overview) == (False, True)
    assert "Write search" in agent.text("read_plan", sections=["implementation plan"])
    assert agent.text("read_spec") == good_plan().spec
    assert tuple(re.findall("(?m)^## (.+)", agent.text("read_manual"))) == reading.FOR_A_BUILDER
    assert ".md" not in agent.text("read_manual", page="verify")
    assert agent.data("list_plans")["runs"][0]["run"] == str(run)


def test_check_sees_an_edit_and_says_that_it_is_one(run, connect):
    agent = connect()
    assert agent.data("check")["status"] == "passed"
    (run / "spec.py").write_text(good_plan().spec.replace("keyword: str", "keyword: Word"))
    assert agent.data("check")["status"] == "failed"
    assert all(words in agent.text("check") for words in ("spec.py:", "`Word`", "edits that nobody has reviewed"))


def test_a_project_with_only_its_spec_can_be_read_but_has_no_tasks(connect):
    Path("spec.py").write_text(NOTES_SPEC)
    agent = connect()
    assert "GET /search" in agent.text("read_plan")
    assert "needs a run" in agent.refusal("next_task")


def test_a_terminal_escape_never_reaches_the_client(connect):
    saved(hostile_plan(), Path("plans/run"))
    agent = connect()
    assert "\x1b" not in agent.text("next_task") + agent.text("read_plan") + agent.text("plan_status")


def test_no_tool_reaches_outside_the_working_folder(plan, connect):
    outside = saved(plan, Path("outside")).resolve()
    before = {path: path.read_bytes() for path in outside.iterdir()}
    shutil.copytree(outside, "work/plans/half")
    Path("work/plans/half/spec.py").unlink()
    Path("work/plans/half/spec.py").symlink_to(outside / "spec.py")
    Path("work/plans/link").symlink_to(outside)
    agent = connect("--folder", "work", *COMMAND)
    remember("latest", Path.cwd(), "plan", value=str(outside))
    listed = agent.portal.call(agent.client.list_tools).tools
    assert {tool.name for tool in listed if "run" in tool.input_schema["properties"]} == set(OF_A_RUN)
    for tool, arguments in OF_A_RUN.items():
        for name in ("../outside", str(outside), "../outside/spec.py", "../missing", "link", "half", "a\0b"):
            assert "outside the working folder" in agent.refusal(tool, run=name, **arguments), (tool, name)
        assert "There is no plan" in agent.refusal(tool, **arguments)
    shutil.rmtree("plans")
    Path("plans").symlink_to(outside)
    assert "outside the working folder" in agent.refusal("start_plan", idea="A timer")
    assert {path: path.read_bytes() for path in outside.iterdir()} == before


def test_the_team_is_not_sent_to_a_context_outside(run, connect):
    journal = run / "events.jsonl"
    journal.write_text(journal.read_text().replace('"options": {}', '"options": {"context": [".."]}'))
    assert "--context outside" in connect().refusal("revise", change="Add tags")


def test_verify_is_listed_but_runs_nothing_that_the_user_did_not_give(run, connect):
    agent = connect()
    (tool,) = [tool for tool in agent.portal.call(agent.client.list_tools).tools if tool.name == "verify"]
    assert set(tool.input_schema["properties"]) == {"task", "only", "run"}
    assert "Ask the user" in agent.refusal("verify", command="touch ran", url="http://127.0.0.1:1")


def test_verify_imports_no_library_that_the_user_did_not_name(connect):
    saved(
        plan_around(f"{SPEC}\ndef half(n: int) -> int: ...\ndef test_half():\n    assert half(n=4) == 2"),
        Path("plans/a"),
    )
    Path("tool.py").write_text(f"if __name__ != '__main__': open({str(Path('imported').resolve())!r}, 'w')")
    result = connect(*COMMAND).data("verify", only=["test_half"])
    assert (result["status"], result["passed"], Path("imported").exists()) == ("failing", 0, False)


@pytest.mark.processes
def test_verify_tells_why_a_task_fails_and_can_outlast_a_call(connect, monkeypatch):
    saved(plan_around(SPEC), Path("plans/miles"))
    write_tool(1.7)
    agent = connect(*COMMAND)
    failed = agent.call("verify", only=["TC-"])
    assert [failed.structured_content[name] for name in ("status", "passed", "failed")] == ["failing", 1, 1]
    assert all(words in failed.content[0].text for words in ("TC-001 failing", "to_km(miles=10)", "the result is 17"))
    write_tool(1.6)
    with monkeypatch.context() as hurried:
        hurried.setattr(jobs, "PATIENCE_SECONDS", 0.01)
        assert agent.data("verify", task="T001")["status"] == "running"
    result = agent.data("verify", task="T001")
    assert "saw no later edit" in result["notes"][-1]
    assert "TC-002" not in str(result)
    assert [problem for problem in result["problems"] if problem["id"].startswith("TC")] == []
    assert result["passed"] >= 1


@pytest.mark.processes
def test_revise_keeps_the_statuses_and_a_refused_change_is_an_error(run, connect):
    agent = connect()
    agent.data("set_task_status", id="T001", status="done")
    assert "Nothing was changed" in agent.refusal("revise", drop=["--help"])
    result = agent.data("revise", drop=["FR-002"])
    assert (result["tasks"][0]["status"], result["total"]) == ("done", 1)
    assert any(line.startswith("FR-002 removed") for line in result["last_revision"])
