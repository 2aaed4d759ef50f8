"""What a generated service does by default, on each database. Two processes serve the one database."""

import json
from contextlib import contextmanager

import pytest

from planroom.outputs.exports import openapi
from tests.support.projects import PASSWORD, App, Person, at_once, own_spec

# A rule waits between reading and writing, so that a race would be lost for certain.
LOGIC = {
    "prepare_cache": "cache.title, cache.label = cache.title.strip(), cache.label.strip()",
    "check_booking": """
        import time
        from sqlalchemy import select
        from ..generated import Conflict
        others = select(Booking).where(Booking.room_id == booking.room_id, Booking.id != booking.id)
        if db.scalar(others.where(Booking.starts_at < booking.ends_at, Booking.ends_at > booking.starts_at)):
            raise Conflict("It is taken.")
        time.sleep(0.03)
    """,
    "take_seat": """
        import time
        from ..generated import Conflict, Room
        places = db.get_one(Room, room_id).places
        if db.query(Seat).filter_by(room_id=room_id).count() >= places:
            raise Conflict("It is full.")
        time.sleep(0.03)
        db.add(seat := Seat(room_id=room_id, holder_id=caller.id))
        return seat if places != 13 else db.execute(__import__("sqlalchemy").text("SELECT secret FROM nowhere"))
    """,
}


@pytest.fixture(scope="module")
def app(tmp_path_factory, new_database):
    return App(tmp_path_factory.mktemp("desk"), new_database()).write(own_spec("desk"), **LOGIC)


@pytest.fixture(scope="module")
def client(app):
    with app.serving() as client:
        yield client


@pytest.fixture(scope="module")
def twin(app, client):
    with app.serving(CORS_ORIGINS="https://a.example", MAX_FAILED_LOGINS=2) as twin:
        yield twin


@pytest.fixture
def ann(client):
    return Person(client)


@pytest.fixture
def bob(client):
    return Person(client)


def made(client, path, person, **fields):
    answer = client.post(path, json=fields, headers=person)
    assert answer.status_code == 201, answer.text
    return answer.json()


def refusal(answer):
    assert answer.json().keys() == {"error", "message"}
    return answer.status_code, answer.json()["error"]


def hours(first, last, zone="Z"):
    return {"starts_at": f"2031-05-01T{first:02}:00:00{zone}", "ends_at": f"2031-05-01T{last:02}:00:00{zone}"}


@contextmanager
def listening(client, person):
    with client.stream("GET", "/events", headers=person) as stream:
        lines = stream.iter_lines()
        assert next(lines) == ": connected"
        yield (json.loads(line[6:]) for line in lines if line.startswith("data: "))


@pytest.mark.processes
def test_no_id_is_used_again(client, ann, bob):
    first = made(client, "/caches", ann, title="Mine")["id"]
    assert refusal(client.delete(f"/caches/{first}", headers=bob)) == (403, "forbidden")
    assert client.delete(f"/caches/{first}", headers=ann).status_code == 204
    assert made(client, "/caches", bob, title="Mine")["id"] == first + 1
    assert refusal(client.delete(f"/caches/{first}", headers=ann)) == (404, "not_found")


@pytest.mark.processes
def test_events_reach_another_process_and_only_their_owner(client, twin, ann, bob):
    with listening(twin, ann) as events:
        made(client, "/caches", bob, title="His")
        assert client.post("/caches", json={"title": "x" * 21}, headers=ann).status_code == 422
        own = made(client, "/caches", ann, title="Hers")
        assert next(events) == {"event": "cache.created", "id": own["id"]}


def test_a_deleted_users_stream_ends_and_hears_nothing_more(client, ann):
    made(client, "/caches", ann, title="Hers")
    with listening(client, ann) as events:
        assert client.delete(f"/users/{ann.id}", headers=ann).status_code == 204
        successor = Person(client)
        made(client, "/caches", successor, title="His")
        assert (list(events), successor.id) == ([], ann.id + 1)
    assert refusal(client.get("/caches", headers=ann)) == (401, "unauthenticated")


def test_no_role_owner_or_state_can_be_forged(client, ann, bob):
    room = made(client, "/rooms", ann, places=1)["id"]
    booking = made(client, "/bookings", ann, room_id=room, **hours(10, 11))
    attempts = [
        ("POST", "/auth/register", {"email": "eve@example.com", "password": PASSWORD, "role": "staff"}),
        ("PATCH", f"/users/{ann.id}", {"role": "staff"}),
        ("POST", "/caches", {"title": "His", "owner_id": bob.id}),
        ("PATCH", f"/bookings/{booking['id']}", {"owner_id": bob.id}),
        ("PATCH", f"/bookings/{booking['id']}", {"status": "paid"}),
    ]
    for method, path, body in attempts:
        assert refusal(client.request(method, path, json=body, headers=ann)) == (422, "invalid")
    assert client.get("/bookings", headers=ann).json() == [booking]


def test_a_rule_compares_instants_and_holds_for_a_patch(client, ann):
    room = made(client, "/rooms", ann, places=1)["id"]
    made(client, "/bookings", ann, room_id=room, **hours(10, 11))
    later = made(client, "/bookings", ann, room_id=room, **hours(10, 11, "-02:00"))
    assert later["starts_at"] == "2031-05-01T12:00:00Z"
    for times in (hours(12, 13, "+02:00"), hours(10, 11, "")):
        assert refusal(client.post("/bookings", json={"room_id": room} | times, headers=ann)) == (409, "conflict")
        assert refusal(client.patch(f"/bookings/{later['id']}", json=times, headers=ann)) == (409, "conflict")
    backwards = {"ends_at": "2031-05-01T13:00:00+02:00"}
    assert refusal(client.patch(f"/bookings/{later['id']}", json=backwards, headers=ann)) == (422, "invalid")
    assert client.get(f"/bookings/{later['id']}", headers=ann).json() == later


def test_a_day_is_in_utc_to_its_last_moment(client, ann):
    room = made(client, "/rooms", ann, places=1)["id"]
    times = {"starts_at": "2031-05-02T01:59:59.999999+02:00", "ends_at": "2031-05-03T00:00:00Z"}
    booking = made(client, "/bookings", ann, room_id=room, **times)
    assert [client.get(f"/bookings?day=2031-05-0{day}", headers=ann).json() for day in (1, 2)] == [[booking], []]


@pytest.mark.parametrize(("path", "winners"), [("/rooms/{}/seats", 3), ("/bookings", 1)])
def test_a_race_between_two_processes_has_no_extra_winner(client, twin, ann, path, winners):
    room = made(client, "/rooms", ann, places=3)["id"]
    body = {"room_id": room} | hours(10, 11)
    answers = at_once(lambda each: each.post(path.format(room), json=body, headers=ann), [client, twin] * 6)
    assert sorted(each.status_code for each in answers) == [201] * winners + [409] * (12 - winners)


def test_a_delete_takes_nobodys_records_with_it(client, ann, bob):
    room = made(client, "/rooms", ann, places=1)["id"]
    booking = made(client, "/bookings", bob, room_id=room, **hours(10, 11))
    assert refusal(client.delete(f"/rooms/{room}", headers=ann)) == (409, "conflict")
    assert client.get("/bookings", headers=bob).json() == [booking]


def test_money_is_exact(client, ann):
    booking = {"room_id": made(client, "/rooms", ann, places=1)["id"]} | hours(10, 11)
    for price in (1e308, "1e308", True, "NaN", "-0.01", [1]):
        assert refusal(client.post("/bookings", json=booking | {"price": price}, headers=ann)) == (422, "invalid")
    made(client, "/bookings", ann, **booking, price="12345678901234567.89")
    made(client, "/bookings", ann, **booking | hours(11, 12), price="1e2")
    assert [each["price"] for each in client.get("/bookings", headers=ann).json()] == ["100", "12345678901234567.89"]


def test_a_patch_does_what_it_says_or_is_refused(client, ann):
    cache = made(client, "/caches", ann, title="A", text="B")
    path, as_json = f"/caches/{cache['id']}", ann | {"Content-Type": "application/json"}
    bodies = ["null", "[", '{"title": null}', '{"titel": "C"}', '{"title": "\\ud800"}', '{"title": "\\u0000"}']
    for body in (*bodies, json.dumps({"title": "x" * 21})):
        assert refusal(client.patch(path, content=body, headers=as_json)) == (422, "invalid")
    assert refusal(client.patch(path, content='{"title": "C"}', headers=ann)) == (422, "invalid")
    assert client.patch(path, json={"text": None}, headers=ann).json() == cache | {"text": None}


def test_a_record_is_prepared_before_its_limits_are_checked(client, ann):
    cache = made(client, "/caches", ann, title=" A ")
    assert (cache["title"], cache["label"]) == ("A", "plain")
    assert client.patch(f"/caches/{cache['id']}", json={"label": " B"}, headers=ann).json() == cache | {"label": "B"}
    assert refusal(client.patch(f"/caches/{cache['id']}", json={"title": " "}, headers=ann)) == (422, "invalid")


def test_bodies_and_pages_are_limited(client, ann):
    body, as_json = json.dumps({"title": "A", "text": "x" * 1_000_000}), ann | {"Content-Type": "application/json"}
    for content in (body, iter([body.encode()])):  # the second states no length
        assert refusal(client.post("/caches", content=content, headers=as_json)) == (413, "too_large")
    for title in "abc":
        made(client, "/caches", ann, title=title)
    assert [each["title"] for each in client.get("/caches?limit=1&offset=1", headers=ann).json()] == ["b"]
    for path in ("/caches?limit=0", "/caches?limit=201", "/caches?offset=-1", f"/caches/{2**70}"):
        assert refusal(client.get(path, headers=ann)) == (422, "invalid")


def test_an_address_makes_one_account(client, ann):
    shouted = ann.account | {"email": ann.email.upper()}
    assert refusal(client.post("/auth/register", json=shouted)) == (409, "conflict")
    assert refusal(client.post("/auth/register", json=ann.account | {"email": ""})) == (422, "invalid")
    assert client.post("/auth/login", json=shouted).status_code == 200


def test_errors_have_one_shape_and_no_sql(app, client, ann):
    made(client, "/caches", ann, title="A")
    clash = client.post("/caches", json={"title": "A"}, headers=ann)
    assert clash.json() == {"error": "conflict", "message": "Another Cache has the same owner_id, title."}
    assert refusal(client.get("/caches/", headers=ann)) == (404, "no_such_route")
    assert refusal(client.put("/caches", headers=ann)) == (405, "method_not_allowed")
    room = made(client, "/rooms", ann, places=13)["id"]
    fault = client.post(f"/rooms/{room}/seats", headers=ann)
    assert (refusal(fault), "nowhere" in fault.text) == ((500, "internal"), False)
    assert f"Request {fault.headers['X-Request-ID']} failed." in app.log()
    assert app.sql("SELECT * FROM seats WHERE room_id = :room", room=room) == []


def test_the_live_description_is_the_exported_one(app, client):
    live = client.get("/openapi.json").json()
    assert live == json.loads(openapi.files(own_spec("desk"), app.folder)["openapi.json"])
    assert "/caches/{cache_id}" in live["paths"]


def test_secrets_are_stored_as_hashes_and_tokens_expire(app, client, ann):
    query = "SELECT password_hash, token_hash FROM users JOIN sessions ON user_id = users.id WHERE users.id = :id"
    [(password, token)] = app.sql(query, id=ann.id)
    assert (password.startswith("$argon2id$"), token in ann["Authorization"]) == (True, False)
    app.sql("UPDATE sessions SET expires_at = '2001-01-01 00:00:00' WHERE user_id = :id", id=ann.id)
    assert refusal(client.get("/caches", headers=ann)) == (401, "unauthenticated")


@pytest.mark.processes
def test_failed_logins_are_limited_until_the_operator_resets_the_password(app, twin, ann, bob):
    for _ in range(2):
        assert "Retry-After" not in twin.post("/auth/login", json=ann.account | {"password": "a-wrong-one"}).headers
    stopped = twin.post("/auth/login", json=ann.account)
    assert (stopped.status_code, stopped.headers["Retry-After"]) == (401, "900")
    assert twin.post("/auth/login", json=bob.account).status_code == 200
    password = app.manage("reset-password", ann.email).stdout.strip()
    assert twin.get("/caches", headers=ann).status_code == 401
    assert twin.post("/auth/login", json=ann.account | {"password": password}).status_code == 200


@pytest.mark.processes
def test_a_granted_role_holds_at_once(app, client, ann):
    assert refusal(client.get("/seats", headers=ann)) == (403, "forbidden")
    assert app.manage("grant", ann.email, "staff").returncode == 0
    assert client.get("/seats", headers=ann).status_code == 200


def test_it_is_closed_to_other_sites_and_logs_no_secret(app, client, twin, ann):
    def allowed(own, origin):
        return own.get("/health", headers={"Origin": origin}).headers.get("Access-Control-Allow-Origin")

    asked = [(client, "https://a.example"), (twin, "https://b.example"), (twin, "https://a.example")]
    assert [allowed(*each) for each in asked] == [None, None, "https://a.example"]
    assert client.get("/health").json() == {"status": "ok"}
    assert "POST /auth/login 200" in app.log()
    assert [each for each in (PASSWORD, ann["Authorization"][7:], ann.email) if each in app.log()] == []
