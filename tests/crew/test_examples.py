import pytest

from planroom.crew.examples import examples_in


@pytest.mark.parametrize(
    ("request_text", "found"),
    [
        ("A function slugify(title) for URLs. slugify('A b') == 'a-b'", [("slugify('A b')", "'a-b'")]),
        ("add(1, 2) == 3 and add(2, 2) == 4", [("add(1, 2)", "3"), ("add(2, 2)", "4")]),
        ("add(1, 2) -> 3, add(2, -3) -> -1.", [("add(1, 2)", "3"), ("add(2, -3)", "-1")]),
        ("half(1) returns 0.5, which is all I need", [("half(1)", "0.5")]),
        ("`f(')')` should return `[1, (2, 3)]` every time", [("f(')')", "[1, (2, 3)]")]),
        ("f('a') == 'x, y' or so; f('b') is None when it fails", [("f('a')", "'x, y'"), ("f('b')", "None")]),
        ("split(7) == 3, 4", [("split(7)", "(3, 4)")]),
        (">>> add(1, 2)\n3", [("add(1, 2)", "3")]),
        ("- even(n=2) => True", [("even(n=2)", "True")]),
        ("add(a, b) returns 2 numbers", []),
        ("main() returns 2 * 3", []),
        ("f(1) == open('x').read()", []),
        ("f(__import__('os')) == 1", []),
    ],
)
def test_an_example_is_found_wherever_it_stands(request_text, found):
    assert examples_in(request_text) == found
