import pytest

from planroom.errors import UsageError
from planroom.plan import amend
from planroom.plan.checks import errors
from planroom.plan.filling import fill_in
from planroom.plan.items import Ask, Decision, Requirement, Suggestion, Task
from planroom.plan.spec_text import without_needs
from tests.support.plans import case_spec, plan_around, tasks_plan


def operations(plan):
    return [each.operation for each in plan.contract.endpoints]


def test_a_requirement_goes_with_all_that_served_only_it(plan):
    before = set(plan.by_id())
    amend.set_aside(plan, ["FR-002"], "excluded")
    assert before - set(plan.by_id()) == {"FR-002", "C-002", "DC-001", "API-004", "TC-001", "TC-002", "T002", "F-002"}
    assert (plan.asks[1].fate, plan.out_of_scope, errors(plan)) == ("excluded", ["mobile app", "search"], [])


def test_what_was_dropped_can_be_accepted_again(plan):
    amend.set_aside(plan, ["FR-002"], "excluded")
    amend.accept(plan, "A-002")
    assert (plan.out_of_scope, plan.asks[1].fate) == (["mobile app"], "wanted")
    assert (plan.requirements[-1].id, plan.requirements[-1].text) == ("FR-003", "search")


@pytest.mark.parametrize("fate", ["excluded", "later"])
def test_a_part_of_an_ask_is_set_aside_by_itself(plan, fate):
    plan.add(Requirement, text="A user can save a search.", asks=["A-002"])
    amend.set_aside(plan, ["FR-003"], fate)
    assert [(ask.fate, ask.is_amended) for ask in (plan.asks[1], plan.asks[-1])] == [("wanted", True), (fate, False)]
    assert plan.asks[-1].text == "A user can save a search."


def test_a_table_goes_once_nothing_uses_it():
    plan = tasks_plan()
    amend.set_aside(plan, ["FR-002"], "later")
    assert plan.contract.record("Task")
    amend.set_aside(plan, ["FR-003"], "later")
    assert (plan.contract.record("Task"), operations(plan)) == (None, ["register", "log_in"])


def test_one_standard_operation_goes_and_the_others_keep_their_ids_and_options():
    plan = tasks_plan()
    before = {each.operation: (each.id, each.who, each.requirements) for each in plan.contract.endpoints}
    amend.set_aside(plan, [before.pop("delete_task")[0]], "excluded")
    assert {each.operation: (each.id, each.who, each.requirements) for each in plan.contract.endpoints} == before
    assert (plan.out_of_scope, errors(plan)) == (["delete_task"], [])


def test_dropping_the_login_loses_no_other_feature():
    plan = tasks_plan()
    amend.set_aside(plan, ["FR-001"], "excluded")
    assert [each.id for each in plan.functional()] == ["FR-002", "FR-003"]
    assert [each.kind for each in plan.declarations()] == ["docstring", "class", "shorthand", "shorthand"]


def test_what_follows_from_the_spec_cannot_be_dropped():
    plan = tasks_plan()
    for key in (plan.contract.operation("register").id, plan.tests()[0].id):
        with pytest.raises(UsageError, match=key):
            amend.set_aside(plan, [key], "excluded")


def test_a_declaration_that_serves_two_requirements_stays_for_the_other():
    spec = '@function(needs=["FR-001", "FR-002"])  # é\ndef add(a: int) -> int:\n    """Adds, as FR-002 says."""\n'
    plan = plan_around(spec, "It adds.", "It never overflows.")
    amend.set_aside(plan, ["FR-002"], "excluded")
    assert plan.spec == spec.replace('"FR-001", "FR-002"', '"FR-001"')


def test_needs_are_taken_out_however_they_are_written():
    spec = 'standard(É, needs="FR-001")\n@needs(\n    "DC-001",\n    "FR-001",\n)\ndef test_é(): ...\ndef broken(:\n'
    expected = 'standard(É, needs=[])\n@needs("DC-001")\ndef test_é(): ...\ndef broken(:\n'
    assert without_needs(spec, {"FR-001"}) == expected


def test_a_declarations_own_needs_win_over_the_batch_that_it_was_written_for():
    plan = tasks_plan()
    plan.links["events(Task)"] = ["FR-001", "FR-002", "FR-003"]
    amend.set_aside(plan, ["FR-003"], "excluded")
    assert "events(" not in plan.spec


def test_a_task_waits_for_what_a_dropped_one_waited_for(plan):
    last = plan.add(Task, title="Ship", depends_on=["T002"])
    amend.remove(plan, {"T002"})
    assert last.depends_on == ["T001"]


def test_keeping_one_feature_keeps_its_login_and_its_rules():
    plan = tasks_plan()
    plan.add(Requirement, text="A title is never empty.", is_rule=True)
    plan.spec = plan.spec.replace('["FR-002"]', '["FR-002", "FR-004"]')
    assert amend.all_but(plan, ["FR-002"]) == {"FR-003"}


def test_a_lost_part_is_not_left_as_an_outside_service(plan):
    before = plan.model_copy(deep=True)
    amend.remove(plan, {"C-002"})
    amend.forget_lost_parts(before, plan)
    assert (plan.components[0].talks_to, [hop.target for hop in plan.flows[0].steps]) == (["Backup host"], ["Store"])


def test_a_suggestion_becomes_a_requirement_in_its_own_words(plan):
    amend.accept(plan, plan.add(Suggestion, text="Export as CSV").id)
    assert (plan.suggestions, plan.requirements[-1].text) == ([], "Export as CSV")
    with pytest.raises(UsageError, match="in the plan already"):
        amend.accept(plan, "A-001")


def test_clearing_the_design_keeps_the_spec_and_the_users_answers(plan):
    answer = plan.add(Decision, question="Who uses it?", answer="Ten people", by="user")
    amend.clear_design(plan)
    assert (plan.decisions, plan.components, plan.tasks, len(operations(plan))) == ([answer], [], [], 4)
    assert [table.name for table in plan.contract.tables()] == ["Note", "Tag"]
    assert "DC-001" not in plan.spec


def test_an_ask_is_amended_once_its_requirement_is_reworded(plan):
    before = plan.model_copy(deep=True)
    plan.requirements[1].text = "A user can search by title."
    amend.note_amended_asks(before, plan)
    assert [ask.id for ask in plan.asks if isinstance(ask, Ask) and ask.is_amended] == ["A-002"]


def test_the_specs_opening_follows_the_title_unless_someone_wrote_another(plan):
    for title, opening in (("Jotter", "Jotter"), ("Memo", "Mine")):
        before = plan.model_copy(deep=True)
        plan.title = title
        amend.keep_heading(before, plan)
        assert plan.contract.title == opening
        plan.spec = plan.spec.replace("Jotter", "Mine")


@pytest.mark.parametrize("name", ["gym", "feeds", "envdiff"])
def test_filling_in_builds_each_operation_once_and_a_second_time_changes_nothing(name):
    plan = plan_around(case_spec(name))
    assert sorted(name for task in plan.tasks for name in task.operations) == sorted(operations(plan))
    again = plan.model_copy(deep=True)
    fill_in(again)
    assert again == plan


def test_filling_in_changes_no_written_word(plan):
    plan.tasks[0].operations, plan.tasks[1].operations, plan.tasks[1].decisions = ["search"], [], []
    plan.tasks[1].files.append("app/rank.py")
    written = [item.texts() for item in plan.items()]
    fill_in(plan)
    assert [item.texts() for item in plan.items() if not item.origin] == written
    assert [task.operations for task in plan.tasks] == [["search", "create_note", "read_note", "create_tag"], []]
    assert (plan.tasks[1].decisions, plan.files[-1].path, plan.files[-1].origin) == (["DC-001"], "app/rank.py", "task")


def test_a_filled_in_task_goes_with_its_operation_and_leaves_no_dangling_link(plan):
    plan.declare('def count() -> int:\n    """Counts."""')
    fill_in(plan)
    filled = plan.tasks[-1]
    assert (filled.title, filled.origin, filled.depends_on) == ("Build count", "spec", ["T001"])
    plan.snippets[0].task, plan.tasks[1].depends_on = filled.id, [filled.id]
    plan.spec = plan.spec.replace('def count() -> int:\n    """Counts."""', "")
    fill_in(plan)
    assert ([task.depends_on for task in plan.tasks], errors(plan)) == ([[], ["T001"]], [])


def test_a_filled_in_task_is_in_the_ideas_language(plan):
    plan.idea, plan.tasks = "Un servicio para las notas de la casa", []
    fill_in(plan)
    assert plan.tasks[-1].title == "Implementar search"
