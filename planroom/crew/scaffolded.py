"""The jobs of a build that starts from a scaffold."""

from planroom.crew import jobs
from planroom.crew.state import Job
from planroom.plan.items import Task
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks, tests_by_task
from planroom.scaffold.packages import name_of
from planroom.scaffold.project import Project
from planroom.scaffold.scenarios import IN_WORDS
from planroom.scaffold.stubs import Stub
from planroom.spec.contract import Case


def _is_of(stub: Stub, task: Task) -> bool:
    return any(operation.operation in task.operations for operation in stub.operations)


def _stub_job(plan: Plan, project: Project, task: Task, group: list[Stub]) -> Job:
    """The stubs of a group share their tests, so they are written together."""
    *others, last = group
    examples = [case for case in plan.contract.tests if project.test_paths[case.id] == last.test_path]
    operations = list(dict.fromkeys(operation.operation for stub in group for operation in stub.operations))
    return Job(
        id=last.name,
        title=f"Write {', '.join(stub.name for stub in group)}",
        detail=task.detail,
        sources=[stub.path for stub in (last, *others)],
        is_shown=last.has_example,
        examples_path=last.test_path,
        cases=[jobs.case_text(plan.contract, case) for case in examples],
        requirements=jobs.requirements_of(plan, task),
        decisions=jobs.decisions_for(plan, task, operations),
        operations=operations,
        function=last.name,
        written_with={stub.name: stub.path for stub in others},
        changes_data=any(operation.changes_data for operation in last.operations),
        doubtful=not plan.is_bare_spec and last.kind in ("operation", "class"),
    )


def _test_files(plan: Plan, project: Project, task: Task, own: list[Case]) -> list[str]:
    cases = own or [case for case in plan.tests() if set(case.tested()).intersection(task.operations)]
    paths = [project.test_paths[case.id] for case in cases]
    paths += [stub.test_path for stub in project.stubs if _is_of(stub, task)]
    return [path for path in dict.fromkeys(paths) if path != IN_WORDS]


def _task_job(plan: Plan, project: Project, task: Task, cases: list[Case]) -> Job:
    """The templates have done its work, unless it serves a requirement with modules of its own, and no operation."""
    by_hand = jobs.for_task(plan, task, cases)
    generated = f"{project.package}/generated/"
    by_hand.sources = [path for path in by_hand.sources if path not in project.files and not path.startswith(generated)]
    serves_function = any(requirement.id in task.requirements for requirement in plan.functional())
    if by_hand.sources and serves_function and not task.operations:
        return by_hand
    needs_tests = bool(task.operations) or serves_function
    return Job(id=task.id, title=task.title, sources=[], requirements=by_hand.requirements, needs_tests=needs_tests)


def jobs_for(plan: Plan, project: Project) -> list[Job]:
    """A task that the templates have done is a job too, so that its tests count."""
    tasks, cases = ordered_tasks(plan), tests_by_task(plan)
    groups: dict[str, list[Stub]] = {}
    for stub in project.stubs:
        groups[stub.test_path] = [*groups.pop(stub.test_path, []), stub]  # a group stands where its last stub does
    stub_jobs: dict[str, list[Job]] = {task.id: [] for task in tasks}
    for group in groups.values():
        task = next((each for each in tasks if _is_of(group[-1], each)), tasks[0])
        stub_jobs[task.id].append(_stub_job(plan, project, task, group))
    found, of_unshown = [], {stub.test_path for stub in project.stubs if not stub.has_example}
    for task in tasks:
        *earlier, last = stub_jobs[task.id] or [_task_job(plan, project, task, cases[task.id])]
        last.id, last.title = task.id, task.title
        paths = _test_files(plan, project, task, cases[task.id])
        last.judged_by = [path for path in paths if path not in last.tests and path not in of_unshown]
        found += [*earlier, last]
    return found


def packages_for(project: Project) -> list[str]:
    """Beyond those that every workspace has."""
    wanted = (*project.packages.run, *project.packages.test)
    return [each for each in wanted if name_of(each) not in ("pytest", "pydantic")]


def notes_for(plan: Plan, project: Project) -> list[str]:
    """What no test of the build speaks for."""
    notes = [str(gap) for gap in project.gaps]
    if unshown := [stub.name for stub in project.stubs if not stub.has_example]:
        notes.append(
            f"No test of the spec shows that these work, so try them before you rely on them: {', '.join(unshown)}."
        )
    if in_words := [case.id for case in plan.tests() if not case.steps]:
        notes.append(f"These scenarios are in words, so they were not run: {', '.join(in_words)}.")
    return notes
