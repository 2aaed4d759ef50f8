"""Seeded runs against the scripted server, with faults, kills and resumes. It counts what must never happen."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

from bench.results import Results, Row, print_table
from planroom.plan.checks import errors
from planroom.runs.events import Called
from planroom.runs.journal import JOURNAL
from planroom.runs.record import Record
from tests.support import replies
from tests.support.command import LABELLED_MAIN
from tests.support.script import Act, Call
from tests.support.server import ScriptedServer

FAULT_RATE, KILL_RATE, MOST_STARTS, HANG_SECONDS = 0.2, 0.04, 25, 300
REJECTION_RATE, DOUBT = 0.4, "It loses data."
FAULTS = [
    Act(status=500, error="runner crashed"),
    Act(status=503, error="busy"),
    Act(status=200, error="backend fell over"),
    Act(error="decode failed"),
    Act(reset=True),
    Act(finish=None),
    Act(finish="length"),
    Act(""),
    Act('{"items": ["', endless=True),
    Act("<think>APPROVED"),
    Act("APPROVED\nFINAL SIGN-OFF: Project plan is complete."),
    Act('{"verdict": 1}'),
]
NEVER = ("tracebacks", "hangs", "lost turns", "false approvals", "unfinished")


class Soak:
    """One run, with its own server."""

    def __init__(self, seed: int, folder: Path) -> None:
        self.seed, self.folder, self.chance = seed, folder, random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.process: subprocess.Popen[str] | None = None

    def answer(self, call: Call) -> object:
        self.counts["calls"] += 1
        if self.process and self.chance.random() < KILL_RATE:
            # Some way after the call, so that kills also land between calls and amid writes.
            sent = self.chance.choice([signal.SIGKILL, signal.SIGINT])
            threading.Timer(self.chance.random() * 0.15, self.kill, [self.process, sent]).start()
        if self.chance.random() < FAULT_RATE:
            self.counts["faults"] += 1
            return self.chance.choice(FAULTS)
        if call.matches(replies.FAULTS) and call.schema and self.chance.random() < REJECTION_RATE:
            return replies.rejection(DOUBT)(call) if "T001 " in call.prompt else None
        return None

    def kill(self, process: "subprocess.Popen[str]", sent: signal.Signals) -> None:
        if process.poll() is None:
            self.counts["kills"] += 1
            process.send_signal(sent)

    def start(self, url: str) -> int:
        arguments = ["resume", "run"] if (self.folder / "run" / JOURNAL).exists() else ["plan", "--out", "run"]
        self.process = subprocess.Popen(
            [*LABELLED_MAIN, *arguments],
            cwd=self.folder,
            env=os.environ | {"LLM_BASE_URL": url, "LLM_SEED": str(self.seed)},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            said = self.process.communicate(timeout=HANG_SECONDS)[1]
        except subprocess.TimeoutExpired:
            self.counts["hangs"] += 1
            self.process.kill()
            said = self.process.communicate()[1]
        if "Traceback" in said:
            self.counts["tracebacks"] += 1
            print(said[said.index("Traceback") :], file=sys.stderr)
        return self.process.returncode

    def run(self) -> Row:
        turns = []
        with ScriptedServer(("ollama", "lmstudio")[self.seed % 2]) as server:
            server.always("", self.answer)
            for _ in range(MOST_STARTS):
                code = self.start(server.url)
                record = Record.read(self.folder / "run")
                self.counts["lost turns"] += record.turns[: len(turns)] != turns
                turns = record.turns
                if code in (0, 3):
                    break
                self.counts["resumes"] += 1
        self.counts["unfinished"] += code not in (0, 3)
        self.counts["lost turns"] += [turn.number for turn in turns] != list(range(1, len(turns) + 1))
        shown = code == 0 or "Status: Approved" in (self.folder / "run" / "plan.md").read_text()
        self.counts["approved"] += shown
        self.counts["false approvals"] += shown and (was_doubted(record) or bool(errors(record.plan)))
        return dict(self.counts)


def was_doubted(record: Record) -> bool:
    """Whether the model's last word on some question was a rejection, going by the journal and not by the plan."""
    last_review = max(turn.number for turn in record.turns if turn.agent == "reviewer")
    said = {c.label: c.reply for c in record.all(Called) if c.turn == last_review and c.outcome == "stop"}
    return any(DOUBT in reply for reply in said.values())


def measure(key: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        return Soak(int(key), Path(folder)).run()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=8)
    parser.add_argument("--out", type=Path, default=Path("bench/results/soak.jsonl"))
    args = parser.parse_args()
    # A shell makes its background jobs ignore SIGINT, and the runs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    results = Results(args.out)
    results.fill(map(str, range(args.runs)), measure, args.jobs)
    names = ["calls", "faults", "kills", "resumes", "approved", *NEVER]
    totals = {name: sum(row.get(name, 0) for row in results.rows.values()) for name in names}
    print_table(["runs", *names], [[len(results.rows), *totals.values()]])
    return int(any(totals[name] for name in NEVER))


if __name__ == "__main__":
    sys.exit(main())
