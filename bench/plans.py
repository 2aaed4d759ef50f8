"""Plans a set of ideas with Planroom, and the first few also with a plain GroupChat."""

import argparse
import shutil
from itertools import pairwise
from pathlib import Path

from bench import ideas
from bench.results import WINDOW, Results, Row, model_settings, planroom, print_table
from planroom.plan.checks.coverage import empty_sections
from planroom.runs.events import Called
from planroom.runs.record import Record


def measure(idea: ideas.Idea, args: argparse.Namespace, jobs: int) -> Row:
    folder = args.out / "runs" / idea.id
    shutil.rmtree(folder, ignore_errors=True)  # half a run would spoil the timing
    variables = model_settings(args.url, args.model)
    done = planroom(["plan", "--out", str(folder), "--", idea.brief], args.out, args.out / f"{idea.id}.log", variables)
    return {"exit": done.code, "seconds": done.seconds, "peak_mb": done.peak_mb, "jobs": jobs}


def _same_start(one: str, other: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def fresh_text(record: Record) -> float:
    """Prompt text outside the previous call's prefix, as a multiple of the longest prompt."""
    prompts = ["\n".join(message["content"] for message in call.prompt) for call in record.all(Called)]
    fresh = sum(len(now) - _same_start(before, now) for before, now in pairwise(["", *prompts]))
    return fresh / max(map(len, prompts))


def describe(idea: ideas.Idea, row: Row, record: Record) -> Row:
    from bench import judge

    plan, total = record.plan, record.total()
    functional = plan.functional()
    nearest = (
        judge.similarities([t.gist() for t in plan.tests], [r.text for r in functional]).argmax(axis=1)
        if plan.tests
        else []
    )
    on_target = sum(functional[n].id in test.requirements for test, n in zip(plan.tests, nearest, strict=True))
    found = judge.covered(idea.stories, [requirement.text for requirement in plan.requirements])
    return {
        "Idea": idea.id,
        "Status": plan.status,
        "Empty sections": ", ".join(empty_sections(plan)) or "none",
        "Revisions": record.revisions,
        "Stories covered": f"{found}/{len(idea.stories)} {'given' if idea.stories_given else 'withheld'}",
        "Tests on target": f"{on_target}/{len(plan.tests)}",
        "Fresh text": f"{fresh_text(record):.1f}×",
        "Tokens in": total.prompt_tokens,
        "Tokens out": total.reply_tokens,
        "Seconds": f"{row['seconds']:.0f}" + ("" if row["jobs"] == 1 else f" ({row['jobs']} at once)"),
        "Outside the model": f"{row['seconds'] - total.seconds:.1f} s",
        "Peak MB": row["peak_mb"],
    }


def report(chosen: list[ideas.Idea], ours: Results, plain: Results, out: Path) -> None:
    rows = {i.id: describe(i, ours.rows[i.id], Record.read(out / "runs" / i.id)) for i in chosen if i.id in ours.rows}
    if rows:
        print_table(list(next(iter(rows.values()))), (row.values() for row in rows.values()))
    pairs = [(rows[key], ours.rows[key], plain.rows[key]) for key in rows if key in plain.rows]
    print_table(
        ["Idea", "Plain: last speaker", "Plain: seconds", "Plain: tokens in", "Plain: tokens out"],
        (
            [
                p["id"],
                p["messages"][-1]["name"] + (f" ({p['stopped']})" if p["stopped"] else ""),
                p["seconds"],
                p["prompt_tokens"],
                p["reply_tokens"],
            ]
            for _, _, p in pairs
        ),
    )
    if pairs:
        time_share = sum(raw["seconds"] for _, raw, _ in pairs) / sum(p["seconds"] for _, _, p in pairs)
        token_share = sum(r["Tokens in"] + r["Tokens out"] for r, _, _ in pairs) / sum(
            p["prompt_tokens"] + p["reply_tokens"] for _, _, p in pairs
        )
        print(f"Against the plain GroupChat: {time_share:.2f} of the time, {token_share:.2f} of the tokens.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ideas", type=Path, default=ideas.OWN_IDEAS, help="JSON lines with id, title, idea and stories"
    )
    parser.add_argument("--count", type=int, default=8)
    parser.add_argument("--paired", type=int, default=3, help="how many also go to the plain GroupChat")
    parser.add_argument(
        "--jobs", type=int, default=1, help="unpaired ideas planned at once; paired ones always run alone"
    )
    parser.add_argument("--url", default="http://localhost:11434", help="an Ollama, or a URL that ends in /v1")
    parser.add_argument("--model", default="smollm2-1.7b-instruct")
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), default="bench/results/plans")
    args = parser.parse_args()
    chosen = ideas.choose(args.ideas, args.count)
    by_id = {idea.id: idea for idea in chosen}
    paired = list(by_id)[: args.paired]
    ours, plain = Results(args.out / "planroom.jsonl"), Results(args.out / "plain.jsonl")
    ours.fill(paired, lambda key: measure(by_id[key], args, 1))
    ours.fill(by_id, lambda key: measure(by_id[key], args, args.jobs), args.jobs)

    def measure_plain(key: str) -> Row:
        from bench import plain_groupchat

        return plain_groupchat.run(by_id[key].brief, args.model, args.url, WINDOW)

    plain.fill(paired, measure_plain)
    report(chosen, ours, plain, args.out)


if __name__ == "__main__":
    main()
