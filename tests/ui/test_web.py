import re
import shutil
from pathlib import Path

import httpx
import pytest

from tests.support.command import ROOT, start, wait_until
from tests.support.plans import hostile_plan, saved
from tests.support.replies import FAULTS
from tests.support.script import Act


@pytest.fixture
def http(site):
    with httpx.Client(base_url=site, trust_env=False) as client:
        yield client


@pytest.mark.processes
def test_it_follows_a_run_of_another_process(server, http):
    server.on(FAULTS, Act(delay=600))
    process = start("plan", "A timer")
    wait_until(lambda: server.asked(FAULTS))
    progress = http.get("/runs/a-timer/progress?after=3").json()
    assert (progress["speaker"], len(progress["turns"])) == ("reviewer", 1)
    assert 'class="node marked" data-node="reviewer"' in progress["summary"]
    assert "running" in http.get("/").text
    server.released.set()
    process.communicate(timeout=60)
    assert http.get("/runs/a-timer/progress").json()["status"] == "approved"
    served = http.get("/runs/a-timer/plan").text.splitlines()
    (trail,) = [line for line in served if line not in Path("plans/a-timer/plan.html").read_text()]
    assert '<a href="/runs/a-timer">a-timer</a>' in trail


def test_a_stopped_run_gives_its_name_and_the_command_that_resumes_it(planned, http):
    lines = Path("run/events.jsonl").read_text().splitlines(keepends=True)
    end = next(place for place, line in enumerate(lines) if '"target": "qa"' in line)
    Path("plans/cut short").mkdir(parents=True)
    Path("plans/cut short/events.jsonl").write_text("".join(lines[: end + 1]))
    progress = http.get("/runs/cut short/progress").json()
    assert "APPROVED" in progress["turns"][-1]
    assert all(words in progress["ending"] for words in ("cut short stopped here", "QA was to", "is not approved"))
    for part in ("summary", "ending"):
        assert re.search("resume &#39;[^<]*plans/cut short&#39;</code>", progress[part])


def test_runs_of_one_idea_are_told_apart(planned, planroom, http):
    shutil.copytree("run", "plans/first")
    planroom("rewind", "first", "5")
    page = http.get("/").text
    assert re.findall("<strong>(.*?)<", page) == ["first-from-5", "first"]
    assert re.findall('"muted">(.*?)<', page) == ["scripted:8b · rewound from first", "scripted:8b"]


def test_an_error_is_a_page_of_ours_with_its_cause_and_a_way_back(http):
    Path("plans/broken").mkdir(parents=True)
    Path("plans/broken/events.jsonl").write_text("nonsense\n")
    causes = {"/runs/<b>": "no run called &lt;b&gt;", "/a/b": "no page", "/runs/broken": "line 1 is damaged"}
    for path, cause in causes.items():
        page = http.get(path)
        assert (page.is_error, cause in page.text, '<a href="/">All runs' in page.text) == (True, True, True)
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "only show runs" in http.post("/").text


@pytest.mark.parametrize(("kind", "member"), [("build", "test_runner"), ("chat", "editor")])
def test_builds_and_chats_are_shown_too(http, kind, member):
    shutil.copytree(ROOT / "tests/runs/format-1" / kind, "plans/run")
    assert f'data-node="{member}"' in http.get("/runs/run/progress").json()["summary"]


def test_it_serves_nothing_outside_the_runs_and_changes_nothing(plan, site, http):
    saved(plan, Path("plans/run"))
    saved(plan, Path("outside"))
    Path("plans/link").symlink_to("../outside")
    paths = ["/runs/link/plan", "/runs/..%2Foutside/plan", "/runs/%2E%2E/plan", "/runs/run/events.jsonl", "/.env"]
    assert {http.get(path).status_code for path in paths} == {404}
    assert (http.get("/runs/run/plan").status_code, http.post("/runs/run").status_code) == (200, 405)
    assert site.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1", 200), ("evil.example", 403), ("localhost.evil.example:80", 403)]
)
def test_a_foreign_host_header_is_refused(http, host, status):
    assert http.get("/", headers={"Host": host}).status_code == status


def test_markup_stays_text(http):
    saved(hostile_plan(), Path("plans/run"))
    progress = http.get("/runs/run/progress").json()
    for text in (http.get("/").text, http.get("/runs/run").text, progress["turns"][0]):
        assert "&lt;script&gt;alert" in text
        assert "<img" not in text


def test_a_port_in_use_is_named(site, planroom):
    result = planroom("serve", "--port", site.rpartition(":")[2])
    assert result.code == 2
    assert "Choose another with --port" in result.err
