"""The command that holds an implementation to its spec: verify."""

import argparse

from planroom.cli.process import print_json, print_result, say
from planroom.errors import Exit, UsageError
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import open_plan
from planroom.plan.checks import require_sound
from planroom.spec.contract import Contract
from planroom.text import clean
from planroom.verify.program import Program
from planroom.verify.report import Report
from planroom.verify.scenarios import Result, run_scenarios
from planroom.verify.target import Target

_GIVE_URL = "Start the service, and give its address with --url."
_GIVE_COMMAND = 'Give its program, as in --command "python -m app".'


def _targets(contract: Contract, args: argparse.Namespace) -> list[Target]:
    ways_in = {operation.via for operation in contract.endpoints}
    has_routes, has_commands = "http" in ways_in, not ways_in.isdisjoint(Program.ways_in)
    if not (has_routes or has_commands) or not any(case.steps for case in contract.all_tests):
        return []  # nothing can be run, and the report says so of each scenario
    if args.url and not has_routes:
        raise UsageError(f"This spec is not for an HTTP API, so it takes no --url. {_GIVE_COMMAND}")
    if args.program and not has_commands:
        raise UsageError(f"This spec is for an HTTP API, so it takes no --command. {_GIVE_URL}")
    if not args.url and not args.program:
        raise UsageError(f"There is nothing to verify yet. {_GIVE_URL if has_routes else _GIVE_COMMAND}")
    if args.pass_env and not args.program:
        raise UsageError("--pass-env goes with --command. A service has the variables that you started it with.")
    targets: list[Target] = [Program(contract, args.program, args.pass_env)] if args.program else []
    if args.url:
        from planroom.verify.service import Service

        targets.append(Service(contract, args.url, allow_remote=args.allow_remote, is_disposable=args.disposable))
    return targets


def _show_progress(result: Result) -> None:
    notes = {"held back": " (held back; see --disposable)", "not run": " (not run)", "in words": " (in words)"}
    say(f"{result.case.id} {result.case.title}{notes.get(result.status, '')}")


def _scenario(result: Result) -> dict[str, object]:
    facts = {name: getattr(result, name) for name in ("status", "call", "expected", "actual", "reason")}
    return {"id": result.case.id, "title": result.case.title, "line": result.line or result.case.line} | facts


def verify(args: argparse.Namespace) -> int:
    source, plan = open_plan(args.run, say)
    if plan.status == "incomplete" and not plan.is_bare_spec:
        raise UsageError(f"{source} is not finished. `resume` it first.")
    spec_name = str(source) if plan.is_bare_spec else "spec.py"
    require_sound(plan, spec_name)
    if plan.status != "approved" and not plan.is_bare_spec:
        say(status_note(plan))
    report = Report(plan, run_scenarios(plan, _targets(plan.contract, args), _show_progress))
    if args.json:
        task = report.next_task()
        print_json(
            run=source,
            status="passing" if report.passes else "failing",
            passed=report.number("passing"),
            failed=report.number("failing"),
            not_built=report.number("not built"),
            held_back=report.number("held back"),
            not_run=report.number("not run"),
            in_words=report.number("in words"),
            next_task=task and task.id,
            requirements=report.requirements,
            tasks=report.tasks,
            scenarios=[*map(_scenario, report.results)],
        )
    else:
        print_result(clean("\n".join(["", *report.lines(spec_name)])))
    return Exit.DONE if report.passes else Exit.FINDINGS
