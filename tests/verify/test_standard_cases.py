import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from planroom.spec.compiler import compile_spec
from planroom.spec.printing import case_text, steps_text
from planroom.spec.standard_cases import standard_cases
from planroom.spec.standard_cases.rows import registration
from tests.support.plans import NOTES_SPEC, TASKS_SPEC, case_spec

FIELDS = [
    "title: str = Field(min_length=12, max_length=14)",
    "code: str = Field(unique=True, max_length=2)",
    'isbn: str = Field(pattern="^97[89][0-9]{10}$", unique=True, examples=["9780306406157"])',
    'plate: str = Field(pattern="^[A-Z]{2}-[0-9]{2}$")',
    'class_: Literal["a", "b"] = Field(alias="class")',
    "level: Literal[1, 2] = 1",
    "share: float = Field(gt=0, lt=1)",
    "price: Decimal = Field(ge=0.5, le=2)",
    "debt: int = Field(lt=-3)",
    "mail: Email | None = Field(default=None, unique=True)",
    "site: Url",
    "pin: Secret = Field(hidden=True)",
    "tags: list[str] = Field(min_length=2)",
    "extra: dict[str, Any]",
    "places: list[Place]",
    "done: bool = Field(default=False, on_create=False)",
    'slug: str = Field(filled="random", unique=True)',
    'made: datetime = Field(filled="now")',
    'starts: datetime\n    ends: datetime\n    check("ends > starts")',
    'low: int\n    high: int\n    check("high - low >= 1 AND low < 50")',
    'day: date\n    seat: int\n    unique("day", "seat")',
    "id: UUID",
]
TABLES = ["File", "Class", "Match"]


def errors(text):
    return [each for each in compile_spec(text).findings if each.severity == "error"]


@st.composite
def tables(draw, name, earlier, roles, via):
    fields = draw(st.lists(st.sampled_from(FIELDS), max_size=4, unique=True))
    whos = ["anyone"]
    if roles is not None:
        whos += ["user", *roles]
        if draw(st.booleans()):
            fields.append('owner: User = Field(filled="caller")')
            whos = [*whos[1:], "owner", "owner"]
        if draw(st.booleans()):
            fields.append(draw(st.sampled_from(["helper: User", "helper: User | None = None"])))
            whos.append("helper")
    parents = draw(st.lists(st.sampled_from(earlier), max_size=2)) if earlier else []
    fields += [f"{key}: {parent}" for key, parent in zip(("home", "away"), parents, strict=False)]
    path = f', path="/p/{{home_id}}/{name}"' if parents and via == "http" and draw(st.booleans()) else ""
    who = st.lists(st.sampled_from(whos), min_size=1, max_size=2, unique=True)
    lines = [f"class {name}(Table):", *(f"    {each}" for each in fields or ["..."])]
    for effects in ("create", "list read", "update delete"):
        lines.append(f"standard({name}, {effects!r}, who={draw(who)}, via={via!r}{path})")
    lines.append(f"events({name}, who={draw(who)}, only={draw(st.sampled_from(['created', 'updated', 'deleted']))!r})")
    lines.append(f'@route("POST /{name}/mark", who={draw(who)})\ndef mark_{name}(it: {name}, at: date) -> None: ...')
    return "\n".join(lines)


@st.composite
def specs(draw):
    roles = draw(st.sampled_from([None, [], ["member", "staff"]]))
    via = draw(st.sampled_from(["http", "http", "command", "function"]))
    parts = ["class Place(Value):\n    name: str\n    floor: int = Field(ge=3)"]
    if roles is not None:
        parts.append(f"accounts(via={via!r}" + (f", roles={roles})" if roles else ")"))
        parts.append("class User(Table):\n    " + draw(st.sampled_from(FIELDS)))
        parts.append(f'standard(User, "list read update delete", who={draw(st.sampled_from(["owner", *roles]))!r})')
    for place in range(draw(st.integers(1, 3))):
        parts.append(draw(tables(TABLES[place], TABLES[:place], roles, via)))
    return "\n".join(parts) + "\n"


def assert_they_compile(text):
    contract = compile_spec(text).contract
    cases = standard_cases(contract)
    whole = "\n\n".join([text, *(case_text(contract, case) for case in cases)])
    assert errors(whole) == [], whole
    again = compile_spec(whole).contract.tests[len(contract.tests) :]
    assert [steps_text(contract, case.steps) for case in again] == [steps_text(contract, case.steps) for case in cases]
    assert len({case.id for case in cases}) == len(cases)
    return cases


@pytest.mark.sweep
@given(specs())
@settings(max_examples=8)
def test_the_scenarios_of_any_sound_spec_compile(text):
    assume(not errors(text))
    assert_they_compile(text)


@pytest.mark.parametrize("text", [case_spec("gym"), NOTES_SPEC, TASKS_SPEC], ids=["gym", "notes", "tasks"])
def test_the_scenarios_of_the_examples_compile(text):
    assert len(assert_they_compile(text)) > 5


def scenarios(text):
    """The text of each, by its name."""
    assert errors(text) == []
    contract = compile_spec(text).contract
    return {case.name.removeprefix("test_"): steps_text(contract, case.steps) for case in assert_they_compile(text)}


def test_each_has_its_operations_id_and_requirements():
    cases = [case for case in compile_spec(TASKS_SPEC).contract.all_tests if case.origin == "API-003"]
    assert [(case.id, case.requirements) for case in cases] == [(f"ST-003-{n}", ["FR-002"]) for n in range(1, 15)]
    assert cases[0].title == "create_task: A new Task is saved as given"


@pytest.mark.parametrize("text", [case_spec("gym"), case_spec("gym").partition("def test_")[0]], ids=["whole", "bare"])
def test_every_protected_operation_refuses_no_token_and_a_made_up_one(text):
    contract = compile_spec(text).contract
    protected = [each.operation for each in contract.endpoints if each.access != "public"]
    wanted = {f"test_{name}_{how}" for name in protected for how in ("without_a_token", "with_a_made_up_token")}
    assert (len(protected), wanted - {case.name for case in contract.all_tests}) == (10, set())


def test_a_record_behind_a_rule_is_made_as_a_written_test_makes_it():
    gym = case_spec("gym")
    made = 'ann.create_waiver(full_name="Ann Lee")\nbooking = ann.book(gym_class_id=intro.id)\n'
    assert made in scenarios(gym)["read_booking_gives_what_was_saved"]
    untested = scenarios(gym.partition("def test_")[0])
    assert "read_booking_gives_what_was_saved" not in untested
    assert "read_booking_with_an_unknown_booking_id" in untested


def test_two_keys_name_two_records_and_a_path_names_the_records_own_parent():
    found = scenarios("""
class Team(Table):
    name: str = Field(unique=True)
class Game(Table):
    home: Team
    away: Team
    check("home != away")
standard(Team, "create")
standard(Game, "create read", path="/teams/{away_id}/games")
""")
    assert found["read_game_gives_what_was_saved"].splitlines()[:5] == [
        'team = create_team(name="name-1")',
        'team2 = create_team(name="name-2")',
        "game = create_game(away_id=team.id, home_id=team2.id)",
        "game2 = create_game(away_id=team.id, home_id=team2.id)",
        "found = read_game(away_id=team.id, game_id=game.id)",
    ]


def test_a_field_in_who_is_the_one_who_calls():
    found = scenarios("""
accounts()
class Message(Table):
    sender: User = Field(filled="caller")
    recipient: User
standard(Message, "create", who="user")
standard(Message, "read", who="recipient")
""")
    for words in ("message = ann.create_message(recipient_id=bob.id)", "found = bob.read_message("):
        assert words in found["read_message_gives_what_was_saved"]
    assert "with raises(Forbidden):\n    ann.read_message(" in found["read_message_as_a_bystander"]
    assert "cy.read_message(" in found["read_message_as_another_user"]


@pytest.mark.parametrize(
    ("field", "given"),
    [
        ('x: str = Field(pattern="^[A-Z]{2}-[0-9]$")', 'x="AA-0"'),
        ('x: str = Field(pattern="^(?=A)A-[0-9]$", examples=["A-1"])', 'x="A-1"'),
        ('x: str = Field(pattern="^(x+x+)+y$", min_length=200)', None),
        ('x: str = Field(pattern="^[a-z]+$")', 'x="xa"'),
        ("x: int = Field(gt=1, lt=2)", None),
        ("x: float = Field(gt=0, lt=1)", "x=0.5"),
        ("x: Decimal = Field(gt=2)", 'x="3"'),
        ('x: int\n    check("x > 10")', "x=101"),
        ('x: int\n    check("x = 4711")', None),
        ('x: int = Field(examples=[4711])\n    check("x = 4711")', "x=4711"),
        ('x: int | None = None\n    check("x IS NOT NULL")', "x=1"),
        ('x: date\n    y: date\n    check("y < x")', 'x="2040-05-02", y="2040-05-01"'),
        ("x: Upload", "x=b'sample 1\\n'"),
    ],
)
def test_a_value_is_valid_or_its_scenario_is_left_out(field, given):
    found = scenarios(f'class Thing(Table):\n    {field}\nstandard(Thing, "create")\n')
    assert found.get("create_thing_saves", "").partition("\n")[0] == (f"thing = create_thing({given})" if given else "")


def test_a_user_gets_a_whole_profile_and_a_name_of_their_own():
    text = 'accounts(login="nick")\nclass User(Table):\n    nick: str = Field(pattern="^[a-z0-9]+$")\n    city: str\n'
    contract = compile_spec(text).contract
    assert registration(contract, 41) == {"nick": "nick42", "city": "city-1", "password": "Correct-horse-1"}
    assert registration(contract, 0, {"city": "Oslo"})["city"] == "Oslo"


def test_a_long_chain_of_keys_does_not_make_long_scenarios():
    chain = "".join(f'class T{n}x(Table):\n    up: T{n - 1}x\nstandard(T{n}x, "create")\n' for n in range(1, 120))
    contract = compile_spec(f'class T0x(Table): ...\nstandard(T0x, "create")\n{chain}').contract
    assert 10 < max(len(case.steps) for case in standard_cases(contract)) < 45


def test_a_spec_with_errors_has_scenarios_too():
    text = TASKS_SPEC.replace('who="owner"', 'who="nobody"').replace("date |", "Nothing |")
    assert "ST-001-1" in [case.id for case in compile_spec(text).contract.all_tests]


REVIEWS = '''
accounts()
class User(Table):
    pin: str | None = Field(default=None, hidden=True)
class Paper(Table):
    author: User = Field(filled="caller")
    reviewer: User
    state: Literal["draft", "sent", "accepted"] = Field(default="draft", on_create=False)
standard(Paper, "create", who="owner")
standard(Paper, "read", who=["owner", "reviewer"])
events(Paper, who=["owner", "reviewer"])
@route("POST /papers/{paper_id}/send", who="owner")
def send(paper_id: int) -> Paper: ...
@route("POST /papers/{paper_id}/accept", who="reviewer")
def accept(paper_id: int) -> Paper:
    """Conflict: it was not sent."""
def test_it():
    ann, bob = user(), user()
    paper = ann.create_paper(reviewer_id=bob.id)
    ann.send(paper_id=paper.id)
    assert bob.accept(paper_id=paper.id).state == "accepted"
'''


def test_a_record_that_a_rule_has_changed_is_still_held_to_its_parties():
    found = scenarios(REVIEWS)
    assert found["accept_as_a_bystander"].splitlines()[-2:] == [
        "reached = attempt(ann.accept(paper_id=paper.id))",
        'assert {"reviewer_id": bob.id} not in reached',
    ]
    heard = found["events_after_accept_for_each_party"]
    assert (heard.count('"id": paper.id} in heard'), heard.count("not in theirs")) == (2, 1)
    assert 'pin="pin-' in found["register_keeps_every_field"]


def test_a_refused_delete_does_not_cascade():
    found = scenarios("""
class Tool(Table): ...
class Loan(Table):
    tool: Tool
class Review(Table):
    tool: Tool = Field(on_delete="cascade")
standard(Tool, "create delete")
standard(Loan, "create")
standard(Review, "create read")
""")
    assert found["delete_tool_with_a_loan_by_tool_id_changes_nothing"].splitlines()[-4:] == [
        "with raises(Conflict):",
        "    delete_tool(tool_id=tool.id)",
        "after = read_review(review_id=review.id)",
        "assert after == before",
    ]


def test_an_exit_code_is_tried_with_a_count_of_records_that_is_no_declared_code():
    found = scenarios('''
class Bill(Table): ...
standard(Bill, "create", via="command")
@command("due")
def due() -> str:
    """Exit 1: some bill is due."""
def test_it():
    create_bill()
    assert run("due").code == 1
''')["due_with_more_records"]
    assert (found.count("create_bill()"), found.splitlines()[-1]) == (3, "assert ending.code in [0, 1, 2]")


def test_a_list_of_two_is_tried_in_both_orders_of_age_and_across_zones():
    found = scenarios('''
class Visit(Table):
    at: datetime
standard(Visit, "list", order="at")
@route("POST /visits", status=201)
def book(at: datetime) -> Visit:
    """Conflict: there are two already."""
def test_it():
    book(at="2040-05-01T10:00:00Z")
''')
    assert 'assert listed == [{"id": visit.id}, {"id": visit2.id}]' in found["list_visits_in_order_1"]
    assert found["list_visits_in_order_1_made_backwards"].splitlines()[:4] == [
        'visit = book(at="2040-05-08T11:00:00Z")',
        'visit2 = book(at="2040-05-08T22:00:00+12:00")',
        "listed = list_visits()",
        'assert listed == [{"id": visit2.id}, {"id": visit.id}]',
    ]


def test_values_that_are_easily_garbled_are_kept_and_near_misses_refused():
    found = scenarios("""
class Sale(Table):
    code: str = Field(min_length=2, max_length=3)
    price: Decimal
    at: datetime
    size: Literal["s", "m"]
    paid: bool
standard(Sale, "create list")
""")
    for name, values in {
        "create_sale_with_each_allowed_code": ['"𠮷𠮷𠮷"'],
        "create_sale_with_each_allowed_price": ['"2.125"'],
        "create_sale_with_each_allowed_at": ['"2040-05-03T23:30:15"'],
        "create_sale_with_a_bad_code": ['"𠮷"'],
        "create_sale_with_a_bad_price": ['"3 or so"', '"NaN"'],
        "create_sale_with_a_bad_at": ['"2040-02-30T09:00:00Z"'],
        "create_sale_with_a_bad_size": ['"S"'],
        "list_sales_with_a_bad_paid": ['"maybe"'],
    }.items():
        assert [each for each in values if f"{name.rpartition('_')[2]}={each}" not in found[name]] == []


def test_a_unique_pair_may_be_half_shared_by_an_update_and_repeated_when_empty():
    found = scenarios("""
class Seat(Table):
    row: int
    place: int | None = None
    unique("row", "place")
standard(Seat, "create update")
""")
    assert found["update_seat_to_a_partly_taken_row_and_place"].splitlines()[:3] == [
        "seat = create_seat(row=1, place=1)",
        "seat2 = create_seat(row=2, place=2)",
        "changed = update_seat(seat_id=seat2.id, row=1)",
    ]
    assert found["create_seat_with_no_place_twice"] == "seat = create_seat(row=1)\nseat2 = create_seat(row=1)"


@pytest.mark.parametrize(("kept", "is_sent"), [(" A ", True), ("A", False)])
def test_a_table_that_trims_its_texts_is_not_asked_to_keep_their_spaces(kept, is_sent):
    spec = 'class Note(Table):\n    """How its title is kept."""\n    title: str\nstandard(Note, "create read")\n'
    spec += f'def test_title():\n    note = create_note(title=" A ")\n    assert note.title == "{kept}"\n'
    steps = (step for case in standard_cases(compile_spec(spec).contract) for step in case.flat_steps())
    titles = {step.arguments.get("title") for step in steps if step.call == "create_note" and not step.error}
    assert (" O'B  é " in titles, "" in titles, any("Zoë" in str(each) for each in titles)) == (is_sent, is_sent, True)
