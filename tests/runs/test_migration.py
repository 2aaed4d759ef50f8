"""What an old plan becomes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from planroom.outputs.exports import openapi
from planroom.outputs.usage import usage
from planroom.plan.checks import errors
from planroom.plan.parsing import plan_data
from planroom.runs.journal import read_as_saved
from planroom.runs.migration.journals import old_versions
from planroom.runs.migration.plans import migrated_plan
from planroom.spec.schema import schema
from tests.runs.saved import FINISHED, INTERRUPTED, SAVED, saved_json, texts
from tests.support.plans import HOSTILE

# Keys whose values are not words, or are copies in prose of what is typed beside them.
MARKS = {"origin", "passed", "doubted", "pinned", "visibility", "place", "access", "effect", "filled_by"}
COPIES = {"fields": "columns", "request": "operation", "response": "operation", "action": "steps", "expected": "steps"}


def written(old):
    """The plan without what was derived and is now derived again."""
    kept = dict(old)
    for section in ("entities", "endpoints", "tests"):
        items = (each for each in old.get(section, []) if not each.get("origin", "").startswith("API-"))
        kept[section] = [{key: each[key] for key in each if not each.get(COPIES.get(key))} for each in items]
    kept["flows"] = [{"data": each["data"]} for each in old.get("flows", [])]
    kept["acceptance"] = [line.partition("TC-")[0] for line in old.get("acceptance", [])]
    kept["tests"] = [each | {"steps": [s for s in each.get("steps", []) if not s["setup"]]} for each in kept["tests"]]
    return {text for path, text in texts(kept) if MARKS.isdisjoint(path)}


def lost(old):
    now = "\n".join(text for _, text in texts(plan_data(migrated_plan(old))))
    return sorted(text for text in written(old) if text not in now)


def spec_faults(plan):
    return [(each.rule, each.message) for each in errors(plan) if each.line]


def by_name(items, key="name"):
    return {each[key]: each for each in items}


@pytest.mark.parametrize("name", [*FINISHED, *INTERRUPTED])
def test_no_text_is_lost_after_any_turn(name):
    versions = list(old_versions(read_as_saved(SAVED / name)))
    assert len(written(versions[-1])) > 30
    assert [lost(old) for old in versions] == [[]] * len(versions)


def test_hostile_text_stays_text():
    old, words = saved_json("format-2/service"), " ".join(HOSTILE.replace("\x1b", "").replace("\x07", "").split())
    words += ' """ \\N{x} \\'
    for rule in old["rules"]:
        rule |= {"text": f"{rule['text']} {words}", "working": words, "given": words}
    by_name(old["endpoints"], "operation")["price"] |= {"summary": f"Sums {words}", "how": f"Do {words}"}
    plan = migrated_plan(old)
    assert (lost(old), spec_faults(plan), [bool(each.steps) for each in plan.contract.tests]) == ([], [], [True] * 3)


def comparable(node, key=""):
    """A record's schema has gained its defaults, and an operation the rest of its docstring. Order is no matter."""
    if isinstance(node, list):
        return sorted((comparable(each) for each in node), key=json.dumps)
    if not isinstance(node, dict):
        return sorted(node.split()) if key == "description" else node
    gained = "description" if "operationId" in node else "default" if key == "state" else ""
    return {name: comparable(value, name) for name, value in sorted(node.items()) if name != gained}


def test_a_service_has_the_openapi_that_its_release_exported():
    exported = openapi.files(migrated_plan(saved_json("format-2/service")), Path())["openapi.json"]
    assert comparable(json.loads(exported)) == comparable(saved_json("format-2/service", "openapi.json"))


def test_deleting_cascades_as_it_did():
    old = saved_json("format-2/service")
    by_name(by_name(old["entities"])["Booking"]["columns"])["room_id"]["required"] = False
    for plan, left in ((migrated_plan(saved_json("format-2/service")), []), (migrated_plan(old), [(None,)])):
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(f"""PRAGMA foreign_keys = ON; {schema(plan.contract)}
                INSERT INTO users VALUES (1, 'a', 'x');
                INSERT INTO rooms (id, owner_id, name, rate) VALUES (1, 1, 'Attic', 40);
                INSERT INTO bookings (owner_id, room_id, day, nights) VALUES (1, 1, '2031-05-01', 2);
                DELETE FROM rooms;""")
            assert database.execute("SELECT room_id FROM bookings").fetchall() == left


def test_every_input_of_a_command_stays_an_option_and_its_result_json():
    old = saved_json("format-2/tool")
    (command,) = migrated_plan(old).contract.endpoints
    assert usage(command) == "long-files --folder PATH [--most-lines INT] [--hidden]"
    old["endpoints"][0]["returns"] = "str"
    assert migrated_plan(old).contract.endpoints[0].prints_json


def test_ids_are_kept_and_conventions_are_used_only_where_they_give_the_same():
    old = saved_json("format-2/service")
    plan = migrated_plan(old)
    contract = plan.contract
    assert {each.operation: each.id for each in contract.endpoints} == {
        e["operation"]: e["id"] for e in old["endpoints"]
    }
    assert {each.name: each.id for each in contract.tables()} == {each["name"]: each["id"] for each in old["entities"]}
    assert {each.id for each in contract.relations} == {each["id"] for each in old["relations"]}
    assert [each.id for each in contract.tests] == [each["id"] for each in old["tests"] if "BR-" in each["origin"]]
    assert [each.operation for each in contract.endpoints if not each.origin] == ["book", "pay", "price", "get_room"]
    named = {word.strip(".,") for line in plan.acceptance for word in line.split() if word.startswith(("TC-", "ST-"))}
    assert len(named) > 30
    assert named <= {each.id for each in plan.tests()}
    assert [each.id for each in plan.items() if each.origin] == []


def test_a_rule_is_in_its_docstring_and_its_example_is_a_test():
    plan = migrated_plan(saved_json("format-2/service"))
    book, price = plan.contract.operation("book"), plan.contract.operation("price")
    assert (book.errors[0].code, book.errors[0].when) == (
        "conflict",
        "BR-001: A room is never booked twice for one day",
    )
    assert (book.assumed, price.assumed) == ([], ["BR-003: The price is the room's rate times the nights."])
    assert plan.source_of(plan.contract.tests[-1].id).text.splitlines()[-5:] == [
        "    ann = user()",
        '    room = ann.create_room(name="Attic", rate=40)',
        '    booking = ann.book(room_id=room.id, day="2031-05-01", nights=2)',
        "    result = ann.price(booking_id=booking.id)",
        "    assert result == 80",
    ]


def test_an_example_that_was_not_yet_a_test_or_is_newer_than_its_test_gets_its_set_up():
    old = saved_json("format-2/service")
    old["rules"][2]["steps"][-1]["result"] = 90
    for tests in (old["tests"], []):
        plan = migrated_plan(old | {"tests": tests})
        calls = [[step.call or step.do for step in case.steps] for case in plan.contract.tests]
        assert calls[1:] == [["user", "create_room", "book", name, "assert"] for name in ("pay", "price")]
        assert (plan.contract.tests[2].steps[-1].right, spec_faults(plan)) == (90, [])


def test_an_example_that_todays_checks_refuse_is_kept_in_words():
    old = saved_json("format-2/library") | {"tests": []}
    old["rules"][0]["steps"][0]["result"] = "two feet"
    plan = migrated_plan(old)
    assert (plan.contract.tests[0].steps, spec_faults(plan)) == ([], [])
    assert 'assert result == "two feet"' in plan.contract.tests[0].given


def test_names_and_limits_that_python_or_the_notation_refuse_are_kept():
    old = saved_json("format-2/library") | {"tests": [], "rules": []}
    inputs = [
        {"name": "from", "type": "str", "minimum": 2},
        {"name": "unit", "type": "list[" * 3000 + "x" + "]" * 3000},
    ]
    old["endpoints"][0] |= {"inputs": inputs, "returns": "Length", "outputs": [{"name": "in", "type": "int"}]}
    contract = migrated_plan(old).contract
    first, second = contract.endpoints[0].inputs
    assert (first.name, first.wire_name, first.description) == ("from_", "from", "minimum: 2.0")
    assert (second.type, second.description) == ("any", f"type: {inputs[1]['type']}")
    assert [column.wire_name for column in contract.record(contract.endpoints[0].returns).columns] == ["in"]


def test_format_1s_prose_becomes_design_and_scenarios_in_words():
    old = saved_json("format-1/plan") | {"decisions": [{"question": "Which database?", "answer": "PostgreSQL"}]}
    old["snippets"][0]["code"] = "ledger.save(1)\n"
    old["asks"].append({"id": "A-003", "text": "No mobile app", "kind": "exclusion"})
    plan = migrated_plan(old)
    assert [(each.id, each.name, each.text) for each in plan.details] == [
        ("E-001", "Account", "id: int\nemail: str"),
        ("E-002", "Entry", "id: int"),
        ("R-001", "Account to Entry", "one-to-many"),
        ("API-001", "POST /k35100/{id}", "Takes: title: str\nGives: 201 Entry"),
    ]
    assert [(each.id, each.requirements, each.steps) for each in plan.tests()] == [
        ("TC-001", ["FR-001"], []),
        ("TC-002", ["FR-002"], []),
    ]
    assert plan.flows[0].texts()[1:] == ["User → Gateway: A request", "Gateway → Ledger: A record for PostgreSQL"]
    assert (plan.components[0].talks_to, plan.decisions[0].by) == (["Ledger"], "user")
    assert (plan.asks[-1].rules_out, errors(plan)) == (["No mobile app"], [])


def test_a_finding_about_a_rule_moves_to_its_operation_and_a_narrowed_ask_stays_so():
    finding = {"rule": "review", "severity": "error", "item": "BR-001", "message": "It is wrong.", "fix": "Mend it."}
    plan = migrated_plan(saved_json("format-2/library") | {"findings": [finding], "pinned": {"A-001": ["scope"]}})
    assert (plan.findings[0].item, plan.findings[0].message) == ("API-001", "BR-001: It is wrong.")
    assert plan.asks[0].is_amended
