import re

import pytest

from planroom.errors import UsageError
from planroom.plan import items as m
from planroom.plan.checks import Stage, check, require_sound
from planroom.plan.checks.coverage import note_unwritten
from planroom.plan.checks.spec import operations_to_describe
from planroom.plan.model import Plan
from planroom.plan.patch import apply, diff
from planroom.plan.syntax import first_bad_line
from tests.support.command import ROOT
from tests.support.plans import good_plan, large_plan, plan_around

# The item to spoil, its new fields (None drops it), and the finding that must follow.
DEFECTS = [
    ("T002", None, "no-task", "FR-002"),
    ("T002", None, "no-task", "DC-001"),
    ("TC-002", None, "no-test", "DC-001"),
    ("C-002", {"name": "store"}, "duplicate-name", "C-002"),
    ("T002", {"operations": ["find"]}, "unknown-operation", "T002"),
    ("F-002", {"path": "app/Store.py"}, "colliding-paths", "F-002"),
    ("F-002", {"path": "app"}, "colliding-paths", "F-002"),
    ("SN-001", {"code": "def save(n):\n    return magic(n)\n"}, "undefined-name", "SN-001"),
    ("NFR-001", {"verify": ""}, "no-verification", "NFR-001"),
    ("T002", {"depends_on": ["T009"]}, "dangling-link", "T002"),
    ("T001", {"depends_on": ["T002"]}, "task-cycle", "T001"),
    ("T002", {"id": "T001"}, "duplicate-id", "T001"),
    ("T001", {"detail": "TBD"}, "placeholder", "T001"),
    ("C-001", {"responsibility": "[insert purpose]"}, "placeholder", "C-001"),
    ("T001", {"detail": "Insert a row into the"}, "cut-off", "T001"),
    ("T001", {"detail": "Insert a row (e.g"}, "cut-off", "T001"),
    ("FR-002", {"asks": []}, "ask-missing", "A-002"),
    ("A-004", {"rules_out": ["SQLite"]}, "exclusion-built", "S-002"),
    ("S-001", {"name": "Flask"}, "stack-dropped", "A-003"),
    ("A-003", {"text": "python-telegram-bot"}, "stack-dropped", "A-003"),
    ("S-002", {"name": "Sequelize"}, "stack-mixed", "S-002"),
    ("F-001", {"path": "/etc/store.py"}, "bad-path", "F-001"),
    ("F-001", {"path": "C:\\store.py"}, "bad-path", "F-001"),
    ("T001", {"files": ["../store.py"]}, "bad-path", "T001"),
    ("T001", {"files": ["app/other.py"]}, "unlisted-path", "T001"),
    ("F-001", {"path": "app/store.go"}, "wrong-language-path", "F-001"),
    ("F-001", {"change": "changed"}, "missing-file", "F-001"),
    ("SN-001", {"code": "def save(n:\n  return"}, "snippet-syntax", "SN-001"),
    ("SN-001", {"code": "def save(n):\n    pass\n"}, "snippet-stub", "SN-001"),
    ("SN-001", {"language": "Elixir"}, "snippet-unchecked", "SN-001"),
]
# Words of the spec, what takes their place, and the finding that must follow.
SPEC_DEFECTS = [
    ('@needs("DC-001")', '@needs("DC-001", "FR-404")', "dangling-link", "TC-002"),
    ('"GET /search"', '"POST /notes"', "duplicate-endpoint", "API-004"),
    ('"GET /search"', '"find a note"', "bad-route", "API-004"),
    ("note: Note =", "note: Memo =", "unknown-type", "E-002"),
    ('assert {"title": "Buy milk"} in search', "search", "weak-test", "TC-001"),
]
WHOLE_PLAN_DEFECTS = [
    ({"components": []}, "no-component"),
    ({"requirements": [m.Requirement(id="FR-009", text="It prints.")]}, "no-operation"),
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


@pytest.mark.parametrize(("old", "new", "rule", "item"), SPEC_DEFECTS)
def test_a_defect_in_the_spec_is_an_error_with_its_line(plan, old, new, rule, item):
    plan.spec = plan.spec.replace(old, new)
    assert (rule, item) in [(each.rule, each.item) for each in check(plan) if each.line and each.severity == "error"]


@pytest.mark.parametrize(("by", "rules"), [("user", []), ("architect", ["placeholder"])])
def test_the_wording_of_a_users_own_answer_is_no_fault(plan, by, rules):
    vars(plan.decisions[0]).update(answer="TBD", by=by)
    assert [finding.rule for finding in check(plan)] == rules


def test_code_is_made_from_no_spec_with_a_fault_but_a_gap_is_no_bar(plan):
    plan.drop({"TC-001", "T002"})
    require_sound(plan)
    plan.spec = plan.spec.replace("note: Note =", "note: Memo =")
    with pytest.raises(UsageError, match=r"spec\.py:\d+: .*Memo"):
        require_sound(plan)


RULED = '''class Booking(Table):
    """Conflict: it overlaps another booking."""

    hour: int


standard(Booking, "create", needs=["FR-001"])
standard(Booking, "list", needs=["FR-002"])
'''


@pytest.mark.parametrize(("serving", "severity"), [("", "error"), ("FR-002", "error"), ("FR-001", "warning")])
def test_a_tables_rule_may_be_shown_in_words_for_an_operation_that_writes_it(serving, severity):
    plan = plan_around(RULED, "It books.", "It lists.")
    if serving:
        plan.declare('def test_overlaps():\n    """A second booking of an hour is refused."""', [serving])
    assert [each.severity for each in check(plan) if each.rule == "no-example"] == [severity]
    assert [each.operation for each in operations_to_describe(plan)] == ["create_booking"] * (severity == "error")


def test_a_gap_in_the_tests_of_a_spec_with_no_plan_is_a_warning():
    assert [(each.rule, each.severity) for each in check(Plan.of_spec(RULED))] == [("no-example", "warning")]


@pytest.mark.parametrize(("fields", "rule"), WHOLE_PLAN_DEFECTS)
def test_a_defect_of_the_whole_plan_is_caught(plan, fields, rule):
    assert rule in [finding.rule for finding in check(plan.model_copy(update=fields))]


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        ("C-002", {"name": "Todo"}),
        ("T001", {"detail": "Insert a row; no mobile app is involved."}),
        ("F-001", {"purpose": "Text storage (SQLite)"}),
    ],
)
def test_sound_text_that_resembles_a_defect_passes(plan, key, fields):
    vars(plan.by_id()[key]).update(fields)
    assert check(plan) == []


def test_an_operation_that_could_not_be_written_is_a_finding_until_it_is_there(plan):
    export = plan.add(m.Requirement, text="A user can export.")
    note_unwritten(plan, [plan.requirements[0], export], [export.id])
    assert [(each.rule, each.item) for each in check(plan, Stage.REQUIREMENTS)] == [("unwritten", export.id)]
    plan.declare('def export() -> str:\n    """Exports."""', [export.id])
    assert check(plan, Stage.DESIGN) == []


def test_a_check_waits_for_its_stage(plan):
    plan.drop({"TC-001", "TC-002"})
    assert (check(plan, Stage.IMPLEMENTATION), {each.rule for each in check(plan)}) == ([], {"no-test"})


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
    of_plans, of_specs = (
        set(re.findall(r"`([a-z-]+)`", (ROOT / "docs" / page).read_text())) for page in ("checks.md", "spec.md")
    )
    assert {row[2] for row in DEFECTS} | {row[1] for row in WHOLE_PLAN_DEFECTS} <= of_plans
    assert {row[2] for row in SPEC_DEFECTS} <= of_plans | of_specs


def test_a_patch_rebuilds_the_plan_and_ids_are_never_reused(plan):
    after = plan.model_copy(deep=True)
    after.drop({"T002"})
    after.components.reverse()
    assert after.add(m.Task, title="New").id == "T003"
    assert apply(plan, diff(plan, after)) == after
