import random
import re
from pathlib import Path

import pytest

from planroom.spec import schema
from planroom.spec.compiler import compile_spec
from planroom.spec.printing import spec_text
from planroom.spec.source import MOST_CHARS, TooLarge, split
from tests.spec.specs import CASES, assert_round_trip

TOUCH = "open('ran', 'w')"


@pytest.mark.parametrize(
    "text",
    [
        TOUCH,
        f"if True:\n    {TOUCH}",
        f"class A({TOUCH}): ...",
        f"class A(Table):\n    x: {TOUCH}",
        f'class A(Table):\n    x: "{TOUCH}"',
        f"class A(Table):\n    x: int = Field(ge={TOUCH})",
        f"@{TOUCH}\ndef f() -> int: ...",
        f"def f(x: int = {TOUCH}) -> int: ...",
        f"def f() -> int:\n    {TOUCH}",
        f"def test_f():\n    assert {TOUCH}",
        f"accounts(roles={TOUCH})",
    ],
)
def test_other_code_is_a_finding_and_never_runs(text):
    assert "error" in [each.severity for each in compile_spec(text).findings]
    assert not Path("ran").exists()


def test_an_import_is_not_carried_out(monkeypatch):
    Path("planted.py").write_text(TOUCH)
    monkeypatch.syspath_prepend(".")
    assert compile_spec("import planted").findings == []
    assert not Path("ran").exists()


@pytest.mark.parametrize("text", ["#" * (MOST_CHARS + 1), f"def test_a():\n    x = 'ab' * {MOST_CHARS}"], ids=len)
def test_a_spec_past_the_size_limit_is_refused(text):
    with pytest.raises(TooLarge, match="limit of 2,000,000 characters"):
        compile_spec(text)


@pytest.mark.parametrize("levels", [50, 300, 20_000])
@pytest.mark.parametrize(("before", "after"), [("list[", "]"), ("-", ""), ("", " | None"), ("", ".a")])
@pytest.mark.parametrize("frame", ["def f() -> {}: ...", "def g(:\ndef f() -> {}: ...", 'def f() -> "{}": ...'])
def test_a_spec_past_the_depth_limit_is_refused(frame, before, after, levels):
    with pytest.raises(TooLarge, match="limit of 40 levels"):
        compile_spec(frame.format(before * levels + "int" + after * levels))


@pytest.mark.parametrize(
    "value",
    ["0x" + "f" * 9000, "9" * 9000, "1e999", "1 / 0", "'\\ud800'", "f'{\"\xa0\"}'", "1j", f"'' * {10**30}"],
    ids=len,
)
def test_an_odd_constant_gives_no_traceback(value):
    findings = compile_spec(f"x = {value}\ndef f(a: int = {value}) -> int: ...").findings
    assert [each.line for each in findings if each.severity == "error"] == [1, 2]


def test_a_syntax_error_leaves_its_neighbours_whole():
    text = '"""Title\n\ndef example():\n"""\nstandard(\nA,\n"list")\ndef f(:\n# On g\n@on(\n"x"\n)\ndef g() -> int: ...'
    assert [(each.kind, each.line, bool(each.problem)) for each in split(text)] == [
        ("docstring", 1, False),
        ("shorthand", 5, False),
        ("function", 8, True),
        ("function", 10, False),
    ]


TOKEN = re.compile(r'"""|"[^"\n]*"|\w+|\s+|.')
WORDS = [each for case in CASES.values() for each in TOKEN.findall(case) if each.strip()]
ODD = """None ... * ** [] {} () -1 1.5 True "" b"" ; \\ \x00 \r é lambda await async Self Any User Table Refusal Enum
    tuple Callable Stream[int] Literal[1] Field() Field(alias="id") Upload File user() run("") len raises(Invalid)
    events(User) accounts() does="login" does="update" order="x" via="command" who=[] id self .id [0] list[User]
    __init__""".replace("\n    ", " ").split(" ")


def mutated(text, chance):
    for _ in range(chance.randint(1, 3)):
        parts = text.splitlines(keepends=True) if chance.random() < 0.3 else TOKEN.findall(text)
        place, other = chance.randrange(len(parts)), chance.choice(parts)
        alike = [each for each in WORDS if each[0].isupper() == parts[place][0].isupper() and each[0].isalpha()]
        choices = ["", other, parts[place] + other, chance.choice(ODD), chance.choice(alike), chance.choice(WORDS)]
        parts[place] = chance.choice(choices)
        text = "".join(parts)
    return text


@pytest.mark.sweep
@pytest.mark.parametrize("name", CASES)
def test_no_mutation_of_an_example_gives_a_traceback(name):
    chance, sound = random.Random(name), 0
    for _ in range(250):
        text = mutated(CASES[name], chance)
        compilation = compile_spec(text)
        for finding in compilation.findings:
            assert 1 <= finding.line <= len(text.splitlines()), text
            assert finding.message
            assert finding.fix
        spec_text(compilation.contract)
        schema.schema(compilation.contract)
        if all(finding.severity == "warning" for finding in compilation.findings):
            assert_round_trip(compilation.contract)
            sound += 1
    assert 10 < sound < 200
