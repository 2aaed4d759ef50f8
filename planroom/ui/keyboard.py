"""Reads what the user types. It imports nothing heavy, so that the first prompt appears at once."""

import os
import select
import sys
from pathlib import Path

from planroom import __version__, limits
from planroom.brief.documents import read_document
from planroom.console import say
from planroom.errors import UsageError
from planroom.files import decode_input
from planroom.text import as_argument, clean

DEFAULT_IDEA = "Build a REST API for a task management app with user auth, CRUD operations, and real-time notifications"
_PASTE_GAP = 0.05  # nobody types a new line this soon after Enter
_PIPE_PATIENCE = 0.5
_NO_WAIT = "PLANROOM_NO_WAIT"  # set by `make plan`


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _input_waits(seconds: float) -> bool:
    """Windows cannot tell for a pipe."""
    return sys.platform != "win32" and bool(select.select([sys.stdin], [], [], seconds)[0])


def read_answer(prompt: str) -> str | None:
    """A typed line or a whole paste; None at the end of input."""
    import asyncio

    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
    from prompt_toolkit.output import create_output
    from prompt_toolkit.output.vt100 import Vt100_Output

    keys = KeyBindings()

    async def accept_once_quiet(event: KeyPressEvent) -> None:
        # Not every terminal marks a paste, and then only the keys that follow show that a line is not the last.
        text = event.current_buffer.text
        await asyncio.sleep(_PASTE_GAP)
        while event.current_buffer.text != text:
            text = event.current_buffer.text
            await asyncio.sleep(_PASTE_GAP)
        if not event.app.is_done:
            event.app.exit(result=text)

    @keys.add("enter")
    @keys.add("c-j")
    def end_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")
        event.app.create_background_task(accept_once_quiet(event))

    output = create_output(sys.stderr)
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # a terminal that does not report its cursor would cost a wait and a warning
    session = PromptSession[str](key_bindings=keys, output=output)
    print(prompt, file=sys.stderr, flush=True)
    try:
        return clean(session.prompt("> ")).strip()
    except EOFError:
        return None


def _read_without_waiting() -> bytes:
    """What a pipe holds already. One that stays silent counts as empty, and half of a text is never taken."""
    data = b""
    while len(data) <= limits.SMALL_FILE_BYTES:
        if not _input_waits(_PIPE_PATIENCE):
            if data.strip():
                raise UsageError("The piped input has not ended, and `make plan` never waits. Pipe it to `main.py`.")
            break
        if not (chunk := os.read(sys.stdin.fileno(), 65536)):
            break
        data += chunk
    return data


def read_pipe(what: str) -> str:
    """Piped input, to its end."""
    if sys.stdin is None:
        return ""
    if os.environ.get(_NO_WAIT):
        return decode_input(_read_without_waiting(), "The piped input")
    if not _input_waits(_PIPE_PATIENCE):
        say(f"Waiting for the {what} on standard input, until that ends. Ctrl-C stops.")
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
        raise UsageError(f"{idea} is a file. To read the idea from it, write: --file {as_argument(idea)}")


def _ask_for_idea() -> str:
    banner = f"Planroom {__version__}: PM → Architect → Developer → Reviewer → QA, on your own machine"
    print(f"\n{banner}\n\nPress Enter for: {DEFAULT_IDEA}\n", file=sys.stderr)
    typed = read_answer("Your project idea:")
    if typed is None:
        raise KeyboardInterrupt
    _refuse_file_name(typed)
    return typed


def _given_idea(argument: str | None, file: Path | None) -> str:
    if argument is not None and file:
        raise UsageError("Give the idea as an argument or with --file, not both.")
    if argument == "-" or str(file) == "-":
        source, text = "The piped input", read_pipe("idea")
    elif file:
        source, text = str(file), read_document(file)
    else:
        source, text = "The idea", argument or ""
        _refuse_file_name(text)
    idea = within_limit(text, "idea")
    if not idea:
        raise UsageError(f"{source} is empty. Say what you want, or give no idea at all to be asked for one.")
    return idea


def read_idea(argument: str | None, file: Path | None) -> str:
    """Only a user who gives no idea at all can get the default."""
    if argument is not None or file:
        return _given_idea(argument, file)
    idea = within_limit(_ask_for_idea() if has_terminal() else read_pipe("idea"), "idea")
    if not idea and not has_terminal():
        say("No idea was given, so the default idea is taken.")
    return idea or DEFAULT_IDEA
