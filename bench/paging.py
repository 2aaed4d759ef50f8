"""Times a generated service's reads with 1,000 rows and with 100,000, on each database."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from bench.results import print_table
from planroom.plan.model import Plan
from tests.support.postgresql import postgresql_server
from tests.support.projects import App, Person

SIZES, REPEATS = (1000, 100_000), 60
SPEC = '''"""Desk"""

accounts(roles=["member", "staff"])

class Task(Table):
    owner: User = Field(filled="caller")
    helper: User
    title: str
    state: Literal["open", "done"]
    starts_at: datetime

standard(Task, "create read", who=["owner", "helper", "staff"])
standard(Task, "list", who=["owner", "helper", "staff"])

@route("GET /by-title", who="owner", does="list", order="title")
def by_title(limit: int = 50) -> list[Task]: ...
'''
# The first user has most rows. What is rare is among the oldest, so a scan from the newest would find it last.
ROWS = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :size)
INSERT INTO tasks (owner_id, helper_id, title, state, starts_at)
SELECT CASE WHEN n <= 60 THEN 2 ELSE 1 END, 1, 'Task ' || (n * 7919 % 100003),
  CASE WHEN n <= 120 THEN 'open' ELSE 'done' END, '2030-01-01 10:00:00.000000' FROM numbers
"""
READS = {
    "A record": ("busy", "/tasks/500"),
    "The first page": ("busy", "/tasks"),
    "The tenth page": ("busy", "/tasks?offset=450"),
    "A page by title": ("busy", "/by-title"),
    "A page with a rare value": ("busy", "/tasks?state=open"),
    "A page of one day": ("busy", "/tasks?day=2029-01-01"),
    "A page of a day with most rows": ("busy", "/tasks?day=2030-01-01"),
    "A page of a user with few rows": ("quiet", "/tasks"),
    "A page of all users' rows": ("staff", "/tasks"),
}
Service = tuple[httpx.Client, dict[str, Person]]


def stocked(app: App, size: int, stack: ExitStack) -> Service:
    client = stack.enter_context(app.write(Plan.of_spec(SPEC)).serving())
    people = {name: Person(client) for name in ("busy", "quiet", "staff")}
    app.sql("UPDATE users SET role = 'staff' WHERE id = 3")
    app.sql(ROWS, size=size)
    app.sql("UPDATE tasks SET starts_at = '2029-01-01 10:00:00.000000' WHERE id <= 60")
    if app.database_url:
        app.sql("ANALYZE")  # as PostgreSQL does by itself within a minute
    return client, people


def milliseconds(service: Service, who: str, path: str) -> float:
    began = time.perf_counter()
    answer = service[0].get(path, headers=service[1][who]).raise_for_status()
    taken = (time.perf_counter() - began) * 1000
    assert isinstance(answer.json(), dict) or len(answer.json()) == 50, path
    return taken


def measure(name: str, new_database: Callable[[], str]) -> Iterator[list[object]]:
    """The two sizes take turns, so that a busy machine slows both alike."""
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        services = [stocked(App(Path(scratch, str(size)), new_database()), size, stack) for size in SIZES]
        for read, (who, path) in READS.items():
            turns = [[milliseconds(each, who, path) for each in services] for _ in range(REPEATS)]
            small, large = map(median, zip(*turns, strict=True))
            yield [name, read, f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}"]


def main() -> None:
    with postgresql_server() as new_database:
        rows = [*measure("SQLite", lambda: ""), *measure("PostgreSQL", new_database)]
    print_table(["Database", "Read", *(f"ms with {size:,}" for size in SIZES), "Ratio"], rows)


if __name__ == "__main__":
    main()
