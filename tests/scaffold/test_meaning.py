"""A generated service keeps what its spec says, also where no standard scenario looks."""

import json

import pytest

from tests.support.projects import App, Person, own_spec

MATCH = {"starts_at": "2030-01-01T10:00:00Z", "ends_at": "2030-01-01T12:00:00Z", "low": "9", "high": "10"}
LOGIC = {
    "docs": "if class_ == 'bad':\n    raise ValueError('No.')\nreturn class_",
    "next_match": "from ..generated import TooEarly\nraise TooEarly",
}


@pytest.fixture(scope="module")
def league(tmp_path_factory, new_database):
    """A client that calls as sam, who is staff. Its `users` also has ann, bob and cy."""
    app = App(tmp_path_factory.mktemp("league"), new_database()).write(own_spec("league"), **LOGIC)
    with app.serving() as client:
        client.users = {name: Person(client) for name in ("sam", "ann", "bob", "cy")}
        app.sql("UPDATE users SET role = 'staff' WHERE email = :email", email=client.users["sam"].email)
        client.headers.update(client.users["sam"])
        yield client


@pytest.mark.processes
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
    badges = [league.post(f"/teams/{team['id']}/badge", files={"badge": bytes(size)}) for size in (1000, 1001)]
    assert [each.status_code for each in badges] == [501, 422]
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
            league.post("/messages", json={"recipient_id": users[name].id, "text": "Hi"}, headers=users["ann"]).json()
            for name in ("sam", "bob")
        ]
        heard = next(line for line in lines if line.startswith("data: "))
        assert json.loads(heard[6:]) == {"event": "message.created", "id": sent[1]["id"]}
    listed = {name: len(league.get("/messages", headers=users[name]).json()) for name in users}
    assert listed == {"sam": 2, "ann": 2, "bob": 1, "cy": 0}
    path = f"/messages/{sent[1]['id']}"
    assert [league.get(path, headers=users[name]).status_code for name in users] == [200, 200, 200, 403]
    assert [league.delete(path, headers=users[name]).status_code for name in ("sam", "bob", "ann")] == [403, 403, 204]
