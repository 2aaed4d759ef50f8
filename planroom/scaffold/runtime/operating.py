"""The operator's commands."""

import argparse
import getpass
import secrets
import sys
from pathlib import Path
from typing import Any

from . import PACKAGE, console, copying, database
from .errors import Invalid

_SHORTEST_PASSWORD = 8


def _new_password(*, is_given: bool) -> str:
    """Never from the command line, which other users can see."""
    if not is_given:
        return secrets.token_urlsafe(15)
    password = getpass.getpass("New password: ") if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if len(password) < _SHORTEST_PASSWORD:
        raise Invalid(f"A password has at least {_SHORTEST_PASSWORD} characters.")
    return password


def _parser(accounts: Any) -> console.Parser:
    parser = console.Parser(prog=f"python -m {PACKAGE}.manage", description="Each acts at once, on DATABASE_URL.")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    commands.add_parser("migrate", help="apply the migrations that are due")
    copy = commands.add_parser("copy-from", help="copy the records of a SQLite file into this empty database")
    copy.add_argument("file", metavar="FILE", type=Path)
    if accounts and accounts.roles:
        grant = commands.add_parser("grant", help="give a user a role, in place of the one that they have")
        grant.add_argument("name", metavar=accounts.login.upper())
        grant.add_argument("role", metavar="ROLE", help=" or ".join(accounts.roles).replace("%", "%%"))
    if accounts:
        reset = commands.add_parser("reset-password", help="print a new password for a user, and end their tokens")
        reset.add_argument("name", metavar=accounts.login.upper())
        reset.add_argument("--ask", action="store_true", default=False, help="read the password from standard input")
    return parser


def _run(args: argparse.Namespace, accounts: Any) -> None:
    if args.command == "migrate":
        database.engine()
        print("The database is up to date.")
    elif args.command == "copy-from":
        print("\n".join(copying.copy_from(args.file)))
    elif args.command == "grant":
        with database.transaction() as db:
            accounts.grant(db, args.name, args.role)
    else:
        password = _new_password(is_given=args.ask)
        with database.transaction() as db:
            accounts.set_password(db, accounts.existing(db, args.name), password)
        if not args.ask:
            print(password)


def main(accounts: Any = None) -> int:
    return console.reporting(lambda: _run(_parser(accounts).parse_args(), accounts))
