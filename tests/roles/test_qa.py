from tests.support.command import record
from tests.support.replies import ACCEPTANCE, DATA, EDGE_CASES, GAPS, OPERATIONS, PRACTICE, SCENARIOS, TESTS, said
from tests.support.stubs import fenced


def test_qa_describes_each_decision_in_words_and_says_when_it_is_done(any_size, plan_for):
    words = 'Given """, when \\ is typed, then "it" holds.'
    answer = words if any_size.billions > 12 else {"given": '"""', "when": "\\ is typed", "then": '"it" holds.'}
    any_size.always(SCENARIOS, lambda call: dict.fromkeys(call.schema["properties"], answer))
    any_size.on(ACCEPTANCE, said(strategy="Call it.", tools=["pytest"], done=["A task is saved."]))
    plan = plan_for()
    assert [(case.requirements, case.given) for case in plan.contract.tests] == [
        ([each.id], words) for each in plan.decisions
    ]
    assert (plan.test_strategy, plan.test_tools, plan.acceptance) == ("Call it.", ["pytest"], ["A task is saved."])


def test_a_large_model_adds_edge_cases_in_calls(large, plan_for):
    test = '@needs("FR-002")\ndef test_no_title():\n    ann = user()\n    with raises(Invalid):\n'
    large.on(EDGE_CASES, fenced(test + '        ann.create_task(title="")'))
    assert [case.name for case in plan_for().contract.tests if case.steps] == ["test_no_title"]


def test_without_its_scenarios_the_plan_is_not_signed_off(any_size, plan_for):
    any_size.always(SCENARIOS, "I would rather not.")
    plan = plan_for(code=3)
    assert [(each.rule, each.item) for each in plan.errors()] == [("no-test", each.id) for each in plan.decisions]
    assert "Sign-off withheld" in record().turns[-1].message


def test_a_tables_rule_gets_a_scenario_in_words_and_then_only_a_warning(large, plan_for):
    large.on(DATA, fenced('class Booking(Table):\n    """Conflict: it overlaps another."""\n\n    hour: int'))
    large.on(OPERATIONS, fenced('standard(Booking, "create list")'))
    plan = plan_for("Book a room")
    assert [(each.rule, each.severity) for each in plan.findings] == [("no-example", "warning")]
    assert ["FR-001"] in [case.requirements for case in plan.contract.tests]


def test_qa_closes_the_gap_in_a_test_that_would_pass_if_nothing_were_saved(large, plan_for):
    paying = '@route("POST /bills/{bill_id}/pay")\ndef pay(bill: Bill) -> None:\n    """Marks it as paid."""'
    test = '@needs("FR-001")\ndef test_paying():\n    bill = create_bill()\n    assert pay(bill_id=bill.id) is None'
    stronger = f"{test}\n    assert read_bill(bill_id=bill.id).paid"
    large.on(DATA, fenced("class Bill(Table):\n    paid: bool = False"))
    large.on(OPERATIONS, fenced(f'standard(Bill, "create read")\n\n{paying}'))
    large.on(TESTS, fenced(test))
    large.on(GAPS, fenced(stronger))
    plan = plan_for("Pay a bill")
    assert "saved nothing" in large.asked(GAPS)[0].prompt
    assert (stronger in plan.spec, plan.findings) == (True, [])


def test_edge_cases_are_shown_every_operation_and_test_where_the_design_leaves_no_room(large, env, plan_for):
    large.window = 6000
    env(LLM_NUM_CTX=6000)
    long = [{"question": f"Why {number}?", "answer": f"Reason {number} is long. " * 60} for number in range(12)]
    large.on(PRACTICE, said(decisions=long))
    large.on(OPERATIONS, fenced('@route("GET /weight", needs=["FR-001"])\ndef weigh() -> int:\n    """Grams."""'))
    large.on(TESTS, fenced("def test_it_weighs_three():\n    assert weigh() == 3"))
    plan_for("Weigh things")
    prompt = large.asked(EDGE_CASES)[0].prompt
    assert [text in prompt for text in ("def weigh(", "test_it_weighs_three", "Reason 11 is")] == [True, True, False]
