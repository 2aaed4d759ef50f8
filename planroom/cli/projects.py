"""The scaffold command, which turns a plan or a spec into a project."""

import argparse
import subprocess
import sys
from pathlib import Path

from planroom.cli.process import print_json, say
from planroom.errors import Exit, PlanroomError, UsageError
from planroom.files import write_new
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import open_plan
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.scaffold.layout import why_no_code
from planroom.text import as_argument, count


def _finished_plan(name: str | None) -> tuple[Path, Plan]:
    source, plan = open_plan(name, say)
    if plan.is_bare_spec:
        require_sound(plan, str(source))
        return source, plan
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
    from planroom.scaffold.project import scaffold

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
        for gap in project.gaps:
            say(str(gap))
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
            not_generated=[str(gap) for gap in project.gaps],
        )
    return Exit.DONE
