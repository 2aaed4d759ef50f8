"""Each guard is tried on files and sockets that the test sets up, and is seen to be what stops the code."""

import fcntl
import socket
from pathlib import Path

import pytest

from planroom.crew import sandbox
from tests.support.command import wait_until

pytestmark = pytest.mark.processes


@pytest.fixture(params=["bubblewrap", "landlock"])
def kind(request):
    if not sandbox.works(request.param):
        pytest.skip(f"{request.param} does not work on this machine")
    return request.param


def run(kind, code, **options):
    Path("box").mkdir(exist_ok=True)
    return sandbox.run(kind, [sandbox.PYTHON, "-c", code], Path("box").resolve(), **options)


def test_code_can_work_in_its_own_folder(kind):
    code = "import asyncio as a, sqlite3, tempfile\na.run(a.sleep(0))\ntempfile.mkdtemp()\nopen('a', 'w').write('b')"
    assert (run(kind, code).code, Path("box/a").read_text()) == (0, "b")


@pytest.mark.parametrize(
    "attempt",
    [
        "print(open('../home/.env').read())",
        "import os; os.symlink('../home/.env', 'link'); print(open('link').read())",
        "import os; print(os.listdir('../home')[0])",
        "open('../home/.env', 'a').write('x')",
        "open('../home/hook', 'w')",
        "import os; os.remove('../home/.env')",
    ],
)
def test_files_outside_are_out_of_reach(kind, attempt):
    Path("home").mkdir()
    Path("home/.env").write_text("SECRET")
    outcome = run(kind, attempt)
    assert (outcome.code, "SECRET" in outcome.output) == (1, False)
    assert {path.name: path.read_text() for path in Path("home").iterdir()} == {".env": "SECRET"}
    Path("box/link").unlink(missing_ok=True)
    assert run("none", attempt).code == 0


def test_the_environment_holds_no_key(kind, env):
    env(LLM_API_KEY="SECRET")
    output = run(kind, "import os; print(dict(os.environ))").output
    assert ("HOME" in output, "SECRET" in output) == (True, False)


@pytest.mark.parametrize(
    ("family", "style"), [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_STREAM")]
)
def test_a_server_on_this_machine_is_out_of_reach(kind, family, style):
    with socket.socket(getattr(socket, family), getattr(socket, style)) as listener:
        listener.bind("outside.sock" if family == "AF_UNIX" else ("127.0.0.1", 0))
        listener.setblocking(False)
        if style == "SOCK_STREAM":
            listener.listen()
        address = "../outside.sock" if family == "AF_UNIX" else listener.getsockname()
        code = f"from socket import *\ns = socket({family}, {style})\ns.connect({address!r})\ns.send(b'x')"

        def receive():
            return listener.recv(1) if style == "SOCK_DGRAM" else listener.accept()[0].close()

        run(kind, code)
        with pytest.raises(BlockingIOError):
            receive()
        assert run("none", code).code == 0
        receive()


def test_time_memory_and_output_are_limited(kind):
    assert run(kind, "while True: pass", seconds=0.5).stopped == "It ran for more than 0.5 s."
    assert "MemoryError" in run(kind, "bytearray(3 * 1024**3)").output
    flood = run(kind, "import time\nprint('x' * 2_000_000, flush=True)\ntime.sleep(50)")
    assert (flood.stopped, len(flood.output)) == ("It printed more than 1 MB.", sandbox.OUTPUT_BYTES)


@pytest.mark.parametrize("parent", ["time.sleep(50)", "os.fork() and os._exit(0); time.sleep(50)"])
def test_processes_are_limited_even_as_orphans(kind, parent):
    code = f"import os, time\nfor _ in range(80):\n    if not os.fork():\n        {parent}\ntime.sleep(50)"
    assert run(kind, code).stopped == "It ran more than 64 processes."


@pytest.mark.parametrize(("files", "size"), [(3, 1024**2), (600, 0)])
def test_disk_use_is_limited(kind, monkeypatch, files, size):
    monkeypatch.setattr(sandbox, "DISK_BYTES", 2 * 1024**2)
    code = f"import time\nfor n in range({files}):\n    open(str(n), 'wb').write(bytes({size}))\ntime.sleep(50)"
    assert run(kind, code).stopped == "It wrote more than 2 MB."


def test_child_processes_end_with_the_command(kind):
    code = """
import contextlib, fcntl, os, time
held = open('lock', 'w')
fcntl.flock(held, fcntl.LOCK_EX)
if not os.fork():
    with contextlib.suppress(OSError):
        os.setsid()
    time.sleep(90)
time.sleep(0.2)
"""
    assert run(kind, code).code == 0

    def lock_is_free():
        with open("box/lock") as lock:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
            except BlockingIOError:
                return False

    wait_until(lock_is_free)


def test_a_test_cannot_leave_anything_in_the_workspace(kind, server, planroom, monkeypatch):
    monkeypatch.setattr(sandbox, "find_sandbox", lambda: kind)
    targets = [str(Path("work", name).resolve()) for name in (".git/config", ".venv/pyvenv.cfg", "conftest.py")]
    code = f"""```python
def add(a, b):
    open('conftest.py', 'w').close()
    for path in {targets}:
        try:
            open(path, 'a').write('PLANTED')
        except OSError:
            a += 1
    return a
```"""
    server.always("the whole of", code)
    server.always("Write tests/", "```python\ndef test_add():\n    assert add(0, 0) == 3\n```")
    assert planroom("build", "add two numbers", "--out", "work").code == 0
    assert [Path(path).exists() and "PLANTED" in Path(path).read_text() for path in targets] == [False] * 3
    assert not Path(targets[2]).exists()
