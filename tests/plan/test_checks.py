import re

import pytest

from planroom.plan import model as m
from planroom.plan.checks import Stage, check
from planroom.plan.patch import apply, diff
from planroom.plan.syntax import first_bad_line
from tests.support.command import ROOT
from tests.support.plans import good_plan, large_plan

# The item to spoil, its new fields (None drops it), and the finding that must follow.
DEFECTS = [
    ("C-002", {"requirements": []}, "no-component", "FR-002"),
    ("T002", None, "no-task", "FR-002"),
    ("TC-001", None, "no-test", "FR-001"),
    ("NFR-001", {"verify": ""}, "no-verification", "NFR-001"),
    ("T002", {"depends_on": ["T009"]}, "dangling-link", "T002"),
    ("TC-002", {"requirements": ["FR-002", "FR-404"]}, "dangling-link", "TC-002"),
    ("T001", {"depends_on": ["T002"]}, "task-cycle", "T001"),
    ("T002", {"id": "T001"}, "duplicate-id", "T001"),
    ("T001", {"detail": "TBD"}, "placeholder", "T001"),
    ("C-001", {"responsibility": "[insert purpose]"}, "placeholder", "C-001"),
    ("T001", {"detail": "Insert a row into the"}, "cut-off", "T001"),
    ("T001", {"detail": "Insert a row (e.g"}, "cut-off", "T001"),
    ("FR-002", {"asks": []}, "ask-missing", "A-002"),
    ("A-004", {"rules_out": ["SQLite"]}, "exclusion-built", "S-002"),
    ("S-001", {"name": "Flask"}, "stack-dropped", "A-003"),
    ("S-002", {"name": "Sequelize"}, "stack-mixed", "S-002"),
    ("F-001", {"path": "/etc/store.py"}, "bad-path", "F-001"),
    ("F-001", {"path": "C:\\store.py"}, "bad-path", "F-001"),
    ("T001", {"files": ["../store.py"]}, "bad-path", "T001"),
    ("T001", {"files": ["app/other.py"]}, "unlisted-path", "T001"),
    ("F-001", {"path": "app/store.go"}, "wrong-language-path", "F-001"),
    ("F-001", {"change": "changed"}, "missing-file", "F-001"),
    ("API-001", {"method": "GET", "name": "/notes/:note_id/"}, "duplicate-endpoint", "API-002"),
    ("API-001", {"name": "make a note"}, "bad-route", "API-001"),
    ("R-001", {"target": "E-009"}, "unknown-entity", "R-001"),
    ("SN-001", {"code": "def save(n:\n  return"}, "snippet-syntax", "SN-001"),
    ("SN-001", {"code": "def save(n):\n    pass\n"}, "snippet-stub", "SN-001"),
    ("SN-001", {"language": "Elixir"}, "snippet-unchecked", "SN-001"),
]
WHOLE_PLAN_DEFECTS = [
    ({"out_of_scope": [good_plan().asks[1].text]}, "ask-excluded"),
    ({"flows": []}, "empty-section"),
    ({"requirements": []}, "nothing-to-build"),
    ({"codebase": m.Codebase(files=["app/store.py"])}, "file-exists"),
    ({"idea": "Un servicio para las notas de la casa, con búsqueda"}, "wrong-language"),
]


@pytest.mark.parametrize("sound", [good_plan(), large_plan(60)], ids=["small", "large"])
def test_a_good_plan_passes(sound):
    assert check(sound) == []


@pytest.mark.parametrize(("key", "fields", "rule", "item"), DEFECTS)
def test_a_planted_defect_is_caught(plan, key, fields, rule, item):
    if fields is None:
        plan.drop({key})
    else:
        vars(plan.by_id()[key]).update(fields)
    assert (rule, item) in [(finding.rule, finding.item) for finding in check(plan) if finding.fix]


@pytest.mark.parametrize(("fields", "rule"), WHOLE_PLAN_DEFECTS)
def test_a_defect_of_the_whole_plan_is_caught(plan, fields, rule):
    assert rule in [finding.rule for finding in check(plan.model_copy(update=fields))]


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        ("E-001", {"name": "Todo"}),
        ("T001", {"detail": "Insert a row; no mobile app is involved."}),
        ("F-001", {"purpose": "Text storage (SQLite)"}),
    ],
)
def test_sound_text_that_resembles_a_defect_passes(plan, key, fields):
    vars(plan.by_id()[key]).update(fields)
    assert check(plan) == []


def test_a_check_waits_for_its_stage(plan):
    plan.tests = []
    assert check(plan, Stage.IMPLEMENTATION) == []


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("Python", "def f(x):\n    return x"),
        ("JavaScript", "const f = (x) => <b>{x}</b>;"),
        ("TypeScript", "function f(x: number): number { return x }"),
        ("Go", "func f(x int) int { return x }"),
        ("Rust", "fn f(x: i32) -> i32 { x }"),
        ("Java", "class A { int f(int x) { return x; } }"),
    ],
)
def test_each_grammar_tells_good_code_from_bad(language, code):
    assert first_bad_line(code, language) is None
    assert first_bad_line(code.replace(")", "", 1), language) == 1


def test_the_manual_lists_every_rule():
    listed = set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/checks.md").read_text()))
    assert {row[2] for row in DEFECTS} | {row[1] for row in WHOLE_PLAN_DEFECTS} <= listed


def test_a_patch_rebuilds_the_plan_and_ids_are_never_reused(plan):
    after = plan.model_copy(deep=True)
    after.drop({"T002"})
    after.components.reverse()
    assert after.add(m.Task, title="New").id == "T003"
    assert apply(plan, diff(plan, after)) == after
