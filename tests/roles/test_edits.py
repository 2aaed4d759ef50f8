"""Each kind of typed edit, and the changes that need no model."""

import re
from pathlib import Path

import pytest

from planroom.plan.checks import errors
from tests.support.command import record, speakers
from tests.support.reading import FENCED, Reading
from tests.support.replies import ACCEPTANCE, EDITS, EXTENT, REPAIR, edits, in_order, said
from tests.support.script import Step
from tests.support.stubs import fenced

TOPICS, BELONGING, ORDERS = Step("topics"), Step("topic for *"), Step("orders")
MEANT, OF_THE_SPEC = Step("subject of an order"), Step("repair of [DE]-*")


def without_owners(call):
    text = FENCED.search(Reading(call.messages).instruction)[1]
    return fenced(re.sub(r', who="owner"|    owner: .*\n', "", text))


def requirement_ids():
    return [requirement.id for requirement in record().plan.functional()]


def effects():
    return {operation.effect for operation in record().plan.contract.endpoints}


@pytest.fixture
def refused(planned, planroom):
    """Revises, expects exit 2 and an untouched run, and gives the message."""

    def run(*arguments):
        before = {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
        result = planroom("revise", "run", *arguments)
        assert (result.code, {path: path.read_bytes() for path in before}) == (2, before)
        return result.err

    return run


@pytest.mark.parametrize(
    "made",
    [
        [{"do": "keep only", "ids": ["FR-002"]}],
        [{"do": "remove", "ids": ["FR-001", "FR-003"]}, {"do": "add", "text": "Keep FR-002"}],
    ],
)
def test_keep_only_keeps_the_login_that_it_needs(planned, planroom, made):
    planned.on(EDITS, edits(*made))
    assert planroom("revise", "run", "drop everything except FR-002").code == 0
    assert requirement_ids() == ["FR-001", "FR-002"]


def test_removing_a_part_rewords(planned, planroom):
    planned.always(EDITS, edits({"do": "remove", "ids": ["FR-001"]}))
    planned.always(EXTENT, {"cut": "and log in", "left": "A user can sign up"})
    preview = planroom("revise", "run", "remove the last part of FR-001", "--dry-run", "--json").json
    assert [change["item"] for change in preview["changes"] if "FR-" in change["item"]] == ["FR-001"]
    assert {change["action"] for change in preview["changes"]} == {"changed"}
    assert planroom("revise", "run", "remove the last part of FR-001").code == 0
    assert record().plan.functional()[0].text == "A user can sign up"


@pytest.mark.parametrize(
    ("meant", "left"), [(None, ["FR-002", "FR-003"]), (1, ["FR-002", "FR-003"]), (2, ["FR-002"])], ids=str
)
def test_beside_a_named_id_another_goes_only_if_an_order_is_about_it(planned, planroom, meant, left):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-001", "FR-003"]}))
    planned.on(Step("removal of FR-001"), {"cut": "and log in", "left": "A user can sign up"})
    planned.on(ORDERS, {"orders": ["remove the last part of fr-1", *["drop the rest"] * bool(meant)]})
    if meant:
        planned.on(MEANT, {"requirement": record().plan.functional()[meant].text})
    result = planroom("revise", "run", "remove the last part of FR-001, and so on")
    assert (result.code, requirement_ids()) == (0, ["FR-001", *left])
    assert ("FR-003 stays" in result.out + result.err) == ("FR-003" in left)


@pytest.mark.parametrize(("billions", "reworded"), [(8, [False, True, False]), (30, [True, True, False])])
def test_a_smaller_model_rewords_only_what_an_order_is_about(planned, revised, billions, reworded):
    planned.billions, before = billions, record().plan.functional()
    planned.on(EDITS, edits(*({"do": "reword", "id": each.id, "text": f"{each.text} Twice."} for each in before[:2])))
    planned.always(MEANT, {"requirement": before[1].text})
    assert ["Twice" in each.text for each in revised("do each thing to a task twice").functional()] == reworded


def test_of_two_named_ids_one_may_lose_only_a_part(planned, revised):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-001", "FR-003"]}))
    planned.on(Step("removal of FR-001"), {"cut": "and log in", "left": "A user can sign up"})
    planned.on(Step("removal of FR-003"), {"cut": "something else", "left": "Who knows"})
    plan = revised("remove the last part of FR-001, and FR-003")
    assert (requirement_ids(), plan.functional()[0].text) == (["FR-001", "FR-002"], "A user can sign up")


@pytest.mark.parametrize(("between", "left"), [([3, 4], []), ([3], ["FR-003", "FR-004"])])
def test_two_ids_are_a_range_only_if_all_between_them_are_listed(planned, planroom, between, left):
    for feature in ("Print a label", "Weigh a parcel"):
        planned.on(EDITS, edits({"do": "add", "text": feature}))
        planroom("revise", "run", feature)
    planned.on(EDITS, edits({"do": "remove", "ids": [f"FR-00{number}" for number in (2, *between, 5)]}))
    planned.always(ORDERS, {"orders": ["remove FR-002 … FR-005"]})
    planroom("revise", "run", "remove FR-002 … FR-005")
    assert [key for key in requirement_ids() if key != "FR-001"] == left


def test_a_lone_removal_on_no_topic_of_the_request_changes_nothing(planned, refused):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    planned.on(Step("mention in FR-003"), "No.")
    assert refused("leave out the units").endswith("IDs:\n  FR-003 A user can receive notifications.\n")


def test_a_muddled_cut_of_the_whole_counts_only_if_an_order_is_about_that_requirement(planned, refused):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    planned.on(EXTENT, {"cut": "A user can receive notifications", "left": "Tasks have no deadlines"})
    planned.on(MEANT, {"requirement": "none of these"})
    assert "FR-003 A user can receive" in refused("tasks have no deadlines")


def test_with_nobody_to_confirm_an_unclear_removal_no_repair_is_waited_for(planned, refused):
    planned.on(EDITS, edits({"do": "reword", "id": "T002", "text": "Less"}, {"do": "remove", "ids": ["FR-002"]}))
    planned.on(EXTENT, {"left": record().plan.functional()[1].text})
    planned.on(MEANT, {"requirement": record().plan.functional()[1].text})
    planned.on(ORDERS, {"orders": ["shorten T002", "drop tasks"]})
    assert ("unclear" in refused("shorten T002, and drop tasks"), planned.asked(REPAIR)) == (True, [])


def test_what_is_only_a_field_goes_and_every_requirement_stays(planned, revised):
    before = record().plan
    *kept, last = [each.name for each in before.contract.record("Task").columns]
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    planned.on(Step("mention in FR-003"), "No.")
    planned.on(Step("leftovers"), {"lost": [{"thing": "it", "field": last}]})
    planned.on(Step("reach"), "data")
    planned.on(Step("need for Task.*"), "drop")
    plan = revised(f"tasks need no {last}")
    assert [each.name for each in plan.contract.record("Task").columns] == kept
    assert plan.requirements == before.requirements


def test_a_cut_of_the_whole_sentence_removes_it_whatever_is_said_to_be_left(planned, planroom):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    planned.on(EXTENT, {"cut": "A user can receive notifications", "left": "receive"})
    assert planroom("revise", "run", "drop notifications").code == 0
    assert requirement_ids() == ["FR-001", "FR-002"]


def test_a_removal_that_the_second_reading_doubts_changes_nothing(planned, refused):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-002"]}))
    planned.on(EXTENT, {"left": record().plan.functional()[1].text})
    assert "FR-002 A user can create" in refused("drop the login")


@pytest.mark.parametrize(("cut", "left"), [("or by size", "A user can sign up"), ("sign up and log in", "A user can")])
def test_a_cut_of_other_words_or_one_that_leaves_a_fragment_changes_nothing(planned, refused, cut, left):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-001"]}))
    planned.on(EXTENT, {"cut": cut, "left": left})
    assert "FR-001 A user can sign up and log in" in refused("drop the login")


@pytest.mark.parametrize(("about", "topic"), [("signing up", "login"), ("login", "other"), ("signing up", "other")])
def test_of_several_removals_each_must_be_on_a_topic_of_the_request(planned, planroom, refused, about, topic):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-001", "FR-003"]}))
    planned.on(TOPICS, {"goes": ["login", "notifications"]})
    planned.on(BELONGING, in_order({"about": about, "topic": topic}, {"topic": "other"}, {"topic": "notifications"}))
    if "login" not in (about, topic):
        assert refused("drop login and notifications").endswith("IDs:\n  FR-001 A user can sign up and log in.\n")
    else:
        assert planroom("revise", "run", "drop login and notifications").code == 0
        assert (requirement_ids(), speakers().count("reviewer")) == (["FR-002"], 2)


def test_removals_that_come_one_an_edit_are_read_a_third_time_too(planned, refused):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}, {"do": "remove", "ids": ["FR-001"]}))
    planned.on(TOPICS, {"goes": ["notifications"]})
    planned.on(BELONGING, in_order({"topic": "other"}, {"topic": "other"}, {"topic": "notifications"}))
    assert refused("drop notifications").endswith("IDs:\n  FR-001 A user can sign up and log in.\n")


def test_a_requirement_on_a_topic_that_the_first_reading_skipped_is_a_candidate(planned, refused):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-002", "FR-003"]}))
    planned.on(TOPICS, {"goes": ["everything"]})
    planned.on(BELONGING, in_order(*[{"topic": "everything"}] * 3))
    assert refused("drop everything").endswith("IDs:\n  FR-001 A user can sign up and log in.\n")


def test_a_requirement_that_another_edit_names_was_not_skipped(planned, planroom):
    less = "A user can create and read tasks"
    planned.on(
        EDITS, edits({"do": "remove", "ids": ["FR-001", "FR-003"]}, {"do": "reword", "id": "FR-002", "text": less})
    )
    planned.on(MEANT, {"requirement": record().plan.functional()[1].text})
    planned.on(TOPICS, {"goes": ["these"]})
    planned.on(BELONGING, in_order(*[{"topic": "these"}] * 3))
    assert planroom("revise", "run", "drop login, notifications and deleting").code == 0
    assert [requirement.text for requirement in record().plan.functional()] == [less]


def test_a_new_name_that_the_user_did_not_give_is_not_used(planned, planroom, refused):
    copied = {"do": "rename", "old": "Task", "new": "Packet"}
    planned.on(EDITS, edits(copied), edits({"do": "remove", "ids": ["FR-003"]}, copied))
    assert "changes nothing" in refused("give it a better name")
    assert planroom("revise", "run", "drop notifications").code == 0
    assert (requirement_ids(), "Packet" in record().plan.spec) == (["FR-001", "FR-002"], False)


def test_an_unknown_id_changes_nothing_and_needs_no_model(planned, refused):
    for arguments in (["remove FR-099"], ["--drop", "FR-001", "FR-099"]):
        message = refused(*arguments)
        assert "no FR-099" in message
        assert "FR-003 A user can receive" in message
    assert planned.calls == []


def test_a_request_that_changes_nothing_is_no_success(planned, refused):
    planned.on(EDITS, edits({"do": "switch interface", "to": "HTTP API"}))
    assert "changes nothing" in refused("make it an API")


def test_what_cannot_be_done_says_why(refused):
    plan = record().plan
    assert "is a part of accounts()" in refused("--drop", plan.contract.operation("log_in").id)
    assert "would come back" in refused("--later", plan.tests()[-1].id)
    assert "nothing to build" in refused("--drop", "FR-001,FR-002", "fr3")
    assert "in the plan already" in refused("--accept", "FR-001")
    assert "no earlier version" in refused("--undo")
    assert "one kind of change" in refused("use Go", "--undo")


def test_a_rename_reaches_operations_routes_and_tests_and_keeps_every_id(planned, planroom):
    before = record().plan
    planned.on(EDITS, edits({"do": "rename", "old": "Task", "new": "Ticket"}))
    assert planroom("revise", "run", "rename Task to Ticket").code == 0
    after = record().plan
    assert after.by_id().keys() == before.by_id().keys()
    assert after.contract.operation("read_ticket").signature() == "GET /tickets/{ticket_id}"
    contract = after.model_dump_json(include={"spec", "requirements"})
    assert "task" not in contract.lower().replace("tasker", "")


def test_a_feature_that_names_a_technology_leaves_the_stack(planned, planroom):
    before = record().plan.stack
    assert planroom("revise", "run", "add export to MySQL").code == 0
    assert (record().plan.stack, len(requirement_ids())) == (before, 4)


def test_a_dry_run_saves_nothing(planned, planroom):
    before, plan = Path("run/events.jsonl").read_bytes(), record().plan
    events = plan.source_of(plan.contract.with_effect("notify").id)
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    for arguments in (["drop notifications"], ["--drop", "FR-003"]):
        result = planroom("revise", "run", *arguments, "--dry-run", "--json")
        removed = {change["item"] for change in result.json["changes"] if change["action"] == "removed"}
        assert {"FR-003", "T003", events.id} <= removed
        assert (result.code, Path("run/events.jsonl").read_bytes()) == (0, before)


@pytest.mark.parametrize("key", ["FR-003", "read", "notify", "T002", "DC-001", "S-001", "C-002"])
@pytest.mark.parametrize("flag", ["--drop", "--later"])
def test_flags_need_no_model_and_leave_no_dangling_link(planned, planroom, env, dead_url, flag, key):
    env(LLM_BASE_URL=dead_url)
    key = record().plan.contract.with_effect(key).id if key.islower() else key
    assert planroom("revise", "run", flag, key, "--json").json["status"] == "approved"
    assert (record().plan.source_of(key), errors(record().plan)) == (None, [])
    assert planroom("check", "run").code == 0


def test_what_is_put_off_is_listed_and_can_be_taken_up_again(large, plan_for, planroom):
    large.on(ACCEPTANCE, said(suggestions=["Export records as CSV"]))
    plan_for()
    large.calls.clear()
    planroom("revise", "run", "--later", "FR-003")
    (later,) = [ask for ask in record().plan.asks if ask.fate == "later"]
    assert (later.text, "notify" in effects()) == ("A user can receive notifications.", False)
    assert planroom("revise", "run", "--accept", later.id, "SG-001").code == 3
    assert {finding.item for finding in record().plan.errors()} == {"FR-004", "FR-005"}
    assert large.calls == []
    assert planroom("revise", "run").code == 0
    assert "notify" in effects()


def test_each_undo_goes_one_version_back_and_no_id_is_used_again(planned, planroom):
    first = record().plan
    planroom("revise", "run", "add reminders")
    second = record().plan
    planroom("revise", "run", "--drop", "FR-003")
    planned.on(EDITS, edits({"do": "undo"}))
    for arguments, version in (("--undo", second), ("undo", first)):
        assert planroom("revise", "run", arguments).code == 0
        assert record().plan.model_copy(update={"last_ids": version.last_ids}) == version
    assert speakers()[-3:] == ["user"] * 3
    planroom("revise", "run", "add a digest")
    assert requirement_ids()[-1] == "FR-005"


def test_a_feature_is_opened_to_anyone_by_mending_only_its_declaration(planned, revised):
    before, opened = record().plan, 'events(Task, who="anyone")'
    planned.on(EDITS, edits({"do": "allow without login", "id": "FR-003"}))
    planned.on(REPAIR, fenced(opened))
    after = revised("let guests listen")
    assert before.spec != after.spec == before.spec.replace(opened.replace("anyone", "owner"), opened)
    assert after.contract.with_effect("notify").requirements == ["FR-003"]


def test_a_new_sentence_is_an_ask_in_the_users_own_words(planned, revised):
    request = "If a task is late, tell its owner"
    planned.on(EDITS, edits({"do": "add", "text": "Alert people"}))
    plan = revised(request)
    assert (plan.asks[-1].text, plan.functional()[3].asks) == (request, [plan.asks[-1].id])


def test_a_drop_that_leaves_a_table_with_no_way_to_fill_it_says_so(planned, revised):
    assert [each.rule for each in revised("--drop", "FR-002", code=3).errors()] == ["never-created"]


@pytest.mark.parametrize(("who", "is_opened"), [("user", True), ("admin", False)])
def test_once_the_login_is_dropped_a_route_is_open_unless_it_was_a_roles(planned, planroom, who, is_opened):
    spec = Path("run/spec.py")
    purge = f'@route("POST /purge", who="{who}")\ndef purge() -> None:\n    """Deletes old tasks."""\n'
    spec.write_text(spec.read_text().replace("accounts()", 'accounts(roles=["member", "admin"])') + purge)
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-001"]}))
    planroom("revise", "run", "drop the login")
    plan = record().plan
    assert ('@route("POST /purge")' in plan.spec, "no-login" in [each.rule for each in plan.errors()]) == (
        is_opened,
        not is_opened,
    )
    assert (plan.contract.record("Task").owner_column(), plan.contract.operation("read_task").who) == (None, ["anyone"])


def test_dropping_the_login_by_flag_leaves_findings_for_the_team_to_mend(planned, revised):
    plan = revised("--drop", "FR-001", code=3)
    assert (requirement_ids(), planned.calls, all(each.line for each in plan.errors())) == (
        ["FR-002", "FR-003"],
        [],
        True,
    )
    planned.always(OF_THE_SPEC, without_owners)
    assert [each.access for each in revised().contract.endpoints] == ["public"] * 6
