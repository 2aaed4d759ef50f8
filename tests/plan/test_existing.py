import pytest

from planroom.plan import amend
from planroom.plan.checks import check
from planroom.plan.filling import fill_in
from planroom.plan.items import Carryover, Codebase, CodeChange, ExistingFile, Package, Snippet

FILES = {
    "src/shop/billing.py": ExistingFile(is_parsed=True, symbols=["Invoice", "Invoice.total", "render"], imports=["os"]),
    "settings.yml": ExistingFile(mentions={"timeout": True, "retries": False}),
    "api_pb2.py": ExistingFile(origin="generated"),
    "vendor/x.py": ExistingFile(origin="vendored"),
    "libs/a/x.py": ExistingFile(origin="submodule"),
    "outside.py": ExistingFile(is_read=False),
}
BILLING = "src/shop/billing.py"


@pytest.fixture
def plan(plan):
    plan.codebase = Codebase(files=[*FILES][:-1], packages=[Package(stack=["Python"])])
    plan.existing_files = FILES | {"new.py": None}
    plan.add(Carryover, topic="stays", text="Totals stay.")
    plan.add(Carryover, topic="migration", text="Nothing is stored.")
    return plan


@pytest.mark.parametrize(
    ("action", "path", "symbol", "rule"),
    [
        *(("change", BILLING, name, "") for name in ("", "total", "Invoice::total", "def Invoice.total(a.b)")),
        *(("change", BILLING, name, "") for name in ("billing.render", "(i *Invoice) total", "Invoice<T>#total")),
        *(("change", BILLING, name, "missing-symbol") for name in ("Total", "Order.total", "Invoice.render", "?")),
        ("remove", BILLING, "discount", "missing-symbol"),
        *(("add", BILLING, name, "") for name in ("discount", "Order.total", "billing.total")),
        *(("add", BILLING, name, "symbol-exists") for name in ("total", "Invoice")),
        ("add", BILLING, "", "file-exists"),
        ("add", "outside.py", "", "file-exists"),
        ("add", "new.py", "render", ""),
        ("add", "billing.py", "discount", "missing-file"),
        *((action, "new.py", "", "missing-file") for action in ("change", "remove")),
        *(("add", path, "", "bad-path") for path in ("../new.py", "src/shop")),
        ("change", "settings.yml", "timeout", ""),
        ("change", "settings.yml", "retries", "missing-symbol"),
        ("change", "outside.py", "main", "symbol-unchecked"),
        ("change", "api_pb2.py", "", "generated-file"),
        *(("change", path, "", "foreign-file") for path in ("vendor/x.py", "libs/a/x.py")),
    ],
)
def test_a_change_is_held_against_the_code(plan, action, path, symbol, rule):
    plan.add(CodeChange, action=action, path=path, symbol=symbol, how="It takes the discount off.")
    assert [(each.rule, each.item) for each in check(plan)] == [(rule, "CH-001")] * bool(rule)


def test_code_for_an_existing_file_may_use_what_that_defines_and_imports(plan):
    plan.add(CodeChange, path=BILLING, how="It takes the discount off.")
    plan.add(Snippet, task="T001", path=BILLING, language="Python", code="render(os.name, sys.argv)")
    fill_in(plan)
    assert [each.message for each in check(plan)] == ["It uses sys, which it never defines."]


def test_a_finding_names_what_was_meant(plan):
    plan.add(CodeChange, path="shop/billing.py", how="It takes the discount off.")
    plan.add(CodeChange, path=BILLING, symbol="Order.total", how="It takes the discount off.")
    plan.tasks[0].files.append("billing.py")
    fill_in(plan)
    texts = [f"{each.item} {each.message} {each.fix}" for each in check(plan)]
    assert [BILLING in texts[0], "Did you mean Invoice.total?" in texts[1]] == [True, True]
    assert texts[2].startswith(f"T001 billing.py does not exist, but {BILLING} does.")


def test_a_design_must_say_what_changes_what_stays_and_what_becomes_of_the_data(plan):
    plan.carryovers = []
    assert [each.rule for each in check(plan)] == ["no-change", "no-carryover", "no-carryover"]
    plan.codebase.packages = []  # as in a plan from documents, or from an earlier release
    assert check(plan) == []


def test_a_changed_file_reaches_a_task_and_follows_its_change(plan):
    def files():
        fill_in(plan)
        return plan.tasks[1].files[len(before) :], [each.path for each in plan.files if each.change == "changed"]

    before = list(plan.tasks[1].files)
    change = plan.add(CodeChange, path="settings.yml", how="It gains a rate.", requirements=["FR-002"])
    assert files() == (["settings.yml"], ["settings.yml"])
    amend.rewrite_change(plan, change, {"path": BILLING, "how": "It gains a rate."})
    assert files() == ([BILLING], [BILLING])
    amend.remove(plan, {change.id})
    assert files() == ([], [])
