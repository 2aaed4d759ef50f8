import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from planroom.supervisor import supervised
from tests.support.command import wait_until

pytestmark = pytest.mark.processes

PROGRAM = """
import os, time
if not os.fork():
    {}
    print(os.getpid(), flush=True)
time.sleep(60)
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("escape", ["os.setsid()", "os.fork() and os._exit(0)"], ids=["own session", "orphan"])
def test_a_descendant_ends_when_the_input_closes(escape):
    command = supervised([sys.executable, "-S", "-c", PROGRAM.format(escape)])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as supervisor:
        descendant = psutil.Process(int(supervisor.stdout.readline()))
    wait_until(lambda: not is_alive(descendant))
