"""Plans changes-base.md once, and then tries each request on a copy of that run. A judge reads what changed."""

import shutil

from bench.results import ROOT, Results, Row, model_parser, model_settings, planroom, print_table
from planroom.plan.patch import changes
from planroom.runs.record import Record

REQUESTS = {
    "drop everything except FR-002": "Keeps FR-002 and what it needs",
    "remove the email part of FR-001": "Rewords it",
    "drop tags": "Search by title stays",
    "drop the login": "Login goes, banning stays",
    "let people export without login": "Export becomes public",
    "add export to MySQL": "A new feature; SQLite stays",
    "add a Java client library": "The language stays",
    "remove notifications and add dark mode": "Both",
    "drop notifications, search and export": "All three",
    "remove FR-003 to FR-005": "All three go",
    "remove FR-099": "Exit 2: no such item",
    "delete tasks in bulk": "A new feature",
    "If a task is overdue, email its owner": "A new requirement",
    "rename Task to Ticket": "The entity, its operations, routes and tests",
    "make it a CLI instead": "The interface changes",
    "undo": "The previous version",
}
SHOWN = ("A-", "FR-", "CN-", "S-", "E-", "API-", "interface", "language")


def main() -> None:
    args = model_parser(__doc__).parse_args()
    args.runs.mkdir(parents=True, exist_ok=True)
    base, copy = args.runs / "changes-base", args.runs / "changed"

    def run(*arguments: object) -> int:
        variables = model_settings(args) | {"LLM_THINK": "off"}
        return planroom([*map(str, arguments)], args.runs, base.with_suffix(".log"), variables).code

    def measure(request: str) -> Row:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(base, copy)
        if request == "undo":
            run("revise", copy, "--drop", "FR-005")
        before = Record.read(copy)
        code = run("revise", copy, request)
        after = Record.read(copy)
        changed = [vars(each) for each in changes(before.plan, after.plan) if each.item.startswith(SHOWN)]
        share = (after.total().tokens - before.total().tokens) / Record.read(base).total().tokens
        return {"right": REQUESTS[request], "exit": code, "share_of_tokens": round(share, 2), "changes": changed}

    run(*(("resume", base) if base.exists() else ("plan", "--file", ROOT / "bench/changes-base.md", "--out", base)))
    results = Results(args.out / "changes.jsonl")
    results.fill(REQUESTS, measure)
    print_table(
        ["Request", "Right", "Exit", "Share of a plan's tokens", "Changed"],
        (
            [key, row["right"], row["exit"], row["share_of_tokens"], " ".join(c["item"] for c in row["changes"])]
            for key, row in results.rows.items()
        ),
    )


if __name__ == "__main__":
    main()
