"""Each spec here marks its faults: `#! rule | words of the cause | words of the fix`. It must have no others."""

import re

import pytest

from planroom.spec.compiler import compile_spec
from tests.spec.specs import CASES, GAPS, faults, plain

NOTES = """
class Note(Table):
    title: str = Field(min_length=1)
    due: date | None = None
standard(Note)
"""
CLUB = """
accounts(roles=["member", "staff"])
class Note(Table):
    owner: User = Field(filled="caller")
    title: str
standard(Note, "create read", who="owner")
standard(Note, "delete", who="staff")
"""
SPECS = {
    "syntax": '''
        ```python  #! syntax | Markdown fence | Delete this line
        class Lesson(Table):
            class: str  #! syntax | `class: str | class_: TYPE = Field(alias="class")
        def book(seats: int) -> int:
            """Books."""
            Conflict: the class is full  #! syntax | `Conflict: the class | into the docstring
        def total(seats: int) -> int  #! syntax | expected ':' | colon
        standard(Lesson, "create"  #! syntax | '(' was never closed | closing bracket
        def empty() -> int:  #! syntax | expected an indented block | docstring, or `...`

        def unclosed() -> int:
            """Never ends.  #! syntax | unterminated triple | End the docstring
        events(Nothing)  #! unknown-entity | Nothing is not a table | class Nothing(Table)
        def last() -> Lesons:  #! unknown-type | `Lesons` is not a type | class Lesons(Value)
            """Fine."""
    ''',
    "a command with no name": """
        @command("")  #! bad-route | also has the command top | @command("count-words")
        def count_words(text: Path) -> int: ...
        @command("top")
        def top(text: Path) -> str: ...
    """,
    "a private value that is unique over all users": """
        accounts(roles=["member", "staff"])
        class Note(Table):
            owner: User = Field(filled="caller")
            slug: str = Field(unique=True)  #! shared-unique | Note.slug | unique("owner", "slug")
            code: str = Field(filled="random", unique=True)
            title: str
            unique("owner", "title")
        class Parcel(Table):
            recipient: User
            label: str = Field(unique=True)
        standard(Note, who="owner")
        standard(Parcel, "create", who="staff")
        standard(Parcel, "list", who=["recipient", "staff"])
    """,
    "other code": """
        import os
        LIMIT = 3  #! not-in-notation | never run | write its value where it is used
        print("hello")  #! not-in-notation | `print('hello')` | Delete it
        unique("a")  #! not-in-notation | `unique('a')` | Indent it
        "Conflict: stray"  #! not-in-notation | Conflict: stray | into the docstring
        def double(number: int) -> int:
            return number * 2  #! not-in-notation | double has a body | delete the code
        def book() -> int:
            Conflict: "full"  #! not-in-notation | book has a body | into the docstring
        @cache  #! not-in-notation | no such decorator as `cache` | @route("GET /path")
        def cached() -> int: ...
        @bot.command("feeds")  #! not-in-notation | bot.command | @on("an event")
        def feeds() -> int: ...
        @route("GET /a")
        @command("a")  #! not-in-notation | two ways in | Keep one decorator
        def both() -> int: ...
        def many(*words: str) -> int: ...  #! not-in-notation | any number of inputs | one list
    """,
    "classes": '''
        class Note(BaseModel): ...  #! not-in-notation | Note is a kind of class | Note(Table) if it is stored
        class Late(Exception): ...  #! not-in-notation | Late is a kind of class | class Late(Refusal)
        class State(Enum):
            OPEN = auto()  #! not-in-notation | cannot stand in State | NAME = "text"
        class Early(Refusal):
            status = 200  #! bad-status | 200 is not the status of a refusal | 400 to 599
        class NOTFound(Refusal): ...  #! duplicate-name | both not_found | Rename
        class Item(Table):  #! bad-status | Item is no command | docstring of a command
            """Exit 1: never."""
            id: float  #! wrong-type | An id cannot be `float` | int, UUID or str
            size = 3  #! not-in-notation | `size = 3` cannot stand in Item | size: str
            note: Note
            state: State
            name: str
            name: int  #! duplicate-field | two fields called name | Remove one
            Conflict: "taken"  #! not-in-notation | is no field | into the docstring
            unique("nam")  #! unknown-field | no field called nam | Did you mean name?
            check(name > 1)  #! not-in-notation | not in quotes | check("a < b")
            check("name in (select 1)")  #! bad-table | not one SQL condition | goes in the docstring
            check("1); drop table x; --")  #! bad-table | not one SQL condition | one SQL condition
            def total(self) -> int: ...  #! not-in-notation | cannot stand in Item | outside the class
        class Item(Value): ...  #! duplicate-name | on line 8 already | Rename or remove
        class Clock:
            def tick(step: int) -> int: ...  #! not-in-notation | has no self | def tick(self
    ''',
    "tables": """
        class Person(Table): ...
        class People(Table): ...  #! bad-table | both be stored in people | Rename one
        class Cased(Table):  #! bad-table | duplicate column name | Rename or remove
            name: str
            Name: str
        class Comment(Table):
            parent: Comment  #! never-created | No first Comment | parent: Comment | None = None
    """,
    "a circle of keys": """
        class Hen(Table):
            egg: Egg
        class Egg(Table):
            hen: Hen  #! never-created | No first Egg | hen: Hen | None = None
    """,
    "fields": """
        class Item(Table):
            a: set[int]  #! unknown-type | `set[int]` is not a type | list[T]
            b: timedelta  #! unknown-type | `timedelta` | wait_seconds
            c: int | str  #! unknown-type | several types | Choose one
            d: dict[int, str]  #! unknown-type | `dict[int, str]` | dict[str, T]
            e: Literal["a", 1]  #! unknown-type | mixes kinds | only texts
            f: User  #! unknown-type | `User` | Add accounts()
            g: str = Field(ge=1)  #! wrong-type | ge does not apply to g | Remove ge
            h: int = Field(ge=5, le=1)  #! wrong-type | ge=5, le=1 | lower limit
            i: int = Field(default=0, ge=1)  #! wrong-type | its own default | int with ge=1
            j: Literal["a"] = "b"  #! wrong-type | its own default | Literal["a"]
            k: str = Field(pattern="(")  #! wrong-type | pattern is not valid | regular expression
            l: str = Field(nullable=True)  #! unknown-option | no option called nullable | T | None
            m: str = Field(uniqe=True)  #! unknown-option | uniqe | Did you mean unique?
            n: datetime = datetime.now()  #! not-in-notation | would have to be run | filled="now"
            o: str = Field(filled="now")  #! wrong-type | does not apply to o | type datetime
            p: int = Field(filled="caller")  #! wrong-type | cannot hold the caller | Add accounts()
            q: Item = Field(on_delete="null")  #! wrong-type | does not apply to q | may be None
            r: list[Item]  #! unknown-type | a key names only one Item | a table with a key to each side
            s: bytes  #! unknown-type | only for a library | Upload
            t: Stream[int]  #! unknown-type | whole result | a list
            u: int = Field(unique="yes")  #! wrong-type | unique must be true or false | True
            v: Itemm  #! unknown-type | `Itemm` | Did you mean Item?
    """,
    "routes": NOTES
    + """
@route("/a")  #! bad-route | is not a route | @route("POST /a")
def a() -> int: ...
@route("GET /b/:name")  #! bad-route | is not a route | @route("GET /b/{name}")
def b(name: str) -> int: ...
@route("GET /c?q={q}")  #! bad-route | is not a route | @route("GET /c"). Inputs that are not in the path
def c(q: str) -> int: ...
@route("GET /d/{id}")  #! unknown-field | has {id}, which is none of its inputs | write {note_id} in its place
def d(note_id: int) -> int: ...
@route("GET /e/{note}")  #! unknown-field | has {note} | Write {note_id} in the path
def e(note: Note) -> int: ...
@route("GET /f/{page}")  #! bad-route | exactly once | no default
def f(page: int = 1) -> int: ...
@route("GET /notes/{key}")  #! duplicate-endpoint | declared twice | leave read out of standard(Note)
def g(key: int) -> int: ...
@route("POST /h", status=204)  #! bad-status | a 204 has no body | -> None
def h() -> int: ...
@route("POST /i", status=404)  #! bad-status | not the status of a success | line of the docstring
def i() -> int: ...
@route("GET /j")
def j(where: dict[str, int]) -> int: ...  #! unknown-type | only plain values | use POST
@route("GET /k/{x}/one")
def k(x: str) -> int: ...
@route("GET /k/two/{y}")  #! colliding-paths | GET /k/{x}/one and GET /k/two/{y} | Change one
def l(y: str) -> int: ...
@route("GET /m", who="user")  #! no-login | no way to log in | Add accounts()
def m() -> int: ...
@route("GET /n/{note_id}")
def n(note_id: str) -> int: ...  #! wrong-type | whose id is of type int | Write note_id: int
@route("POST /o", does="create")  #! missing-argument | no value for title | Take it as an input
def o() -> Note: ...
@route("POST /p", does="create")  #! unknown-field | takes colour | Remove colour
def p(title: str, colour: str) -> Note: ...
@route("GET /q/{note_id}", does="read")  #! unknown-type | does read, but returns int | -> Note
def q(note_id: int) -> int: ...
@route("GET /r", does="list")  #! unknown-entity | on no table | return the table
def r() -> int: ...
standard(Note, "get")  #! wrong-type | An effect cannot be | "create", "list", "read"
""",
    "signatures": '''
        class Clock: ...
        class Job(Value):
            work: Callable  #! unknown-type | only for a library | class(Value)
        def a(count) -> int: ...  #! unknown-type | count has no type | count: str
        def b(self) -> int: ...  #! unknown-type | self has no type | Remove it
        def c(): ...  #! unknown-type | what it returns | -> None
        def c() -> int: ...  #! duplicate-endpoint | on line 6 already | Rename or remove
        def d() -> Self: ...  #! unknown-type | only for a method | name of the class
        @route("GET /e")  #! unknown-type | a library's class | class Clock(Value)
        def e() -> Clock: ...
        @route("POST /f")
        def f(job: Job) -> int: ...
        @every("hour")
        def g(url: Url) -> None: ...  #! missing-argument | nobody gives it url | Config(Settings)
        @command("h")
        def h(old: list[Path], new: list[Path]) -> str: ...  #! wrong-type | where old ends | * before new
        @command("i FILE --all")  #! bad-route | cannot stand in @command | only its name
        def i() -> str: ...
        def j() -> int:  #! bad-status | no command | Invalid: it fails
            """Exit 1: it fails"""
        @command("k")  #! bad-status | 300 is no exit code | 1 to 255
        def k() -> int:
            """Exit 300: it fails"""
    ''',
    "who": CLUB
    + """
class Room(Table):
    keeper: User
standard(Room, "create list", who="admin")  #! unknown-role | "admin" is neither | "member", "staff"
standard(Room, "read", who="owner")  #! no-owner | Room records have no owner | who="keeper"
standard(Room, "update delete")  #! no-who | who may call standard(Room | who="user"
@route("GET /a", who="owner")  #! no-owner | no input names a record | who="user"
def a() -> int: ...
@route("GET /b", who=staff)  #! not-in-notation | `staff` | "staff"
def b() -> int: ...
@route("POST /c", who="anyone", does="create")  #! no-login | Anyone may create a Note | User | None
def c(title: str) -> Note: ...
@route("POST /auth/login", who="anyone")  #! duplicate-endpoint | accounts() and login | does="login"
def login(email: Email, password: str) -> Token: ...
standard(User, "create", who="staff")  #! duplicate-endpoint | creates users itself | Leave create out
""",
    "roles": """
        accounts(roles=["guest", "owner"])  #! unknown-role | "owner" cannot be a role | "manager"
    """,
    "secrets": """
        accounts()
        class User(Table):
            password: str  #! secret-in-response | keeps a user's password itself | Remove the field password
        class Login(Value):
            password_hash: str  #! secret-in-response | me returns Login.password_hash | remove that field
            key: Secret  #! secret-in-response | me returns Login.key | Unless that is its purpose
        class Page(Value):
            logins: list[Login]
        @route("GET /me", who="user")
        def me() -> Page: ...
    """,
    "passwords with no accounts": """
        class User(Table):
            password: str  #! secret-in-response | returns User.password | accounts()
        standard(User)
    """,
    "never created": '''
        class Lesson(Table): ...  #! never-created | Nothing creates a Lesson | standard(Lesson, "create")
        class Booking(Table):
            lesson: Lesson
        def book(lesson_id: int) -> Booking:
            """Books a place in the Lesson."""
    ''',
    "calls": NOTES
    + """
def test_calls(client):  #! not-in-notation | has parameters | Remove them
    client.post("/notes")
    note = create_note(title="a")
    make_note()  #! unknown-operation | `make_note` is no operation | Did you mean
    create_note()  #! missing-argument | needs title | title=…, of type str
    create_note(title="a", titel="b")  #! unknown-field | no input called titel | Did you mean title?
    create_note(title=3)  #! wrong-type | of type str, and 3 is not | raises(Invalid)
    create_note(title="")  #! wrong-type | may not be "" | min_length=1
    create_note(title="a", due="soon")  #! wrong-type | date | None | "2030-01-07"
    create_note(title="a", due=date.today())  #! unknown-operation | `date.today` | a fixed time
    create_note(title=note.id)  #! wrong-type | note.id is not | of that type
    read_note(note_id=7)  #! never-created | no Note has the id 7 | give its .id
    read_note(note_id=other.id)  #! unknown-field | called other | other = …
    ann = user()  #! no-login | no accounts | Remove user()
    for each in [1]: pass  #! not-in-notation | cannot stand in a test | docstring alone
    file("../a", "")  #! bad-path | leaves the project | a.txt
    run("notes list")  #! unknown-operation | "notes" is no command | Call the operation itself
""",
    "claims": NOTES
    + """
def test_claims():
    note = create_note(title="a")
    assert note.name == "a"  #! unknown-field | no field called name | id, title, due
    assert note.title == 3  #! wrong-type | of type str, and 3 is not | of that type
    assert len(note.id) == 1  #! wrong-type | has no length | without len
    assert "a" in note  #! wrong-type | Nothing can be in | one of its fields
    assert "a" in list_notes()  #! wrong-type | holds Note | {"field": value}
    assert list_notes().title == "a"  #! unknown-field | list[Note] has no part | results[0]
    assert isinstance(note, Note)  #! unknown-operation | `isinstance` | Delete this line
    with raises(Conflict):
        create_note(title="a")  #! unknown-error | never refuses with Conflict | the docstring of Note
    with raises(Full):  #! unknown-error | names no refusal | class Full(Refusal)
        create_note(title="a")
    with raises(Invalid, match="title"):  #! not-in-notation | refusal's message | `with raises(Invalid):`
        create_note(title="")
""",
    "contradictions": NOTES
    + """
def twice(number: int) -> int: ...
def test_four():
    assert twice(2) == 4
def test_five():
    assert twice(number=2) == 5  #! contradiction | test_four makes the same calls | the same in both
def test_invented():
    create_note(title="a")
    assert {"title": "a"} in list_notes()
    assert list_notes() == [{"title": "b"}]  #! contradiction | none of its calls created | Create that Note
""",
    "callers": CLUB
    + """
def test_callers():
    ann = user()
    bob = user("bob")  #! unknown-role | "bob" is not a role | user("member") or user("staff")
    note = ann.create_note(title="a")
    assert note.owner == ann  #! unknown-field | no field called owner | owner_id
    assert ann.password_hash  #! unknown-field | no field called password_hash | id, email, role
    cy.read_note(note_id=note.id)  #! unknown-field | called cy | cy = user()
    read_note(note_id=note.id)  #! no-login | called by nobody | ann.read_note(…)
    ann.delete_note(note_id=note.id)  #! wrong-role | ann is not staff | user("staff")
    with raises(Forbidden):
        ann.delete_note(note_id=note.id)
    with raises(Unauthenticated):
        delete_note(note_id=note.id)
""",
    "commands, checks and awaiting": """
        class Stay(Table):
            first: date
            last: date
            check("first <= last")
        standard(Stay, "create", via="function")
        @command("go")
        def go() -> str: ...
        async def wait() -> int: ...
        def test_all():
            create_stay(first="2030-01-02", last="2030-01-01")  #! wrong-type | break a check | first <= last
            assert run("go").code == 1  #! unknown-error | go never exits 1 | "Exit 1: …"
            assert run("tool go").code == 0  #! unknown-operation | "tool" is no command | one of go
            assert wait() == 1  #! wrong-type | wait is async | await
    """,
    "gaps": '''
        class Seat(Table):  #! no-example | a write of a Seat is refused when "it is taken" | raises(Conflict)
            """Conflict: it is taken"""
        def idle() -> int: ...  #! no-test | No test calls idle | def test_idle()
        def sell(count: int) -> int:  #! no-example | sell is refused when "it is closed" | raises(Forbidden)
            """Forbidden: it is closed"""
        def test_sell():  #! weak-test | test_sell shows nothing | Assert on a result
            sell(count=1)
            assert 1 == 1
        def shut(hour: int) -> None:  #! weak-rule | if shut refused every call | Have shut succeed too
            """Forbidden: it is early"""
        def test_shut():
            with raises(Forbidden):
                shut(hour=1)
    ''',
    "one fault is reported once": """
        accounts(roles=["member", "staff"]  #! syntax | never closed | bracket
        class Team(Table)  #! syntax | expected ':' | colon
        class Late(Refusal)  #! syntax | expected ':' | colon
        class Note(Table):
            owner: User = Field(filled="me")  #! wrong-type | filled cannot be | "caller"
        standard(Note, "read", who="owner")
        standard(Note, "create", who="staff", via="web")  #! wrong-type | via cannot be | "http"
        standard(Team, "create", who="staff")
        @route("POST /teams/{team_id}", who="owner")
        def rename(team_id: int) -> Team: ...
        @route("POST /x/{size}", who="user", colour="red")  #! unknown-option | colour | Remove it
        def resize(size: Big) -> None: ...  #! unknown-type | `Big` | class Big(Value)
        def test_it():
            sam = user("staff")
            team, note = sam.create_team(), sam.create_note()
            assert sam.read_note(note_id=note.id).owner_id == sam.id
            with raises(Late):
                sam.rename(team_id=team.id)
    """,
}


@pytest.mark.parametrize("name", SPECS)
def test_every_fault_is_reported_at_once_with_its_line_cause_and_fix(name):
    lines = [line.partition("  #! ") for line in plain(SPECS[name]).split("\n")]
    text = "\n".join(code for code, _, _ in lines)
    marks = [(number, *re.split(r" \| (?!None)", mark)) for number, (_, _, mark) in enumerate(lines, 1) if mark]
    findings = compile_spec(text).findings if name == "gaps" else faults(text)
    findings.sort(key=lambda each: each.line)
    assert [(each.line, each.rule) for each in findings] == [mark[:2] for mark in marks], findings
    for finding, (_, _, cause, fix) in zip(findings, marks, strict=True):
        assert cause in finding.message
        assert fix in finding.fix


@pytest.mark.parametrize("name", CASES)
def test_the_whole_examples_have_no_finding(name):
    assert compile_spec(CASES[name]).findings == []


def test_gaps_in_tests_are_only_warnings_and_follow_the_errors():
    findings = compile_spec(plain(SPECS["gaps"]) + "print(1)\n").findings
    assert [each.severity for each in findings] == ["error", *["warning"] * 5]
    assert {each.rule for each in findings[1:]} == set(GAPS)


def test_a_finding_names_the_item_to_mend():
    text = "class A(Table):\n    x: Y\ndef f(:\nstandard(A, 'get')\ndef test_a():\n    g()\n"
    assert [each.item for each in compile_spec(text).findings] == ["E-001", "API-001", "D-001", "TC-001"]


def test_a_syntax_error_hides_no_finding_about_the_whole_spec():
    text = "class A(Table): ...\nstandard(A, 'list')\n@get('/i')\ndef idle() -> int: ...\nclass B(Value:\n"
    assert [each.rule for each in compile_spec(text).findings] == ["never-created", "syntax", "no-test"]


@pytest.mark.parametrize(
    "text",
    [
        "class A(Table): ...\nstandard(A, 'list')\ndef make() -> A\n",
        "def f() -> int: ...\ndef test_f(:\n    assert f() == 1\n",
        "def f() -> int: ...\ndef test_f():\n    assert f() == (lambda: 1)\n",
    ],
)
def test_what_an_unreadable_declaration_may_hold_is_not_missed(text):
    assert len(compile_spec(text).findings) == 1


def test_a_conflict_needs_a_test_only_beyond_what_unique_implies():
    more = CASES["gym"].replace("    Conflict: the caller", "    Conflict: it has begun.\n    Conflict: the caller")
    assert [each.rule for each in compile_spec(more).findings] == ["no-example"]


def test_a_writer_may_create_the_parts_of_what_it_returns():
    text = """
        class Order(Table): ...
        class Line(Table):
            order: Order
        class Receipt(Table): ...
        standard(Line, "list")
        standard(Receipt, "list")
        def place() -> Order:
            "Also saves a Receipt."
    """
    assert faults(text) == []
    assert [each.message for each in faults(text.replace("a Receipt", "it"))] == ["Nothing creates a Receipt."]
