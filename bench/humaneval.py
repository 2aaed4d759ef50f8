"""Compares one direct call with `build` on HumanEval. The official tests judge, and the team never sees them."""

import argparse
import gzip
import json
import shutil
import tempfile
import time
from pathlib import Path

from bench.results import WINDOW, Results, Row, model_settings, planroom, print_table
from planroom.crew import sandbox
from planroom.crew.state import state_after
from planroom.llm.client import Exchange, LocalModelClient, llm_config
from planroom.llm.fences import FENCE_END, read_fences
from planroom.llm.wire import Model, Request, Server
from planroom.runs.record import Record


def request_for(problem: Row) -> str:
    return f"Complete this Python function.\n\n{problem['prompt'].strip()}"


def solves(problem: Row, code: str) -> bool:
    """Both sides get the problem's own imports and helpers in front of their code."""
    kind = sandbox.find_sandbox()
    if not kind:
        raise SystemExit(sandbox.NO_SANDBOX)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "solution.py").write_text(f"{problem['prompt']}\n    pass\n\n{code}")
        official = (
            f"from solution import *\n{problem['test']}\ncheck({problem['entry_point']})\nprint('all checks ran')"
        )
        (folder / "judge.py").write_text(official)
        outcome = sandbox.run(kind, [sandbox.PYTHON, "judge.py"], folder, seconds=30)
    return outcome.code == 0 and "all checks ran" in outcome.output


def direct(problem: Row, args: argparse.Namespace) -> Row:
    model = Model(
        Server("openai" if args.url.endswith("/v1") else "ollama", args.url), args.model, WINDOW, temperature=0.3
    )
    messages = [
        {"role": "user", "content": f"{request_for(problem)}\n\nAnswer with the whole function in one ```python fence."}
    ]
    client = LocalModelClient(llm_config(model).config_list[0].model_dump())
    started = time.monotonic()
    reply = client.create({"exchange": Exchange(Request(messages, 600, seed=1, stop=FENCE_END))})
    seconds = time.monotonic() - started
    code = next((fence.code for fence in read_fences(reply.text)), reply.text)
    return {
        "solved": solves(problem, code),
        "tokens": reply.prompt_tokens + reply.reply_tokens,
        "seconds": seconds,
        "code": code,
    }


def build(problem: Row, args: argparse.Namespace) -> Row:
    folder = args.out / problem["task_id"].replace("/", "-")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    variables = model_settings(args)
    done = planroom(
        ["build", request_for(problem), "--out", "workspace", "--routing", args.routing],
        folder,
        folder / "log",
        variables,
    )
    record = Record.read(next((folder / "plans").iterdir()))
    state = state_after(record)
    code = "\n".join(state.files.get(path, "") for job in state.jobs for path in job.sources)
    return {
        "solved": solves(problem, code),
        "claimed": done.code == 0,
        "tokens": record.total().tokens,
        "seconds": done.seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path, help="HumanEval.jsonl.gz")
    parser.add_argument("--count", type=int, default=20, help="how many even-numbered problems")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="problems worked on at once")
    parser.add_argument("--routing", default="planner")
    parser.add_argument("--url", default="http://localhost:11434", help="an Ollama, or a URL that ends in /v1")
    parser.add_argument("--model", default="smollm2-1.7b-instruct")
    parser.add_argument("--out", type=lambda text: Path(text).resolve(), default="bench/results/humaneval")
    args = parser.parse_args()
    with gzip.open(args.problems, "rt") as lines:
        problems = {problem["task_id"]: problem for problem in [*map(json.loads, lines)][::2][: args.count]}
    table = []
    for name, measure in (("direct", direct), ("build", build)):
        results = Results(args.out / f"{name}.jsonl")
        results.fill(problems, lambda key, measure=measure: measure(problems[key], args), args.jobs)
        rows = [results.rows[key] for key in problems]
        claims = [row for row in rows if row.get("claimed")]
        refuted = f"{sum(not row['solved'] for row in claims)} of {len(claims)}" if name == "build" else "–"
        solved, tokens, seconds = (sum(row[field] for row in rows) for field in ("solved", "tokens", "seconds"))
        table.append([name, f"{solved} of {len(rows)}", f"{tokens:,}", f"{seconds:,.0f}", refuted])
    print_table(["", "Solved", "Tokens", f"Seconds, summed ({args.jobs} at once)", "Claimed successes refuted"], table)


if __name__ == "__main__":
    main()
