"""The old tables, and the records that old operations return, as the spec's classes."""

from planroom.runs.migration import old
from planroom.runs.migration.fields import free_name, innermost, new_type, python_name, value_of
from planroom.spec.contract import ACCOUNT_EFFECTS, SESSIONS, USERS, Accounts, Check, Column, Entity
from planroom.spec.conventions import PASSWORD
from planroom.spec.names import plural
from planroom.spec.schema import quoted
from planroom.spec.types import BUILT_IN

_TIMES_OF_CHANGE = ("updated_at", "updated_on")
_VISIBILITY = {
    "owner": "Each {} belongs to the user who created it. Nobody else can see or change it.",
    "users": "Any user who has logged in can see every {}. Only its creator can change it.",
    "anyone": "Anyone can see every {} without logging in. Only its creator can change it.",
}


class Records:
    """Each table keeps its ID. The table of sessions is left to accounts()."""

    def __init__(self, plan: old.Plan) -> None:
        self._plan = plan
        self.tables: dict[str | None, old.Entity] = {e.id: e for e in plan.tables() if e.origin != SESSIONS}
        of_accounts = [each for each in plan.operations() if each.effect in ACCOUNT_EFFECTS]
        self.users = self.tables.get(of_accounts[0].entity) if of_accounts else None
        self.accounts = Accounts(login=self._login(of_accounts)) if self.users else None
        self.names: dict[str | None, str] = {self.users.id: USERS} if self.users else {}
        for table in self.tables.values():
            self.names.setdefault(table.id, free_name(python_name(table.name), {*BUILT_IN, *self.names.values()}))
        self._by_old_name = {table.name: self.names[table.id] for table in self.tables.values()}
        self._values: list[tuple[str, list[old.Value], Entity]] = []

    @staticmethod
    def _login(operations: list[old.Endpoint]) -> str:
        inputs = (each for operation in operations if operation.effect == "login" for each in operation.inputs)
        return next((python_name(each.name) for each in inputs if each.name != PASSWORD), "email")

    def entities(self) -> list[Entity]:
        """Ask once every result has its type."""
        return [*map(self._table, self.tables.values()), *(entity for _, _, entity in self._values)]

    def result_type(self, operation: old.Endpoint) -> str:
        """A record that is no table becomes a value."""
        name = innermost(operation.returns)
        if name in self._by_old_name or not operation.outputs or not name[:1].isupper():
            return new_type(operation.returns, self._by_old_name)
        found = next((each for known, own, each in self._values if (known, own) == (name, operation.outputs)), None)
        if not found:
            taken = {*self.names.values(), *(entity.name for _, _, entity in self._values)}
            columns = [Column(**value_of(field)) for field in operation.outputs]
            found = Entity(id="value", name=free_name(python_name(name), taken), kind="value", columns=columns)
            self._values.append((name, operation.outputs, found))
        return new_type(operation.returns, {name: found.name})

    def field_name(self, table: old.Entity | None, name: str) -> str:
        column = next((each for each in table.columns if each.name == name), None) if table else None
        return str(value_of(column, is_key=column.references in self.tables)["name"]) if column else python_name(name)

    def _column(self, table: old.Entity, column: old.Column) -> Column:
        is_key = column.references in self.tables
        found = Column(**value_of(column, is_key=is_key), secret=column.secret, filled_by=column.filled_by)
        found.unique = column.unique or column.filled_by == "random"
        if is_key:
            found.references, found.on_delete = column.references, "cascade" if column.required else "null"
        if column.filled_by == "now" and column.name in _TIMES_OF_CHANGE:
            found.filled_by = "updated"
        elif column.filled_by == "hash":
            found.filled_by, found.secret = "default", True
        updates = [each for each in self._plan.operations() if (each.effect, each.entity) == ("update", table.id)]
        if updates and found.filled_by in ("input", "default"):
            found.on_update = any(given.name == column.name for each in updates for given in each.inputs)
        return found

    def _table(self, table: old.Entity) -> Entity:
        name = self.names[table.id]
        entity = Entity(id=table.id, name=name, table=plural(name))
        is_ours = table is self.users  # accounts() keeps the password's hash itself
        entity.columns = [self._column(table, c) for c in table.columns if not (is_ours and c.filled_by == "hash")]
        entity.unique_together = [[self.field_name(table, each) for each in names] for names in table.unique_together]
        for pair in table.orderings:
            first, second = (quoted(self.field_name(table, each)) for each in (pair.first, pair.second))
            entity.checks.append(Check(text=f"{first} {'<=' if pair.may_equal else '<'} {second}", sql=""))
        if (table.name, table.table) != (name, entity.table):
            entity.summary = f"It was planned as {table.name}, in the table {table.table or entity.table}."
        if any(column.filled_by == "caller" for column in table.columns):
            entity.assumed.append(_VISIBILITY[table.visibility].format(name))
        if self._plan.edited(table, "fields"):
            entity.assumed.append(f"The fields above agree with those that were written: {'; '.join(table.fields)}")
        return entity
