"""Runs `verify` and Schemathesis on right programs, and on variants with one bug each. It can be resumed."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from bench.results import ROOT, Results, Row, absolute, print_table
from planroom.plan.model import Plan
from planroom.spec.compiler import compile_spec
from planroom.spec.standard_cases.rows import credentials, registration
from planroom.verify.people import Grant
from planroom.verify.starting import Started
from tests.support.plans import TASKS_SPEC
from tests.support.projects import App

SUBJECTS = ROOT / "bench" / "mutants"
PROGRAMS = json.loads((SUBJECTS / "programs.json").read_text("utf-8"))
PLANROOM = [sys.executable, str(ROOT / "main.py")]
SETS = ("right", "hashing", "tuning", "held_out")
SCAFFOLDED = "tasks"  # the default plan as `scaffold` writes it, which hashes with Argon2id
# The services hash cheaply, to keep the variants quick. These are OWASP's costs.
REAL_HASHING = {
    "toolshed": ("{ N: 1024 }", "{ N: 2 ** 17, maxmem: 2 ** 28 }"),
    "expenses": ("salt, 500)", "salt, 600_000)"),
}


def variants(name: str) -> dict[str, Row]:
    if name == "right":
        return {program: {"program": program} for program in PROGRAMS}
    if name == "hashing":
        return {f"{SCAFFOLDED}-hashing": {"program": SCAFFOLDED}} | {
            f"{program}-hashing": {"program": program, "file": PROGRAMS[program]["file"], "old": old, "new": new}
            for program, (old, new) in REAL_HASHING.items()
        }
    rows = map(json.loads, (SUBJECTS / f"{name}.jsonl").read_text("utf-8").splitlines())
    return {row["id"]: row for row in rows}


def unseen() -> dict[str, Row]:
    """Two authors may think of the same edit, and then it has been tuned on."""
    seen = {(each["old"], each["new"]) for each in variants("tuning").values()}
    return {key: each for key, each in variants("held_out").items() if (each["old"], each["new"]) not in seen}


@contextmanager
def made(variant: Row) -> Iterator[tuple[Path, dict[str, str]]]:
    """Its spec, and its commands by their flags."""
    with TemporaryDirectory() as root:
        if variant["program"] == SCAFFOLDED:
            app = App(Path(root)).write(Plan.of_spec(TASKS_SPEC))
            yield Path(root, "spec.py"), {"start": shlex.join([sys.executable, "-m", app.package])}
            return
        program = PROGRAMS[variant["program"]]
        shutil.copytree(SUBJECTS / variant["program"], Path(root, variant["program"]))
        if "old" in variant:
            text = Path(root, variant["file"]).read_text("utf-8")
            if text.count(variant["old"]) != 1:
                raise SystemExit(f"{variant['id']} no longer fits {variant['file']}.")
            Path(root, variant["file"]).write_text(text.replace(variant["old"], variant["new"]), "utf-8")
        commands = {}
        for flag in program.keys() & {"start", "grant", "command"}:
            words = (sys.executable if word == "python3" else word.replace("{root}", root) for word in program[flag])
            commands[flag] = shlex.join(words)
        yield Path(root, program["spec"]), commands


def by_verify(variant: Row) -> Row:
    """One with a bug is stopped at its first failing scenario, which settles the exit code."""
    with made(variant) as (spec, commands):
        flags = [word for flag, command in commands.items() for word in (f"--{flag}", command)]
        began, report = time.monotonic(), spec.with_name("report.txt")
        command = [*PLANROOM, "verify", spec.name, *flags]
        with (
            report.open("w") as out,
            subprocess.Popen(command, cwd=spec.parent, stdout=out, stderr=subprocess.PIPE, text=True) as run,
        ):
            first = next((line.strip() for line in run.stderr or () if line.endswith("(failing)\n")), "")
            if first and "bug" in variant:
                run.terminate()
            run.communicate()
        summary = re.search(r"(?m)^\d+ scenarios: .*", report.read_text("utf-8"))
        if not first and not summary:
            raise SystemExit(
                f"verify gave no verdict on {variant.get('id', variant['program'])}: exit {run.returncode}."
            )
        is_caught = bool(first or run.returncode)
        facts = {"caught": is_caught, "by": first.removesuffix(" (failing)"), "summary": summary and summary[0]}
        return facts | {"seconds": round(time.monotonic() - began, 1), "load": round(os.getloadavg()[0], 1)}


def _token(started: Started, grant: str) -> str:
    """Of a user with the last role, who may do the most."""
    service, contract = started.service, started.service.contract
    account, login = registration(contract, 0), contract.with_effect("login")
    assert login and contract.accounts  # noqa: PT018
    service.client.post(f"{service.base}/auth/register", json=account)
    Grant(grant).give(str(account["email"]), contract.accounts.roles[-1], started.place)
    return service.client.post(service.base + login.name, json=credentials(login, account)).json().get("token", "")


def by_schemathesis(variant: Row, examples: int) -> Row:
    """Each operation's kinds of failure. Logging out would end its token, and a stream never ends."""
    with made(variant) as (spec, commands), ExitStack() as stack:
        folder, began = spec.parent, time.monotonic()
        export = [*PLANROOM, "export", spec.name, "--to", "openapi", "--out", "."]
        subprocess.run(export, cwd=folder, capture_output=True, check=True)
        started = Started(compile_spec(spec.read_text("utf-8")).contract, commands["start"], {}, stack)
        options = f"--max-examples {examples} --seed 1 --continue-on-failure --no-shrink --generation-database none"
        options += " --exclude-path /events --exclude-path /auth/logout --report junit --report-junit-path found.xml"
        command = [str(Path(sys.executable).with_name("schemathesis")), "run", "openapi.json", *options.split()]
        command += ["--url", started.service.base, "-H", f"Authorization: Bearer {_token(started, commands['grant'])}"]
        said = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout
        found = set()
        for case in ElementTree.parse(folder / "found.xml").iter("testcase"):
            texts = (f"{each.get('message', '')}\n{each.text or ''}" for each in case.iter("failure"))
            found |= {f"{case.get('name')}: {kind}" for text in texts for kind in re.findall(r"(?m)^- (.+)", text)}
        cases = re.search(r"(\d+) generated", said)
        return {"found": sorted(found), "cases": cases and int(cases[1]), "seconds": round(time.monotonic() - began, 1)}


def report(verified: Results, fuzzed: Results) -> None:
    rows = []
    sets = {name: variants(name) for name in ("right", "tuning", "held_out")} | {"held_out, unseen": unseen()}
    for name, members in sets.items():
        for program in PROGRAMS:
            own = [key for key, variant in members.items() if variant["program"] == program]
            ours = [verified.rows[key]["caught"] for key in own if key in verified.rows]
            usual = set(fuzzed.rows[program]["found"]) if program in fuzzed.rows and name != "right" else set()
            theirs = [bool(set(fuzzed.rows[key]["found"]) - usual) for key in own if key in fuzzed.rows]
            rows.append([name, program, *(f"{sum(each)} of {len(each)}" if each else "" for each in (ours, theirs))])
    print_table(["Set", "Program", "Failed by verify", "Failed by Schemathesis"], rows)
    for key in sorted(variants("hashing").keys() & verified.rows.keys()):
        print("{id}: {summary} {seconds} s, at a load of {load}.".format_map(verified.rows[key]))
    for key, variant in (variants("tuning") | variants("held_out")).items():
        if key in verified.rows and not verified.rows[key]["caught"]:
            print(f"Missed: {key} {variant['bug']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--programs", nargs="+", choices=[*PROGRAMS, SCAFFOLDED], default=[*PROGRAMS, SCAFFOLDED])
    parser.add_argument("--tools", nargs="*", choices=("verify", "schemathesis"), default=("verify", "schemathesis"))
    parser.add_argument("--examples", type=int, default=5, help="Schemathesis's, for each operation")
    parser.add_argument("--out", type=absolute, default="bench/results/mutations", help="the folder of results")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    verified, fuzzed = Results(args.out / "verify.jsonl"), Results(args.out / "schemathesis.jsonl")
    chosen = {key: variant for name in args.sets for key, variant in variants(name).items()}
    chosen = {key: variant for key, variant in chosen.items() if variant["program"] in args.programs}
    if "verify" in args.tools:
        verified.fill(chosen, lambda key: by_verify(chosen[key]))
    if "schemathesis" in args.tools:
        wanted = variants("right") | {key: each for key, each in chosen.items() if "bug" in each}
        services = {key: each for key, each in wanted.items() if "start" in PROGRAMS[each["program"]]}
        fuzzed.fill(services, lambda key: by_schemathesis(services[key], args.examples))
    report(verified, fuzzed)


if __name__ == "__main__":
    main()
