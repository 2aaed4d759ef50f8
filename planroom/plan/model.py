"""The plan and its items. This is the format of plan.json."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from planroom.plan.contract import (
    Access,
    Column,
    Effect,
    Id,
    Line,
    Multiline,
    Ordering,
    Parameter,
    Part,
    Refusal,
    Step,
    Value,
    Visibility,
)

FORMAT = 2
USER = "user"  # the end of a data flow that is outside the product

Status = Literal["approved", "needs_attention", "incomplete"]
Priority = Literal["must", "should", "could"]
AskKind = Literal["goal", "story", "feature", "constraint", "technology", "exclusion", "unsorted", "background"]
Fate = Literal["wanted", "excluded", "later", "context"]
Interface = Literal["http", "cli", "ui", "library"]
Cardinality = Literal["one-to-one", "one-to-many", "many-to-many"]


class Item(Part):
    """A part of the plan that findings, reviews and links can name."""

    id: Id
    origin: Line = Field(default="", description="Set on an item that code derives, and names what it follows from.")
    prose: ClassVar[tuple[str, ...]] = ()

    def texts(self) -> list[str]:
        """What its author wrote, field by field."""
        return [text for name in self.prose if (text := getattr(self, name))]

    def gist(self) -> str:
        return " ".join(self.texts())


class Ask(Item):
    """Something the user asked for, in the user's own words."""

    text: Line
    kind: AskKind
    optional: bool = False
    fate: Fate = "wanted"
    priority: Priority = "must"
    section: Line = Field(default="", description="The brief's headings above it.")
    rules_out: list[Line] = Field(default=[], description="The things that it rules out, in the user's words.")
    is_sample: bool = Field(default=False, description="It is a block of code or data.")
    prose = ("text",)

    @model_validator(mode="after")
    def _fate_follows_kind(self) -> Self:
        if self.fate == "wanted" and self.kind in ("exclusion", "background"):
            self.fate = "excluded" if self.kind == "exclusion" else "context"
        if self.optional:
            self.priority = "could"
        return self

    def ruled_out(self) -> list[str]:
        """An exclusion from format 1 has only its sentence."""
        return self.rules_out or ([self.text] if self.kind == "exclusion" else [])


class Requirement(Item):
    text: Line
    kind: Literal["functional", "non_functional", "constraint"] = "functional"
    priority: Priority = "must"
    asks: list[Id] = []
    verify: Line = ""
    is_rule: bool = Field(default=False, description="It says how an operation behaves, not what a user can do.")
    prose = ("text", "verify")


class Suggestion(Item):
    """Something that nobody asked for. It gets no task."""

    text: Line
    prose = ("text",)


class Technology(Item):
    name: Line
    reason: Line = ""
    verified: bool = Field(default=True, description="False if only a model vouches that it exists.")
    prose = ("name", "reason")


class Component(Item):
    name: Line
    responsibility: Line = ""
    requirements: list[Id] = []
    prose = ("name", "responsibility")


class Entity(Item):
    name: Line
    fields: list[Line] = []
    table: Line = ""
    columns: list[Column] = []
    orderings: list[Ordering] = []
    unique_together: list[list[Line]] = []
    visibility: Visibility = "anyone"
    prose = ("name",)

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name == name), None)

    def texts(self) -> list[str]:
        return [self.name, *self.fields]


class Relation(Item):
    source: Id
    target: Id
    kind: Cardinality


class Flow(Item):
    source: Id
    target: Id
    data: Line
    prose = ("data",)


class File(Item):
    path: Line
    purpose: Line = ""
    component: Id | None = None
    change: Literal["new", "changed"] = "new"
    prose = ("path", "purpose")


class Task(Item):
    title: Line
    detail: Line = ""
    requirements: list[Id] = []
    depends_on: list[Id] = []
    files: list[Line] = []
    operations: list[Line] = []
    prose = ("title", "detail")


class Snippet(Item):
    task: Id
    path: Line
    language: Line
    code: Multiline
    operation: Line = ""

    def gist(self) -> str:
        return self.code


class Endpoint(Item):
    """An operation: an HTTP route (with a method), or else a command or a function.

    One from format 1 has only the first four fields, as prose.
    """

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", ""] = ""
    name: Line
    request: Line = ""
    response: Line = ""
    operation: Line = ""
    effect: Effect = ""
    entity: Id | None = None
    requirements: list[Id] = []
    summary: Line = ""
    access: Access = "public"
    changes_data: bool = False
    creates: bool = Field(default=False, description="A custom operation that saves a new record of its entity.")
    inputs: list[Parameter] = []
    returns: Line = ""
    outputs: list[Value] = Field(default=[], description="The fields of the record that `returns` names.")
    status: int | None = None
    errors: list[Refusal] = []
    how: Line = ""
    outside_data: Line = Field(default="", description="What it reads from a third party, which no example can know.")
    prose = ("name", "request", "response")

    def signature(self) -> str:
        return f"{self.method} {self.name}".strip()


class Example(Item):
    """Calls of operations, with the files and the situation that they start from."""

    requirements: list[Id] = []
    given: Line = ""
    files: dict[Line, Multiline] = {}
    steps: list[Step] = []


class Rule(Example):
    """How an operation behaves, with a worked example."""

    text: Line
    operation: Line
    assumed: bool = True
    edge_case: bool = False
    working: Line = Field(default="", description="The arithmetic from which code computed the example's result.")
    prose = ("text",)


class Case(Example):
    """A test: a scenario, with its set-up. One from format 1 has only `action` and `expected`."""

    title: Line = ""
    action: Line = ""
    expected: Line = ""
    prose = ("action", "expected")


class Screen(Item):
    name: Line
    shows: Line = ""
    operations: list[Line] = []
    prose = ("name", "shows")


class Risk(Item):
    text: Line
    mitigation: Line = ""
    prose = ("text", "mitigation")


class Finding(Part):
    rule: Line
    severity: Literal["error", "warning"]
    item: Line
    message: Line
    fix: Line


class Review(Part):
    approved: bool
    summary: Line
    findings: list[Finding] = []
    suggestions: list[Line] = []
    passed: list[Line] = Field(default=[], description="Digests of the questions that were answered well.")
    doubted: list[Line] = Field(default=[], description="Digests of the others.")


class Decision(Part):
    question: Line
    answer: Line


class Codebase(Part):
    """The existing code that the plan changes."""

    stack: list[Line] = []
    files: list[Line] = []


class Plan(Part):
    format: Literal[1, 2] = 2
    idea: Multiline
    status: Status = "incomplete"
    title: Line = ""
    summary: Line = ""
    requests: list[Line] = []
    decisions: list[Decision] = []
    asks: list[Ask] = []
    requirements: list[Requirement] = []
    suggestions: list[Suggestion] = []
    out_of_scope: list[Line] = []
    assumptions: list[Line] = []
    open_questions: list[Line] = []
    risks: list[Risk] = []
    language: Line = ""
    interface: Interface = "library"
    stores_data: bool | None = None
    stack: list[Technology] = []
    components: list[Component] = []
    entities: list[Entity] = []
    relations: list[Relation] = []
    flows: list[Flow] = []
    layout: dict[Line, Line] = Field(default={}, description="A model's path for each part, where no convention fits.")
    files: list[File] = []
    tasks: list[Task] = []
    snippets: list[Snippet] = []
    endpoints: list[Endpoint] = []
    rules: list[Rule] = []
    screens: list[Screen] = []
    test_strategy: Line = ""
    tests: list[Case] = []
    acceptance: list[Line] = []
    test_tools: list[Line] = []
    reviews: list[Review] = []
    findings: list[Finding] = []
    codebase: Codebase | None = None
    last_ids: dict[str, int] = Field(default={}, description="The highest number given out for each ID prefix.")
    pinned: dict[str, list[str]] = Field(default={}, description="By ID, the derived fields that the user has set.")

    @field_validator("format")
    @classmethod
    def _upgrade(cls, _: int) -> int:
        return FORMAT  # format 2 only adds keys, and each has a default

    def items(self) -> Iterator[Item]:
        for section in SECTIONS.values():
            yield from getattr(self, section)

    def by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items()}

    def functional(self) -> list[Requirement]:
        return [r for r in self.requirements if r.kind == "functional"]

    def operations(self) -> list[Endpoint]:
        return [endpoint for endpoint in self.endpoints if endpoint.operation]

    def operation(self, name: str) -> Endpoint | None:
        return next((endpoint for endpoint in self.endpoints if name and endpoint.operation == name), None)

    def rules_by_operation(self) -> defaultdict[str, list[Rule]]:
        found = defaultdict(list)
        for rule in self.rules:
            found[rule.operation].append(rule)
        return found

    def with_effect(self, effect: Effect, entity: Entity | None = None) -> Endpoint | None:
        fitting = (e for e in self.endpoints if e.effect == effect and (entity is None or e.entity == entity.id))
        return next(fitting, None)

    def tables(self) -> list[Entity]:
        return [entity for entity in self.entities if entity.columns]

    def entity(self, entity_id: str | None) -> Entity | None:
        return next((entity for entity in self.entities if entity.id == entity_id), None)

    def in_prose(self) -> set[str]:
        """The requirements that format 1 planned: they have a written task, and no operation."""
        written = {key for task in self.tasks if not task.origin for key in task.requirements}
        return written - {key for endpoint in self.endpoints for key in endpoint.requirements}

    def errors(self) -> list[Finding]:
        return [f for f in self.findings if f.severity == "error"]

    def add(self, item_type: "type[ItemT]", **fields: Any) -> "ItemT":
        """Appends an item under the next ID. An ID is never given out twice, even after its item is dropped."""
        section = getattr(self, SECTIONS[item_type])
        prefix = _REQUIREMENT_PREFIXES[fields.get("kind", "functional")] if item_type is Requirement else None
        prefix = prefix or _PREFIXES[item_type]
        number = self.last_ids[prefix] = (self.last_ids.get(prefix) or _highest_number(section, prefix)) + 1
        item = item_type(id=f"{prefix}{number:03}", **fields)
        section.append(item)
        return item

    def count_ids(self) -> None:
        """Takes in the IDs that a user gave out by hand."""
        for prefix, number in self.last_ids.items():
            self.last_ids[prefix] = max(number, _highest_number(self.items(), prefix))

    def pin(self, item_id: str, *fields: str) -> None:
        self.pinned[item_id] = sorted({*self.pinned.get(item_id, ()), *fields})

    def drop(self, ids: set[str]) -> None:
        for section in SECTIONS.values() if ids else ():
            setattr(self, section, [item for item in getattr(self, section) if item.id not in ids])


def _highest_number(items: Iterable[Item], prefix: str) -> int:
    endings = (item.id.removeprefix(prefix) for item in items)
    return max((int(ending) for ending in endings if ending.isdigit()), default=0)


ItemT = TypeVar("ItemT", bound=Item)
_KINDS: list[tuple[type[Item], str, str]] = [
    (Ask, "asks", "A-"),
    (Requirement, "requirements", "FR-"),
    (Suggestion, "suggestions", "SG-"),
    (Risk, "risks", "RK-"),
    (Technology, "stack", "S-"),
    (Component, "components", "C-"),
    (Entity, "entities", "E-"),
    (Relation, "relations", "R-"),
    (Flow, "flows", "DF-"),
    (File, "files", "F-"),
    (Task, "tasks", "T"),
    (Snippet, "snippets", "SN-"),
    (Endpoint, "endpoints", "API-"),
    (Rule, "rules", "BR-"),
    (Screen, "screens", "UI-"),
    (Case, "tests", "TC-"),
]
SECTIONS = {item_type: section for item_type, section, _ in _KINDS}
_PREFIXES = {item_type: prefix for item_type, _, prefix in _KINDS}
_REQUIREMENT_PREFIXES = {"functional": "FR-", "non_functional": "NFR-", "constraint": "CN-"}
