"""The commands that turn a plan into a project, and hold an implementation to it: scaffold and verify."""

import argparse
import subprocess
import sys
from pathlib import Path

from planroom.cli.process import print_json, print_result, say
from planroom.errors import Exit, PlanroomError, UsageError
from planroom.files import write_new
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import open_plan
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.text import as_argument, clean, count
from planroom.verify.program import Program
from planroom.verify.report import Report
from planroom.verify.scenarios import Result, run_scenarios
from planroom.verify.target import Target


def _finished_plan(name: str | None) -> tuple[Path, Plan]:
    source, plan = open_plan(name, say)
    if plan.status == "incomplete":
        raise UsageError(f"{source} is not finished. `resume` it first.")
    require_sound(plan)
    if plan.status != "approved":
        say(status_note(plan))
    return source, plan


def _install(folder: Path) -> str:
    """Returns the project's own Python."""
    python = str(folder.absolute() / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    say("Installing the project and its packages in .venv …")
    steps = [[python, "-m", "pip", "install", "--quiet", "--no-input", "--editable", ".[test]"]]
    if not Path(python).exists():
        steps.insert(0, [sys.executable, "-I", "-m", "venv", ".venv"])
    for step in steps:
        # Not pip's own words: they can hold the address of a private index, with its password.
        if subprocess.run(step, cwd=folder, capture_output=True, check=False).returncode:
            raise PlanroomError(f"The project is in {folder}, but installing failed. Follow its README to see why.")
    return python


def scaffold(args: argparse.Namespace) -> int:
    from planroom.scaffold.project import scaffold, why_no_code

    source, plan = _finished_plan(args.run)
    project = scaffold(plan)
    written = write_new(args.out, project.files, "Choose another --out.")
    run_command: list[str] = []
    test_command: list[str] = []
    if project.package:
        python = _install(args.out) if args.yes else sys.executable
        run_command, test_command = [python, "-m", project.package], [python, "-m", "pytest"]
        say(f"Wrote {count(len(written), 'file')} in {args.out}.")
        for stub in project.stubs:
            say(f"Still to write: {stub.name} in {stub.path}")
        set_up = "" if args.yes else "set it up as its README says, and "
        shown = str(Path(python).relative_to(args.out.absolute())) if args.yes else "python"
        say(f"In that folder, {set_up}run: {as_argument(shown)} -m {project.package}")
    else:
        kit = ", ".join(project.files)
        say(f"{why_no_code(plan)}, so no code was written. {args.out} has what any stack needs: {kit}.")
    if args.json:
        print_json(
            run=source,
            status="scaffolded" if project.package else "neutral",
            files=written,
            run_command=run_command,
            test_command=test_command,
            stubs=[stub.name for stub in project.stubs],
        )
    return Exit.DONE


def _target(plan: Plan, args: argparse.Namespace) -> Target:
    if not any(case.steps for case in plan.tests):
        raise UsageError("This plan's tests are prose, which code cannot run. Plan its idea again to get scenarios.")
    if plan.interface == "http" and (not args.url or args.program):
        raise UsageError("This plan is for an HTTP API. Start the service, and give only its address, with --url.")
    if plan.interface != "http" and (not args.program or args.url):
        raise UsageError('This plan is not for an HTTP API. Give only its program, as in --command "python -m app".')
    if args.program:
        return Program(args.program, args.pass_env)
    if args.pass_env:
        raise UsageError("--pass-env goes with --command. A service has the variables that you started it with.")
    from planroom.verify.service import Service

    return Service(args.url, allow_remote=args.allow_remote, is_disposable=args.disposable)


def _show_progress(result: Result) -> None:
    note = " (held back; see --disposable)" if result.status == "held back" else ""
    say(f"{result.case.id} {result.case.title}{note}")


def verify(args: argparse.Namespace) -> int:
    source, plan = _finished_plan(args.run)
    target = _target(plan, args)
    results = run_scenarios(plan, target, _show_progress)
    report = Report(plan, results)
    if args.json:
        task, facts = report.next_task(), ("status", "call", "expected", "actual", "reason")
        print_json(
            run=source,
            status="passing" if report.passes else "failing",
            passed=report.number("passing"),
            failed=report.number("failing"),
            not_built=report.number("not built"),
            held_back=report.number("held back"),
            next_task=task and task.id,
            requirements=report.requirements(),
            tasks=report.tasks(),
            scenarios=[{"id": each.case.id} | {name: getattr(each, name) for name in facts} for each in results],
        )
    else:
        print_result(clean("\n".join(["", *report.lines()])))
    return Exit.DONE if report.passes else Exit.FINDINGS
