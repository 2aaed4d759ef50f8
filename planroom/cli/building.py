"""The build command."""

import argparse
import re
from pathlib import Path

from planroom.cli.invocation import Invocation
from planroom.cli.process import print_json
from planroom.crew import jobs, sandbox
from planroom.crew.crew import Crew, Options
from planroom.crew.report import report, requirement_statuses
from planroom.crew.state import state_after
from planroom.crew.workspace import refuse_used
from planroom.errors import Exit, UsageError
from planroom.files import new_folder
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import current_plan, write_derived
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.plan.technologies import named_in
from planroom.runs.events import Started, Turn
from planroom.runs.folders import find_run, locate
from planroom.runs.run import Run
from planroom.scaffold.project import why_no_code
from planroom.settings import Settings
from planroom.text import slug
from planroom.ui.keyboard import within_limit
from planroom.ui.terminal import print_markdown


def _sandbox(invocation: Invocation) -> sandbox.Kind:
    if invocation.args.no_sandbox:
        invocation.terminal.say(
            "There is no sandbox (--no-sandbox): model-written code runs with your rights.", "bold red"
        )
        return "none"
    kind = sandbox.find_sandbox()
    if not kind:
        raise UsageError(sandbox.NO_SANDBOX)
    return kind


def _plan_to_build(invocation: Invocation, name: str | None) -> Plan:
    record = find_run(name, "plan")
    plan = current_plan(record, invocation.terminal.say)
    hand_on = f"Hand it to a coding agent with: export {record.folder} --to agents"
    if plan.status == "incomplete" or not plan.tasks:
        raise UsageError(f"{record.folder} is not finished. `resume` it first.")
    if plan.language != "Python":
        raise UsageError(f"`build` writes Python, and this plan is for {plan.language or 'no language'}. {hand_on}")
    if plan.codebase and any(file.change == "changed" for file in plan.files):
        raise UsageError(f"`build` starts a new project, and this plan changes existing code. {hand_on}")
    if plan.status != "approved":
        invocation.terminal.say(status_note(plan), "yellow")
    return plan


def _request(text: str) -> str:
    request = within_limit(text, "request")
    for known in named_in(request) if "python" not in request.lower() else ():
        if known.category == "language" and re.search(rf"(?i)\bin {re.escape(known.name)}(?!\w)", request):
            raise UsageError(
                f"`build` writes Python, and this asks for {known.name}. Use `plan`, then `export --to agents`."
            )
    return request


def build(args: argparse.Namespace, settings: Settings) -> int:
    with Invocation(settings, args) as invocation:
        # A single word is a mistyped run more often than it is a request.
        is_request = args.run and not locate(args.run) and (len(args.run.split()) > 1 or not args.run.isascii())
        plan = None if is_request else _plan_to_build(invocation, args.run)
        idea = plan.idea if plan else _request(args.run)
        name = slug(plan.title if plan else idea, "project")
        refuse_used(args.out)
        from_scaffold = bool(plan and not why_no_code(plan))
        if plan and from_scaffold:
            require_sound(plan)
        for call, result in [] if plan else jobs.given_examples(idea):
            invocation.terminal.say(f"Your example: {call} == {result}")
        kind = _sandbox(invocation)
        _ = invocation.models
        workspace = (args.out or new_folder(Path("builds"), name)).resolve()
        options = Options(
            workspace=str(workspace),
            plan=plan,
            routing=args.routing,
            attempts=args.attempts,
            minutes=args.minutes,
            from_scaffold=from_scaffold,
        )
        opening = Turn(number=1, agent="user", kind="idea", message=idea)
        run = invocation.hold(
            Run.create([Started(kind="build", idea=idea, options=options.model_dump()), opening], f"build-{name}")
        )
        return carry_on(invocation, run, kind)


def carry_on(invocation: Invocation, run: Run, kind: sandbox.Kind | None = None) -> int:
    terminal, options = invocation.terminal, Options.model_validate(run.start.options)
    if not run.ending:
        kind = kind or _sandbox(invocation)
        Crew(invocation.caller(run), invocation.models, kind, terminal).build()
    state = state_after(run)
    text = to_markdown(report(state, options.plan))
    write_derived(run, {"report.md": text}, terminal.say)
    print_markdown(terminal.console, text)
    terminal.show_usage(run)
    terminal.say(f"\nWorkspace: {options.workspace}\nReport: {run.folder / 'report.md'}")
    if invocation.args.json:
        tasks, total = {job.id: state.status_of(job) for job in state.jobs}, run.total()
        print_json(
            run=run.folder,
            status=run.status,
            workspace=options.workspace,
            tasks=tasks,
            requirements=requirement_statuses(state, options.plan),
            tokens=total.tokens,
            seconds=round(total.seconds, 1),
        )
    return Exit.DONE if state.succeeded else Exit.FINDINGS
