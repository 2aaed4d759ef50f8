import pytest

from planroom.roles.dictation.shorthands import ACCOUNTS, EVENTS, OTHER, STANDARD
from tests.roles.dictation.answers import (
    called_by,
    signing_in,
    table,
    texts,
)
from tests.support.dictated import field
from tests.support.replies import (
    KINDS,
    OPERATIONS,
    PEOPLE,
    RECORD,
    REPAIR,
    SKETCH,
    TABLES,
    WHICH_TABLE,
    kinds,
    read_as,
    said,
    sketch,
    tell,
    wish,
)
from tests.support.script import Step


def test_ready_made_features_become_shorthands_and_the_login_needs_no_call(server, plan_for):
    signing_in(server, ["member", "staff"])
    server.on(RECORD, said(record="Hen"), said(record="Egg"))
    server.on(KINDS, *kinds(ACCOUNTS, STANDARD, STANDARD, EVENTS))
    server.on(WHICH_TABLE, said(table="Hen"), said(table="Egg"), said(table="Hen"))
    server.on(
        OPERATIONS,
        called_by("staff", actions=["delete", "create", "create"]),
        called_by("owner", actions=["create", "list"], shared_with="the public"),
        called_by("owner"),
    )
    plan = plan_for("Log in. Keep hens. Show eggs. Hear of hens.")
    assert [(each.text, each.requirements) for each in plan.declarations() if each.kind == "shorthand"] == [
        ('accounts(roles=["member", "staff"])', ["FR-001"]),
        ('standard(Hen, "create delete", who="staff")', ["FR-002"]),
        ('standard(Egg, "create", who="owner")', ["FR-003"]),
        ('standard(Egg, "list", who="anyone")', ["FR-003"]),
        ('events(Hen, who="owner")', ["FR-004"]),
    ]
    assert len(server.asked(OPERATIONS)) == 3


def test_events_watch_a_table_that_some_operation_touches(server, plan_for):
    server.on(SKETCH, sketch("Alert", "Hen"))
    server.on(KINDS, *kinds(EVENTS, OTHER))
    server.on(OPERATIONS, said(inputs=[field("hen", "Hen")]), said(actions=["create"]))
    assert "events(Hen)" in plan_for("Hear of hens. Weigh hens.").spec


def test_an_action_that_two_features_give_is_declared_once_and_serves_both(server, plan_for):
    server.on(RECORD, said(record="Hen"), said(record="hens"))
    server.on(KINDS, *kinds(STANDARD, STANDARD))
    server.on(OPERATIONS, said(actions=["create", "list"]), said(actions=["list", "read"]))
    served = {each.operation: each.requirements for each in plan_for("Keep hens. See hens.").contract.endpoints}
    assert list(served) == ["create_hen", "list_hens", "read_hen"]
    assert (served["list_hens"], served["read_hen"]) == (["FR-001", "FR-002"], ["FR-002"])


@pytest.mark.parametrize(("roles", "is_offered"), [([], False), (["user"], True)])
def test_the_login_is_offered_only_with_accounts(server, dictated, roles, is_offered):
    signing_in(server, roles)
    dictated()
    assert [ACCOUNTS in call.form["properties"]["kind"]["enum"] for call in server.asked(KINDS)] == [is_offered]


@pytest.mark.parametrize("kind", [STANDARD, EVENTS])
def test_a_shorthand_with_no_table_to_stand_on_becomes_an_operation(server, dictated, kind):
    server.on(KINDS, said(kind=kind))
    assert [each.effect for each in dictated().contract.endpoints] == ["custom"]


def test_a_feature_with_a_rule_is_never_ready_made(server, dictated):
    server.on(SKETCH, sketch("Hen"))
    read_as(server, [wish("A user can add a hen.")], [wish("A full coop is refused.", "rule")])
    (operation,) = dictated("Add hens. Refuse a full coop.").contract.endpoints
    assert (operation.effect, operation.requirements, server.asked(KINDS)) == ("custom", ["FR-001", "FR-002"], [])


@pytest.mark.parametrize(("kind", "via"), [("HTTP API", "http"), ("command-line tool", "command")])
def test_a_table_that_is_used_and_never_filled_gets_a_way_in(server, plan_for, kind, via):
    tell(server, kind=kind)
    server.on(SKETCH, sketch("Hen"))
    server.on(OPERATIONS, said(name="weigh", inputs=[field("hen", "Hen")]), said(actions=["create"]))
    made = plan_for("Weigh hens").contract.operation("create_hen")
    assert (made.via, made.requirements, server.asked(REPAIR)) == (via, ["FR-001"], [])


def test_a_table_that_only_a_mended_operation_uses_gets_a_way_in(server, plan_for):
    tell(server, kind="HTTP API")
    server.on(SKETCH, sketch("Hen"))
    broken = said(name="weigh", method="GET", path="/weight?of={hen}", inputs=[])
    server.on(OPERATIONS, broken, broken, said(actions=["create"]))
    mended = '@route("GET /hens/{hen_id}/weight")\ndef weigh(hen: Hen) -> int:\n    """In grams."""'
    server.on(REPAIR, f"```python\n{mended}\n```")
    assert (plan_for("Weigh hens").contract.operation("create_hen").via, len(server.asked(REPAIR))) == ("http", 1)


def test_a_new_feature_gets_the_table_that_it_needs_and_the_others_stay(server, plan_for, revised):
    before = plan_for()
    server.calls.clear()
    server.on(RECORD, said(record="Label"))
    server.on(KINDS, *kinds(STANDARD))
    server.on(WHICH_TABLE, said(table="Label"))
    after = revised("add labels")
    assert ([call.label for call in server.asked(TABLES)], server.asked(PEOPLE)) == (["table Label"], [])
    assert texts(after, "class")[:1] == texts(before, "class")
    assert after.contract.operation("create_label").requirements == ["FR-004"]


@pytest.mark.parametrize(("maker", "is_named"), [("cafe", True), ("baker", False)])
def test_whoever_is_to_fill_a_table_is_known_by_role_only_if_they_own_its_records(server, dictated, maker, is_named):
    signing_in(server, ["cafe", "baker"])
    server.on(SKETCH, sketch("Order"))
    server.on(TABLES, table(field("loaves", "int"), made_by=maker))
    server.on(OPERATIONS, said(name="bake", inputs=[field("order", "Order")]))
    dictated()
    assert ("cafe" in server.asked(Step("operations for Order"))[0].prompt) == is_named
