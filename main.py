"""Planroom's command line: parses, calls, and sets the exit code.

Everything heavy is imported inside a command, so that --help and the idea prompt appear at once.
"""

import gc
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Planroom needs Python 3.11 or later. Run it with a newer one.")

from planroom.cli.parser import parse
from planroom.cli.process import guarded, say
from planroom.console import ENV_FILE
from planroom.settings import Settings, load_settings
from planroom.ui.keyboard import read_idea

if TYPE_CHECKING:
    from agents import Team
    from planroom.cli.invocation import Invocation
    from planroom.context.index import CodeIndex
    from planroom.runs.run import Run


def plan(args: Namespace, settings: Settings) -> int:
    idea = "" if args.spec and args.idea is None and not args.file else read_idea(args.idea, args.file)
    from planroom.cli import invocation, plan_runs

    with invocation.Invocation(settings, args) as here:
        run, code = plan_runs.new(here, idea)
        _let_the_team_work(here, run, code)
        return here.report_plan(run)


def resume(args: Namespace, settings: Settings) -> int:
    from planroom.cli import building, invocation, plan_runs

    with invocation.Invocation(settings, args) as here:
        run = plan_runs.take_up(here)
        if run.start.kind == "build":
            return building.carry_on(here, run)
        if run.plan.status == "incomplete":
            _let_the_team_work(here, run, plan_runs.code_of(here, run))
        return here.report_plan(run)


def rewind(args: Namespace, settings: Settings) -> int:
    from planroom.cli import invocation, plan_runs

    with invocation.Invocation(settings, args) as here:
        run = plan_runs.fork(here)
        _let_the_team_work(here, run, plan_runs.code_of(here, run))
        return here.report_plan(run)


def revise(args: Namespace, settings: Settings) -> int:
    from planroom.cli import invocation, plan_runs, revising

    with invocation.Invocation(settings, args) as here:
        run, request = revising.open_run(here)
        before = run.plan
        if (code := revising.begin(here, run, request, lambda: _team(here).pm)) is not None:
            return code
        if run.plan.status == "incomplete":
            _let_the_team_work(here, run, plan_runs.code_of(here, run))
        revising.show_difference(here, before, run.plan)
        return here.report_plan(run)


def brief(args: Namespace, settings: Settings) -> int:
    idea = read_idea(args.idea, args.file)
    from planroom.cli import briefs, invocation

    with invocation.Invocation(settings, args) as here:
        return briefs.show_reading(here, idea, _team(here).pm)


def chat(args: Namespace, settings: Settings) -> int:
    from planroom.cli import chatting, invocation

    with invocation.Invocation(settings, args) as here:
        return chatting.chat(here, lambda: _team(here))


def show_config(args: Namespace, settings: Settings) -> int:
    from planroom.cli import health

    return health.show_config(args, settings)


def doctor(args: Namespace, settings: Settings) -> int:
    from planroom.cli import consent, health, run_settings
    from planroom.ui.terminal import Terminal

    today = run_settings.Choice.today(settings, args.env_file)
    consent.allow_shell_key(Terminal(), settings, today.file, is_named=today.is_named)
    return health.doctor(args, settings)


def list_runs(args: Namespace, settings: Settings) -> int:
    from planroom.cli import listing

    return listing.list_runs(args)


def show(args: Namespace, settings: Settings) -> int:
    from planroom.cli import viewing

    return viewing.show(args)


def check(args: Namespace, settings: Settings) -> int:
    from planroom.cli import viewing

    return viewing.check_run(args)


def export(args: Namespace, settings: Settings) -> int:
    from planroom.cli import exporting

    return exporting.export(args)


def import_api(args: Namespace, settings: Settings) -> int:
    from planroom.cli import importing

    return importing.import_api(args)


def serve(args: Namespace, settings: Settings) -> int:
    from planroom.cli import viewing

    return viewing.serve(args)


def scaffold(args: Namespace, settings: Settings) -> int:
    from planroom.cli import projects

    return projects.scaffold(args)


def verify(args: Namespace, settings: Settings) -> int:
    from planroom.cli import verifying

    return verifying.verify(args)


def next_task(args: Namespace, settings: Settings) -> int:
    from planroom.cli import tasks

    return tasks.next_task(args)


def mark(args: Namespace, settings: Settings) -> int:
    from planroom.cli import tasks

    return tasks.mark(args)


def mcp(args: Namespace, settings: Settings) -> int:
    from planroom.cli import serving_mcp

    return serving_mcp.serve(args)


def build(args: Namespace, settings: Settings) -> int:
    from planroom.cli import building

    return building.build(args, settings)


def _team(here: "Invocation") -> "Team":
    from agents import create_agents
    from config import build_configs

    return create_agents(*build_configs(here.models))


def _let_the_team_work(here: "Invocation", run: "Run", code: "CodeIndex | None") -> None:
    from orchestrator import run_team
    from planroom.roles import turns, user

    settings, interactive = here.settings, here.interactive(run)
    prompter = here.terminal if interactive else None
    planner = turns.Planner(run, here.caller(run), settings.llm_concurrency, code, interactive == "all", prompter)
    run_team(_team(here), planner, lambda: user.take_turn(run, prompter), settings.max_rounds, interactive)


COMMANDS: dict[str, Callable[[Namespace, Settings], int]] = {
    "plan": plan,
    "brief": brief,
    "config": show_config,
    "doctor": doctor,
    "list": list_runs,
    "show": show,
    "check": check,
    "resume": resume,
    "rewind": rewind,
    "revise": revise,
    "chat": chat,
    "export": export,
    "import": import_api,
    "serve": serve,
    "scaffold": scaffold,
    "verify": verify,
    "next": next_task,
    "mark": mark,
    "mcp": mcp,
    "build": build,
}


def _run(arguments: list[str]) -> int:
    args = parse(arguments)
    ENV_FILE.set(args.env_file)
    settings = load_settings(args.env_file)
    for warning in settings.warnings:
        say(f"Warning: {warning}")
    return COMMANDS[args.command](args, settings)


def main(arguments: list[str] | None = None) -> int:
    given = sys.argv[1:] if arguments is None else arguments
    return guarded(lambda: _run(given), as_json="--json" in given)


def run() -> NoReturn:
    """Runs as a program. The libraries make many lasting objects, and collecting among those only costs time."""
    gc.set_threshold(100_000)
    code = main()
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    run()
