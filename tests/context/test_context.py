from pathlib import Path

import pytest

from planroom import limits
from planroom.llm.budget import estimate
from tests.support.command import ROOT, record
from tests.support.replies import DESIGN
from tests.support.script import Step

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


def test_the_team_gets_the_stack_the_map_and_what_it_asks_for_but_no_secret(project, server, planroom):
    server.on(Step("look"), {"read": ["shop/invoices.py", ".env.production", "shop/local.py", "link.txt"]})
    assert planroom("plan", "Add a discount to each invoice", "--context", "project", "--out", "run").code == 0
    plan, prompt = record().plan, server.asked(DESIGN)[0].prompt
    readable = [".gitignore", "keep.log", "requirements.txt", "shop/.gitignore", "shop/invoices.py", "shop/shipping.py"]
    assert plan.codebase.files == readable
    assert "Stack: Python, Flask, PostgreSQL" in prompt
    assert ("return order.total" in prompt, "return parcel.grams" in prompt) == (True, False)
    assert [path for path in Path("run").iterdir() if "SECRET" in path.read_text()] == []


def test_the_user_is_told_what_was_skipped(project, queue, planroom):
    said = planroom("plan", "Add a discount", "--context", "project").err
    assert "Skipped as ignored by git: debug.log, dist/, shop/local.py." in said
    assert "Skipped as links, pipes or devices: link.txt." in said


def test_planrooms_own_source_fits_a_small_window(server, env, planroom):
    env(LLM_NUM_CTX=4096)
    context = ("--context", ROOT / "planroom/outputs", "--context", ROOT / "requirements.txt")
    assert planroom("plan", "Add a Jira export beside the taskmaster export", *context).code == 0
    assert "\nplanroom/outputs/exports/taskmaster.py\n" in server.asked(Step("changes"))[0].prompt
    assert max(estimate(call.text) + call.options["num_predict"] for call in server.calls) <= 4096


def test_too_much_context_is_refused(project, server, planroom, monkeypatch):
    monkeypatch.setattr(limits, "CONTEXT_FILES", 3)
    result = planroom("plan", "Add a discount", "--context", "project")
    assert (result.code, server.requests) == (2, [])
    assert "over the limit of 3 files" in result.err


def test_a_key_file_is_not_read_even_by_name(project, server, planroom):
    assert planroom("plan", "Add a discount", "--context", "project/.env.production").code == 2
