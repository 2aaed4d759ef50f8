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
from planroom.plan.filling import fill_in
from planroom.plan.model import Plan
from planroom.runs.plan_files import read_plan_file
from planroom.scaffold.layout import why_no_code
from planroom.scaffold.manifest import NAME as MANIFEST
from planroom.scaffold.project import Project
from planroom.scaffold.project import scaffold as new_project
from planroom.scaffold.succession import Orders
from planroom.scaffold.updating import Update, manifest_of, update
from planroom.spec.access import roles_of
from planroom.text import as_argument, count


def _finished_plan(name: str | None) -> tuple[Path, Plan]:
    source, plan = open_plan(name, say)
    if not plan.is_bare_spec and plan.status == "incomplete":
        raise UsageError(f"{source} is not finished. `resume` it first.")
    if not plan.is_bare_spec and plan.status != "approved":
        say(status_note(plan))
    return source, plan


def _require_sound(source: Path, plan: Plan) -> None:
    require_sound(plan, str(source) if source.suffix == ".py" else "spec.py")


def _own_python(folder: Path) -> Path:
    return folder.absolute() / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _install(folder: Path, packages: list[str]) -> None:
    """`packages` are named too, since an edited pyproject.toml may lack some."""
    say("Installing the project and its packages in .venv …")
    python = _own_python(folder)
    steps = [[str(python), "-m", "pip", "install", "--quiet", "--no-input", "--editable", ".[test]", *packages]]
    if not python.exists():
        steps.insert(0, [sys.executable, "-I", "-m", "venv", ".venv"])
    for step in steps:
        # Not pip's own words: they can hold the address of a private index, with its password.
        if subprocess.run(step, cwd=folder, capture_output=True, check=False).returncode:
            raise PlanroomError(f"The project is in {folder}, but installing failed. Follow its README to see why.")


def _plan_to_follow(args: argparse.Namespace) -> tuple[Path, Plan, bool]:
    """With whether its spec is the project's own file. A spec alone keeps the design that the project has."""
    own, design = args.out / "spec.py", args.out / "plan.json"
    source, plan = _finished_plan(args.run or str(own))
    if plan.is_bare_spec and design.is_file():
        text, plan = plan.spec, read_plan_file(design)
        if text.strip() != plan.spec.strip():
            plan.spec = text
            plan.count_ids()
            fill_in(plan)
    _require_sound(source, plan)
    if reason := why_no_code(plan):
        raise UsageError(f"{reason}, so no code can be written for it. The project in {args.out} is left as it is.")
    return source, plan, own.exists() and source.samefile(own)


def _update(args: argparse.Namespace) -> tuple[Path, Plan, Update]:
    manifest = manifest_of(args.out)
    source, plan, is_own = _plan_to_follow(args)
    done = update(args.out, manifest, plan, Orders(args.drop, args.rename, args.fill, args.as_is), is_own_spec=is_own)
    removed = f", and removed {len(done.removed)}" if done.removed else ""
    is_changed = done.written or done.removed
    say(f"Wrote {count(len(done.written), 'file')} in {args.out}{removed}." if is_changed else "It is up to date.")
    if done.migration:
        say(f"Read the migration {done.migration}. The program applies it as it starts.")
    return source, plan, done


def _write(args: argparse.Namespace) -> tuple[Path, Plan, Update]:
    if args.drop or args.rename or args.fill or args.as_is:
        raise UsageError("--drop, --rename, --fill and --as-is are about stored data. Pass --update with them.")
    source, plan = _finished_plan(args.run)
    _require_sound(source, plan)
    project, own = new_project(plan), args.out / "spec.py"
    if own.is_file() and source.samefile(own):
        del project.files["spec.py"]  # it stays as its author saved it
    advice = "Pass --update to bring that project up to date." if (args.out / MANIFEST).exists() else ""
    written = write_new(args.out, project.files, advice or "Choose another --out.")
    if project.package:
        say(f"Wrote {count(len(written), 'file')} in {args.out}.")
    else:
        kit = ", ".join(project.files)
        say(f"{why_no_code(plan)}, so no code was written. {args.out} has what any stack needs: {kit}.")
    return source, plan, Update(project, written, new_stubs=[stub.name for stub in project.stubs])


def _commands(args: argparse.Namespace, plan: Plan, project: Project) -> dict[str, list[str]]:
    """Installs the project if that is wanted, and says how to run it."""
    if args.yes:
        _install(args.out, project.packages.run)
    is_set_up = _own_python(args.out).exists()
    python = str(_own_python(args.out)) if is_set_up else sys.executable
    shown = str(Path(python).relative_to(args.out.absolute())) if is_set_up else "python"
    set_up = "" if is_set_up else "set it up as its README says, and "
    say(f"In that folder, {set_up}run: {as_argument(shown)} -m {project.package}")
    return {
        "run_command": [python, "-m", project.package],
        "test_command": [python, "-m", "pytest"],
        "grant_command": [python, "-m", f"{project.package}.manage", "grant"] if roles_of(plan.contract) else [],
    }


def scaffold(args: argparse.Namespace) -> int:
    source, plan, done = _update(args) if args.update else _write(args)
    project = done.project
    for stub in (each for each in project.stubs if each.name in done.new_stubs):
        say(f"Still to write: {stub.name} in {stub.path}")
    for line in (*done.notes, *map(str, project.gaps)):
        say(line)
    commands: dict[str, list[str]] = {"run_command": [], "test_command": [], "grant_command": []}
    commands |= _commands(args, plan, project) if project.package else {}
    changes = {
        "removed": done.removed,
        "migration": done.migration or None,
        "new_stubs": done.new_stubs,
        "changed_stubs": done.changed_stubs,
        "notes": done.notes,
    }
    if args.json:
        print_json(
            run=source,
            status="scaffolded" if project.package else "neutral",
            files=done.written,
            **commands,
            stubs=[stub.name for stub in project.stubs],
            stub_files=[stub.path for stub in project.stubs],
            not_generated=[str(gap) for gap in project.gaps],
            **(changes if args.update else {}),
        )
    return Exit.DONE
