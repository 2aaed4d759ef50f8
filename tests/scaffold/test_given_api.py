"""A project for an API that someone else has fixed speaks it to the letter."""

import shlex
import sys
from pathlib import Path

import pytest

from planroom.plan.model import Plan
from tests.support.projects import App, own_spec

CARD = "return Card(slug=notice.slug, title=notice.title, note=notice.note{})"
KIOSK = {
    "join": """
        from ..generated import Member, accounts
        user = accounts.register(db, member.secret, email=member.email, nick=member.nick)
        return Welcome(Member(user.email, accounts.token_of(db, user)))""",
    "open_session": """
        from ..generated import accounts
        user = accounts.authenticate(db, email, secret)
        return Member(user.email, accounts.token_of(db, user))""",
    "me": "from ..generated import accounts\nreturn Member(caller.email, accounts.token_of(db, caller))",
    "post_notice": f"""
        from ..generated import Notice
        db.add(notice := Notice(owner_id=caller.id, slug=slug, title=title))
        {CARD.format(", seen_by=source")}""",
    "change_notice": f"""
        from ..generated import OMITTED, Notice
        notice = db.query(Notice).filter_by(slug=slug).one()
        notice.title = change.title or notice.title
        notice.note = notice.note if change.note is OMITTED else change.note
        {CARD.format("")}""",
    "fill_basket": """
        from ..generated import TooManyRequests, set_response
        if till == 13:
            raise TooManyRequests("Unlucky.")
        if (packs := sum(line.packs for line in lines)) <= 10:
            return packs + till
        return set_response(status=202, headers={"Retry-After": "5"})""",
    "search": "return f'{id};{id_};{sizes};{window}'",
    "put_poster": "return len(picture.content)",
    "has_poster": "return None",
}
METER = '''"""Meter"""

api(fixed=True, token="?key={token}")


@route("GET /whoami", who="user")
def whoami() -> str:
    """401: No key"""


def test_a_key_names_its_holder():
    ann = user()
    assert ann.whoami() == ann.id
'''


@pytest.fixture(scope="module")
def kiosk(tmp_path_factory):
    return App(tmp_path_factory.mktemp("kiosk")).write(own_spec("kiosk"), **KIOSK)


@pytest.fixture(scope="module")
def client(kiosk):
    with kiosk.serving() as client:
        yield client


@pytest.fixture(scope="module")
def key(client):
    answer = client.post("/v2/members", json={"member": {"email": "a@example.com", "secret": "s", "age": 3}, "x": 1})
    assert (answer.status_code, list(answer.json()["member"])) == (201, ["email", "accessKey"])
    return answer.json()["member"]["accessKey"]


@pytest.mark.processes
def test_the_token_has_the_apis_scheme_and_a_refusal_its_shape(client, key):
    assert client.get("/v2/me", headers={"Authorization": f"Key {key}"}).json()["accessKey"] == key
    refused = client.get("/v2/me", headers={"Authorization": f"Bearer {key}"})
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Key")
    assert refused.json() == {"status": 401, "details": ["The token is missing, unknown or expired."]}
    assert client.get("/me").json() == {"status": 404, "details": ["Not Found"]}
    lacking = client.post("/v2/members", json={"member": {"email": "b@example.com"}})
    assert lacking.json() == {"status": 422, "details": ["member.secret: must have a value."]}


def test_a_login_that_comes_with_a_token_gets_a_new_one(client, key):
    form, headers = {"email": "a@example.com", "secret": "s"}, {"Authorization": f"Key {key}"}
    assert client.post("/v2/sessions", data=form, headers=headers).json()["accessKey"] != key


def test_an_optional_token_must_be_good_and_a_route_for_anyone_ignores_a_bad_one(client, key):
    sent = [{}, {"Authorization": f"Key {key}"}, {"Authorization": "Key stale"}]
    assert [client.head("/v2/poster", headers=each).status_code for each in sent] == [204, 204, 401]
    assert client.put("/v2/basket", json=[{"sku": 1}], headers=sent[2]).status_code == 200


def test_a_field_that_may_be_left_out_is_never_null_and_a_body_cannot_set_a_header(client, key):
    body, headers = {"title": "A", "X-Source": "forged"}, {"Authorization": f"Key {key}"}
    card = client.post("/v2/notices?slug=a", json=body, headers=headers).json()
    assert card == {"slug": "a", "title": "A", "note": None}
    card = client.post("/v2/notices?slug=b", json=body, headers=headers | {"x-source": "till"}).json()
    assert card["Seen-By"] == "till"


def test_each_input_is_read_from_its_own_place(client):
    found = client.get("/v2/search/1,2?id=x&sizes=3|4&window[least]=5&window[tags][]=6&window[tags][]=b")
    assert found.text == "[1, 2];x;[3, 4];Window(least=5, tags=['6', 'b'])"
    assert found.headers["Content-Type"].startswith("text/csv")
    assert client.put("/v2/basket", json=[{"sku": 1}], headers={"Cookie": "till=20"}).json() == 21
    assert client.put("/v2/basket", json=[{"sku": 2**31}]).status_code == 422


def test_a_route_gives_the_other_answers_that_it_lists(client):
    later = client.put("/v2/basket", json=[{"sku": 1, "packs": 11}])
    assert (later.status_code, later.text, later.headers["Retry-After"]) == (202, "", "5")
    unlucky = client.put("/v2/basket", json=[{"sku": 1}], headers={"Cookie": "till=13"})
    assert (unlucky.status_code, unlucky.text) == (429, "Unlucky.")


def test_verify_speaks_it_too(planroom, kiosk, client):
    url = f"{client.base_url}/v2"  # the base may be given or not
    result = planroom("verify", kiosk.folder / "spec.py", "--url", url, "--disposable", "--json")
    assert [each for each in result.json["scenarios"] if each["status"] != "passing"] == []
    titles = {each["title"] for each in result.json["scenarios"] if each["status"] == "passing"}
    assert titles >= {
        "open_session: A wrong password is refused",
        "join: Leaving out member.email or member.secret is refused",
        "me: A token that was tampered with is refused",
        "change_notice: Another user cannot reach this Notice",
    }


@pytest.mark.projects
def test_its_own_tests_pass_and_its_code_is_typed(kiosk):
    done = kiosk.run("pytest", "-q", "--require-built")
    assert done.returncode == 0, done.stdout
    typed = App().write(own_spec("kiosk")).run("mypy")
    assert typed.returncode == 0, typed.stdout


@pytest.mark.projects
def test_a_token_from_elsewhere_lets_nobody_in_until_identify_is_written(planroom):
    app = App().write(Plan.of_spec(METER), whoami="return caller")
    with app.serving() as client:
        assert [client.get(path).status_code for path in ("/whoami", "/whoami?key=k-ann")] == [401, 501]
    app.fill(identify="return token[2:] if token.startswith('k-') else None")
    done = app.run("pytest", "-q", "--require-built")
    assert done.returncode == 0, done.stdout
    Path("keys.py").write_text("import sys; print('k-' + sys.argv[1])")
    with app.serving() as client:
        asked = ("verify", "app/spec.py", "--url", client.base_url, "--json")
        assert planroom(*asked).json["scenarios"][0]["status"] == "not run"
        result = planroom(*asked, "--grant", shlex.join([sys.executable, "keys.py"]))
    assert (result.code, result.json["passed"]) == (0, 3), result.out
