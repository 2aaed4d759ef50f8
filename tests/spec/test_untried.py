"""`check` points out the states, inputs, fields and exit codes that no test of an operation tries."""

import pytest

from planroom.spec.compiler import compile_spec
from tests.spec.test_weak_rules import gaps

ORDERS = '''
class Order(Table):
    state: Literal["open", "paid", "sent", "lost"] = Field(default="open", on_create=False, on_update=False)
class Item(Table):
    """Conflict: its order is not open."""
    order: Order
standard(Order, "create read")
standard(Item, "create")
@route("POST /orders/{order_id}/pay")
def pay(order_id: int) -> Order:
    """Conflict: it is not open."""
@route("POST /orders/{order_id}/send")
def send(order_id: int) -> Order: ...
@route("GET /takings")
def takings() -> int: ...
def test_where_each_leads():
    order = create_order()
    assert pay(order).state == "paid"
    send(order)
    assert read_order(order).state == "sent"
def test_it():
    order = create_order()
'''
PAY, SEND, COUNT = "pay(order)", "send(order)", "assert takings() >= 0"
NO_PAY, NO_ITEM = "with raises(Conflict): pay(order)", "with raises(Conflict): create_item(order)"


def states(spec, *lines):
    return [each.rpartition(" state is ")[2] for each in gaps(spec, *lines) if " state is " in each]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([PAY, NO_PAY], ["sent."]),  # and not "lost", which no test reaches
        ([PAY, SEND, NO_PAY], ["paid."]),
        ([PAY, NO_PAY, SEND, NO_PAY], []),
        ([NO_PAY], []),  # for some other cause, then
        ([PAY, NO_ITEM], ["sent."]),
        ([PAY, NO_ITEM, SEND, NO_ITEM], []),
        ([COUNT], []),
        ([COUNT, PAY, COUNT], ["sent."]),
        ([COUNT, PAY, COUNT, SEND, COUNT], []),
    ],
)
def test_what_depends_on_a_state_is_tried_in_each(lines, expected):
    assert states(ORDERS, *lines) == expected


def test_a_field_that_callers_give_is_no_state():
    assert states(ORDERS.replace("on_create=False, ", ""), PAY, NO_PAY) == []


JARS = '''
class Shelf(Table): ...
class Jar(Table):
    shelf: Shelf
    beans: int = Field(default=0, on_create=False)
class Stock(Value):
    jars: int
    beans: int
    note: str
class Full(Refusal): ...
standard(Shelf, "create", via="command")
standard(Jar, "create", via="command")
@command("fill")
def fill(jar_id: int, count: int = 1) -> Jar:
    """Full: they do not fit."""
@command("stock")
def stock(shelf_id: int) -> Stock: ...
@command("show")
def show(in_full: bool = False) -> str:
    """Exit 1: a jar is empty."""
def test_it():
    shelf = create_shelf()
    jar = create_jar(shelf)
'''
FILL, TWO_SHELVES, TWO_JARS = "assert fill(jar, 2).beans == 2", "create_shelf()", "create_jar(shelf)"
AGAIN, ONE_JAR = "assert fill(jar, 2).beans == 4", "assert stock(shelf).jars == 1"
WHOLE, EXIT = 'assert stock(shelf) == Stock(jars=1, beans=0, note="")', 'assert run("show --in-full").code == 1'


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["fill(jar)"], ["if it ignored count."]),
        ([FILL], ["whether count were added to beans or replaced it."]),
        ([FILL, AGAIN], []),
        ([FILL, AGAIN, "with raises(Full): fill(jar)"], ["if its rules took no account of count."]),
        ([FILL, AGAIN, "with raises(Full): fill(jar, 9)"], []),
        ([WHOLE], ["if it ignored shelf_id."]),
        ([TWO_SHELVES, WHOLE], []),
        ([TWO_SHELVES, ONE_JAR], ["if it always gave the same beans."]),
        ([TWO_SHELVES, ONE_JAR, WHOLE], ["if it always gave the same beans."]),
        ([TWO_SHELVES, WHOLE, WHOLE], []),
        ([EXIT], ["if it took only one record, or took them in any order."]),
        ([TWO_JARS, EXIT], []),
        ([TWO_JARS, 'assert run("show").code == 0'], ["if it ignored in_full.", "if it never exited 1."]),
    ],
)
def test_each_part_of_a_signature_is_tried(lines, expected):
    assert [each for each in gaps(JARS, *lines) if "at once" not in each] == expected


def test_a_standard_scenario_gives_a_report_each_of_its_choices():
    spec = """
@route("GET /total")
def total(unit: Literal["g", "kg"] = "g") -> int: ...
def test_it():
    assert total() == 0
"""
    cases = [case for case in compile_spec(spec).contract.all_tests if "with_each_unit" in case.name]
    assert [case.steps[-1].arguments for case in cases] == [{"unit": "g"}, {"unit": "kg"}]
