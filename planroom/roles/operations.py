"""The Architect's operations: a function for each thing that a requirement asks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import form, steered, steered_length
from planroom.plan.contract import ACCOUNT_EFFECTS, Line, Parameter
from planroom.plan.conventions import usual_names
from planroom.plan.derive.accounts import has_accounts
from planroom.plan.model import Endpoint, Plan, Requirement, Rule
from planroom.plan.names import identifier, record_name, table_name
from planroom.roles import data_model, usage, verbs
from planroom.roles.context import Subject, TurnContext
from planroom.roles.statements import Statement, named_statement, read_statement

_REQUIREMENT_TOKENS, _LEAST_IN_A_SERIES = 90, 3
_NAME = steered("^[a-z][a-z0-9_]*$")


@dataclass
class Proposal:
    requirement: Requirement
    name: str
    statement: Statement


def unserved(plan: Plan) -> list[Requirement]:
    served = plan.in_prose() | {key for each in plan.operations() if not each.origin for key in each.requirements}
    return [requirement for requirement in plan.functional() if requirement.id not in served]


def add_operations(turn: TurnContext, requirements: Sequence[Requirement]) -> dict[str, Statement]:
    """Returns the statements that show their function's inputs, by its name."""
    plan = turn.plan
    if (only := usage.only_function(plan)) and not turn.baseline:
        if designed := plan.operation(only):  # a fault can only be mended in its signature
            designed.returns = ""
        proposals = [Proposal(each, only, Statement()) for each in sorted(requirements, key=lambda r: r.is_rule)]
    else:
        proposals = _designed(turn, requirements)
    # An earlier design goes only now, so that it stands if the model gave no new one.
    forget(plan, {proposal.requirement.id for proposal in proposals})
    proposals = _without_invented_tables(plan, _without_echoes(_without_strays(plan, proposals)))
    if plan.stores_data and proposals:
        with_accounts = has_accounts(plan) or any(each.statement.effect in ACCOUNT_EFFECTS for each in proposals)
        needs = list(dict.fromkeys(each.requirement.text for each in proposals if each.statement.table))
        data_model.add_tables(turn, [each.statement for each in proposals], needs, with_accounts)
    for proposal in proposals:
        siblings = [other for other in proposals if other.requirement is proposal.requirement]
        was_faulted = proposal.requirement.id in turn.notes and len(siblings) == 1 and not proposal.requirement.is_rule
        is_too_plain = was_faulted and proposal.statement.effect in ("list", "read", "update")
        if is_too_plain or data_model.traced_key(plan, proposal.statement):
            proposal.statement.effect = "custom"
        elif not was_faulted and _filters_by_nothing(plan, proposal.statement):
            proposal.statement.effect = "list"
        _move_guard_to_its_write(plan, proposal)
        _move_rule_to_its_function(plan, proposal)
        _adopt(plan, proposal)
    ruled = {each.name for each in proposals if each.requirement.is_rule}  # a rule may need an input of its own
    return {each.name: each.statement for each in proposals if each.name not in ruled}


def _designed(turn: TurnContext, requirements: Sequence[Requirement]) -> list[Proposal]:
    actions = verbs.quoted_actions(turn, requirements)
    proposals = _propose(turn, requirements, actions)
    if tables := _tables_if_one_is_shared(proposals):
        proposals = _propose(turn, requirements, actions, tables) or proposals
    _trust_standard_names(turn.plan, proposals)
    if turn.plan.stores_data:
        for requirement in requirements:
            own = [each for each in proposals if each.requirement is requirement]
            proposals += _rest_of_a_series(own, actions.get(requirement.id, []))
    return proposals


def _rest_of_a_series(own: Sequence[Proposal], effects: Sequence[str]) -> list[Proposal]:
    """Three or more standard verbs share one object, so code adds those that the model left out."""
    tables = {each.statement.table for each in own}
    if len(effects) < _LEAST_IN_A_SERIES or len(tables) != 1 or not (table := tables.pop()):
        return []
    done = {"read" if each.statement.effect == "list" else each.statement.effect for each in own}
    lacking = [words[0] for effect, words in usual_names().verbs.items() if effect in effects and effect not in done]
    names = [f"{verb}_{record_name(table)}" for verb in lacking]
    return [Proposal(own[0].requirement, name, made) for name in names if (made := named_statement(name, table))]


def _tables_if_one_is_shared(proposals: Sequence[Proposal]) -> list[str]:
    """If add_book inserts where add_shelf does, it lacks a table. Returns the tables that the names call for."""
    creates = [each for each in proposals if each.statement.effect == "create" and not each.requirement.is_rule]
    named = {each.name: table_name(each.name.rpartition("_")[2]) for each in creates if "_" in each.name}
    own = {each.statement.table for each in creates if named.get(each.name) == each.statement.table}
    used = dict.fromkeys(each.statement.table for each in creates)
    lacking = [
        named[e.name] for e in creates if e.statement.table in own and named.get(e.name, e.statement.table) not in used
    ]
    return list(dict.fromkeys([*used, *lacking])) if lacking else []


def _propose(
    turn: TurnContext, requirements: Sequence[Requirement], actions: Mapping[str, list[str]], tables: Sequence[str] = ()
) -> list[Proposal]:
    plan = turn.plan
    requirements = sorted(requirements, key=lambda requirement: requirement.is_rule)
    function = form("Function", verb=(Line, ""), name=_NAME)
    if plan.stores_data:
        function = form("Function", name=_NAME, sql=(Line, ""))
    subjects = []
    for requirement in requirements:
        least, most = len(actions.get(requirement.id, ())) or 1, 1 if requirement.is_rule else verbs.MOST_ACTIONS
        listed = steered_length(function, least, most)
        subjects.append(Subject(requirement.id, requirement.text, listed, turn.notes.get(requirement.id, "")))
    names = [operation.operation for operation in plan.operations() if operation.requirements]
    names += [name for name in usage.given_commands(plan) if name not in names]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        known = [f"Functions so far: {', '.join(names)}" if names else "", ""]
        step = "architect/statements" if plan.stores_data else "architect/functions"
        return turn.prompt(
            step, briefing.tables(plan.tables()), known, topic=" ".join(batch), subjects=batch, tables=tables
        )

    answers = turn.each("functions", subjects, prompt, _REQUIREMENT_TOKENS)
    by_id = {requirement.id: requirement for requirement in requirements}
    proposals = []
    for key, functions in answers.items():
        for each in functions if plan.stores_data else _one_for_each_verb(plan, functions, by_id[key]):
            name = identifier(each.name, "run")
            statement = _statement(plan, name, each) if plan.stores_data else Statement()
            if statement.effect in ACCOUNT_EFFECTS:  # its name shows what the convention makes it do
                name = usual_names().functions[statement.effect][0]
            elif statement.effect == "read" and name.endswith(f"_{statement.table}"):  # it reads only one
                name = name.removesuffix(statement.table) + record_name(statement.table)
            proposals.append(Proposal(by_id[key], name, statement))
    return proposals


def _one_for_each_verb(plan: Plan, functions: Sequence[Any], requirement: Requirement) -> list[Any]:
    """A small model adds synonyms, helpers and options. Those quote no verb of the user's, or a rule's verb."""
    rules = " ".join(r.text for r in plan.functional() if r.is_rule and r.asks == requirement.asks).casefold()
    own_words = " ".join(ask.text for ask in plan.asks if ask.id in requirement.asks) or requirement.text
    by_verb: dict[str, Any] = {}
    for function in functions:
        verb = function.verb.casefold()
        if verb in own_words.casefold() and not (verb and by_verb and verb in rules):
            by_verb.setdefault(verb or function.name, function)
    return list(by_verb.values() or functions[:1])


def _trust_standard_names(plan: Plan, proposals: Sequence[Proposal]) -> None:
    """A standard name outweighs a sketch that names no table, and a filter invented for the R of CRUD."""
    tables = [*(each.statement.table for each in proposals), *(e.table for e in plan.tables() if not e.origin)]
    for proposal in proposals:
        sketch = proposal.statement
        if sketch.effect != "custom" or proposal.requirement.is_rule:
            continue
        siblings = [each.statement for each in proposals if each.requirement is proposal.requirement]
        is_managed = any(each.table == sketch.table and each.effect in ("update", "delete") for each in siblings)
        if not sketch.table:
            named = (named_statement(proposal.name, table) for table in tables if table)
            proposal.statement = next(filter(None, named), sketch)
        elif is_managed and not (sketch.changes_data or sketch.computed):
            proposal.statement = named_statement(proposal.name, sketch.table) or sketch


def _without_strays(plan: Plan, proposals: list[Proposal]) -> list[Proposal]:
    """A function that has a requirement to itself does not also belong among another's.

    Asked about one requirement, a small model may recite every function so far.
    """
    features = {requirement.id for requirement in plan.functional() if not requirement.is_rule}
    links = [(key, each.operation) for each in plan.operations() if not each.origin for key in each.requirements]
    links += [(each.requirement.id, each.name) for each in proposals]
    sizes = Counter(key for key, _ in links)
    sole = {name for key, name in links if sizes[key] == 1 and key in features}
    with_own = {each.requirement.id for each in proposals if each.name not in sole}
    return [each for each in proposals if each.name not in sole or each.requirement.id not in with_own]


def _without_echoes(proposals: list[Proposal]) -> list[Proposal]:
    """A create returns its record, so its requirement needs no second function to fetch what was just made."""
    made = {(each.requirement.id, each.statement.table) for each in proposals if each.statement.returns_made}
    return [
        each
        for each in proposals
        if each.statement.effect != "custom"
        or each.statement.changes_data
        or (each.requirement.id, each.statement.table) not in made
    ]


def _statement(plan: Plan, name: str, function: Any) -> Statement:
    # No SQL can describe a stream, so one that is named again stays a stream, whatever was sketched for it.
    earlier = plan.operation(name)
    statement = Statement("notify") if earlier and earlier.effect == "notify" else read_statement(name, function.sql)
    if statement.effect == "notify" and plan.interface != "http":
        statement.effect = "custom"
    return statement


def _without_invented_tables(plan: Plan, proposals: list[Proposal]) -> list[Proposal]:
    """A table that is only read, and that no record points to, is really a result to compute."""
    inserts = [proposal.statement for proposal in proposals if proposal.statement.inserts]
    if plan.codebase or not (inserts or plan.tables()):
        return proposals
    keys = {name for statement in inserts for name in statement.columns}
    changed = {proposal.statement.table for proposal in proposals if proposal.statement.changes_data}
    streamed = {proposal.requirement.id for proposal in proposals if proposal.statement.effect == "notify"}
    kept = []
    for proposal in proposals:
        table = proposal.statement.table
        if not table or table in changed or f"{record_name(table)}_id" in keys or data_model.entity_for(plan, table):
            kept.append(proposal)
        elif proposal.requirement.id not in streamed:  # the stream is that result already
            is_push = plan.interface == "http" and proposal.name.partition("_")[0] in usual_names().push_verbs
            kept.append(Proposal(proposal.requirement, proposal.name, Statement("notify" if is_push else "custom")))
    return kept


def _filters_by_nothing(plan: Plan, statement: Statement) -> bool:
    """A query that takes no input, and tests only columns that do not exist, is a plain list."""
    entity = data_model.entity_for(plan, statement.table)
    if not entity or not statement.whole_rows or statement.inputs or not statement.columns:
        return False
    return not any(data_model.column_for(entity, name) for name in statement.columns)


def _move_rule_to_its_function(plan: Plan, proposal: Proposal) -> None:
    """Where nothing is stored, a rule can only say how one of the functions behaves. The latest is the likeliest."""
    if proposal.requirement.is_rule and not plan.stores_data and not plan.operation(proposal.name):
        served = [operation.operation for operation in plan.operations() if operation.requirements]
        proposal.name = served[-1] if served else proposal.name


def _move_guard_to_its_write(plan: Plan, proposal: Proposal) -> None:
    """A new query that tests a rule would be an operation that nobody calls. The rule belongs to the create."""
    statement = proposal.statement
    is_guard = proposal.requirement.is_rule and statement.inputs and not statement.changes_data
    entity = data_model.entity_for(plan, statement.table)
    if is_guard and entity and not plan.operation(proposal.name) and (create := plan.with_effect("create", entity)):
        proposal.name, proposal.statement = create.operation, Statement("create", statement.table)


def _twin(plan: Plan, proposal: Proposal, entity_id: str | None) -> Endpoint | None:
    """The operation that already does this: one of the same name, or of the same standard effect."""
    effect = proposal.statement.effect
    if same_name := plan.operation(proposal.name):
        return same_name
    for operation in plan.operations():
        is_global = effect in (*ACCOUNT_EFFECTS, "notify")
        if effect != "custom" and operation.effect == effect and (is_global or operation.entity == entity_id):
            return operation
    return None


def _adopt(plan: Plan, proposal: Proposal) -> None:
    requirement, statement = proposal.requirement, proposal.statement
    entity = data_model.entity_for(plan, statement.table) if statement.table else None
    entity_id = entity.id if entity else None
    if statement.effect == "create" and statement.table in usual_names().account_tables and has_accounts(plan):
        statement.effect = "register"
    filters = [column for name in statement.given if entity and (column := data_model.column_for(entity, name))]
    # A rule about what is shown is more than a plain read.
    is_inexact = len(filters) < len(statement.given)
    if (statement.effect == "list" and is_inexact) or (requirement.is_rule and statement.effect in ("list", "read")):
        statement.effect = "custom"
    operation = _twin(plan, proposal, entity_id) or plan.add(Endpoint, name=proposal.name, operation=proposal.name)
    if not operation.requirements:  # new, or being designed again
        operation.effect, operation.entity, operation.inputs, operation.returns = statement.effect, entity_id, [], ""
        operation.changes_data, operation.creates = (
            statement.changes_data,
            statement.inserts and statement.effect == "custom",
        )
        operation.outputs, operation.how = [], ""
        is_custom, name = operation.effect == "custom", operation.operation
        plan.drop({r.id for r in plan.rules if r.operation == name and (r.edge_case or (r.assumed and not is_custom))})
    if operation.effect == "list":
        operation.inputs += [Parameter(name=column.name, type=column.type) for column in filters]
    if operation.origin:  # until now, only another operation needed it
        operation.origin, operation.requirements = "", []
    if requirement.id not in operation.requirements:
        operation.requirements.append(requirement.id)
    if requirement.is_rule:
        if operation.effect in ("list", "read", "custom"):  # its signature has to allow for the rule
            operation.effect, operation.returns = "custom", ""
        plan.add(
            Rule, text=requirement.text, operation=operation.operation, requirements=[requirement.id], assumed=False
        )


def forget(plan: Plan, requirement_ids: set[str]) -> None:
    """Unlinks requirements, so that they are designed again. An operation that is named again keeps its ID."""
    for operation in plan.operations():
        if not operation.origin:
            operation.requirements = [key for key in operation.requirements if key not in requirement_ids]
    orphans = {operation.operation for operation in plan.operations() if not operation.requirements}
    # An assumed rule stays until it is restated, and so keeps its ID. That lets the routing see a fault that lasts.
    stale = [
        r for r in plan.rules if not r.assumed and (r.operation in orphans or requirement_ids & set(r.requirements))
    ]
    plan.drop({rule.id for rule in stale} | {s.id for s in plan.snippets if s.operation in orphans})


def reworded(before: Plan, after: Plan) -> set[str]:
    old = {requirement.id: requirement.text for requirement in before.requirements}
    return {r.id for r in after.functional() if old.get(r.id, r.text) != r.text}
