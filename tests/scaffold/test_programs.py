"""Generated commands, jobs and event handlers."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from planroom.plan.model import Plan
from planroom.scaffold.runtime.jobs import At
from planroom.scaffold.schedules import schedule_of
from tests.support.command import wait_until
from tests.support.projects import App

pytestmark = pytest.mark.processes

SHELF = '''"""Room Desk"""

class Config(Settings):
    most: int = Field(ge=1)

class Book(Table):
    """Conflict: the shelf is full."""
    title: str = Field(max_length=5)

@command("book add", does="create")
def add(title: str, /) -> Book:
    """Invalid: the title is rude."""

@command("book copy")
def copy(book_id: int, suffix: str = "") -> str:
    """Saves one more with a longer title."""

standard(Book, "list", via="command")
'''
COPY = """
    from sqlalchemy import text
    copying = text("INSERT INTO books (title) SELECT title || :suffix FROM books WHERE id = :id")
    db.execute(copying, {"suffix": suffix, "id": book_id})
    return "Copied."
"""
FULL = """
    from ..generated import Config, Conflict
    if db.query(Book).count() > Config.load().most:
        raise Conflict("Full.")
"""
WORDTOP = '''"""Wordtop"""

def cleaned(word: str) -> str:
    """In lower case."""

@command("")
def top(word: str, times: int = Field(default=2, ge=1), loud: bool = False) -> str:
    """Repeats the word."""

def test_twice():
    assert top(word="cleaned") == "cleanedcleaned"
    assert run("a --times 3").out == "aaa\\n"
    assert run("").code == 2
'''
TICKER = '''"""Ticker"""

class Mark(Table):
    text: str

@every("0.05 seconds")
def tick() -> None:
    """Is slower than its period, and fails the first time."""

@on("a knock")
def answer(name: str) -> None:
    """Saves the name."""
'''
TICK = """
    import time
    from ..generated import Mark
    for text in ("start", "end"):
        db.add(Mark(text=text))
        db.commit()
        time.sleep(0.15 * (text == "start"))
    1 / (db.query(Mark).filter_by(text="end").count() - 1)
"""


def outcome(done):
    return (done.returncode, json.loads(done.stderr)["error"]) if done.returncode else done.stdout


def test_no_write_goes_round_a_rule(new_database):
    app = App(database_url=new_database()).write(Plan.of_spec(SHELF), check_add="pass", copy=COPY)

    def shelf(*words, most=2):
        return app.run("room_desk", *words, MOST=most)

    assert (outcome(shelf("book", "add", "Emma")), app.sql("SELECT * FROM books")) == ((1, "not_built"), [])
    app.fill(check_book=FULL)
    assert "MOST: Field required" in shelf("book", "add", "Emma", most="").stderr
    book = json.loads(shelf("book", "add", "Emma").stdout)
    assert outcome(shelf("book", "copy", book["id"], "--suffix", " II")) == (2, "invalid")
    assert [outcome(shelf("book", "copy", book["id"])) for _ in range(2)] == ["Copied.\n", (2, "conflict")]
    assert app.sql("SELECT title FROM books") == [("Emma",), ("Emma",)]


@pytest.mark.projects
def test_the_generated_tests_catch_a_command_that_takes_a_forged_id():
    app = App().write(Plan.of_spec('class Book(Table):\n    title: str\nstandard(Book, "create read", via="command")'))
    assert "= 1 passed" in app.run("pytest", "-k", "cannot_set_id").stdout
    for name, old, new in (
        ("commands.py", '"--title", required=True)', '"--title"); command.add_argument("--id")'),
        ("operations.py", "title: kinds.Text", "title: kinds.Text, id: int = 1"),
        ("operations.py", "title=title", "title=title, id=id"),
    ):
        path = app.folder / app.package / "generated" / name
        path.write_text(path.read_text().replace(old, new))
    assert "AssertionError: got " in app.run("pytest", "-k", "cannot_set_id").stdout


def test_the_spec_may_say_where_the_data_is(tmp_path):
    app = App().write(Plan.of_spec(SHELF.replace("most: int = Field(ge=1)", 'database_url: str = "sqlite:///~/a.db"')))
    assert (app.manage("migrate", HOME=tmp_path).returncode, (tmp_path / "a.db").exists()) == (0, True)
    assert (app.folder / ".env.example").read_text().count("DATABASE_URL=") == 1


def test_a_stub_gets_a_decimal_as_it_was_written():
    app = App().write(Plan.of_spec('@command("")\ndef show(amount: Decimal) -> str: ...'), show="return str(amount)")
    assert outcome(app.run(app.package, "1e2")) == "1E+2\n"


def test_a_command_with_no_name_is_the_program():
    app = App().write(Plan.of_spec(WORDTOP), top="return word.upper() * times if loud else word * times")
    assert outcome(app.run("wordtop", "cleaned", "--loud")) == "CLEANEDCLEANED\n"
    assert outcome(app.run("wordtop", "a", "--times", 0)) == (2, "invalid")
    shown = app.run("wordtop", "--help").stdout
    assert ("Repeats the word." in shown, "COMMAND" in shown) == (True, False)
    done = app.run("pytest", "--require-built")
    assert done.returncode == 0, done.stdout


def test_two_processes_never_overlap_a_job_and_only_one_listens(new_database):
    logic = {"tick": TICK, "answer": "from ..generated import Mark\ndb.add(Mark(text=name))"}
    logic["listen"] = "import time\nfrom .. import answer\nanswer('knock')\ntime.sleep(600)"
    app = App(database_url=new_database()).write(Plan.of_spec(TICKER), **logic)

    def marks():
        return [text for (text,) in app.sql("SELECT text FROM marks ORDER BY id")]

    with app.running() as one, app.running() as other:
        wait_until(lambda: app.log().count("tick has run.") >= 8)
        ticks = [each for each in marks() if each != "knock"]
        assert (ticks[:16], marks().count("knock")) == (["start", "end"] * 8, 1)
        assert (app.log().count("tick failed"), one.poll(), other.poll()) == (1, None, None)
    assert (one.returncode, other.returncode) == (0, 0)


def test_routes_are_served_while_a_job_is_unwritten():
    app = App().write(Plan.of_spec(f"{TICKER}\nstandard(Mark)\n"))
    with app.serving() as client:
        wait_until(lambda: "tick is not written yet" in app.log())
        assert client.post("/marks", json={"text": "A"}).status_code == 201


@pytest.mark.parametrize(
    ("period", "schedule"),
    [
        ("15 minutes", "Every(900)"),
        ("hour", "Every(3600)"),
        ("day at 7:30 pm", "At(19, 30)"),
        ("Monday 12am", "At(0, 0, [0])"),
        ("0 seconds", ""),
        ("day at 25", ""),
        ("first working day of the month", ""),
    ],
)
def test_a_period_is_read_or_left_to_a_stub(period, schedule):
    assert schedule_of(period) == schedule


def test_a_time_of_day_follows_the_clocks_when_they_change():
    last = datetime(2030, 3, 30, 9, tzinfo=ZoneInfo("Europe/Paris"))
    assert At(9, 0)(last) == datetime(2030, 3, 31, 7, tzinfo=UTC)
