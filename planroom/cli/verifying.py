"""The command that holds an implementation to its spec: verify."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from planroom.cli.process import print_json, print_result, say
from planroom.errors import Exit, UsageError
from planroom.files import write_text
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import open_plan
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.spec.contract import Contract
from planroom.text import clean
from planroom.verify import project
from planroom.verify.choosing import chosen
from planroom.verify.junit import junit_xml
from planroom.verify.library import Library
from planroom.verify.people import Grant
from planroom.verify.program import Program
from planroom.verify.report import Report
from planroom.verify.scenarios import Result, Runner
from planroom.verify.service import running_service
from planroom.verify.stage import IMPORTED, Stage
from planroom.verify.starting import Started
from planroom.verify.variables import passed_on

_HOW_TO_GIVE = {
    "http": 'Give the command that starts the service, as in --start "python -m app", or its address with --url.',
    "command": 'Give its program, as in --command "python -m app".',
    "function": "Run this in the library's folder, or name what to import with --module.",
}
_FACTS = ("status", "call", "request", "expected", "actual", "repeat", "token", "steps", "log", "reason")


def _check_flags(ways_in: set[str], args: argparse.Namespace, advice: str) -> None:
    if args.url and args.start:
        raise UsageError("--start starts a service, and --url names one that is running. Give only one.")
    if (args.url or args.start) and "http" not in ways_in:
        raise UsageError(f"This spec is not for an HTTP API, so it takes no --url or --start. {advice}")
    if args.program and ways_in.isdisjoint(("command", "function")):
        raise UsageError(f"This spec has no commands, so it takes no --command. {advice}")
    if args.module and ways_in.isdisjoint(IMPORTED):
        raise UsageError(f"This spec has no functions, so it takes no --module. {advice}")
    if args.module and not all(part.isidentifier() for part in args.module.split(".")):
        raise UsageError("--module takes what follows `import`, such as my_library, and no path.")


def _library(contract: Contract, ways_in: set[str], source: Path, args: argparse.Namespace) -> Library | None:
    is_wrapped = args.program and "command" not in ways_in
    if ways_in.isdisjoint(IMPORTED) or (is_wrapped and not args.module):
        return None
    roots = project.source_roots(source)
    module = project.library_in(roots, contract.title) if args.module is None else args.module  # "" imports nothing
    if module and not args.module:
        say(f"Using the library: {module}")
    return Library(contract, module, project.python_of(roots), roots) if module else None


def _stage(contract: Contract, source: Path, args: argparse.Namespace, stack: ExitStack) -> Stage:
    stage, ways_in = Stage(contract, is_disposable=args.disposable), {each.via for each in contract.endpoints}
    advice = next((text for via, text in _HOW_TO_GIVE.items() if via in ways_in), _HOW_TO_GIVE["function"])
    _check_flags(set(ways_in), args, advice)
    stage.passed_on, stage.grant = passed_on(args.pass_env), Grant(args.grant) if args.grant else None
    stage.program = Program(contract, args.program) if args.program else None
    stage.library = _library(contract, set(ways_in), source, args)
    if args.pass_env and args.url and not (stage.program or stage.library):
        raise UsageError("--pass-env goes with --start or --command. A running service has its own variables.")
    if args.url:
        stage.service = running_service(contract, args.url, stack, allow_remote=args.allow_remote)
    elif args.start:
        stage.started = Started(contract, args.start, stage.passed_on, stack)
        stage.service = stage.started.service
    if not (stage.service or stage.program or stage.library):
        raise UsageError(f"There is nothing to verify yet. {advice}")
    return stage


def _show_progress(result: Result) -> None:
    notes = {"passing": "", "not built": "", "held back": " (held back; see --disposable)"}
    say(f"{result.case.id} {result.case.title}{notes.get(result.status, f' ({result.status})')}")


def _scenario(result: Result) -> dict[str, object]:
    facts = {name: getattr(result, name) for name in _FACTS}
    return {"id": result.case.id, "title": result.case.title, "line": result.line or result.case.line} | facts


def _print_json(source: Path, report: Report) -> None:
    task = report.next_task()
    print_json(
        run=source,
        status="passing" if report.passes else "failing",
        passed=report.number("passing"),
        failed=report.number("failing"),
        not_built=report.number("not built"),
        held_back=report.number("held back"),
        not_run=report.number("not run"),
        left_out=report.number("left out"),
        in_words=report.number("in words"),
        next_task=task and task.id,
        untried=report.untried(),
        requirements=report.requirements,
        tasks=report.tasks,
        scenarios=[*map(_scenario, report.results)],
    )


def _open(args: argparse.Namespace) -> tuple[Path, Plan, str]:
    """Where the plan is, the plan, and what its spec is called in a report."""
    found = None if args.run is not None else project.nearest_spec()
    if found and found.is_file():
        say(f"Using the spec: {found}")
    source, plan = open_plan(str(found) if found else args.run, say)
    if plan.status == "incomplete" and not plan.is_bare_spec:
        raise UsageError(f"{source} is not finished. `resume` it first.")
    spec_name = str(source) if plan.is_bare_spec else "spec.py"
    require_sound(plan, spec_name)
    if plan.status != "approved" and not plan.is_bare_spec:
        say(status_note(plan))
    return source, plan, spec_name


def _write_junit(path: Path | None, text: str) -> None:
    if path and path.is_file() and path.stat().st_size and not path.read_bytes()[:200].lstrip().startswith(b"<"):
        raise UsageError(f"{path} is there already, and is no XML. Give --junit another name.")
    if path:
        write_text(path, text)


def verify(args: argparse.Namespace) -> int:
    # First of all, so that the report of an earlier run is never taken for this one's.
    _write_junit(args.junit, junit_xml("verify", [], "", "The run did not come to its end. See its output."))
    source, plan, spec_name = _open(args)
    cases = chosen(plan.tests(), args.patterns)
    if args.patterns and not cases:
        say("-k matches no scenario's ID, name, title or requirement.")
    with ExitStack() as stack:
        has_calls = any(case.steps for case in cases)
        stage = _stage(plan.contract, source, args, stack) if has_calls else Stage(plan.contract)
        results = Runner(stage).run(cases, _show_progress)
    report = Report(plan, results)
    _write_junit(args.junit, junit_xml(plan.contract.title, results, spec_name, report.other_problem()))
    if args.json:
        _print_json(source, report)
    else:
        print_result(clean("\n".join(["", *report.lines(spec_name)])))
    return Exit.DONE if report.passes else Exit.FINDINGS
