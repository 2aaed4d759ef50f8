"""Turns a plan or a request into jobs, where code can do that without the Architect."""

import re

from planroom.crew import source
from planroom.crew.examples import examples_in
from planroom.crew.state import Job
from planroom.crew.workspace import refusal
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks
from planroom.plan.tidy import relative_path

EXAMPLES_PATH = "tests/test_examples.py"


def module_path(path: str) -> str:
    """The nearest path that a model may write, and that Python can import."""
    parts = [
        re.sub(r"\W|^(?=\d)", "_", part, flags=re.ASCII) for part in relative_path(path).removesuffix(".py").split("/")
    ]
    mended = "/".join(part[:60] or "main" for part in parts) + ".py"
    return f"app/{mended.removeprefix('src/').replace('conftest', 'fixtures')}" if refusal(mended) else mended


def from_plan(plan: Plan) -> list[Job]:
    """Empty if the plan names no Python files."""
    tasks = ordered_tasks(plan)
    last_task = {key: task.id for task in tasks for key in task.requirements}
    texts = {requirement.id: requirement.text for requirement in plan.requirements}
    jobs: list[Job] = []
    for task in tasks:
        sources = [
            module_path(path)
            for path in task.files
            if path.endswith(".py") and not source.is_test(path) and path != "setup.py"
        ]
        if task.requirements and not sources and any(path.endswith(".py") for each in tasks for path in each.files):
            sources = [module_path(f"app/{task.id.lower()}")]
        # A requirement's cases can pass only once its last task is built.
        cases = [
            f"{c.action} Expected: {c.expected}"
            for c in plan.tests
            if any(last_task.get(key) == task.id for key in c.requirements)
        ]
        jobs.append(
            Job(
                id=task.id,
                title=task.title,
                detail=task.detail,
                sources=list(dict.fromkeys(sources)),
                test_path=f"tests/test_{task.id.lower().replace('-', '_')}.py" if task.requirements else "",
                cases=cases,
                requirements={key: texts[key] for key in task.requirements if key in texts},
                needs_tests=bool(task.requirements),
            )
        )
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
