import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest

from planroom.runs.run import Run
from planroom.text import as_argument
from planroom.ui.web import create_app
from tests.support.command import MAIN, ROOT, record

JOURNAL = Path("run/events.jsonl")


def line_of_turn(lines, number):
    return next(place for place, line in enumerate(lines) if json.loads(line).get("number") == number)


def test_a_journal_that_lost_a_turn_is_refused_and_the_cure_works(planned, planroom):
    whole, lines = record().plan, JOURNAL.read_text().splitlines(keepends=True)
    del lines[line_of_turn(lines, 2)]
    JOURNAL.write_text("".join(lines))
    result, place = planroom("resume", "run"), line_of_turn(lines, 3)
    assert (result.code, planned.calls) == (2, [])
    assert f"line {place + 1} holds turn 3, where turn 2 belongs" in result.err
    JOURNAL.write_text("".join(lines[:place]))
    assert planroom("resume", "run").code == 0
    assert "edit" not in [turn.kind for turn in record().turns]
    assert record().plan == whole


@pytest.mark.parametrize("change", [{"at": 1e300}, {"at": -1e18}, {"patch": {"fields": {"status": 3}}}])
def test_one_odd_run_breaks_no_listing(planned, planroom, change):
    lines = JOURNAL.read_text().splitlines()
    last = line_of_turn(lines, 6)
    odd = [*lines[:last], json.dumps(json.loads(lines[last]) | change)]
    for name, own in (("odd", odd), (os.fsdecode(b"caf\xe9"), lines)):
        Path("plans", name).mkdir(parents=True)
        Path("plans", name, JOURNAL.name).write_text("\n".join(own) + "\n")
    assert sorted(run["status"] for run in planroom("list", "--json").json["runs"]) == ["approved", "unreadable"]
    with httpx.Client(transport=httpx.WSGITransport(create_app(Path("plans"))), base_url="http://localhost") as site:
        assert "unreadable" in site.get("/").raise_for_status().text
        assert site.get("/runs/caf/plan").is_success


def test_list_and_export_know_that_a_run_is_under_way(planned, planroom):
    lines = JOURNAL.read_text().splitlines(keepends=True)
    Path("plans/busy").mkdir(parents=True)
    Path("plans/busy", JOURNAL.name).write_text("".join(lines[: line_of_turn(lines, 3)]))
    with Run.open(Path("plans/busy")):
        assert "running" in planroom("list").out
        assert "still under way" in planroom("export", "busy", "--to", "agents").err
    assert planroom("list", "--json").json["runs"][0]["running"] is False
    assert "`resume` it first" in planroom("export", "busy", "--to", "agents").err


@pytest.mark.processes
def test_check_keeps_its_exit_code_when_nobody_reads(planned):
    Path("run/spec.py").write_text("import os\nos.remove(1)\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*MAIN, "check", "run"], stdout=writer, check=False).returncode == 3
    os.close(writer)
    assert subprocess.run([*MAIN, "check", "run"], preexec_fn=lambda: os.close(1), check=False).returncode == 3


def test_a_command_is_quoted_for_cmd_on_windows(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert [*map(as_argument, (r"plans\timer", r"my plans\a&b"))] == [r"plans\timer", r'"my plans\a&b"']


def test_make_names_an_old_python_before_it_makes_anything():
    Path("requirements.txt").touch()
    done = subprocess.run(
        ["make", "-f", ROOT / "Makefile", "PYTHON=false"], capture_output=True, text=True, check=False
    )
    assert ("needs Python 3.11" in done.stderr, Path(".venv").exists()) == (True, False)
