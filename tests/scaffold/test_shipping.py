"""A project as its team gets it: from git, with only the packages that it lists itself."""

import subprocess
from pathlib import Path

import pytest

from tests.support.projects import App, Person, at_once, notes_plan

pytestmark = pytest.mark.projects


def git(*words):
    subprocess.run(["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *words], check=True)


def test_a_fresh_clone_is_set_up_and_works_on_postgresql_with_two_workers(planroom, postgresql):
    App().write(notes_plan())
    for words in ("init -q app", "-C app add .", "-C app commit -qm First", "clone -q app clone"):
        git(*words.split())
    result = planroom("scaffold", "--out", "clone", "--update", "--yes", "--json")
    assert (result.code, result.json["files"], result.json["notes"]) == (0, [], []), result.err
    clone = App(Path("clone"), postgresql(), result.json["run_command"][0])
    with clone.serving(WORKERS=2) as client:
        ann, note = Person(client), {"text": "A", "stars": 1, "slug": "a"}
        answers = at_once(lambda _: client.post("/notes", json=note, headers=ann), range(8))
    assert sorted(each.status_code for each in answers) == [201] + [409] * 7
    assert clone.log().count("Started server process") == 2

    done = clone.run("pytest", "-q", "--require-built", TEST_DATABASE_URL=clone.database_url)
    assert done.returncode == 0, done.stdout
    assert clone.sql("SELECT slug FROM notes") == [("a",)]
    assert clone.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'test%'") == []
    (clone.folder / "log").unlink()
    assert subprocess.check_output(["git", "-C", "clone", "status", "--short"]) == b""
