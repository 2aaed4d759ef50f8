"""A generated project keeps what its spec says, also where no standard scenario looks."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from planroom.plan.model import Plan
from tests.support.plans import case_spec
from tests.support.projects import in_project, own_spec, running, write_project

MATCH = {"starts_at": "2030-01-01T10:00:00Z", "ends_at": "2030-01-01T12:00:00Z", "low": "9", "high": "10"}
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
GYM = {
    "book": """from .errors import Forbidden
    if not database.find(db, "waivers", caller, "member_id"):
        raise Forbidden("Sign first.")
    taken = database.select(db, "bookings", {"gym_class_id": gym_class_id, "state": "booked"})
    state = "booked" if len(taken) < database.fetch(db, "gym_classes", gym_class_id)["capacity"] else "waiting"
    return database.insert(db, "bookings", {"gym_class_id": gym_class_id, "member_id": caller, "state": state})""",
    "cancel": """database.delete(db, "bookings", booking_id)
    for booking in database.select(db, "bookings", {"state": "waiting"})[-1:]:
        database.update(db, "bookings", booking["id"], {"state": "booked"})""",
    "roster": """query = "SELECT b.id AS booking_id, * FROM bookings b JOIN waivers USING (member_id) WHERE state = ?"
    return Roster(*(db.execute(query, [state]).fetchall() for state in ("booked", "waiting")))""",
}


@pytest.fixture
def league():
    """A client, and the headers of sam, who is staff, and of ann, bob and cy."""
    docs = "if class_ == 'bad':\n        raise ValueError('No.')\n    return class_"
    write_project(
        own_spec("league"),
        ("core.py", 'raise NotImplementedError("docs")', docs),
        ("matches.py", 'raise NotImplementedError("next_match")', "from .errors import TooEarly\n    raise TooEarly"),
    )
    with running() as client, closing(sqlite3.connect("app/room_desk.db")) as database:
        client.users, client.ids = {}, {}
        for name in ("sam", "ann", "bob", "cy"):
            account = {"email": f"{name}@example.com", "password": "correct-horse-1"}
            client.ids[name] = client.post("/auth/register", json=account | {"role": "staff"}).json()["id"]
            client.users[name] = {"Authorization": f"Bearer {client.post('/auth/login', json=account).json()['token']}"}
        database.executescript("UPDATE users SET role = 'staff' WHERE email = 'sam@example.com'")
        client.headers.update(client.users["sam"])
        yield client


def test_names_and_routes_are_the_users(league):
    given = {"name": "A", "class": "pro", "model_config": "x", "lockerRef": 4, "kit": {"colour": "red", "shirtSize": 2}}
    team = league.post("/teams", json=given | {"pin": "1234"}).json()
    assert team == given | {"id": team["id"], "code": team["code"], "tags": []}
    assert league.patch(f"/teams/{team['id']}", json={"lockerRef": None}).json() == team | {"lockerRef": None}
    assert league.get("/docs?class=pro").json() == "pro"
    refused = [league.get(path) for path in ("/docs?class=bad", "/matches/next", "/teams/none")]
    assert [(each.status_code, each.json()["error"]) for each in refused] == [
        (400, "value_error"),
        (425, "too_early"),
        (410, "not_found"),
    ]
    assert league.post(f"/teams/{team['id']}/badge").status_code == 501
    assert '"lockerRef"' in league.get("/_api/openapi.json").text
    for bad in ({"name": None}, {"name": "lower"}, {"name": "A" * 21}, {"kit": {"colour": "red", "shirtSize": 0}}):
        assert league.patch(f"/teams/{team['id']}", json=bad).status_code == 422


def test_checks_order_and_keys_hold(league):
    home, away = (league.post("/teams", json={"name": name}).json()["id"] for name in "AB")
    match = MATCH | {"home_id": home, "away_id": away}
    for bad in ({"ends_at": "2030-01-01T11:00:00+02:00"}, {"low": "10", "high": "9"}, {"low": "0.001"}):
        assert league.post("/matches", json=match | bad).status_code == 422
    made = [league.post("/matches", json=match | {"low": low}).json()["id"] for low in ("10", "0.01", "9")]
    assert [each["low"] for each in league.get("/matches").json()] == ["10", "9", "0.01"]
    goal = league.post(f"/matches/{made[0]}/goals", json={"minute": 5}).json()["id"]
    assert [league.get(f"/matches/{key}/goals/{goal}").status_code for key in made[:2]] == [200, 410]
    assert [league.delete(f"/teams/{key}").status_code for key in (home, away)] == [409, 204]
    assert league.get(f"/matches/{made[0]}").json()["away_id"] is None
    assert league.delete(f"/matches/{made[0]}").status_code == 204
    assert league.post(f"/matches/{made[1]}/goals", json={"minute": 5}).json()["id"] == goal + 1


def test_roles_and_holders_decide_who_sees_what(league):
    users = league.users
    assert league.post("/teams", json={"name": "A"}, headers=users["ann"]).status_code == 403
    with league.stream("GET", "/events", headers=users["bob"]) as stream:
        lines = stream.iter_lines()
        assert next(lines) == ": connected"
        sent = [
            league.post("/messages", json={"recipient_id": league.ids[name], "text": "Hi"}, headers=users["ann"]).json()
            for name in ("sam", "bob")
        ]
        heard = next(line for line in lines if line.startswith("data: "))
        assert json.loads(heard[6:]) == {"event": "message.created", "id": sent[1]["id"]}
    listed = {name: len(league.get("/messages", headers=users[name]).json()) for name in users}
    assert listed == {"sam": 2, "ann": 2, "bob": 1, "cy": 0}
    path = f"/messages/{sent[1]['id']}"
    assert [league.get(path, headers=users[name]).status_code for name in users] == [200, 200, 200, 403]
    assert [league.delete(path, headers=users[name]).status_code for name in ("sam", "bob", "ann")] == [403, 403, 204]


def test_the_gym_passes_its_tests_once_its_stubs_are_written():
    files = {"book": "bookings.py", "cancel": "bookings.py", "roster": "gym_classes.py"}
    changes = ((files[name], f'raise NotImplementedError("{name}")', code) for name, code in GYM.items())
    write_project(Plan.of_spec(case_spec("gym").replace("Climbing gym", "Room Desk")), *changes)
    done = in_project("pytest", "-q", "tests/test_book_rules.py", "tests/test_roster_rules.py")
    assert done.returncode == 0, done.stdout


def shelf(*words):
    done = in_project("room_desk", *words)
    return (done.returncode, json.loads(done.stderr)["error"]) if done.returncode else done.stdout


def test_no_write_goes_round_a_rule(env):
    rude = ("books.py", 'raise NotImplementedError("check_add")', "pass")
    copy = "db.execute('INSERT INTO books (title) SELECT title || ? FROM books WHERE id = ?', [suffix, book_id])"
    copy = ("books.py", 'raise NotImplementedError("copy")', f"{copy}\n    return 'Copied.'")
    full = """from .errors import Conflict
    from .records import Config
    from .values import from_environment
    if db.execute('SELECT COUNT(*) FROM books').fetchone()[0] > from_environment(Config).most:
        raise Conflict('Full.')"""
    full = ("rules.py", 'raise NotImplementedError("check_book")', full)
    for unwritten in (rude, full):
        write_project(Plan.of_spec(SHELF), *{rude, full} - {unwritten})
        assert (shelf("book", "add", "Emma"), shelf("list-books")) == ((1, "not_built"), "[]\n")
    write_project(Plan.of_spec(SHELF), rude, copy, full)
    assert "Set the environment variable MOST" in in_project("room_desk", "book", "add", "Emma").stderr
    env(MOST=2)
    assert json.loads(shelf("book", "add", "Emma")) == {"id": 1, "title": "Emma"}
    assert shelf("book", "copy", "1", "--suffix", " II") == (2, "invalid")
    assert [shelf("book", "copy", "1") for _ in range(2)] == ["Copied.\n", (2, "conflict")]
    assert (len(json.loads(shelf("list-books"))), Path("app/room_desk.db").exists()) == (2, True)
