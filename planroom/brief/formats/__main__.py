"""Converts standard input, of the kind that the argument names. It is run as a child, so that it can be stopped."""

import sys
from importlib import import_module

from planroom import limits
from planroom.brief.markup import as_seen
from planroom.errors import UsageError


def main() -> int:
    try:
        converter = import_module(f"planroom.brief.formats.{sys.argv[1]}")
        text, code = as_seen(converter.to_markdown(sys.stdin.buffer.read())), 0
    except UsageError as error:
        text, code = str(error), error.exit_code
    except RecursionError:
        text, code = "it is nested too deeply", 1
    except Exception as error:  # these libraries raise many types for a damaged file
        text, code = str(error) or type(error).__name__, 1
    # A lone surrogate is half of an emoji, which RTF writes as two characters.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    sys.stdout.buffer.write(text[: limits.SMALL_FILE_BYTES + 1].encode())
    return code


if __name__ == "__main__":
    sys.exit(main())
