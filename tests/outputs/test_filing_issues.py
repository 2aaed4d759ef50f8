"""The exported script, with a stand-in as the only `gh` that it can find."""

import json
import runpy
import sys
import time
from pathlib import Path

import pytest

from planroom.plan.items import Task
from tests.support.projects import write_plan

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
STORE, GH = Path("github.json"), Path("bin/gh")


@pytest.fixture
def file_issues(planroom, env, monkeypatch, capsys):
    GH.parent.mkdir()
    GH.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{Path(__file__).with_name("gh_stand_in.py")}" "$@"\n')
    GH.chmod(0o755)
    STORE.write_text("[]")
    env(PATH=GH.parent.absolute())
    monkeypatch.setattr(time, "sleep", lambda seconds: None)

    def run(plan):
        assert planroom("export", write_plan(plan), "--to", "github", "--out", plan.title).code == 0
        runpy.run_path(f"{plan.title}/file_issues.py", run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_filing_again_updates_and_keeps_progress(plan, file_issues):
    others = [{"number": number, "state": "open", "title": "A bug", "body": None} for number in range(1, 101)]
    STORE.write_text(json.dumps(others))
    assert file_issues(plan) == ["created issues/101", "created issues/102"]
    issues = json.loads(STORE.read_text())
    for issue in issues[100:]:
        issue |= {"state": "closed", "body": issue["body"].replace("- [ ]", "- [x]").replace("\n", "\r\n")}
        issue["labels"].append({"name": "mine"})
    STORE.write_text(json.dumps(issues))
    plan.tasks[0].title = "Retitled"
    plan.tasks[1].depends_on = []
    plan.add(Task, title="Polish")
    assert file_issues(plan) == ["updated issues/101", "updated issues/102", "created issues/103"]
    first, second = json.loads(STORE.read_text())[100:102]
    assert (first["title"], first["state"], "- [x] TC-001" in second["body"]) == ("T001: Retitled", "closed", True)
    assert first["labels"] == [{"name": "mine"}, {"name": "mvp"}]
    assert file_issues(plan) == [f"unchanged issues/{number}" for number in (101, 102, 103)]


def test_an_issue_with_no_stamp_is_known_by_its_title_and_another_plans_is_not_taken(plan, file_issues):
    old = {"number": 1, "state": "open", "html_url": "issues/1", "title": "T002: Write search", "labels": []}
    STORE.write_text(json.dumps([old | {"body": "- [x] TC-001: Old words."}]))
    assert file_issues(plan) == ["created issues/2", "updated issues/1"]
    assert "- [x] TC-001: A note is found" in json.loads(STORE.read_text())[0]["body"]
    plan.idea = plan.title = "Other"
    assert file_issues(plan) == ["created issues/3", "created issues/4"]


def test_a_gh_that_fails_or_is_missing_is_named(plan, file_issues):
    GH.write_text("#!/bin/sh\nexit 1\n")
    with pytest.raises(SystemExit, match="gh failed"):
        file_issues(plan)
    GH.unlink()
    with pytest.raises(SystemExit, match="not installed"):
        file_issues(plan)
