"""Turns a plan or a request into jobs, where code can do that without the Architect."""

import re
from collections.abc import Sequence

from planroom.crew import source
from planroom.crew.examples import examples_in
from planroom.crew.state import Job
from planroom.crew.workspace import refusal
from planroom.plan.items import Task
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks, tests_by_task
from planroom.scaffold import stubs
from planroom.spec.contract import Case, Contract
from planroom.spec.printing import steps_text

EXAMPLES_PATH = "tests/test_examples.py"


def _plain_parts(path: str) -> list[str]:
    parts = re.sub(r'^[A-Za-z]:|[<>:"|?*`]', "", path).replace("\\", "/").split("/")
    return [part.strip() for part in parts if part.strip().lower() not in ("", ".", "..", "~", ".git")]


def module_path(path: str) -> str:
    """The nearest path that a model may write, and that Python can import."""
    plain = "/".join(_plain_parts(path)).removesuffix(".py")
    parts = [re.sub(r"\W|^(?=\d)", "_", part, flags=re.ASCII) for part in plain.split("/")]
    mended = "/".join(part[:60] or "main" for part in parts) + ".py"
    return f"app/{mended.removeprefix('src/').replace('conftest', 'fixtures')}" if refusal(mended) else mended


def requirements_of(plan: Plan, task: Task) -> dict[str, str]:
    return {each.id: each.text for each in plan.requirements if each.id in task.requirements}


def decisions_for(plan: Plan, task: Task, operations: Sequence[str]) -> list[str]:
    found = stubs.decisions_for(plan, operations, [*task.decisions, *task.requirements])
    return [f"{each.question} {each.answer}" for each in found]


def case_text(contract: Contract, case: Case) -> str:
    return "\n".join(filter(None, [case.given or case.title, steps_text(contract, case.steps)]))


def for_task(plan: Plan, task: Task, cases: Sequence[Case]) -> Job:
    """A task that is written file by file."""
    modules = [path for path in task.files if path.endswith(".py") and not source.is_test(path) and path != "setup.py"]
    contract, needs_tests = plan.contract, bool(task.requirements)
    return Job(
        id=task.id,
        title=task.title,
        detail=" ".join(filter(None, [task.detail, task.done_when and f"Done when: {task.done_when}"])),
        sources=list(dict.fromkeys(map(module_path, modules))),
        test_path=f"tests/test_{task.id.lower().replace('-', '_')}.py" if needs_tests else "",
        cases=[case_text(contract, case) for case in cases],
        requirements=requirements_of(plan, task),
        decisions=decisions_for(plan, task, task.operations),
        operations=task.operations,
        needs_tests=needs_tests,
    )


def from_plan(plan: Plan) -> list[Job]:
    """Empty if the plan names no Python files."""
    cases = tests_by_task(plan)
    jobs = [for_task(plan, task, cases[task.id]) for task in ordered_tasks(plan)]
    if any(path.endswith(".py") for task in plan.tasks for path in task.files):
        for job in (each for each in jobs if each.needs_tests and not each.sources):
            job.sources = [module_path(f"app/{job.id.lower()}")]
    return jobs if any(job.sources for job in jobs) else []


def _given_names(request: str) -> list[str]:
    return list(source.definitions(source.requested_code(request))) or [
        call.partition("(")[0] for call, _ in examples_in(request)
    ]


def given_examples(request: str) -> list[tuple[str, str]]:
    names = _given_names(request)
    return [(call, result) for call, result in examples_in(request) if call.partition("(")[0] in names]


def from_request(request: str, examples_that_suffice: int) -> list[Job]:
    """One job, if the request gives the interface itself: by a signature, or by examples of a call."""
    names = _given_names(request)
    if not names:
        return []
    examples = len(given_examples(request))
    return [
        Job(
            id="T001",
            title=f"Write {', '.join(dict.fromkeys(names))}",
            sources=[module_path(names[-1].lower().removeprefix("test_"))],
            test_path="tests/test_t001.py" if examples < examples_that_suffice else "",
            examples_path=EXAMPLES_PATH if examples else "",
        )
    ]


def example_tests(request: str, job: Job) -> str:
    """The user's examples as tests. No model wrote them, so they outrank the Engineer's."""
    examples = given_examples(request)
    imported = ", ".join(sorted({call.partition("(")[0] for call, _ in examples}))
    lines = ['"""The examples in the request."""\n', f"from {source.module_name(job.sources[0])} import {imported}"]
    for number, (call, result) in enumerate(examples, 1):
        is_fraction = re.fullmatch(r"-?\d+\.\d+", result)
        lines.append(
            f"\n\ndef test_example_{number}():\n    assert "
            f"{f'abs({call} - {result}) < 1e-6' if is_fraction else f'{call} == {result}'}"
        )
    return "\n".join(lines) + "\n"
