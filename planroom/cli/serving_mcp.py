"""The mcp command."""

import argparse
import os

from mcp.server import MCPServer

from planroom.cli.process import say
from planroom.errors import Exit, UsageError
from planroom.mcp.server import create_server
from planroom.ui.keyboard import has_terminal
from planroom.verify.variables import passed_on


def _targets(args: argparse.Namespace) -> list[str]:
    """As flags for `verify`. Unless the user names a library, it must not look for one to import."""
    if args.url and args.start:
        raise UsageError("--start starts a service, and --url names one that is running. Give only one.")
    passed_on(args.pass_env)
    if not (args.start or args.url or args.program or args.module):
        return []
    values = {"--start": args.start, "--url": args.url, "--command": args.program, "--grant": args.grant}
    switches = {"--allow-remote": args.allow_remote, "--disposable": args.disposable}
    return [
        *(f"{flag}={value}" for flag, value in values.items() if value),
        f"--module={args.module or ''}",
        *(flag for flag, is_given in switches.items() if is_given),
        *(f"--pass-env={name}" for name in args.pass_env),
    ]


def server_for(args: argparse.Namespace) -> MCPServer[None]:
    """It also moves to the working folder."""
    targets = _targets(args)
    settings = [f"--env-file={args.env_file.absolute()}"] if args.env_file else []
    if args.folder:
        try:
            os.chdir(args.folder.expanduser())  # a client starts us with no shell
        except OSError as error:
            raise UsageError(f"Cannot work in {args.folder}: {error.strerror}. Check --folder.") from None
    return create_server(targets, settings, args.yes)


def serve(args: argparse.Namespace) -> int:
    server = server_for(args)
    if has_terminal():
        say("This is for a coding agent to start: add it to that client's MCP settings. Ctrl-D stops.")
    server.run("stdio")
    return Exit.DONE
