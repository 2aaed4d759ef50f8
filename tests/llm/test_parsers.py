import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planroom.llm.budget import Prompt, fit
from planroom.llm.fences import read_fences
from planroom.llm.forms import form
from planroom.llm.replies import Unusable, is_looping, json_objects, read_form, split_thinking
from planroom.outputs.markdown import fence

Summary = form("Summary", summary=str)

TOKENS = [
    *'{}[]":,\\\n ',
    '"summary"',
    '"x"',
    "<think>",
    "</think>",
    "```",
    "```python",
    "~~~",
    '"""',
    "a.py",
    "\ud800",
]
ANY_REPLY = st.binary().map(lambda data: data.decode("utf-8", "replace")) | st.lists(st.sampled_from(TOKENS)).map(
    "".join
)


@given(ANY_REPLY)
def test_any_reply_gives_a_hand_off_or_our_own_error(text):
    try:
        outcome = read_form(Summary, split_thinking(text)[0])
    except Unusable as error:
        outcome = error
    assert isinstance(outcome, Unusable) or "summary" in text


@given(st.dictionaries(st.text(), st.text() | st.lists(st.text())), st.text("ab .\n`"))
def test_an_object_amid_prose_is_found_whole(value, prose):
    assert list(json_objects(f"{prose}{json.dumps(value)}{prose}")) == [value]


def test_only_a_trailing_comma_is_mended():
    assert list(json_objects('{"a": [1, 2, ], "b": ",}",\n} {"c": 1,, "e": 2} {"d": [')) == [{"a": [1, 2], "b": ",}"}]


def test_deep_nesting_is_refused():
    with pytest.raises(Unusable):
        read_form(Summary, '{"summary": "x", "deep": ' + "[" * 90_000 + "]" * 90_000 + "}")


@given(ANY_REPLY)
def test_any_reply_gives_only_code_that_it_holds(text):
    assert all(line in text for found in read_fences(text) for line in found.code.split("\n"))


@given(st.lists(st.sampled_from(["x = 1", "```", "```sh", "  y", "~~~"]), min_size=1).map("\n".join))
def test_code_comes_back_from_a_longer_fence(code):
    assert [found.code for found in read_fences(fence(code, "python"))] == [f"{code}\n"]


NESTED = 'HELP = """\n```sh\nrun\n```\n"""\n'


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("```python\nx = 1\n```", [("", "x = 1\n")]),
        ("```python app/a.py\nx = 1\n```", [("app/a.py", "x = 1\n")]),
        ("**app/a.py**\n\n```python\nx = 1\n```", [("app/a.py", "x = 1\n")]),
        ("```python\n# a.py\nx = 1", [("a.py", "# a.py\nx = 1\n")]),
        ("```python a.py\nx = 1\n```python b.py\ny = 2\n```", [("a.py", "x = 1\n"), ("b.py", "y = 2\n")]),
        (f"```python\n{NESTED}```\nDone.", [("", NESTED)]),
        ("1. Do:\r\n   ```py\r\n   x = 1\r\n   ```", [("", "x = 1\n")]),
    ],
)
def test_fences_as_models_write_them(reply, expected):
    assert [(found.path, found.code) for found in read_fences(reply)] == expected


def test_a_loop_is_told_from_a_long_list():
    assert is_looping("Start. " + "The user logs in and out. " * 20)
    assert not is_looping(json.dumps([{"requirement": f"FR-{n:03}", "component": "Ledger"} for n in range(90)]))


@given(st.lists(st.lists(st.text("ab 語", max_size=300), min_size=1, max_size=3), max_size=4), st.integers(0, 600))
def test_a_prompt_fits_or_is_refused_and_no_block_is_cut(blocks, tokens):
    if messages := fit(Prompt("system", blocks, "Do it."), tokens):
        text = messages[0]["content"] + messages[1]["content"]
        assert text.count("語") + (len(text) - text.count("語")) / 4 <= tokens  # as real tokenizers count, or more
        assert all(any(form in messages[1]["content"] for form in block) for block in blocks)
    else:
        assert sum(len(block[-1].encode()) for block in blocks) > tokens - 60
