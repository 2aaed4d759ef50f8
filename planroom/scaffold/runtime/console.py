"""What every command shares: a result is JSON on stdout, and a refusal is JSON on stderr with exit code 2."""

import argparse
import json
import math
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from .encoding import public
from .errors import Invalid, Refusal


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An option that is left out is not passed on, so that the operation's own default applies.
        super().__init__(argument_default=argparse.SUPPRESS, conflict_handler="resolve", allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise Invalid(f"{message}. See {self.prog} --help.")


def number(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def _fail(code: str, message: str) -> None:
    print(json.dumps({"error": code, "message": message}), file=sys.stderr)


def report(run: Callable[[], Any]) -> int:
    """Prints what `run` gives, and returns the exit code."""
    try:
        result = public(run())
    except Refusal as refusal:
        _fail(refusal.code, str(refusal))
        return 2
    except OSError as error:
        _fail(Invalid.code, str(error))
        return 2
    except NotImplementedError as error:
        _fail("not_built", f"{error} is not written yet.")
        return 1
    if result is not None:
        print(json.dumps(result, indent=2, ensure_ascii=sys.stdout.encoding.lower() != "utf-8"))
    return 0
