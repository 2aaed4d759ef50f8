import pytest

from planroom.errors import UsageError
from planroom.plan.checks import check
from planroom.plan.renaming import rename_entity, rename_operation
from tests.support.plans import TASKS_SPEC, plan_around, tasks_plan


def ids(plan):
    return [item.id for item in (*plan.items(), *plan.contract.items(), *plan.contract.relations, *plan.tests())]


def test_a_table_is_renamed_everywhere_but_in_the_users_own_words(plan):
    before = plan.model_copy(deep=True)
    rename_entity(plan, "Note", "diary entry")
    assert (ids(plan), check(plan), plan.asks, plan.idea) == (ids(before), [], before.asks, before.idea)
    assert plan.contract.operation("read_diary_entry").signature() == "GET /diary-entries/{diary_entry_id}"
    assert plan.tasks[0].operations == ["create_diary_entry", "read_diary_entry", "create_tag"]
    assert plan.requirements[0].text == "A user can save a diary entry with a title."
    assert "The diary entries whose title" in plan.spec
    assert plan.tasks[0].title == "Write save_diary_entry"
    assert "note" not in plan.spec.lower().replace("notekeeper", "")


@pytest.mark.parametrize("name", ["Event", "Account", "Order", "List", "Route", "Need", "Test", "Role", "Owner"])
def test_a_table_that_is_called_as_one_of_the_notations_words_is_renamed_alone(name):
    more = """
@route("GET /late", who="user", needs=["FR-002"])
def late(since: date) -> list[Task]:
    \"\"\"Those that are due.\"\"\"

def test_none_is_late():
    ann = user()
    assert len(ann.late(since="2030-01-01")) == 0
"""
    spec = (TASKS_SPEC + more).replace("owner: User", "maker: User").replace("logout=False", 'roles=["a", "b"]')
    spec = spec.replace('delete", who', 'delete", order="title", who').replace("(Task", "(X").replace("Task(", "X(")
    plan = plan_around(spec.replace("(X", f"({name}").replace("X(", f"{name}(").replace("[Task]", f"[{name}]"), *"abc")
    before = ids(plan)
    rename_entity(plan, name, "Visit")
    assert plan.spec.split() == spec.replace("X", "Visit").replace("[Task]", "[Visit]").split()
    assert (ids(plan), [each for each in check(plan) if each.severity == "error"]) == (before, [])


def test_an_operation_with_a_plain_name_is_renamed_only_where_it_is_called(plan):
    before = ids(plan)
    rename_operation(plan, "search", "Find notes")
    assert (ids(plan), check(plan), plan.tasks[1].operations) == (before, [], ["find_notes"])
    assert plan.contract.operation("find_notes").signature() == "GET /search"
    assert plan.requirements[1].text.startswith("A user can search")


def test_an_operation_may_be_called_check():
    table = 'class Fare(Table):\n    cents: int\n    check("cents > 0")\n'
    plan = plan_around(f'{table}\n\ndef check(fare: Fare) -> bool:\n    """Checks."""\n')
    rename_operation(plan, "check", "inspect")
    assert (table in plan.spec, plan.tasks[0].operations) == (True, ["inspect"])


@pytest.mark.parametrize(
    ("rename", "old", "new", "words"),
    [
        (rename_entity, "Task", "User", "has User already"),
        (rename_entity, "Task", "任务", "cannot be a name"),
        (rename_entity, "Task", "3d thing", "cannot be a name"),
        (rename_entity, "Task", "Events", "cannot be given that name"),
        (rename_operation, "create_task", "add", "not a function of its own"),
        (rename_operation, "create_task", "class", "cannot be a name"),
    ],
)
def test_a_name_that_cannot_be_had_changes_nothing(rename, old, new, words):
    plan = tasks_plan()
    with pytest.raises(UsageError, match=words):
        rename(plan, old, new)
    assert plan == tasks_plan()
