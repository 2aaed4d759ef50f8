"""What the brief shows on the wire, and the spec's own tests cannot."""

import re

import jwt
import pytest

JAKE = {"username": "Jacob", "email": "Jake@jake.jake", "password": "jakejake"}
ARTICLE = {"title": "How to train your dragon", "description": "Ever wonder how?", "body": "You have to believe"}


@pytest.fixture
def jake(product):
    client = product.client
    token = client.post("/api/users", json={"user": JAKE}).json()["user"]["token"]
    client.headers["Authorization"] = f"Token {token}"
    return client


def test_a_user_has_a_jwt_and_the_email_as_it_was_given(jake):
    user = jake.get("/api/user").json()["user"]
    token = user.pop("token")
    assert user == {"username": "Jacob", "email": "Jake@jake.jake", "bio": "", "image": ""}
    assert jwt.get_unverified_header(token)["alg"] == "HS256"
    assert jake.get("/api/user", headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_a_new_password_ends_the_other_tokens(jake):
    other = jake.post("/api/users/login", json={"user": JAKE}).json()["user"]["token"]
    assert jake.put("/api/user", json={"user": {"password": "another one"}}).status_code == 200
    assert jake.get("/api/user", headers={"Authorization": f"Token {other}"}).status_code == 401


def test_json_has_its_charset_and_times_their_milliseconds(jake):
    body = '"createdAt":"2016-02-18T03:22:56Z"'
    answer = jake.post("/api/articles", json={"article": ARTICLE | {"body": body}})
    assert (answer.status_code, answer.headers["Content-Type"]) == (201, "application/json; charset=utf-8")
    article = answer.json()["article"]
    assert (article["slug"], article["body"]) == ("how-to-train-your-dragon", body)
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", article["createdAt"])
    edited = jake.put(f"/api/articles/{article['slug']}", json={"article": {"body": "Now"}}).json()["article"]
    assert edited["createdAt"] == article["createdAt"] < edited["updatedAt"]


def test_a_list_has_twenty_articles_and_no_body(jake):
    for _ in range(21):
        jake.post("/api/articles", json={"article": ARTICLE})
    listed = jake.get("/api/articles").json()
    assert (len(listed["articles"]), listed["articlesCount"]) == (20, 21)
    assert "body" not in listed["articles"][0]


def test_an_error_has_the_briefs_format(jake):
    answer = jake.post("/api/articles", json={"article": ARTICLE | {"body": ""}})
    assert (answer.status_code, answer.json()) == (422, {"errors": {"body": ["can't be empty"]}})
    assert answer.headers["Content-Type"] == "application/json; charset=utf-8"
    missing = jake.delete("/api/articles/nothing/comments/1")
    assert (missing.status_code, list(missing.json()["errors"])) == (404, ["body"])
