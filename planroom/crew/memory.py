"""What the coding team remembers, as prompt blocks that shrink to fit the window."""

import ast
from collections.abc import Collection, Sequence

from planroom.crew import source
from planroom.crew.state import Job, State
from planroom.crew.testing import Fault
from planroom.llm.profile import Profile
from planroom.outputs.markdown import fence
from planroom.plan.items import Component
from planroom.plan.model import Plan
from planroom.scaffold.models import has_default
from planroom.scaffold.python import Names, docstring, indented
from planroom.scaffold.stubs import LOGIC
from planroom.spec.contract import SESSIONS, Endpoint, Entity
from planroom.spec.printing import entity_text, operation_text, signature_text
from planroom.spec.types import type_of
from planroom.spec.values import field_type
from planroom.text import shorten


def _block(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *lines]) if lines else ""


def _fewer(heading: str, entries: Sequence[str]) -> list[str]:
    """All of the entries, then the first few, then none."""
    return [*dict.fromkeys(_block(heading, entries[:most]) for most in (len(entries), 3, 1, 0))]


def _part(part: Component) -> str:
    talks = f" Talks to {', '.join(part.talks_to)}." if part.talks_to else ""
    return f"- {part.name}: {part.responsibility}{talks}"


def goal(request: str, plan: Plan | None) -> list[str]:
    """The design, which is the same for every job."""
    if not plan:
        return [f"REQUEST\n{request}"]
    head = f"PROJECT\n{plan.title}: {plan.summary}"
    rules = [r.text for r in plan.requirements if r.kind == "constraint"]
    stack = _block("Stack:", [f"- {each.name}: {each.reason}".removesuffix(": ") for each in plan.stack])
    names = f"Stack: {', '.join(each.name for each in plan.stack)}" if plan.stack else ""
    forms = [
        [head, plan.approach, stack, _block("Parts:", [*map(_part, plan.components)]), *rules],
        [head, plan.approach, names, *rules],
        [head, names],
    ]
    return ["\n".join(filter(None, lines)) for lines in forms]


def decisions(job: Job | None) -> list[str]:
    return _fewer("DECIDED, AND TO BE FOLLOWED", [f"- {each}" for each in job.decisions] if job else [])


def cases(heading: str, job: Job) -> list[str]:
    return _fewer(heading, [f"- {each}" for each in job.cases])


def spec(plan: Plan | None, job: Job | None) -> list[str]:
    """What the spec and the design's details say of a job."""
    if not plan or not job:
        return [""]
    contract = plan.contract
    operations = list(filter(None, map(contract.operation, job.operations)))
    types = {part.name for each in operations for text in _types_of(each) for part in type_of(text).walk()}
    entities = [
        each for each in contract.entities if each.name in types or any(o.entity == each.id for o in operations)
    ]
    details = [
        f"{d.name}: {d.text}" for d in plan.details if not d.requirements or job.requirements.keys() & d.requirements
    ]
    whole = [*(entity_text(contract, each) for each in entities), *(operation_text(contract, o) for o in operations)]
    return [_block("SPEC", [*whole, *details]), _block("SPEC", [signature_text(contract, o) for o in operations]), ""]


def _types_of(operation: Endpoint) -> list[str]:
    return [operation.returns, *(parameter.type for parameter in operation.inputs)]


def _table(names: Names, table: Entity) -> str:
    own, lines = names.attributes(table), []
    for column in table.columns:
        target, line = names.contract.entity(column.references), f"{own[column.name]}: {names.type(field_type(column))}"
        if target:
            line += f"  # a key; .{column.name.removesuffix('_id')} is its {names.records[target.name]}"
        elif column.filled_by in ("id", "now", "updated", "random"):
            line += "  # filled in when it is saved"
        elif column.default is not None:
            line += f" = {names.default(column)}"
        lines.append(line)
    groups = [*([each.name] for each in table.columns if each.unique), *table.unique_together]
    lines += [f"# unique: {', '.join(group)}" for group in groups] + [f"# check: {each.text}" for each in table.checks]
    about = [docstring(table.summary)] if table.summary else []
    return f"class {names.records[table.name]}:\n{indented([*about, *lines])}"


def tables(plan: Plan | None) -> list[str]:
    own = [table for table in plan.contract.tables() if table.origin != SESSIONS] if plan else []
    if not plan or not own:
        return [""]
    names, heading = Names(plan), "THESE SQLALCHEMY MODELS EXIST ALREADY"
    brief = [f"{names.records[table.name]}({', '.join(names.attributes(table).values())})" for table in own]
    return [_block(heading, [_table(names, table) for table in own]), _block(heading, brief)]


def value_classes(plan: Plan | None, stub: str) -> list[str]:
    """The values and settings that a stub can use: all, then those that it names."""
    if not plan:
        return [""]
    names, texts, heading = Names(plan), {}, "THESE EXIST ALREADY"
    for entity in (each for each in plan.contract.entities if each.kind in ("value", "settings") and not each.origin):
        name, fields = names.records[entity.name], []
        for column in entity.columns:
            default = f" = {names.default(column)}" if has_default(column) else ""
            fields.append(f"{column.name}: {names.type(field_type(column))}{default}")
        head = (
            f"class {name}:  # {name}.load() gives the settings"
            if entity.kind == "settings"
            else f"@dataclass\nclass {name}:"
        )
        texts[name] = f"{head}\n{indented(fields)}"
    return [_block(heading, [*texts.values()]), _block(heading, [texts[name] for name in texts if name in stub]), ""]


def callable_from(files: dict[str, str], path: str) -> list[tuple[str, str, str]]:
    """The other stubs' functions and classes: each one's name, its import, and its head with its docstring."""
    folder, _, own = path.rpartition("/")
    package, found = folder.partition("/")[0], dict[str, tuple[str, str, str]]()
    for other in (each for each in files if each.startswith(f"{folder}/") and each != path):
        found |= _offered(files[other], f"from .{other.rpartition('/')[2].removesuffix('.py')} import")
    if f"..{LOGIC}.{own.removesuffix('.py')} import" in files.get(f"{package}/generated/schedule.py", ""):
        # It has no database of its own, so it calls the functions that open one.
        found |= _offered(files.get(f"{package}/generated/functions.py", ""), "from ..generated.functions import")
    return list(found.values())


def _offered(code: str, start: str) -> dict[str, tuple[str, str, str]]:
    nodes = [(name, node) for name, node in source.definitions(code).items() if ast.get_docstring(node)]
    return {name: (name, f"{start} {name}", source.outline(node)) for name, node in nodes if not name.startswith("_")}


def other_stubs(state: State, path: str) -> list[str]:
    heading, found = "THESE EXIST TOO, AND MAY BE CALLED", callable_from(state.files, path)
    heads = [text.partition("\n")[0] for _, _, text in found]
    return [_block(heading, [text for _, _, text in found]), _block(heading, heads), ""]


def sketches(plan: Plan | None, job: Job) -> list[str]:
    own = [each for each in plan.snippets if each.task == job.id or each.operation in job.operations] if plan else []
    return _fewer("THE PLAN'S SKETCH", [fence(each.code, "python") for each in own])


def task(job: Job) -> list[str]:
    return [
        "\n".join([f"TASK\n{job.title}. {job.detail}", *job.requirements.values()])
        if job.detail or job.requirements
        else ""
    ]


def project(state: State, in_full: Collection[str]) -> list[str]:
    """The other files: their interfaces, then only their names, then nothing."""
    others = {
        path: code
        for path, code in state.files.items()
        if path.endswith(".py") and not source.is_test(path) and path not in in_full
    }
    if not others:
        return [""]
    interfaces = [f"{source.module_name(path)}: {'; '.join(source.interface(code))}" for path, code in others.items()]
    return [
        "OTHER MODULES\n" + "\n".join(interfaces),
        f"OTHER MODULES\n{', '.join(map(source.module_name, others))}",
        "",
    ]


def files(state: State, paths: Sequence[str], *, needed: bool) -> list[str]:
    """Files in full. One that is to be rewritten is `needed`: a model must never rewrite what it has not seen."""
    present = [path for path in paths if path in state.files]
    whole = "\n".join(f"{path}\n{fence(state.files[path], 'python')}" for path in present)
    return (
        [whole]
        if needed
        else [whole, "\n".join(f"{path}: {'; '.join(source.interface(state.files[path]))}" for path in present), ""]
    )


def history(state: State, agent: str) -> list[str]:
    """What was tried on this job, and the agent's own last output."""
    tried = [f"- {shorten(entry, 160)}" for entry in state.attempts.tried[:-1][-4:]]
    own = state.last_outputs.get(agent, "") if state.attempts.count else ""
    return [
        "\n".join(
            [*(["ALREADY TRIED, AND FAILED", *tried] if tried else []), *([f"YOUR LAST TURN: {own}"] if own else [])]
        ),
        "",
    ]


def gist(fault: Fault) -> str:
    """The lines of a failure that say what went wrong."""
    errors = [text[1:].strip() for text in fault.text.splitlines() if text.startswith("E ")]
    return " ".join(errors[:2]) or shorten(fault.text, 200)


def failure(faults: Sequence[Fault], profile: Profile) -> str:
    most, width = profile.failures_shown, profile.failure_chars
    shown = [
        fault.text if len(fault.text) <= width else f"{fault.text[:80]}\n…\n{fault.text[80 - width :]}"
        for fault in faults[:most]
    ]
    return "\n".join(shown + ([f"({len(faults) - most} more failures)"] if len(faults) > most else []))
