"""Runs a converter in a process of its own, under a cap on memory and time. A small file can unpack to anything."""

import os
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryFile

import psutil

from planroom import limits
from planroom.errors import Exit, UsageError
from planroom.text import shorten

_POLL_SECONDS = 0.02


def _excess(pid: int) -> str:
    """The limit that it has passed, if any. It is watched from outside, since only Linux enforces a limit on memory."""
    with suppress(psutil.Error):
        child = psutil.Process(pid)
        for process in (child, *(child.children() if os.name == "nt" else ())):  # there, Python has a launcher
            if process.memory_info().rss > limits.DOCUMENT_MEMORY_BYTES:
                return f"{limits.DOCUMENT_MEMORY_BYTES // 10**6} MB of memory"
            if sum(process.cpu_times()[:2]) > limits.DOCUMENT_CPU_SECONDS:
                return f"{limits.DOCUMENT_CPU_SECONDS} seconds"
    return ""


def _wait(child: subprocess.Popen[bytes], name: str) -> int:
    try:
        while not (excess := _excess(child.pid)):
            with suppress(subprocess.TimeoutExpired):
                return child.wait(_POLL_SECONDS)
    finally:
        child.kill()
        child.wait()
    raise UsageError(f"{name} takes more than {excess} to read. Give a shorter document, or save it as plain text.")


def convert(data: bytes, kind: str, name: str) -> str:
    """`kind` names a module in `formats`."""
    # -P keeps the working folder off the child's path, where a file could pose as a library.
    command = [sys.executable, "-P", "-m", "planroom.brief.formats", kind]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with TemporaryFile() as source, TemporaryFile() as result:
        source.write(data)
        source.seek(0)
        child = subprocess.Popen(command, stdin=source, stdout=result, stderr=subprocess.DEVNULL, env=variables)
        code = _wait(child, name)
        result.seek(0)
        text = result.read().decode("utf-8", "replace")
    if code == Exit.USAGE:
        raise UsageError(f"{name} {text}")
    if code:
        cause = shorten(text, 200) or "its converter stopped"
        raise UsageError(f"{name} cannot be read as a .{kind} file ({cause}). Save it again, or as plain text.")
    return text
