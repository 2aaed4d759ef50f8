from hypothesis import given
from hypothesis import strategies as st

from planroom.spec.editing import put, without
from planroom.spec.source import split
from tests.spec.specs import CASES

SPEC = '''"""Title"""

# --- Data ---

class A(Table):
    x: int   # spaced  oddly
    # the end of A



# Why f exists.
def f( a:int )->int: ...

def g() -> int: ...
# The end.
'''
F = "# Why f exists.\ndef f( a:int )->int: ..."


def names(text):
    return [piece.name for piece in split(text)]


def test_replacing_changes_nothing_else():
    assert put(SPEC, "def f() -> str: ...") == (SPEC.replace(F, "def f() -> str: ..."), ["f"])


def test_putting_a_declaration_back_changes_nothing():
    for spec in (SPEC, *CASES.values()):
        for piece in split(spec):
            assert put(spec, piece.text)[0] == spec
        assert put(spec, spec)[0] == spec


def test_a_heading_outlives_the_declaration_below_it():
    assert "# --- Data ---\n\nclass A(Value): ...\n" in put(SPEC, "class A(Value): ...")[0]
    assert without(SPEC, ["A"]).startswith('"""Title"""\n\n# --- Data ---\n\n\n\n# Why f')


def test_removing_takes_only_its_own_comments():
    assert without(SPEC, ["f"]) == SPEC.replace(F + "\n\n", "")
    assert without(SPEC, ["nothing"]) == SPEC


def test_a_new_declaration_joins_its_kind():
    text, added = put(SPEC, "def test_f(): ...\nstandard(A)\nclass B(Value): ...\naccounts()")
    assert added == ["test_f", "standard(A)", "B", "accounts()"]
    assert names(text) == ["the docstring", "accounts()", "A", "B", "standard(A)", "f", "g", "test_f", "# The end."]


def test_a_renamed_declaration_takes_the_old_ones_place():
    text, _ = put(SPEC, "class B(Value): ...\ndef h() -> B: ...", instead_of="f")
    assert names(text) == ["the docstring", "A", "B", "h", "g", "# The end."]


def test_duplicates_are_replaced_or_removed_together():
    spec = "def f() -> int: ...\ndef g() -> int: ...\ndef f() -> str: ...\n"
    assert put(spec, "def f() -> bool: ...")[0] == "def f() -> bool: ...\ndef g() -> int: ...\n"
    assert without(spec, ["f"]) == "def g() -> int: ...\n"
    assert names(put("", spec)[0]) == ["f", "g", "f"]


def test_a_shorthand_is_known_by_its_table_and_effects():
    spec = 'standard(A, "create list")\nstandard(A, "read")\nevents(A)\nevents(A, name="audit")\n'
    new = 'standard(A, ["create", "list"], who="user")'
    assert put(spec, new)[0] == spec.replace('standard(A, "create list")', new)
    assert without(spec, ["events(A)"]) == spec.replace("events(A)\n", "")


def test_a_broken_declaration_is_replaced_by_its_name_and_takes_nothing_with_it():
    spec = 'def f() -> int:\n    """Unclosed\n\n# On A\nstandard(A)\n\ndef g(:\n'
    assert put(spec, "def f() -> int: ...")[0] == "def f() -> int: ...\n\n# On A\nstandard(A)\n\ndef g(:\n"
    assert without(spec, ["g"]) == spec.replace("\ndef g(:\n", "")


def test_two_statements_on_a_line_are_two_declarations():
    spec = "standard(É); events(É)  # live\ndef f() -> int: ...\n"
    assert without(spec, ["standard(É)"]) == "events(É)  # live\ndef f() -> int: ...\n"
    assert without(spec, ["events(É)"]) == "standard(É)\ndef f() -> int: ...\n"
    assert put(spec, "def f() -> str: ...")[0] == spec.replace("int", "str")
    assert names(put(spec, "class B(Value):\n    x: int", instead_of="standard(É)")[0]) == ["B", "events(É)", "f"]


def test_windows_line_ends_are_read():
    assert (
        without("standard(A)\r\nclass B(Value):\r\n    x: int\r\n", ["standard(A)"]) == "class B(Value):\n    x: int\n"
    )


FORMS = [
    "class N{0}(Table):\n    x: int  # of {0}",
    "class N{0}(Table)\n    x: int",
    '# About {0}\n@route(\n    "GET /{0}",\n)\ndef N{0}() -> int:\n    """One.\n\n    Two."""',
    'def N{0}() -> int:\n    """Never closed',
    "def N{0}(:",
    "def test_N{0}():\n    assert f()",
    "standard(N{0})",
    'standard(N{0}, "list"',
    "import N{0}",
    "N{0} = 1",
]


@st.composite
def declarations(draw):
    numbers = draw(st.lists(st.integers(0, 7), max_size=6, unique=True))
    texts = [draw(st.sampled_from(FORMS)).format(number) for number in numbers]
    gaps = st.sampled_from(["\n", "\n\n", "\n\n\n", "  \n\n# A heading\n\n"])
    return "".join(text + draw(gaps) for text in texts), {names(text)[0]: text for text in texts}


@given(declarations(), declarations(), st.data())
def test_no_edit_loses_another_declaration(old, new, data):
    (spec, before), (text, added) = old, new
    gone = data.draw(st.sampled_from(["", *before]))
    kept = {name: each for name, each in before.items() if name != gone}
    for result, expected in ((without(spec, [gone]), kept), (put(spec, text, gone)[0], kept | added)):
        found = [piece for piece in split(result) if piece.kind != "comment"]
        assert sorted(piece.name for piece in found) == sorted(expected)
        for piece in found:
            assert expected[piece.name] in piece.text
