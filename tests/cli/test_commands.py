import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from planroom.plan.items import Requirement
from planroom.plan.parsing import plan_json
from planroom.ui.keyboard import DEFAULT_IDEA
from tests.support.command import MAIN, edit_plan, in_process_of_its_own, record
from tests.support.plans import saved

IDEA = "A café menu\n\n- Guests can see today’s dishes and prices"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_idea_file_in_any_encoding(queue, planroom, encoding):
    Path("idea.txt").write_bytes(IDEA.replace("\n", "\r\n").encode(encoding, "backslashreplace"))
    assert planroom("plan", "--file", "idea.txt", "--out", "run").code == 0
    assert record().plan.idea == IDEA


@pytest.mark.parametrize(("typed", "idea"), [(IDEA, IDEA), ("\n", DEFAULT_IDEA)])
@pytest.mark.processes
def test_piped_input_is_taken_whole_and_the_output_is_plain(server, typed, idea):
    result = in_process_of_its_own("--out", "run", "--interactive", typed=typed.encode())
    assert (result.code, result.out, record().plan.idea) == (0, "", idea)
    assert "\x1b" not in result.err
    for words in ("=== 2. PM ===", "tokens/s", "6 messages, 0 revisions.", "Tokens in", "Plan: run/plan.md"):
        assert words in result.err


@pytest.mark.parametrize(
    ("idea", "folder"),
    [
        ("../../etc/passwd 🚀 app", "etc-passwd-app"),
        ("家計簿アプリ", "家計簿アプリ"),
        ("CON", "con-plan"),
        ("x" * 300, "x" * 48),
    ],
)
def test_any_idea_gets_a_safe_folder(queue, planroom, idea, folder):
    assert planroom("plan", idea).code == 0
    assert os.listdir("plans") == [folder]


@pytest.mark.processes
def test_a_console_that_is_not_utf8_does_not_crash(server, env):
    env(PYTHONIOENCODING="ascii")
    assert in_process_of_its_own("plan", "家計簿 🚀 app").code == 0
    assert [in_process_of_its_own(command).code for command in ("list", "show")] == [0, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("build a todo app", "plan 'build a todo app'"),
        ("make me a game", "Put the idea in quotes: plan 'make me a game'"),
        ("lsit", "Did you mean list?"),
        ("plan --interactiv", "Did you mean --interactive?"),
        ("plan --file missing.txt", "Cannot read missing.txt"),
        ("plan --file binary", "binary is not text"),
        ("plan --file long", "the limit is 200,000"),
        ("plan --file huge", "larger than the limit"),
        ("plan ???", "has no words"),
        ("plan x --context nowhere", "--context nowhere is not a file or folder"),
        ("show", "There is no run in plans/ yet"),
        ("check nothing", "nothing is not a run"),
        ("export --to jira", "invalid choice"),
        ("config --env-file missing", "Cannot read missing"),
    ],
)
def test_bad_input_exits_2_with_the_cause(server, planroom, arguments, words):
    for name, data in (("binary", b"\x89PNG\0\0\0\x81"), ("long", b"word " * 50_000), ("huge", b"x" * 1_100_000)):
        Path(name).write_bytes(data)
    result = planroom(*arguments.split())
    assert (result.code, server.calls) == (2, [])
    assert words in result.err


def test_list_and_show_default_to_the_latest_run(server, planroom):
    Path("plans/broken").mkdir(parents=True)
    Path("plans/broken/events.jsonl").write_text("nonsense\n")
    planroom("plan", "A timer")
    planroom("plan", "A clock")
    rows = planroom("list", "--json").json["runs"]
    assert [(row["run"], row["status"]) for row in rows] == [
        ("plans/a-clock", "approved"),
        ("plans/a-timer", "approved"),
        ("plans/broken", "unreadable"),
    ]
    assert planroom("show", "a-timer").out == Path("plans/a-timer/plan.md").read_text()
    assert planroom("show").out == Path("plans/a-clock/plan.md").read_text()
    assert "# Turn 6: QA" in planroom("show", "--turns").out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_check_reads_plan_json(plan, planroom, encoding):
    saved(plan, Path("run"))
    assert planroom("check", "run").code == 0
    plan.add(Requirement, text="A user can print a note.")
    plan.title = "Café"
    text = plan_json(plan).replace("\n", "\r\n")
    Path("run/plan.json").write_bytes(text.encode(encoding, "backslashreplace"))  # as JSON escapes it
    result = planroom("check", "run", "--json")
    finding = {"rule": "no-task", "severity": "error", "item": "FR-003", "message": "It has no task."}
    assert result.code == 3
    assert finding | {"fix": "Give it a task.", "line": 0} in result.json["findings"]
    assert planroom("show", "run", "--json").json["plan"]["title"] == "Café"


@pytest.mark.parametrize("text", ["", "[]", '{"idea": 1}', "[" * 100_000, json.dumps({"idea": "x", "tasks": [{}]})])
def test_a_broken_plan_json_is_named(plan, planroom, text):
    (saved(plan, Path("run")) / "plan.json").write_text(text)
    result = planroom("check", "run")
    assert result.code == 2
    assert "run/plan.json" in result.err


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_loads_nothing_heavy(flag):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", MAIN[1], flag], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "planroom" in done.stdout
    assert "argparse" in loaded
    assert not loaded & {"autogen", "pydantic", "rich", "httpx"}


def test_a_bare_plan_file_is_checked_shown_and_exported(planned, planroom):
    Path("run/plan.json").rename("team.json")
    assert planroom("check", "team.json", "--json").json["status"] == "passed"
    assert planroom("show", "team.json", "--json").json["status"] == "approved"
    assert planroom("export", "team.json", "--to", "openapi").out.strip() == "exports/openapi/openapi.json"
    assert planroom("show", "team.json", "--turns").code == 2
    edit_plan(lambda data: data.update(spec=data["spec"].replace("due: date", "due: Day")), "team.json")
    result = planroom("check", "team.json")
    assert (result.code, result.out.startswith("spec.py:")) == (3, True)
    assert "export team.json --to spec" in result.err
    assert planroom("show", "team.json", "--json").json["status"] == "needs_attention"
    Path("team.json").write_text("{")
    assert "Only in a run's folder can you instead delete it" in planroom("check", "team.json").err
