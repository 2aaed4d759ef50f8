"""The prompts and the live view: in a real pseudo-terminal, or in process where only the answers matter."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pexpect
import pytest

from planroom.outputs.transcript import duration
from planroom.runs.events import Called
from planroom.ui.keyboard import DEFAULT_IDEA
from planroom.ui.terminal import Terminal, readable
from tests.support.command import LABELLED_MAIN, record, speakers
from tests.support.plans import HOSTILE
from tests.support.replies import DESIGN, EDITS, FATES, FAULTS, REQUIREMENTS, about_each, edits, said, wish
from tests.support.script import Act

pytestmark = pytest.mark.processes

ACCEPT = "Press Enter to accept"


@pytest.fixture
def terminal(env):
    env(TERM="xterm-256color")
    children = []

    def spawn(*arguments):
        children.append(
            pexpect.spawn(
                LABELLED_MAIN[0], [LABELLED_MAIN[1], *arguments], encoding="utf-8", timeout=30, dimensions=(40, 140)
            )
        )
        children[-1].delaybeforesend = None
        return children[-1]

    yield spawn
    for child in children:
        child.close(force=True)


def converse(child, *steps):
    """Answers each prompt in turn, and returns the exit code."""
    for prompt, answer in steps:
        child.expect_exact(prompt)
        child.sendline(answer)
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


@pytest.fixture
def dialogue(planroom, monkeypatch, pages_at_the_end):
    """Runs a command in process. Each step is words that the next question must hold, and the answer to it."""

    def run(arguments, *steps):
        waiting = list(steps)

        def read_answer(question):
            words, answer = waiting.pop(0)
            assert words in question
            return answer

        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
        monkeypatch.setattr("planroom.ui.terminal.read_answer", read_answer)
        result = planroom(*arguments)
        assert waiting == []
        return result

    return run


def test_enter_takes_the_default_idea_and_the_view_is_live_and_readable(server, terminal):
    server.on(FATES, Act(delay=1))
    server.on(DESIGN, Act(drip=0.03))
    server.on(FAULTS, lambda call: Act(f"<think>{'weighing it. ' * 25}</think>{call.answer()}", drip=0.04))
    child = terminal("--out", "run")
    assert converse(child, ("Your project idea:", "")) == 0
    assert record().plan.idea == DEFAULT_IDEA
    for words in ("loading scripted:8b", "writing, ", "tokens/s", "thinking, ", "weighing it", "Approved."):
        assert words in child.before
    assert '{"' not in child.before
    assert "## Tech Stack" not in child.before


def test_a_paste_of_several_lines_is_taken_whole(server, terminal):
    child = terminal("--out", "run")
    child.expect_exact("Your project idea:")
    child.send("A shelf app\n\n- User can add a book to it\n- User can lend a book out")
    assert converse(child) == 0
    assert record().plan.idea == "A shelf app\n\n- User can add a book to it\n- User can lend a book out"


def test_no_color_is_plain(server, env, terminal):
    env(NO_COLOR=1)
    child = terminal("plan", "A timer")
    assert converse(child) == 0
    assert "\x1b" not in child.before


def test_escapes_and_markup_from_a_model_never_reach_the_terminal(server, terminal):
    server.on(DESIGN, said(approach=f"[blink]{HOSTILE}"))
    child = terminal("plan", "A timer")
    assert converse(child) == 0
    assert "[blink]<script>alert(1)</script>" in child.before
    assert not re.search("\x1b\\]0|\x07", child.before)


def test_ctrl_c_at_the_prompt_and_during_a_call(server, terminal):
    server.always("", Act(delay=600))
    for arguments, shown in (((), "Your project idea:"), (("plan", "A timer"), "reading the prompt")):
        child = terminal(*arguments)
        child.expect_exact(shown)
        child.sendintr()
        assert converse(child) == 130, child.before
        assert "Traceback" not in child.before


def test_interactive_answers_and_comments_bind_the_team(server, dialogue, terminal):
    child = terminal("--interactive", "A timer app. With sounds.", "--out", "run")
    steps = [("A-002 later", "A-009 later"), ("IDs from the list", "a-002 later"), ("Another", "")]
    steps += [("Which database? [SQLite]", "PostgreSQL"), ("How many people? [Ten]", "")]
    assert converse(child, *steps, (ACCEPT, "add lap times"), (ACCEPT, ""), (ACCEPT, "stop")) == 130
    assert "resume run" in child.before
    assert dialogue(("resume", "run"), *[(ACCEPT, "")] * 3).code == 0
    plan = record().plan
    assert [decision.answer for decision in plan.decisions if decision.by == "user"] == ["PostgreSQL", "Ten"]
    assert [ask.text for ask in plan.asks if ask.fate == "later"] == ["With sounds"]
    assert [decision.assumed for decision in plan.decisions[:2]] == [False, True]
    assert "PostgreSQL" in server.asked(DESIGN)[0].text
    assert any("lap times" in requirement.text for requirement in plan.functional())
    assert [name for name in speakers() if name != "user"] == ["pm"] * 3 + ["architect", "developer", "reviewer", "qa"]


def test_interactive_end_asks_only_before_the_sign_off(queue, dialogue):
    command = "plan", "A timer app", "--interactive=end", "--out", "run"
    assert dialogue(command, (ACCEPT, "add lap times"), (ACCEPT, "")).code == 0
    assert (speakers()[4:7], speakers()[-3:]) == (["reviewer", "user", "developer"], ["reviewer", "user", "qa"])
    (added,) = [r.id for r in record().plan.functional() if "lap times" in r.text]
    assert any(case.requirements == [added] for case in record().plan.tests())


def test_removals_are_shown_and_confirmed_first(planned, terminal):
    for answer, code, left in (("", 130, 3), ("y", 0, 2)):
        child = terminal("revise", "run", "--drop", "FR-003")
        child.expect_exact("FR-003 A user can receive notifications")
        assert (converse(child, ("Go on? [y/N]", answer)), len(record().plan.functional())) == (code, left)


def test_a_removal_in_a_comment_is_confirmed_too(queue, dialogue):
    queue.always(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    command = "plan", DEFAULT_IDEA, "--interactive=end", "--out", "run"
    steps = [step for answer in ("n", "y") for step in ((ACCEPT, "drop notifications"), ("Go on? [y/N]", answer))]
    assert dialogue(command, *steps, (ACCEPT, "")).code == 0
    sizes = [len(after.functional()) for turn, _, after in record().steps() if turn.agent == "developer"]
    assert sizes == [3, 3, 2]


def test_a_move_to_another_server_is_asked_about(planned, serve, monkeypatch, dialogue):
    other = serve()
    monkeypatch.delenv("LLM_BASE_URL")
    Path(".env").write_text(f"LLM_BASE_URL={other.url}")
    result = dialogue(("revise", "run", "use PostgreSQL", "--yes"), ("Send it there? [y/N]", ""))
    assert (result.code, other.requests) == (130, [])


def test_a_download_can_be_declined(serve, env, dialogue):
    server = serve(models=[], pullable=("starter:8b",))
    env(STARTER_MODELS="starter:8b")
    assert dialogue(("plan", "A timer"), ("(5.2 GB)? [Y/n]", "n")).code == 2
    assert server.models == []


def test_a_conversation_with_one_agent(planned, terminal):
    child = terminal("chat", "run", "--with", "architect")
    steps = ("Your question:", "Why SQLite?"), ("Enter ends the chat", "And backups?"), ("Enter ends the chat", "")
    assert converse(child, *steps) == 0
    assert speakers("plans/chat-why-sqlite") == ["user", "architect", "user", "architect"]
    assert "user: Why SQLite?" in planned.calls[1].prompt


def test_choosing_speakers_by_hand(planned, dialogue):
    command = "chat", "run", "Why SQLite?", "--speaker", "manual", "--rounds", "2"
    assert dialogue(command, ("Who speaks next?", "qa"), ("Who speaks next?", "2")).code == 0
    assert speakers("plans/chat-why-sqlite") == ["user", "qa", "architect"]


def test_partial_json_is_shown_as_labelled_words():
    assert (
        readable('{"Log in": {"is": "feature", "texts": ["A user can lo')
        == "Log in:\n  is: feature\n  texts: A user can lo"
    )


def test_a_paste_longer_than_a_terminals_line_is_taken_whole(server, terminal):
    server.always(REQUIREMENTS, about_each(lambda _: {"so": [wish("A user can shelve books.")]}))
    child, idea = terminal("--out", "run"), "A shelf app for " + "many " * 1200 + "books"
    child.expect_exact("\x1b[?2004h")  # it is ready for a paste
    child.send(f"\x1b[200~{idea}\x1b[201~\r")
    assert converse(child) == 0
    assert record().start.idea == idea


def test_the_wait_shows_each_step_and_part_and_ends_with_what_to_do(server, planroom):
    shown = planroom("plan", "--out", "my run").err
    assert [*map(int, re.findall(r"\(step (\d+)", shown))] == list(range(1, len(server.calls) + 1))
    assert shown.index("name: Tasker") < shown.index("=== 2. PM")
    ending = shown.partition("Confirm these")[2]
    assert record("my run").plan.decisions[0].answer in ending
    assert ending.endswith("scaffold 'my run' --out tasker\n")


def test_the_time_left_follows_the_tokens_and_is_not_given_once_they_are_used_up(capsys):
    view = Terminal()
    view.expect(300)
    for _ in range(4):
        view.calling("pm", "a part", "m")
        facts = {"turn": 2, "agent": "pm", "label": "a part", "model": "m", "prompt": [], "outcome": "stop"}
        view.on_event(Called(**facts, reply_tokens=100, seconds=120))
    assert re.findall(r"\((step .*?), (?:loading|reading)", capsys.readouterr().err) == [
        "step 1",
        "step 2, about 4 min left",
        "step 3, about 2 min left",
        "step 4",
    ]


@pytest.mark.parametrize(("seconds", "shown"), [(1559.7, "26 min 00 s"), (59.97, "1 min 00 s"), (59.7, "59.7 s")])
def test_a_timer_never_reads_sixty_seconds(seconds, shown):
    assert duration(seconds) == shown
