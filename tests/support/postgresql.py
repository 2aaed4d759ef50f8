"""A PostgreSQL server of our own, on a free port, with its data in a scratch folder."""

import os
import secrets
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _program(name):
    """Debian keeps them off the PATH."""
    folders = [*os.get_exec_path(), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"Install PostgreSQL, or put its {name} on the PATH."
    return found


@contextmanager
def postgresql_server():
    """Gives a function that makes a new database, and returns its address."""
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    address = f"postgresql://planroom@127.0.0.1:{port}"

    def new_database():
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{address}/{name}"

    with TemporaryDirectory(prefix="planroom-") as folder:

        def run(name, *arguments):
            command = [_program(name), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=planroom", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=Asia/Tokyo"  # nothing may count on UTC
        run("pg_ctl", "start", "--log=log", "-o", options)
        try:
            yield new_database
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
