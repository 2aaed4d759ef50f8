"""The build command."""

import argparse
import os
import re
from pathlib import Path

from planroom.cli.invocation import Invocation
from planroom.cli.process import print_json
from planroom.crew import jobs, sandbox
from planroom.crew.crew import Crew
from planroom.crew.options import Options
from planroom.crew.report import report, requirement_statuses
from planroom.crew.state import state_after
from planroom.crew.whereabouts import BUILDS, find_workspace, path_from, usual_place, vacant_place
from planroom.crew.workspace import Workspace, refuse_used
from planroom.errors import Exit, UsageError
from planroom.files import new_folder
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import open_plan, write_derived
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.plan.technologies import named_in
from planroom.runs.events import Started, Turn
from planroom.runs.folders import locate
from planroom.runs.run import Run
from planroom.scaffold.gaps import refuse_unenforceable
from planroom.scaffold.layout import why_no_code
from planroom.scaffold.manifest import NAME as MANIFEST
from planroom.scaffold.project import with_tasks
from planroom.settings import Settings
from planroom.text import as_argument, slug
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
    source, plan = open_plan(name, invocation.terminal.say)
    hand_on = f"Hand it to a coding agent with: export {as_argument(str(source))} --to agents"
    if plan.is_bare_spec:
        require_sound(plan, str(source))
        if reason := why_no_code(plan):
            raise UsageError(f"{reason}, so there is nothing to build. Add one to {source}.")
        return with_tasks(plan)
    if plan.status == "incomplete" or not plan.tasks:
        raise UsageError(f"{source} is not finished. `resume` it first.")
    if plan.language != "Python":
        raise UsageError(f"`build` writes Python, and this plan is for {plan.language or 'no language'}. {hand_on}")
    if plan.changes_code or any(file.change == "changed" for file in plan.files):
        raise UsageError(f"`build` starts a new project, and this plan changes existing code. {hand_on}")
    if plan.status != "approved":
        invocation.terminal.say(status_note(plan), "yellow")
    return plan


def _could_be_path(text: str) -> bool:
    if os.path.lexists(text) or locate(text) or text.endswith(("/", os.sep)):
        return True
    first, *rest = text.replace(os.sep, "/").split("/")
    name = os.path.basename(text)
    is_plan_file = (name.startswith("plan") and name.endswith(".json")) or name.endswith("spec.py")
    return bool(rest) and (first in ("", "~") or os.path.isdir(first) or is_plan_file)


def _is_request(text: str) -> bool:
    """A single word is a mistyped run more often than it is a request."""
    return not _could_be_path(text) and (len(text.split()) > 1 or not text.isascii())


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
        plan = None if args.run and _is_request(args.run) else _plan_to_build(invocation, args.run)
        idea = (plan.idea or plan.summary or plan.title or str(args.run)) if plan else _request(args.run)
        name = slug(plan.title if plan else idea, "project")
        refuse_used(args.out)
        from_scaffold = bool(plan and not why_no_code(plan))
        if plan and from_scaffold:
            require_sound(plan)
            refuse_unenforceable(plan.contract)
        for call, result in [] if plan else jobs.given_examples(idea):
            invocation.terminal.say(f"Your example: {call} == {result}")
        kind = _sandbox(invocation)
        _ = invocation.models
        workspace = Workspace(args.out or new_folder(BUILDS, name))
        options = Options(
            workspace=str(workspace.folder),
            workspace_from_project=path_from(Path.cwd(), workspace.folder),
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
        workspace.open(run)
        return carry_on(invocation, run, kind)


def _refuse_older_scaffold(run: Run) -> None:
    state = state_after(run)
    if state.scaffolded and MANIFEST not in state.files:
        raise UsageError(
            f"An earlier release began {run.folder}, on a scaffold whose stubs are no longer written. "
            "Its workspace stays as it is. Run `build` anew, with the plan's run or the plan.json in that workspace."
        )


def carry_on(invocation: Invocation, run: Run, kind: sandbox.Kind | None = None) -> int:
    terminal, options = invocation.terminal, Options.model_validate(run.start.options)
    folder = find_workspace(run)
    if not run.ending:
        _refuse_older_scaffold(run)
        kind = kind or _sandbox(invocation)
        models = invocation.models
        if not folder:
            folder = vacant_place(run)
            terminal.say(
                f"This build has no workspace of its own at {usual_place(run)}, "
                f"so its files are written anew in {folder}.",
                "yellow",
            )
        workspace = Workspace(folder)
        workspace.open(run)
        Crew(invocation.caller(run), workspace, models, kind, terminal).build()
    state = state_after(run)
    text = to_markdown(report(state, options.plan))
    write_derived(run, {"report.md": text}, terminal.say)
    print_markdown(terminal.console, text)
    terminal.show_usage(run)
    terminal.say(f"\nWorkspace: {folder or 'not found'}\nReport: {run.folder / 'report.md'}")
    if invocation.args.json:
        tasks, total = {job.id: state.status_of(job) for job in state.jobs}, run.total()
        print_json(
            run=run.folder,
            status=run.status,
            workspace=str(folder or usual_place(run)),
            tasks=tasks,
            requirements=requirement_statuses(state, options.plan),
            tokens=total.tokens,
            seconds=round(total.seconds, 1),
        )
    return Exit.DONE if state.succeeded else Exit.FINDINGS
