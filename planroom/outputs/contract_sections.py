"""The sections that show the contract: its entities, its operations and its scenarios."""

from collections.abc import Sequence

from planroom.outputs.document import (
    Block,
    Bullets,
    Heading,
    Paragraph,
    Span,
    Table,
    Text,
    anchor,
    bullets,
    code,
    joined,
    links,
    strong,
)
from planroom.plan import notation
from planroom.plan.contract import Column
from planroom.plan.derive.layout import modules
from planroom.plan.derive.routes import usage
from planroom.plan.derive.scenarios import context_of, example_calls, shown_calls
from planroom.plan.model import Endpoint, Entity, Plan, Rule

_FILLINGS = {
    "id": "primary key",
    "now": "set to the current time",
    "random": "generated at random",
    "hash": "a hash, never returned",
    "caller": "set to the logged-in user",
    "default": "not given at creation",
}
_ACCESS = {"public": "anyone", "user": "any logged-in user", "owner": "the owner"}


def _column_notes(plan: Plan, column: Column) -> str:
    notes = [_FILLINGS[column.filled_by]] if column.filled_by in _FILLINGS else []
    if not column.required:
        notes.append("optional")
    if column.unique:
        notes.append("unique")
    if column.references:
        parent = plan.entity(column.references)
        notes.append(f"key to {parent.name if parent else column.references}")
    if column.values:
        notes.append(f"one of {', '.join(column.values)}")
    notes += notation.limits(column)
    if column.default is not None:
        notes.append(f"default {notation.literal(column.default)}")
    return "; ".join(notes) or "required"


def _table(plan: Plan, entity: Entity) -> list[Block]:
    rows = [(code(column.name), column.type, _column_notes(plan, column)) for column in entity.columns]
    checks = [f"{pair.first} {'<=' if pair.may_equal else '<'} {pair.second}" for pair in entity.orderings]
    checks += [f"unique({', '.join(names)})" for names in entity.unique_together]
    head: list[str | Span] = [anchor(entity.id), " ", strong(entity.name), ", in ", code(entity.table)]
    if checks:
        head += [", with ", *joined(map(code, checks))]
    return [Paragraph(head), Table(("Field", "Type", "Notes"), rows)]


def data_models(plan: Plan) -> list[Block]:
    blocks = [block for entity in plan.tables() for block in _table(plan, entity)]
    if rows := [(anchor(e.id), strong(e.name), joined(map(code, e.fields))) for e in plan.entities if not e.columns]:
        blocks.append(Table(("ID", "Entity", "Fields"), rows))
    names = {entity.id: entity.name for entity in plan.entities}
    relations: list[Text] = [
        [anchor(r.id), f" {names.get(r.source, r.source)} to {names.get(r.target, r.target)}: {r.kind}"]
        for r in plan.relations
    ]
    if relations:
        blocks.append(bullets(relations))
    return [Heading("Data Models"), *(blocks or [Paragraph("It keeps no data of its own.")])]


def rules(plan: Plan, shown: Sequence[Rule]) -> Bullets:
    entries: list[list[Text]] = []
    for rule in shown:
        entry: list[Text] = [[anchor(rule.id), " ", code(rule.operation), ": ", rule.text]]
        entry += notation.starting_point(rule)
        entry += map(code, example_calls(plan, rule))
        if rule.working:
            entry.append(["Computed from ", code(rule.working)])
        entries.append(entry)
    return Bullets(entries)


def _operation(plan: Plan, operation: Endpoint) -> list[Text]:
    way_in = usage(operation) if plan.interface == "cli" else operation.signature()
    head: list[str | Span] = [anchor(operation.id), " ", code(way_in)]
    if way_in != operation.operation:
        head += [" (", code(operation.operation), ")"]
    inputs = [code(", ".join([notation.typed(each), *notation.limits(each)])) for each in operation.inputs]
    fields = ", ".join(field.name for field in operation.outputs)
    returns = f"{operation.status or ''} {operation.returns}".strip() + (f" {{{fields}}}" if fields else "")
    refusals = dict.fromkeys(notation.refusal(plan, refusal.code) for refusal in operation.errors)
    facts: list[str | Span] = ["For: ", *links(operation.requirements), f" · Access: {_ACCESS[operation.access]}"]
    if refusals:
        facts.append(f" · Refusals: {', '.join(refusals)}")
    source = f" It reads from a third party ({operation.outside_data}), so its examples fix no result."
    return [
        [*head, ": ", operation.summary],
        [
            "Takes ",
            *joined(inputs, "nothing"),
            ". Returns ",
            code(returns),
            ".",
            source if operation.outside_data else "",
        ],
        facts,
    ]


def _refusals(plan: Plan) -> list[Block]:
    causes: dict[tuple[str, str], list[str]] = {}
    for operation in plan.operations():
        for refusal in operation.errors:
            causes.setdefault((notation.refusal(plan, refusal.code), refusal.when), []).append(operation.id)
    rows = [(code(name), when, links(ids)) for (name, when), ids in sorted(causes.items())]
    return [Heading("Refusals", 3), Table(("Refusal", "When", "From"), rows)] if rows else []


def api_design(plan: Plan) -> list[Block]:
    blocks: list[Block] = []
    if plan.operations():
        blocks += [
            Bullets([_operation(plan, operation) for module in modules(plan) for operation in module.operations]),
            *_refusals(plan),
        ]
    if rows := [
        (anchor(e.id), code(e.signature()), e.request or "–", e.response or "–")
        for e in plan.endpoints
        if not e.operation
    ]:
        heads = {"http": ("Endpoint", "Request", "Response"), "cli": ("Command", "Arguments", "Output")}
        blocks.append(Table(("ID", *heads.get(plan.interface, ("Function", "Takes", "Returns"))), rows))
    if own := [rule for rule in plan.rules if not rule.assumed]:
        blocks += [Heading("Your rules", 3), rules(plan, own)]
    if plan.screens:
        screens = [(anchor(s.id), strong(s.name), s.shows, joined(map(code, s.operations))) for s in plan.screens]
        blocks += [Heading("Screens", 3), Table(("ID", "Screen", "Shows", "Calls"), screens)]
    return [Heading("API Design"), *(blocks or [Paragraph("None.")])]


def _cases(plan: Plan) -> list[Block]:
    scenarios: list[list[Text]] = []
    for case in plan.tests:
        if case.steps:
            head: Text = [anchor(case.id), " ", case.title, " (", *links(case.requirements), ")"]
            scenarios.append([head, *context_of(plan, case), *map(code, shown_calls(plan, case))])
    blocks: list[Block] = [Bullets(scenarios)] if scenarios else []
    if rows := [(anchor(c.id), links(c.requirements), c.action, c.expected) for c in plan.tests if not c.steps]:
        blocks.append(Table(("ID", "For", "Action", "Expected"), rows))
    return blocks or [Paragraph("None.")]


def testing(plan: Plan) -> list[Block]:
    return [
        *(Heading("Test Strategy"), Paragraph(plan.test_strategy or "None.")),
        *(Heading("Key Test Cases"), *_cases(plan)),
        *(Heading("Acceptance Criteria"), bullets(plan.acceptance)),
        *(Heading("Recommended Tools"), bullets(plan.test_tools)),
    ]
