import pytest

from tests.roles.dictation.answers import (
    CALLER,
    REFUSAL,
    faults,
    signing_in,
    table,
    texts,
    types_offered,
)
from tests.support.dictated import field
from tests.support.replies import (
    CONCERNS,
    DATA,
    OPERATIONS,
    PRODUCT,
    REPAIR,
    SKETCH,
    TABLES,
    said,
    sketch,
    tell,
)
from tests.support.script import Step
from tests.support.stubs import fenced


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
    server.on(OPERATIONS, said(name="label", does="Its label.", inputs=[field("box", "Box")], returns="Stream[bytes]"))
    assert texts(plan_for(idea), "class", "function") == [
        "class Egg(Value):\n    grams: int",
        "class Box(Value):\n    eggs: list[Egg] | None = None",
        'def label(box: Box) -> Stream[bytes]:\n    """Its label."""',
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


PLAIN_EGG = "class Egg:\n    def __init__(self, grams: int):\n        self.grams = grams"


def test_a_draft_that_does_not_compile_gives_way_to_forms_and_is_not_mended(server, plan_for):
    server.billions = 8
    tell(server, kind="library")
    server.on(DATA, fenced(PLAIN_EGG))
    server.on(SKETCH, sketch(Egg=["grams"]))
    server.on(TABLES, table(field("grams", "int")))
    plan = plan_for("Weigh eggs")
    assert (texts(plan, "class"), plan.errors()) == (["class Egg(Value):\n    grams: int"], [])
    assert ([bool(call.form) for call in server.asked(OPERATIONS)], server.asked(REPAIR)) == ([True], [])


@pytest.mark.parametrize(
    ("billions", "more"),
    [
        (8, '\n\n    def crack(self) -> None:\n        """Breaks it."""'),
        (8, '\n\nasync def hatch(egg: Egg) -> None:\n    """Waits for the chick."""'),
        (30, ""),
    ],
)
def test_a_draft_is_mended_if_no_form_could_hold_it_or_the_model_is_large(server, plan_for, billions, more):
    server.billions = billions
    tell(server, kind="library")
    server.on(DATA, fenced(PLAIN_EGG + more))
    plan_for("Weigh eggs", code=3)
    assert "Egg.__init__ has a body" in server.asked(REPAIR)[0].prompt
    assert [call.form for call in server.asked(OPERATIONS)] == [None]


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
    egg = [field("id", "int"), field("hen_id", "Hen"), field("Laid On", "date"), field("at", "time"), field("note")]
    egg += [field("cracked", "bool"), field("logged", "time of creation"), {"name": "state", "one_of": ["new", "sold"]}]
    server.on(TABLES, table(field("name")), table(*egg, optional=["note"], never_twice=["hen_id", "Laid On"]))
    plan = dictated()
    assert texts(plan, "class")[1].split("\n    ") == [
        "class Egg(Table):",
        "hen: Hen",
        "laid_on: date",
        "at: str",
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


@pytest.mark.parametrize(("repeats", "last_line"), [("Yes", "coop: Coop"), ("No", 'unique("coop")')])
def test_a_key_is_unique_only_if_a_second_question_upholds_it(server, dictated, repeats, last_line):
    server.billions = 8
    server.on(SKETCH, sketch("Coop", "Hen"))
    server.on(TABLES, table(field("name"), never_twice=["name"]), table(field("coop", "Coop"), never_twice=["coop"]))
    server.on(Step("repeats in *"), repeats)
    assert [each.split("\n    ")[-1] for each in texts(dictated(), "class")] == ['unique("name")', last_line]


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


def test_a_table_that_the_model_cannot_give_leaves_the_others(server, dictated):
    server.on(SKETCH, sketch("Hen", "Egg"))
    server.always(Step("table Hen"), REFUSAL)
    assert [each.name for each in dictated().contract.tables()] == ["Egg"]
