"""--start and --grant, with a service in a process of its own."""

import shlex
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.command import start, wait_until
from tests.support.projects import PRIVATE_NOTES
from tests.verify.services import WRITTEN, write_spec

pytestmark = pytest.mark.processes

SPEC = """
accounts(roles=["member", "staff"], logout=False)
@route("POST /count", who="staff")
def count() -> int: ...
def test_one():
    sam = user("staff")
    assert sam.count() == 1
def test_two():
    sam = user("staff")
    assert sam.count() == 1
"""
SERVICE = """
import json, os, pathlib, subprocess, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer
here = pathlib.Path(__file__).parent
data = pathlib.Path("counts.db")
child = subprocess.Popen(["sleep", "60"])
with open(here / "pids", "a") as pids:
    print(os.getpid(), child.pid, file=pids)
assert "DATABASE_URL" not in os.environ
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if self.path == "/auth/register":
            status, value = 201, {"id": 1, "email": body["email"], "role": "member"}
            open(data, "a").write("")  # BEGUN
        elif self.path == "/auth/login":
            status, value = 200, {"token": body["email"], "expires_at": "2090-01-01T00:00:00Z"}
        else:
            assert self.headers["authorization"][7:] + " staff" in open("granted").read()
            open(data, "a").write("x")  # COUNTED
            status, value = 200, len(data.read_text())
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
PYTHON = shlex.quote(sys.executable)
GRANT = ("--grant", "sh grant.sh")


def command(*changes, grant='echo "$1 $2" >> granted'):
    text = SERVICE
    for old, new in changes:
        text = text.replace(old, new)
    Path("service.py").write_text(text)
    Path("grant.sh").write_text(grant)
    return ["verify", write_spec(SPEC), "--start", f"{PYTHON} -S service.py", "--json", *WRITTEN]


def is_stopped():
    def is_running(pid):
        return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    return not any(is_running(int(pid)) for pid in Path("pids").read_text().split())


def facts(result, *names):
    return [tuple(each[name] for name in names) for each in result.json["scenarios"]]


def test_each_test_can_count_on_empty_data_and_nothing_is_left(planroom, env):
    env(DATABASE_URL="sqlite:///mine.db")
    result = planroom(*command(), *GRANT)
    assert (result.code, result.json["passed"]) == (0, 2), result.out
    assert (is_stopped(), Path("counts.db").exists(), Path("granted").exists()) == (True, False, False)


def test_a_role_that_cannot_be_granted_is_not_run(planroom):
    result = planroom(*command(grant="echo no such user >&2; exit 4"), *GRANT)
    reason = "--grant exited 4 for the role staff: no such user"
    assert (result.code, facts(result, "status", "reason")) == (3, [("not run", reason)] * 2)


def test_a_service_that_dies_fails_its_scenario_and_is_started_again(planroom):
    result = planroom(*command(("# COUNTED", "; print('out of luck', file=sys.stderr); os._exit(1)")), *GRANT)
    assert [(status, "out of luck" in log) for status, log in facts(result, "status", "log")] == [("failing", True)] * 2
    assert is_stopped()


def test_a_service_that_does_not_start_is_quoted(planroom):
    result = planroom(*command(("HTTPServer((", "sys.exit('no database'); ((")))
    assert (result.code, is_stopped()) == (2, True)
    assert "ended with exit 1 before it answered" in result.json["error"]
    assert "no database" in result.json["error"]


def test_data_beside_the_code_is_the_users_and_is_not_swept(planroom):
    Path("counts.db").write_text("mine")
    arguments = command(('pathlib.Path("counts.db")', 'here / "counts.db"'), ("# BEGUN", "; os.utime(data)"))
    result = planroom(*arguments, *GRANT)
    assert (result.code, result.json["held_back"], Path("counts.db").read_text()) == (3, 2, "mine")
    assert "keeps data in your counts.db" in result.json["scenarios"][0]["reason"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_service_ends_with_verify(how):
    with start(*command(("# COUNTED", "; (here / 'busy').touch(); time.sleep(60)")), *GRANT) as verify:
        wait_until(Path("busy").exists)
        verify.send_signal(how)
        verify.communicate()
    wait_until(is_stopped)
    assert verify.returncode == (130 if how == signal.SIGINT else -how)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_service_in_javascript_passes(planroom):
    service = shlex.join(["node", str(Path(__file__).with_name("notes.mjs"))])
    result = planroom("verify", write_spec(PRIVATE_NOTES), "--start", service)
    assert (result.code, result.out.strip()) == (0, "81 scenarios: 81 passing, 0 failing, 0 not built.")
