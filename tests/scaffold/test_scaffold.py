import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from planroom.plan.items import Codebase, Decision, Technology
from planroom.plan.model import Plan
from planroom.scaffold.layout import files_for
from planroom.scaffold.project import scaffold
from tests.support.contracts import booking_plan, converter_plan
from tests.support.plans import case_spec, plan_around, tasks_plan
from tests.support.projects import App, notes_plan, own_spec, write_plan

HOSTILE = "\"\"\"'''\\ %s {x} ${y}\n__import__('pathlib').Path('PLANTED').touch() # \\"


def bare(name):
    return lambda: Plan.of_spec(case_spec(name))


def assert_is_sound(app):
    """A test that needs a stub is skipped."""
    for command in ("ruff check .", "ruff format --check .", "pytest -q"):
        done = app.run(*command.split())
        assert done.returncode == 0, done.stdout


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.projects)


@pytest.fixture(scope="module")
def mypy_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("mypy")


@pytest.mark.parametrize(
    ("make", "stubs"),
    [
        slow(tasks_plan, ""),
        (converter_plan, "to_km"),
        (bare("envdiff"), "diff"),
        (lambda: own_spec("limiter"), "Limiter list_"),
        slow(lambda: converter_plan("http"), "to_km"),
        slow(lambda: booking_plan("cli"), "check_booking price"),
        slow(lambda: booking_plan("library", accounts=False), "check_booking price"),
        slow(bare("gym"), "book cancel roster"),
        slow(bare("feeds"), "key_of poll list_feeds listen"),
        slow(lambda: own_spec("league"), "next_match docs set_badge"),
    ],
)
@pytest.mark.processes
def test_a_new_project_passes_its_own_checks(planroom, request, mypy_cache, make, stubs):
    plan, app = make(), App()
    result = planroom("scaffold", write_plan(plan), "--out", "app", "--json")
    assert (result.code, result.json["status"]) == (0, "scaffolded")
    assert sorted(result.json["stubs"]) == sorted(stubs.split())
    assert [path for path in (*files_for(plan), *result.json["stub_files"]) if not Path("app", path).exists()] == []
    assert not any("planroom" in path.read_text().lower() for path in Path("app").rglob("*.py"))
    assert Path("app/spec.py").read_text().strip() == plan.spec.strip()
    assert_is_sound(app)
    if request.node.get_closest_marker("projects"):
        done = app.run("mypy", "--cache-dir", mypy_cache)
        assert done.returncode == 0, done.stdout


@pytest.mark.processes
def test_what_is_unwritten_or_in_words_never_passes():
    app = App().write(Plan.of_spec(f'{converter_plan().spec}\ndef test_far():\n    """A light year fits."""\n'))
    shown = app.run("pytest", "-rs", "-k", "tc_").stdout
    assert [words in shown for words in ("= 2 skipped", "Not built: to_km", "A light year fits.")] == [True] * 3
    assert app.run("pytest", "--require-built").returncode == 1


@pytest.mark.parametrize("way_in", ["function", "command"])
@pytest.mark.processes
def test_a_stub_is_not_taken_for_a_declared_runtime_error(way_in):
    spec = f'@{way_in}()\ndef close() -> None:\n    "RuntimeError: it is closed."\n'
    app = App().write(Plan.of_spec(f"{spec}def test_it():\n    with raises(RuntimeError):\n        close()\n"))
    assert "= 1 skipped" in app.run("pytest", "-k", "tc_").stdout
    assert "= 1 passed" in app.fill(close="raise RuntimeError").run("pytest", "-k", "tc_").stdout


def test_what_is_not_generated_is_named_with_its_line(planroom):
    spec = 'class Note(Table):\n    text: str\n@command(does="create")\ndef add(text: str) -> Note: "Also beeps."\n'
    result = planroom("scaffold", write_plan(Plan.of_spec(spec)), "--out", "app", "--json")
    [gap] = result.json["not_generated"]
    assert re.match("spec.py:[34]: add does the standard create", gap)
    assert (gap in result.err, gap in Path("app/README.md").read_text()) == (True, True)


@pytest.mark.parametrize(
    ("setting", "address"), [("port: int = 9123", "127.0.0.1:9123"), ('host: str = "a`"', "a\\`:8000")]
)
def test_the_readme_gives_the_address_that_the_spec_sets_as_text(setting, address):
    spec = f'"""Hi"""\nclass Prefs(Settings):\n    {setting}\n@route("GET /hi")\ndef hi() -> str: ...'
    assert f"listens on {address}." in scaffold(Plan.of_spec(spec)).files["README.md"]


def test_a_stub_has_its_rule_its_refusals_and_its_decisions(plan):
    book = scaffold(bare("gym")()).files["climbing_gym/logic/book.py"]
    assert "Raises Forbidden: the caller has signed no waiver." in book
    plan.add(Decision, question="How long is a title?", answer="Any length.", requirements=["FR-001"])
    search = scaffold(plan).files["notekeeper/logic/search.py"]
    assert "best match first.\n\n    Assumed: case is ignored." in search
    assert (plan.decisions[0].answer in " ".join(search.split()), "Any length" in search) == (True, False)


def test_the_designs_packages_are_listed_but_an_unknown_one_is_not_installed(all_notes):
    all_notes()
    plan = converter_plan()
    for name in ("feedparser", "discord.py", "quicksumz", "asyncio"):
        plan.add(Technology, name=name)
    text = scaffold(plan).files["pyproject.toml"]
    assert tomllib.loads(text)["project"]["dependencies"] == ["feedparser", "discord.py"]
    assert ('# "quicksumz"' in text, "asyncio" in text) == (True, False)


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


@pytest.mark.parametrize("via", [slow("http"), "command", slow("function")])
@pytest.mark.processes
def test_no_name_or_text_becomes_code(planroom, via):
    result = planroom("scaffold", write_plan(hostile_plan(via)), "--out", "app")
    assert result.code == 0, result.err
    assert_is_sound(App())
    assert list(Path().rglob("PLANTED")) == []


@pytest.mark.parametrize(("language", "named"), [("Go", "Go"), ("Python", "MongoDB"), ("Python", "Django")])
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
    assert "notekeeper/logic/search.py" in files_for(plan)
    plan.codebase = Codebase(files=["app/store.py"])
    assert files_for(plan) == {}


def test_nothing_is_overwritten(planroom):
    mine = Path("app/room_desk/extras.py")
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    result = planroom("scaffold", write_plan(notes_plan()), "--out", "app")
    assert (result.code, list(Path("app").rglob("*.*")), mine.read_text()) == (2, [mine], "mine")


def test_a_contract_with_a_fault_is_refused(planroom):
    plan = converter_plan()
    spec = plan.spec.replace("miles: float", "miles: exit()")
    result = planroom("scaffold", write_plan(Plan.of_spec(spec)), "--out", "app")
    assert (result.code, Path("app").exists()) == (2, False)
    assert re.search(r"spec.py:\d+: `exit\(\)` is not a type", result.err)


@pytest.mark.parametrize(
    ("about", "claim", "cause"),
    [
        ("Titles are trimmed.", 'note = create_note(title=" A ")\n    assert note.title == "A"', None),
        ("Titles are small.", 'note = create_note(title="A")\n    assert note.title == "a"', "keeps a text"),
        ("", 'note = create_note(title=" A ")\n    assert note.title == "A"', "keeps a text as it was given"),
        ("", 'with raises(Invalid):\n        create_note(title=" ")', "takes these values"),
        ("", "with raises(Invalid):\n        list_notes(limit=101)", "takes these values"),
        ("", 'note = create_note(title="A")\n    note = list_notes(limit=1)\n    assert note[0].title == "A"', None),
        ("", 'with raises(Invalid):\n        create_note(title="")', None),
        ("Invalid: the title is blank.", 'with raises(Invalid):\n        create_note(title=" ")', None),
    ],
)
def test_a_test_that_no_generated_code_could_pass_is_a_finding(planroom, about, claim, cause):
    table = f'class Note(Table):\n    "{about}"\n    title: str = Field(min_length=1)\nstandard(Note)\n'
    result = planroom("check", write_plan(Plan.of_spec(f"{table}def test_it():\n    {claim}\n")), "--json")
    errors = [each["message"] for each in result.json["findings"] if each["severity"] == "error"]
    assert [cause in each for each in errors] == [True] * bool(cause)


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
