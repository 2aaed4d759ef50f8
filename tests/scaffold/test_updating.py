"""`scaffold --update` follows the spec, and loses neither code nor data."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from planroom.plan.model import Plan
from tests.support.contracts import converter_plan
from tests.support.projects import App, write_plan

SPEC = '''"""Room Desk"""

accounts(roles=["member", "staff"])

class Shelf(Table):
    name: str = Field(unique=True)

class Book(Table):
    shelf: Shelf = Field(on_delete="cascade")
    title: str = Field(max_length=20)
    pages: str
    price: Decimal
    remark: str | None = None

standard(Shelf, "create", who="user")
standard(Book, "create", who="user")

@route("GET /count", who="anyone")
def count() -> int:
    """How many books there are."""
'''
REMARK = "    remark: str | None = None\n"
COUNT = Path("app/room_desk/logic/count.py")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return App(tmp_path_factory.mktemp("first")).write(Plan.of_spec(SPEC), count="return 7").folder


@pytest.fixture
def app(first):
    return App(shutil.copytree(first, Path("app")))


@pytest.fixture
def stocked(app, new_database):
    """With the books 1 and 2. There was a third."""
    app.database_url = new_database()
    assert app.manage("migrate").returncode == 0
    app.sql("INSERT INTO shelves (name) VALUES ('Top')")
    for title, pages, price in (("Emma", "474", "10"), ("Ulysses", "730", "9.5"), ("Gone", "1", "1")):
        app.sql(f"INSERT INTO books (shelf_id, title, pages, price) VALUES (1, '{title}', '{pages}', '{price}')")
    app.sql("DELETE FROM books WHERE id = 3")
    return app


@pytest.fixture
def update(planroom):
    def run(changes=None, *flags):
        spec = Path("app/spec.py")
        for old, new in (changes or {}).items():
            assert old in spec.read_text()
            spec.write_text(spec.read_text().replace(old, new))
        return planroom("scaffold", "--out", "app", "--update", "--json", *flags)

    return run


def contents():
    files = (path for path in Path("app").rglob("*") if path.is_file() and path.name != "spec.py")
    return {path: path.read_bytes() for path in files}


def test_a_fresh_clone_is_up_to_date_whatever_its_line_endings(app, update):
    for path, data in contents().items():
        path.write_bytes(data.replace(b"\n", b"\r\n"))
    before, result = contents(), update()
    assert (result.code, result.json["files"], result.json["notes"], contents() == before) == (0, [], [], True)
    assert result.json["grant_command"][-2:] == ["room_desk.manage", "grant"]


def test_new_stubs_are_added_and_changed_ones_are_named_and_kept(app, update):
    mine, readme = COUNT.read_text(), Path("app/README.md")
    readme.write_text("Mine")
    added = '@route("GET /oldest", who="anyone")\ndef oldest() -> Book:\n    """The first."""\n\n@route("GET /count"'
    result = update({'@route("GET /count"': added, "count()": "count(shelf: Shelf)"})
    assert (result.json["new_stubs"], result.json["changed_stubs"]) == (["oldest"], ["count"])
    assert "The signature of count in room_desk/logic/count.py changed." in result.err
    assert (COUNT.read_text(), readme.read_text(), result.json["migration"]) == (mine, "Mine", None)
    assert Path("app/tests/generated/test_logic_oldest.py").exists()
    assert "The rule of count" in update({"How many books": "How many unread books"}).err
    spec = Path("app/spec.py").read_text()
    result = update({spec[spec.index('@route("GET /oldest"') :]: ""})
    assert (COUNT.read_text(), COUNT.with_name("oldest.py").exists()) == (mine, False)
    assert "no more use for room_desk/logic/count.py" in result.err


def test_an_edited_generated_file_is_never_overwritten(app, update):
    with Path("app/room_desk/generated/models.py").open("a") as file:
        file.write("# Mine\n")
    before, result = contents(), update({REMARK: f"{REMARK}    year: int = 0\n"})
    assert (result.code, "room_desk/generated/models.py" in result.err, contents() == before) == (2, True, True)


def test_another_spec_does_not_replace_an_edited_one(app, planroom):
    Path("app/spec.py").write_text(f"{SPEC}# Mine\n")
    result = planroom("scaffold", write_plan(Plan.of_spec(f"{SPEC}# Theirs\n")), "--out", "app", "--update")
    assert (result.code, Path("app/spec.py").read_text()) == (2, f"{SPEC}# Mine\n")


def test_the_design_outlives_a_change_to_the_spec(update):
    plan = converter_plan()
    plan.approach = "One pure function."
    App().write(plan)
    assert update({"by 1.6": "by 1.609"}).json["changed_stubs"] == ["to_km"]
    assert [words in Path("app/AGENTS.md").read_text() for words in (plan.approach, "by 1.609")] == [True, True]


@pytest.mark.parametrize(
    ("changes", "flags", "advice"),
    [
        ({REMARK: ""}, [], "--drop Book.remark"),
        ({"remark:": "note:"}, [], "--rename Book.remark=NEW"),
        ({"Book": "Volume"}, [], "--rename Book=NEW"),
        ({REMARK: f"{REMARK}    year: int\n"}, [], "--fill Book.year=VALUE"),
        ({REMARK: f"{REMARK}    year: int\n"}, ["--fill", "Book.year=soon"], "gives no value that the field may hold"),
        ({"pages: str": "pages: list[str]"}, [], "Book.pages cannot be converted"),
        ({REMARK: f"{REMARK}    id: UUID\n"}, [], "Book.id cannot change its type"),
        ({'"member"': '"reader"'}, [], "--rename User.role.member=NEW"),
        ({'"member"': '"reader"'}, ["--rename", "User.role.staff=reader"], "a choice that the field has lost"),
        ({}, ["--drop", "Book.remrak"], "names nothing that is stored"),
    ],
)
def test_nothing_is_written_that_would_lose_data_unasked(app, update, changes, flags, advice):
    before, result = contents(), update(changes, *flags)
    assert (result.code, advice in result.err, contents() == before) == (2, True, True), result.err


@pytest.mark.processes
def test_a_migration_keeps_the_data_its_keys_and_its_last_id(stocked, update):
    changes = {"Shelf": "Rack", "title:": "name:", "pages: str": "pages: int", '"staff"]': '"staff", "coach"]'}
    changes[REMARK] = (
        '    year: int\n    tags: list[str] = ["new"]\n    code: str = Field(filled="random", unique=True)\n'
    )
    flags = "--rename Shelf=Rack --rename Book.title=name --drop Book.remark --fill Book.year=1900"
    assert update(changes, *flags.split()).json["migration"] == "room_desk/migrations/versions/0002_spec.py"
    assert update({'"create", who="user")\n\n': '"create list", who="user", order="price")\n\n'}).code == 0
    with stocked.serving() as client:
        account = {"email": "ann@example.com", "password": "correct-horse-1"}
        client.post("/auth/register", json=account)
        client.headers["Authorization"] = f"Bearer {client.post('/auth/login', json=account).json()['token']}"
        books = client.get("/books").json()
        assert len({book.pop("code") for book in books}) == 2
        shared = {"shelf_id": 1, "year": 1900, "tags": ["new"]}
        assert books == [
            {"id": 2, "name": "Ulysses", "pages": 730, "price": "9.5"} | shared,
            {"id": 1, "name": "Emma", "pages": 474, "price": "10"} | shared,
        ]
        assert client.post("/books", json={"name": "New", "pages": 1, "price": "1"} | shared).json()["id"] == 4
        assert (client.post("/racks", json={"name": "Top"}).status_code, client.get("/count").json()) == (409, 7)
    stocked.sql("UPDATE users SET role = 'coach'")


@pytest.mark.processes
def test_a_renamed_role_stays_with_its_users(stocked, update):
    stocked.sql("INSERT INTO users (email, password_hash, role) VALUES ('a', 'a', 'member'), ('b', 'b', 'staff')")
    assert update({'"member"': '"reader"'}, "--rename", "User.role.member=reader").code == 0
    assert stocked.manage("migrate").returncode == 0
    assert stocked.sql("SELECT role FROM users ORDER BY id") == [("reader",), ("staff",)]


@pytest.mark.processes
def test_a_migration_that_the_data_does_not_fit_changes_nothing(stocked, update):
    update({"max_length=20": "max_length=5", REMARK: ""}, "--drop", "Book.remark")
    done = stocked.manage("migrate")
    assert (done.returncode, "the database is as it was" in json.loads(done.stderr)["message"]) == (1, True)
    assert stocked.sql("SELECT title, remark FROM books ORDER BY id") == [("Emma", None), ("Ulysses", None)]


@pytest.mark.projects
def test_no_copy_of_a_row_is_kept_once_its_events_are_gone(app, update, postgresql):
    app.database_url, line = postgresql(), 'standard(Shelf, "create", who="user")'
    update({line: 'standard(Shelf, "create", who="anyone", via="command")\nevents(Shelf, who="user")'})
    assert app.manage("migrate").returncode == 0
    update({'events(Shelf, who="user")': ""})
    assert app.run("room_desk", "create-shelf", "--name", "Top").returncode == 0
    assert (app.sql("SELECT name FROM shelves"), app.sql("SELECT * FROM _changes")) == ([("Top",)], [])


def test_an_earlier_releases_project_is_left_as_it_is(update):
    Path("app/tasker").mkdir(parents=True)
    for name in ("__main__.py", "errors.py"):
        Path("app/tasker", name).write_text("# As it was\n")
    before, result = contents(), update()
    assert (result.code, "manage copy-from OLD.db" in result.err, contents() == before) == (2, True, True)


@pytest.mark.processes
def test_records_are_copied_from_a_sqlite_file_once(app, new_database):
    app.database_url = new_database()
    with closing(sqlite3.connect("app/old.db")) as old:
        old.executescript("""
            CREATE TABLE books (id INTEGER PRIMARY KEY AUTOINCREMENT, shelf_id, title, pages, price REAL, colour);
            CREATE TABLE shelves (id, name);
            INSERT INTO shelves VALUES (5, 'Top');
            INSERT INTO books VALUES (8, 5, 'Emma', '474', 19.9, 'red'), (9, 5, 'Gone', '1', 1, 'red');
            DELETE FROM books WHERE id = 9;
        """)
    assert app.manage("copy-from", "old.db").stdout == "shelves: 1\nbooks: 1, without colour, which the spec lacks\n"
    assert "has records already" in app.manage("copy-from", "old.db").stderr
    assert app.sql("SELECT id, shelf_id, CAST(price AS TEXT) FROM books") == [(8, 5, "19.9")]
    assert app.sql("INSERT INTO shelves (name) VALUES ('Low') RETURNING id") == [(6,)]
    another = "INSERT INTO books (shelf_id, title, pages, price) VALUES (5, 'New', '1', '1') RETURNING id"
    assert app.sql(another) == [(10,)]
