from pathlib import Path

import pytest

from planroom import limits
from planroom.llm.budget import estimate
from planroom.roles.dictation.shorthands import STANDARD
from tests.support.command import ROOT, record
from tests.support.replies import DATA, DESIGN, KINDS, OPERATIONS, REPAIR, TASKS, said, tasks

FILES = {
    ".gitignore": "dist/\n*.log\n!keep.log\n",
    "requirements.txt": "flask\npsycopg2\n",
    "shop/invoices.py": 'API_TOKEN = "SECRET-1234567"\n\ndef renderInvoice(order):\n    return order.total\n',
    "shop/shipping.py": "def weigh(parcel):\n    return parcel.grams\n",
    "shop/.gitignore": "local.py\n",
    "shop/local.py": "invoice SECRET",
    "keep.log": "kept",
    "debug.log": "invoice SECRET",
    "dist/app.py": "invoice SECRET",
    ".env.production": "invoice SECRET",
    "deploy.pem": "invoice SECRET",
    "notes.txt": "-----BEGIN RSA PRIVATE KEY-----\ninvoice SECRET",
    "logo.png": "\0\0\0invoice SECRET",
}


@pytest.fixture
def project():
    for name, text in FILES.items():
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        Path("project", name).write_text(text)
    Path("outside.txt").write_text("invoice SECRET")
    Path("project/link.txt").symlink_to("../outside.txt")


def test_the_team_gets_the_stack_the_map_and_what_matters_but_no_secret(project, server, planroom):
    server.on(TASKS, tasks({"files": ["shop/invoices.py", "tests/test_invoices.py"]}))
    assert planroom("plan", "Add a discount to each invoice", "--context", "project", "--out", "run").code == 0
    plan, prompt = record().plan, server.asked(DESIGN)[0].prompt
    readable = [".gitignore", "keep.log", "requirements.txt", "shop/.gitignore", "shop/invoices.py", "shop/shipping.py"]
    assert plan.codebase.files == readable
    assert "Stack: Python, Flask, PostgreSQL" in prompt
    assert "def renderInvoice" in prompt
    assert "def weigh" not in prompt
    assert "SECRET" not in Path("run/events.jsonl").read_text()
    assert {file.path: file.change for file in plan.files} == {
        "shop/invoices.py": "changed",
        "tests/test_invoices.py": "new",
    }
    assert plan.codebase.stack == ["Python", "Flask", "PostgreSQL"]
    assert "`shop/invoices.py` (changed)" in Path("run/plan.md").read_text()


def test_the_user_is_told_what_was_skipped(project, queue, planroom):
    said = planroom("plan", "Add a discount", "--context", "project").err
    assert "Skipped as ignored by git: debug.log, dist/, shop/local.py." in said
    assert "Skipped as links, pipes or devices: link.txt." in said


def test_planrooms_own_source_fits_a_small_window(server, env, planroom):
    env(LLM_NUM_CTX=4096)
    context = ("--context", ROOT / "planroom", "--context", ROOT / "requirements.txt")
    assert planroom("plan", "Add a Jira export beside the taskmaster export", *context).code == 0
    assert "--- planroom/outputs/exports/" in server.asked(TASKS)[0].prompt
    assert max(estimate(call.text) + call.options["num_predict"] for call in server.calls) <= 4096


def test_too_much_context_is_refused(project, server, planroom, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXT_FILES", 3)
    result = planroom("plan", "Add a discount", "--context", "project")
    assert (result.code, server.requests) == (2, [])
    assert "over the limit of 3 files" in result.err


def test_a_key_file_is_not_read_even_by_name(project, server, planroom):
    assert planroom("plan", "Add a discount", "--context", "project/.env.production").code == 2


def test_a_table_that_only_the_existing_code_fills_is_no_fault(project, server, planroom):
    server.on(DATA, said(tables=["Invoice"]))
    server.on(KINDS, said(kind=STANDARD))
    server.on(OPERATIONS, said(actions=["list", "read"]))
    assert planroom("plan", "Show invoices", "--context", "project", "--out", "run").code == 0
    assert (server.asked(REPAIR), [each.rule for each in record().plan.compilation.findings]) == ([], ["never-created"])
