"""The Architect's tables: asks for those that the operations' statements need, and mends what models get wrong."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import steered, steered_length
from planroom.plan.contract import Column
from planroom.plan.conventions import usual_names
from planroom.plan.derive.accounts import ID_COLUMN
from planroom.plan.model import Entity, Plan
from planroom.plan.names import class_name, identifier, record_name, table_name
from planroom.roles.context import Subject, TurnContext
from planroom.roles.ddl import Table, read_table
from planroom.roles.statements import Statement

_TABLE_TOKENS, _USUAL_FIELDS = 130, 3
_COLUMN = steered('^[a-z][a-z0-9_]* (TEXT|INTEGER|REAL|BOOLEAN|DATE|DATETIME)( [^"\\\\\\n]+)?$')
_PROSE_TYPES = {"int": "int", "integer": "int", "float": "float", "bool": "bool", "boolean": "bool"}


def entity_for(plan: Plan, table: str) -> Entity | None:
    """An entity from format 1 has only a name."""
    return next((e for e in plan.entities if table == (e.table or table_name(e.name)) and not e.origin), None)


def add_tables(turn: TurnContext, statements: Sequence[Statement], needs: Sequence[str], has_accounts: bool) -> None:
    """`needs` are the requirements that the statements serve."""
    plan = turn.plan
    named: dict[str, list[str]] = {}
    for statement in statements:
        if statement.table:
            known = named.setdefault(statement.table, [])
            known += [name for name in statement.columns if name not in known]
    wanted = {name: columns for name, columns in named.items() if _lacks(entity_for(plan, name), columns)}
    edited = {each.table for each in statements if each.effect == "update" and not entity_for(plan, each.table)}
    written = _ask(turn, wanted, needs, edited)
    for name in wanted:
        if not entity_for(plan, name):
            plan.add(Entity, name=class_name(record_name(name)), table=name)
    if has_accounts and not any(entity_for(plan, name) for name in usual_names().account_tables):
        plan.add(Entity, name="User", table="users", columns=[ID_COLUMN.model_copy()])
    for name in wanted:
        own = [statement for statement in statements if statement.table == name]
        if entity := entity_for(plan, name):
            _fill(plan, entity, written.get(name, Table(name)), own)


def column_for(entity: Entity, name: str) -> Column | None:
    """The column that a statement means, though a key may since have become a name, or a name a key."""
    return entity.column(name) or entity.column(_as_name(name)) or entity.column(_as_key(name))


def traced_key(plan: Plan, statement: Statement) -> Column | None:
    """A new row that only points to a record, such as a visit or a like, is the trace of an action on that record."""
    entity = entity_for(plan, statement.table)
    own = [name for name in statement.given if name not in usual_names().owner_columns]
    column = column_for(entity, own[0]) if entity and statement.inserts and len(own) == 1 else None
    return column if column and column.references else None


def _lacks(entity: Entity | None, columns: Sequence[str]) -> bool:
    if not entity or not entity.columns:
        return True
    implied = {*usual_names().owner_columns, *usual_names().password_columns}
    return any(not (column_for(entity, name) or name in implied) for name in columns)


def _ask(
    turn: TurnContext, wanted: dict[str, list[str]], needs: Sequence[str], edited: Collection[str]
) -> dict[str, Table]:
    """Asked column by column. Given a whole CREATE TABLE to write, a small model adds tables until it is stopped."""
    subjects = []
    for name, columns in wanted.items():
        # Left to itself, a model gives a record that people edit only the two fields of its first sketch.
        least = len(columns) + _USUAL_FIELDS if name in edited else 1
        lines = steered_length(_COLUMN, least, len(columns) + turn.profile.extra_columns)
        subjects.append(Subject(name, name, lines, ", ".join(columns)))

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        listing = [f"{name} ({subject.note})" if subject.note else name for name, subject in batch.items()]
        requirements = [briefing.block("Requirements:", (f"- {text}" for text in needs)), ""]
        known = briefing.tables(turn.plan.tables())
        return turn.prompt(
            "architect/tables",
            requirements,
            briefing.samples(turn.plan),
            known,
            topic=" ".join(listing),
            tables=listing,
        )

    return {
        name: read_table(name, lines) for name, lines in turn.each("columns", subjects, prompt, _TABLE_TOKENS).items()
    }


def _as_name(key: str) -> str:
    return f"{key.removesuffix('_id')}_name" if key.endswith("_id") else key


def _as_key(name: str) -> str:
    ending = next((each for each in ("_id", *usual_names().key_endings) if name.endswith(each)), "")
    return f"{name.removesuffix(ending)}_id"


def _prose_columns(entity: Entity) -> list[Column]:
    """The "name: type" fields of a format 1 entity."""
    pairs = [field.partition(":") for field in entity.fields]
    return [
        Column(name=identifier(name, "value"), type=_PROSE_TYPES.get(kind.strip().lower(), "str"), required=False)
        for name, _, kind in pairs
    ]


def _fill(plan: Plan, entity: Entity, table: Table, statements: Sequence[Statement]) -> None:
    """Adds the columns that the entity lacks. Those that it has stay as they are."""
    given = {
        name
        for statement in statements
        if statement.inserts or statement.effect == "update"
        for name in statement.given
    }
    has_insert = any(statement.inserts and statement.given for statement in statements)
    is_edited = any(statement.effect == "update" for statement in statements)
    computed = {name for each in statements for name in each.computed} - given  # a stored total goes stale
    is_fixed = bool(statements) and all(each.effect == "create" or each.whole_rows for each in statements)
    columns = dict(table.columns)
    for name in given - columns.keys():
        columns[name] = Column(name=name, type="str")
    earlier = [] if entity.columns else _prose_columns(entity)
    entity.table = table.name
    entity.columns = entity.columns or [ID_COLUMN.model_copy()]
    renamed = {}
    for name in [*table.columns, *sorted(given - table.columns.keys())]:
        column = columns[name]
        if column.filled_by == "id" or name in ("id", f"{record_name(table.name)}_id", *computed):
            continue
        if (column.values or column.type == "bool") and column.default is not None and name not in given and is_fixed:
            continue  # a state that nothing can change
        _resolve_key(plan, entity, column, table.keys.get(name))
        _type_by_name(column)
        _choose_filling(column, is_given=name in given, has_insert=has_insert, is_edited=is_edited)
        renamed[name] = column.name
        is_owner = name in usual_names().owner_columns and any(c.filled_by == "caller" for c in entity.columns)
        if not entity.column(column.name) and not is_owner:
            entity.columns.append(column)
    _require_both_ends([column for name, column in columns.items() if name in given])
    for column in earlier:
        if not entity.column(column.name):
            entity.columns.append(column)
    entity.orderings += [pair for pair in table.orderings if pair not in entity.orderings]
    for names in table.unique_together:
        if all(name in renamed for name in names):
            entity.unique_together.append([renamed[name] for name in names])


def _require_both_ends(given: Sequence[Column]) -> None:
    """Two dates that are saved together, and are both left optional, are a range whose NOT NULL was forgotten."""
    dates = [column for column in given if column.type in ("date", "datetime") and column.filled_by == "input"]
    if len(dates) == 2 and not any(column.required for column in dates):
        dates[0].required = dates[1].required = True


def _resolve_key(plan: Plan, entity: Entity, column: Column, target: str | None) -> None:
    """A key to a table that no operation needs becomes a name, so that nobody has to manage that table."""
    implied = table_name(_as_key(column.name).removesuffix("_id"))
    parent = entity_for(plan, target or implied) or entity_for(plan, implied)
    if parent is entity and not column.name.endswith("_id"):
        return  # a model may point a plain column at itself
    if parent and (target or _as_key(column.name) == f"{record_name(parent.table)}_id"):
        column.name = _as_key(column.name)
    if parent and (parent.table or parent.columns) and column.name.endswith("_id"):
        column.references, column.type = parent.id, "int"
        column.default = column.above = column.minimum = column.maximum = None
    elif target or (column.name.endswith("_id") and column.type == "int"):
        column.name, column.type = _as_name(column.name), "str"
        column.default = column.above = column.minimum = column.maximum = None


def _type_by_name(column: Column) -> None:
    """SQLite keeps dates as text, so models often declare them so."""
    if column.type not in ("str", "date") or column.values or column.default is not None:
        return
    for kind, patterns in (("datetime", usual_names().moment_columns), ("date", usual_names().day_columns)):
        if any(fnmatchcase(column.name, pattern) for pattern in patterns):
            column.type = kind
            return


def _choose_filling(column: Column, *, is_given: bool, has_insert: bool, is_edited: bool) -> None:
    is_moment = column.type in ("date", "datetime")
    if column.name in usual_names().timestamp_columns:
        column.type, column.filled_by, column.required, column.default = "datetime", "now", True, None
    elif is_given:
        column.required = column.required and column.filled_by != "now"
        column.filled_by = "input"
    elif column.filled_by == "now" or column.references:
        return
    elif column.default is not None or (has_insert and is_moment and not column.required and not is_edited):
        column.filled_by = "default"
    elif has_insert and column.unique and column.type == "str":
        column.filled_by, column.required = "random", True
    elif column.type == "bool":
        column.filled_by, column.default = "default", False
    elif has_insert:  # the design can make a record without it
        column.required = False
