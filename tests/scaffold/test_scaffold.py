import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from planroom.plan.items import Codebase, Technology
from planroom.plan.model import Plan
from planroom.scaffold.layout import files_for
from planroom.scaffold.project import scaffold
from tests.support.contracts import booking_plan, converter_plan
from tests.support.plans import case_spec, plan_around, tasks_plan
from tests.support.projects import PACKAGE, in_project, notes_plan, own_spec, running, write_plan, write_project

HOSTILE = "\"\"\"'''\\ %s {x} ${y}\n__import__('pathlib').Path('PLANTED').touch() # \\"


def failing_files():
    done = in_project("pytest", "-q", "-p", "no:cacheprovider")
    assert done.returncode in (0, 1), done.stdout
    assert re.search(r"\d+ (passed|failed)", done.stdout)
    return sorted(set(re.findall(r"(?m)^(?:FAILED|ERROR) tests/(\w+)", done.stdout)))


def assert_passes_ruff():
    isolated = ["check", "--isolated", "--select", "E4,E7,E9,F", "--exclude", "spec.py"]
    for arguments in (["check"], isolated, ["format", "--check"]):
        done = in_project("ruff", *arguments, "--no-cache", ".")
        assert done.returncode == 0, done.stdout


def bare(name):
    return lambda: Plan.of_spec(case_spec(name))


@pytest.mark.parametrize(
    ("make", "stubs", "failing"),
    [
        (notes_plan, "", ""),
        (booking_plan, "check_booking apply_price", "booking price"),
        (lambda: booking_plan("cli"), "check_booking apply_price", "booking price"),
        (lambda: booking_plan("library", accounts=False), "check_booking apply_price", "booking price"),
        (converter_plan, "to_km", "to_km"),
        (lambda: converter_plan("http"), "to_km", "to_km"),
        (bare("gym"), "apply_book apply_cancel apply_roster", "book roster"),
        (bare("feeds"), "apply_key_of poll list_feeds", "key_of list_feeds poll"),
        (bare("envdiff"), "diff", "diff"),
        (lambda: own_spec("league"), "next_match docs set_badge", "docs next_match set_badge"),
        (lambda: own_spec("limiter"), "Limiter list_", "limiter list"),
    ],
)
def test_all_passes_but_the_tests_of_the_stubs(planroom, make, stubs, failing):
    plan = make()
    result = planroom("scaffold", write_plan(plan), "--out", "app", "--json")
    assert (result.code, result.json["status"], result.json["stubs"]) == (0, "scaffolded", stubs.split())
    assert failing_files() == [f"test_{name}_rules" for name in failing.split()]
    assert_passes_ruff()
    assert not any("planroom" in path.read_text().lower() for path in Path("app").rglob("*.py"))
    assert [path for path in files_for(plan) if not Path("app", path).exists()] == []
    assert Path("app/spec.py").read_text().strip() == plan.spec.strip()
    if plan.interface != "http":
        assert in_project(result.json["run_command"][-1], "--help").returncode == 0


def test_the_default_idea_passes_its_own_tests_and_verify(planroom):
    path = write_project(tasks_plan())
    assert failing_files() == []
    with running(sys.executable, "-m", "tasker") as client:
        result = planroom("verify", path, "--url", client.base_url, "--json")
    assert (result.code, result.json["failed"], result.json["passed"]) == (0, 0, len(tasks_plan().tests()))


def test_what_is_not_generated_is_named_with_its_line(planroom):
    result = planroom("scaffold", write_plan(bare("feeds")()), "--out", "app", "--json")
    assert [gap.partition(" every")[0].partition(" when")[0] for gap in result.json["not_generated"]] == [
        "spec.py:31: Nothing runs poll",
        "spec.py:39: Nothing calls list_feeds",
    ]
    assert "spec.py:31: Nothing runs poll" in result.err
    assert "Nothing runs poll" in Path("app/README.md").read_text()
    shown = in_project("pytest", "-rs", "tests/test_in_words.py").stdout
    assert ("1 skipped" in shown, "the channel has exactly one message" in shown) == (True, True)


def test_a_stub_has_its_rule_and_its_refusals(plan):
    assert (
        "Raises Forbidden: the caller has signed no waiver."
        in scaffold(bare("gym")()).files["climbing_gym/bookings.py"]
    )
    files = scaffold(plan).files
    assert "best match first.\n\n    Assumed: case is ignored." in files["notekeeper/notes.py"]
    assert plan.decisions[0].answer in files["AGENTS.md"]


def test_access_that_cannot_be_checked_is_refused(planroom):
    spec = 'accounts(via="function")\nclass Safe:\n    @function(who="user")\n    def open(self) -> str: ...\n'
    result = planroom("scaffold", write_plan(Plan.of_spec(spec)), "--out", "app")
    assert (result.code, Path("app").exists(), "cannot check who calls a method" in result.err) == (2, False, True)


def hostile_plan(via):
    text, mood = repr(HOSTILE), repr(HOSTILE.replace("\n", " "))
    names = "db date record token 名前 имя select help _x model_config json self_ OMITTED database caller".split()
    fields = "".join(f"    {name}: str = Field(examples=[{text}])\n" for name in names)
    way_in = {"http": 'route("POST /echo")', "command": "command()", "function": "function()"}[via]
    return plan_around(f'''{"Room Desk" + chr(10) * 2 + HOSTILE!r}
class Path(Table):
{fields}    class_: str = Field(alias="class", default={text})
    quote: Literal["a'b", 'c"%d', {mood}] = Field(alias='qu"ote')
class Error(Table):
    path: Path
standard(Path, via="{via}")
standard(Error, "create list", via="{via}")
@{way_in}
def checked(from_: str = Field(alias="from", description={text})) -> str:
    {text}
def test_echo():
    {text}
    assert checked(from_={text}) == {text}
''')


@pytest.mark.parametrize("via", ["http", "command", "function"])
def test_no_name_or_text_becomes_code(planroom, via):
    result = planroom("scaffold", write_plan(hostile_plan(via)), "--out", "app")
    assert result.code == 0, result.err
    assert failing_files() == ["test_checked_rules"]
    assert_passes_ruff()
    assert list(Path().rglob("PLANTED")) == []


def test_the_service_pages_expires_tokens_and_survives_odd_input():
    write_project(notes_plan())
    account = {"email": "ann@example.com", "password": "correct-horse-1"}
    with running() as client, closing(sqlite3.connect("app/room_desk.db")) as database:
        client.post("/auth/register", json=account)
        token = client.post("/auth/login", json=account).json()["token"]
        client.headers["Authorization"] = f"Bearer {token}"
        for slug in "abc":
            client.post("/notes", json={"text": "x", "stars": 1, "slug": slug})
        assert [note["slug"] for note in client.get("/notes?limit=1&offset=1").json()] == ["b"]
        headers = {"Content-Type": "application/json"}
        odd = [
            '{"text": "\\ud800", "stars": 1, "slug": "d"}',
            json.dumps({"text": "", "stars": 2**70, "slug": "d"}),
            "[",
        ]
        assert {client.post("/notes", content=body, headers=headers).json()["error"] for body in odd} == {"invalid"}
        assert [client.get(path).status_code for path in ("/notes?limit=0", f"/notes/{2**70}")] == [422, 422]
        stored = "".join(database.iterdump())
        assert (token in stored, account["password"] in stored) == (False, False)
        database.executescript("UPDATE sessions SET expires_at = '2001-01-01T00:00:00+00:00'")
        assert client.get("/notes").status_code == 401


@pytest.mark.parametrize(("language", "named"), [("Go", "Go"), ("Python", "PostgreSQL"), ("Python", "Django")])
def test_another_stack_gets_what_is_neutral(planroom, language, named):
    plan = booking_plan(language=language)
    plan.add(Technology, name=named)
    result = planroom("scaffold", write_plan(plan), "--out", "app", "--json")
    assert (result.code, result.json["status"], result.json["run_command"]) == (0, "neutral", [])
    assert files_for(plan) == {}
    assert f"is for {named}, so no code was written" in result.err
    kit = {"AGENTS.md", "TASKS.md", "openapi.json", "plan.json", "scenarios.json", "schema.sql", "spec.py"}
    assert {path.name for path in Path("app").iterdir()} == kit
    planroom("export", "plan.json", "--to", "agents")
    assert {path.name for path in Path("exports/agents").iterdir()} == kit
    guide = Path("app/AGENTS.md").read_text()
    for words in (plan.idea, "planroom verify plan.json --url", "Does the work."):
        assert words in guide
    assert "\\" not in guide + Path("app/TASKS.md").read_text()


def test_existing_code_gets_no_layout(plan):
    assert "notekeeper/notes.py" in files_for(plan)
    plan.codebase = Codebase(files=["app/store.py"])
    assert files_for(plan) == {}


def test_nothing_is_overwritten(planroom):
    PACKAGE.mkdir(parents=True)
    (PACKAGE / "api.py").write_text("mine")
    result = planroom("scaffold", write_plan(notes_plan()), "--out", "app")
    assert (result.code, [path.name for path in Path("app").rglob("*.*")]) == (2, ["api.py"])
    assert (PACKAGE / "api.py").read_text() == "mine"


def test_a_contract_with_a_fault_is_refused(planroom):
    plan = converter_plan()
    spec = plan.spec.replace("miles: float", "miles: exit()")
    result = planroom("scaffold", write_plan(Plan.of_spec(spec)), "--out", "app")
    assert (result.code, Path("app").exists()) == (2, False)
    assert re.search(r"spec.py:\d+: `exit\(\)` is not a type", result.err)


def test_a_failed_install_keeps_the_project_and_shows_no_index(planroom, monkeypatch):
    path = write_plan(converter_plan())
    monkeypatch.setattr("planroom.scaffold.project.tidied", dict)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 1, b"", b"user:SECRET@"))
    result = planroom("scaffold", path, "--out", "app", "--yes")
    assert (result.code, "SECRET" in result.err, Path("app/README.md").exists()) == (1, False, True)


def test_nothing_is_written_where_a_file_is_named_tests(planroom):
    Path("out").mkdir()
    Path("out/tests").touch()
    result = planroom("scaffold", write_plan(notes_plan()), "--out", "out")
    assert (result.code, list(Path("out").iterdir())) == (2, [Path("out/tests")])
    assert "would replace out/tests." in result.err
