"""The one repair step: it is given an item's present text, and changes only that item."""

from pathlib import Path

import pytest

from planroom.plan.patch import changes
from tests.support.command import record
from tests.support.dictated import field
from tests.support.replies import (
    EDITS,
    FAULTS,
    MENDS,
    OPERATIONS,
    REPAIR,
    STACK,
    TASKS,
    declared,
    edits,
    rejection,
    said,
    tasks,
    tell,
)
from tests.support.script import Step
from tests.support.stubs import fenced

HOLDS = "Holds the seats for 10 minutes, front rows first. At most 4 seats go to one booking."
RULE = f'@route("POST /bookings")\ndef book(seats: int) -> int:\n    """{HOLDS}"""'
BOOK = declared(RULE, name="book", does=HOLDS, path="/bookings", inputs=[field("seats", "int")])


def changed(before, after):
    return {each.item for each in changes(before, after)}


def repair_of(key):
    return Step(f"repair of {key}")


def test_dropping_a_library_changes_the_stack_the_parts_and_the_tasks_that_named_it(
    all_notes, any_size, plan_for, revised
):
    all_notes()  # which vouch for the library
    parts = [{"name": "Poster", "job": "Posts through discord.py."}, {"name": "Store"}]
    stack = [{"name": "discord.py"}, {"name": "SQLite"}]
    any_size.always(STACK, said(stack=stack))
    tell(any_size, approach="A timer posts with discord.py.", parts=parts)
    work = [{"title": "Keep entries"}, {"title": "Post", "detail": "Log in with discord.py."}]
    any_size.on(TASKS, tasks(*work))
    before = plan_for("Keep feed entries. Post new ones to a channel.")
    any_size.on(EDITS, edits({"do": "switch stack", "to": "a webhook"}))
    any_size.on(MENDS, said(mends=[{"change": "S-001", "how": "Call the webhook with httpx."}]))
    any_size.on(repair_of("S-001"), said(item={"name": "httpx"}))
    any_size.on(repair_of("C-001"), said(item={"name": "Poster", "responsibility": "Posts to the webhook."}))
    any_size.on(
        repair_of("T002"), said(item={"title": "Post", "detail": "POST to it.", "files": before.tasks[1].files})
    )
    any_size.on(repair_of("the approach"), said(text="A timer posts to a webhook."))
    after = revised("Drop discord.py, use a webhook")
    assert changed(before, after) == {"S-001", "C-001", "T002", "approach"}
    assert "discord.py" not in after.model_dump_json(exclude={"requests"})
    assert all("discord.py" in call.prompt.rpartition("\n\n")[2] for call in any_size.asked(REPAIR))


def test_a_library_that_the_user_once_chose_does_not_come_back(server, plan_for, revised):
    plan_for("A board with Redis")
    server.on(EDITS, edits({"do": "switch stack", "to": "files"}))
    server.on(MENDS, said(mends=[{"change": "S-002"}]))
    server.on(repair_of("S-002"), {"item": "remove"})
    assert [each.name for each in revised("drop Redis, keep it in files").stack] == ["SQLite"]


def test_a_technology_that_is_mended_into_another_one_goes(server, plan_for, revised):
    plan_for("A board with Redis")
    server.on(EDITS, edits({"do": "switch stack", "to": "SQLite"}))
    server.on(MENDS, said(mends=[{"change": "S-002"}]))
    server.on(repair_of("S-002"), said(item={"name": "SQLite"}))
    assert [each.name for each in revised("keep it in SQLite").stack] == ["SQLite"]


@pytest.mark.parametrize(("name", "is_verified"), [("httpx", True), ("redis-magic", False)])
def test_a_mended_technology_is_vouched_for_as_a_new_one_is(server, plan_for, revised, name, is_verified):
    plan_for("A board with Redis")
    server.on(EDITS, edits({"do": "switch stack", "to": "SQLite"}))
    server.on(MENDS, said(mends=[{"change": "S-002"}]))
    server.on(repair_of("S-002"), said(item={"name": name}))
    assert {each.name: each.verified for each in revised("keep it in SQLite").stack}[name] is is_verified


def test_a_rule_is_corrected_from_its_present_text_and_nothing_else_changes(any_size, plan_for, revised):
    any_size.on(OPERATIONS, BOOK)
    before, corrected = plan_for("Book seats"), RULE.replace("4 seats", "6 seats")
    request = "Correct this rule; everything else in it stays: API-001 allows 6 seats"
    any_size.on(EDITS, edits({"do": "reword", "id": "API-001", "text": "It allows 6 seats"}))
    any_size.on(REPAIR, fenced(corrected))
    after = revised(request)
    (call,) = any_size.asked(REPAIR)
    assert (RULE in call.prompt, request in call.prompt) == (True, True)
    assert (changed(before, after), after.spec) == ({"API-001"}, before.spec.replace(RULE, corrected))


@pytest.mark.parametrize(("more", "seat"), [("", "number: int"), (", and so does a Seat", "row: str")])
def test_what_a_small_model_writes_beside_the_item_counts_only_if_the_change_names_it(
    small, plan_for, revised, more, seat
):
    small.on(OPERATIONS, BOOK)
    plan_for("Book seats")
    spec, corrected = Path("run/spec.py"), RULE.replace("seats: int", "row: str")
    spec.write_text(f"{spec.read_text()}\n\nclass Seat(Value):\n    number: int\n")
    copied = "class Seat(Value):\n    row: str"
    small.on(EDITS, edits({"do": "reword", "id": "API-001", "text": "It takes a row"}))
    small.on(REPAIR, fenced(copied), fenced(f"{corrected}\n\n{copied}\n\nclass Spare(Value):\n    row: str"))
    after = revised(f"API-001 takes a row{more}")
    assert (corrected in after.spec, f"class Seat(Value):\n    {seat}\n" in after.spec) == (True, True)
    assert "Spare" not in after.spec


def test_a_small_models_function_does_not_take_a_classs_place(small, plan_for, planroom):
    small.on(OPERATIONS, BOOK)
    plan_for("Book seats")
    spec, seat = Path("run/spec.py"), "class Seat(Value):\n    number: int"
    spec.write_text(f"{spec.read_text()}\n\n{seat}\n")
    planroom("revise", "run")
    key = record().plan.contract.record("Seat").id
    small.on(EDITS, edits({"do": "reword", "id": key, "text": "It has a row"}))
    small.on(REPAIR, fenced('def make_seat(row: str) -> int:\n    """Makes one."""'), fenced(f"{seat}\n    row: str"))
    planroom("revise", "run", f"{key} has a row")
    assert (f"{seat}\n    row: str" in record().plan.spec, "make_seat" in record().plan.spec) == (True, False)


def test_a_reworded_requirement_keeps_the_pms_words_and_what_serves_it_is_told(large, plan_for, revised):
    before, text = plan_for(), "A user can receive notifications, at most 5 a day."
    events = before.source_of(before.contract.with_effect("notify").id)
    large.on(EDITS, edits({"do": "reword", "id": "FR-003", "text": text}))
    after = revised("FR-003 should stop at 5 a day; everything else in it stays")
    told = {call.label.split()[-1] for call in large.asked(REPAIR)}
    assert (after.requirements[2].text, told) == (text, {"C-001", "T003", events.id})
    assert all(before.requirements[2].text in call.prompt for call in large.asked(REPAIR))
    assert changed(before, after) <= {"A-001", "FR-003", *told}


def test_a_changed_decision_reaches_its_task_and_its_test(server, plan_for, revised):
    before = plan_for()
    server.on(EDITS, edits({"do": "change design"}))
    server.on(MENDS, said(mends=[{"change": "DC-001"}]))
    server.on(repair_of("DC-001"), said(item={"answer": "Three tries."}))
    assert revised("retry three times").decisions[0].answer == "Three tries."
    (test,) = [case.id for case in before.contract.tests if case.requirements == ["DC-001"]]
    assert [call.label.split()[-1] for call in server.asked(REPAIR)] == ["DC-001", "T001", test]


@pytest.mark.parametrize(("kind", "name", "key"), [("part", "STORE", "C-002"), ("technology", "sqlite", "S-001")])
def test_adding_what_is_there_already_changes_it(server, plan_for, revised, kind, name, key):
    before = plan_for()
    server.on(EDITS, edits({"do": "change design"}))
    more = {"name": name, "job": "Keeps backups."} | ({"runs_on": "the server"} if kind == "part" else {})
    server.on(MENDS, {"mends": [{"add": kind, kind: more}]})
    assert revised("keep backups").by_id().keys() == before.by_id().keys()
    assert "Keeps backups." in server.asked(repair_of(key))[0].prompt


def test_a_repair_that_breaks_the_spec_is_refused_with_the_reason(server, plan_for, revised):
    server.on(OPERATIONS, BOOK)
    plan_for("Book seats")
    server.on(EDITS, edits({"do": "reword", "id": "API-001", "text": "Take a row"}))
    server.on(REPAIR, fenced(RULE.replace("seats: int", "row: Row")), fenced(RULE.replace("seats: int", "row: str")))
    assert "row: str" in revised("API-001 takes a row").spec
    assert "Row" in server.asked(REPAIR)[1].prompt


@pytest.mark.parametrize("key", ["FR-002", "S-001", "C-002", "DF-001", "DC-001", "DP-001", "T002"])
def test_each_kind_of_item_is_shown_as_it_is_and_written_again_under_its_id(server, plan_for, key):
    server.billions = 30 if key == "FR-002" else 8  # only a large model may fault a requirement
    server.on(FAULTS, rejection("It is vague.", key))
    server.always(MENDS, said(mends=[{"change": key}]))
    before = plan_for().by_id()[key]
    instruction = server.asked(repair_of(key))[0].prompt.rpartition("\n\n")[2]
    assert ("It is vague." in instruction, before.gist().count("Mended.")) == (True, 1)
    assert before.texts()[0].removesuffix(" Mended.") in instruction


def test_a_declaration_that_is_not_needed_goes_with_its_test(large, plan_for):
    extra = '@route("POST /spare")\ndef spare() -> int:\n    """Nobody asked."""'
    large.on(OPERATIONS, fenced(RULE, extra))
    large.on(Step("tests for *"), fenced("def test_spare():\n    assert spare() == 1"))
    large.on(FAULTS, said(faults=[{"item": "API-002", "quote": "Nobody asked."}]))
    large.on(repair_of("API-002"), fenced("# remove"))
    plan = plan_for("Book seats")
    assert ("spare" in plan.spec, plan.tasks[0].operations) == (False, ["book"])


def test_a_field_that_a_repair_fills_with_its_verdict_is_kept(planned, revised):
    before = record().plan.tasks[0]
    planned.on(EDITS, edits({"do": "reword", "id": before.id, "text": "Start"}))
    planned.on(REPAIR, said(item={"title": "Start", "detail": "keep", "done_when": "Remove", "files": before.files}))
    after = revised(f"call {before.id} Start").tasks[0]
    assert (after.title, after.detail, after.done_when) == ("Start", before.detail, before.done_when)
