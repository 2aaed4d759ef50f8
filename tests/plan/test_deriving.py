import re
import sqlite3
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planroom.plan import model as m
from planroom.plan import names, tables
from planroom.plan.checks import check
from planroom.plan.contract import Column
from planroom.plan.conventions import stack_of
from planroom.plan.derive import derive_tests
from planroom.plan.derive.routes import usage
from planroom.plan.derive.scenarios import shown_calls
from planroom.plan.derive.sync import pin_edits
from planroom.plan.order import mvp_tasks
from tests.support.command import ROOT
from tests.support.contracts import booking_plan, converter_plan, offer, start, table

LANGUAGES = ["Python", "TypeScript", "JavaScript", "Go", "Rust"]


def scenario(plan, origin):
    return shown_calls(plan, next(case for case in plan.tests if case.origin == origin))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("interface", ["http", "cli", "library", "ui"])
@pytest.mark.parametrize("make", [booking_plan, converter_plan])
def test_every_kind_of_product_derives_a_plan_that_passes_and_is_stable(make, interface, language):
    plan = make(interface, language)
    assert check(plan) == []
    again = plan.model_copy(deep=True)
    derive_tests(again)
    assert again == plan
    assert mvp_tasks(plan) == {task.id for task in plan.tasks}
    assert {path for task in plan.tasks for path in task.files} == {file.path for file in plan.files}


def test_routes_access_and_refusals():
    found = {
        each.operation: (each.signature(), each.status, each.access, sorted({error.code for error in each.errors}))
        for each in booking_plan().endpoints
    }
    guarded = ["forbidden", "invalid", "not_found", "unauthenticated"]
    assert found == {
        "register": ("POST /auth/register", 201, "public", ["conflict", "invalid"]),
        "log_in": ("POST /auth/login", 200, "public", ["invalid", "unauthenticated"]),
        "create_room": ("POST /rooms", 201, "user", ["conflict", "invalid", "unauthenticated"]),
        "list_rooms": ("GET /rooms", 200, "owner", ["invalid", "unauthenticated"]),
        "book_room": ("POST /bookings", 201, "user", ["conflict", *guarded]),
        "list_bookings": ("GET /bookings", 200, "owner", guarded),
        "get_booking": ("GET /bookings/{booking_id}", 200, "owner", guarded),
        "change_booking": ("PATCH /bookings/{booking_id}", 200, "owner", guarded),
        "cancel_booking": ("DELETE /bookings/{booking_id}", 204, "owner", guarded),
        "price": ("GET /bookings/{booking_id}/price", 200, "owner", guarded),
        "stream_events": ("GET /events", 200, "user", ["unauthenticated"]),
    }


def test_a_caller_gives_neither_the_owner_nor_what_the_app_sets_and_never_sees_a_hash():
    plan = booking_plan()
    assert plan.operation("book_room").request == "room_id: int, start: date, end: date"
    assert plan.operation("change_booking").request.endswith('state?: "held" | "paid"')
    assert [field.name for field in plan.operation("register").outputs] == ["id", "email"]


def test_without_accounts_nothing_is_owned():
    plan = booking_plan("cli", accounts=False)
    assert [entity.table for entity in plan.entities] == ["rooms", "bookings"]
    assert {operation.access for operation in plan.endpoints} == {"public"}
    assert usage(plan.operation("book_room")) == "book-room --room-id INT --start DATE --end DATE"
    assert [technology.name for technology in plan.stack] == ["Python", "argparse", "SQLite"]


def test_dropping_the_login_takes_all_of_accounts_with_it():
    plan = booking_plan()
    plan.drop(set(plan.operation("log_in").requirements))
    derive_tests(plan)
    assert check(plan) == []
    assert not re.search("owner_id|password|token|register", plan.model_dump_json(exclude={"last_ids"}))


def test_a_stateless_library_has_no_database_or_server():
    plan = converter_plan()
    assert [technology.name for technology in plan.stack] == ["Python"]
    paths = ["pyproject.toml", "room_desk/__init__.py", "room_desk/core.py", "tests/test_core.py"]
    assert [file.path for file in plan.files] == paths


def test_each_task_comes_after_all_that_its_scenarios_call():
    plan = booking_plan()
    assert [task.origin for task in plan.tasks] == [
        "setup",
        "database",
        "auth",
        "rooms",
        "bookings",
        "events",
        "price()",
    ]
    assert plan.tasks[4].depends_on == ["T001", "T002", "T003", "T004"]


def test_a_worked_example_gets_its_set_up():
    plan = booking_plan()
    case = next(case for case in plan.tests if case.origin == "BR-001")
    assert [step.call for step in case.steps] == ["register", "log_in", "create_room", "book_room", "book_room"]
    assert case.steps[-1].arguments["room_id"] == {"$ref": "room.id"}
    assert case.expected == "409 conflict"
    assert scenario(plan, "BR-002")[-1] == "ann: price(booking_id=booking.id) → 200 80"


def test_a_record_that_only_a_custom_operation_makes_is_still_set_up():
    plan = booking_plan("cli", accounts=False)
    fields = {"returns": "bool", "creates": True, "changes_data": True}
    offer(plan, "A user can open a room", "open_room", "custom", plan.entities[0], **fields)
    derive_tests(plan)
    assert scenario(plan, f"{plan.operation('book_room').id} create")[0] == "open_room()"


def test_the_standard_scenarios():
    plan = booking_plan()
    cancel, rooms = plan.operation("cancel_booking").id, plan.operation("create_room").id
    assert scenario(plan, f"{cancel} delete")[-2:] == [
        "ann: cancel_booking(booking_id=booking.id) → 204",
        "ann: get_booking(booking_id=booking.id) → 404 not_found",
    ]
    assert scenario(plan, f"{cancel} stranger")[-1] == "bob: cancel_booking(booking_id=booking.id) → 403 forbidden"
    assert scenario(plan, f"{rooms} range rate") == ['ann: create_room(name="name-1", rate=0) → 422 invalid']
    assert scenario(plan, f"{rooms} anonymous") == ['create_room(name="name-1", rate=1) → 401 unauthenticated']


def test_the_schema_enforces_what_the_entities_say():
    database = sqlite3.connect(":memory:")
    database.executescript(tables.schema(booking_plan(accounts=False)))
    database.execute("INSERT INTO bookings (room_id, start, end) VALUES (1, '2031-01-01', '2031-01-02')")
    assert database.execute("SELECT state FROM bookings").fetchall() == [("held",)]
    for refused in ("rooms (name, rate) VALUES ('a', 0)", "bookings (room_id, start, end) VALUES (1, 'b', 'a')"):
        with pytest.raises(sqlite3.IntegrityError):
            database.execute(f"INSERT INTO {refused}")


@given(st.text(max_size=30).filter(lambda text: "\0" not in text))
def test_any_text_is_only_a_name_or_a_value(text):
    plan = m.Plan(idea="x")
    column = Column(name=f"c{text}", type="str", default=text)
    plan.entities = [m.Entity(id="E-001", name="Order", table="order", columns=[column])]
    with tables.loaded(plan) as (database, refused):
        assert refused == {}
        database.execute('INSERT INTO "order" DEFAULT VALUES')
        assert database.execute('SELECT * FROM "order"').fetchall() == [(text,)]
    assert re.fullmatch("[a-z][a-z0-9_]*", names.package_name(text))


@pytest.mark.parametrize(
    ("title", "package"), [("Class", "app_class"), ("JSON", "json_app"), ("2 Día", "app_2_dia"), ("記帳", "app")]
)
def test_a_package_can_be_imported(title, package):
    assert names.package_name(title) == package


def test_the_password_snippet_works():
    scope = {}
    exec(stack_of("Python").snippets["passwords"], scope)
    stored = scope["hash_password"]("secret")
    assert (scope["password_matches"]("secret", stored), scope["password_matches"]("other", stored)) == (True, False)
    assert stored != scope["hash_password"]("secret")


def test_what_a_user_set_outlasts_deriving():
    before = booking_plan()
    plan = before.model_copy(deep=True)
    plan.operation("price").name, plan.tasks[0].detail = "/cost/{booking_id}", "Use uv."
    pin_edits(before, plan)
    derive_tests(plan)
    assert (plan.operation("price").name, plan.tasks[0].detail) == ("/cost/{booking_id}", "Use uv.")


def test_every_language_has_every_phrase_with_the_same_placeholders():
    def shape(path):
        phrases = tomllib.loads(path.read_text())
        return {(t, key): set(re.findall(r"{\w+}", text)) for t in phrases for key, text in phrases[t].items()}

    folder = ROOT / "planroom/plan/data/phrases"
    shapes = {path.stem: shape(path) for path in folder.iterdir()}
    assert len(shapes) > 1
    assert [language for language in shapes if shapes[language] != shapes["english"]] == []


def test_a_grade_with_a_default_can_be_changed_but_a_counter_cannot():
    plan = start("Keep jobs", "http")
    starts_at_one = {"type": "int", "default": 1, "filled_by": "default"}
    job = table(plan, "Job", {"name": "grade", "maximum": 5} | starts_at_one, {"name": "views"} | starts_at_one)
    update = offer(plan, "A user can change a job", "update_job", "update", job)
    derive_tests(plan)
    assert [parameter.name for parameter in update.inputs] == ["job_id", "grade"]
