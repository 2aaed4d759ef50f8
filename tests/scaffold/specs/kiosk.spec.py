"""Kiosk

An API that someone else has fixed, with accounts on its own routes.
"""

api(fixed=True, base="/v2", token="Authorization: {token}", errors=Problem)
accounts(sign_up=join, sign_in=open_session, password="secret", token="accessKey", scheme="Key")


class Conflict(Refusal):
    status = 422


class Problem(Value):
    status: int
    details: list[str]
    hint: str = None


class Credentials(Value):
    email: str
    secret: str = Field(write_only=True)
    nick: str = None


class Member(Value):
    email: str
    accessKey: str


class Welcome(Value):
    member: Member


class Line(Value, extra="forbid"):
    sku: Annotated[str, Field(max_length=4)] | Int32
    packs: int = Field(1, multiple_of=1, ge=1)


class Change(Value):
    title: str = None
    note: str | None = None


class Card(Value):
    slug: str
    title: str
    note: str | None
    seen_by: str = Field(None, alias="Seen-By")


class Window(Value):
    least: int
    tags: list[str] = None


class User(Table):
    nick: str | None = None


class Notice(Table):
    owner: User = Field(filled="caller")
    slug: str = Field(unique=True)
    title: str
    note: str | None = None


@route("POST /members", who="anyone", status=201)
def join(member: Credentials) -> Welcome:
    """422: Not accepted"""


@route("POST /sessions", who="anyone", takes="application/x-www-form-urlencoded")
def open_session(email: str, secret: str) -> Member:
    """401 (None): Who?"""


@route("GET /me", who="user")
def me() -> Member:
    """401: Who?"""


@route("POST /notices", who="user", status=201)
def post_notice(title: str, slug: str = Query(), source: str = Header(None, alias="X-Source", max_length=5)) -> Card:
    """401: Who?
    422: Not accepted
    """


@route("PATCH /notices/{slug}", who="user")
def change_notice(slug: str, change: Change = Body()) -> Card:
    """422: Not accepted"""


rule(change_notice, """Changes only the fields that were sent.""", who="owner", names={"slug": Notice.slug})


@route("PUT /basket", who="anyone")
def fill_basket(lines: list[Line] = Body(min_length=1), till: int = Cookie(0)) -> int:
    """The packs, and the till's number.

    202 (None): There are over ten, so they are counted later.
    422: Not accepted
    429 (str as text/plain): The till is 13.
    """


@route("GET /search/{id}", who="anyone", gives="text/csv")
def search(
    id: list[int],
    id_: str = Query(alias="id"),
    sizes: list[int] = Query(style="pipes", unique_items=True),
    window: Window = Query(None, style="deep"),
) -> str:
    """Each input, as it was read.

    422: Not accepted
    """


@route("PUT /poster", who="anyone", takes="image/png")
def put_poster(picture: Upload = Body()) -> int:
    """Its size."""


@route("HEAD /poster", who="anyone")
def has_poster() -> None:
    """401: Who?"""


rule(has_poster, who=["anyone", "user"])


def test_a_member_is_known_by_their_token():
    ann = user()
    assert ann.me().email == ann.email
    assert join(member={"email": "bo@example.com", "secret": "a long secret"}).member.accessKey != ""
    with raises(Conflict):
        join(member={"email": "bo@example.com", "secret": "another secret"})
    with raises(Unauthenticated):
        open_session(email="bo@example.com", secret="another secret")


def test_a_null_empties_a_field_and_leaving_it_out_does_not():
    ann, bob = user(), user()
    card = ann.post_notice(title="Sale", slug="sale", source="till")
    assert card.seen_by == "till"
    assert ann.change_notice(slug=card.slug, change={"note": "Today"}).seen_by == None
    assert ann.change_notice(slug=card.slug, change={"title": "Big"}).note == "Today"
    assert ann.change_notice(slug=card.slug, change={"note": None}) == {"title": "Big", "note": None}
    with raises(Invalid):
        ann.change_notice(slug=card.slug, change={"title": None})
    with raises(Forbidden):
        bob.change_notice(slug=card.slug, change={})


def test_a_body_may_be_a_list():
    assert fill_basket(lines=[{"sku": "A1"}, {"sku": 7, "packs": 2}], till=100) == 103
    assert fill_basket(lines=[{"sku": "A1", "packs": 11}]) == None
    with raises(Invalid):
        fill_basket(lines=[{"sku": "too long"}])
    with raises(Invalid):
        fill_basket(lines=[{"sku": "A1", "colour": "red"}])
    with raises(TooManyRequests):
        fill_basket(lines=[{"sku": "A1"}], till=13)


def test_each_input_has_its_place_and_style():
    found = search(id=[1, 2], id_="x", sizes=[3, 4], window={"least": 5, "tags": ["6", "b"]})
    assert found == "[1, 2];x;[3, 4];Window(least=5, tags=['6', 'b'])"
    with raises(Invalid):
        search(id=[1], id_="x", sizes=[3, 3])
    assert put_poster(picture=file("a.png", "four")) == 4
    assert has_poster() == None
