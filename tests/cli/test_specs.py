"""A spec.py stands where a run can."""

from pathlib import Path

import pytest

from tests.support.plans import case_spec, saved

FAULTY = '"""Café"""\n\n\nclass Dish(Table):\n    price: Money\n\n\ndef order(dish) -> None: ...\n'


@pytest.mark.parametrize("name", ["gym", "feeds", "envdiff"])
def test_a_spec_is_checked_shown_and_exported(planroom, name):
    Path("my.py").write_text(case_spec(name), "utf-8")
    result = planroom("check", "my.py")
    assert (result.code, "my.py: 0 errors" in result.out, result.err) == (0, True, "")
    shown = planroom("show", "my.py", "--json").json
    assert (shown["status"], shown["plan"]["spec"]) == (None, case_spec(name))
    assert shown["plan"]["endpoints"][-1]["operation"] in planroom("show", "my.py").out
    assert planroom("export", "my.py", "--to", "spec", "--out", "out").code == 0
    assert Path("out/spec.py").read_text("utf-8") == case_spec(name)
    assert [planroom(*command, "my.py").code for command in (("show", "--turns"), ("resume",))] == [2, 2]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_each_finding_begins_with_the_file_as_it_was_named_and_its_line(planroom, encoding, ending):
    Path("api").mkdir()
    Path("api/spec.py").write_bytes(FAULTY.replace("\n", ending).encode(encoding))
    result = planroom("check", "./api/spec.py")
    errors = [line for line in result.out.splitlines() if ": error: " in line]
    assert (result.code, [line.partition(" ")[0] for line in errors]) == (3, ["./api/spec.py:5:", "./api/spec.py:8:"])
    assert "`Money` is not a type. Fix: " in errors[0]
    findings = planroom("check", "api/spec.py", "--json").json["findings"]
    assert [each["line"] for each in findings if each["severity"] == "error"] == [5, 8]
    assert planroom("show", "api/spec.py", "--json").json["plan"]["title"] == "Café"


def test_the_spec_that_is_named_is_the_one_that_is_checked(plan, planroom):
    saved(plan, Path("run"))
    Path("run/other.py").write_text(FAULTY, "utf-8")
    assert [planroom("check", name).code for name in ("run/other.py", "run/spec.py", "run")] == [3, 0, 0]
    Path("run/other.py").replace("run/spec.py")
    for name in ("run/spec.py", "run"):
        assert "run/spec.py:5: error: " in planroom("check", name).out
    Path("run/spec.py").unlink()
    result = planroom("check", "run/spec.py")
    assert (result.code, "Cannot read run/spec.py" in result.err) == (2, True)


def test_a_run_may_have_a_name_like_a_spec(plan, planroom):
    saved(plan, Path("plans/notes.py"))
    assert planroom("show", "notes.py", "--json").json["status"] == "approved"


def test_an_empty_spec_does_not_pass(plan, planroom):
    (saved(plan, Path("run")) / "spec.py").write_text("\n")
    for command in (("check", "run/spec.py"), ("revise", "run")):
        result = planroom(*command)
        assert (result.code, "run/spec.py is empty" in result.err) == (2, True)
