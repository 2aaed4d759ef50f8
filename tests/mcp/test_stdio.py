"""The real command, with a scripted model behind it."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from mcp import StdioServerParameters

from planroom.runs.layout import is_being_written
from tests.support.command import MAIN, ROOT, record, wait_until
from tests.support.plans import saved
from tests.support.script import Act

pytestmark = pytest.mark.processes

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def send(process, **message):
    process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message) + "\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline()) if "id" in message else None


@pytest.mark.mcp_client
def test_a_plan_stops_with_its_server_and_the_next_one_resumes_it(server, connect):
    server.on("", Act(delay=600))
    Path("json.py").write_text("raise SystemExit('a file of the working folder was imported')")
    with subprocess.Popen([*MAIN, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        assert send(first, id=1, method="initialize", params=HELLO)["result"]["serverInfo"]["name"] == "planroom"
        send(first, method="notifications/initialized")
        call = {"name": "start_plan", "arguments": {"idea": "--help me time eggs"}}
        started = [send(first, id=n, method="tools/call", params=call)["result"]["structuredContent"] for n in (2, 3)]
        assert [(each["run"], each["status"]) for each in started] == [("plans/help-me-time-eggs", "running")] * 2
        wait_until(lambda: server.calls)
        status = send(first, id=4, method="tools/call", params={"name": "plan_status", "arguments": {}})
        assert "Now working: PM" in status["result"]["content"][0]["text"]
        assert len(psutil.Process(first.pid).children()) == 1
        first.kill()
        assert first.stdout.read() == ""
    wait_until(lambda: not is_being_written(Path("plans/help-me-time-eggs")))

    agent = connect(server=StdioServerParameters(command=MAIN[0], args=[MAIN[1], "mcp"], env=dict(os.environ)))
    assert agent.data("plan_status")["status"] == "incomplete"
    assert agent.data("resume_plan")["status"] == "running"
    assert agent.data("plan_status", wait=45)["status"] == "approved"
    assert record("plans/help-me-time-eggs").start.idea == "--help me time eggs"
    assert agent.data("next_task")["task"]["id"] == "T001"


def test_a_server_that_is_down_is_named_and_leaves_no_run(plan, connect, dead_url):
    saved(plan, Path("plans/older"))
    agent = connect()
    agent.data("start_plan", idea="A timer")
    status = agent.data("plan_status", wait=45)
    assert (status["status"], dead_url in status["error"]) == ("error", True)
    assert "has no plan yet" in agent.refusal("next_task")
    assert os.listdir("plans") == ["older"]


@pytest.mark.parametrize("flags", [["--folder", "missing"], ["--url", "u", "--start", "s"], ["--pass-env", "UNSET"]])
def test_a_bad_flag_is_refused_at_the_start(planroom, flags):
    result = planroom("mcp", *flags)
    assert (result.code, result.out, flags[0] in result.err) == (2, "", True)


@pytest.mark.mcp_client
@pytest.mark.parametrize("package", ["sdk", "client"])
def test_the_typescript_client_plans_and_works(server, package):
    packages = Path("node_modules")
    packages.symlink_to(ROOT / ".tools/mcp/node_modules")
    Path("client.mjs").write_bytes(Path(__file__).with_name("client.mjs").read_bytes())
    command = ["node", "client.mjs", package, *MAIN, "mcp", "--start", shlex.join([sys.executable, "-c", "exit(7)"])]
    seen = json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=300, check=True).stdout)
    assert {"start_plan", "plan_status", "next_task", "set_task_status", "verify"} <= set(seen["tools"])
    assert (seen["started"], seen["ended"], seen["tasks"], seen["errors"]) == (
        "running",
        "approved",
        ["T001", "T002"],
        [],
    )
    assert "ended with exit 7" in seen["verified"]
