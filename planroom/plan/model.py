"""The plan and its items. This is the format of plan.json."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from planroom.text import clean, one_line

FORMAT = 1
USER = "user"  # the end of a data flow that is outside the product

Line = Annotated[str, AfterValidator(one_line)]
Block = Annotated[str, AfterValidator(clean)]
Id = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,23}$")]
Status = Literal["approved", "needs_attention", "incomplete"]
Priority = Literal["must", "should", "could"]
AskKind = Literal["goal", "story", "feature", "constraint", "technology", "exclusion", "unsorted", "background"]
Interface = Literal["http", "cli", "ui", "library"]
Cardinality = Literal["one-to-one", "one-to-many", "many-to-many"]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Item(Part):
    """A part of the plan that findings, reviews and links can name."""

    id: Id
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
    prose = ("text",)


class Requirement(Item):
    text: Line
    kind: Literal["functional", "non_functional", "constraint"] = "functional"
    priority: Priority = "must"
    asks: list[Id] = []
    verify: Line = ""
    prose = ("text", "verify")


class Technology(Item):
    name: Line
    reason: Line = ""
    prose = ("name", "reason")


class Component(Item):
    name: Line
    responsibility: Line = ""
    requirements: list[Id] = []
    prose = ("name", "responsibility")


class Entity(Item):
    name: Line
    fields: list[Line] = []
    prose = ("name",)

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
    prose = ("title", "detail")


class Snippet(Item):
    task: Id
    path: Line
    language: Line
    code: Block

    def gist(self) -> str:
        return self.code


class Endpoint(Item):
    """An HTTP route (with a method), or else a command or a function."""

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", ""] = ""
    name: Line
    request: Line = ""
    response: Line = ""
    prose = ("name", "request", "response")

    def signature(self) -> str:
        return f"{self.method} {self.name}".strip()


class Case(Item):
    """A test case."""

    requirements: list[Id] = []
    action: Line = ""
    expected: Line = ""
    prose = ("action", "expected")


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


class Decision(Part):
    question: Line
    answer: Line


class Codebase(Part):
    """The existing code that the plan changes."""

    stack: list[Line] = []
    files: list[Line] = []


class Plan(Part):
    format: Literal[1] = 1
    idea: Block
    status: Status = "incomplete"
    title: Line = ""
    summary: Line = ""
    requests: list[Line] = []
    decisions: list[Decision] = []
    asks: list[Ask] = []
    requirements: list[Requirement] = []
    out_of_scope: list[Line] = []
    assumptions: list[Line] = []
    open_questions: list[Line] = []
    risks: list[Risk] = []
    language: Line = ""
    interface: Interface = "library"
    stack: list[Technology] = []
    components: list[Component] = []
    entities: list[Entity] = []
    relations: list[Relation] = []
    flows: list[Flow] = []
    files: list[File] = []
    tasks: list[Task] = []
    snippets: list[Snippet] = []
    endpoints: list[Endpoint] = []
    test_strategy: Line = ""
    tests: list[Case] = []
    acceptance: list[Line] = []
    test_tools: list[Line] = []
    reviews: list[Review] = []
    findings: list[Finding] = []
    codebase: Codebase | None = None
    last_ids: dict[str, int] = Field(default={}, description="The highest number given out for each ID prefix.")

    def items(self) -> Iterator[Item]:
        for section in SECTIONS.values():
            yield from getattr(self, section)

    def by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items()}

    def functional(self) -> list[Requirement]:
        return [r for r in self.requirements if r.kind == "functional"]

    def errors(self) -> list[Finding]:
        return [f for f in self.findings if f.severity == "error"]

    def add(self, item_type: "type[ItemT]", **fields: Any) -> "ItemT":
        """Appends an item under the next ID. An ID is never given out twice, even after its item is dropped."""
        section = getattr(self, SECTIONS[item_type])
        prefix = _REQUIREMENT_PREFIXES[fields.get("kind", "functional")] if item_type is Requirement else None
        prefix = prefix or _PREFIXES[item_type]
        taken = [int(found[1]) for item in section if (found := re.fullmatch(rf"{prefix}(\d+)", item.id))]
        number = self.last_ids[prefix] = max([self.last_ids.get(prefix, 0), *taken]) + 1
        item = item_type(id=f"{prefix}{number:03}", **fields)
        section.append(item)
        return item

    def drop(self, ids: set[str]) -> None:
        for section in SECTIONS.values():
            setattr(self, section, [item for item in getattr(self, section) if item.id not in ids])


ItemT = TypeVar("ItemT", bound=Item)
_KINDS: list[tuple[type[Item], str, str]] = [
    (Ask, "asks", "A-"),
    (Requirement, "requirements", "FR-"),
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
    (Case, "tests", "TC-"),
]
SECTIONS = {item_type: section for item_type, section, _ in _KINDS}
_PREFIXES = {item_type: prefix for item_type, _, prefix in _KINDS}
_REQUIREMENT_PREFIXES = {"functional": "FR-", "non_functional": "NFR-", "constraint": "CN-"}
