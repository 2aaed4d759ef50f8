"""What a spec compiles to: its records, operations and scenarios, with every convention written out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pydantic import Field, JsonValue

from planroom.spec.api import SAFE_METHODS, Api, Listed, Style, unless_usual
from planroom.spec.base import Id, Item, Line, Multiline, Part

Effect = Literal["create", "list", "read", "update", "delete", "register", "login", "logout", "notify", "custom"]
Via = Literal["http", "command", "function", "schedule", "event"]
Place = Literal["path", "query", "header", "cookie", "body", "content", "argument", "option", "keyword"]
Filling = Literal["input", "default", "id", "now", "updated", "random", "hash", "caller"]
OnDelete = Literal["refuse", "cascade", "null"]
Comparison = Literal["==", "!=", "<", "<=", ">", ">=", "in", "not in", "is true", "is false"]

RECORD_EFFECTS: tuple[Effect, ...] = ("create", "list", "read", "update", "delete")
ACCOUNT_EFFECTS: tuple[Effect, ...] = ("register", "login", "logout")
ANYONE, USER, OWNER = "anyone", "user", "owner"
USERS, SESSIONS = "User", "sessions"  # the accounts' table, and the origin of the table of tokens


class Value(Part):
    """A named, typed value, and what it may hold."""

    name: Line = Field(description="In Python. A key ends in _id.")
    alias: Line = Field(default="", description="The name on the wire and in a path, if that differs.")
    type: Line
    required: bool = Field(default=True, description="A field is never null. An input must be given.")
    default: JsonValue = None
    values: list[str | int] = Field(default=[], description="The allowed values, if they are few.")
    above: int | float | None = None
    minimum: int | float | None = None
    below: int | float | None = None
    maximum: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str = ""
    multiple_of: int | float | None = unless_usual(None, "It is a whole multiple of this.")
    unique_items: bool = unless_usual(False, "No two entries are the same.")
    format: Line = unless_usual("", "As in OpenAPI, such as int64.")
    references: Id | None = Field(default=None, description="The entity whose record this value names.")
    description: Line = ""
    sample: JsonValue = Field(default=None, description="A valid value, for the standard scenarios.")

    @property
    def wire_name(self) -> str:
        return self.alias or self.name

    @property
    def is_needed(self) -> bool:
        """Whether a caller must give it."""
        return self.required and self.default is None and getattr(self, "only", "") != "read"


class Column(Value):
    """A field of a record."""

    unique: bool = False
    secret: bool = Field(default=False, description="It is hidden: no answer holds it.")
    filled_by: Filling = Field(default="input", description='"default" is kept out of the standard create.')
    on_update: bool = Field(default=True, description="The standard update takes it, unless the service fills it.")
    on_delete: OnDelete = "refuse"
    nullable: bool | None = unless_usual(None, "Set in a fixed API's values. `required` then says that it is there.")
    only: Literal["", "read", "write"] = unless_usual("", "It stands only in answers, or only in requests.")


class Parameter(Value):
    place: Place = Field(default="argument", description='"body" is a key of the body, and "content" the whole body.')
    style: Style = unless_usual("", "How a list or a value is written in a query or a form.")
    nullable: bool = False
    key_column: Line = Field(default="id", description="The column by which a key names its record.")
    who: list[Line] = Field(default=[], description="Who may name that record, if not everyone who may call.")


class Ordering(Part):
    """Two columns of which the first may not exceed the second."""

    first: Line
    second: Line
    may_equal: bool = True


class Check(Part):
    text: Line
    sql: str = Field(description="For SQLite, with the columns' own names, quoted.")


class Refusal(Part):
    code: Line
    when: Line
    origin: Line = Field(default="", description='"implied", "listed", the ID of the table whose rule it is, or empty.')


class RefusalKind(Part):
    name: Line
    code: Line
    status: int
    summary: Multiline = ""


class ExitCode(Part):
    code: int
    when: Line


class Compiled(Item):
    declaration: Line = Field(default="", description="The name of the declaration that it comes from.")
    line: int = Field(default=0, description="Where that is in spec.py.")


class Entity(Compiled):
    """A table, a value that is only passed around, the settings, or a library's class."""

    name: Line
    kind: Literal["table", "value", "settings", "class"] = "table"
    table: Line = ""
    summary: Multiline = ""
    assumed: list[Line] = []
    columns: list[Column] = []
    unique_together: list[list[Line]] = []
    checks: list[Check] = []
    orderings: list[Ordering] = Field(default=[], description="The checks that only compare two columns.")
    rules: list[Refusal] = Field(default=[], description="What every write must keep.")
    is_closed: bool = unless_usual(False, "Even in a fixed API, a key that is no field is refused.")

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def owner_column(self) -> Column | None:
        """A user owns their own record."""
        if self.name == USERS and any(column.filled_by == "hash" for column in self.columns):
            return self.column("id")
        return next((column for column in self.columns if column.filled_by == "caller"), None)

    def column_for(self, who: str) -> Column | None:
        """The column that holds the user whom "owner", or a field's name in `who`, stands for."""
        if who == OWNER:
            return self.owner_column()
        column = self.column(who) or self.column(f"{who}_id")
        return column if column and column.references else None

    def public_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.secret]


class Relation(Item):
    source: Id
    target: Id
    kind: Literal["one-to-one", "one-to-many"]


class Endpoint(Compiled):
    """An operation: a route, a command, a function or method, a job, or the handler of an outside event."""

    operation: Line = Field(description="Its name in Python. A method's is Class.method.")
    via: Via = "function"
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", ""] = ""
    name: Line = Field(default="", description="The path, the command, the function, the period or the event.")
    effect: Effect = "custom"
    entity: Id | None = Field(default=None, description="The table that it is about, or a method's class.")
    requirements: list[Line] = []
    summary: Multiline = ""
    assumed: list[Line] = []
    who: list[Line] = Field(default=[ANYONE], description="Each is anyone, user, owner, a role, or a field's name.")
    access: Literal["public", "user", "owner"] = Field(default="public", description="What `who` comes to.")
    changes_data: bool = Field(default=False, description="It may write.")
    inputs: list[Parameter] = []
    returns: Line = "none"
    status: int | None = None
    errors: list[Refusal] = []
    exits: list[ExitCode] = []
    prints_json: bool = Field(default=False, description="A command prints even a text as JSON.")
    order: list[Line] = Field(default=[], description="A list's columns. A minus sign reverses one.")
    watches: dict[Id, list[Line]] = Field(default={}, description="By table, who is sent its events.")
    is_async: bool = False
    binding: Literal["", "method", "property", "classmethod", "staticmethod"] = ""
    token: Line = unless_usual("", "How a token is sent, unless that is `Authorization: Bearer {token}`.")
    takes: Line = unless_usual("", "The media type of the request's body, unless that is the usual one.")
    gives: Line = unless_usual("", "Likewise, of the answer's.")
    listed: list[Listed] = unless_usual([], "The answers that its docstring lists by status.")

    @property
    def is_safe(self) -> bool:
        """Its method says that it only reads."""
        return self.method in SAFE_METHODS

    def signature(self) -> str:
        """How it is reached."""
        prefix = {"schedule": "every", "event": "on"}.get(self.via, self.method)
        return f"{prefix} {self.name}".strip() or "the program itself"

    def subject(self) -> Parameter | None:
        """The input that names the record that it reads or changes."""
        if self.effect not in ("read", "update", "delete", "custom") or not self.entity:
            return None
        return next((each for each in self.inputs if each.references == self.entity and each.required), None)

    def input(self, name: str) -> Parameter | None:
        return next((parameter for parameter in self.inputs if parameter.name == name), None)


class Step(Part):
    """One thing that a scenario does. In any value, {"$ref": "task.id"} stands for a part of a saved result.

    call      calls the operation `call`, as `actor`. A method is called `on` an instance; Class.__init__ makes one.
    together  makes its `calls` at once. Each may be refused, and it gives a list of the others' results.
    user      signs a new user in, with `role` and any profile in `arguments`.
    impostor  names a caller whose token is made up, or is that of `actor` with some characters changed.
    file      writes arguments["text"] to arguments["path"].
    run       runs the program with the command line arguments["line"], and gives code, out and err.
    name      saves `left` under a name.
    assert    holds `left` against `right`.
    enter     begins a `with` block on the instance `on`; leave ends it.
    """

    do: Literal["call", "together", "user", "impostor", "file", "run", "name", "assert", "enter", "leave"] = "call"
    call: Line = ""
    actor: Line = Field(default="", description="Who calls. Their calls carry their token.")
    on: Line = ""
    role: Line = ""
    arguments: dict[str, JsonValue] = Field(default={}, description="By each input's name in Python.")
    extra: dict[str, JsonValue] = Field(default={}, description="Fields or options that are no inputs, by wire name.")
    calls: list["Step"] = []
    setup: bool = Field(default=False, description="In a standard scenario, it only prepares for the others.")
    unless: list[Line] = Field(
        default=[], description="Its values are made up. If a rule refuses them so, the scenario does not apply."
    )
    later: bool = Field(default=False, description="Over a second passes first, so that the clock has moved.")
    save: Line = ""
    error: Line | None = Field(default=None, description="The refusal that must follow. Else it must succeed.")
    is_async: bool = False
    left: JsonValue = None
    test: Comparison | None = None
    right: JsonValue = None
    line: int = 0


class Case(Compiled):
    """A test: steps from a clean start, or with none, a scenario in words."""

    name: Line
    title: Line = ""
    requirements: list[Line] = []
    given: Multiline = Field(default="", description="Its docstring.")
    steps: list[Step] = []

    def flat_steps(self) -> list[Step]:
        """With the calls that are made together, each before its group."""
        return [each for step in self.steps for each in (*step.calls, step)]

    def tested(self) -> list[str]:
        """The operations that it is about."""
        return list(dict.fromkeys(step.call for step in self.flat_steps() if step.call and not step.setup))


class Accounts(Part):
    roles: list[Line] = Field(default=[], description="A new user has the first.")
    login: Line = Field(default="email", description="The column by which a user logs in.")
    sign_up: Line = unless_usual("", "The spec's own route that takes the place of register.")
    sign_in: Line = unless_usual("", "Likewise, of log_in.")
    password: Line = unless_usual("password", "The field in which those take the password.")
    token: Line = unless_usual("token", "The field in which sign_in gives the token.")
    scheme: Line = unless_usual("", "The word before a token in its header.")


class Shorthand(Part):
    """A call of accounts, standard or events, as it was given."""

    function: Literal["accounts", "standard", "events"]
    tables: list[Line] = []
    effects: list[Line] = []
    options: dict[str, JsonValue] = {}
    declaration: Line = ""
    line: int = 0


@dataclass
class Contract:
    """Nothing changes it once it is compiled, so its indexes are kept."""

    title: str = ""
    summary: str = ""
    accounts: Accounts | None = None
    api: Api | None = None
    refusals: list[RefusalKind] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    endpoints: list[Endpoint] = field(default_factory=list)
    tests: list[Case] = field(default_factory=list)
    shorthands: list[Shorthand] = field(default_factory=list)
    stand_ins: list[Endpoint] = field(default_factory=list, compare=False, repr=False)  # see signing.py
    field_lines: dict[tuple[str, str], int] = field(default_factory=dict, compare=False, repr=False)
    derive_tests: Callable[["Contract"], list[Case]] = field(default=lambda _: [], compare=False, repr=False)

    @cached_property
    def all_tests(self) -> list[Case]:
        """The written ones, and then the standard scenarios, which are worked out only when they are wanted."""
        return [*self.tests, *self.derive_tests(self)]

    @property
    def is_fixed(self) -> bool:
        return bool(self.api and self.api.is_fixed)

    @property
    def has_outside_tokens(self) -> bool:
        """Some routes need a token, and no account of its own gives one."""
        return bool(self.api and self.api.token and not self.accounts)

    def items(self) -> Iterator[Entity | Endpoint | Case]:
        yield from self.entities
        yield from self.endpoints
        yield from self.tests

    @cached_property
    def _entities(self) -> dict[str | None, Entity]:
        return {entity.id: entity for entity in self.entities}

    @cached_property
    def _tables(self) -> list[Entity]:
        return [entity for entity in self.entities if entity.kind == "table"]

    @cached_property
    def _keys(self) -> dict[str | None, list[tuple[Entity, Column]]]:
        found: dict[str | None, list[tuple[Entity, Column]]] = {}
        for table in self._tables:
            for column in table.columns:
                found.setdefault(column.references, []).append((table, column))
        return found

    @cached_property
    def _blockers(self) -> dict[str | None, Entity]:
        found: dict[str | None, Entity] = {}
        for table in self._tables:
            for column in table.columns:
                if column.references and column.on_delete == "refuse":
                    found.setdefault(column.references, table)
        pending = [table for table in self._tables if table.id in found]
        for table in pending:
            for column in table.columns:
                if column.on_delete == "cascade" and column.references not in found:
                    found[column.references] = found[table.id]
                    pending += filter(None, [self.entity(column.references)])
        return found

    @cached_property
    def _records(self) -> dict[str, Entity]:
        return {entity.name: entity for entity in reversed(self.entities)}

    @cached_property
    def _operations(self) -> dict[str, Endpoint]:
        return {endpoint.operation: endpoint for endpoint in reversed(self.endpoints)}

    @cached_property
    def _by_effect(self) -> dict[tuple[str, str | None], Endpoint]:
        found: dict[tuple[str, str | None], Endpoint] = {}
        for endpoint in reversed(self.endpoints):
            found[endpoint.effect, endpoint.entity] = found[endpoint.effect, None] = endpoint
        return found

    @cached_property
    def _refusals(self) -> dict[str, RefusalKind]:
        return {kind.code: kind for kind in self.refusals}

    def line_of(self, owner: Entity | Endpoint, value: Value) -> int:
        """Where a field or an input stands in spec.py."""
        return self.field_lines.get((owner.id, value.name), owner.line)

    def entity(self, entity_id: str | None) -> Entity | None:
        return self._entities.get(entity_id)

    def record(self, name: str) -> Entity | None:
        """The entity that a type names."""
        return self._records.get(name)

    def operation(self, name: str) -> Endpoint | None:
        return self._operations.get(name)

    def with_effect(self, effect: Effect, entity: Entity | None = None) -> Endpoint | None:
        found = self._by_effect.get((effect, entity.id if entity else None))
        return found or next((each for each in self.stand_ins if each.effect == effect and not entity), None)

    def refusal(self, code: str) -> RefusalKind:
        return self._refusals[code]

    def tables(self) -> list[Entity]:
        return self._tables

    def keys_to(self, entity: Entity) -> list[tuple[Entity, Column]]:
        """Each column that points at a table, with its own table."""
        return self._keys.get(entity.id, [])

    def blocker_of(self, entity: Entity) -> Entity | None:
        """A table whose records stand in the way of a delete, also behind a cascade."""
        return self._blockers.get(entity.id)

    def users(self) -> Entity | None:
        return self.record(USERS) if self.accounts else None
