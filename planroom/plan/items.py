"""The written parts of a plan. Each has an ID, by which findings, reviews and links name it."""

from collections.abc import Iterable
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from planroom.spec.base import Finding, Id, Item, Line, Multiline, Part

Priority = Literal["must", "should", "could"]
AskKind = Literal["goal", "story", "feature", "constraint", "technology", "exclusion", "unsorted", "background"]
Fate = Literal["wanted", "excluded", "later", "context"]
Origin = Literal["own", "generated", "vendored", "submodule"]
Action = Literal["change", "add", "remove"]
Surface = Literal["inner code", "table", "route", "command", "job", "public function"]


class Written(Item):
    prose: ClassVar[tuple[str, ...]] = ()

    def texts(self) -> list[str]:
        """What its author wrote, field by field."""
        return [text for name in self.prose if (text := getattr(self, name))]

    def gist(self) -> str:
        return " ".join(self.texts())


class Ask(Written):
    """Something the user asked for, in the user's own words."""

    text: Line
    kind: AskKind
    optional: bool = False
    fate: Fate = "wanted"
    priority: Priority = "must"
    section: Line = Field(default="", description="The brief's headings above it.")
    rules_out: list[Line] = Field(default=[], description="The things that it rules out, in the user's words.")
    is_amended: bool = Field(default=False, description="The user has since changed a part of it, or taken one away.")
    is_sample: bool = Field(default=False, description="It is a block of code or data.")
    prose = ("text",)

    @model_validator(mode="after")
    def _fate_follows_kind(self) -> Self:
        if self.fate == "wanted" and self.kind in ("exclusion", "background"):
            self.fate = "excluded" if self.kind == "exclusion" else "context"
        if self.optional:
            self.priority = "could"
        return self


class Requirement(Written):
    text: Line
    kind: Literal["functional", "non_functional", "constraint"] = "functional"
    priority: Priority = "must"
    asks: list[Id] = []
    verify: Line = ""
    is_rule: bool = Field(default=False, description="It says how a feature behaves, and is no feature by itself.")
    prose = ("text", "verify")


class Suggestion(Written):
    """Something that nobody asked for. It gets no task."""

    text: Line
    prose = ("text",)


class Risk(Written):
    text: Line
    mitigation: Line = ""
    prose = ("text", "mitigation")


class Technology(Written):
    name: Line
    reason: Line = Field(default="", description="Its job in this product.")
    verified: bool = Field(default=True, description="False if only a model vouches that it exists.")
    prose = ("name", "reason")


class Component(Written):
    """A part of the product."""

    name: Line
    runs_on: Line = ""
    responsibility: Line = ""
    talks_to: list[Line] = Field(default=[], description="By name. One that is no part's is outside the product.")
    requirements: list[Id] = []
    prose = ("name", "runs_on", "responsibility")

    def texts(self) -> list[str]:
        return [*super().texts(), *self.talks_to]


class Hop(Part):
    """One step of a flow. Each end is the name of a part, or of someone or something outside the product."""

    source: Line
    target: Line
    data: Line


class Flow(Written):
    name: Line
    steps: list[Hop] = []
    prose = ("name",)

    def texts(self) -> list[str]:
        return [self.name, *(f"{hop.source} → {hop.target}: {hop.data}" for hop in self.steps)]


class Decision(Written):
    """A hard question, and its answer for this product."""

    question: Line
    answer: Line
    by: Literal["architect", "user"] = "architect"
    assumed: bool = Field(default=False, description="No ask settles it, so it is listed under To Confirm.")
    concern: Line = Field(default="", description="The note that raised the question.")
    requirements: list[Id] = []
    prose = ("question", "answer")


class Deployment(Written):
    """How the product is started, kept running and configured."""

    text: Line
    prose = ("text",)


GIVEN = "given"  # the origin of a detail that holds a part of a given API


class Detail(Written):
    """A part of the design that the spec cannot hold, word for word: a screen, a message's format, a given route."""

    name: Line
    text: Multiline = ""
    requirements: list[Id] = []
    prose = ("name", "text")


class CodeChange(Written):
    """What is done to one definition of the existing project, or to one file."""

    path: Line
    symbol: Line = Field(default="", description="As in `Invoice.total`. With none, the action is on the file.")
    action: Action = "change"
    how: Line = ""
    surface: Surface = Field(default="inner code", description="Only what is not inner code is in the spec.")
    requirements: list[Id] = []
    prose = ("path", "symbol", "how")

    def texts(self) -> list[str]:
        return [self.action, *super().texts()]


class Carryover(Written):
    """What a change takes over from the existing project: behaviour that stays, stored data, or a habit to follow."""

    topic: Literal["stays", "migration", "habit"]
    text: Line
    prose = ("text",)

    def texts(self) -> list[str]:
        return [self.topic, self.text]


class Declaration(Written):
    """One top-level statement of the spec. It is read from the spec's text, and never stored beside it."""

    name: Line
    kind: Line
    text: str
    line: int
    requirements: list[Line] = Field(default=[], description="The requirements and decisions that it serves.")
    prose = ("text",)


class File(Written):
    path: Line
    purpose: Line = ""
    component: Id | None = None
    change: Literal["new", "changed"] = "new"
    prose = ("path", "purpose")


class Task(Written):
    title: Line
    detail: Line = ""
    done_when: Line = Field(default="", description="How to tell that it works.")
    requirements: list[Id] = []
    decisions: list[Id] = []
    depends_on: list[Id] = []
    files: list[Line] = []
    operations: list[Line] = []
    prose = ("title", "detail", "done_when")


class Snippet(Written):
    """Code for a hard part."""

    task: Id
    path: Line
    language: Line
    code: Multiline
    operation: Line = ""
    prose = ("code",)


class Review(Part):
    approved: bool
    summary: Line
    findings: list[Finding] = []
    suggestions: list[Line] = []


class Package(Part):
    """A folder of the existing project with a manifest of its own, or its root."""

    folder: Line = Field(default="", description="Empty for the root.")
    manifests: list[Line] = []
    stack: list[Line] = Field(default=[], description="Its languages, and then the technologies that Planroom knows.")
    dependencies: list[Line] = []


class Codebase(Part):
    """The existing code that the plan changes, as it was when it was first read."""

    stack: list[Line] = []
    files: list[Line] = []
    packages: list[Package] = Field(default=[], description="Empty if there are only documents.")

    def packages_of(self, paths: Iterable[str]) -> list[Package]:
        """The innermost one around each path."""
        found: dict[str, Package] = {}
        for path in paths:
            around = [each for each in self.packages if not each.folder or path.startswith(f"{each.folder}/")]
            for package in sorted(around, key=lambda each: len(each.folder))[-1:]:
                found[package.folder] = package
        return [*found.values()]


class ExistingFile(Part):
    """What was found at a path that the plan names, when the plan first named it."""

    origin: Origin = "own"
    is_read: bool = True
    is_parsed: bool = Field(default=False, description="A parser read all of it, so `symbols` lacks nothing.")
    symbols: list[Line] = []
    imports: list[Line] = Field(default=[], description="In Python, the names that it imports.")
    mentions: dict[Line, bool] = Field(default={}, description="If it is not parsed, whether it has each word.")
