"""The export, as Task Master itself reads it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.command import ROOT

pytestmark = pytest.mark.task_master
PROGRAM = ROOT / ".tools/task-master/node_modules/.bin/task-master"
TASKS = Path("out/.taskmaster/tasks/tasks.json")


@pytest.fixture
def tasks(planroom):
    assert planroom("export", ROOT / "docs/example/plan.json", "--to", "taskmaster", "--out", "out").code == 0
    Path("out/.taskmaster/config.json").write_text(json.dumps({"global": {"anonymousTelemetry": False}}))
    return json.loads(TASKS.read_text("utf-8"))["master"]["tasks"]


def task_master(*arguments):
    variables = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd()), "TASKMASTER_SKIP_AUTO_UPDATE": "1"}
    done = subprocess.run(
        [PROGRAM, *arguments], cwd="out", env=variables, capture_output=True, text=True, timeout=120, check=True
    )
    return done.stdout


def as_json(*arguments):
    printed = task_master(*arguments, "--format", "json")
    return json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]


def test_it_lists_every_task_and_starts_with_the_first(tasks):
    assert [task["title"] for task in as_json("list")["tasks"]] == [task["title"] for task in tasks]
    assert as_json("next")["task"]["title"] == tasks[0]["title"]


def test_it_finds_the_dependencies_valid_unless_one_is_broken(tasks):
    assert "All Dependencies Are Valid" in task_master("validate-dependencies")
    tasks[-1]["dependencies"] = [999]
    TASKS.write_text(json.dumps({"master": {"tasks": tasks}}))
    assert "All Dependencies Are Valid" not in task_master("validate-dependencies")


def test_its_progress_and_its_tags_outlast_a_second_export(tasks, planroom):
    task_master("set-status", "--id", "1", "--status", "done")
    task_master("add-tag", "mine", "--copy-from-current")
    plan = json.loads((ROOT / "docs/example/plan.json").read_text("utf-8"))
    plan["tasks"][0]["title"] = "Retitled"
    Path("plan.json").write_text(json.dumps(plan))
    assert planroom("export", "plan.json", "--to", "taskmaster", "--out", "out").code == 0
    listed = [(task["title"], task["status"]) for task in as_json("list")["tasks"]]
    assert listed == [("Retitled", "done"), *((task["title"], "pending") for task in tasks[1:])]
    assert list(json.loads(TASKS.read_text("utf-8"))) == ["master", "mine"]
    assert "All Dependencies Are Valid" in task_master("validate-dependencies")
