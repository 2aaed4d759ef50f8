"""Scaffolds projects, and runs them."""

import json
import os
import secrets
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent, indent
from threading import Barrier

import httpx
import sqlalchemy as sa

from planroom.plan.model import Plan
from planroom.plan.parsing import plan_json
from planroom.scaffold.project import scaffold
from tests.support.command import ROOT, wait_until
from tests.support.plans import plan_around
from tests.support.postgresql import free_port

PASSWORD = "correct-horse-1"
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
    """desk or league, which are services, or limiter, a library."""
    return Plan.of_spec((ROOT / "tests/scaffold/specs" / f"{name}.spec.py").read_text("utf-8"))


def write_plan(plan):
    if plan.is_bare_spec:
        Path("spec.py").write_text(plan.spec, "utf-8")
        return "spec.py"
    Path("plan.json").write_text(plan_json(plan.model_copy(update={"status": "approved"})), "utf-8")
    return "plan.json"


@dataclass
class App:
    """A scaffolded project in a folder."""

    folder: Path = Path("app")
    database_url: str = ""  # or its own SQLite file
    python: str = sys.executable

    @property
    def package(self):
        return json.loads((self.folder / ".scaffold.json").read_text())["package"]

    def write(self, plan, **bodies):
        for path, text in scaffold(plan).files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text, "utf-8")
        return self.fill(**bodies)

    def fill(self, **bodies):
        """Gives each stub that is named its body."""
        for name, body in bodies.items():
            path, stub = self.folder / self.package / f"logic/{name}.py", f'    raise NotImplementedError("{name}")'
            assert stub in path.read_text()
            path.write_text(path.read_text().replace(stub, indent(dedent(body).strip("\n"), "    ")))
        return self

    def options(self, **variables):
        """For a process. Our plugins for pytest are not the project's."""
        own = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "DATABASE_URL": self.database_url, **variables}
        return {"cwd": self.folder, "env": os.environ | {name: str(value) for name, value in own.items()}}

    def run(self, module, *arguments, typed="", **variables):
        command, options = [self.python, "-m", module, *map(str, arguments)], self.options(**variables)
        return subprocess.run(command, input=typed, capture_output=True, text=True, check=False, **options)

    def manage(self, *arguments, **options):
        return self.run(f"{self.package}.manage", *arguments, **options)

    def sql(self, statement, **values):
        address = self.database_url.replace("postgresql:", "postgresql+psycopg:")
        engine = sa.create_engine(address or f"sqlite:///{self.folder / self.package}.db", poolclass=sa.NullPool)
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return [*map(tuple, result)] if result.returns_rows else None

    @contextmanager
    def running(self, **variables):
        """What it prints goes to the file `log`."""
        with (self.folder / "log").open("a") as log:
            options = self.options(**variables) | {"stdout": log, "stderr": log}
            with subprocess.Popen([self.python, "-m", self.package], **options) as process:
                try:
                    yield process
                finally:
                    process.terminate()

    def log(self):
        return (self.folder / "log").read_text()

    @contextmanager
    def serving(self, **variables):
        """Gives a client."""
        port = free_port()
        with self.running(PORT=port, **variables) as process:

            def is_ready():
                assert process.poll() is None, self.log()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    return True

            wait_until(is_ready)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
                yield client


class Person(dict):
    """A new user. It is the headers of their requests."""

    def __init__(self, client):
        self.account = {"email": f"{secrets.token_hex(4)}@example.com", "password": PASSWORD}
        self.email, self.id = self.account["email"], client.post("/auth/register", json=self.account).json()["id"]
        self["Authorization"] = f"Bearer {client.post('/auth/login', json=self.account).json()['token']}"


def at_once(call, arguments):
    start = Barrier(len(arguments))

    def wait_and_call(argument):
        start.wait()
        return call(argument)

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(wait_and_call, arguments))
