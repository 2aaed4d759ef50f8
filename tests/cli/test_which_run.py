"""Commands take the file, the run and the idea that the user meant."""

import io
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from planroom.errors import UsageError
from planroom.runs.folders import could_be_path
from planroom.ui import keyboard
from planroom.ui.keyboard import DEFAULT_IDEA, read_idea
from tests.support.command import ROOT, edit_plan, record
from tests.support.plans import saved
from tests.support.replies import FAULTS, rejection


@pytest.fixture
def server(queue):
    return queue


@pytest.mark.parametrize("name", ["plan.mine.json", "plan.json.bak", "events.json"])
def test_the_named_file_is_the_one_that_is_checked(plan, planroom, name):
    path = saved(plan, Path("plans/x")) / name
    assert planroom("check", path).code == 2
    path.write_text("{")
    assert f"{path} is not valid JSON" in planroom("check", path).err
    plan.tasks[0].depends_on = ["T009"]
    path.write_text(plan.model_dump_json())
    result = planroom("check", path, "--json")
    assert (result.code, result.json["run"]) == (3, str(path))
    assert "needs a run" in planroom("revise", path, "--undo").err


def test_a_missing_plan_json_does_not_pass(plan, planroom):
    (saved(plan, Path("run")) / "plan.json").unlink()
    assert planroom("check", "run/plan.json").code == 2
    assert planroom("check", "run").out.startswith("run/events.jsonl: 0 errors")


def test_the_latest_is_the_plan_last_made_or_changed_from_this_folder(server, planroom, monkeypatch):
    def latest():
        return planroom("show", "--json").json["run"]

    planroom("plan", "A timer")
    planroom("revise", "use PostgreSQL")
    older = record("plans/a-timer").plan
    planroom("plan", "A clock", "--out", "elsewhere")
    result = planroom("revise", "--undo")
    assert (result.code, record("plans/a-timer").plan) == (2, older)
    assert "elsewhere has no earlier version" in result.err
    for only_looks in (("resume", "a-timer"), ("revise", "a-timer", "--undo", "--dry-run"), ("check", "a-timer")):
        assert (planroom(*only_looks).code, latest()) == (0, "elsewhere")
    assert (planroom("revise", "a-timer", "--undo").code, latest()) == (0, "plans/a-timer")
    planroom("revise", "elsewhere", "use PostgreSQL")
    shutil.rmtree("elsewhere")
    assert latest() == "plans/a-timer"
    monkeypatch.chdir("plans")
    assert planroom("show").code == 2


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "check",
        "resume",
        "rewind 6",
        "revise --undo",
        "chat",
        "export --to agents",
        "scaffold --out x",
        "verify",
    ],
)
def test_every_command_says_which_run_it_took(server, plan, planroom, command):
    saved(plan, Path("plans/notes"))
    name, *rest = command.split()
    assert "Using the latest plan: plans/notes\n" in planroom(name, *rest).err
    assert "Using the plan: plans/notes\n" in planroom(name, "notes", *rest).err


@pytest.mark.parametrize("damage", ["none", "at the end", "throughout"])
def test_a_chat_is_never_the_latest(server, plan, planroom, damage):
    os.utime(saved(plan, Path("plans/notes")) / "events.jsonl", (1, 1))
    journal = Path(planroom("chat", "Why so?", "--with", "pm", "--json").json["run"], "events.jsonl")
    if damage != "none":
        journal.write_text(journal.read_text() * (damage == "at the end") + "nonsense\n")
    for command in (("show",), ("resume",), ("export", "--to", "agents")):
        result = planroom(*command, "--json")
        assert (result.code, result.json["run"]) == (0, "plans/notes")


def test_a_damaged_plan_is_not_passed_over_for_an_older_one(plan, planroom):
    os.utime(saved(plan, Path("plans/older")) / "events.jsonl", (1, 1))
    (saved(plan, Path("plans/newer")) / "events.jsonl").write_text("nonsense\n")
    result = planroom("export", "--to", "agents")
    assert (result.code, "plans/newer/events.jsonl: line 1 is damaged" in result.err) == (2, True)


@pytest.mark.parametrize("command", ["revise", "chat"])
@pytest.mark.parametrize("path", ["My Plans/kite", "My Plans/kite/plan.json", "plans/my kite", "./my kite", "Old Runs"])
def test_a_missing_run_is_not_taken_for_words(server, plan, planroom, command, path):
    saved(plan, Path("plans/notes"))
    Path("Old Runs").mkdir()
    result = planroom(command, path)
    assert (result.code, server.calls) == (2, [])
    assert f"{path} is not a run" in result.err


@pytest.mark.parametrize(
    "words",
    ["use Go", "add GET /health", "add import/export of CSV", "let users sign in with Google/GitHub", "x " * 9999],
)
def test_words_are_not_taken_for_a_path(words):
    assert not could_be_path(words)


def test_list_and_show_agree_after_an_edit(plan, planroom):
    saved(plan, Path("plans/notes"))
    edit_plan(lambda data: data.update(title="Jotter"), "plans/notes/plan.json")
    shown = [planroom("show", *view, "--json").json["status"] for view in ((), ("--turns",), ("--trace",))]
    assert [planroom("list", "--json").json["runs"][0]["status"], *shown] == ["needs_attention"] * 4
    assert "it has 1 open finding" in planroom("check").err


@pytest.mark.parametrize("also", [{}, {"findings": []}, {"findings": [], "reviews": []}])
def test_a_plan_file_is_not_approved_by_its_status_alone(server, planroom, also):
    server.always(FAULTS, rejection())
    assert planroom("--out", "run").code == 3
    shutil.copy("run/plan.json", "team.json")
    edit_plan(lambda data: data.update(status="approved", **also), "team.json")
    result = planroom("export", "team.json", "--to", "agents", "--json")
    assert (result.json["status"], "not approved: it has 1 open finding" in result.err) == ("needs_attention", True)


@pytest.fixture
def pipe(monkeypatch):
    """The end at which the test writes Planroom's input."""
    monkeypatch.setattr(keyboard, "_PIPE_PATIENCE", 0.01)
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "wb", buffering=0) as end:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield end


def test_a_slow_pipe_is_waited_for_and_read_to_its_end(pipe, monkeypatch):
    told = threading.Event()

    def write_once_told():
        if told.wait(30):
            pipe.write(b"A late ")
            pipe.write(b"idea")
        pipe.close()

    class Stderr(io.StringIO):
        def write(self, text):
            if text.startswith("Waiting for the idea on standard input"):
                told.set()

    monkeypatch.setattr(sys, "stderr", Stderr())
    threading.Thread(target=write_once_told, daemon=True).start()
    assert read_idea(None, None) == "A late idea"


def test_make_plan_never_waits_and_takes_no_half_idea(pipe, env):
    recipe = subprocess.check_output(["make", "-nf", ROOT / "Makefile", "-o", ".venv/.run", "plan"], text=True)
    env(**dict(word.split("=") for word in recipe.split() if "=" in word))
    assert read_idea(None, None) == DEFAULT_IDEA
    pipe.write(b"Half an")
    with pytest.raises(UsageError, match="has not ended"):
        read_idea(None, None)
    pipe.write(b"A timer")
    pipe.close()
    assert read_idea(None, None) == "A timer"


@pytest.mark.parametrize(
    "command",
    [
        ("plan", ""),
        (" ",),
        ("brief", ""),
        ("plan", "-"),
        ("revise", "run", ""),
        ("chat", "run", ""),
    ],
)
def test_an_empty_argument_is_refused(server, plan, planroom, command):
    saved(plan, Path("run"))
    result = planroom(*command)
    assert (result.code, server.calls, "is empty" in result.err) == (2, [], True)
