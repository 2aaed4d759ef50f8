"""Plans each idea with Planroom, and with one plain prompt to the same model. A judge then reads both."""

import argparse
import json
import shutil

from bench import one_prompt
from bench.results import Results, Row, absolute, model_parser, model_settings, planroom, print_table
from planroom.runs.events import Called
from planroom.runs.record import Record


def measure(idea: Row, args: argparse.Namespace) -> Row:
    folder = args.runs / idea["id"]
    shutil.rmtree(folder, ignore_errors=True)  # half a run would spoil the timing
    args.runs.mkdir(parents=True, exist_ok=True)
    variables = model_settings(args) | {"LLM_THINK": args.think}
    arguments = ["plan", "--out", str(folder), "--", idea["idea"]]
    done = planroom(arguments, args.runs, folder.with_suffix(".log"), variables)
    record = Record.read(folder)
    total = record.total()
    designed = [each.at for each in record.all(Called) if each.label == "flows"]
    return {
        "status": record.status,
        "spec_errors": sum(each.severity == "error" for each in record.plan.compilation.findings),
        "seconds": done.seconds,
        "seconds_to_design": round(designed[0] - record.start.at) if designed else None,
        "seconds_outside_model": round(done.seconds - total.seconds, 1),
        "peak_mb": done.peak_mb,
        "calls": total.calls,
        "tokens_written": total.reply_tokens,
        "plan": (folder / "plan.md").read_text("utf-8"),
    }


def report(ours: Results, plain: Results) -> None:
    columns = [
        "id",
        "status",
        "calls",
        "tokens_written",
        "seconds",
        "seconds_to_design",
        "seconds_outside_model",
        "peak_mb",
    ]
    rows = [
        [
            *(row[name] for name in columns),
            *(plain.rows.get(key, {}).get(name) for name in ("tokens_written", "seconds")),
        ]
        for key, row in ours.rows.items()
    ]
    print_table([*columns, "one prompt: tokens_written", "one prompt: seconds"], rows)
    if paired := ours.rows.keys() & plain.rows.keys():
        for name in ("tokens_written", "seconds"):
            ratio = sum(ours.rows[key][name] for key in paired) / sum(plain.rows[key][name] for key in paired)
            print(f"{name}, over {len(paired)} ideas: {ratio:.2f} times one prompt's")


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("--ideas", type=absolute, default="bench/ideas.jsonl", help="JSON lines with id and idea")
    parser.add_argument("--only", nargs="+", help="the IDs to plan")
    parser.add_argument("--alone", action="store_true", help="leave out the plain prompt")
    parser.add_argument("--think", default="off")
    parser.add_argument("--jobs", type=int, default=1, help="ideas at once; more than one spoils the timings")
    args = parser.parse_args()
    ideas = {row["id"]: row for row in map(json.loads, args.ideas.read_text("utf-8").splitlines())}
    ours, plain = Results(args.out / "planroom.jsonl"), Results(args.out / "one-prompt.jsonl")
    ours.fill(args.only or ideas, lambda key: measure(ideas[key], args), args.jobs)
    if not args.alone:
        plain.fill(args.only or ideas, lambda key: one_prompt.plan(ideas[key]["idea"], args.url, args.model), args.jobs)
    report(ours, plain)


if __name__ == "__main__":
    main()
