"""Reads one file of the project, secrets and all."""

import os
import re
import stat
from pathlib import Path

from planroom import limits
from planroom.context.notebooks import as_script, is_notebook
from planroom.context.skipped import Reason
from planroom.files import decode

_KEY_FILE_START = re.compile(r"\s*(?:-+ ?BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File)")
_CONTROLS = bytes({*range(32)} - {*b"\t\n\f"})
# A file is read again when it is shown, and may have become a link or a pipe since it was listed.
_WARY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_SAMPLE_BYTES = 4096


def _text(data: bytes) -> str | None:
    """Detecting an encoding would take longer than all the rest."""
    data_with_plain_lines = data.replace(b"\r\n", b"\n")
    if len(data_with_plain_lines.translate(None, _CONTROLS)) < len(data_with_plain_lines):
        return decode(data)
    try:
        return data_with_plain_lines.decode("utf-8-sig")
    except UnicodeDecodeError:
        return decode(data)


def read(base: Path, name: str) -> str | Reason:
    """Its text, or why it has none for us."""
    most = limits.DOCUMENT_BYTES if is_notebook(name) else limits.CONTEXT_FILE_BYTES
    try:
        with open(os.path.join(base, name), "rb", opener=lambda path, flags: os.open(path, flags | _WARY)) as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode):
                return Reason.NOT_PLAIN
            text = _text(file.read(_SAMPLE_BYTES if found.st_size > most else found.st_size))
    except OSError:
        return Reason.UNREADABLE
    if text is None:
        return Reason.BINARY
    if _KEY_FILE_START.match(text):
        return Reason.SECRETS
    if found.st_size > most:
        return Reason.TOO_LARGE
    if not is_notebook(name):
        return text
    script = as_script(text)
    if script is None:
        return Reason.UNREADABLE
    return script if len(script) <= limits.CONTEXT_FILE_BYTES else Reason.TOO_LARGE
