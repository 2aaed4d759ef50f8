"""The plan: what was written, and the spec's text. Its contract is compiled from that text whenever it is needed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, TypeVar

from pydantic import Field

from planroom.plan.items import (
    Ask,
    Carryover,
    Codebase,
    CodeChange,
    Component,
    Decision,
    Declaration,
    Deployment,
    Detail,
    ExistingFile,
    File,
    Flow,
    Requirement,
    Review,
    Risk,
    Snippet,
    Suggestion,
    Task,
    Technology,
    Written,
)
from planroom.plan.spec_text import without_needs
from planroom.spec import editing
from planroom.spec.base import Finding, Item, Line, Multiline, Part
from planroom.spec.compiler import Compilation, compile_spec
from planroom.spec.contract import Case, Contract, Endpoint
from planroom.spec.numbering import Numbering, prefix_of

FORMAT = 3
Status = Literal["approved", "needs_attention", "incomplete"]
Interface = Literal["http", "cli", "ui", "library", "job", "device"]
ItemT = TypeVar("ItemT", bound=Written)


class Plan(Part):
    format: Literal[3] = 3
    idea: Multiline
    status: Status = "incomplete"
    title: Line = ""
    summary: Line = ""
    requests: list[Line] = []
    asks: list[Ask] = []
    requirements: list[Requirement] = []
    suggestions: list[Suggestion] = []
    out_of_scope: list[Line] = []
    assumptions: list[Line] = []
    open_questions: list[Line] = []
    risks: list[Risk] = []
    language: Line = ""
    interface: Interface = "library"
    concerns: list[Line] = Field(default=[], description="The notes that the Architect found to apply.")
    approach: Line = ""
    stack: list[Technology] = []
    components: list[Component] = []
    flows: list[Flow] = []
    decisions: list[Decision] = []
    deployment: list[Deployment] = []
    details: list[Detail] = []
    code_changes: list[CodeChange] = []
    carryovers: list[Carryover] = []
    spec: Multiline = Field(default="", description="The text of spec.py.")
    links: dict[str, list[Line]] = Field(default={}, description="By name, what a declaration with no needs= serves.")
    given: list[Line] = Field(default=[], description="The declarations from --spec, which only the user changes.")
    files: list[File] = []
    tasks: list[Task] = []
    snippets: list[Snippet] = []
    test_strategy: Line = ""
    acceptance: list[Line] = []
    test_tools: list[Line] = []
    reviews: list[Review] = []
    findings: list[Finding] = []
    codebase: Codebase | None = None
    existing_files: dict[Line, ExistingFile | None] = Field(
        default={}, description="By path; null if nothing is there."
    )
    ids: dict[str, str] = Field(default={}, description="By prefix and name, the ID of each thing in the spec.")
    last_ids: dict[str, int] = Field(default={}, description="The highest number given out for each ID prefix.")

    @classmethod
    def of_spec(cls, text: str) -> "Plan":
        """A spec with no plan around it."""
        plan = cls(idea="", spec=text)
        contract = plan.contract
        plan.title, plan.summary = contract.title, contract.summary
        ways_in = {operation.via for operation in contract.endpoints}
        plan.interface = next((kind for via, kind in _INTERFACES.items() if via in ways_in), "library")
        return plan

    @property
    def is_bare_spec(self) -> bool:
        return not self.idea

    @property
    def changes_code(self) -> bool:
        """Its --context has code, and not only documents."""
        return bool(self.codebase and self.codebase.packages)

    def existing_paths(self) -> set[str]:
        noted = (path for path, file in self.existing_files.items() if file)
        return {*(self.codebase.files if self.codebase else ()), *noted}

    def surface(self) -> list[CodeChange]:
        """The changes that the spec is about."""
        return [each for each in self.code_changes if each.surface != "inner code" and each.action != "remove"]

    @property
    def compilation(self) -> Compilation:
        links = tuple((name, tuple(served)) for name, served in self.links.items())
        counts = tuple((prefix, self.last_ids.get(prefix, 0)) for prefix in Numbering.PREFIXES)
        return _compiled(self.spec, links, tuple(self.ids.items()), counts, tuple(self.given))

    @property
    def contract(self) -> Contract:
        """Shared between plans with the same spec, so never change it. Fetch it once, outside any loop."""
        return self.compilation.contract

    def tests(self) -> list[Case]:
        """The written ones, and then the standard scenarios."""
        return self.contract.all_tests

    def declarations(self) -> list[Declaration]:
        compilation = self.compilation
        served: dict[str, dict[str, None]] = {}
        compiled: list[Endpoint | Case] = [*compilation.contract.endpoints, *compilation.contract.tests]
        for item in compiled:
            served.setdefault(item.declaration, {}).update(dict.fromkeys(item.requirements))
        return [
            Declaration(
                id=compilation.numbering.id_of(prefix_of(piece.kind), piece.name),
                name=piece.name,
                kind=piece.kind,
                text=piece.text,
                line=piece.line,
                requirements=[*served.get(piece.name, {})] or [*self.links.get(piece.name, [])],
            )
            for piece in compilation.pieces
        ]

    def declare(self, text: str, serving: Sequence[str] = (), instead_of: str = "") -> list[str]:
        """Puts declarations in the spec, each in place of any with its name, and returns their names.

        With `instead_of`, they take that declaration's place, and serve what it served. A given one always stays.
        """
        serving = [*serving, *self.links.get(instead_of, ())]
        instead_of = "" if instead_of in self.given else instead_of
        self.spec, names = editing.put(self.spec, editing.without(text, self.given), instead_of)
        for name in names if serving else ():
            self.links[name] = list(dict.fromkeys([*self.links.get(name, ()), *serving]))
        self.count_ids()
        return names

    def declaring(self, text: str) -> "Plan":
        """The plan as it would be. Only read it, since it shares its items with this one."""
        trial = self.model_copy(update={"last_ids": dict(self.last_ids)})
        trial.declare(text)
        return trial

    def items(self) -> Iterator[Written]:
        for section in SECTIONS.values():
            yield from getattr(self, section)
        yield from self.declarations()

    def by_id(self) -> dict[str, Written]:
        """An ID that only the contract has, such as a standard operation's, is not here: see `source_of`."""
        return {item.id: item for item in self.items()}

    def source_of(self, key: str) -> Written | None:
        """The written item behind an ID."""
        known = self.by_id()
        compiled = next((item for item in self.contract.items() if item.id == key), None)
        if key in known or not compiled:
            return known.get(key)
        return next((each for each in self.declarations() if each.name == compiled.declaration), None)

    def functional(self) -> list[Requirement]:
        return [r for r in self.requirements if r.kind == "functional"]

    def errors(self) -> list[Finding]:
        return [f for f in self.findings if f.severity == "error"]

    def add(self, item_type: type[ItemT], **fields: Any) -> ItemT:
        """Appends an item under the next ID. An ID is never given out twice, even after its item is dropped."""
        section = getattr(self, SECTIONS[item_type])
        prefix = _REQUIREMENT_PREFIXES[fields.get("kind", "functional")] if item_type is Requirement else None
        prefix = prefix or _PREFIXES[item_type]
        number = self.last_ids[prefix] = (self.last_ids.get(prefix) or _highest_number(section, prefix)) + 1
        item = item_type(id=f"{prefix}{number:03}", **fields)
        section.append(item)
        return item

    def count_ids(self) -> None:
        """Takes in the IDs that a user gave out by hand, and those of the spec's new names."""
        compilation = self.compilation
        self.ids = dict(compilation.numbering.ids)
        self.last_ids |= {prefix: number for prefix, number in compilation.numbering.last_ids.items() if number}
        names = {piece.name for piece in compilation.pieces}
        self.links = {name: served for name, served in self.links.items() if name in names and served}
        self.given = [name for name in self.given if name in names]
        written = [item for section in SECTIONS.values() for item in getattr(self, section)]
        for prefix, number in self.last_ids.items():
            self.last_ids[prefix] = max(number, _highest_number(written, prefix))

    def drop(self, ids: Collection[str]) -> None:
        """Removes items, and the links to them."""
        if not ids:
            return
        names = {each.name for each in self.declarations() if each.id in ids}.difference(self.given)
        self.spec = without_needs(editing.without(self.spec, names), ids, self.given)
        self.links = {name: [key for key in served if key not in ids] for name, served in self.links.items()}
        for section in SECTIONS.values():
            setattr(self, section, [item for item in getattr(self, section) if item.id not in ids])
            for item in getattr(self, section):
                for name in _LINKS & type(item).model_fields.keys():
                    setattr(item, name, [key for key in getattr(item, name) if key not in ids])
        for file in self.files:
            file.component = None if file.component in ids else file.component
        self.count_ids()


@lru_cache(maxsize=32)
def _compiled(
    text: str,
    links: tuple[tuple[str, tuple[str, ...]], ...],
    ids: tuple[tuple[str, str], ...],
    last_ids: tuple[tuple[str, int], ...],
    given: tuple[str, ...],
) -> Compilation:
    numbering = Numbering(dict(ids), dict(last_ids))
    return compile_spec(text, numbering, {name: list(served) for name, served in links}, given)


def _highest_number(items: Iterable[Item], prefix: str) -> int:
    endings = (item.id.removeprefix(prefix) for item in items)
    return max((int(ending) for ending in endings if ending.isdigit()), default=0)


_KINDS: list[tuple[type[Written], str, str]] = [
    (Ask, "asks", "A-"),
    (Requirement, "requirements", "FR-"),
    (Suggestion, "suggestions", "SG-"),
    (Risk, "risks", "RK-"),
    (Technology, "stack", "S-"),
    (Component, "components", "C-"),
    (Flow, "flows", "DF-"),
    (Decision, "decisions", "DC-"),
    (Deployment, "deployment", "DP-"),
    (Detail, "details", "DT-"),
    (CodeChange, "code_changes", "CH-"),
    (Carryover, "carryovers", "CO-"),
    (File, "files", "F-"),
    (Task, "tasks", "T"),
    (Snippet, "snippets", "SN-"),
]
SECTIONS = {item_type: section for item_type, section, _ in _KINDS}
_PREFIXES = {item_type: prefix for item_type, _, prefix in _KINDS}
_REQUIREMENT_PREFIXES = {"functional": "FR-", "non_functional": "NFR-", "constraint": "CN-"}
_LINKS = {"asks", "requirements", "decisions", "depends_on"}
_INTERFACES: dict[str, Interface] = {"http": "http", "command": "cli", "schedule": "job", "event": "job"}
