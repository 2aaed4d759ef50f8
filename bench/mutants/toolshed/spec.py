# ruff: noqa: F821, PT018
"""Tool shed

Neighbours borrow tools from a shared shed and review them. Stewards keep the stock.
"""

accounts(roles=["member", "steward"])


class Shelf(Table):
    label: str = Field(min_length=1, max_length=20, unique=True)
    outdoors: bool = False


class Tool(Table):
    tag: str = Field(pattern="^[A-Z]{2}-[0-9]{3}$", unique=True, on_update=False)
    name: str = Field(min_length=1, max_length=60)
    kind: Literal["garden", "hand", "power"]
    deposit: Decimal = Field(ge=0, le=500)
    shelf: Shelf | None = Field(default=None, on_delete="null")
    in_repair: bool = False
    donor_phone: str | None = Field(default=None, max_length=30, hidden=True)
    added_at: datetime = Field(filled="now")


class Loan(Table):
    borrower: User = Field(filled="caller")
    tool: Tool
    due_at: datetime
    state: Literal["out", "returned"] = "out"
    extensions: int = 0
    taken_at: datetime = Field(filled="now")


class Review(Table):
    author: User = Field(filled="caller")
    tool: Tool = Field(on_delete="cascade", on_update=False)
    stars: int = Field(ge=1, le=5)
    text: str | None = Field(default=None, max_length=200)
    edited_at: datetime = Field(filled="updated")

    unique("author", "tool")


class Balance(Value):
    tools_out: int
    deposits: Decimal


standard(Shelf, "create update delete", who="steward", path="/shelves")
standard(Shelf, "list read", who="user", path="/shelves", order="label")
standard(Tool, "create update delete", who="steward")
standard(Tool, "list read", who="anyone", order="deposit")
standard(Loan, "list read", who=["owner", "steward"], order="due_at")
standard(Review, "create update", who="owner")
standard(Review, "delete", who=["owner", "steward"])
standard(Review, "list read", who="anyone")
events(Loan, who=["owner", "steward"])
events(Tool, who="user")


class LimitReached(Refusal):
    status = 429


@route("POST /tools/{tool_id}/borrow", who="user", status=201)
def borrow(tool_id: int, due_at: datetime) -> Loan:
    """Lends the tool to the caller until due_at.

    Invalid: due_at is not in the future.
    Conflict: the tool is out already, or in repair.
    LimitReached: the caller has two tools out already.
    """


@route("POST /loans/{loan_id}/return", who=["owner", "steward"])
def give_back(loan_id: int) -> Loan:
    """Marks the loan as returned, so that the tool is free again.

    Conflict: it was returned already.
    """


@route("POST /loans/{loan_id}/extend", who="owner")
def extend(loan_id: int, days: int = Field(default=7, ge=1, le=14)) -> Loan:
    """Moves due_at later by that many days, and counts the extension.

    Conflict: the loan was returned.
    LimitReached: it was extended twice already.
    """


@route("GET /me/balance", who="user")
def balance() -> Balance:
    """How many tools the caller has out, and the exact sum of their deposits."""


def test_a_tool_is_with_one_person_at_a_time():
    sam, ann, bob = user("steward"), user(), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    loan = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    assert loan.state == "out" and loan.borrower_id == ann.id
    with raises(Conflict):
        bob.borrow(tool_id=saw.id, due_at="2040-05-02T10:00:00Z")
    assert ann.give_back(loan_id=loan.id).state == "returned"
    assert bob.borrow(tool_id=saw.id, due_at="2040-05-02T10:00:00Z").tool_id == saw.id


def test_two_people_reach_for_the_same_tool():
    sam, ann, bob = user("steward"), user(), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    won = together(
        ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z"),
        bob.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z"),
    )
    assert len(won) == 1


def test_a_tool_in_repair_stays_in():
    sam, ann = user("steward"), user()
    drill = sam.create_tool(tag="PO-001", name="Drill", kind="power", deposit="40", in_repair=True)
    with raises(Conflict):
        ann.borrow(tool_id=drill.id, due_at="2040-05-01T10:00:00Z")


def test_a_loan_cannot_be_due_in_the_past():
    sam, ann = user("steward"), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    with raises(Invalid):
        ann.borrow(tool_id=saw.id, due_at="2020-05-01T10:00:00Z")


def test_two_tools_at_most():
    sam, ann = user("steward"), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    rake = sam.create_tool(tag="GA-001", name="Rake", kind="garden", deposit="3")
    hoe = sam.create_tool(tag="GA-002", name="Hoe", kind="garden", deposit="3")
    first = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    ann.borrow(tool_id=rake.id, due_at="2040-05-01T10:00:00Z")
    with raises(LimitReached):
        ann.borrow(tool_id=hoe.id, due_at="2040-05-01T10:00:00Z")
    ann.give_back(loan_id=first.id)
    assert ann.borrow(tool_id=hoe.id, due_at="2040-05-01T10:00:00Z").state == "out"


def test_a_returned_loan_is_closed():
    sam, ann = user("steward"), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    loan = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    sam.give_back(loan_id=loan.id)
    with raises(Conflict):
        ann.give_back(loan_id=loan.id)
    with raises(Conflict):
        ann.extend(loan_id=loan.id)


def test_a_loan_is_extended_twice_at_most():
    sam, ann = user("steward"), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    loan = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    assert ann.extend(loan_id=loan.id).due_at == "2040-05-08T10:00:00Z"
    again = ann.extend(loan_id=loan.id, days=2)
    assert again.due_at == "2040-05-10T10:00:00Z" and again.extensions == 2
    with raises(LimitReached):
        ann.extend(loan_id=loan.id, days=1)


def test_the_balance_counts_what_is_out():
    sam, ann, bob = user("steward"), user(), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5.10")
    rake = sam.create_tool(tag="GA-001", name="Rake", kind="garden", deposit="3.20")
    loan = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    ann.borrow(tool_id=rake.id, due_at="2040-05-01T10:00:00Z")
    assert ann.balance().deposits == Decimal("8.30")
    assert bob.balance().tools_out == 0
    ann.give_back(loan_id=loan.id)
    assert ann.balance().tools_out == 1


def test_everything_outlasts_a_restart():
    """Given any saved change, when the service is stopped and started again, then the change is still there."""


# The tests below were added afterwards, to close the gaps that `check` pointed out in those above.


def test_two_extensions_at_once_keep_to_the_limit():
    sam, ann = user("steward"), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="5")
    loan = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    ann.extend(loan_id=loan.id)
    assert len(together(ann.extend(loan_id=loan.id), ann.extend(loan_id=loan.id))) == 1


def test_the_deposits_follow_the_tools_that_are_out():
    sam, ann, bob = user("steward"), user(), user()
    saw = sam.create_tool(tag="HA-001", name="Saw", kind="hand", deposit="0.10")
    rake = sam.create_tool(tag="GA-001", name="Rake", kind="garden", deposit="0.20")
    loan = ann.borrow(tool_id=saw.id, due_at="2040-05-01T10:00:00Z")
    ann.borrow(tool_id=rake.id, due_at="2040-05-01T10:00:00Z")
    assert ann.balance() == Balance(tools_out=2, deposits="0.30")
    assert bob.balance() == Balance(tools_out=0, deposits="0")
    ann.give_back(loan_id=loan.id)
    assert ann.balance() == Balance(tools_out=1, deposits="0.20")
