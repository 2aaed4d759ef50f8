import json
import re
import threading
from pathlib import Path

import pytest

from agents import ROLES
from planroom.llm.budget import estimate
from planroom.llm.prompts import render
from planroom.plan import notation
from planroom.plan.derive.scenarios import example_calls
from planroom.runs.events import Called
from tests.support.command import ROOT, record, rejection, speakers
from tests.support.replies import (
    BREAKS,
    CLAUSES,
    COLUMNS,
    EXAMPLE,
    GIVES,
    KIND,
    OUTLINE,
    SERVED,
    SIGNATURE,
    STATE,
    STATEMENTS,
    STEPS,
    feature,
    functions,
    in_order,
)
from tests.support.server import Act

FORBIDDEN = {"reason": "It breaks the rule.", "call": "forbidden"}


def brief(size):
    stories = (f"- User can sort the w{n:x}q shelf by its colour code and print the outcome" for n in range(size))
    return "Stockroom\n\nA tool for a warehouse team.\n\n" + "\n".join(stories)


def signatures():
    return sorted(map(notation.signature, record().plan.operations()))


@pytest.fixture(params=["tiny:1b", "scripted:8b"])
def any_size(request, serve):
    return serve(models=[request.param])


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


def test_rules_and_constraints_keep_the_users_words_and_fields_are_not_features(server, planroom):
    labels = [{"is": label} for label in ("detail", "rule", "detail", "constraint", "background")]
    server.on(CLAUSES, in_order(feature("log a fare and its price"), *labels))
    insert = "INSERT INTO fares (price) VALUES (?)"
    server.on(STATEMENTS, in_order(functions(add_fare=insert), functions(add_fare="")))
    server.on(COLUMNS, in_order(["price REAL NOT NULL"]))
    server.on(EXAMPLE, {"before": [], "arguments": {"price": 0}, "result": "refused"})
    server.on(BREAKS, FORBIDDEN)
    idea = "Log a fare, and its price. If it is zero, refuse it. Keep it on disk. Buses are slow. No export."
    assert planroom("plan", idea, "--out", "run").code == 0
    plan = record().plan
    assert [(r.id, r.text) for r in plan.requirements] == [
        ("FR-001", "A user can log a fare and its price"),
        ("FR-002", "If it is zero, refuse it"),
        ("CN-001", "Keep it on disk"),
    ]
    assert [ask.fate for ask in plan.asks] == ["wanted", "wanted", "wanted", "context", "excluded"]
    assert (plan.suggestions, plan.rules[0].assumed) == ([], False)
    (case,) = [case for case in plan.tests if case.requirements == ["FR-002"]]
    assert (case.action, case.expected) == ("add_fare(price=0)", "422 invalid")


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


def test_a_stateless_library_has_rules_whose_results_code_computes(server, planroom):
    server.on(STATE, "It takes a length, and is done. stateless")
    server.on(KIND, {"kind": "library"})
    server.on(EXAMPLE, {"arguments": {"weight": 2}, "result": "2 * 12 + 6"})
    server.on(GIVES, {"reason": "Two feet and a half.", "result": "24 + 6"})
    assert planroom("plan", "Convert lengths", "--out", "run").code == 0
    plan = record().plan
    assert (plan.entities, [technology.name for technology in plan.stack]) == ([], ["Python"])
    assert [(case.steps[-1].result, case.steps[-1].error) for case in plan.tests] == [(30, None), (None, "invalid")]
    assert "Computed from `2 * 12 + 6`" in Path("run/plan.md").read_text()


def test_an_example_that_does_not_fit_goes_back_and_then_blocks_approval(server, planroom):
    server.always(EXAMPLE, {"arguments": {"weight": 2}, "result": "1 / 4"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert "returns int, not 0.25" in server.asked(EXAMPLE)[1].prompt
    assert [(finding.rule, finding.item) for finding in record().plan.errors()] == [("no-example", "BR-001")]


def test_the_reviewer_works_an_example_out_unseen_and_a_difference_goes_back(server, planroom):
    server.on(EXAMPLE, {"arguments": {"weight": 2}, "result": "4 + 3"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert "7" not in server.asked(GIVES)[0].prompt.rpartition("Calls:")[2].partition("(")[2]
    assert "That gives 6, not 7." in server.asked(EXAMPLE)[1].prompt
    assert record().plan.rules[0].steps[-1].result == 6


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
    assert planroom("plan", "CRUD for notes", "--out", "run").code == 0
    assert [entity.name for entity in record().plan.entities] == ["Task"]


def test_what_is_computed_from_records_takes_the_date_and_has_records_in_every_table(server, planroom):
    statements = functions(
        add_pet="INSERT INTO pets (name) VALUES (?)",
        feed="INSERT INTO meals (pet_id, date) VALUES (?, ?)",
        hungry="SELECT name FROM pets WHERE id NOT IN (SELECT pet_id FROM meals)",
    )
    server.on(STATEMENTS, in_order(statements))
    pets = ["name TEXT NOT NULL", "state TEXT DEFAULT 'in' CHECK (state IN ('in', 'out'))"]
    server.on(COLUMNS, in_order(pets, ["pet_id INTEGER NOT NULL", "date TEXT NOT NULL", "eaten BOOLEAN DEFAULT 0"]))
    server.on(SIGNATURE, {"formula": "hungry = today > last_meal", "rule": "Not fed today.", "returns": "list[Pet]"})
    server.always(EXAMPLE, Act(status=400, error="that is far enough"))
    planroom("plan", "Feed pets", "--out", "run")
    assert "hungry(today?: date) -> list[Pet]" in signatures()
    assert record().plan.entities[1].fields == ["id: int", "pet_id: int", "date: date"]
    before = server.asked(EXAMPLE)[0].schema["properties"]["before"]["properties"]
    assert {name: calls["minItems"] for name, calls in before.items()} == {"add_pet": 2, "feed": 2}


def test_a_doubt_that_a_second_question_does_not_uphold_is_dropped(server, planroom):
    server.on(SERVED, rejection())
    server.on("Match each action", {"actions": [{"action": "weigh", "in": "1"}]})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert speakers().count("reviewer") == 1


def test_a_slip_in_the_reviewers_own_sum_does_not_spoil_a_right_example(server, planroom):
    server.on(GIVES, {"reason": "It is five.", "result": "5"})
    server.on(STEPS, {"reason": "Twice three.", "result": "3 + 3"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert speakers().count("reviewer") == 1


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


def test_files_that_an_example_lists_bare_go_into_the_folder_that_it_names(server, planroom):
    server.on(STATE, "stateless")
    server.on(KIND, {"kind": "command-line tool"})
    server.on(SIGNATURE, {"rule": "Counts its files.", "inputs": ["folder: path"], "returns": "int"})
    files = [{"path": "a.txt", "text": "a"}]
    server.on(EXAMPLE, {"files": files, "arguments": {"folder": "/my/notes"}, "result": "6"})
    assert planroom("plan", "Count files", "--out", "run").code == 0
    rule = record().plan.rules[0]
    assert (rule.files, rule.steps[0].arguments) == ({"my/notes/a.txt": "a"}, {"folder": "my/notes"})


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


def test_a_design_that_comes_back_the_same_ends_the_review(server, planroom):
    server.always(SERVED, rejection())
    for step in (GIVES, STEPS):
        server.always(step, {"reason": "It is five.", "result": "5"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert (speakers().count("reviewer"), record().plan.rules[0].id) == (2, "BR-001")


def test_an_app_has_screens_for_all_of_its_operations(server, planroom):
    server.on(KIND, {"kind": "app with screens"})
    server.on("List the fewest screens", {"screens": [{"name": "Board", "shows": "Cards.", "calls": ["get_task"]}]})
    assert planroom("plan", "CRUD for cards, in TypeScript with React", "--out", "run").code == 0
    plan = record().plan
    assert set(plan.screens[0].operations) == {operation.operation for operation in plan.operations()}
    assert plan.tasks[-1].files == ["src/screens/board.tsx", "src/main.tsx"]


def test_the_named_stack_wins_and_without_conventions_the_model_lays_it_out(server, planroom):
    libraries = [{"name": name, "reason": "It helps."} for name in ("Flask", "httpx", "quickthing", "Jest")]
    server.on(KIND, {"kind": "HTTP API", "libraries": libraries})
    server.on("Give the path of the file", lambda call: call.answer().replace("app/entry.txt", "/../manage.py"))
    assert planroom("plan", "CRUD for notes. Use Django and PostgreSQL.", "--out", "run").code == 0
    plan = record().plan
    stack = {technology.name: technology.verified for technology in plan.stack}
    assert stack == {"Python": True, "Django": True, "PostgreSQL": True, "httpx": True, "quickthing": False}
    assert "**quickthing** unverified" in Path("run/plan.md").read_text()
    assert "manage.py" in plan.tasks[0].files


def test_a_language_in_lower_case_is_the_plans_language(server, planroom):
    server.always("fence", "```go\nfunc weigh() int { return 1 }\n```")
    assert planroom("plan", "cli in go that weighs things", "--out", "run").code == 0
    assert (record().plan.language, record().plan.files[0].path) == ("Go", "go.mod")


def test_a_snippet_with_an_undefined_name_goes_back_and_its_imports_join_the_stack(server, planroom):
    server.on("fence", "```python\ndef f():\n    return magic.go()\n```", "```python\nimport magic\nmagic.go()\n```")
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert "It uses magic, which it never defines" in server.asked("fence")[1].prompt
    assert [technology.name for technology in record().plan.stack if not technology.verified] == ["magic"]


def test_the_plan_is_in_the_ideas_language(server, planroom):
    assert planroom("plan", "Una aplicación de recetas para la casa", "--out", "run").code == 0
    assert "in Spanish" in server.asked(CLAUSES)[0].prompt
    assert not re.search("Set up|Declare|Build", " ".join(task.gist() for task in record().plan.tasks))


def test_an_idea_that_is_read_as_only_a_title_is_asked_about_again(server, planroom):
    server.on("that no requirement says yet", {"text": "A user can time an egg"})
    assert planroom("plan", "Build a timer", "--out", "run").code == 0
    assert [requirement.text for requirement in record().plan.functional()] == ["A user can time an egg"]


def test_a_detail_of_the_background_is_background(server, planroom):
    detail = {"is": "detail"}
    server.on(CLAUSES, in_order({"is": "background"}, detail, detail, feature("time an egg")))
    assert planroom("plan", "Eggs are old, hens older. People love them. Time an egg.", "--out", "run").code == 0
    plan = record().plan
    assert ([r.text for r in plan.requirements], plan.asks[1].fate) == (["A user can time an egg"], "context")


def test_a_clause_that_is_called_a_detail_but_left_out_is_still_wanted(server, planroom):
    server.on(CLAUSES, in_order(feature("book a slot"), {"is": "detail"}))
    assert planroom("plan", "Clients book slots, staff see the day", "--out", "run").code == 0
    assert [r.text for r in record().plan.functional()] == ["A user can book a slot", "staff see the day"]


def test_a_copy_of_the_example_is_refused(server, planroom):
    server.on(CLAUSES, in_order(feature("log a parcel")))
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert ["parcel" in call.prompt for call in server.asked(CLAUSES)] == [True, False]
    assert "parcel" not in Path("run/plan.md").read_text()


def test_a_question_with_no_usable_answer_blocks_approval(server, planroom):
    server.always(SERVED, {"reason": "...", "answer": "yes"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert "no usable answer" in record().plan.errors()[0].message


def test_a_model_that_names_no_function_ends_honestly(server, planroom):
    server.always(STATEMENTS, "I would rather not.")
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert "no-operation" in [finding.rule for finding in record().plan.errors()]


def test_every_example_reply_in_a_prompt_is_valid_json():
    values = {"rule": {"assumed": True}, "has_result": True, "has_setup": True, "stores_data": True, "is_http": True}
    values |= {"is_number": True, "with_formula": True, "is_custom": True}
    replies = []
    for file in (ROOT / "planroom/roles/prompts").iterdir():
        for name in re.findall(r"(?m)^## (.+ example)$", file.read_text()):
            replies += re.findall(r'\{".*\}', render("planroom.roles", f"{file.stem}/{name}", **values))
    assert len(replies) > 20
    assert all(isinstance(json.loads(reply), dict) for reply in replies)


def test_each_agent_is_sent_its_own_system_message(planned):
    sent = {(call.agent, call.prompt[0]["content"]) for call in record().all(Called)}
    assert sent == {(name, ROLES[name].system_message) for name in ("pm", "architect", "reviewer", "qa")}


def test_size_changes_only_numbers(serve, planroom):
    def run(model):
        server = serve(models=[model])
        planroom("--out", model[:3])
        return server.asked(OUTLINE)[0].schema["properties"]["risks"]["maxItems"], record(model[:3])

    (few, small), (many, large) = run("tiny:1b"), run("big:30b")
    assert few < many
    assert [call.label for call in small.all(Called)] == [call.label for call in large.all(Called)]


@pytest.mark.parametrize("dialect", ["ollama", "openai"])
def test_by_default_a_thinking_model_thinks_only_where_that_helps(serve, planroom, dialect):
    server = serve(dialect, capabilities=("completion", "thinking"))
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    is_off = [call.body.get("think") is False or call.body.get("reasoning_effort") == "none" for call in server.calls]
    thoughtful = {call.label.split()[0] for call, off in zip(record().all(Called), is_off, strict=True) if not off}
    assert thoughtful == {"signature", "example", "question"}


def test_planning_is_cool_unless_a_temperature_is_set(server, env, planroom):
    env(CODE_TEMPERATURE=0.3)
    planroom("plan")
    heard = {(call.system.startswith("You are the Reviewer"), call.options["temperature"]) for call in server.calls}
    assert heard == {(False, 0.1), (True, 0.3)}


@pytest.mark.parametrize(("idea", "window"), [("", 2048), (brief(40), 4096)], ids=["1", "40"])
def test_every_call_fits_the_window_and_no_story_is_lost(any_size, env, planroom, idea, window):
    env(LLM_NUM_CTX=window)
    assert planroom("plan", idea, "--out", "run").code == 0
    for call in any_size.calls:
        prompt = estimate("".join(message["content"] for message in call.body["messages"]))
        assert prompt + call.options["num_predict"] <= window
        assert (call.options["num_ctx"], call.body["truncate"]) == (window, False)
    stories = {line[2:] for line in idea.splitlines() if line.startswith("- ")}
    assert stories <= {requirement.text for requirement in record().plan.functional()}
    reviewed = " ".join(call.prompt for call in any_size.asked(SERVED))
    assert all(requirement.text in reviewed for requirement in record().plan.functional())


def test_prose_longer_than_the_window_is_read_in_parts(server, env, planroom):
    env(LLM_NUM_CTX=2048)
    wishes = [f"It should let the night shift reorder w{n:x}q parts before the stock runs low" for n in range(110)]
    server.always(OUTLINE, Act(status=400, error="that is far enough"))
    assert planroom("plan", ". ".join(wishes)).code == 1
    read = " ".join(call.prompt for call in server.asked(CLAUSES))
    assert all(wish in read for wish in wishes)


def test_calls_side_by_side_give_the_same_plan(server, env, planroom):
    planroom("plan", brief(3), "--out", "one")
    together = threading.Barrier(3, timeout=30)
    # The three calls pass only if all are under way at once. The first to be asked then ends last.
    server.on(
        SIGNATURE, lambda call: (together.wait(), Act(delay=0.2))[1], *[lambda call: (together.wait(), None)[1]] * 2
    )
    env(LLM_CONCURRENCY=3)
    assert planroom("plan", brief(3), "--out", "many").code == 0
    assert not together.broken
    assert record("many").plan == record("one").plan


def test_a_doubted_sentence_gets_the_requirement_that_it_lacked(server, planroom):
    server.on("every action that this sentence names", rejection("Sharing is missing."))
    server.on("Sharing is missing.", {"text": "A user can share a task"})
    assert planroom("--out", "run").code == 0
    assert speakers().count("reviewer") == 2
    assert any(operation.requirements == ["FR-004"] for operation in record().plan.operations())
