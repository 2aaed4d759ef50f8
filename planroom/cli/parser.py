"""The commands and their flags. It imports nothing heavy, so that --help is instant."""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from planroom import __version__
from planroom.errors import UsageError
from planroom.text import as_argument, did_you_mean, shorten

EXPORT_FORMATS = ("speckit", "taskmaster", "agents", "github", "openapi", "spec")
_EXIT_CODES = """exit codes:
  0 done and approved, or tests pass    1 the server or model failed; resume
  2 bad usage, settings or input        3 open findings, or failing tests
  130 interrupted"""
_REPEATABLE: dict[str, Any] = {"action": "append", "default": []}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[:1].upper()}{message[1:]}. See `{self.prog} --help`.")


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 10**6):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 1 to 999999")
    return int(text)


def _targets(sub: argparse.ArgumentParser) -> None:
    """The flags that say what `verify` runs."""
    sub.add_argument("--start", metavar="CMD", help="start the service with CMD, on a free PORT and scratch data")
    sub.add_argument("--url", help="the address of a running service")
    sub.add_argument("--command", dest="program", metavar="CMD", help="a program and its arguments, in quotes")
    sub.add_argument("--module", metavar="NAME", help="the Python library to import (default: the project's)")
    sub.add_argument("--grant", metavar="CMD", help="run CMD EMAIL ROLE to give a user a role")
    sub.add_argument("--allow-remote", action="store_true", help="allow a URL on another machine")
    sub.add_argument("--disposable", action="store_true", help="any of the service's records may be changed or deleted")
    sub.add_argument("--pass-env", metavar="NAME", help="pass on this variable of yours; repeatable", **_REPEATABLE)


@cache
def command_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="planroom",
        description=(
            "Five agents on local models turn an idea into a plan that code has checked.\nWith no command, "
            "it asks for an idea."
        ),
        epilog=_EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"planroom {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(
        name: str, does: str, *, run: bool = False, file: bool = False, model: bool = False, json: bool = False
    ) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.", allow_abbrev=False)
        sub.set_defaults(json=False, yes=False)
        if run:
            what = "a run's folder, or its name under plans/" + (", or a plan.json or a spec.py" if file else "")
            sub.add_argument("run", metavar="RUN", nargs="?", help=f"{what} (default: the latest)")
        sub.add_argument("--env-file", metavar="F", type=Path, help="read the settings from F, not .env")
        if model:
            sub.add_argument("--yes", "-y", action="store_true", help="agree to downloads")
        if json or model:
            sub.add_argument("--json", action="store_true", help="print the result as one JSON object on stdout")
        return sub

    def interactive(sub: argparse.ArgumentParser) -> None:
        sub.add_argument(
            "--interactive",
            nargs="?",
            choices=("all", "end"),
            help="ask me after each agent; with =end, only before the sign-off",
        )

    def idea(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        how = "in quotes; left out, it is asked for or read from piped input"
        sub.add_argument("idea", metavar="IDEA", nargs="?", help=how)
        sub.add_argument("--file", metavar="F", type=Path, help="read the idea from F: text, .docx, .rtf or PDF")
        return sub

    sub = idea(command("plan", "write a plan", model=True))
    sub.add_argument("--out", metavar="RUN", type=Path, help="the run's folder (default: plans/<slug>)")
    sub.add_argument(
        "--context",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="existing code or documents; repeatable",
    )
    sub.add_argument("--spec", metavar="F", type=Path, help="a spec.py or an OpenAPI file, which stays as it is")
    sub.add_argument("--notes", metavar="DIR", type=Path, help="a folder of your team's own notes for the Architect")
    interactive(sub)

    idea(command("brief", "show how an idea is read, and plan nothing", model=True))
    command("config", "show the settings and where each came from", json=True)
    command("doctor", "check the server, models, window and sandbox", json=True)
    command("list", "list the runs", json=True)

    sub = command("show", "print a plan, its turns or its trace", run=True, file=True, json=True)
    view = sub.add_mutually_exclusive_group()
    view.add_argument("--turns", action="store_true", help="every message, numbered")
    view.add_argument("--trace", action="store_true", help="every model call and routing decision")
    view.add_argument("--at", metavar="TURN", type=_positive, help="the plan as it was after a turn")

    command("check", "run the checks on a plan or a spec, with no model", run=True, file=True, json=True)
    interactive(command("resume", "continue a plan or a build that was interrupted", run=True, model=True))

    sub = command("rewind", "fork a new run from an earlier turn", run=True, model=True)
    sub.add_argument("turn", metavar="TURN", type=_positive, help="the last turn to keep (`show --turns` numbers them)")
    sub.add_argument("--out", metavar="RUN", type=Path, help="the new run's folder")
    interactive(sub)

    sub = command("revise", "change a finished plan, or adopt your edits to its files", run=True, model=True)
    sub.add_argument("change", metavar="CHANGE", nargs="?", help="what to change, in quotes")
    for flag, does in (
        ("--drop", "remove these items"),
        ("--later", "leave these items for later"),
        ("--accept", "make these suggestions requirements"),
    ):
        sub.add_argument(flag, metavar="ID", nargs="+", action="extend", default=[], help=f"{does}, with no model")
    sub.add_argument("--undo", action="store_true", help="go back to the previous version, with no model")
    sub.add_argument("--dry-run", action="store_true", help="show what would change, and save nothing")
    interactive(sub)

    sub = command("chat", "talk with one agent or a team", run=True, model=True)
    sub.add_argument(
        "question", metavar="QUESTION", nargs="?", help="in quotes; left out, it is asked for or read from piped input"
    )
    sub.add_argument("--with", dest="member", metavar="AGENT", help="talk with this agent alone")
    sub.add_argument(
        "--team", metavar="FILE", type=Path, help="another team, from a TOML file; it gets a plan only if RUN is named"
    )
    sub.add_argument(
        "--speaker",
        choices=("order", "auto", "round_robin", "random", "manual"),
        default="order",
        help="who speaks next (default: order)",
    )
    sub.add_argument(
        "--summary", choices=("last", "llm"), default="last", help="end with the last message, or a model's summary"
    )
    sub.add_argument(
        "--rounds",
        metavar="N",
        type=_positive,
        help="the most replies (default: one from each member; at most MAX_ROUNDS - 1)",
    )

    sub = command("export", "hand a plan to another tool", run=True, file=True, json=True)
    sub.add_argument("--to", required=True, choices=EXPORT_FORMATS, help="the format")
    sub.add_argument("--out", metavar="DIR", type=Path, help="where to write (default: RUN/exports/FORMAT)")
    sub.add_argument("--force", action="store_true", help="also replace what you wrote or edited; progress is kept")

    sub = command("import", "turn an OpenAPI file into a spec, with no model", json=True)
    sub.add_argument("api", metavar="API", type=Path, help="OpenAPI 3.0, 3.1 or Swagger 2.0, as YAML or JSON")
    sub.add_argument("--out", metavar="F", type=Path, default=Path("spec.py"), help="where to write (default: spec.py)")

    sub = command("serve", "watch the runs in a browser")
    sub.add_argument(
        "--port", metavar="N", type=int, default=8765, help="on 127.0.0.1; 0 takes a free one (default: 8765)"
    )
    sub.add_argument(
        "--root", metavar="DIR", type=Path, default=Path("plans"), help="the folder of runs (default: plans)"
    )

    sub = command("scaffold", "turn a plan into a project that runs, with no model", run=True, file=True, json=True)
    sub.add_argument("--out", metavar="DIR", type=Path, required=True, help="the project's folder")
    sub.add_argument("--yes", "-y", action="store_true", help="also install its packages, in DIR/.venv")
    sub.add_argument("--update", action="store_true", help="bring the project up to its spec.py, or to RUN")
    for flag, shape, does in (
        ("--drop", "TABLE[.FIELD]", "delete its stored data"),
        ("--rename", "TABLE[.FIELD]=NEW", "keep its data under the new name"),
        ("--fill", "TABLE.FIELD=VALUE", "give a required field to the records that lack it"),
        ("--as-is", "TABLE.FIELD", "the stored values fit the changed field as they are"),
    ):
        sub.add_argument(flag, metavar=shape, action="append", default=[], help=f"with --update: {does}")

    sub = command("verify", "run a plan's scenarios against an implementation", run=True, file=True, json=True)
    _targets(sub)
    sub.add_argument("-k", dest="patterns", metavar="WORDS", help="only the scenarios with these words", **_REPEATABLE)
    sub.add_argument("--junit", metavar="FILE", type=Path, help="also write the results as JUnit XML")

    sub = command("next", "show the next task, with all that it needs", run=True, json=True)
    sub.add_argument("--task", metavar="ID", help="show this task instead")

    sub = command("mark", "say how far a task is", run=True, json=True)
    sub.add_argument("task", metavar="ID", help="the task, such as T001")
    sub.add_argument("status", choices=("pending", "in_progress", "done"), help="its status")

    sub = command("mcp", "serve plans and tasks to a coding agent, over MCP on stdio")
    sub.add_argument("--folder", metavar="DIR", type=Path, help="the working folder (default: this one)")
    sub.add_argument("--yes", "-y", action="store_true", help="agree to downloads")
    _targets(sub)

    sub = command("build", "write tested Python from a plan or a request", model=True)
    sub.add_argument(
        "run",
        metavar="RUN|REQUEST",
        nargs="?",
        help="a plan's run, a plan.json, a spec.py, or a request in quotes (default: the latest plan)",
    )
    sub.add_argument("--out", metavar="DIR", type=Path, help="the workspace (default: builds/<slug>)")
    sub.add_argument(
        "--routing",
        choices=("planner", "rules"),
        default="planner",
        help="who chooses the next agent (default: planner)",
    )
    sub.add_argument(
        "--attempts",
        metavar="N",
        type=_positive,
        default=4,
        help="the most versions of the code for one task (default: 4)",
    )
    sub.add_argument(
        "--minutes",
        metavar="N",
        type=_positive,
        default=120,
        help="start no new step after this much work (default: 120)",
    )
    for name in ("build", "resume"):
        subparsers.choices[name].add_argument(
            "--no-sandbox", action="store_true", help="run model-written code with your own rights"
        )
    return parser, dict(subparsers.choices)


def _with_command_first(arguments: list[str], commands: Sequence[str]) -> list[str]:
    """`plan` is the default command, and --env-file may stand before any."""
    early = 0
    if arguments[:1] == ["--env-file"]:
        early = 2
    elif arguments and arguments[0].startswith("--env-file="):
        early = 1
    first = arguments[early] if len(arguments) > early else ""
    if first in commands:
        return [first, *arguments[:early], *arguments[early + 1 :]]
    if first in ("-h", "--help", "--version", "help"):
        return ["--help" if first == "help" else first]
    stands_alone = len(arguments) <= early + 1 or arguments[early + 1].startswith("-")
    if first.isascii() and first.isalpha() and stands_alone:
        raise UsageError(f'{first} is not a command.{did_you_mean(first, commands)} To plan it, write: plan "{first}"')
    return ["plan", *arguments]


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser, commands = command_parsers()
    # A bare --interactive must not take the idea after it for its value.
    following = [*arguments[1:], ""]
    typed = [
        f"{word}=all" if word == "--interactive" and after not in ("all", "end") else word
        for word, after in zip(arguments, following, strict=False)
    ]
    name, *rest = _with_command_first(typed, list(commands))
    if name not in commands:
        parser.parse_args([name])
    args, extra = commands[name].parse_known_intermixed_args(rest)
    args.command = name
    if flags := [word for word in extra if word.startswith("-")]:
        known = [flag for action in commands[name]._actions for flag in action.option_strings]
        raise UsageError(f"`{name}` has no option {flags[0]}.{did_you_mean(flags[0], known)} See `{name} --help`.")
    if extra:
        raise UsageError(_unquoted(name, args, extra, typed, list(commands)))
    return args


def _unquoted(name: str, args: argparse.Namespace, extra: list[str], typed: list[str], commands: list[str]) -> str:
    loose = [
        word for word in (getattr(args, field, None) for field in ("idea", "run", "change", "question")) if word
    ] + extra
    if name in ("revise", "chat"):
        return f'Put the words in quotes, as in: {name} RUN "{shorten(" ".join(loose[1:]), 200)}"'
    if name == "brief":
        return f"Put the idea in quotes: brief {as_argument(' '.join(loose))}"
    if name == "plan":
        hint = "" if "plan" in typed[:1] else did_you_mean(loose[0], commands, cutoff=0.75)
        return f"Put the idea in quotes: plan {as_argument(' '.join(loose))}{hint and '.' + hint}"
    as_idea = f"To plan an idea, put it in quotes: plan {as_argument(' '.join([name, *loose]))}"
    if name == "build":
        return f"{as_idea}. To write the code for it: build {as_argument(' '.join(loose))}"
    return f"`{name}` does not take {as_argument(' '.join(extra))}. {as_idea}"
