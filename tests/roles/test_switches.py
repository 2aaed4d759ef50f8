"""Another kind of product."""

import json
from pathlib import Path

import pytest

from tests.support.command import record
from tests.support.replies import CONCERNS, EDITS, STACK, edits, read_as, said, tell, wish
from tests.support.script import Step

TO_A_TOOL = edits({"do": "switch interface", "to": "command-line tool"})


@pytest.fixture
def service(any_size, plan_for):
    stack = [{"name": name, "job": "Its job."} for name in ("Flask", "SQLite", "bcrypt", "Jinja2")]
    any_size.on(STACK, said(stack=stack))
    plan = plan_for("A Flask REST API for tasks with user auth, CRUD operations, and real-time notifications")
    any_size.calls.clear()
    return plan


def test_a_service_that_becomes_a_tool_keeps_all_that_is_not_for_the_web(service, server, revised):
    server.on(EDITS, TO_A_TOOL)
    server.on(Step("purpose of S-004"), "Web pages.")
    server.on(STACK, said(stack=[]))
    plan = revised("make it a CLI instead")
    assert [(each.id, each.name) for each in plan.stack] == [("S-002", "SQLite"), ("S-003", "bcrypt")]
    assert [ask.fate for ask in plan.asks if ask.text == "Flask"] == ["excluded"]
    assert plan.contract.record("Task") == service.contract.record("Task").model_copy(
        update={"line": plan.contract.record("Task").line}
    )
    kept = [each for each in service.contract.endpoints if each.effect != "notify"]
    assert [(each.id, each.who, "command") for each in kept] == [
        (each.id, each.who, each.via) for each in plan.contract.endpoints[: len(kept)]
    ]
    assert {each.id for each in (*plan.components, *plan.tasks)}.isdisjoint(service.by_id())


def test_the_old_kinds_notes_and_their_decisions_go_whatever_the_idea_says(all_notes, server, plan_for, revised):
    all_notes()
    service = plan_for()
    server.calls.clear()
    server.on(EDITS, TO_A_TOOL)
    plan = revised("make it a CLI instead")
    assert (set(service.concerns) - set(plan.concerns), set(plan.concerns) - set(service.concerns)) == (
        {"http-api"},
        {"command-lines"},
    )
    others = [each.id for each in service.decisions if each.concern != "http-api"]
    assert others == [each.id for each in plan.decisions if each.id in service.by_id()] != []
    assert server.asked(CONCERNS) == []
    offered = json.dumps(server.asked(STACK)[0].form)
    assert ("argparse" in offered, "fastapi" in offered.lower()) == (True, False)


def test_only_the_constraint_that_names_the_old_kind_is_mended_and_none_is_removed(server, plan_for, revised):
    texts = "It handles 450 notes.", "It is a web service."
    read_as(server, [wish("A user can add a note."), *(wish(text, "constraint") for text in texts)])
    plan_for("A web service for 450 notes")
    server.on(EDITS, edits({"do": "remove", "ids": ["CN-002"]}, *TO_A_TOOL["edits"]))
    server.on(Step("old kind"), {"sentence": texts[1]})
    server.always(Step("repair of CN-*"), said(item={"text": "It is a tool."}))
    plan = revised("make it a CLI instead")
    assert [each.text for each in plan.requirements if each.kind == "constraint"] == [texts[0], "It is a tool."]


def test_questions_that_were_left_to_the_user_stay_as_they_were(planned, revised):
    before = record().plan.open_questions
    planned.on(EDITS, TO_A_TOOL)
    assert revised("make it a CLI instead").open_questions == before != []
    assert planned.asked(Step("answers for *")) == []


def test_the_specs_opening_follows_the_new_summary(planned, revised):
    planned.on(EDITS, TO_A_TOOL)
    planned.on(Step("summary"), {"summary": "A tool for the terminal."})
    revised("make it a CLI instead")
    assert "A tool for the terminal." in Path("run/spec.py").read_text()


def test_a_service_that_becomes_a_job_has_new_operations_and_the_same_owners(planned, planroom):
    planned.on(EDITS, edits({"do": "switch interface", "to": "bot or background job"}))
    planroom("revise", "run", "make it a bot")
    contract = record().plan.contract
    assert ("http" in {each.via for each in contract.endpoints}, contract.operation("create_task")) == (False, None)
    assert contract.record("Task").owner_column()


def test_a_tool_that_becomes_a_service_gets_its_accounts(server, plan_for, revised):
    tell(server, kind="command-line tool")
    plan_for()
    server.on(EDITS, edits({"do": "switch interface", "to": "HTTP API"}))
    assert revised("make it an API instead").contract.accounts
