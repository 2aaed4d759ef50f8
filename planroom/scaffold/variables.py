"""A project's environment variables: for .env.example, and for its tests."""

import json
from contextlib import suppress

from pydantic import JsonValue

from planroom.outputs.usage import takes_uploads
from planroom.scaffold.python import Names, docstring, module
from planroom.spec.contract import Column
from planroom.spec.standard_cases.samples import CannotTell, valid_value
from planroom.spec.types import type_text
from planroom.spec.values import field_type
from planroom.text import one_line


def of_the_runtime(names: Names) -> list[tuple[str, str]]:
    """Each with its default, and its meaning. runtime/settings.py reads them."""
    contract, is_service = names.contract, "http" in names.vias
    has_accounts, has_jobs = bool(contract.accounts), bool(names.vias & {"schedule", "event"})
    has_uploads = is_service and any(map(takes_uploads, contract.endpoints))
    every = [
        (names.has_tables, f"DATABASE_URL=sqlite:///{names.package}.db", "Or postgresql://USER:PASSWORD@HOST/NAME"),
        (is_service, "HOST=127.0.0.1", "0.0.0.0 serves other machines too. Put a proxy with TLS in front of that."),
        (is_service, "PORT=8000", "The port to listen on"),
        (is_service, "WORKERS=1", "How many processes serve requests"),
        (is_service, "CORS_ORIGINS=", "The sites whose pages may call it, such as https://a.example,https://b.example"),
        (is_service, "MAX_BODY_BYTES=1000000", "A larger body gets 413."),
        (has_uploads, "MAX_UPLOAD_BYTES=20000000", "Likewise, for a body with files"),
        (contract.with_effect("notify"), "MAX_QUEUED_EVENTS=1000", "A stream that falls further behind is ended."),
        (has_accounts, "TOKEN_HOURS=24", "How long a token lasts"),
        (has_accounts, "MAX_FAILED_LOGINS=10", "After so many for one account, its logins are refused for a while."),
        (has_accounts, "FAILED_LOGIN_MINUTES=15", "How long a failed login counts"),
        (has_jobs, "RUN_JOBS=true", "Whether this process runs the jobs"),
        (has_jobs, "JOBS_TIME_ZONE=UTC", "For a job at a time of day, such as Europe/Paris"),
        (is_service or has_jobs, "LOG_LEVEL=INFO", "DEBUG, INFO, WARNING or ERROR"),
    ]
    return [(setting, meaning) for is_used, setting, meaning in every if is_used]


def _of_the_spec(names: Names) -> list[Column]:
    return [column for each in names.contract.entities if each.kind == "settings" for column in each.columns]


def _runtimes_own(names: Names) -> dict[str, tuple[str, str]]:
    return {setting.partition("=")[0]: (setting, meaning) for setting, meaning in of_the_runtime(names)}


def defaults(names: Names) -> dict[str, JsonValue]:
    """So a spec that says `port: int = 9000` is served there."""
    shared = (each for each in _of_the_spec(names) if each.wire_name.upper() in _runtimes_own(names))
    return {each.wire_name.lower(): each.default for each in shared if each.default is not None}


def defaults_source(names: Names) -> str:
    """runtime/defaults.py."""
    about = docstring("The spec's own defaults for the variables that the program reads too.")
    return module(about, f"DEFAULTS: dict[str, object] = {defaults(names)!r}")


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_required(column: Column) -> bool:
    return column.required and column.default is None


def example_file(names: Names) -> str:
    """Empty if there is no setting."""
    entries, others = [], _runtimes_own(names)
    for column in _of_the_spec(names):
        kind, name = field_type(column), one_line(column.wire_name.upper())
        others.pop(name, None)
        form = ", as JSON" * bool(kind.bare.arguments or kind.bare.is_record)
        about = f"{column.description} ({type_text(kind)}{form}{', required' * _is_required(column)})".strip()
        default = "" if column.default is None or column.type == "secret" else _text(column.default)
        entries.append(f"# {one_line(about)}\n{'# ' * (not _is_required(column))}{name}={one_line(default)}")
    entries += [f"# {meaning}\n# {setting}" for setting, meaning in others.values()]
    head = "# Copy this to .env, which git ignores. A variable in the environment wins over that file."
    return "\n\n".join([head, *entries]) + "\n" if entries else ""


def for_tests(names: Names) -> dict[str, str]:
    """Made-up values, so that no test runs with a real key. An empty one leaves the default."""
    found = dict.fromkeys(_runtimes_own(names), "")
    for column in _of_the_spec(names):
        found[column.wire_name.upper()] = ""
        with suppress(CannotTell):
            found[column.wire_name.upper()] = _text(valid_value(names.contract, column)) * _is_required(column)
    return found
