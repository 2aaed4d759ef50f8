"""Runs Schemathesis on generated services, from their live /openapi.json, on each database. It can be resumed."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

from bench.builds import built_app
from bench.results import ROOT, Results, Row, absolute, print_table
from planroom.plan.model import Plan
from planroom.runs.plan_files import read_spec_file
from planroom.scaffold.python import Names
from planroom.scaffold.signatures import is_stream
from planroom.scaffold.stubs import stubs_of
from tests.support.postgresql import postgresql_server
from tests.support.projects import App, Person

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def measure(source: Path, app: App, examples: int) -> Row:
    """A stream never ends, and logging out or deleting a user would end the token. A spec's stubs are unwritten."""
    shutil.rmtree(app.folder, ignore_errors=True)
    plan = Plan.of_spec(read_spec_file(source / "spec.py" if source.is_dir() else source))
    contract, users = plan.contract, plan.contract.users()
    left_out = [each for each in contract.endpoints if is_stream(each) or each.effect == "logout"]
    left_out += filter(None, [users and contract.with_effect("delete", users)])
    if source.is_dir():
        shutil.copytree(source, app.folder, ignore=shutil.ignore_patterns(".venv", ".git"))
        app.python = built_app(source).python
    else:
        app.write(plan)
        left_out += [each for stub in stubs_of(Names(plan)) for each in stub.operations]
    options = f"--checks {CHECKS} --max-examples {examples} --seed 1 --continue-on-failure --generation-database none"
    options += "".join(f" --exclude-operation-id {each.operation}" for each in left_out)
    with app.serving() as client:
        headers = []
        if contract.accounts:
            person = Person(client)
            headers = ["-H", f"Authorization: {person['Authorization']}"]
            for role in contract.accounts.roles[-1:]:
                app.manage("grant", person.email, role)
        page = next(each for each in ("/_api/openapi.json", "/openapi.json") if client.get(each).is_success)
        command = [str(Path(sys.executable).with_name("schemathesis")), "run", str(client.base_url.join(page))]
        command += ["--url", str(client.base_url), *options.split(), *headers]
        done = subprocess.run(command, cwd=app.folder, capture_output=True, text=True, check=False)
    (app.folder / "schemathesis.txt").write_text(done.stdout + done.stderr, "utf-8")
    statuses = re.findall(r"requests: \S+ \S+ (\d+) ", app.log())
    counts = {f"{digit}xx": sum(each[0] == digit for each in statuses) for digit in "2345"}
    return {"exit": done.returncode, **counts, "found": sorted(set(re.findall(r"(?m)^- (.+)", done.stdout)))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [ROOT / f"tests/scaffold/specs/{name}.spec.py" for name in ("desk", "league")]
    parser.add_argument("sources", nargs="*", type=absolute, default=usual, help="specs, or built projects")
    parser.add_argument("--examples", type=int, default=25, help="for each operation")
    parser.add_argument("--out", type=absolute, default="bench/results/fuzzing", help="the folder of results")
    args = parser.parse_args()
    results = Results(args.out / "rows.jsonl")
    with postgresql_server() as new_database:
        for name, address in (("sqlite", lambda: ""), ("postgresql", new_database)):
            for source in args.sources:
                key = f"{source.parent.name}-{source.name}-{name}"
                app = App(args.out / key, address())
                results.fill([key], lambda _, source=source, app=app: measure(source, app, args.examples))
    columns = ["id", "exit", "2xx", "3xx", "4xx", "5xx", "found"]
    print_table(columns, ([row[name] for name in columns] for row in results.rows.values()))


if __name__ == "__main__":
    main()
