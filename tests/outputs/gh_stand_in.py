"""Answers `gh api` for a repository's issues, which it keeps in github.json in the current folder."""

import json
import sys
from pathlib import Path
from urllib.parse import parse_qsl

STORE = Path("github.json")
command, path, flag, method, *rest = sys.argv[1:]
route, _, query = path.removeprefix("repos/{owner}/{repo}/").partition("?")
assert (command, flag, rest) == ("api", "--method", [] if method == "GET" else ["--input", "-"])
issues = json.loads(STORE.read_text())
if method == "GET":
    options = dict(parse_qsl(query))
    found = [issue for issue in issues if options.get("state", "open") in ("all", issue["state"])]
    size, page = int(options.get("per_page", 30)), int(options.get("page", 1))
    print(json.dumps(found[:: 1 if options.get("direction") == "asc" else -1][size * (page - 1) : size * page]))
else:
    if method == "POST":
        issues.append({"number": len(issues) + 1, "state": "open", "html_url": f"issues/{len(issues) + 1}"})
    issue = issues[-1 if method == "POST" else int(route.removeprefix("issues/")) - 1]
    sent = json.load(sys.stdin)
    issue |= sent | {"labels": [{"name": name} for name in sent["labels"]]}
    STORE.write_text(json.dumps(issues))
    print(json.dumps(issue))
