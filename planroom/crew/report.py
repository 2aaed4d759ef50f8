"""What a build tells its user: the report, and the workspace's own README and settings."""

from planroom.crew.source import is_written
from planroom.crew.state import JobStatus, State
from planroom.crew.testing import Verdict
from planroom.outputs.document import Block, Code, Heading, Paragraph, Table, Text, badge, bullets, code, joined, strong
from planroom.outputs.markdown import to_markdown
from planroom.plan.model import Plan
from planroom.text import count, shorten

PYTEST_FILES = {
    "pytest.ini": "[pytest]\ntestpaths = tests\npythonpath = . src\naddopts = --continue-on-collection-errors\n"
}


def requirement_statuses(state: State, plan: Plan | None) -> dict[str, JobStatus]:
    statuses: dict[str, JobStatus] = {}
    for requirement in plan.functional() if plan else []:
        found = {state.status_of(job) for job in state.jobs if requirement.id in job.requirements}
        if found <= {"not built"}:
            statuses[requirement.id] = "not built"
        elif found <= {"passing", "untested"}:
            statuses[requirement.id] = "untested" if "untested" in found else "passing"
        else:
            statuses[requirement.id] = "failing"
    return statuses


def headline(state: State) -> str:
    verdict: Verdict = state.verdict
    passing = sum(state.status_of(job) == "passing" for job in state.jobs)
    tally = (
        f"{passing} of {count(len(state.jobs), 'task')} passing; "
        f"{count(sum(verdict.passed.values()), 'test')} passed, {count(len(verdict.faults), 'fault')}."
    )
    return f"{'Tests pass' if state.succeeded else 'Not passing'}: {tally}"


def _authors(state: State) -> list[Block]:
    tried = [job for job in state.jobs if job.id in state.started]
    stubs = [(name, path) for job in tried for name, path in job.stubs.items() if is_written(state.files[path], name)]
    written: list[Text] = [[code(name), " in ", code(path)] for name, path in stubs]
    written += [code(path) for path in state.files if path not in state.from_templates]
    if not written:
        return [Paragraph("All of the code comes from Planroom's templates. No model wrote any.")]
    return [
        Paragraph("A model wrote these, so read them. All other code and tests come from templates."),
        bullets(written),
    ]


def _unused_paths(state: State, plan: Plan | None) -> list[Block]:
    planned = [file.path for file in plan.files if file.path.endswith(".py")] if plan else []
    unused = [code(path) for path in planned if path not in state.files]
    return [Paragraph(["The plan names these files, which were not written: ", *joined(unused)])] if unused else []


def report(state: State, plan: Plan | None) -> list[Block]:
    rows = [
        (job.id, job.title, badge(state.status_of(job)), joined(map(code, job.tests + job.judged_by)))
        for job in state.jobs
    ]
    blocks: list[Block] = [
        Heading("Build Report"),
        Paragraph(strong(headline(state))),
        Table(("Task", "Title", "Status", "Tests"), rows),
    ]
    if plan and not plan.is_bare_spec:
        statuses = requirement_statuses(state, plan)
        blocks.append(
            Table(("Requirement", "Text", "Status"), [(r.id, r.text, badge(statuses[r.id])) for r in plan.functional()])
        )
        if others := [r.id for r in plan.requirements if r.id not in statuses]:
            blocks.append(
                Paragraph(f"No test covers the constraints and non-functional requirements: {', '.join(others)}.")
            )
        if skipped := [
            f.path
            for f in plan.files
            if not f.path.endswith(".py")
            and f.path not in (*state.files, "pyproject.toml", "requirements.txt", "README.md")
        ]:
            blocks.append(Paragraph(["Only Python is built, so these are not: ", *joined(map(code, skipped))]))
    if state.scaffolded:
        blocks += _authors(state) + _unused_paths(state, plan)
    if state.corrections:
        blocks += [
            Heading("Corrected tests", 3),
            bullets([code(each.path), ": ", each.reason] for each in state.corrections),
        ]
    if state.verdict.faults:
        blocks += [Heading("Faults", 3), *(Code(fault.text) for fault in state.verdict.faults[:10])]
    return blocks + [Paragraph(note) for note in state.notes]


def project_files(state: State, plan: Plan | None, request: str) -> dict[str, str]:
    """The files that code writes, and that no model may."""
    about: list[Block] = (
        [Heading(plan.title, 1), Paragraph(plan.summary)] if plan else [Heading(shorten(request, 60), 1), Code(request)]
    )
    usage: list[Block] = [Heading("Run the tests"), Code("pip install -r requirements.txt\npytest", "sh")]
    return PYTEST_FILES | {
        "README.md": to_markdown([*about, *usage, *report(state, plan)]),
        "requirements.txt": "".join(f"{name}\n" for name in sorted(["pytest", *state.packages])),
        ".gitignore": ".venv/\n__pycache__/\n.pytest_cache/\n",
    }
