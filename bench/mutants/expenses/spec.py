# ruff: noqa: F821, PT018
"""Expense claims

Employees collect receipts in a claim and submit it to a reviewer of their choice. Finance sets each project's budget.
"""

accounts(roles=["employee", "finance"])


class User(Table):
    name: str = Field(min_length=1, max_length=40)
    iban: str | None = Field(default=None, max_length=34, hidden=True)


class Project(Table):
    code: str = Field(min_length=2, max_length=12, unique=True)
    budget: Decimal = Field(ge=0, on_update=False)
    starts_on: date
    ends_on: date
    billable: bool = True

    check("starts_on <= ends_on")


class Claim(Table):
    claimant: User = Field(filled="caller")
    reviewer: User = Field(on_update=False)
    project: Project = Field(on_update=False)
    title: str = Field(min_length=1, max_length=80)
    note: str | None = None
    state: Literal["draft", "submitted", "approved", "rejected"] = Field(
        default="draft", on_create=False, on_update=False
    )
    reference: str = Field(filled="random", unique=True)
    created_at: datetime = Field(filled="now")


class Receipt(Table):
    """Conflict: it is added or changed while its claim is no longer a draft."""

    id: UUID
    payer: User = Field(filled="caller")
    claim: Claim = Field(on_delete="cascade", on_update=False)
    number: str | None = Field(default=None, max_length=20)
    category: Literal["food", "lodging", "travel"]
    amount: Decimal = Field(gt=0, le=10000)
    paid_at: datetime

    unique("claim", "number")


class Spending(Value):
    approved: Decimal
    left: Decimal
    claims: int


class OverBudget(Refusal):
    status = 402


standard(Project, "create update delete", who="finance")
standard(Project, "list read", who="user", order=["-starts_on", "code"])
standard(Claim, "create update delete", who="owner")
standard(Claim, "list read", who=["owner", "reviewer", "finance"])
standard(Receipt, who="owner", path="/claims/{claim_id}/receipts", order="-paid_at")
events(Claim, who=["owner", "reviewer"])


@route("POST /claims/{claim_id}/submit", who="owner")
def submit(claim_id: int) -> Claim:
    """Hands a draft to its reviewer.

    Conflict: it is not a draft, or it has no receipts.
    """


@route("POST /claims/{claim_id}/approve", who="reviewer")
def approve(claim_id: int) -> Claim:
    """Approves a submitted claim. The sum of its receipts then counts against the project's budget.

    Forbidden: the caller is the claimant.
    Conflict: it is not submitted.
    OverBudget: the project's approved claims would come to more than its budget.
    """


@route("POST /claims/{claim_id}/reject", who=["reviewer", "finance"])
def reject(claim_id: int, reason: str = Field(min_length=3, max_length=200)) -> Claim:
    """Rejects a submitted claim, and puts the reason in its note.

    Conflict: it is not submitted.
    """


@route("GET /projects/{project_id}/spending", who="finance")
def spending(project_id: int) -> Spending:
    """The exact sum of the project's approved claims, what is left of its budget, and how many those claims are."""


@route("GET /references/{reference}", who=["owner", "finance"])
def find_claim(reference: str = Field(names=Claim.reference)) -> Claim:
    """The claim with that reference."""


def test_a_claim_goes_from_draft_to_approved():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    ann.create_receipt(claim_id=claim.id, category="food", amount="10.10", paid_at="2030-02-01T12:00:00Z")
    ann.create_receipt(claim_id=claim.id, category="travel", amount="20.20", paid_at="2030-02-01T08:00:00Z")
    with raises(Conflict):
        rob.approve(claim_id=claim.id)
    assert ann.submit(claim_id=claim.id).state == "submitted"
    assert fay.spending(project_id=project.id).claims == 0
    assert rob.approve(claim_id=claim.id).state == "approved"
    spent = fay.spending(project_id=project.id)
    assert spent.approved == Decimal("30.30") and spent.left == Decimal("69.70") and spent.claims == 1
    with raises(Conflict):
        rob.reject(claim_id=claim.id, reason="Too late")


def test_only_a_draft_with_receipts_is_submitted():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    with raises(Conflict):
        ann.submit(claim_id=claim.id)
    ann.create_receipt(claim_id=claim.id, category="food", amount="10", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=claim.id)
    with raises(Conflict):
        ann.submit(claim_id=claim.id)


def test_the_receipts_of_a_submitted_claim_are_frozen():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    receipt = ann.create_receipt(claim_id=claim.id, category="food", amount="10", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=claim.id)
    with raises(Conflict):
        ann.create_receipt(claim_id=claim.id, category="food", amount="5", paid_at="2030-02-02T12:00:00Z")
    with raises(Conflict):
        ann.update_receipt(claim_id=claim.id, receipt_id=receipt.id, amount="99")


def test_nobody_approves_their_own_claim():
    fay, ann = user("finance"), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=ann.id, project_id=project.id, title="Fair")
    ann.create_receipt(claim_id=claim.id, category="food", amount="10", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=claim.id)
    with raises(Forbidden):
        ann.approve(claim_id=claim.id)


def test_the_budget_may_be_used_up_but_not_passed():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    big = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Hotel")
    ann.create_receipt(claim_id=big.id, category="lodging", amount="100", paid_at="2030-02-01T12:00:00Z")
    small = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Mint")
    ann.create_receipt(claim_id=small.id, category="food", amount="0.01", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=big.id)
    ann.submit(claim_id=small.id)
    assert rob.approve(claim_id=big.id).state == "approved"
    with raises(OverBudget):
        rob.approve(claim_id=small.id)
    assert ann.read_claim(claim_id=small.id).state == "submitted"


def test_two_approvals_at_once_keep_to_the_budget():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    one = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Out")
    ann.create_receipt(claim_id=one.id, category="travel", amount="60", paid_at="2030-02-01T12:00:00Z")
    two = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Back")
    ann.create_receipt(claim_id=two.id, category="travel", amount="60", paid_at="2030-02-03T12:00:00Z")
    ann.submit(claim_id=one.id)
    ann.submit(claim_id=two.id)
    won = together(rob.approve(claim_id=one.id), rob.approve(claim_id=two.id))
    assert len(won) == 1


def test_a_rejection_gives_its_reason():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    ann.create_receipt(claim_id=claim.id, category="food", amount="10", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=claim.id)
    rejected = fay.reject(claim_id=claim.id, reason="Private dinner")
    assert rejected.state == "rejected" and rejected.note == "Private dinner"


def test_a_claim_is_found_by_its_reference():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    assert fay.find_claim(reference=claim.reference).id == claim.id


def test_everything_outlasts_a_restart():
    """Given any saved change, when the service is stopped and started again, then the change is still there."""


# The tests below were added afterwards, to close the gaps that `check` pointed out in those above.


def test_an_approved_claim_is_closed():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    receipt = ann.create_receipt(claim_id=claim.id, category="food", amount="10", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=claim.id)
    rob.approve(claim_id=claim.id)
    with raises(Conflict):
        ann.create_receipt(claim_id=claim.id, category="food", amount="5", paid_at="2030-02-02T12:00:00Z")
    with raises(Conflict):
        ann.update_receipt(claim_id=claim.id, receipt_id=receipt.id, amount="99")
    with raises(Conflict):
        ann.submit(claim_id=claim.id)
    with raises(Conflict):
        rob.approve(claim_id=claim.id)


def test_a_rejected_claim_is_closed():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    receipt = ann.create_receipt(claim_id=claim.id, category="food", amount="10", paid_at="2030-02-01T12:00:00Z")
    ann.submit(claim_id=claim.id)
    rob.reject(claim_id=claim.id, reason="Private dinner")
    with raises(Conflict):
        ann.create_receipt(claim_id=claim.id, category="food", amount="5", paid_at="2030-02-02T12:00:00Z")
    with raises(Conflict):
        ann.update_receipt(claim_id=claim.id, receipt_id=receipt.id, amount="99")
    with raises(Conflict):
        ann.submit(claim_id=claim.id)
    with raises(Conflict):
        rob.approve(claim_id=claim.id)
    with raises(Conflict):
        rob.reject(claim_id=claim.id, reason="Once more")
    saved = ann.read_claim(claim_id=claim.id)
    assert saved.state == "rejected" and saved.note == "Private dinner"


def test_a_draft_is_not_rejected():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    claim = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Fair")
    with raises(Conflict):
        rob.reject(claim_id=claim.id, reason="Too early")


def test_spending_counts_only_the_projects_own_approved_claims():
    fay, ann, rob = user("finance"), user(), user()
    project = fay.create_project(code="APOLLO", budget="100", starts_on="2030-01-01", ends_on="2030-12-31")
    other = fay.create_project(code="GEMINI", budget="50", starts_on="2030-01-01", ends_on="2030-12-31")
    one = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Out")
    ann.create_receipt(claim_id=one.id, category="travel", amount="10.10", paid_at="2030-02-01T12:00:00Z")
    two = ann.create_claim(reviewer_id=rob.id, project_id=project.id, title="Back")
    ann.create_receipt(claim_id=two.id, category="travel", amount="7", paid_at="2030-02-03T12:00:00Z")
    assert fay.spending(project_id=project.id) == Spending(approved="0", left="100", claims=0)
    ann.submit(claim_id=one.id)
    ann.submit(claim_id=two.id)
    rob.approve(claim_id=one.id)
    assert fay.spending(project_id=project.id) == Spending(approved="10.10", left="89.90", claims=1)
    rob.reject(claim_id=two.id, reason="Private trip")
    assert fay.spending(project_id=project.id) == Spending(approved="10.10", left="89.90", claims=1)
    assert fay.spending(project_id=other.id) == Spending(approved="0", left="50", claims=0)
