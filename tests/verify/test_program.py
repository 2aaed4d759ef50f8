import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from planroom.verify import target
from tests.support.plans import case_spec
from tests.verify.services import WRITTEN, serving, write_spec

pytestmark = pytest.mark.processes

CONVERTER = """
@command("to-km")
def to_km(*, miles: float) -> float: ...

def test_ten_miles():
    assert to_km(miles=10) == 16
"""
PARSER = """if sys.argv[1:] == ['--help']: print('commands: {}'); sys.exit()
print('no such command', file=sys.stderr); sys.exit(2)"""
ENVDIFF = """
old, new = (dict(line.split("=") for line in open(name).read().split()) for name in sys.argv[2:4])
changed = [key for key in old if old[key] != new[key]]
for key in changed:
    print("~", key, new[key] if SHOWS else "")
sys.exit(CODE if changed else 0)
"""


@pytest.fixture
def verify(planroom):
    def run(program, spec=CONVERTER, flags=WRITTEN):
        Path("my tool.py").write_text(f"import json, os, sys, time\n{program}")
        command = shlex.join([sys.executable, "my tool.py"])
        return planroom("verify", write_spec(spec), "--command", command, "--json", *flags)

    return run


def facts(result, *names):
    return [tuple(each[name] for name in names) for each in result.json["scenarios"]]


@pytest.mark.parametrize(
    ("program", "status", "actual"),
    [
        ("assert sys.argv[1:3] == ['to-km', '--miles']; print(float(sys.argv[3]) * 1.6)", "passing", ""),
        ("print(17)", "failing", "the result is 17"),
        ("print('16 km')", "failing", "exit 0 16 km, which is not JSON"),
        ("sys.exit('It broke.')", "failing", "exit 1 It broke."),
        ("sys.exit('--help' not in sys.argv and 2)", "failing", "exit 2, with nothing on stderr"),
        ("sys.exit(2)", "failing", "exit 2, with nothing on stderr"),
        (PARSER.format("other"), "not built", "exit 2 no such command"),
        (PARSER.format("to-km"), "failing", "exit 2 no such command"),
        ("sys.exit(json.dumps({'error': 'not_built'}))", "not built", 'exit 1 {"error": "not_built"}'),
        ("time.sleep(60)", "failing", "no end in 2 s"),
    ],
)
def test_a_programs_answer_is_judged(verify, monkeypatch, program, status, actual):
    monkeypatch.setattr(target, "CALL_SECONDS", 2 if "sleep" in program else 10)
    result = verify(program)
    assert (result.code, facts(result, "status", "actual")) == (0 if status == "passing" else 3, [(status, actual)])


@pytest.mark.parametrize(
    "program", ["raise NotImplementedError", "import no_such_module", "def broken(:", "os.abort()"]
)
def test_a_crash_is_failing_even_with_a_declared_exit_code(verify, program):
    spec = case_spec("envdiff").replace('    assert "~ HOST', "    # ").partition('    assert "two')[0]
    assert facts(verify(program, spec), "status") == [("failing",)]


def test_a_missing_input_and_a_wrong_one_must_be_refused(verify):
    parsing = "import argparse; p = argparse.ArgumentParser(); p.add_argument('_'); p.add_argument('--miles', {})\n"
    for options, code in (("type=float, required=True", 0), ("default=0", 3)):
        result = verify(parsing.format(options) + "p.parse_args(); print(16)", flags=())
        assert (result.code, result.json["passed"]) == (code, 1 if code else 3)


def test_a_stream_is_read_line_by_line_while_the_program_runs(verify):
    spec = """@command("tail")
def tail() -> Stream[int]: ...
def test_it():
    lines = tail()
    assert 2 in lines and 3 not in lines
"""
    assert verify("print(1, 2, sep='\\n', flush=True); time.sleep(60)", spec).code == 0


def test_a_failures_shell_line_repeats_it_with_its_files(verify):
    [(line,)] = facts(verify("print(open(sys.argv[2]).read())", case_spec("envdiff"), ["-k", "hidden"]), "repeat")
    assert subprocess.run(["sh", "-c", line], capture_output=True, text=True).stdout == "HOST=one\nPORT=80\n\n"


@pytest.mark.parametrize(
    ("shows", "code", "expected"),
    [
        ("'--show-values' in sys.argv", "1", ""),
        ("'--show-values' in sys.argv", "0", "assert done.code == 1"),
        ("True", "1", 'assert "two" not in done.out'),
        ("False", "1", 'assert "two" in the result.out'),
    ],
)
def test_a_command_line_is_run_on_the_scenarios_files(verify, shows, code, expected):
    result = verify(ENVDIFF.replace("SHOWS", shows).replace("CODE", code), case_spec("envdiff"))
    assert (result.code, facts(result, "expected")) == (3 if expected else 0, [(expected,), ("",)])


def test_inputs_are_positional_or_options_and_a_text_is_printed_as_it_is(verify):
    spec = '''
class Spot(Value):
    x_pos: int = Field(alias="x")
@command("tag add")
def add(name: str, by: list[int], class_: str = Field("a", alias="class"), dry_run: bool = True, *, at: Spot) -> str:
    """Exit 3: it was there already."""
@command("quote", json=True)
def quote(text: str) -> str: ...
def echo_it(some_text: str) -> str: ...
def test_it():
    said = add(name="a b", by=[1, -2], class_="-c", dry_run=False, at=Spot(x_pos=1))
    assert said == 'tag|add|--class=-c|--no-dry-run|--at|{"x": 1}|--|a b|1|-2'
    assert quote(text="x") == "quote|x"
    assert echo_it(some_text="x") == "echo_it|--some-text|x"
'''
    program = """line, is_text = '|'.join(sys.argv[1:]), sys.argv[1] == 'tag'
print(line if is_text else json.dumps(line))
sys.exit(3 * is_text)"""
    assert facts(verify(program, spec), "status", "actual") == [("passing", "")]


def test_a_program_with_no_subcommand_gets_only_its_arguments(verify, planroom):
    spec = """
@command("")
def count(text: Path, top: int = 1) -> str: ...
def test_it():
    assert count(text=file("a.txt", "a"), top=2) == "--top|2|a.txt"
    assert run("a.txt --top 3").out == "a.txt|--top|3\\n"
"""
    assert facts(verify("print(*sys.argv[1:], sep='|')", spec), "status", "actual") == [("passing", "")]
    assert facts(verify(PARSER.format("other"), spec), "status") == [("failing",)]
    assert "PROGRAM TEXT [--top INT]" in planroom("show", "spec.py").out


@pytest.mark.parametrize(("said", "status"), [("not_found", "passing"), ("", "passing"), ("invalid", "failing")])
def test_a_refusal_exits_2_with_its_code(verify, said, status):
    spec = case_spec("envdiff").partition("def test_")[0]
    spec += 'def test_it():\n    with raises(NotFound):\n        diff(old="a", new="b")\n'
    program = f"print(json.dumps({{'error': {said!r}}}), file=sys.stderr); sys.exit('--help' not in sys.argv and 2)"
    assert facts(verify(program, spec), "status") == [(status,)]


def test_a_users_commands_carry_their_token(verify):
    spec = """
accounts(via="command", logout=False)
class User(Table):
    city: str
@command("whoami", who="user")
def whoami() -> str: ...
def test_it():
    ann, bob = user(city="Oslo"), user()
    assert ann.city == "Oslo" and ann.email != bob.email
    assert ann.whoami() == ann.email
"""
    program = """given = dict(zip((word[2:] for word in sys.argv[2::2]), sys.argv[3::2]))
given.pop('password', None)
answers = {'register': given | {'id': 1}, 'log-in': {'token': given.get('email'), 'expires_at': '2040-01-01T00:00Z'}}
print(os.environ.get('AUTH_TOKEN') or json.dumps(answers.get(sys.argv[1])))"""
    assert facts(verify(program, spec), "status", "actual")[0] == ("passing", "")


def test_a_program_runs_in_a_scratch_folder_with_its_files_and_no_key(verify, env):
    env(LLM_API_KEY="SECRET")
    spec = CONVERTER.replace("    assert", '    file("data/answer.txt", "16")\n    assert')
    program = """assert 'LLM_API_KEY' not in os.environ and os.path.samefile(os.path.expanduser('~'), '.')
open('litter', 'w')
print(open('data/answer.txt').read())"""
    assert (verify(program, spec).code, Path("litter").exists()) == (0, False)
    assert "spec.py:6: The file's path leaves" in verify(program, spec.replace("data/", "../")).json["error"]


def test_a_program_gets_only_the_variables_that_it_needs_or_was_given(verify, env):
    env(TODO_DATABASE="real.db", ANYTHING="mine", JAVA_HOME="jdk", TMPDIR=Path.cwd())
    program = """names = [name for name in ('TODO_DATABASE', 'ANYTHING', 'JAVA_HOME', 'PATH') if name in os.environ]
open(os.path.join(os.environ['TMPDIR'], 'litter'), 'w')
print(*names)"""
    seen = [
        verify(program, flags=flags).json["scenarios"][0]["actual"]
        for flags in (WRITTEN, [*WRITTEN, "--pass-env", "ANYTHING"])
    ]
    assert seen == [f"exit 0 {names}JAVA_HOME PATH, which is not JSON" for names in ("", "ANYTHING ")]
    assert not Path("litter").exists()


def test_a_scenario_in_words_is_listed_and_never_passes(verify, planroom):
    words = '\ndef test_it_is_quick():\n    """It answers at once."""\n'
    result = verify("print(16)", CONVERTER + words)
    assert (result.code, result.json["passed"], facts(result, "status")) == (0, 1, [("passing",), ("in words",)])
    alone = planroom("verify", write_spec(words))
    assert (alone.code, "says:     It answers at once." in alone.out, "0 passing" in alone.out) == (3, True, True)


MIXED = """
class Gate:
    def __init__(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, kind, value, trace): ...
@every("1 hour")
def sweep() -> int: ...
@route("GET /count")
def total() -> int: ...
"""


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ("with Gate():\n        assert to_km(miles=1) == 16", "it needs --module"),
        ("assert sweep() == 0", "it needs --module"),
        ("assert total() == 1", "it needs --url"),
        ("assert 1 == 1", "it calls no operation"),
    ],
)
def test_what_cannot_be_run_is_named(verify, steps, reason):
    Path("one.py").touch()  # so that no module is the only one
    Path("two.py").touch()
    result = verify("print(16)", f"{CONVERTER}{MIXED}def test_more():\n    {steps}\n")
    [first, (status, said)] = facts(result, "status", "reason")
    assert (result.code, first, status, reason in said) == (3, ("passing", ""), "not run", True)


def test_a_service_and_a_program_are_verified_together(verify):
    with serving(lambda request: (200, 1)) as url:
        result = verify(
            "print(16)", f"{CONVERTER}{MIXED}def test_more():\n    assert total() == 1\n", [*WRITTEN, "--url", url]
        )
    assert (result.code, result.json["passed"]) == (0, 2)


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
    result = planroom("verify", write_spec(CONVERTER), *arguments)
    assert (result.code, words in result.err, Path("PLANTED").exists()) == (2, True, False)


@pytest.mark.parametrize(("mode", "actual"), [("r", ""), ("w", "out.txt changed")])
def test_a_refused_command_leaves_the_tests_files_alone(verify, mode, actual):
    spec = '''@command("save")
def save(to: Path) -> None:
    """Conflict: the file exists."""
def test_it():
    file("out.txt", "old")
    with raises(Conflict):
        save(to="out.txt")
'''
    result = verify(f"open(sys.argv[2], {mode!r}); print('conflict: it exists', file=sys.stderr); sys.exit(2)", spec)
    assert (result.code, facts(result, "actual")) == (3 if actual else 0, [(actual,)])


@pytest.mark.parametrize(("given", "code"), [("1", 0), ("int(sys.argv[-1])", 3)])
def test_a_command_takes_no_option_for_a_field_that_it_fills(verify, given, code):
    spec = 'class Pen(Table): ...\nstandard(Pen, "create", via="command")\n'
    assert verify(f"print(json.dumps({{'id': {given}}}))", spec, ["-k", "forged_id"]).code == code


def test_a_refused_argument_does_not_show_that_a_command_is_built(verify):
    spec = CONVERTER + '\ndef test_words():\n    done = run("to-km --miles far")\n    assert done.code == 2\n'
    program = """if '--help' in sys.argv: print('to-km'); sys.exit()
print('no number' if 'far' in sys.argv else json.dumps({'error': 'not_built'}), file=sys.stderr); sys.exit(2)"""
    assert facts(verify(program, spec), "status") == [("not built",), ("passing",)]
