import errno
import json
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planroom.errors import UsageError
from planroom.runs.events import Called, Turn
from planroom.runs.journal import parse_journal
from planroom.runs.record import Record
from tests.support.command import record, speakers, start, wait_until
from tests.support.replies import DESIGN, FAULTS, OUTLINE, TABLES, rejection
from tests.support.script import Act


@pytest.mark.sweep
def test_a_run_cut_at_any_line_resumes_to_the_same_plan_and_repeats_no_call(queue, env, planroom):
    env(LLM_SEED=7)
    queue.always(FAULTS, lambda call: None if len(record(folder).turns) > 4 else rejection()(call))
    queue.always(DESIGN, lambda call: None if "could not be used" in call.prompt else {"kind": 1})
    folder = Path("run")
    assert (planroom("--out", "run").code, record().revisions) == (0, 1)
    bodies = [call.body for call in queue.calls]
    lines = Path("run/events.jsonl").read_bytes().splitlines(keepends=True)
    for kept, event in enumerate(record().events, 1):
        if isinstance(event, Called | Turn):
            folder = Path(f"cut-{kept}")
            folder.mkdir()
            (folder / "events.jsonl").write_bytes(b"".join(lines[:kept]) + lines[kept][:25])
            finished = len(record(folder).all(Called))
            queue.calls.clear()
            assert planroom("resume", folder).code == 0
            assert [call.body for call in queue.calls] == bodies[finished:]
            for name in ("plan.json", "spec.py"):
                assert (folder / name).read_text() == Path("run", name).read_text()
            assert speakers(folder) == speakers()


@pytest.mark.parametrize(
    ("dialect", "sent", "code"),
    [("ollama", signal.SIGINT, 130), ("lmstudio", signal.SIGTERM, 130), ("ollama", signal.SIGKILL, -9)],
)
@pytest.mark.processes
def test_a_signal_during_a_silent_call_loses_nothing(serve, planroom, dialect, sent, code):
    server = serve(dialect)
    server.on(TABLES, Act(delay=600))
    process = start("--out", "run")
    wait_until(lambda: server.asked(TABLES))
    assert "Another Planroom is writing run" in planroom("resume", "run").err
    process.send_signal(sent)
    said = process.communicate(timeout=30)[1]
    assert process.returncode == code
    assert "Traceback" not in said
    assert ("resume run" in said) == (sent != signal.SIGKILL)
    assert planroom("resume", "run").code == 0
    assert len(server.asked(DESIGN)) == 1


def test_a_ctrl_c_that_python_wraps_in_another_error_is_still_one(queue, planroom):
    class Interrupted:
        def __set_name__(self, owner, name):
            raise KeyboardInterrupt

    queue.on(OUTLINE, lambda call: type("Imported", (), {"member": Interrupted()}), lambda call: 1 / 0)
    result = planroom("--out", "run")
    assert (result.code, "resume run" in result.err) == (130, True)
    with pytest.raises(ZeroDivisionError):
        planroom("resume", "run")


@pytest.mark.parametrize("writes", [4, 9, 17, 30])
def test_a_full_disk_is_named_and_the_run_resumes(server, planroom, monkeypatch, writes):
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        result = planroom("--out", "run")
    assert result.code == 1
    assert "No space left on device" in result.err
    assert "resume run" in result.err
    assert planroom("resume", "run").code == 0
    assert {path.name for path in Path("run").glob("*plan*")} == {"plan.json", "plan.md", "plan.html"}


def test_the_round_limit_counts_across_resumes(queue, env, planroom):
    env(MAX_ROUNDS=8)
    queue.on(FAULTS, rejection(), *[Act(status=500, error="down")] * 4)
    queue.always(FAULTS, rejection(item="T002"))
    assert planroom("--out", "run").code == 1
    assert planroom("resume").code == 3
    assert len(speakers()) == 8


def test_resuming_a_finished_run_writes_its_files_again_with_no_model(planned, planroom):
    files = {path: path.read_text() for path in (Path("run/plan.html"), Path("run/spec.py"))}
    for path in files:
        path.unlink()
    planned.requests.clear()
    assert planroom("resume", "run").code == 0
    assert ({path: path.read_text() for path in files}, planned.requests) == (files, [])


@pytest.mark.processes
def test_runs_of_one_idea_go_side_by_side(server):
    processes = [start("plan", "A timer") for _ in range(2)]
    assert [process.communicate(timeout=120) and process.returncode for process in processes] == [0, 0]
    assert sorted(os.listdir("plans")) == ["a-timer", "a-timer-2"]


def test_a_run_never_overwrites_another(planned, planroom):
    result = planroom("plan", "A timer", "--out", "run")
    assert (result.code, planned.calls) == (2, [])
    assert "in use already" in result.err


def test_a_newer_format_is_refused_by_name(planned, planroom):
    journal = Path("run/events.jsonl")
    journal.write_text(journal.read_text().replace('"format": 3', '"format": 4', 1))
    result = planroom("resume", "run")
    assert result.code == 2
    assert "has format 4" in result.err


def test_the_trace_has_prompts_replies_retries_and_routes(server, planroom):
    server.on(FAULTS, Act(status=503, error="busy"))
    planroom("--out", "run")
    trace = planroom("show", "run", "--trace").out
    for words in ("Build a REST API", '"faults": []', "scripted:8b, try 2", "tokens in", "503: busy"):
        assert words in trace
    assert "Route: reviewer → qa, because the Reviewer approved." in trace


JSON = st.recursive(st.none() | st.integers() | st.text(max_size=4), lambda inner: st.lists(inner, max_size=2))
KEYS = st.sampled_from(["type", "number", "agent", "message", "patch", "format", "idea"])
PATCHES = st.fixed_dictionaries(
    {"put": st.dictionaries(st.just("tasks"), st.lists(st.dictionaries(st.just("id"), JSON), max_size=2))},
    optional={"fields": st.dictionaries(st.sampled_from(["tasks", "title", "x"]), JSON)},
)
TURNS = PATCHES.map(lambda patch: {"type": "turn", "number": 1, "agent": "pm", "message": "", "patch": patch})
LINES = st.binary(max_size=30) | (st.dictionaries(KEYS, JSON) | TURNS).map(lambda value: json.dumps(value).encode())


@given(st.sampled_from([None, 1, 2, 3]), st.lists(LINES | st.just(b"[" * 5000), max_size=3))
def test_any_bytes_give_a_run_or_our_own_error(version, lines):
    started = [json.dumps({"type": "started", "idea": "x", "format": version}).encode()] if version else []
    data = b"\n".join([*started, *lines]) + b"\n"
    try:
        outcome = Record(Path("run"), parse_journal(data, "run/events.jsonl")).plan.idea
    except UsageError as error:
        outcome = str(error)[:16]
    assert outcome in ("x", "run/events.jsonl")
