from itertools import pairwise
from pathlib import Path

import pytest

from planroom.llm.budget import estimate
from planroom.roles import turns
from tests.support.command import record
from tests.support.replies import (
    DATA,
    DESIGN,
    FAULTS,
    MENDS,
    OPERATIONS,
    PEOPLE,
    REPAIR,
    TABLES,
    TASKS,
    rejection,
    said,
)
from tests.support.script import Act, Step
from tests.support.stubs import fenced

LOOK, CHANGES = Step("look"), Step("changes")
IDEA = "Add a discount to each invoice"
BILLING = "api/shop/billing.py"
FILES = {
    "api/requirements.txt": "flask\n",
    BILLING: "from shop.money import settle\n\nclass Invoice:\n    def total(self):\n"
    "        return settle(self.rows)\n",
    "api/shop/money.py": "def settle(amounts):\n    return sum(amounts)\n",
    "web/package.json": '{"dependencies": {"react": "1"}}',
    "web/page.tsx": "export function Page() {}\n",
}


@pytest.fixture(autouse=True)
def project():
    for name, text in FILES.items():
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        Path("project", name).write_text(text)


def changes(*rows):
    fields = ("action", "path", "symbol", "surface")
    return said(changes=[dict(zip(fields, row, strict=False)) for row in rows])


TOTAL = ("change", BILLING, "Invoice.total")


def test_the_plan_says_what_changes_what_stays_and_what_becomes_of_the_data(any_size, plan_for):
    any_size.on(CHANGES, changes(TOTAL, ("add", "api/shop/rates.py", "rate")))
    any_size.on(DESIGN, said(stays=["Totals with no discount."], migration="Old rows get a rate of 0."))
    plan = plan_for(IDEA, "--context", "project")
    files = {each.path: each.change for each in plan.files}
    assert (files[BILLING], files["api/shop/rates.py"], plan.findings) == ("changed", "new", [])
    assert [each.name for each in plan.stack][:2] == ["Python", "Flask"]
    assert "React" not in [each.name for each in plan.stack]
    page = Path("run/plan.md").read_text()
    assert [
        words for words in ("`Invoice.total`", "Totals with no discount.", "a rate of 0.") if words not in page
    ] == []
    assert any_size.asked(DATA) + any_size.asked(OPERATIONS) + any_size.asked(PEOPLE) == []
    assert [call.label for call in any_size.calls if "CONVENTIONS" in call.text] == []


def test_what_is_read_only_extends_the_prompt_and_stays_within_the_budget(large, plan_for, env):
    env(LLM_NUM_CTX=16384)
    Path("project/api/shop/long.py").write_text("".join(f"def job{n}():\n    return {n}\n" for n in range(2500)))
    large.on(LOOK, {"read": ["Invoice.total"]}, {"read": ["long.py"]}, {"read": ["long.py:1000-5000"]})
    large.on(CHANGES, changes(TOTAL))
    plan_for(IDEA, "--context", "project")
    texts = [call.text.partition("\n\nREQUIREMENTS\n")[0] for call in (*large.asked(LOOK), *large.asked(CHANGES))]
    assert [later.startswith(earlier) for earlier, later in pairwise(texts)] == [True] * 3
    assert "It uses:\n api/shop/money.py:1: def settle(amounts):" in texts[1]
    assert 6000 < estimate(texts[3]) <= 16384 * 0.6 + 100
    assert "return settle(self.rows)" in large.asked(TASKS)[0].text


def test_a_smaller_model_reads_the_code_once_and_then_works_from_the_changes(server, plan_for):
    server.on(LOOK, *[Act("No idea.")] * 2)
    server.on(CHANGES, changes(TOTAL))
    plan_for(IDEA, "--context", "project")
    assert [call.label for call in server.calls if "return settle(" in call.text] == ["changes", "design"]


def test_a_smaller_model_is_asked_about_each_file_that_it_read_and_did_not_change(server, plan_for):
    server.on(LOOK, {"read": ["billing.py", "money.py#L1", "`web/page.tsx`", "gone.py"]})
    server.on(CHANGES, changes(TOTAL))
    server.on(Step("change in api/shop/money.py"), changes(("change", "api/shop/money.py", "settle")))
    plan = plan_for(IDEA, "--context", "project")
    assert [call.label for call in server.asked(Step("change in *"))] == [
        "change in api/shop/money.py",
        "change in web/page.tsx",
    ]
    assert [each.path for each in plan.code_changes] == [BILLING, "api/shop/money.py"]


def test_the_page_has_the_changes_before_a_smaller_model_comes_to_the_notes(server, plan_for, monkeypatch):
    shown = []
    monkeypatch.setattr(turns, "preview", lambda run, plan, say: shown.append(server.calls[-1].label))
    server.on(CHANGES, changes(TOTAL))
    plan_for(IDEA, "--context", "project")
    labels = [call.label.split()[0] for call in server.calls]
    assert (shown[0], labels.index("design") < labels.index("concerns")) == ("changes", True)


def test_a_change_that_does_not_fit_the_code_goes_back_with_what_is_there(server, plan_for):
    server.on(CHANGES, changes(("change", "shop/billing.py", "total"), ("add", "api/shop/money.py", "settle")))
    server.on(REPAIR, changes(TOTAL), said(changes=[]))
    plan = plan_for(IDEA, "--context", "project")
    assert f"Did you mean {BILLING}?" in server.asked(REPAIR)[0].prompt
    assert [(each.id, each.path) for each in plan.code_changes] == [("CH-001", BILLING)]


@pytest.mark.parametrize(
    ("row", "rule"),
    [
        (("change", "api/shop/tax.py", ""), "missing-file"),
        (("change", BILLING, "settle"), "missing-symbol"),
        (("add", "api/requirements.txt", ""), "file-exists"),
    ],
)
def test_a_plan_that_keeps_such_a_change_is_not_approved(server, plan_for, planroom, row, rule):
    server.on(CHANGES, changes(row))
    server.always(REPAIR, changes(row))
    plan = plan_for(IDEA, "--context", "project/api/shop", "--context", "project/web", code=3)
    assert [each.rule for each in plan.errors()] == [rule]
    Path("project").rename("gone")
    assert rule in planroom("check", "run").out


def test_a_smaller_model_dictates_only_the_tables_and_routes_that_change(server, plan_for):
    server.on(CHANGES, changes(("add", BILLING, "Invoice.rate", "table"), ("add", BILLING, "set_rate", "route"), TOTAL))
    server.on(TABLES, said(fields=[{"name": "rate", "type": "int"}]))
    server.on(OPERATIONS, said(name="set_rate", method="PUT", path="/rate"))
    plan = plan_for(IDEA, "--context", "project")
    assert [each.name for each in plan.declarations() if each.kind in ("class", "function")] == ["Invoice", "set_rate"]
    assert (plan.contract.accounts, server.asked(REPAIR)) == (None, [])


def test_a_table_that_only_the_existing_code_fills_is_no_fault(large, plan_for):
    large.on(CHANGES, changes(("add", BILLING, "Invoice.rate", "table")))
    large.on(DATA, fenced("class Invoice(Table):\n    rate: int"))
    large.on(OPERATIONS, fenced('standard(Invoice, "read", needs=["FR-001"])'))
    plan = plan_for(IDEA, "--context", "project")
    assert (large.asked(REPAIR), [each.rule for each in plan.compilation.findings]) == ([], ["never-created"])
    assert "CH-001" in large.asked(DATA)[0].prompt.rpartition("\n\n")[2]


def test_a_review_can_add_a_change_that_was_forgotten(large, plan_for):
    large.on(CHANGES, changes(TOTAL))
    large.on(FAULTS, rejection(item="FR-001"))
    code = {"path": "web/page.tsx", "symbol": "Page", "action": "change", "how": "It shows the discount."}
    large.on(MENDS, {"mends": [{"add": "code change", "code": code}]})
    plan = plan_for(IDEA, "--context", "project")
    assert ("web/page.tsx" in plan.tasks[0].files, plan.findings) == (True, [])


def test_a_plan_that_is_partly_carried_out_can_be_revised(server, plan_for, revised):
    server.on(CHANGES, changes(("add", BILLING, "rate"), ("add", "api/shop/rates.py", "")))
    plan_for(IDEA, "--context", "project")
    Path("project/api/shop/rates.py").write_text("A = 1\n")
    Path("project", BILLING).write_text(f"{FILES[BILLING]}def rate(): pass\ndef later(): pass\n")
    server.on(CHANGES, said(changes=[{"action": "change", "path": BILLING, "symbol": "later", "serves": ["FR-002"]}]))
    assert [each.symbol for each in revised("also round each total").code_changes] == ["rate", "", "later"]
    assert [each.symbol for each in revised("--drop", "FR-002").code_changes] == ["rate", ""]


def test_documents_alone_are_background_for_a_new_product(server, plan_for):
    Path("notes.md").write_text("An invoice gets its discount on Fridays.\n")
    plan_for(IDEA, "--context", "notes.md")
    assert ("on Fridays" in server.asked(DESIGN)[0].prompt, server.asked(LOOK), record().plan.code_changes) == (
        True,
        [],
        [],
    )
