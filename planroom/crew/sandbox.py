"""Runs model-written code with no network, no view of the user's files, and limits."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import psutil

from planroom.supervisor import supervised
from planroom.text import clean

Kind = Literal["bubblewrap", "landlock", "none"]
NO_SANDBOX = (
    "There is no sandbox here. On Linux, install bubblewrap. "
    "Elsewhere `build` needs --no-sandbox, and model-written code then runs with your rights."
)
PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
MEMORY_BYTES = 2 * 1024**3
FILE_BYTES = 64 * 1024**2
OUTPUT_BYTES = 1024**2
DISK_BYTES = 256 * 1024**2
MOST_PROCESSES = 64
_BYTES_FOR_AN_ENTRY = 4096  # so that a flood of empty files counts too
_CONFINE = Path(__file__).with_name("confine.py")
# Not all of /usr or /etc: projects and their .env files live under those too.
_SYSTEM = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/lib /usr/share/zoneinfo
/etc/ld.so.cache /etc/localtime /etc/mime.types /etc/alternatives /nix/store""".split()


@dataclass(frozen=True)
class Outcome:
    code: int
    output: str
    stopped: str = ""  # the limit that ended it


def _bubblewrap(readable: list[str], folder: Path) -> list[str]:
    command = [
        shutil.which("bwrap") or "bwrap",
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--cap-drop",
        "ALL",
    ]
    command += ["--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"]
    for path in readable:
        command += ["--ro-bind", path, path]
    return [*command, "--bind", str(folder), str(folder), "--remount-ro", "/", "--remount-ro", "/dev", "--"]


def _fills_the_disk(folder: Path) -> bool:
    used = 0
    for parent, folders, names in os.walk(folder):
        for name in (*folders, *names):
            with suppress(OSError):
                used += max(os.lstat(os.path.join(parent, name)).st_size, _BYTES_FOR_AN_ENTRY)
            if used > DISK_BYTES:
                return True
    return False


def _broken_limit(pid: int, folder: Path, printed: int) -> str:
    """The system has no limit on these for one tree of processes, so they are watched."""
    with suppress(psutil.NoSuchProcess):
        if len(psutil.Process(pid).children(recursive=True)) > MOST_PROCESSES:
            return f"It ran more than {MOST_PROCESSES} processes."
    if _fills_the_disk(folder):
        return f"It wrote more than {DISK_BYTES // 1024**2} MB."
    return "It printed more than 1 MB." if printed > OUTPUT_BYTES else ""


def _confined(kind: Kind, command: Sequence[str], folder: Path, readable: Sequence[Path]) -> list[str]:
    """The command inside its supervisor, its limits and its sandbox."""
    python = [PYTHON, f"{sys.base_prefix}/lib", f"{sys.base_prefix}/lib64"]
    visible = [path for path in dict.fromkeys([*_SYSTEM, *python, *map(str, readable)]) if os.path.exists(path)]
    rules = {
        "landlock": kind == "landlock",
        "readable": [*visible, "/dev/urandom"],
        "writable": [str(folder), "/dev/null"],
        "memory_bytes": MEMORY_BYTES,
        "file_bytes": FILE_BYTES,
    }
    wrappers = []
    if sys.platform != "win32":
        wrappers += [PYTHON, "-I", "-S", str(_CONFINE), json.dumps(rules)]
    if kind == "bubblewrap":
        wrappers += _bubblewrap(visible, folder)
    return supervised([*wrappers, *command])


def _variables(program: str, folder: Path) -> dict[str, str]:
    home = folder / ".home"
    home.mkdir(exist_ok=True)
    variables = {
        "PATH": f"{Path(program).parent}{os.pathsep}{os.defpath}",
        "HOME": str(home),
        "TMPDIR": str(home),
        "LANG": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
    }
    if "SYSTEMROOT" in os.environ:
        variables["SYSTEMROOT"] = os.environ["SYSTEMROOT"]
    return variables


def run(
    kind: Kind, command: Sequence[str], folder: Path, *, readable: Sequence[Path] = (), seconds: float = 60
) -> Outcome:
    """Runs a command in `folder`, the only place where it can write."""
    whole, variables = _confined(kind, command, folder, readable), _variables(command[0], folder)
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            whole,
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        deadline, stopped = time.monotonic() + seconds, ""
        try:
            while process.poll() is None and not stopped:
                time.sleep(0.05)
                stopped = _broken_limit(process.pid, folder, os.fstat(output.fileno()).st_size)
                if time.monotonic() > deadline:
                    stopped = f"It ran for more than {seconds:g} s."
        finally:
            process.communicate()  # the supervisor ends the command and its children
        output.seek(0)
        return Outcome(process.returncode, clean(output.read(OUTPUT_BYTES).decode("utf-8", "replace")), stopped)


@cache
def works(kind: Kind) -> bool:
    """Tried for real: containers often have bubblewrap, and forbid what it needs."""
    if sys.platform != "linux" or (kind == "bubblewrap" and not shutil.which("bwrap")):
        return False
    with tempfile.TemporaryDirectory() as folder:
        return run(kind, [PYTHON, "-I", "-S", "-c", "pass"], Path(folder)).code == 0


def find_sandbox() -> Kind | None:
    kinds: tuple[Kind, ...] = ("bubblewrap", "landlock")
    return next(filter(works, kinds), None)
