import json
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from planroom.plan.contract import Parameter, Step
from planroom.plan.derive import derive_tests
from planroom.plan.model import Rule, Technology
from tests.support.contracts import booking_plan, converter_plan, offer, start, table
from tests.support.projects import PACKAGE, in_project, notes_plan, running, write_plan, write_project

HOSTILE = "\"\"\"'''\\ %s {x} ${y}\n__import__('pathlib').Path('PLANTED').touch() # \\"


def failing_files():
    done = in_project("pytest", "-q", "-p", "no:cacheprovider")
    assert done.returncode in (0, 1), done.stdout
    assert re.search(r"\d+ (passed|failed)", done.stdout)
    return sorted(set(re.findall(r"(?m)^(?:FAILED|ERROR) tests/(\w+)", done.stdout)))


def assert_passes_ruff():
    for arguments in (["check"], ["check", "--isolated", "--select", "E4,E7,E9,F"], ["format", "--check"]):
        done = in_project("ruff", *arguments, "--no-cache", ".")
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("make", "failing"),
    [
        (notes_plan, []),
        (booking_plan, ["test_book_room_br_001", "test_price_rules"]),
        (lambda: booking_plan("cli"), ["test_book_room_br_001", "test_price_rules"]),
        (lambda: booking_plan("library", accounts=False), ["test_book_room_br_001", "test_price_rules"]),
        (converter_plan, ["test_to_km_rules"]),
        (lambda: converter_plan("http"), ["test_to_km_rules"]),
    ],
)
def test_all_passes_but_the_tests_of_the_stubs(planroom, make, failing):
    result = planroom("scaffold", write_plan(make()), "--out", "app", "--json")
    assert (result.code, result.json["status"], len(result.json["stubs"])) == (0, "scaffolded", len(failing))
    assert result.json["run_command"][1:] == ["-m", "room_desk"]
    assert failing_files() == failing
    assert_passes_ruff()
    assert not any("planroom" in path.read_text().lower() for path in Path("app").rglob("*.py"))


def hostile_plan(interface):
    plan = start("Keep things", interface)
    plan.title, plan.summary = "Room Desk", " ".join(HOSTILE.split())
    names = ["class", "db", "date", 'qu"ote', "名前", "имя", "select", "help", "_x"]
    columns = [{"name": name, "type": "str", "sample": HOSTILE} for name in names]
    thing = table(plan, "None", *columns, {"name": "mood", "type": "str", "values": ["a'b", 'c"%d']})
    thing.table = "errors"
    for effect, name in (("create", "import"), ("list", "list"), ("update", "更新"), ("delete", "database")):
        offer(plan, f"A user can {effect}", name, effect, thing)
    inputs = [Parameter(name="from", type="str")]
    custom = offer(plan, "A user can echo", "lambda", "custom", inputs=inputs, returns="str", summary=HOSTILE)
    steps = [Step(call="lambda", arguments={"from": HOSTILE}, result=HOSTILE)]
    plan.add(Rule, text=HOSTILE, operation="lambda", requirements=custom.requirements, steps=steps, given=HOSTILE)
    derive_tests(plan)
    return plan


@pytest.mark.parametrize("interface", ["http", "cli", "library"])
def test_no_name_or_text_becomes_code(planroom, interface):
    assert planroom("scaffold", write_plan(hostile_plan(interface)), "--out", "app").code == 0
    assert failing_files() == ["test_run_lambda_rules"]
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


def test_a_rule_that_a_column_already_enforces_gets_no_stub(planroom):
    plan = booking_plan("cli", accounts=False)
    steps = [Step(call="create_room", arguments={"name": "Attic", "rate": -1}, error="invalid")]
    plan.add(Rule, text="Rates are positive", operation="create_room", requirements=["FR-001"], steps=steps)
    derive_tests(plan)
    assert planroom("scaffold", write_plan(plan), "--out", "app", "--json").json["stubs"] == [
        "check_br_001",
        "apply_price",
    ]


@pytest.mark.parametrize(("language", "named"), [("Go", "Go"), ("Python", "PostgreSQL"), ("Python", "Django")])
def test_another_stack_gets_what_is_neutral(planroom, language, named):
    plan = booking_plan(language=language)
    plan.add(Technology, name=named)
    result = planroom("scaffold", write_plan(plan), "--out", "app", "--json")
    assert (result.code, result.json["status"], result.json["run_command"]) == (0, "neutral", [])
    assert f"is for {named}, so no code was written" in result.err
    kit = {"AGENTS.md", "TASKS.md", "openapi.json", "plan.json", "scenarios.json", "schema.sql"}
    assert {path.name for path in Path("app").iterdir()} == kit
    planroom("export", "plan.json", "--to", "agents")
    assert {path.name for path in Path("exports/agents").iterdir()} == kit
    guide = Path("app/AGENTS.md").read_text()
    for words in (plan.idea, "planroom verify plan.json --url", "Assumptions"):
        assert words in guide
    assert "\\" not in guide + Path("app/TASKS.md").read_text()


def test_nothing_is_overwritten(planroom):
    PACKAGE.mkdir(parents=True)
    (PACKAGE / "api.py").write_text("mine")
    result = planroom("scaffold", write_plan(notes_plan()), "--out", "app")
    assert (result.code, [path.name for path in Path("app").rglob("*.*")]) == (2, ["api.py"])
    assert (PACKAGE / "api.py").read_text() == "mine"


def test_a_contract_with_a_fault_is_refused(planroom):
    plan = converter_plan()
    plan.endpoints[0].inputs[0].type = "float = exit()"
    result = planroom("scaffold", write_plan(plan), "--out", "app")
    assert (result.code, Path("app").exists()) == (2, False)
    assert "unknown type" in result.err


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
