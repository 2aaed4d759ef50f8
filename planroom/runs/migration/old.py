"""A plan as formats 1 and 2 saved it. Format 2 only added keys to format 1, so one model reads both."""

from collections import Counter
from typing import Literal, Self

from pydantic import JsonValue, model_validator

from planroom.plan import items
from planroom.plan.model import Interface, Status
from planroom.spec import contract
from planroom.spec.base import Finding, Id, Item, Line, Multiline, Part

FORMATS = (1, 2)
SECTIONS = (
    *("asks", "requirements", "suggestions", "risks", "stack", "components", "entities", "relations", "flows"),
    *("files", "tasks", "snippets", "endpoints", "rules", "screens", "tests"),
)
ErrorCode = Literal["invalid", "unauthenticated", "forbidden", "not_found", "conflict"]


class Value(Part):
    name: Line
    type: Line
    required: bool = True
    default: JsonValue = None
    values: list[Line] = []
    above: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    references: Id | None = None


class Column(Value):
    unique: bool = False
    secret: bool = False
    filled_by: Literal["input", "default", "id", "now", "random", "hash", "caller"] = "input"
    sample: JsonValue = None


class Parameter(Value):
    place: Literal["path", "query", "body", "argument"] = "argument"


class Entity(Item):
    """With no columns, it is only its `fields`, in prose."""

    name: Line
    fields: list[Line] = []
    table: Line = ""
    columns: list[Column] = []
    orderings: list[contract.Ordering] = []
    unique_together: list[list[Line]] = []
    visibility: Literal["owner", "users", "anyone"] = "anyone"


class Relation(Item):
    source: Id
    target: Id
    kind: Literal["one-to-one", "one-to-many", "many-to-many"]


class Refusal(Part):
    code: ErrorCode
    when: Line


class Endpoint(Item):
    """With no `operation`, it is only its route, `request` and `response`, in prose."""

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", ""] = ""
    name: Line
    request: Line = ""
    response: Line = ""
    operation: Line = ""
    effect: contract.Effect | Literal[""] = ""
    entity: Id | None = None
    requirements: list[Id] = []
    summary: Line = ""
    access: Literal["public", "user", "owner"] = "public"
    changes_data: bool = False
    creates: bool = False
    inputs: list[Parameter] = []
    returns: Line = ""
    outputs: list[Value] = []
    status: int | None = None
    errors: list[Refusal] = []
    how: Line = ""
    outside_data: Line = ""


class Step(Part):
    call: Line
    actor: Line = ""
    arguments: dict[str, JsonValue] = {}
    setup: bool = False
    save: Line = ""
    error: ErrorCode | None = None
    result: JsonValue = None
    includes: JsonValue = None
    excludes: JsonValue = None


class Example(Item):
    requirements: list[Id] = []
    given: Line = ""
    files: dict[Line, Multiline] = {}
    steps: list[Step] = []


class Rule(Example):
    """Its steps have no set-up, and name each record by its number."""

    text: Line
    operation: Line
    assumed: bool = True
    edge_case: bool = False
    working: Line = ""

    def sentence(self) -> str:
        return f"{self.id}: {self.text}"


class Case(Example):
    """Its origin is a rule's ID, or for a standard scenario begins with its operation's. With no steps it is prose."""

    title: Line = ""
    action: Line = ""
    expected: Line = ""


class Screen(Item):
    name: Line
    shows: Line = ""
    operations: list[Line] = []


class Flow(Item):
    source: Id
    target: Id
    data: Line


class Answer(Part):
    question: Line
    answer: Line


class Review(items.Review):
    passed: list[Line] = []
    doubted: list[Line] = []


class Plan(Part):
    format: Literal[1, 2] = 2
    idea: Multiline
    status: Status = "incomplete"
    title: Line = ""
    summary: Line = ""
    requests: list[Line] = []
    decisions: list[Answer] = []
    asks: list[items.Ask] = []
    requirements: list[items.Requirement] = []
    suggestions: list[items.Suggestion] = []
    out_of_scope: list[Line] = []
    assumptions: list[Line] = []
    open_questions: list[Line] = []
    risks: list[items.Risk] = []
    language: Line = ""
    interface: Interface = "library"
    stores_data: bool | None = None
    stack: list[items.Technology] = []
    components: list[items.Component] = []
    entities: list[Entity] = []
    relations: list[Relation] = []
    flows: list[Flow] = []
    layout: dict[Line, Line] = {}
    files: list[items.File] = []
    tasks: list[items.Task] = []
    snippets: list[items.Snippet] = []
    endpoints: list[Endpoint] = []
    rules: list[Rule] = []
    screens: list[Screen] = []
    test_strategy: Line = ""
    tests: list[Case] = []
    acceptance: list[Line] = []
    test_tools: list[Line] = []
    reviews: list[Review] = []
    findings: list[Finding] = []
    codebase: items.Codebase | None = None
    last_ids: dict[str, int] = {}
    pinned: dict[str, list[str]] = {}  # by ID, the fields that a user has set

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        """In a spec, these can no longer be told apart by a check."""
        for key, uses in Counter(each.id for each in (*self.entities, *self.endpoints, *self.tests)).items():
            if uses > 1:
                raise ValueError(f"{uses} items have the ID {key}")
        return self

    def all_items(self) -> list[Item]:
        return [item for section in SECTIONS for item in getattr(self, section)]

    def tables(self) -> list[Entity]:
        return [entity for entity in self.entities if entity.columns]

    def operations(self) -> list[Endpoint]:
        return [endpoint for endpoint in self.endpoints if endpoint.operation]

    def edited(self, item: Item, *fields: str) -> list[str]:
        """Those of the fields that a user has set."""
        return [name for name in fields if name in self.pinned.get(item.id, ())]
