"""Reads what the user types. It imports nothing heavy, so that the first prompt appears at once."""

import os
import select
import shlex
import sys
from pathlib import Path

from planroom import __version__, limits
from planroom.brief.documents import read_document
from planroom.errors import UsageError
from planroom.files import decode_input
from planroom.text import clean

DEFAULT_IDEA = "Build a REST API for a task management app with user auth, CRUD operations, and real-time notifications"
_PASTE_GAP = 0.05  # nobody types a new line this soon after Enter
_PIPE_PATIENCE = 2.0


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _input_waits(seconds: float) -> bool:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit() if has_terminal() else True
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _rest_of_paste() -> bytes:
    """What came with the first line. Its last line may lack a newline, which a terminal would hold back."""
    if sys.platform == "win32":
        return b""
    import termios

    saved = termios.tcgetattr(0)
    unbuffered = termios.tcgetattr(0)
    unbuffered[3] &= ~termios.ICANON
    unbuffered[6][termios.VMIN], unbuffered[6][termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSANOW, unbuffered)
    data = b""
    try:
        while _input_waits(_PASTE_GAP) and (more := os.read(0, 65536)):
            data += more
    finally:
        termios.tcsetattr(0, termios.TCSANOW, saved)
    return data


def read_answer(prompt: str) -> str | None:
    """A typed line or a whole paste; None at the end of input."""
    print(prompt, end=" ", file=sys.stderr, flush=True)
    if sys.platform == "win32":
        lines = [sys.stdin.readline()]
        while _input_waits(0):
            lines.append(sys.stdin.readline())
        return clean("".join(lines)).strip() if lines[0] else None
    first = os.read(0, 65536)
    rest = _rest_of_paste() if first else b""
    if not (rest or first).endswith(b"\n"):
        print(file=sys.stderr)
    if len(first) >= 4096:  # the terminal drops what follows on a line this long
        raise UsageError("That line is longer than a terminal takes. Save it to a file, and pass that with --file.")
    return clean((first + rest).decode(sys.stdin.encoding, "replace")).strip() if first else None


def read_pipe() -> str:
    """Piped input. A pipe that stays silent counts as empty, so that nothing waits without a terminal."""
    if sys.stdin is None or not _input_waits(_PIPE_PATIENCE):
        return ""
    return decode_input(sys.stdin.buffer.read(limits.SMALL_FILE_BYTES + 1), "The piped input")


def within_limit(text: str, what: str) -> str:
    text = clean(text).strip()
    if len(text) > limits.IDEA_CHARS:
        raise UsageError(
            f"The {what} has {len(text):,} characters, and the limit is {limits.IDEA_CHARS:,}. "
            "Pass long documents with --context."
        )
    if text and not any(char.isalnum() for char in text):
        raise UsageError(f"The {what} has no words in it. Say what you want.")
    return text


def _refuse_file_name(idea: str) -> None:
    if os.path.splitext(idea)[1] and os.path.isfile(idea):  # unlike Path's, these take text of any length
        raise UsageError(f"{idea} is a file. To read the idea from it, write: --file {shlex.quote(idea)}")


def read_idea(argument: str | None, file: Path | None) -> str:
    if argument and file:
        raise UsageError("Give the idea as an argument or with --file, not both.")
    if file and str(file) != "-":
        idea = read_document(file)
    elif argument == "-" or file:
        idea = decode_input(sys.stdin.buffer.read(limits.SMALL_FILE_BYTES + 1), "The piped input")
    elif argument is not None:
        _refuse_file_name(argument)
        idea = argument
    elif has_terminal():
        banner = f"Planroom {__version__}: PM → Architect → Developer → Reviewer → QA, on your own machine"
        print(f"\n{banner}\n\nPress Enter for: {DEFAULT_IDEA}\n", file=sys.stderr)
        typed = read_answer("Your project idea:")
        if typed is None:
            raise KeyboardInterrupt
        _refuse_file_name(typed)
        idea = typed
    else:
        idea = read_pipe()
    return within_limit(idea, "idea") or DEFAULT_IDEA
