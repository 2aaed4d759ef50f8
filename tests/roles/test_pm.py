import re
from pathlib import Path

from tests.support.command import record, rejection, speakers
from tests.support.replies import (
    BREAKS,
    CLAUSES,
    COLUMNS,
    EXAMPLE,
    KIND,
    STATEMENTS,
    feature,
    functions,
    in_order,
)

FORBIDDEN = {"reason": "It breaks the rule.", "call": "forbidden"}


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


def test_a_list_of_fields_stays_one_requirement(server, planroom):
    assert planroom("plan", "- The export has:\n  - date\n  - dog", "--out", "run").code == 0
    assert [requirement.text for requirement in record().plan.requirements] == ["The export has: date, dog"]


def test_a_long_brief_keeps_its_sentences_whole_and_only_actions_are_designed(server, planroom):
    labels = ["goal", "definition", "action", "input", "quality", "internals", "definition"]
    server.on(
        "and then what that is", *(in_order(*({"is": each} for each in part)) for part in (labels, ["input"] * 7))
    )
    entries = [f"Entry {number} is here, with a comma" for number in range(12)]
    idea = "\n- ".join(["Make it nice. A tag is a word.\n", *entries])
    assert planroom("plan", idea, "--out", "run").code == 0
    plan = record().plan
    assert [(r.kind, r.text) for r in plan.requirements] == [
        ("functional", entries[0]),
        *(("constraint", entry) for entry in entries[1:]),
    ]
    assert ([ask.kind for ask in plan.asks[:2]], server.asked(CLAUSES)) == (["goal", "background"], [])


def test_the_kind_of_product_is_chosen_from_more_than_a_long_briefs_summary(serve, planroom):
    server = serve(models=["tiny:1b"])
    assert planroom("plan", f"Weigh things from a shell.\n\n> {'Some quoted words. ' * 90}").code == 0
    (call,) = server.asked(KIND)
    assert "Weigh things from a shell" in call.prompt
    assert list(call.schema["properties"]) == ["input", "kind"]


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


def test_a_doubted_sentence_gets_the_requirement_that_it_lacked(server, planroom):
    server.on("every action that this sentence names", rejection("Sharing is missing."))
    server.on("Sharing is missing.", {"text": "A user can share a task"})
    assert planroom("--out", "run").code == 0
    assert speakers().count("reviewer") == 2
    assert any(operation.requirements == ["FR-004"] for operation in record().plan.operations())


def test_a_title_after_a_remark_keeps_the_feature_in_its_tail(server, planroom):
    remark, title = {"is": "background"}, {"is": "title"}
    server.on(
        CLAUSES,
        in_order(remark, title, feature("find one")),
        in_order(remark, title, feature("log a key"), feature("find one")),
    )
    assert planroom("plan", "I lose keys. I want a tool where I log a key, and find one", "--out", "run").code == 0
    assert [each.text for each in record().plan.functional()] == ["A user can log a key", "A user can find one"]
