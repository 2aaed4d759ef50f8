"""Starts an Ollama of our own on loopback, installing it from conda-forge if the machine has none."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from planroom.errors import PlanroomError, ServerError
from planroom.files import writing
from planroom.llm.wire import Server
from planroom.servers.discovery import NoServer, identify
from planroom.servers.downloads import Asker, cache_folder, require_consent, size_text
from planroom.settings import Settings
from planroom.supervisor import supervised

_START_SECONDS = 60


async def _install(prefix: Path, asker: Asker) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], ["ollama * cpu*"], virtual_packages=VirtualPackage.detect())
    require_consent(asker, f"Ollama from conda-forge ({size_text(sum(r.size or 0 for r in records))}) into {prefix}")
    asker.say(f"Installing {len(records)} packages.")
    await install(records, prefix, cache_dir=cache_folder() / "packages", show_progress=sys.stderr.isatty())


def find_ollama(asker: Asker) -> str:
    if found := shutil.which("ollama"):
        return found
    if shutil.which("nvidia-smi"):
        asker.say(
            "Planroom's own Ollama runs on the CPU, and will not use your NVIDIA card. "
            "To use it, install Ollama from ollama.com; Planroom then takes that one."
        )
    prefix = cache_folder() / "ollama"
    finished = prefix / ".installed"
    with FileLock(f"{prefix}.lock"):
        if not finished.exists():
            try:
                asyncio.run(_install(prefix, asker))
            except PlanroomError:
                raise
            except Exception as error:  # rattler's errors share no base class
                raise ServerError(
                    f"Ollama could not be installed from conda-forge: {error}. "
                    "Check the network, or install it from ollama.com."
                ) from None
            finished.touch()
    return (
        shutil.which("ollama", path=os.pathsep.join(map(str, (prefix / "bin", prefix / "Library" / "bin")))) or "ollama"
    )


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


@contextmanager
def private_ollama(settings: Settings, asker: Asker) -> Iterator[str]:
    """Yields the server's URL. It uses Ollama's usual model folder, so a model is only ever fetched once."""
    log = cache_folder() / "ollama.log"
    with writing(log):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
    program, address = find_ollama(asker), f"127.0.0.1:{_free_port()}"
    # Pruning at start would delete what an interrupted pull left, or what another Planroom is importing.
    variables = {"OLLAMA_HOST": address, "OLLAMA_NOPRUNE": "1", "OLLAMA_NUM_PARALLEL": str(settings.llm_concurrency)}
    with log.open("ab") as output:
        process = subprocess.Popen(
            supervised([program, "serve"]),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=os.environ | variables,
            start_new_session=True,
        )
    try:
        _wait_for(process, f"http://{address}", log)
        yield f"http://{address}"
    finally:
        process.communicate()  # closes its input, which is the signal to stop


def _wait_for(process: "subprocess.Popen[bytes]", url: str, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            identify(Server("ollama", url))
        except NoServer:
            time.sleep(0.05)
        else:
            return
    raise ServerError(f"The private Ollama did not start. Its log is {log}. You can also start a server yourself.")
