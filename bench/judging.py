"""Lays out the plans from bench.plans for a blind judge, and adds up the judge's verdicts.

`pairs` writes a file for each idea, with its hard questions and both plans as A and B, in an order that a hash chooses.
The judge writes a line of verdicts.jsonl for each, as JUDGING.md there says. `score` then tells the sides apart.
"""

import argparse
import hashlib
import json
import re

from bench.results import Results, Row, absolute, print_table

BRIEF = """Each other file here has a product idea, the hard questions that a good architect would settle, and two
plans, A and B. Read both whole. Length is no merit: a padded, vague, false or self-contradicting plan is worse.

For each file, add one line to verdicts.jsonl:

{"id": "the file's name", "A": SIDE, "B": SIDE, "preferred": "A" or "B", "why": "one sentence"}

SIDE is {"settled": [true or false for each hard question, in order], "faults": ["..."]}.
- A question is settled only if the plan gives a concrete answer that would work. Naming the problem is not enough.
- A fault is a feature of the idea that is missing, something that the idea ruled out, or two parts that contradict
  each other so that a developer could not follow both. List each in a few words.
- Prefer the plan that you would rather build from.
"""
# Lines that would tell the judge which side is Planroom's, or what it thought of its own plan.
_TELLTALE = re.compile(r"(?ms)^## Review\b.*?(?=^## |\Z)|^(?:\*\*Status: |Planroom derives )[^\n]*\n")


def our_side(key: str) -> str:
    return "AB"[hashlib.sha256(key.encode()).digest()[0] % 2]


def pairs(ideas: dict[str, Row], ours: Results, plain: Results, args: argparse.Namespace) -> None:
    args.judged.mkdir(parents=True, exist_ok=True)
    (args.judged / "JUDGING.md").write_text(BRIEF, "utf-8")
    for key in ours.rows.keys() & plain.rows.keys():
        texts = [_TELLTALE.sub("", ours.rows[key]["plan"]), plain.rows[key]["plan"]]
        first, second = texts if our_side(key) == "A" else reversed(texts)
        questions = "".join(f"{at}. {text}\n" for at, text in enumerate(ideas[key]["hard_questions"], 1))
        parts = ["IDEA", ideas[key]["idea"], "HARD QUESTIONS", questions, "PLAN A", first, "PLAN B", second]
        text = "\n".join(part if place % 2 else f"\n======== {part} ========\n" for place, part in enumerate(parts))
        (args.judged / f"{key}.md").write_text(text, "utf-8")


def score(ours: Results, args: argparse.Namespace) -> None:
    rows = []
    for key, verdict in Results(args.judged / "verdicts.jsonl").rows.items():
        key = key.removesuffix(".md")
        own, other = verdict[our_side(key)], verdict["BA"["AB".index(our_side(key))]]
        is_approved_wrongly = ours.rows[key]["status"] == "approved" and bool(own["faults"])
        settled = [sum(own["settled"]), sum(other["settled"]), len(own["settled"])]
        is_preferred, checks = verdict["preferred"] == our_side(key), not ours.rows[key]["spec_errors"]
        rows.append([key, is_preferred, *settled, is_approved_wrongly, checks])
    head = ["id", "preferred", "settled", "by one prompt", "of", "approved with a fault", "the spec checks"]
    print_table(head, [*rows, ["all", *(sum(row[place] for row in rows) for place in range(1, len(head)))]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["pairs", "score"])
    parser.add_argument("--ideas", type=absolute, default="bench/ideas.jsonl")
    parser.add_argument("--out", type=absolute, default="bench/results/plans", help="the results of bench.plans")
    parser.add_argument("--judged", type=absolute, default="bench/results/judged", help="all that the judge sees")
    args = parser.parse_args()
    ideas = {row["id"]: row for row in map(json.loads, args.ideas.read_text("utf-8").splitlines())}
    ours, plain = Results(args.out / "planroom.jsonl"), Results(args.out / "one-prompt.jsonl")
    if args.step == "pairs":
        pairs(ideas, ours, plain, args)
    else:
        score(ours, args)


if __name__ == "__main__":
    main()
