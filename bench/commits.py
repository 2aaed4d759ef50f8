"""Plans each real commit from its message, on its parent, and counts the changed source files that the plan names.

With --until-designed a run stops once the Architect has named its changes, which spares a slow model most of its calls.
With --retrieval no model is asked: it counts those that the team is shown, by this checkout and by --against's.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from bench.commit_cases import Commit, add_clones_flag, is_source, read_cases
from bench.results import ROOT, WINDOW, Results, Row, absolute, model_parser, model_settings, planroom, print_table
from planroom.plan.model import Plan
from planroom.runs.events import Called
from planroom.runs.record import Record

# It runs in the checkout that is measured. Release d14bb20 has no map, and sends passages under `--- path, line N`.
_RETRIEVE = """
import json, re, sys
from pathlib import Path
from planroom.context.index import CodeIndex
from planroom.llm.budget import estimate
tree, idea, tokens = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
index = CodeIndex([tree], tree)
if hasattr(index, "survey"):
    text = index.survey(idea, estimate).map(tokens)
    with_code, _, rest = text.partition("More files, by folder:")
    shown = [line for line in with_code.splitlines() if (tree / line[:200]).is_file()]
    folders = (line.split("/: ") for line in rest.strip().splitlines())
    named = [f"{folder}/{name}".removeprefix("./") for folder, names in folders for name in names.split(", ")]
else:
    shown, named = re.findall(r"(?m)^--- (.+), line [0-9]+$", index.excerpts(idea, estimate, 10**6, most=tokens)), []
print(json.dumps({"shown": list(dict.fromkeys(shown)), "named": named}))
"""
# Planroom's command line, which saves the design where it would first write its page, and ends as if it were killed.
_UNTIL_DESIGNED = """
import os, sys
from pathlib import Path
import main
from planroom.roles import turns
saved = Path(sys.argv.pop(1))
def stop(run, plan, say):
    saved.write_text(plan.model_dump_json(), "utf-8")
    os._exit(0)
turns.preview = stop
main.run()
"""
_BUDGETS = (1200, WINDOW // 7)  # of the map, for a model of 8B and for a large one


def share(wanted: Sequence[str], found: Sequence[str]) -> float:
    return len(set(wanted) & set(found)) / len(wanted)


def _run(commit: Commit, tree: Path, args: argparse.Namespace) -> tuple[Record, Plan, Plan]:
    """With its first design and its last plan. A run that was cut off is resumed, so no call is made again."""
    folder, log, design = (args.runs / f"{commit.id}{ending}" for ending in ("", ".log", ".design.json"))
    args.runs.mkdir(parents=True, exist_ok=True)
    new = ["plan", "--out", str(folder), "--context", str(tree), "--", commit.message()]
    arguments = ["resume", str(folder)] if (folder / "events.jsonl").exists() else new
    settings = model_settings(args) | {"LLM_THINK": args.think}
    if not args.until_designed:
        planroom(arguments, args.runs, log, settings)
    elif not design.exists():
        command = [sys.executable, "-c", _UNTIL_DESIGNED, str(design), *arguments]
        variables = os.environ | settings | {"PYTHONPATH": str(ROOT)}
        with log.open("a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            subprocess.run(command, cwd=args.runs, env=variables, check=False, **streams)
    if args.until_designed and design.exists():
        draft = Plan.model_validate_json(design.read_text("utf-8"))
        return Record.read(folder), draft, draft
    if not (folder / "events.jsonl").exists() or (record := Record.read(folder)).status == "incomplete":
        sys.exit(f"{commit.id} was not finished. See {log}, and run this again.")
    first = next((plan for _, _, plan in record.steps() if plan.code_changes), record.plan)
    return record, first, record.plan


def plan(commit: Commit, args: argparse.Namespace) -> Row:
    tree = commit.parent_in(args.trees / commit.id)
    record, first, last = _run(commit, tree, args)
    changed = [each.path for each in last.files if each.change == "changed"]
    changed += [each.path for each in last.code_changes if each.action != "add" or (tree / each.path).is_file()]
    total = record.total()
    return {
        "status": record.status,
        "wanted": commit.sources(),
        "added_by_the_commit": commit.sources("A"),
        "named": sorted({*changed, *(each.path for each in last.files)}),
        "named_at_first": sorted({each.path for each in first.code_changes}),
        "named_sources": sorted({path for path in changed if is_source(path)}),
        "absent": sorted({path for path in changed if not (tree / path).is_file()}),
        "calls": total.calls,
        "largest_prompt": max(each.prompt_tokens for each in record.all(Called)),
        "tokens_written": total.reply_tokens,
        "seconds": round(total.seconds),
    }


def report_plans(rows: Sequence[Row]) -> None:
    def found(row: Row) -> int:
        return len(set(row["wanted"]) & set(row["named"]))

    table = [
        (row["id"], row["status"], f"{found(row)} of {len(row['wanted'])}", len(row["named_sources"]), row["calls"])
        for row in rows
    ]
    print_table(["Commit", "Status", "Changed files that it names", "Source files that it changes", "Calls"], table)
    wanted, named = (sum(len(row[key]) for row in rows) for key in ("wanted", "named_sources"))
    hits, by_commit = sum(map(found, rows)), mean(share(row["wanted"], row["named"]) for row in rows)
    print(f"Named: {hits} of {wanted} ({hits / wanted:.0%}); the mean of the commits is {by_commit:.0%}.")
    at_first = sum(len({*row["wanted"]} & {*row["named_at_first"]}) for row in rows)
    print(f"The Architect's first design names {at_first} of them.")
    print(f"The plans change {named} source files in all.")
    wrong = sum(row["status"] == "approved" and bool(row["absent"]) for row in rows)
    print(f"Approved plans that change a file that does not exist: {wrong}.")


def retrieve(commit: Commit, checkout: Path, trees: Path) -> Row:
    tree, row = commit.parent_in(trees / commit.id), {"wanted": commit.sources()}
    for tokens in _BUDGETS:
        command = [sys.executable, "-c", _RETRIEVE, str(tree), commit.message(), str(tokens)]
        row[str(tokens)] = json.loads(subprocess.check_output(command, cwd=checkout))
    return row


def report_retrieval(results: dict[str, list[Row]]) -> None:
    table = []
    for name, rows in results.items():
        wanted = sum(len(row["wanted"]) for row in rows)
        for tokens in map(str, _BUDGETS):
            shown = sum(len({*row["wanted"]} & {*row[tokens]["shown"]}) for row in rows)
            named = sum(len({*row["wanted"]} & {*row[tokens]["named"]}) for row in rows)
            files = mean(len(row[tokens]["shown"]) for row in rows)
            table.append((name, tokens, f"{shown} of {wanted}", named, f"{files:.1f}"))
    print_table(
        ["Retrieval", "Tokens", "Changed files shown with code", "Only by name", "Files shown with code"], table
    )


def main() -> None:
    parser = model_parser(__doc__)
    parser.set_defaults(out="bench/results/commits", runs="bench/results/commits/runs")
    parser.add_argument("--cases", type=absolute, default="bench/commits.jsonl")
    parser.add_argument("--trees", type=absolute, default="bench/results/trees", help="the folder of the parents")
    parser.add_argument("--one-each", action="store_true", help="only the first commit of each repository")
    parser.add_argument("--only", nargs="+", help="the IDs to plan, such as httpx-1234567")
    parser.add_argument("--until-designed", action="store_true", help="run it again without this to finish the plans")
    parser.add_argument("--think", default="off")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--retrieval", action="store_true")
    parser.add_argument("--against", type=absolute, help="another checkout, whose retrieval is measured too")
    add_clones_flag(parser)
    args = parser.parse_args()
    cases = read_cases(args.cases, args.clones)
    firsts = {commit.repository: key for key, commit in reversed(cases.items())}.values()
    ids = args.only or [key for key in cases if key in firsts or not args.one_each]
    if not args.retrieval:
        plans = Results(args.out / ("designs.jsonl" if args.until_designed else "plans.jsonl"))
        plans.fill(ids, lambda key: plan(cases[key], args), args.jobs)
        return report_plans([plans.rows[key] for key in ids])
    results = {}
    for name, checkout in {"retrieval": ROOT, "retrieval-against": args.against}.items():
        if checkout:
            saved = Results(args.out / f"{name}.jsonl")
            saved.fill(ids, lambda key, checkout=checkout: retrieve(cases[key], checkout, args.trees))
            results[name] = [saved.rows[key] for key in ids]
    return report_retrieval(results)


if __name__ == "__main__":
    main()
