"""A model below the large size fills in forms, and the spec holds what they say."""

import pytest

from planroom.roles.dictation.shorthands import ACCOUNTS, EVENTS, OTHER, STANDARD
from tests.support.command import record
from tests.support.dictated import caller, field
from tests.support.replies import (
    CONCERNS,
    DATA,
    KINDS,
    OPERATIONS,
    PEOPLE,
    PRODUCT,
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
from tests.support.stubs import fenced

REFUSAL = "I would rather not."
CALLER = 'User = Field(filled="caller")'
CODE = '"""\nimport os\n\\ {x}\'; "'


@pytest.fixture
def server(queue):
    queue.billions = 3
    return queue


@pytest.fixture
def dictated(planroom):
    """The plan, approved or not: few of these tests give each table a way to be filled."""

    def run(idea="Weigh things"):
        result = planroom("plan", idea, "--out", "run")
        assert result.code in (0, 3), result.err[-2000:]
        return record().plan

    return run


def texts(plan, *kinds):
    return [each.text for each in plan.declarations() if each.kind in kinds]


def faults(plan):
    return [each.rule for each in plan.errors() if each.rule != "never-created"]


def table(*fields, **rest):
    """As from a server that does not hold a model to the sketched names."""
    return lambda call: said(**rest)(call) | {"fields": list(fields)}


def signing_in(server, people, **more):
    tell(server, people=people or ["visitor"], sign_in=bool(people), **more)


def called_by(word, **fields):
    return lambda call: said(who=caller(call.form["properties"], word), **fields)(call)


def types_offered(call):
    options = call.form["properties"]["fields"]["items"]["anyOf"]
    return {name for option in options for name in option["properties"].get("type", {}).get("enum", ())}


def test_the_default_idea_is_dictated_by_all_but_a_large_model(any_size, plan_for):
    plan = plan_for()
    assert {bool(call.form) for step in (DATA, OPERATIONS) for call in any_size.asked(step)} == {any_size.billions < 30}
    assert [each.who for each in plan.contract.endpoints if each.requirements != ["FR-001"]] == [["owner"]] * 6
    assert any_size.asked(REPAIR) == []


@pytest.mark.parametrize(("billions", "idea"), [(3, "Weigh eggs"), (8, "Weigh eggs in Rust")])
def test_a_library_is_dictated_as_values_and_plain_functions(server, plan_for, billions, idea):
    server.billions = billions
    tell(server, kind="library")
    server.on(SKETCH, sketch(Box=["eggs"], Egg=["grams"]))
    server.on(TABLES, table(field("grams", "int")), table(field("eggs", "list[Egg]"), optional=["eggs"]))
    server.on(OPERATIONS, said(name="label", does="Its label.", inputs=[field("box", "Box")], returns="bytes"))
    assert texts(plan_for(idea), "class", "function") == [
        "class Egg(Value):\n    grams: int",
        "class Box(Value):\n    eggs: list[Egg] | None = None",
        'def label(box: Box) -> bytes:\n    """Its label."""',
    ]


def test_a_field_that_is_named_again_keeps_its_first_type(server, dictated):
    server.on(SKETCH, sketch("Egg"))
    server.on(TABLES, table(field("name"), field("name", "int")))
    assert texts(dictated(), "class") == ["class Egg(Table):\n    name: str"]


def test_a_model_of_middle_size_writes_a_python_library_in_python(server, plan_for):
    server.billions = 8
    tell(server, kind="library")
    assert [each.via for each in plan_for("Weigh things").contract.endpoints] == ["function"]
    assert [call.form for step in (DATA, OPERATIONS) for call in server.asked(step)] == [None, None]


@pytest.mark.parametrize(("kind", "via"), [("web app", "http"), ("desktop app", "event")])
def test_an_app_with_screens_has_routes_only_if_it_has_a_server(server, plan_for, kind, via):
    server.on(PRODUCT, said(kind=kind))
    plan = plan_for("Weigh things")
    assert (plan.interface, [each.via for each in plan.contract.endpoints]) == ("ui", [via])
    assert len(server.asked(PRODUCT)) == 1


@pytest.mark.parametrize(
    ("roles", "declared"),
    [
        (["Member", "front desk", "member"], ['accounts(roles=["member", "front_desk"])']),
        (["user"], ["accounts()"]),
        ([], []),
    ],
)
def test_accounts_come_before_the_tables_which_may_then_point_at_a_user(server, dictated, roles, declared):
    signing_in(server, roles)
    server.on(SKETCH, sketch("Egg"))
    plan = dictated()
    (call,) = server.asked(TABLES)
    assert [each.text for each in plan.declarations() if each.name == "accounts()"] == declared
    assert ("User" in types_offered(call), "owner: User" in plan.spec) == (bool(declared), bool(declared))


@pytest.mark.parametrize(("roles", "asked"), [(["member", "vet"], ["EggBox"]), ([], ["User", "EggBox", "Vets"])])
def test_each_table_is_asked_for_once_and_accounts_bring_their_own(server, dictated, roles, asked):
    signing_in(server, roles)
    server.on(SKETCH, sketch("user", "egg box", "EggBoxes", "Vets"))
    dictated()
    assert [call.label for call in server.asked(TABLES)] == [f"table {name}" for name in asked]


def test_each_sketched_table_is_written_after_those_that_it_points_at(server, dictated):
    server.on(SKETCH, sketch("Sale", Hen=["name", "coopId"], Coop=["farm_id", "hens"], Farm=["name"]))
    assert [each.name for each in dictated().contract.tables()] == ["Sale", "Farm", "Coop", "Hen"]
    assert "name, coopId" in server.asked(TABLES)[3].prompt


@pytest.mark.parametrize(("billions", "is_shown"), [(3, False), (8, True)])
def test_only_a_small_model_sketches_and_dictates_without_the_design(server, dictated, billions, is_shown):
    server.billions = billions
    server.on(CONCERNS, "True" if billions == 8 else "yes")
    answer = dictated().decisions[0].answer
    assert [answer in server.asked(step)[0].text for step in (SKETCH, OPERATIONS)] == [is_shown] * 2


def test_whoever_registers_gets_the_role_that_the_model_calls_the_ordinary_one(server, dictated):
    signing_in(server, ["farmer", "customer", "vet"], role="customer")
    assert dictated().contract.accounts.roles == ["customer", "farmer", "vet"]


def test_a_product_that_needs_no_database_gets_no_table(server, dictated):
    server.on(DATA, said(needs_a_database=False))
    assert (dictated().contract.tables(), server.asked(SKETCH)) == ([], [])


def test_a_table_holds_each_kind_of_field_and_a_key_points_at_an_earlier_one(server, dictated):
    server.on(SKETCH, sketch("Hen", "Egg"))
    egg = [field("id", "int"), field("hen_id", "Hen"), field("Laid On", "date"), field("note")]
    egg += [field("cracked", "bool"), field("logged", "time of creation"), {"name": "state", "one_of": ["new", "sold"]}]
    server.on(TABLES, table(field("name")), table(*egg, optional=["note"], never_twice=["hen_id", "Laid On"]))
    plan = dictated()
    assert texts(plan, "class")[1].split("\n    ") == [
        "class Egg(Table):",
        "hen: Hen",
        "laid_on: date",
        "note: str | None = None",
        "cracked: bool = False",
        'logged: datetime = Field(filled="now")',
        'state: Literal["new", "sold"] = "new"',
        'unique("hen", "laid_on")',
    ]
    assert [types_offered(call) & {"Hen", "Egg"} for call in server.asked(TABLES)] == [{"Hen"}, {"Hen", "Egg"}]
    assert faults(plan) == []


@pytest.mark.parametrize(
    ("fields", "maker", "lines"),
    [
        ([], "member", [f"owner: {CALLER}", "name: str"]),
        ([field("user_id", "int")], "member", [f"user: {CALLER}", "name: str"]),
        ([field("keeper", "User")], "member", [f"owner: {CALLER}", "name: str", "keeper: User"]),
        ([field("keeper", "User")], "staff", ["name: str", "keeper: User"]),
    ],
)
def test_what_an_ordinary_user_makes_has_one_owner_which_the_caller_fills(server, dictated, fields, maker, lines):
    signing_in(server, ["member", "staff"])
    server.on(SKETCH, sketch("Hen"))
    server.on(TABLES, table(field("name"), *fields, made_by=maker))
    plan = dictated()
    assert (texts(plan, "class")[0].split("\n    ")[1:], faults(plan)) == (lines, [])


@pytest.mark.parametrize(("maker", "unique"), [("member", 'unique("owner", "name")'), ("staff", 'unique("name")')])
def test_a_private_record_is_unique_only_among_those_of_its_owner(server, dictated, maker, unique):
    signing_in(server, ["member", "staff"])
    server.on(SKETCH, sketch("Hen"))
    server.on(TABLES, table(field("name"), made_by=maker, never_twice=["name", "no such field"]))
    assert texts(dictated(), "class")[0].split("\n    ")[-1] == unique


def test_a_key_to_its_own_table_is_optional_and_the_server_keeps_to_the_sketched_names(server, dictated):
    server.on(SKETCH, sketch(Hen=["name", "motherId"]))
    server.on(TABLES, table(field("name"), field("motherId", "Hen")))
    plan = dictated()
    assert (texts(plan, "class")[0].split("\n    ")[1:], faults(plan)) == (
        ["name: str", "mother: Hen | None = None"],
        [],
    )
    options = server.asked(TABLES)[0].form["properties"]["fields"]["items"]["anyOf"]
    assert [each["properties"]["name"]["enum"] for each in options] == [["name", "motherId"]] * 2


def test_a_key_to_another_table_is_never_taken_for_the_owner(server, dictated):
    signing_in(server, ["user"])
    server.on(SKETCH, sketch("UserGroup", "Post"))
    server.on(TABLES, table(field("name")), table(field("group", "UserGroup")))
    assert "group: UserGroup" in texts(dictated(), "class")[1]


def test_names_in_another_script_stay_apart(server, dictated):
    server.on(SKETCH, sketch("Книга", "Автор"))
    server.always(TABLES, table(field("название"), field("год", "int")))
    assert [len(each.columns) for each in dictated().contract.tables()] == [3, 3]


def test_a_role_that_the_notation_cannot_take_is_mended_before_any_operation(server, plan_for):
    signing_in(server, ["walker", "owner"])
    server.always(REPAIR, fenced('accounts(roles=["walker", "keeper"])'))
    second = plan_for("Weigh things").contract.accounts.roles[1]
    assert second != "owner"
    assert any(second in each for each in server.asked(OPERATIONS)[0].form["properties"]["who"]["enum"])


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


def test_a_route_has_its_caller_its_inputs_its_rule_and_its_refusals(server, dictated):
    signing_in(server, ["user"])
    server.on(SKETCH, sketch("Hen"))
    route = {"name": "Feed Hen", "does": "Adds the grams.", "method": "PUT", "path": "/hens/{hen_id}/meals/{meal}"}
    route |= {"inputs": [field("note"), field("grams", "int")], "optional": ["note"]}
    route["refuses"] = [{"when": "it has had 3 meals", "error": "Conflict"}]
    server.on(OPERATIONS, called_by("signed", returns="list[Hen]", **route))
    plan = dictated()
    assert texts(plan, "function")[0].split("\n") == [
        '@route("PUT /hens/{hen_id}/meals/{meal}", who="user")',
        "def feed_hen(hen_id: int, meal: str, grams: int, note: str | None = None) -> list[Hen]:",
        '    """Adds the grams.',
        "    Conflict: it has had 3 meals",
        '    """',
    ]
    assert (plan.contract.operation("feed_hen").requirements, faults(plan)) == (["FR-001"], [])


def test_a_key_in_the_path_is_one_input(server, dictated):
    server.on(SKETCH, sketch("Hen"))
    server.on(OPERATIONS, said(name="feed", path="/hens/{hen_id}", inputs=[field("hen_id", "Hen")], returns="nothing"))
    plan = dictated()
    assert ("def feed(hen: Hen) -> None:" in plan.spec, faults(plan)) == (True, [])


@pytest.mark.parametrize(
    ("kind", "fields", "opening"),
    [
        ("command-line tool", {"inputs": [field("log", "Path")]}, '@command("weigh-all")\ndef weigh_all(log: Path)'),
        ("bot or background job", {"runs": {"every": "2 hours"}}, '@every("2 hours")\ndef weigh_all()'),
        (
            "hardware device",
            {"runs": {"when": "a pan tips", "inputs": [field("weight", "int")]}},
            '@on("a pan tips")\ndef weigh_all(weight: int)',
        ),
    ],
)
def test_each_kind_of_product_has_its_own_way_in_and_no_accounts(server, plan_for, kind, fields, opening):
    tell(server, kind=kind)
    server.on(OPERATIONS, said(name="weigh all", **fields))
    assert opening in plan_for("Weigh things").spec
    assert server.asked(PEOPLE) == []


@pytest.mark.parametrize("again", [{"name": "Weigh"}, {"path": "/weigh"}])
def test_a_wish_that_gets_an_earlier_operations_name_or_route_joins_its_rule(server, plan_for, again):
    first = said(
        name="weigh", path="/weigh", does="Weighs hens.", refuses=[{"when": "it is away", "error": "Conflict"}]
    )
    server.on(OPERATIONS, first, said(**again))
    (only,) = plan_for("Weigh hens. Weigh eggs.").contract.endpoints
    assert (only.summary.split("\n\n"), only.requirements) == (
        ["Weighs hens.", "A user can have Weigh eggs."],
        ["FR-001", "FR-002"],
    )
    assert ([each.when for each in only.errors if each.code == "conflict"], server.asked(REPAIR)) == (
        ["it is away"],
        [],
    )


def test_what_is_dictated_never_becomes_code(server, dictated):
    tell(server, kind="hardware device")
    server.on(SKETCH, sketch(f"Hen{CODE}"))
    server.on(TABLES, table(field(f"class{CODE}"), field("class"), {"name": "2nd", "one_of": [CODE, "b"]}))
    server.on(OPERATIONS, said(name="import", does=CODE, runs={"when": CODE}))
    plan = dictated()
    assert [each.kind for each in plan.declarations() if each.kind != "test"] == ["docstring", "class", "function"]
    assert (plan.contract.endpoints[0].summary, faults(plan)) == (" ".join(CODE.split()), [])


def test_an_answer_with_a_fault_is_asked_for_once_more_with_the_cause(server, plan_for):
    server.on(OPERATIONS, said(path="/weigh me"), said(path="/weigh"))
    assert [each.signature() for each in plan_for("Weigh things").contract.endpoints] == ["POST /weigh"]
    assert ["/weigh me" in call.prompt for call in server.asked(OPERATIONS)] == [False, True]
    assert server.asked(REPAIR) == []


def test_a_fault_that_is_said_again_goes_to_the_repair_step(server, plan_for):
    server.on(OPERATIONS, *[said(name="count", path="/count them")] * 2)
    server.on(REPAIR, fenced('@route("POST /count")\ndef count() -> int:\n    """How many."""'))
    count = plan_for("Count things").contract.operation("count")
    assert "def count(weight: int)" in server.asked(REPAIR)[0].prompt
    assert (count.signature(), count.requirements) == ("POST /count", ["FR-001"])


def test_a_table_that_the_model_cannot_give_leaves_the_others(server, dictated):
    server.on(SKETCH, sketch("Hen", "Egg"))
    server.always(Step("table Hen"), REFUSAL)
    assert [each.name for each in dictated().contract.tables()] == ["Egg"]


@pytest.mark.parametrize(("step", "custom"), [(PEOPLE, 1), (RECORD, 2), (PRODUCT, 0), (KINDS, 3)])
def test_a_question_with_no_usable_answer_costs_no_feature_its_operation(server, planroom, step, custom):
    server.always(step, {"neither": "here nor there"})
    assert "gave no usable reply" in planroom("--out", "run").err
    plan = record().plan
    assert sum(each.effect == "custom" for each in plan.contract.endpoints) == custom
    assert {key for each in plan.contract.endpoints for key in each.requirements} == {"FR-001", "FR-002", "FR-003"}
