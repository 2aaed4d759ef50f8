"""Each old operation, with its rules, as one that is written out in the spec."""

from planroom.runs.migration import old
from planroom.runs.migration.fields import python_name, value_of
from planroom.runs.migration.records import Records
from planroom.runs.migration.shorthands import events
from planroom.spec.contract import ANYONE, OWNER, USER, Effect, Endpoint, Parameter, Refusal, Via
from planroom.spec.functions import path_inputs

UNDECIDED = "_undecided"  # the result of an operation that an unfinished run had only named
_PRINTED_AS_TEXT = ("str", "path", "date", "datetime", "redirect")  # every result was printed as JSON


def via_of(plan: old.Plan, operation: old.Endpoint) -> Via:
    if operation.method:
        return "http"
    return "command" if plan.interface == "cli" else "function"


def _effect(operation: old.Endpoint, records: Records) -> Effect:
    if operation.effect == "" or operation.effect == "notify" or operation.entity not in records.tables:
        return "custom"
    return operation.effect


def input_of(given: old.Parameter, operation: old.Endpoint, records: Records) -> Parameter:
    target, table = records.tables.get(given.references), records.tables.get(operation.entity)
    is_of_a_column = (
        _effect(operation, records) != "custom" and table and any(c.name == given.name for c in table.columns)
    )
    parameter = Parameter(**value_of(given, is_key=bool(target and is_of_a_column)))
    parameter.required = given.required and parameter.default is None
    parameter.nullable = not parameter.required and parameter.default is None
    if target:
        parameter.references = target.id
        codes = (each.name for each in target.columns if each.unique or each.filled_by == "random")
        if not is_of_a_column and given.name in codes and not given.name.endswith("_id"):
            parameter.key_column = parameter.name
    return parameter


def _inputs(operation: old.Endpoint, via: Via, records: Records) -> list[Parameter]:
    inputs = [input_of(each, operation, records) for each in operation.inputs]
    if via == "command":
        return [each.model_copy(update={"place": "option"}) for each in inputs]
    if via == "function":
        return sorted(inputs, key=lambda each: not each.required)
    # A route that was edited to /tasks/{id} has given its key another name.
    in_path = path_inputs(operation.name)
    unknown = [name for name in in_path if all(name != each.name for each in operation.inputs)]
    keys = [new for new, was in zip(inputs, operation.inputs, strict=True) if was.place == "path" or was.references]
    for key, name in zip((each for each in keys if each.wire_name not in in_path), unknown, strict=False):
        key.alias = name
    return inputs


def _names_an_owned_record(operation: old.Endpoint, records: Records) -> bool:
    for table in filter(None, (records.tables.get(each.references) for each in operation.inputs)):
        is_subject = table.id == operation.entity and operation.access == "owner"
        if is_subject or (table.visibility == "owner" and table is not records.users):
            return True
    return False


def _who(operation: old.Endpoint, records: Records) -> str:
    if operation.access == "public":
        return ANYONE
    if _effect(operation, records) == "custom":
        return OWNER if _names_an_owned_record(operation, records) else USER
    return OWNER if operation.access == "owner" else USER


def _remarks(operation: old.Endpoint, records: Records) -> list[str]:
    """What was kept in fields of its own, and is now for the docstring to say."""
    found, table = [operation.how], records.names.get(operation.entity)
    if operation.outside_data:
        found.append(f"It reads from a third party: {operation.outside_data}")
    if table and _effect(operation, records) == "custom":
        if operation.creates:
            found.append(f"It saves a new {table}.")
        elif operation.access == "owner" and _who(operation, records) == USER:
            found.append(f"It works only on the caller's own {table} records.")
    return [text for text in found if text]


def _write_docstring(plan: old.Plan, was: old.Endpoint, rules: list[old.Rule], records: Records, new: Endpoint) -> None:
    paragraphs = [was.summary]
    for rule in rules:
        if rule.steps and (refusal := rule.steps[-1].error):
            new.errors.append(Refusal(code=refusal, when=rule.sentence()))
        elif rule.text != was.summary:
            paragraphs.append(rule.sentence())
        if rule.assumed:
            new.assumed.append(rule.sentence())
    if new.returns == UNDECIDED:
        paragraphs.append("Its inputs and its result have yet to be designed.")
    elif new.returns == "any":
        paragraphs.append(f"It returns {was.returns}.")
    for field in plan.edited(was, "request", "response"):
        new.assumed.append(f"The signature agrees with the {field} that was written: {getattr(was, field)}")
    new.summary = "\n\n".join(filter(None, [*paragraphs, *_remarks(was, records)]))


def written_out(plan: old.Plan, operation: old.Endpoint, rules: list[old.Rule], records: Records) -> Endpoint:
    via, effect = via_of(plan, operation), _effect(operation, records)
    found = Endpoint(id=operation.id, operation=python_name(operation.operation), via=via, effect=effect)
    found.method, found.name, found.status = (
        operation.method,
        operation.name,
        operation.status if via == "http" else None,
    )
    found.entity = operation.entity if effect != "custom" else None
    found.inputs, found.who = _inputs(operation, via, records), [_who(operation, records)]
    if effect == "login":
        found.returns = "LoginToken" if "Token" in records.names.values() else "Token"
    elif not operation.returns:
        found.returns, found.status = UNDECIDED, 200 if via == "http" else None
    elif not events(operation, records):
        found.returns = records.result_type(operation)
    found.prints_json = via == "command" and found.returns in _PRINTED_AS_TEXT
    _write_docstring(plan, operation, rules, records, found)
    return found


def add_unimplied_refusals(plan: old.Plan, was: old.Endpoint, operation: Endpoint, compiled: Endpoint) -> None:
    """Those that the spec would not imply, and those that a user wrote."""
    codes, said = {each.code for each in compiled.errors}, {(each.code, each.when) for each in compiled.errors}
    for refusal in was.errors:
        if refusal.code not in codes or (plan.edited(was, "errors") and (refusal.code, refusal.when) not in said):
            operation.errors.append(Refusal(code=refusal.code, when=refusal.when))
