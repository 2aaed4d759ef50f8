"""What each thing that a spec may write means."""

import sqlite3

import pytest

from planroom.spec import schema
from planroom.spec.compiler import compile_spec
from tests.spec.specs import CASES, compiled, meaning, plain


def ways_in(contract):
    return {each.operation: each.signature() for each in contract.endpoints}


def places(operation):
    return {each.wire_name: each.place for each in operation.inputs}


def codes(operation):
    return [(each.code, each.origin) for each in operation.errors]


def test_the_docstring_is_the_title_and_the_summary():
    contract = compiled(CASES["envdiff"])
    assert contract.title == "envdiff"
    assert contract.summary == "Compares two .env files, and hides their values unless asked."


def test_accounts():
    contract = compiled('accounts(roles=["member", "staff"])\nclass User(Table):\n    name: str')
    assert list(ways_in(contract).values()) == ["POST /auth/register", "POST /auth/login", "POST /auth/logout"]
    assert [each.name for each in contract.users().public_columns()] == ["id", "email", "role", "name"]
    assert contract.users().column("role").default == "member"
    assert list(places(contract.operation("register"))) == ["email", "name", "password"]


def test_accounts_by_another_login_with_no_roles_or_logout():
    contract = compiled('accounts(login="handle", logout=False, via="command")')
    assert ways_in(contract) == {"register": "register", "log_in": "log-in"}
    assert contract.users().column("handle").unique
    assert not contract.users().column("role")


def test_an_operation_takes_the_place_of_the_usual_login():
    contract = compiled("""
        accounts()
        @route("POST /in", who="anyone", does="login")
        def enter(email: Email, password: str) -> Token: ...
    """)
    assert list(ways_in(contract)) == ["register", "log_out", "enter"]


def test_a_products_own_sessions_and_tokens_keep_their_names():
    contract = compiled("accounts()\nclass Session(Table): ...\nclass Token(Value): ...")
    assert {each.name for each in contract.entities} == {"Session", "Token", "User", "LoginSession", "LoginToken"}


def test_two_keys_to_one_table():
    contract = compiled("""
        class Team(Table):
            id: UUID
        class Match(Table):
            home: Team
            away: Team | None = Field(on_delete="null")
            goals: list[int] = []
            unique("home", "away_id")
            check("home <> away")
        standard(Team, "create delete")
        standard(Match, "create")
        def wins(team_id: UUID, rival: Team) -> int: ...
    """)
    team = contract.record("Team")
    assert [(each.name, each.type, each.references) for each in contract.operation("wins").inputs] == [
        ("team_id", "uuid", team.id),
        ("rival_id", "uuid", team.id),
    ]
    assert list(places(contract.operation("create_match"))) == ["home_id", "away_id", "goals"]
    assert ("conflict", "implied") in codes(contract.operation("delete_team"))
    with schema.loaded(contract) as database:
        database.execute("INSERT INTO matches (home_id, away_id) VALUES ('a', 'b')")
        assert database.execute("SELECT goals FROM matches").fetchall() == [("[]",)]
        for pair, refused_by in ((("a", "b"), "UNIQUE"), (("a", "a"), "CHECK")):
            with pytest.raises(sqlite3.IntegrityError, match=refused_by):
                database.execute("INSERT INTO matches (home_id, away_id) VALUES (?, ?)", pair)


@pytest.mark.parametrize(("on_delete", "causes"), [("refuse", ["A C still points at it."]), ("cascade", [])])
def test_a_key_in_use_refuses_a_delete_from_behind_a_cascade(on_delete, causes):
    contract = compiled(f"""
        class A(Table): ...
        class B(Table):
            a: A = Field(on_delete="cascade")
        class C(Table):
            b: B = Field(on_delete="{on_delete}")
        standard(A, "create delete")
    """)
    assert [each.when for each in contract.operation("delete_a").errors if each.code == "conflict"] == causes


def test_a_tables_own_name_with_id_is_no_key():
    assert not compiled("class Channel(Table):\n    channel_id: int").tables()[0].column("channel_id").references


def test_names_are_the_users():
    contract = compiled("""
        class Match(Table):
            class_: str = Field(alias="class")
            model_config: str
            lockerRef: str
            order: int
            größe: int
        standard(Match, "create read")
        @route("GET /docs")
        def docs() -> str: ...
        @route("GET /matches/next")
        def next_match() -> Match: ...
        @route("GET /lockers/{lockerRef}")
        def locker(locker_ref: str = Field(alias="lockerRef")) -> Match: ...
        @route("GET /connection")
        def test_connection() -> bool: ...
        def test_by_python_names():
            made = create_match(class_="a", model_config="b", lockerRef="c", order=1, größe=2)
            assert locker(locker_ref="c").class_ == made.class_
    """)
    assert list(places(contract.operation("create_match"))) == ["class", "model_config", "lockerRef", "order", "größe"]
    assert places(contract.operation("locker")) == {"lockerRef": "path"}
    assert {"GET /docs", "GET /matches/next", "GET /matches/{match_id}", "GET /connection"} < {
        *ways_in(contract).values()
    }


def test_values_settings_and_refusals():
    contract = compiled("""
        class Note(Table): ...
        class Page(Value):
            best: Note
            notes: list[Note]
        class Config(Settings):
            token: Secret
        class TooEarly(Refusal):
            status = 425
        class Invalid(Refusal):
            status = 400
    """)
    assert [each.kind for each in contract.entities] == ["table", "value", "settings"]
    assert [(each.name, each.type) for each in contract.record("Page").columns] == [
        ("best", "Note"),
        ("notes", "list[Note]"),
    ]
    assert [each.status for each in contract.refusals] == [400, 401, 403, 404, 409, 425]


def test_standard_operations_follow_the_fields_options():
    contract = compiled("""
        class GymClass(Table):
            code: str = Field(filled="random", unique=True)
            title: str = Field(on_update=False)
            state: Literal["open", "full"] = Field(default="open", on_create=False)
            pin: str = Field(hidden=True)
            changed_at: datetime = Field(filled="updated")
        standard(GymClass, order="-title")
        @route("GET /c/{code}")
        def visit(code: str = Field(names=GymClass.code)) -> Redirect: ...
    """)
    assert ways_in(contract) == {
        "create_gym_class": "POST /gym-classes",
        "list_gym_classes": "GET /gym-classes",
        "read_gym_class": "GET /gym-classes/{gym_class_id}",
        "update_gym_class": "PATCH /gym-classes/{gym_class_id}",
        "delete_gym_class": "DELETE /gym-classes/{gym_class_id}",
        "visit": "GET /c/{code}",
    }
    create, listing, _, update, _, visit = contract.endpoints
    assert [each.status for each in contract.endpoints] == [201, 200, 200, 200, 204, 302]
    assert list(places(create)) == ["title", "pin"]
    assert places(update) == {"gym_class_id": "path", "state": "body", "pin": "body"}
    assert (places(listing), listing.order) == (dict.fromkeys(["state", "limit", "offset"], "query"), ["-title"])
    assert (visit.inputs[0].key_column, codes(visit)[-1]) == ("code", ("not_found", "implied"))
    assert "pin" not in [each.name for each in contract.tables()[0].public_columns()]


def test_a_standard_path_may_name_the_parent():
    contract = compiled("""
        class Board(Table): ...
        class Card(Table):
            board: Board
        standard(Board, "create")
        standard(Card, "create read", path="/boards/{board_id}/cards")
    """)
    assert places(contract.operation("read_card")) == {"board_id": "path", "card_id": "path"}


def test_who_and_events():
    contract = compiled("""
        accounts(roles=["member", "staff"])
        class Parcel(Table):
            sender: User = Field(filled="caller")
            recipient: User
        standard(Parcel, "create", who="owner")
        standard(Parcel, "list read", who=["owner", "recipient", "staff"])
        events(Parcel, who="recipient", only="created")
        events(Parcel, who="staff", name="audit", path="/all")
        @route("DELETE /parcels/{parcel_id}", who="owner")
        def recall(parcel_id: int, reason: str) -> None: ...
    """)
    parcel, recall = contract.record("Parcel"), contract.operation("recall")
    assert (recall.access, recall.inputs[0].who, places(recall)["reason"]) == ("owner", ["owner"], "query")
    assert [code for code, _ in codes(recall)] == ["invalid", "unauthenticated", "forbidden", "not_found"]
    assert "forbidden" not in dict(codes(contract.operation("create_parcel")))
    assert contract.operation("events").watches == {parcel.id: ["recipient"]}
    assert contract.record("Event").column("event").values == ["parcel.created"]
    assert ways_in(contract)["audit"] == "GET /all"


def test_commands_jobs_handlers_and_functions_mix():
    contract = compiled('''
        @command("db copy", json=True, needs=["FR-002"])
        def copy(source: Path, force: bool = False, *, to: Path) -> str:
            """Copies.

            Exit 3: the disk is full.
            Assumed: links are followed.
            """
        @every("15 minutes")
        def poll() -> None: ...
        @on("a message arrives")
        async def answer(text: str) -> str: ...
        @needs("FR-001")
        def pure(data: bytes) -> tuple[int, ...]: ...
    ''')
    copy = contract.operation("copy")
    assert list(ways_in(contract).values()) == ["db copy", "every 15 minutes", "on a message arrives", "pure"]
    assert places(copy) == {"source": "argument", "force": "option", "to": "option"}
    assert (copy.summary, copy.assumed, copy.exits[0].code) == ("Copies.", ["links are followed."], 3)
    assert copy.prints_json
    assert [each.requirements for each in contract.endpoints] == [["FR-002"], [], [], ["FR-001"]]


def test_a_library():
    contract = compiled('''
        class Limiter:
            def __init__(self, rate: float, clock: Callable[[], float] | None = None):
                """ValueError: the rate is not above 0."""
            async def acquire(self) -> None: ...
            async def __aenter__(self) -> Self: ...
            async def __aexit__(self, *error) -> None: ...
            @property
            def free(self) -> int: ...
            def limits(self) -> tuple[int, float]: ...
        @pytest.mark.asyncio
        async def test_limiter():
            async with Limiter(2) as limiter:
                await limiter.acquire()
                assert limiter.free == 0
            burst, rate = limiter.limits()
            assert rate == 2
            with raises(ValueError):
                Limiter(0)
    ''')
    steps = contract.tests[0].steps
    assert " ".join(each.do for each in steps) == "call enter call call assert leave call name name assert call"
    assert (steps[2].call, steps[2].on, steps[2].is_async) == ("Limiter.acquire", "limiter", True)
    assert (steps[-1].call, steps[-1].arguments, steps[-1].error) == ("Limiter.__init__", {"rate": 0}, "value_error")


def test_scenarios():
    steps = compiled(CASES["gym"]).tests[0].steps
    assert [(each.do, each.role, each.save) for each in steps[:2]] == [
        ("user", "staff", "sam"),
        ("user", "member", "ann"),
    ]
    assert (steps[3].actor, steps[3].call, steps[3].error) == ("ann", "book", "forbidden")
    assert steps[3].arguments == {"gym_class_id": {"$ref": "intro.id"}}
    assert (steps[-1].left, steps[-1].test, steps[-1].right) == ({"$ref": f"{steps[-2].save}.state"}, "==", "booked")
    in_words = compiled(CASES["feeds"]).tests[1]
    assert (in_words.steps, in_words.given[:16]) == ([], "Given a stand-in")
    assert [each.do for each in compiled(CASES["envdiff"]).tests[1].steps] == ["file", "run", "assert"]


def test_a_declared_refusal_stands_for_the_implied_one_with_the_same_cause():
    assert codes(compiled(CASES["gym"]).operation("book")) == [
        ("not_found", ""),
        ("forbidden", ""),
        ("conflict", ""),
        ("invalid", "implied"),
        ("unauthenticated", "implied"),
    ]


def test_refusals_with_another_cause_stay_beside_a_declared_one():
    contract = compiled('''
        accounts(roles=["member", "staff"])
        class Stay(Table):
            """Conflict: it overlaps another."""
        @route("POST /stays", who="staff")
        def stay(nights: int) -> Stay:
            """Invalid: it spans a holiday.
            Forbidden: the hotel is closed."""
    ''')
    found = codes(contract.operation("stay"))
    assert {("invalid", ""), ("invalid", "implied"), ("forbidden", ""), ("forbidden", "implied")} < set(found)
    assert found[-1] == ("conflict", contract.record("Stay").id)


def test_operations_are_numbered_in_the_order_of_their_declarations():
    contract = compile_spec(CASES["gym"] + "def broken(:\nclass Clock:\n    def tick(self) -> int: ...").contract
    assert [each.id for each in contract.endpoints] == [f"API-{number:03}" for number in (*range(1, 15), 16)]
    assert contract.operation("register").id == "API-001"


def test_a_name_keeps_its_id_and_no_id_is_given_twice():
    first = compile_spec("def a() -> int: ...\ndef b() -> int: ...")
    second = compile_spec("class N(Table): ...\nstandard(N, 'create')\ndef b() -> int: ...", first.numbering)
    assert {each.operation: each.id for each in second.contract.endpoints} == {"create_n": "API-003", "b": "API-002"}


FIELD = "class T(Table):\n    {}"
ROUTE = "{}\ndef f() -> int: ..."
BODY = "def f() -> int:\n    {}"
TEST = 'def f(x: Any) -> int:\n    "Conflict: no"\ndef test_f():\n    {}'
STANDARD = "class T(Table):\n    a: int\n{}"
SAME = [
    ("{}", '"""Title"""', 'from __future__ import annotations\n"""Title"""\nimport datetime  # for dates'),
    ("{}", "class T(Table):\n    a: int\n", "\ufeffclass T(Table):\r\n\ta: int\r\n"),
    (FIELD, "a: int | None", "a: Optional[int]", "a: typing.Union[int, None]", "a: int = None", 'a: "int | None"'),
    (FIELD, "a: list[dict[str, int]]", "a: List[Dict[str, int]]", "a: Sequence[Mapping[str, Integer]]"),
    ("def f(work: {}) -> int: ...", "Callable", "typing.Callable", "callable"),
    (FIELD, "a: datetime", "a: datetime.datetime", "a: DateTime", "a: datetime = Field(...)"),
    (FIELD, "a: int = Field(2, ge=1)", "a: Annotated[int, Field(ge=1)] = 2", "a: int = Field(default=2, gte=1)"),
    (FIELD, "a: Decimal = Field(ge=0.5)", 'a: decimal.Decimal = Field(ge=Decimal("0.5"))'),
    (FIELD, "a: list[int] = []", "a: list[int] = Field(default_factory=list)"),
    (FIELD, 'a: Literal["x"] | None', 'a: Literal["x", None]'),
    (FIELD, "...", "pass", "id: int", "id: Optional[int] = Field(default=None, primary_key=True)"),
    (FIELD, "id: UUID", "id: uuid.UUID = Field(default_factory=uuid4)"),
    (FIELD, 'a: int\n    unique("a")', "a: int\n    unique(a)", 'a: int\n    unique(["a"])'),
    ("accounts()\n" + FIELD, 'by: User = Field(filled="caller")', 'by_id: int = Field(filled="caller")'),
    (
        "{}",
        'class T(Table):\n    a: Literal["x", "y"] = "y"',
        'class T(Table):\n    a: S = S.Y\nclass S(str, Enum):\n    X = "x"\n    Y = "y"',
        'S = Literal["x", "y"]\nclass T(Table):\n    a: S = "y"',
    ),
    (ROUTE, '@route("GET /a")', '@route("get  /a")', '@route("GET", "/a")', '@route("/a", method="GET")', '@get("/a")'),
    (
        ROUTE,
        '@route("PUT /a", status=202)',
        '@app.put("/a", status_code=202)',
        '@app.route("/a", methods=["PUT"], status=202)',
    ),
    (ROUTE, '@command("f")', "@command", "@command()"),
    (BODY, "...", "pass", "raise NotImplementedError", "raise NotImplementedError()"),
    (
        BODY,
        '"""Does.\n    NotFound: it is gone."""',
        '"""Does. NotFound: it is gone."""',
        '"""Does.\n    Raises:\n        - NotFound (404): it is\n          gone."""',
        '"""Does.\n    Not Found:\n        it is gone."""',
        '"""Does."""\n    """NotFound: it is gone."""\n    pass',
        '"""NotFound: it is gone.\n\n    Does."""',
    ),
    (BODY, '"""Returns: one.\n    Conflict: no."""', '"""Conflict: no.\n    Returns: one."""'),
    (STANDARD, 'standard(T, "create list")', 'standard(T, ["create", "list"])', 'standard(T, "create", "list")'),
    (TEST, "with raises(Conflict): f(1)", "with pytest.raises(Conflict) as error: f(x=1)"),
    (TEST, 'f("2030-01-07T18:00:00Z")', "f(datetime.datetime(2030, 1, 7, 18, tzinfo=timezone.utc))"),
    (TEST, 'f(["aa", 6, "1.5"])', 'f(("a" * 2, 2 * 3, Decimal("1.5")))'),
]


@pytest.mark.parametrize(
    ("frame", "usual", "other"), [(frame, usual, other) for frame, usual, *others in SAME for other in others]
)
def test_a_spelling_with_one_meaning_is_accepted(frame, usual, other):
    assert meaning(compiled(frame.format(other))) == meaning(compiled(frame.format(usual)))


def test_a_word_before_a_colon_is_prose_unless_it_names_a_refusal():
    operation = compiled(plain('def f() -> int:\n    "Counts. Note: slowly. conflict: none."')).endpoints[0]
    assert (operation.summary, operation.errors) == ("Counts. Note: slowly. conflict: none.", [])
