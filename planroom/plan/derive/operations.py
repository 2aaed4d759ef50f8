"""Each operation's inputs, output, access and refusals, and the operations that others cannot do without."""

from planroom.plan.contract import ACCOUNT_EFFECTS, Access, Column, Effect, ErrorCode, Parameter, Refusal, Value
from planroom.plan.conventions import is_code, phrase
from planroom.plan.datatypes import NOTHING, split_type
from planroom.plan.derive import accounts
from planroom.plan.derive.entities import parents
from planroom.plan.derive.sync import Fields, assign, sync
from planroom.plan.model import Endpoint, Entity, Plan, Rule
from planroom.plan.names import record_name

SHORTEST_PASSWORD = 8
DAY, TODAY = "day", "today"
PAGING = (
    Parameter(name="limit", type="int", required=False, default=50, minimum=1, maximum=200),
    Parameter(name="offset", type="int", required=False, default=0, minimum=0),
)
_TOKEN = [Value(name="token", type="str"), Value(name="expires_at", type="datetime")]
_NAMES: dict[Effect, str] = {
    "create": "create_{record}",
    "list": "list_{table}",
    "read": "get_{record}",
    "register": "register",
    "login": "log_in",
}


def drop_unasked(plan: Plan) -> None:
    """Drops the operations that serve no requirement, and then the rules, screens and tables that only they used."""
    asked = {requirement.id for requirement in plan.requirements}
    for operation in plan.operations():
        operation.requirements = [key for key in operation.requirements if key in asked]
    plan.drop({operation.id for operation in plan.operations() if not operation.requirements and not operation.origin})
    names = {operation.operation for operation in plan.operations()}
    plan.drop({r.id for r in plan.rules if r.operation not in names or asked.isdisjoint(r.requirements)})
    for screen in plan.screens:
        screen.operations = [name for name in screen.operations if name in names]
    plan.drop({screen.id for screen in plan.screens if not screen.operations})
    written = [operation for operation in plan.operations() if not operation.origin]
    if not any(operation.effect in ACCOUNT_EFFECTS for operation in written):
        plan.drop({operation.id for operation in plan.endpoints if operation.effect in ACCOUNT_EFFECTS})
    used = {operation.entity for operation in written}
    if users := accounts.account_entity(plan):
        used.add(users.id)
    for _ in plan.tables():
        keys = {c.references for e in plan.tables() if e.id in used for c in e.columns if c.filled_by != "caller"}
        if keys <= used:
            break
        used |= keys
    # Tables that format 1 described stay for as long as its tasks do.
    if not plan.in_prose():
        plan.drop({entity.id for entity in plan.tables() if entity.id not in used and not entity.origin})


class _Needs:
    """The standard operations that the written ones cannot do without, by origin."""

    def __init__(self, plan: Plan, written: list[Endpoint]) -> None:
        self._plan, self._users = plan, accounts.account_entity(plan)
        self._present = {(operation.effect, operation.entity) for operation in written}
        self._present |= {("create", operation.entity) for operation in written if operation.creates}
        self._taken = {operation.operation for operation in written}
        self.wanted: dict[str, Fields] = {}

    def _need(self, effect: Effect, entity: Entity, cause: Endpoint) -> None:
        if (effect, entity.id) in self._present or (entity is self._users and effect not in ACCOUNT_EFFECTS):
            return
        self._present.add((effect, entity.id))
        name = _NAMES[effect].format(record=record_name(entity.table), table=entity.table)
        self.wanted[f"{effect} {entity.id}"] = {
            "operation": f"{name}_record" if name in self._taken else name,
            "name": name,
            "effect": effect,
            "entity": entity.id,
            "requirements": cause.requirements[:1],
        }
        if effect == "create":
            self._need_parents(entity, cause)

    def _need_parents(self, entity: Entity, cause: Endpoint) -> None:
        for parent in parents(self._plan, entity):
            self._need("create", parent, cause)
            self._need("list", parent, cause)

    def add_those_of(self, operation: Endpoint, entity: Entity) -> None:
        """A record must be created before it is used, and found before it is named. Logging in needs an account."""
        if operation.effect in ACCOUNT_EFFECTS:
            self._need("register", entity, operation)
            self._need("login", entity, operation)
            return
        self._need("create", entity, operation)
        if operation.effect == "create" or operation.creates:
            self._need_parents(entity, operation)
        if operation.effect in ("read", "update", "delete"):
            self._need("list", entity, operation)
        if operation.effect == "update":
            self._need("read", entity, operation)


def add_needed(plan: Plan) -> None:
    written = [operation for operation in plan.operations() if not operation.origin]
    needs = _Needs(plan, written)
    for operation in written:
        entity = plan.entity(operation.entity)
        if entity and entity.columns and not plan.codebase:  # existing code may well have what a change needs
            needs.add_those_of(operation, entity)
    sync(plan, Endpoint, needs.wanted)


def complete(plan: Plan) -> None:
    has_accounts, rules = accounts.has_accounts(plan), plan.rules_by_operation()
    for operation in plan.operations():
        entity = plan.entity(operation.entity)
        if operation.effect == "custom":
            _link_custom(plan, operation, entity)
        elif operation.effect == "notify":
            _complete_notify(plan, operation)
        elif entity and entity.columns:
            inputs, returns = _standard_signature(operation, entity)
            outputs = _TOKEN if operation.effect == "login" else public_fields(entity)
            assign(plan, operation, inputs=inputs, returns=returns, outputs=[] if returns == NOTHING else outputs)
            assign(plan, operation, summary=phrase(plan, f"summary.{operation.effect}", entity=entity.name))
            if operation.effect == "list" and (moment := day_column(entity)):
                by_day = phrase(plan, "summary.day", day=DAY, column=moment.name)
                assign(plan, operation, summary=f"{operation.summary} {by_day}")
            operation.changes_data = operation.effect not in ("list", "read")
        assign(plan, operation, access=_access(operation, entity) if has_accounts else "public")
        assign(plan, operation, errors=_refusals(plan, operation, entity, rules[operation.operation]))


def public_fields(entity: Entity) -> list[Value]:
    shared = set(Value.model_fields) - {"default"}
    return [Value(**column.model_dump(include=shared)) for column in entity.columns if not column.secret]


def _parameter(column: Column, **changes: object) -> Parameter:
    fields = column.model_dump(include=set(Value.model_fields))
    return Parameter.model_validate(fields | {"required": column.required and column.default is None} | changes)


def day_column(entity: Entity) -> Column | None:
    """The moment by whose day a list can be filtered, since nobody searches for an exact one."""
    moments = [column for column in entity.columns if column.type == "datetime" and column.filled_by == "input"]
    return moments[0] if moments and not entity.column(DAY) else None


def _filters(operation: Endpoint, entity: Entity) -> list[Parameter]:
    """A list can be narrowed by what its design named, and by each key, state and day."""
    named = {parameter.name for parameter in operation.inputs}
    filters = []
    for column in entity.columns:
        is_usual = column.references or column.values or column.type in ("bool", "date")
        if column is day_column(entity):
            filters.append(Parameter(name=DAY, type="date", required=False))
        elif column.name in named or (is_usual and column.filled_by in ("input", "default")):
            filters.append(_parameter(column, required=False, default=None))
    return filters


def _standard_signature(operation: Endpoint, entity: Entity) -> tuple[list[Parameter], str]:
    given = [column for column in entity.columns if column.filled_by == "input"]
    key = Parameter(name=f"{record_name(entity.table)}_id", type="int", references=entity.id)
    match operation.effect:
        case "create":
            return [_parameter(column) for column in given], entity.name
        case "list":
            paging = [parameter.model_copy() for parameter in PAGING if not entity.column(parameter.name)]
            return [*_filters(operation, entity), *paging], f"list[{entity.name}]"
        case "read":
            return [key], entity.name
        case "update":
            # A flag, a text or a grade that starts at its default is there to be changed later.
            defaults = [column for column in entity.columns if column.filled_by == "default"]
            states = [c for c in defaults if c.type in ("str", "bool") or c.maximum is not None]
            changes = [_parameter(c, required=False, default=None) for c in given + states if c.name != key.name]
            return [key, *changes], entity.name
        case "delete":
            return [key], NOTHING
        case "register":
            password = Parameter(name="password", type="str", min_length=SHORTEST_PASSWORD)
            return [*map(_parameter, given), password], entity.name
        case "login":
            return [_parameter(accounts.login_column(entity)), Parameter(name="password", type="str")], "Token"
    return [], NOTHING


def event_name(entity: Entity, effect: str) -> str:
    return f"{record_name(entity.table)}.{effect}d"


def _complete_notify(plan: Plan, operation: Endpoint) -> None:
    events = []
    for other in plan.operations():
        entity = plan.entity(other.entity)
        if entity and other.effect in ("create", "update", "delete"):
            events.append(event_name(entity, other.effect))
        elif entity and other.effect == "custom" and other.changes_data:
            events.append(event_name(entity, "update"))
    outputs = [Value(name="event", type="str", values=list(dict.fromkeys(events))), Value(name="id", type="int")]
    assign(plan, operation, inputs=[], returns="stream[Event]", outputs=outputs, summary=phrase(plan, "summary.notify"))


def _names_a_record(operation: Endpoint, column: Column) -> bool:
    is_new_value = operation.creates and column.filled_by == "input"
    return column.filled_by == "id" or (is_code(column) and not is_new_value)


def _link_custom(plan: Plan, operation: Endpoint, entity: Entity | None) -> None:
    """Ties inputs to the records that they name, and a returned record to its fields."""
    by_key = {f"{name}_id": each for each in plan.tables() for name in (each.table, record_name(each.table))}
    for parameter in operation.inputs:
        column = entity.column(parameter.name) if entity else None
        if parameter.name in by_key:
            parameter.references, parameter.type = by_key[parameter.name].id, "int"
        elif entity and column and _names_a_record(operation, column):
            parameter.references, parameter.type = entity.id, column.type
        elif not plan.entity(parameter.references):
            parameter.references = None
    returned = split_type(operation.returns)[1]
    if record := next((table for table in plan.tables() if table.name == returned), None):
        assign(plan, operation, outputs=public_fields(record))


def _access(operation: Endpoint, entity: Entity | None) -> Access:
    if operation.effect in ("register", "login"):
        return "public"
    if not entity or operation.effect in ("create", "logout"):
        return "user"
    if operation.changes_data or entity.visibility == "owner":
        return "owner"
    return "user" if entity.visibility == "users" else "public"


def guarded_keys(plan: Plan, operation: Endpoint) -> list[Parameter]:
    """The inputs that must name a record of the caller's own."""
    guarded = []
    for parameter in operation.inputs if operation.access != "public" else []:
        target = plan.entity(parameter.references)
        if not target:
            continue
        is_subject = target.id == operation.entity and operation.access == "owner"
        if is_subject or (target.visibility == "owner" and target is not accounts.account_entity(plan)):
            guarded.append(parameter)
    return guarded


def unique_inputs(operation: Endpoint, entity: Entity | None) -> list[str]:
    if not entity or operation.effect not in ("create", "update", "register"):
        return []
    together = {name for names in entity.unique_together for name in names}
    unique = together | {column.name for column in entity.columns if column.unique}
    return [parameter.name for parameter in operation.inputs if parameter.name in unique]


def _refusals(plan: Plan, operation: Endpoint, entity: Entity | None, rules: list[Rule]) -> list[Refusal]:
    found: list[tuple[ErrorCode, str]] = []
    if operation.inputs:
        found.append(("invalid", phrase(plan, "refusal.invalid")))
    if operation.access != "public":
        found.append(("unauthenticated", phrase(plan, "refusal.unauthenticated")))
    if operation.effect == "login":
        found.append(("unauthenticated", phrase(plan, "refusal.wrong_password")))
    if guarded_keys(plan, operation):
        found.append(("forbidden", phrase(plan, "refusal.forbidden")))
    for parameter in operation.inputs:
        if target := plan.entity(parameter.references):
            found.append(("not_found", phrase(plan, "refusal.not_found", entity=target.name)))
    if entity and (unique := unique_inputs(operation, entity)):
        found.append(("conflict", phrase(plan, "refusal.conflict", entity=entity.name, fields=", ".join(unique))))
    for rule in rules:
        if rule.steps and (code := rule.steps[-1].error):
            found.append((code, f"{rule.id}: {rule.text}"))
    return [Refusal(code=code, when=when) for code, when in dict.fromkeys(found)]
