import pytest

from planroom.plan.milestones import milestones
from planroom.plan.order import traces
from tests.support.dictated import caller, field
from tests.support.replies import (
    HOME,
    OPERATIONS,
    REPAIR,
    SCENARIOS,
    SNIPPETS,
    TASKS,
    TESTS,
    declared,
    in_order,
    read_as,
    said,
    tell,
    wish,
)
from tests.support.script import Step
from tests.support.stubs import fenced

WEIGH = declared(
    '@route("POST /weigh")\ndef weigh(grams: int) -> int:\n    """Rounds up to kilograms."""',
    name="weigh",
    does="Rounds up to kilograms.",
    path="/weigh",
    inputs=[field("grams", "int")],
)
TASK = {"title": "Serve it", "detail": "Write app().", "files": ["src/app.py"], "done_when": "curl answers."}
TEST = "def test_it_rounds_up():\n    assert weigh(grams=1) == 1"


def test_tasks_keep_their_words_and_what_they_leave_out_is_asked_for_again(large, plan_for):
    large.on(TASKS, said(tasks=[TASK | {"serves": ["FR-001", "FR-002"]}]))
    first, second = plan_for().tasks
    assert (first.texts(), first.files) == (["Serve it", "Write app().", "curl answers."], ["src/app.py"])
    assert (second.requirements, second.depends_on) == (["FR-003"], ["T001"])
    assert [call.label for call in large.asked(TASKS)] == ["tasks for FR-001 to FR-003", "tasks for FR-003"]
    assert (len(first.operations), len(second.operations)) == (8, 1)


def test_a_smaller_model_writes_one_task_for_a_feature_and_its_rules(server, small, plan_for):
    wishes = [wish("A user can add a hen."), wish("A user can weigh a hen."), wish("A full coop is refused.", "rule")]
    read_as(server, wishes)
    server.on(HOME, {"feature": "A user can add a hen."})
    server.on(TASKS, in_order({key: TASK[key] for key in TASK if key != "files"}, {}))
    plan = plan_for("Keep hens")
    assert [(each.requirements, len(each.operations)) for each in plan.tasks] == [
        (["FR-001", "FR-003"], 1),
        (["FR-002"], 1),
    ]
    assert (plan.tasks[0].texts(), plan.tasks[1].depends_on) == (
        ["Serve it", "Write app().", "curl answers."],
        ["T001"],
    )
    stubs = {each.purpose: [each.path] for each in plan.files}
    assert [task.files for task in plan.tasks] == [stubs[f"Implements {task.operations[0]}."] for task in plan.tasks]


def test_a_project_that_gets_no_scaffold_starts_with_a_task_that_sets_it_up(server, plan_for):
    server.on(TASKS, in_order(TASK | {"files": ["go.mod"]}, {"files": ["hens.go"]}))
    start, feature = plan_for("A Golang service that weighs hens").tasks
    assert (start.files, start.requirements, feature.depends_on) == (["go.mod"], [], [start.id])


@pytest.mark.parametrize(("idea", "place"), [("Weigh things", 0), ("Weigh things in Golang", 1)])
def test_logins_that_no_requirement_names_are_built_before_what_needs_them(server, plan_for, idea, place):
    tell(server, people=["user"], sign_in=True)
    server.on(OPERATIONS, lambda call: said(who=caller(call.form["properties"], "signed"))(call))
    ((title, work),) = milestones(plan_for(idea))
    assert (title, "log_in" in work[place].operations, len(work)) == ("MVP", True, place + 2)


def test_every_decision_reaches_a_task_and_a_test(any_size, plan_for):
    plan = plan_for()
    assert {bool(traces(plan)[each.id].tasks and traces(plan)[each.id].tests) for each in plan.decisions} == {True}


def test_a_large_model_sets_the_order_and_the_files_itself(large, plan_for):
    tasks = [
        {"files": ["a.py"], "serves": [f"FR-00{n}"], "after": after} for n, after in ((1, []), (2, [1]), (3, [1, 9]))
    ]
    large.on(TASKS, said(files=[{"path": "a.py", "purpose": "All of it."}], tasks=tasks))
    plan = plan_for()
    assert [task.depends_on for task in plan.tasks] == [[], ["T001"], ["T001"]]
    assert [each.texts() for each in plan.files] == [["a.py", "All of it."]]


def test_with_no_task_at_all_the_plan_says_so_and_the_design_stands(any_size, plan_for):
    any_size.always(TASKS, "I would rather not.")
    plan = plan_for(code=3)
    assert ({each.rule for each in plan.errors()}, len(plan.contract.endpoints)) == ({"no-task"}, 9)


def test_a_path_outside_the_project_goes_back(server, plan_for):
    tell(server, kind="hardware device")
    server.on(TASKS, in_order({"title": "Start", "files": ["/../manage.py"]}, {"files": ["manage.py"]}))
    server.on(Step("repair of T001"), said(item={"title": "Start", "files": ["manage.py"]}))
    plan = plan_for("Weigh things")
    assert ([each.path for each in plan.files], len(plan.reviews)) == (["manage.py"], 1)


def test_a_snippet_with_an_undefined_name_goes_back(large, plan_for):
    large.on(SNIPPETS, "```T002 app/go.py\ndef f():\n    return magic.go()\n```")
    large.on(Step("repair of SN-001"), fenced("import magic\nmagic.go()"))
    (snippet,) = plan_for().snippets
    assert "It uses magic, which it never defines" in large.asked(REPAIR)[0].prompt
    assert (snippet.task, snippet.path, snippet.code) == ("T002", "app/go.py", "import magic\nmagic.go()\n")


def test_a_rule_gets_a_test_in_calls_unless_the_model_is_small(any_size, plan_for):
    any_size.on(OPERATIONS, WEIGH)
    any_size.always(TESTS, fenced(TEST, "def helper() -> int: ..."))
    plan = plan_for("Weigh things")
    (case,) = [each for each in plan.contract.tests if each.requirements == ["FR-001"]]
    assert (bool(case.steps), "helper" in plan.spec) == (any_size.billions > 3, False)


def test_a_test_that_does_not_compile_goes_back(server, plan_for):
    server.on(OPERATIONS, WEIGH)
    server.on(TESTS, fenced(TEST.replace("grams", "pounds")))
    server.on(REPAIR, fenced(TEST))
    assert TEST in plan_for("Weigh things").spec


def test_a_test_that_never_compiles_gives_way_to_one_in_words(server, plan_for):
    server.on(OPERATIONS, WEIGH)
    server.always(TESTS, fenced(TEST.replace("grams", "pounds")))
    plan = plan_for("Weigh things")
    (case,) = [each for each in plan.contract.tests if each.requirements == ["FR-001"]]
    assert ("pounds" in plan.spec, case.steps) == (False, [])
    assert [call.label for call in server.asked(SCENARIOS)] == ["scenarios for FR-001"]
