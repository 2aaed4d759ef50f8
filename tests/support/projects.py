"""Scaffolds projects, and runs them."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from planroom.plan.model import Plan
from planroom.plan.parsing import plan_json
from planroom.scaffold.project import scaffold
from tests.support.command import ROOT, wait_until
from tests.support.plans import plan_around

PACKAGE = Path("app/room_desk")
PRIVATE_NOTES = '''"""Room Desk

Keeps private notes.
"""

accounts()


class Note(Table):
    owner: User = Field(filled="caller")
    text: str
    stars: int = Field(ge=1)
    slug: str = Field(unique=True)


standard(Note, who="owner")
events(Note, who="owner")
'''


def notes_plan():
    """Private notes, with every standard operation."""
    return plan_around(PRIVATE_NOTES)


def own_spec(name):
    """league, a service, or limiter, a library."""
    return Plan.of_spec((ROOT / "tests/scaffold/specs" / f"{name}.spec.py").read_text("utf-8"))


def write_plan(plan):
    if plan.is_bare_spec:
        Path("spec.py").write_text(plan.spec, "utf-8")
        return "spec.py"
    Path("plan.json").write_text(plan_json(plan.model_copy(update={"status": "approved"})), "utf-8")
    return "plan.json"


def write_project(plan, *changes):
    """Each change is a file of the package, a text in it, and what replaces that."""
    # Python trusts old bytecode when a file is rewritten to the same size within a second.
    shutil.rmtree(PACKAGE / "__pycache__", ignore_errors=True)
    for path, text in scaffold(plan).files.items():
        Path("app", path).parent.mkdir(parents=True, exist_ok=True)
        Path("app", path).write_text(text.replace("SCRYPT_COST = 2**14", "SCRYPT_COST = 2"), "utf-8")
    for name, old, new in changes:
        text = (PACKAGE / name).read_text()
        assert old in text
        (PACKAGE / name).write_text(text.replace(old, new))
    return write_plan(plan)


def in_project(*arguments):
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # ours are not the project's
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd="app", env=variables, capture_output=True, text=True, check=False)


@contextmanager
def running(*command):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    Path("app").mkdir(exist_ok=True)
    options = {"cwd": "app", "env": os.environ | {"PORT": str(port)}, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command or [sys.executable, "-m", PACKAGE.name], **options) as process:

        def is_ready():
            assert process.poll() is None, "the service ended"
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        try:
            wait_until(is_ready)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                yield client
        finally:
            process.kill()
