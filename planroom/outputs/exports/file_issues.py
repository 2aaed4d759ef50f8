"""Files the issues in issues.jsonl, which lies beside this script. Run it inside your repository, with `gh` set up.

Run it again after each export: an issue that is there already is updated, and keeps its state and its ticked boxes.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Issue = dict[str, Any]
ISSUES = "repos/{owner}/{repo}/issues"
PAGE_SIZE = 100
PAUSE_SECONDS = 1  # GitHub limits how fast issues may be written
OUR_LABELS = ("mvp", "after-mvp")
STAMP = re.compile(r"^<!-- planroom (?P<task>\w+ [\w-]+) (?P<digest>\w+) -->", re.MULTILINE)
BOX = re.compile(r"^[-*+] \[(?P<mark>.)\] (?P<id>[\w-]+):", re.MULTILINE)


def github(method: str, path: str, body: Issue | None = None) -> Any:
    command = ["gh", "api", path, "--method", method, *(["--input", "-"] if body else [])]
    try:
        done = subprocess.run(command, input=json.dumps(body).encode(), stdout=subprocess.PIPE, check=False)
    except FileNotFoundError:
        sys.exit("GitHub's command line, gh, is not installed. Install it, and run `gh auth login`.")
    if done.returncode:
        sys.exit("gh failed, as it says above. Mend that and run this again; no issue is filed twice.")
    return json.loads(done.stdout)


def filed_issues() -> list[Issue]:
    """Open and closed, the oldest first."""
    found: list[Issue] = []
    page = 1
    while True:
        batch = github("GET", f"{ISSUES}?state=all&direction=asc&per_page={PAGE_SIZE}&page={page}")
        found += [issue for issue in batch if "pull_request" not in issue]
        if len(batch) < PAGE_SIZE:
            return found
        page += 1


def stamp(issue: Issue, part: str) -> str | None:
    found = STAMP.search(issue["body"] or "")
    return found[part] if found else None


def counterpart(issue: Issue, filed: list[Issue]) -> Issue | None:
    """The issue for the same task of the same plan. One with no stamp is known by its title."""
    by_stamp = [each for each in filed if stamp(each, "task") and stamp(each, "task") == stamp(issue, "task")]
    by_title = [each for each in filed if not stamp(each, "task") and each["title"] == issue["title"]]
    return next(iter(by_stamp + by_title), None)


def changes(issue: Issue, old: Issue) -> Issue:
    marks = {box["id"]: box["mark"] for box in BOX.finditer(old["body"] or "")}
    body = BOX.sub(lambda box: f"- [{marks.get(box['id'], ' ')}] {box['id']}:", issue["body"])
    labels = [label["name"] for label in old["labels"] if label["name"] not in OUR_LABELS]
    return {"title": issue["title"], "body": body, "labels": labels + issue["labels"]}


def main() -> None:
    source = Path(__file__).with_name("issues.jsonl")
    try:
        issues = [json.loads(line) for line in source.read_bytes().splitlines() if line.strip()]
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot read {source}: {error}. Export the plan again.")
    filed = filed_issues()
    for issue in issues:
        old = counterpart(issue, filed)
        if old and stamp(old, "digest") == stamp(issue, "digest"):
            print("unchanged", old["html_url"])
            continue
        if old:
            print("updated", github("PATCH", f"{ISSUES}/{old['number']}", changes(issue, old))["html_url"])
        else:
            print("created", github("POST", ISSUES, issue)["html_url"])
        time.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    main()
