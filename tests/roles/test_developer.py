from pathlib import Path

import pytest

from planroom.plan import notation
from tests.support.command import record
from tests.support.replies import (
    COLUMNS,
    EXAMPLE,
    GIVES,
    KIND,
    SIGNATURE,
    STATE,
    STATEMENTS,
    functions,
    in_order,
)
from tests.support.script import Act


def signatures():
    return sorted(map(notation.signature, record().plan.operations()))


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


def test_an_example_of_a_change_expects_the_records_figures_if_it_has_no_state(server, planroom):
    statements = functions(
        add_pet="INSERT INTO pets (name, weight) VALUES (?, ?)",
        fatten="UPDATE pets SET weight = weight * 2 WHERE id = ?",
    )
    server.on(STATEMENTS, in_order(statements))
    server.on(COLUMNS, in_order(["name TEXT NOT NULL", "weight INTEGER NOT NULL"]))
    server.on(SIGNATURE, {"rule": "Doubles its weight.", "inputs": ["pet_id: int"], "returns": "Pet"})
    before = {"add_pet": [{"name": "Rex", "weight": 2}]}
    server.on(EXAMPLE, {"before": before, "arguments": {"pet_id": 1}, "working": "Twice.", "result": {"weight": 4}})
    server.on(GIVES, {"reason": "Twice.", "result": {"weight": 4}})
    assert planroom("plan", "Feed pets", "--out", "run").code == 0
    assert record().plan.rules[0].steps[-1].result == {"weight": 4}


def test_files_that_an_example_lists_bare_go_into_the_folder_that_it_names(server, planroom):
    server.on(STATE, "stateless")
    server.on(KIND, {"kind": "command-line tool"})
    server.on(SIGNATURE, {"rule": "Counts its files.", "inputs": ["folder: path"], "returns": "int"})
    files = [{"path": "a.txt", "text": "a"}]
    server.on(EXAMPLE, {"files": files, "arguments": {"folder": "/my/notes"}, "result": "6"})
    assert planroom("plan", "Count files", "--out", "run").code == 0
    rule = record().plan.rules[0]
    assert (rule.files, rule.steps[0].arguments) == ({"my/notes/a.txt": "a"}, {"folder": "my/notes"})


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


def test_a_snippet_with_an_undefined_name_goes_back_and_its_imports_join_the_stack(server, planroom):
    server.on("fence", "```python\ndef f():\n    return magic.go()\n```", "```python\nimport magic\nmagic.go()\n```")
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert "It uses magic, which it never defines" in server.asked("fence")[1].prompt
    assert [technology.name for technology in record().plan.stack if not technology.verified] == ["magic"]


def test_an_example_whose_figures_are_empty_goes_back(server, planroom):
    server.on(STATE, "stateless")
    server.on(KIND, {"kind": "library"})
    server.on(SIGNATURE, {"rule": "Counts each letter.", "inputs": ["text: str"], "returns": "dict[str, int]"})
    example = {"arguments": {"text": "aa"}, "working": "Two."}
    server.on(EXAMPLE, example | {"result": {}}, example | {"result": {"a": 2}})
    server.on(GIVES, {"reason": "Two.", "result": {"a": 2}})
    assert planroom("plan", "Count letters", "--out", "run").code == 0
    assert (record().plan.rules[0].steps[-1].result, len(record().plan.reviews)) == ({"a": 2}, 1)


@pytest.mark.parametrize(("path", "given"), [("notes/a.txt", ""), ("notes", "It is old.")])
def test_an_example_describes_a_folder_but_not_a_single_file(server, planroom, path, given):
    server.on(STATE, "stateless")
    server.on(KIND, {"kind": "library"})
    server.on(SIGNATURE, {"rule": "Measures it.", "inputs": ["place: path"], "returns": "int"})
    files = [{"path": "notes/a.txt", "text": "Hi"}]
    server.on(EXAMPLE, {"given": "It is old.", "files": files, "arguments": {"place": path}, "result": "6"})
    planroom("plan", "Measure notes", "--out", "run")
    assert record().plan.rules[0].given == given
