"""Printing a compiled spec and compiling it again gives the same contract."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planroom.spec.printing import spec_text
from tests.spec.specs import compiled

TEXT = st.lists(
    st.sampled_from([*"ab é\"'\\\n\t#{}:.日", '"""', "Conflict: ", "Assumed: ", "Raises:", "- ", "\xa0"])
).map("".join)
NAMES = st.lists(st.sampled_from(["a", "class_", "model_config", "lockerRef", "order", "größe"]), unique=True)


@st.composite
def typed(draw, *, is_stored):
    """What follows a name's colon, and a value that it may hold."""
    text, number = draw(TEXT), draw(st.integers(-9, 9))
    kind, value, limits = draw(
        st.sampled_from(
            [
                ("str", text, [f"max_length={len(text)}", "pattern='\\\\d*'"]),
                ("int", number, [f"ge={number}", "lt=10"]),
                ("float", number / 4, ["gt=-2.5"]),
                ("Decimal", "1.50", ["le=2"]),
                ("bool", False, []),
                ("datetime", "2030-01-07T18:00:00Z", []),
                (f"Literal[{text!r}, 'other']", text, []),
                ("list[Literal[1, -2]]", [1], ["min_length=1"]),
                ("dict[str, list[str | None]]", {"k": [text, None]}, []),
                ("Point", {"x": number}, []),
            ]
        )
    )
    options = [*limits, f"default={value!r}", f"description={text!r}", f"examples=[{value!r}]"]
    options += ["unique=True", "hidden=True", "on_update=False"] if is_stored else []
    chosen = draw(st.lists(st.sampled_from(options), unique=True, max_size=3))
    return f"{kind}{draw(st.sampled_from(['', ' | None']))} = Field({', '.join(chosen)})", value


@st.composite
def specs(draw):
    has_accounts = draw(st.booleans())
    who = f", who={draw(st.sampled_from(['user', 'anyone', ['staff', 'member']]))!r}" if has_accounts else ""
    fields = [f"    {name}: {draw(typed(is_stored=True))[0]}" for name in draw(NAMES)]
    fields += ["    parent: Thing | None = Field(on_delete='cascade')", "    check('parent <> id')"] * draw(
        st.booleans()
    )
    inputs = {name: draw(typed(is_stored=False)) for name in draw(NAMES)}
    parameters = [f"{name}: {text}" for name, (text, _) in inputs.items()]
    if parameters and draw(st.booleans()):
        parameters.insert(draw(st.integers(0, len(parameters) - 1)), "*")
    way_in = draw(st.sampled_from([f"@route('PUT /do'{who}, status=202)", "@command('do it')", "@on('x')", ""]))
    result = draw(st.sampled_from(["None", "int", "list[Thing]", "Point | None", "Stream[Point]", "File"]))
    call = f"{'ann.' * has_accounts}do({', '.join(f'{name}={value!r}' for name, (_, value) in inputs.items())})"
    parts = [
        "accounts(roles=['member', 'staff'], needs='FR-001')" * has_accounts,
        "class Point(Value):\n    x: int",
        f"class Late(Refusal):\n    {draw(TEXT)!r}\n    status = 425",
        "\n".join(
            [f"class Thing(Table):\n    {draw(TEXT)!r}", f"    id: {draw(st.sampled_from(['int', 'UUID']))}", *fields]
        ),
        f"standard(Thing, 'create {draw(st.sampled_from(['', 'list', 'read update delete']))}'{who})",
        f"events(Thing{who})" * draw(st.booleans()),
        f"{way_in}\ndef do({', '.join(parameters)}) -> {result}:\n    {draw(TEXT) + chr(10) + 'Late: x'!r}",
        f"def test_do():\n    {'ann = user()' * has_accounts}\n    got = {call}\n    with raises(Late): {call}",
        f"@needs('DC-001')\ndef test_in_words():\n    {draw(TEXT)!r}",
    ]
    return "\n".join([repr(draw(TEXT)), *draw(st.permutations(parts))])


@pytest.mark.sweep
@given(specs())
def test_a_printed_spec_compiles_to_the_same_contract(text):
    assert compiled(text).operation("do")


def test_only_what_was_written_is_printed():
    text = '''"""Notes"""


accounts()


class Note(Table):
    owner: User = Field(filled="caller")
    title: str = "New"


standard(Note, who="owner")


def parse(text: str) -> int:
    """ValueError: it is no number."""
'''
    assert spec_text(compiled(text)) == text
