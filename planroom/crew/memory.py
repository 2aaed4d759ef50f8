"""What the coding team remembers, as prompt blocks that shrink to fit the window."""

from collections.abc import Sequence

from planroom.crew import source
from planroom.crew.state import Job, State
from planroom.crew.testing import Fault
from planroom.llm import briefing
from planroom.llm.profile import Profile
from planroom.outputs.markdown import fence
from planroom.plan.model import Plan
from planroom.plan.tables import create_table
from planroom.text import shorten

_MOST_RELATED = 8


def goal(request: str, plan: Plan | None, job: Job | None) -> list[str]:
    if not plan:
        return [f"REQUEST\n{request}"]
    rules = [r.text for r in plan.requirements if r.kind == "constraint"]
    served = set(job.requirements) if job else set()
    # Format 1 has no links, so any of its entities and endpoints may matter.
    endpoints = [each for each in plan.endpoints if not each.operation or served.intersection(each.requirements)]
    entities = [each for each in plan.entities if not each.columns or each.id in {e.entity for e in endpoints}]
    related = [briefing.line(item) for item in (*entities, *endpoints)][:_MOST_RELATED]
    head = f"PROJECT\n{plan.title}: {plan.summary}"
    return ["\n".join([head, f"Stack: {', '.join(t.name for t in plan.stack)}", *rules, *related]), head]


def tables(plan: Plan | None) -> list[str]:
    own = [entity for entity in plan.tables() if not entity.origin] if plan else []
    if not plan or not own:
        return [""]
    return ["\n".join(create_table(plan, entity) for entity in own), briefing.tables(own)[0]]


def task(job: Job) -> list[str]:
    return [
        "\n".join([f"TASK\n{job.title}. {job.detail}", *job.requirements.values()])
        if job.detail or job.requirements
        else ""
    ]


def project(state: State, in_full: Sequence[str]) -> list[str]:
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
