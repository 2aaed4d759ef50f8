"""Has 50 members book 10 places at once in the gym that bench.builds left, on PostgreSQL, and then updates it."""

import argparse
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.builds import built_app
from bench.results import absolute, print_table
from bench.scaffolds import result_of
from tests.support.postgresql import postgresql_server
from tests.support.projects import App, Person, at_once

MEMBERS, PLACES = 50, 10
CHANGES = {
    '"staff"])': '"staff", "coach"])',
    "    starts_at: datetime\n": '    starts_at: datetime\n    level: Literal["easy", "hard"] = "easy"\n',
}


def own_code(app: App) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in app.folder.glob("*/logic/*.py")}


def trial(app: App) -> list[tuple[str, object, object]]:
    """Each claim, with what is wanted and what was seen."""
    with app.serving(WORKERS=2) as client:
        sam, *members = (Person(client) for _ in range(MEMBERS + 1))
        app.manage("grant", sam.email, "staff")
        given = {"title": "Lead", "capacity": PLACES, "starts_at": "2098-03-01T10:00:00Z"}
        lesson = client.post("/classes", json=given, headers=sam).json()
        path = f"/classes/{lesson['id']}"
        for member in members:
            client.post("/waiver", json={"signed_name": member.email}, headers=member)
        answers = at_once(lambda member: client.post(f"{path}/bookings", headers=member), members)
        roster = client.get(f"{path}/roster", headers=sam).json()
    code, spec = own_code(app), app.folder / "spec.py"
    for old, new in CHANGES.items():
        spec.write_text(spec.read_text("utf-8").replace(old, new, 1), "utf-8")
    updated, wanted = result_of("scaffold", "--out", ".", "--update", folder=app.folder), ["booked"] * PLACES
    wanted += ["waitlisted"] * (MEMBERS - PLACES)
    with app.serving(WORKERS=2) as client:
        return [
            ("Answers", Counter(wanted), Counter(each.json().get("status", each.status_code) for each in answers)),
            ("The roster has them in that order", True, [each["status"] for each in roster] == wanted),
            ("The update's exit code", 0, updated["exit"]),
            ("The code is kept", True, own_code(app) == code),
            ("The roster is kept", True, client.get(f"{path}/roster", headers=sam).json() == roster),
            ("The class has the new field", [lesson | {"level": "easy"}], client.get("/classes", headers=sam).json()),
            ("Granting the new role", 0, app.manage("grant", members[0].email, "coach").returncode),
            ("The tests, on PostgreSQL", 0, app.run("pytest", "-x", TEST_DATABASE_URL=app.database_url).returncode),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", nargs="?", type=absolute, default="bench/results/builds/gym/project")
    built = built_app(parser.parse_args().project)
    with TemporaryDirectory() as scratch, postgresql_server() as new_database:
        copy = shutil.copytree(built.folder, Path(scratch, "gym"), ignore=shutil.ignore_patterns(".venv"))
        rows = trial(App(copy, new_database(), built.python))
    print_table(["Claim", "Seen", "Holds"], ((claim, seen, wanted == seen) for claim, wanted, seen in rows))
    raise SystemExit(any(wanted != seen for _, wanted, seen in rows))


if __name__ == "__main__":
    main()
