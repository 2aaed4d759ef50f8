"""Reads each brief in briefs.jsonl with `brief --json`, and compares the reading with the right one."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from bench.results import ROOT, Results, Row, model_parser, model_settings, print_table


def misreadings(case: Row, reading: Row) -> Iterator[str]:
    def holders(phrase: str, *fates: str) -> list[Row]:
        return [a for a in reading["asks"] if phrase.lower() in a["text"].lower() and a["fate"] in (fates or a["fate"])]

    for fate in ("wanted", "excluded", "later"):
        yield from (f"{phrase} is not {fate}" for phrase in case.get(fate, []) if not holders(phrase, fate))
    yield from (f"{phrase} is wanted" for phrase in case.get("context", []) if holders(phrase, "wanted"))
    yield from (f"{phrase} is in an ask" for phrase in case.get("absent", []) if holders(phrase))
    for key in ("together", "apart"):
        is_shared = any(all(ask in holders(phrase) for phrase in case.get(key, [])) for ask in reading["asks"])
        if key in case and is_shared != (key == "together"):
            yield f"{case[key]} are not {key}"
    yield from (f"the stack lacks {name}" for name in case.get("stack", []) if name not in reading["stack"])
    yield from (f"the stack has {name}" for name in case.get("not_stack", []) if name in reading["stack"])


def main() -> None:
    args = model_parser(__doc__).parse_args()
    cases = {row["id"]: row for row in map(json.loads, (ROOT / "bench/briefs.jsonl").read_text("utf-8").splitlines())}
    variables = os.environ | model_settings(args) | {"LLM_THINK": "off"}

    def measure(key: str) -> Row:
        case = cases[key]
        source = ["--file", str(ROOT / case["file"])] if "file" in case else ["--", case["brief"]]
        command = [sys.executable, str(ROOT / "main.py"), "brief", "--json", *source]
        reading = json.loads(subprocess.run(command, env=variables, capture_output=True, check=True).stdout)
        return {"misread": [*misreadings(cases[key], reading)], "asks": reading["asks"], "stack": reading["stack"]}

    results = Results(args.out / "briefs.jsonl")
    results.fill(cases, measure)
    wrong = {key: "; ".join(row["misread"]) for key, row in results.rows.items() if row["misread"]}
    print_table(["Brief", "Misread"], wrong.items())
    print(f"Right: {len(cases) - len(wrong)} of {len(cases)}")


if __name__ == "__main__":
    main()
