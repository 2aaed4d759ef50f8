"""The commands that only read runs: show, check and serve."""

import argparse

from planroom import limits
from planroom.cli.process import command_line, print_json, print_result, say
from planroom.errors import Exit, UsageError
from planroom.files import read_text
from planroom.outputs.plan_document import finding_line, history, plan_markdown, status_note
from planroom.outputs.publish import bare_plan, current_plan
from planroom.outputs.transcript import trace, transcript
from planroom.plan.checks import check
from planroom.plan.model import Plan
from planroom.plan.parsing import plan_data
from planroom.runs.folders import PLAN_JSON, SPEC_PY, find_run
from planroom.runs.journal import JOURNAL
from planroom.runs.listing import summary_of
from planroom.runs.plan_files import read_spec_file
from planroom.runs.progress import NO_PROGRESS, progress_of
from planroom.text import clean, count
from planroom.ui.terminal import make_console, print_markdown


def _show_file(args: argparse.Namespace, plan: Plan) -> int:
    if args.at or args.turns or args.trace:
        kind = "spec" if plan.is_bare_spec else "plan"
        raise UsageError(f"{args.run} is only a {kind}. Turns and a trace are in a run's folder.")
    if args.json:
        print_json(run=args.run, status=None if plan.is_bare_spec else plan.status, plan=plan_data(plan))
    else:
        print_markdown(make_console(stderr=False), clean(plan_markdown(plan, [])))
    return Exit.DONE


def show(args: argparse.Namespace) -> int:
    if plan := bare_plan(args.run):
        return _show_file(args, plan)
    record = find_run(args.run)
    if args.at and args.at > len(record.turns):
        raise UsageError(f"{record.folder} has only {count(len(record.turns), 'turn')}.")
    report = record.folder / "report.md"
    data: dict[str, object]
    if args.trace:
        text, data = trace(record), {"events": [event.model_dump() for event in record.events]}
    elif args.turns or record.start.kind != "plan":
        text, data = transcript(record), {"turns": [turn.model_dump() for turn in record.turns]}
        text = read_text(report, limits.PLAN_FILE_BYTES) if report.is_file() and not args.turns else text
    else:
        plan = record.plan_after(args.at) if args.at else current_plan(record, say)
        rounds, progress = ([], NO_PROGRESS) if args.at else (history(record), progress_of(record, plan))
        text = plan_markdown(plan, record.models(), rounds, progress)
        tasks = {task.id: progress.status(task.id) for task in plan.tasks}
        data = {"plan": plan_data(plan), "status": plan.status, "tasks": tasks}
    if args.json:
        print_json(**{"run": record.folder, "status": summary_of(record.folder).status} | data)
    else:
        print_markdown(make_console(stderr=False), clean(text))
    return Exit.DONE


def _to_check(name: str | None) -> tuple[Plan, str, str, str]:
    """The plan, the run or file that it is from, the file that is checked, and the file with its spec, if any."""
    if name and (plan := bare_plan(name)):
        return plan, name, name, name if plan.is_bare_spec else ""
    record = find_run(name, "plan")
    file, spec = record.folder / PLAN_JSON, record.folder / SPEC_PY
    if not file.exists():
        say(f"{file} is missing, so the plan in the journal is checked. `resume` writes the file again.")
        file = record.folder / JOURNAL
    plan = current_plan(record, say)
    holds_the_spec = spec.is_file() and read_spec_file(spec) == plan.spec
    return plan, str(record.folder), str(file), str(spec) if holds_the_spec else ""


def check_run(args: argparse.Namespace) -> int:
    plan, source, file, spec_name = _to_check(args.run)
    findings = check(plan)
    failed = sum(finding.severity == "error" for finding in findings)
    if args.json:
        print_json(
            run=source,
            status="failed" if failed else "passed",
            findings=[finding.model_dump() for finding in findings],
        )
    else:
        for finding in findings:
            print_result(finding_line(finding, spec_name or SPEC_PY))
        print_result(f"{file}: {count(failed, 'error')}, {count(len(findings) - failed, 'warning')}.")
    if not spec_name and any(finding.line for finding in findings):
        say(f"To get that {SPEC_PY}, run: {command_line('export', source, '--to', 'spec')}")
    if not failed and plan.status != "approved" and not plan.is_bare_spec:
        say(f"The checks pass, but passing them is not approval. {status_note(plan)}")
    return Exit.FINDINGS if failed else Exit.DONE


def serve(args: argparse.Namespace) -> int:
    from planroom.ui import web

    web.serve(args.root, args.port, say)
    return Exit.DONE
