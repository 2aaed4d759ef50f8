import re
from pathlib import Path

import pytest

from planroom.plan import notation
from planroom.plan.derive.scenarios import example_calls
from tests.support.command import record
from tests.support.replies import (
    BREAKS,
    CLAUSES,
    COLUMNS,
    EXAMPLE,
    KIND,
    SIGNATURE,
    STATE,
    STATEMENTS,
    feature,
    functions,
    in_order,
)

FORBIDDEN = {"reason": "It breaks the rule.", "call": "forbidden"}


def signatures():
    return sorted(map(notation.signature, record().plan.operations()))


def test_the_default_idea_gets_its_whole_api_and_nothing_else(planned):
    plan = record().plan
    assert sorted(endpoint.signature() for endpoint in plan.endpoints) == [
        "DELETE /tasks/{task_id}",
        "GET /events",
        "GET /tasks",
        "GET /tasks/{task_id}",
        "PATCH /tasks/{task_id}",
        "POST /auth/login",
        "POST /auth/register",
        "POST /tasks",
    ]
    assert [technology.name for technology in plan.stack] == ["Python", "FastAPI", "SQLite", "hashlib"]
    assert [(each.id, each.text) for each in plan.suggestions] == [("SG-001", "Export records as CSV")]
    assert not any("CSV" in task.gist() for task in plan.tasks)
    page = Path("run/plan.md").read_text()
    assert re.findall(r"(?m)^## (.+)", page)[0] == "To Confirm"
    assert "Each Task belongs to the user who created it" in page


def test_a_rule_that_a_model_gives_its_own_query_guards_the_create(server, planroom):
    server.on(CLAUSES, in_order(feature("book a day"), {"is": "rule"}))
    check = functions(is_taken="SELECT COUNT(*) FROM bookings WHERE day = ?")
    server.on(STATEMENTS, in_order(functions(book="INSERT INTO bookings (day) VALUES (?)"), check))
    server.on(COLUMNS, in_order(["day DATE NOT NULL"]))
    day = {"day": "2031-05-01"}
    server.on(EXAMPLE, {"before": [{"call": "book", "arguments": day}], "arguments": day, "result": "refused"})
    server.on(BREAKS, FORBIDDEN)
    assert planroom("plan", "Book a day. Days are never booked twice", "--out", "run").code == 0
    assert signatures() == ["book(day: date) -> Booking"]
    assert record().plan.tests[0].expected == "409 conflict"


def test_code_mends_the_tables_that_a_model_gets_wrong(server, planroom):
    statements = functions(
        lend="INSERT INTO loans (book_id, reader_id) VALUES (?, ?)",
        books="SELECT * FROM books",
        totals="SELECT * FROM totals",
    )
    server.on(STATEMENTS, in_order(statements))
    loans = ["book_id INTEGER NOT NULL", "reader_id INTEGER NOT NULL REFERENCES readers(id)", "code TEXT UNIQUE"]
    server.on(COLUMNS, in_order([*loans, "created_at TEXT NOT NULL"], ["title TEXT NOT NULL"]))
    assert planroom("plan", "Lend books", "--out", "run").code == 0
    assert signatures() == [
        "books(limit: int = 50, offset: int = 0) -> list[Book]",
        "create_book(title: str) -> Book",
        "lend(book_id: int, reader_name: str) -> Loan",
        "totals(weight: int) -> int",
    ]
    fillings = [column.filled_by for column in record().plan.entities[0].columns]
    assert fillings == ["id", "input", "input", "random", "now"]


def test_code_writes_the_rule_and_example_of_a_change_of_state_and_of_a_count(server, planroom):
    statements = functions(
        add_quest="INSERT INTO quests (title) VALUES (?)",
        add_clue="INSERT INTO clues (quest_id, text) VALUES (?, ?)",
        finish="UPDATE quests SET done = 1 WHERE id = ?",
        clue_count="SELECT COUNT(*) AS n FROM clues WHERE quest_id = ?",
    )
    server.on(STATEMENTS, in_order(statements))
    server.on(COLUMNS, in_order(["title TEXT NOT NULL", "done BOOLEAN"], ["quest_id INTEGER NOT NULL", "text TEXT"]))
    assert planroom("plan", "Run quests", "--out", "run").code == 0
    plan = record().plan
    assert [example_calls(plan, rule)[1:] for rule in plan.rules] == [
        ["finish(quest_id=quest.id) → 200 {done: true}"],
        ["clue = add_clue(quest_id=quest.id)", "clue_count(quest_id=quest.id) → 200 1"],
    ]
    assert plan.rules[0].text == "Sets done = true in one Quest, and returns it."
    assert not server.asked(SIGNATURE) + server.asked(EXAMPLE)


def test_dates_are_typed_by_their_names_and_a_list_can_be_had_for_one_day(server, planroom):
    insert = "INSERT INTO visits (starts_at, paid_on) VALUES (?, ?)"
    server.on(STATEMENTS, in_order(functions(add=insert, visits="SELECT * FROM visits WHERE starts_at = ?")))
    server.on(COLUMNS, in_order(["starts_at TEXT NOT NULL", "paid_on TEXT", "mood TEXT NOT NULL"]))
    assert planroom("plan", "Note visits", "--out", "run").code == 0
    assert signatures() == [
        "add(starts_at: datetime, paid_on?: date, mood?: str) -> Visit",
        "visits(day?: date, paid_on?: date, limit: int = 50, offset: int = 0) -> list[Visit]",
    ]
    assert record().plan.tests[-1].steps[-1].arguments["day"] == "2031-05-01"


def test_a_rule_of_a_stateless_tool_gets_no_function_of_its_own(server, planroom):
    server.on(STATE, "stateless")
    server.on(KIND, {"kind": "command-line tool"})
    server.on(CLAUSES, in_order(feature("shrink photos, quietly by default"), {"is": "rule"}))
    shrink, quiet = {"verb": "shrink", "name": "shrink"}, {"verb": "default", "name": "be_quiet"}
    server.on("for each of its verbs, in English", in_order([shrink, quiet], [quiet]))
    assert planroom("plan", "Shrink photos, quiet by default", "--out", "run").code == 0
    assert [(each.operation, each.requirements) for each in record().plan.operations()] == [
        ("shrink", ["FR-001", "FR-002"])
    ]


def test_a_service_that_is_called_stateless_is_asked_about_again(server, planroom):
    server.on(STATE, "It is REST, and so stateless")
    server.on("Which database tables", {"tables": ["notes"]})
    assert planroom("plan", "CRUD for notes", "--out", "run").code == 0
    assert [entity.name for entity in record().plan.entities] == ["Task"]


def test_a_record_that_is_put_in_anothers_table_gets_its_own(server, planroom):
    shelf = "INSERT INTO shelves (name) VALUES (?)"
    wrong = functions(add_shelf=shelf, add_book="INSERT INTO shelves (id, name) VALUES (?, ?)")
    right = functions(add_shelf=shelf, add_book="INSERT INTO books (shelf_name, title) VALUES (?, ?)")
    server.on(STATEMENTS, in_order(wrong), in_order(right))
    books = ["shelf_name TEXT NOT NULL REFERENCES shelves(name)", "title TEXT NOT NULL REFERENCES books(title)"]
    server.on(COLUMNS, in_order(["name TEXT NOT NULL"], books))
    assert planroom("plan", "Shelve books", "--out", "run").code == 0
    assert "these tables: shelves, books" in server.asked(STATEMENTS)[1].prompt
    assert "add_book(shelf_id: int, title: str) -> Book" in signatures()


def test_a_row_that_only_points_to_a_record_is_the_trace_of_an_action_on_it(server, planroom):
    statements = functions(
        add_flyer="INSERT INTO flyers (page, code) VALUES (?, ?) RETURNING code",
        code_of="SELECT code FROM flyers WHERE page = ?",
        scan="INSERT INTO scans (flyer_id, user_id) VALUES (?, ?)",
    )
    server.on(STATEMENTS, in_order(statements))
    server.on(COLUMNS, in_order(["page TEXT NOT NULL", "code TEXT UNIQUE"], ["flyer_id INTEGER", "user_id INTEGER"]))
    server.on("what this action means", {"means": "To open its page.", "user": "is taken to another address"})
    assert planroom("plan", "Track flyers", "--out", "run").code == 0
    plan = record().plan
    assert (plan.operation("code_of"), plan.operation("scan").signature()) == (None, "GET /flyers/{code}/scan")
    assert example_calls(plan, plan.rules[0]) == [
        'flyer = add_flyer(page="https://example.org/page")',
        'scan(code=flyer.code) → 302 "https://example.org/page"',
    ]


def test_an_app_has_screens_for_all_of_its_operations(server, planroom):
    server.on(KIND, {"kind": "app with screens"})
    server.on("List the fewest screens", {"screens": [{"name": "Board", "shows": "Cards.", "calls": ["get_task"]}]})
    assert planroom("plan", "CRUD for cards, in TypeScript with React", "--out", "run").code == 0
    plan = record().plan
    assert set(plan.screens[0].operations) == {operation.operation for operation in plan.operations()}
    assert plan.tasks[-1].files == ["src/screens/board.tsx", "src/main.tsx"]


def test_a_language_in_lower_case_is_the_plans_language(server, planroom):
    server.always("fence", "```go\nfunc weigh() int { return 1 }\n```")
    assert planroom("plan", "cli in go that weighs things", "--out", "run").code == 0
    assert (record().plan.language, record().plan.files[0].path) == ("Go", "go.mod")


def test_a_model_that_names_no_function_ends_honestly(server, planroom):
    server.always(STATEMENTS, "I would rather not.")
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert "no-operation" in [finding.rule for finding in record().plan.errors()]


@pytest.mark.parametrize(
    "sketch",
    [
        {},
        {"create_note": "INSERT INTO notes (title) VALUES (?)},{"},
        {"create_note": "save the note"},
        {"update_note": ""},
        {"read_notes": "SELECT * FROM notes WHERE title >= ? ORDER BY title"},
    ],
)
def test_a_spoilt_sketch_does_not_spoil_a_standard_operation(server, planroom, sketch):
    good = {
        "create_note": "INSERT INTO notes (title) VALUES (?)",
        "read_notes": "SELECT * FROM notes",
        "update_note": "UPDATE notes SET title = ? WHERE id = ?",
        "delete_note": "DELETE FROM notes WHERE id = ?",
    }
    server.on(STATEMENTS, in_order(functions(**good | sketch)))
    server.on(COLUMNS, in_order(["title TEXT NOT NULL"]))
    assert planroom("plan", "Manage notes", "--out", "run").code == 0
    assert signatures() == [
        "create_note(title: str) -> Note",
        "delete_note(note_id: int) -> none",
        "get_note(note_id: int) -> Note",
        "read_notes(limit: int = 50, offset: int = 0) -> list[Note]",
        "update_note(note_id: int, title?: str) -> Note",
    ]


def test_standard_verbs_that_a_design_leaves_out_of_a_series_still_get_their_operations(server, planroom):
    server.on(CLAUSES, in_order(feature("add, view, edit and remove notes")))
    server.on("Quote the verb", {"1": ["add", "view", "edit", "remove", "notes"]})
    server.on(STATEMENTS, in_order(functions(add_note="INSERT INTO notes (title) VALUES (?)")))
    server.on(COLUMNS, in_order(["title TEXT NOT NULL"]))
    assert planroom("plan", "Manage notes", "--out", "run").code == 0
    assert [each["minItems"] for each in server.asked(STATEMENTS)[0].schema["properties"].values()] == [4]
    assert sorted(each.effect for each in record().plan.operations()) == ["create", "delete", "list", "read", "update"]


def test_a_standard_word_that_the_model_does_not_quote_as_a_verb_gets_no_operation(server, planroom):
    server.on(CLAUSES, in_order(feature("add a note with an edit count and a view count")))
    server.on("Quote the verb", {"1": ["add", "count"]})
    server.on(STATEMENTS, in_order(functions(add_note="INSERT INTO notes (title) VALUES (?)")))
    server.on(COLUMNS, in_order(["title TEXT NOT NULL"]))
    assert planroom("plan", "Keep notes", "--out", "run").code == 0
    assert [each.effect for each in record().plan.operations() if not each.origin] == ["create"]


def test_a_query_with_a_requirement_of_its_own_keeps_its_filter_whatever_its_name(server, planroom):
    server.on(CLAUSES, in_order(feature("add notes"), feature("see the long ones")))
    long_ones = functions(get_notes="SELECT * FROM notes WHERE length(title) > ?")
    server.on(STATEMENTS, in_order(functions(add_note="INSERT INTO notes (title) VALUES (?)"), long_ones))
    server.on(COLUMNS, in_order(["title TEXT NOT NULL"]))
    planroom("plan", "Add notes. See the long ones", "--out", "run")
    assert record().plan.operation("get_notes").effect == "custom"


@pytest.fixture
def tool(server):
    server.on(STATE, "stateless")
    server.on(KIND, {"kind": "command-line tool"})
    server.on(CLAUSES, in_order(feature("fetch pages"), feature("save them")))


def test_a_synopsis_with_no_subcommand_makes_one_command_with_its_options(tool, server, planroom):
    required, optional = {"type": "int", "use": "required"}, {"type": "str", "use": "optional"}
    server.on("Give each option's type", {"days": required, "site": optional, "to": required | {"type": "str"}})
    idea = "Fetch pages. Save them.\n\n```\nfetch --days N --site SITE [--to FILE] [--quiet]\n```"
    assert planroom("plan", idea, "--out", "run").code == 0
    assert signatures() == ["fetch(days: int, site?: str, to?: str, quiet: bool = false) -> int"]
    assert record().plan.operations()[0].requirements == ["FR-001", "FR-002"]


def test_the_example_of_a_function_that_reads_a_third_partys_data_fixes_no_result(tool, server, planroom):
    server.on("for each of its verbs, in English", in_order([{"name": "fetch"}], [{"name": "fetch"}]))
    server.on("a third party has it", {"data": "news sites", "owner": "a third party"})
    server.on(SIGNATURE, {"rule": "Fetches them.", "inputs": ["site: str"], "returns": "list[dict[str, str]]"})
    assert planroom("plan", "Fetch pages from https://example.org/news. Save them", "--out", "run").code == 0
    assert record().plan.rules[0].steps[-1].result is None
    assert "It reads from a third party (news sites)" in Path("run/plan.md").read_text()
    assert planroom("scaffold", "run", "--out", "made").code == 0
    assert "def fetch(site: str) -> list[dict[str, str]]:" in Path("made/tasker/core.py").read_text()


def test_with_no_address_in_the_brief_nobody_is_asked_about_a_third_party(tool, server, planroom):
    assert planroom("plan", "Fetch pages. Save them", "--out", "run").code == 0
    assert (server.asked("a third party has it"), record().plan.rules[0].steps[-1].result) == ([], 6)


def test_each_verb_that_a_requirement_has_is_to_get_a_function(tool, server, planroom):
    server.on("Quote the verb", {"1": ["fetch", "Fetch", "download"], "2": ["save", "them"]})
    padded = [{"verb": "save", "name": "save"}, {"verb": "store", "name": "store"}]
    server.on("for each of its verbs, in English", in_order([{"verb": "fetch", "name": "fetch"}], padded))
    assert planroom("plan", "Fetch pages. Save them", "--out", "run").code == 0
    asked = server.asked("for each of its verbs, in English")[0].schema["properties"]
    assert [each["minItems"] for each in asked.values()] == [1, 2]
    assert [each.operation for each in record().plan.operations()] == ["fetch", "save"]


def test_a_function_that_shares_a_requirement_is_told_what_the_others_do(tool, server, planroom):
    both = [{"verb": "fetch", "name": "fetch"}, {"verb": "pages", "name": "pages"}]
    server.on("for each of its verbs, in English", in_order(both, [{"verb": "save", "name": "save"}]))
    planroom("plan", "Fetch pages. Save them", "--out", "run")
    prompts = [each.prompt for each in server.asked("Specify the function")]
    assert [prompt.partition("is done by ")[2].partition(".")[0] for prompt in prompts] == ["pages", "fetch", ""]


def test_a_service_that_needs_no_table_gets_no_database(server, planroom):
    server.on(STATE, "stateless")
    server.on("Which database tables", {"tables": []})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert [technology.name for technology in record().plan.stack] == ["Python", "FastAPI"]


@pytest.mark.parametrize(
    "key",
    [
        "flyer_code TEXT",
        "flyer_code INTEGER REFERENCES flyers(code) REFERENCES scans(flyer_code)",
        "flyer_slug TEXT REFERENCES flyers(code)",
        "flyer_code TEXT REFERENCES flyers.code",
        "flyer TEXT",
    ],
)
def test_a_column_that_names_a_record_by_its_code_is_a_key(server, planroom, key):
    scan = f"INSERT INTO scans ({key.split()[0]}) VALUES (?)"
    server.on(STATEMENTS, in_order(functions(add_flyer="INSERT INTO flyers (page) VALUES (?)", scan=scan)))
    server.on(COLUMNS, in_order(["page TEXT NOT NULL", "code TEXT UNIQUE"], [f"{key} NOT NULL"]))
    assert planroom("plan", "Track flyers", "--out", "run").code == 0
    assert record().plan.entities[1].fields == ["id: int", "flyer_id: int"]
    assert record().plan.operation("scan").signature() == "POST /flyers/{code}/scan"


@pytest.mark.parametrize(("limit", "key"), [("NOT NULL UNIQUE", "code"), ("NOT NULL", "flyer_id")])
def test_a_code_that_the_caller_chose_names_its_record_if_it_is_unique(server, planroom, limit, key):
    add, scan = "INSERT INTO flyers (code, page) VALUES (?, ?)", "INSERT INTO scans (flyer_code) VALUES (?)"
    server.on(STATEMENTS, in_order(functions(add_flyer=add, scan=scan)))
    server.on(COLUMNS, in_order([f"code TEXT {limit}", "page TEXT NOT NULL"], ["flyer_code TEXT NOT NULL"]))
    assert planroom("plan", "Track flyers", "--out", "run").code == 0
    assert record().plan.operation("scan").signature() == f"POST /flyers/{{{key}}}/scan"


@pytest.mark.parametrize(
    ("insert", "rule"),
    [
        ("INSERT INTO scans (flyer_id) VALUES (?)", "Counts the Scan records of one Flyer."),
        ("INSERT INTO scans (flyer_id, scan_count) VALUES (?, ?)", "Returns what was saved."),
    ],
)
def test_a_count_that_nothing_keeps_is_the_number_of_rows(server, planroom, insert, rule):
    total = "SELECT scan_count FROM scans WHERE flyer_id = ?"
    server.on(STATEMENTS, in_order(functions(add="INSERT INTO flyers (page) VALUES (?)", scan=insert, total=total)))
    server.on(COLUMNS, in_order(["page TEXT NOT NULL"], ["flyer_id INTEGER NOT NULL", "scan_count INTEGER"]))
    server.always(SIGNATURE, {"rule": "Returns what was saved.", "returns": "int"})
    planroom("plan", "Track flyers", "--out", "run")
    assert record().plan.operation("total").summary == rule


def test_a_function_that_reads_one_record_is_named_for_one(server, planroom):
    notes = functions(add="INSERT INTO notes (title) VALUES (?)", read_notes="SELECT * FROM notes WHERE id = ?")
    server.on(STATEMENTS, in_order(notes))
    assert planroom("plan", "Keep notes", "--out", "run").code == 0
    assert "read_note(note_id: int) -> Note" in signatures()


@pytest.mark.parametrize(
    ("first", "inputs"), [("DATE", "start: date, finish: date"), ("DATE NOT NULL", "start: date, finish?: date")]
)
def test_a_range_of_dates_cannot_lack_both_ends(server, planroom, first, inputs):
    server.on(STATEMENTS, in_order(functions(book="INSERT INTO stays (start, finish) VALUES (?, ?)")))
    server.on(COLUMNS, in_order([f"start {first}", "finish DATE"]))
    assert planroom("plan", "Book stays", "--out", "run").code == 0
    assert signatures() == [f"book({inputs}) -> Stay"]


def test_a_records_own_code_is_no_address_to_redirect_to(server, planroom):
    add, scan = "INSERT INTO flyers (code, page) VALUES (?, ?)", "INSERT INTO scans (flyer_id) VALUES (?)"
    server.on(STATEMENTS, in_order(functions(add=add, scan=scan)))
    server.on(COLUMNS, in_order(["code TEXT NOT NULL UNIQUE", "page TEXT NOT NULL"], ["flyer_id INTEGER"]))
    server.on("what this action means", {"means": "To open its page.", "user": "is taken to another address"})
    assert planroom("plan", "Track flyers", "--out", "run").code == 0
    assert record().plan.operation("scan").summary.endswith("Redirects to that Flyer's page.")


def test_a_text_that_starts_at_its_default_can_be_changed_but_a_counter_cannot(server, planroom):
    add, edit = "INSERT INTO notes (title) VALUES (?)", "UPDATE notes SET title = ? WHERE id = ?"
    server.on(STATEMENTS, in_order(functions(add=add, edit=edit)))
    columns = ["title TEXT NOT NULL", "folder TEXT NOT NULL DEFAULT 'inbox'", "views INTEGER NOT NULL DEFAULT 0"]
    server.on(COLUMNS, in_order(columns))
    assert planroom("plan", "Keep notes", "--out", "run").code == 0
    assert "edit(note_id: int, title?: str, folder?: str) -> Note" in signatures()
