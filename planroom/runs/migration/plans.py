"""An old plan as today's. Whatever code derived then is now plain written text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from planroom.plan.items import Decision, Detail, Flow, Hop, Review
from planroom.plan.model import Plan
from planroom.runs.migration import old
from planroom.runs.migration.fields import python_name
from planroom.runs.migration.specs import SpecWriter
from planroom.spec.base import Finding

_AS_THEY_WERE = {
    *("idea", "status", "title", "summary", "requests", "out_of_scope", "assumptions", "open_questions", "language"),
    *("interface", "test_strategy", "acceptance", "test_tools", "codebase", "last_ids"),
}
_SECTIONS = ("asks", "requirements", "suggestions", "risks", "stack", "components", "files", "tasks", "snippets")
_NARROWED = "scope"  # in `pinned`: the user took a part of the item away
_NUMBERED = re.compile(r"(.*?)([0-9]+)")
_TEST_IDS = re.compile(r"TC-[0-9]+(?:, TC-[0-9]+)*")


def is_old(data: object) -> bool:
    """A file with no `format` is told by a key that only the old formats have."""
    if not isinstance(data, dict):
        return False
    has_old_keys = "spec" not in data and not {"endpoints", "entities", "tests", "rules"}.isdisjoint(data)
    return data.get("format") in old.FORMATS or ("format" not in data and has_old_keys)


def migrated_plan(data: object, versions: Sequence[dict[str, Any]] = ()) -> Plan:
    """For a file that a user has edited, `versions` are the plans in its run's journal. Raises ValidationError."""
    was = old.Plan.model_validate(data)
    if versions:
        _note_edits(was, [*map(old.Plan.model_validate, versions)])
    plan = _written_parts(was)
    for number, answer in enumerate(was.decisions, 1):
        plan.decisions.append(Decision(id=f"DC-{number:03}", by="user", **answer.model_dump()))
    _add_flow(was, plan)
    plan.details = list(_details(was))
    successors = SpecWriter(was, plan).write()
    plan.acceptance = [_with_successors(line, successors) for line in plan.acceptance]
    _add_verdict(was, plan)
    return plan


def _note_edits(edited: old.Plan, versions: list[old.Plan]) -> None:
    """So that a change to something derived is not dropped with it."""
    known: dict[str, list[dict[str, Any]]] = {}
    for item in (item for version in versions for item in version.all_items()):
        known.setdefault(item.id, []).append(dict(item))
    for item in edited.all_items():
        if item.id not in known:
            item.origin = ""
        elif changed := [name for name, value in item if all(each.get(name) != value for each in known[item.id])]:
            edited.pinned[item.id] = [*edited.pinned.get(item.id, ()), *changed]


def _written_parts(was: old.Plan) -> Plan:
    data = was.model_dump(include=_AS_THEY_WERE)
    for section in _SECTIONS:
        data[section] = [each.model_dump(exclude={"origin", "optional"}) for each in getattr(was, section)]
    plan = Plan.model_validate(data)
    for item in (*was.entities, *was.relations, *was.endpoints, *was.tests):  # a user may have numbered one by hand
        if found := _NUMBERED.fullmatch(item.id):
            plan.last_ids[found[1]] = max(plan.last_ids.get(found[1], 0), int(found[2]))
    for ask in plan.asks:
        ask.rules_out = ask.rules_out or ([ask.text] if ask.kind == "exclusion" else [])
        ask.is_amended = _NARROWED in was.pinned.get(ask.id, ())
    operations = {each.operation for each in was.operations()}
    for task in plan.tasks:
        task.operations = [python_name(name) for name in task.operations if name in operations]
    for snippet, before in zip(plan.snippets, was.snippets, strict=True):
        if snippet.operation:
            snippet.operation = python_name(snippet.operation)
        elif not before.origin:
            snippet.origin = "format 1"  # which let a snippet use the names of other files
    return plan


def _add_flow(was: old.Plan, plan: Plan) -> None:
    """The old flows were the arrows of one diagram."""
    parts = {part.id: part for part in plan.components}
    names = {key: part.name for key, part in parts.items()} | {"user": "User"}
    hops = []
    for flow in was.flows:
        source, target = (names.get(end, end) for end in (flow.source, flow.target))
        hops.append(Hop(source=source, target=target, data=flow.data))
        if flow.source in parts and flow.target in parts and target not in parts[flow.source].talks_to:
            parts[flow.source].talks_to.append(target)
    if hops:
        plan.flows = [Flow(id=was.flows[0].id, name="Through the parts", steps=hops)]


def _details(was: old.Plan) -> Iterator[Detail]:
    """What a spec cannot hold. Each keeps its ID."""
    names = {entity.id: entity.name for entity in was.entities}
    for entity in was.entities:
        if not entity.columns:
            yield Detail(id=entity.id, name=entity.name, text="\n".join(entity.fields))
    for relation in was.relations:
        if not relation.origin:
            source, target = (names.get(end, end) for end in (relation.source, relation.target))
            yield Detail(id=relation.id, name=f"{source} to {target}", text=relation.kind)
    for each in was.endpoints:
        if not each.operation:
            lines = [
                each.summary,
                each.request and f"Takes: {each.request}",
                each.response and f"Gives: {each.response}",
            ]
            name, text = f"{each.method} {each.name}", "\n".join(filter(None, [*lines, each.how]))
            yield Detail(id=each.id, name=name, text=text, requirements=each.requirements)
    served = {each.operation: each.requirements for each in was.operations()}
    for screen in was.screens:
        keys = sorted({key for name in screen.operations for key in served.get(name, ())})
        calls = f"It calls {', '.join(screen.operations)}." if screen.operations else ""
        yield Detail(id=screen.id, name=screen.name, text=f"{screen.shows} {calls}".strip(), requirements=keys)
    for rule in was.rules:
        if rule.operation not in served:
            yield Detail(id=rule.id, name=f"A rule of {rule.operation}", text=rule.text, requirements=rule.requirements)


def _with_successors(line: str, successors: dict[str, list[str]]) -> str:
    def replaced(found: re.Match[str]) -> str:
        return ", ".join(dict.fromkeys(new for key in found[0].split(", ") for new in successors.get(key, [key])))

    return _TEST_IDS.sub(replaced, line)


def _add_verdict(was: old.Plan, plan: Plan) -> None:
    """A finding about a rule or a flow is now about the item that holds it."""
    operations = {each.operation: each.id for each in was.operations()}
    holders = {rule.id: operations[rule.operation] for rule in was.rules if rule.operation in operations}
    holders |= {flow.id: was.flows[0].id for flow in was.flows[1:]}

    def moved(finding: Finding) -> Finding:
        if finding.item not in holders:
            return finding
        return finding.model_copy(
            update={"item": holders[finding.item], "message": f"{finding.item}: {finding.message}"}
        )

    plan.findings = [*map(moved, was.findings)]
    for review in was.reviews:
        said = review.model_dump(include={"approved", "summary", "suggestions"})
        plan.reviews.append(Review(findings=[*map(moved, review.findings)], **said))
