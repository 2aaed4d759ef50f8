"""Times what needs no model. Each figure is the median of five."""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pexpect

from bench.results import print_table
from planroom.outputs.html import plan_html
from planroom.outputs.plan_document import plan_markdown
from planroom.plan.checks import check
from tests.support.command import MAIN, wait_until
from tests.support.plans import large_plan
from tests.support.script import Act
from tests.support.server import ScriptedServer


def timed(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def idea_prompt() -> float:
    started = time.monotonic()
    with pexpect.spawn(MAIN[0], MAIN[1:]) as child:
        child.expect_exact("Your project idea:")
        return time.monotonic() - started


def check_and_render(size: int) -> float:
    plan = large_plan(size)
    return timed(lambda: (check(plan), plan_markdown(plan), plan_html(plan)))


def ctrl_c(folder: Path) -> float:
    with ScriptedServer() as server:
        server.always("", Act(delay=60))
        variables = os.environ | {"LLM_BASE_URL": server.url}
        process = subprocess.Popen([*MAIN, "plan", "A timer"], cwd=folder, env=variables, stderr=subprocess.DEVNULL)
        wait_until(lambda: server.calls)
        process.send_signal(signal.SIGINT)
        return timed(process.wait)


def own_time(bullets: int, folder: Path) -> float:
    """Planroom's processor time for a whole plan, which leaves out the scripted model's."""
    brief = folder / "brief.md"
    brief.write_text("\n".join(f"- The crew can order the w{number:x}q parts" for number in range(bullets)), "utf-8")
    with ScriptedServer() as server:
        variables = os.environ | {"LLM_BASE_URL": server.url, "LLM_NUM_CTX": str(server.window)}
        before = os.times().children_user
        subprocess.run([*MAIN, "plan", "--file", brief], cwd=folder, env=variables, capture_output=True, check=True)
        return os.times().children_user - before


def main() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as name:
        measures: list[tuple[str, float, Callable[[], float]]] = [
            ("`--help`", 0.3, lambda: timed(lambda: subprocess.check_output([*MAIN, "--help"]))),
            ("The idea prompt", 0.3, idea_prompt),
            ("Ctrl-C during a silent call", 1, lambda: ctrl_c(Path(name))),
            ("Checking and rendering 500 requirements", 1, lambda: check_and_render(500)),
            ("Checking and rendering 200 tasks", 2, lambda: check_and_render(200)),
        ]
        rows = [
            (what, f"{target:g} s", f"{statistics.median(measure() for _ in range(5)):.2f} s")
            for what, target, measure in measures
        ]
        rows += [(f"A plan of {n:,} bullets, once", "linear", f"{own_time(n, Path(name)):.0f} s") for n in (50, 200)]
    print_table(["What", "Target", "Measured"], rows)


if __name__ == "__main__":
    main()
