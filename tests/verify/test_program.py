import shlex
import sys
from pathlib import Path

import pytest

from planroom.verify import target
from planroom.verify.matching import equals, same_records
from tests.support.contracts import converter_plan
from tests.support.projects import write_plan


@pytest.fixture
def verify(planroom):
    def run(program, plan=None, flags=()):
        Path("my tool.py").write_text(f"import json, os, sys, time\n{program}")
        command = shlex.join([sys.executable, "my tool.py"])
        return planroom("verify", write_plan(plan or converter_plan("cli")), "--command", command, "--json", *flags)

    return run


@pytest.mark.parametrize(
    ("program", "status", "actual"),
    [
        ("assert sys.argv[1:3] == ['to-km', '--miles']; print(float(sys.argv[3]) * 1.6)", "passing", ""),
        ("print(17)", "failing", "exit 0 17"),
        ("print('16 km')", "failing", "exit 0 16 km, which is not JSON"),
        ("sys.exit('--help' not in sys.argv and 'It broke.')", "failing", "exit 1 It broke."),
        ("sys.exit(2)", "not built", "exit 2"),
        ("time.sleep(60)", "failing", "no end in 2 s"),
    ],
)
def test_a_programs_answer_is_judged(verify, monkeypatch, program, status, actual):
    monkeypatch.setattr(target, "CALL_SECONDS", 2)
    result = verify(program)
    scenario = result.json["scenarios"][0]
    assert (result.code, scenario["status"], scenario["actual"]) == (0 if status == "passing" else 3, status, actual)


def test_a_program_runs_in_a_scratch_folder_with_its_files_and_no_key(verify, env):
    env(LLM_API_KEY="SECRET")
    plan = converter_plan("cli")
    plan.tests[0].files = {"data/answer.txt": "16"}
    program = """assert 'LLM_API_KEY' not in os.environ and os.path.samefile(os.path.expanduser('~'), '.')
open('litter', 'w')
print(open('data/answer.txt').read())"""
    assert (verify(program, plan).code, Path("litter").exists()) == (0, False)
    plan.tests[0].files = {"../answer.txt": "16"}
    assert "../answer.txt" in verify(program, plan).json["error"]


def test_a_program_gets_only_the_variables_that_it_needs_or_was_given(verify, env):
    env(TODO_DATABASE="real.db", ANYTHING="mine", JAVA_HOME="jdk", TMPDIR=Path.cwd())
    program = """names = [name for name in ('TODO_DATABASE', 'ANYTHING', 'JAVA_HOME', 'PATH') if name in os.environ]
open(os.path.join(os.environ['TMPDIR'], 'litter'), 'w')
print(*names)"""
    seen = [verify(program, flags=flags).json["scenarios"][0]["actual"] for flags in ([], ["--pass-env", "ANYTHING"])]
    assert seen == [f"exit 0 {names}JAVA_HOME PATH, which is not JSON" for names in ("", "ANYTHING ")]
    assert not Path("litter").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--command", "no-such-program; touch PLANTED"], "is no program"),
        (["--command", "python 'open"], "Close its quotes"),
        (["--url", "http://127.0.0.1:1"], "not for an HTTP API"),
        ([], "--command"),
        (["--command", shlex.quote(sys.executable), "--pass-env", "NEVER_SET"], "NEVER_SET, which is not set"),
        (["--command", shlex.quote(sys.executable), "--pass-env", "KEY=value"], "only a variable's name"),
    ],
)
def test_bad_usage_is_named(planroom, arguments, words):
    result = planroom("verify", write_plan(converter_plan("cli")), *arguments)
    assert (result.code, words in result.err, Path("PLANTED").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("actual", "expected", "is_same"),
    [
        (0.1 + 0.2, 0.3, True),
        (1, True, False),
        ("2031-05-01T11:00:00+02:00", "2031-05-01T09:00:00", True),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        (["a", "b"], ["b", "a"], False),
        ("5", 5, False),
    ],
)
def test_values_are_compared_by_meaning(actual, expected, is_same):
    assert equals(actual, expected) is is_same


def test_records_may_come_in_any_order_but_none_may_be_extra():
    records = [{"id": 1, "name": "A"}, {"id": 2, "name": "B"}]
    assert same_records(records, [{"name": "B"}, {"name": "A"}])
    assert not same_records(records, [{"name": "A"}])
