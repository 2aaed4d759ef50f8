"""A run's words stay with its user and its server, and a clone's files are not taken at their word."""

import json
import shlex
import shutil
import stat
from pathlib import Path

import pytest

from planroom.cli import consent, invocation
from planroom.errors import ServerError
from planroom.runs import user_state
from planroom.ui.terminal import Terminal
from tests.support.command import record
from tests.support.plans import saved
from tests.support.replies import OUTLINE
from tests.support.script import Act

pytestmark = pytest.mark.usefixtures("pages_at_the_end")
MORE_WORK = [("revise", "run", "use PostgreSQL"), ("rewind", "run", "5"), ("chat", "run", "Why so?", "--with", "pm")]


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def rewrite_start(folder, **options):
    journal = Path(folder, "events.jsonl")
    first, *rest = journal.read_text().splitlines(keepends=True)
    start = json.loads(first)
    start["options"] |= options
    journal.write_text("".join([json.dumps(start) + "\n", *rest]))


def forget_everything():
    """Leaves the files as another user's clone would find them."""
    shutil.rmtree(user_state.state_folder(), ignore_errors=True)


def fail_once(server):
    server.on(OUTLINE, *[Act(status=500, error="down")] * 4)


@pytest.fixture
def answers(monkeypatch):
    """A terminal at which these answers are typed. Any further question fails the test."""
    typed = []
    monkeypatch.setattr(consent, "has_terminal", lambda: True)
    monkeypatch.setattr(Terminal, "ask", lambda self, question: typed.pop(0))
    yield typed
    assert typed == []


@pytest.fixture
def two(serve, monkeypatch):
    """A server in private.env, and another in .env."""
    private, other = serve(), serve()
    monkeypatch.delenv("LLM_BASE_URL")
    Path("private.env").write_text(f"LLM_BASE_URL={private.url}\nLLM_API_KEY=a-private-key\n")
    Path(".env").write_text(f"LLM_BASE_URL={other.url}\n")
    return private, other


@pytest.fixture
def stopped(two, planroom):
    """What was said when a plan with private.env failed."""
    fail_once(two[0])
    result = planroom("plan", "A timer", "--env-file", "private.env", "--out", "run")
    assert result.code == 1
    return result.err


def test_only_its_user_can_read_a_run(queue, planroom):
    Path("mine").mkdir(mode=0o755)
    for out in ((), ("--out", "mine"), ("--out", "new/deep")):
        folder = planroom("plan", "A timer", "--json", *out).json["run"]
        assert (mode(folder), mode(f"{folder}/events.jsonl")) == (0o700, 0o600)
    assert mode("plans") == 0o700


def test_an_open_journal_is_closed_when_it_is_next_written_and_a_shared_folder_is_left(plan, planroom):
    run = saved(plan, Path("run"))
    run.chmod(0o755)
    assert (planroom("resume", "run").code, mode(run)) == (0, 0o755)
    (run / "events.jsonl").chmod(0o644)
    assert (planroom("resume", "run").code, mode(run), mode(run / "events.jsonl")) == (0, 0o700, 0o600)


def test_the_printed_commands_keep_the_settings_file(two, stopped, planroom):
    command = shlex.split(stopped.partition("Continue with: python main.py ")[2])
    assert command == ["resume", "run", "--env-file", "private.env"]
    result = planroom(*command)
    printed = [line for line in result.err.splitlines() if "python main.py" in line]
    assert (result.code, ["--env-file private.env" in line for line in printed]) == (0, [True, True])
    assert "a-private-key" not in Path("run/events.jsonl").read_text()


def test_all_work_on_a_run_uses_its_settings_file(two, stopped, planroom):
    private, other = two
    for command in [("resume",), *MORE_WORK]:
        private.calls.clear()
        result = planroom(*command)
        assert (result.code, bool(private.calls), other.requests) == (0, True, []), command
        assert "Using the run's settings file: private.env" in result.err


def test_a_run_finds_its_settings_from_another_folder(two, stopped, planroom, monkeypatch):
    Path("below").mkdir()
    shutil.copy(".env", "below")
    monkeypatch.chdir("below")
    assert (planroom("resume", "../run").code, two[1].requests) == (0, [])


@pytest.mark.parametrize("how", ["edit", "name", "shell"])
def test_the_user_can_move_a_run(two, stopped, planroom, env, how):
    private, other = two
    if how == "edit":
        shutil.copy(".env", "private.env")
    elif how == "shell":
        env(LLM_BASE_URL=other.url)
    private.requests.clear()
    result = planroom("resume", "run", *["--env-file", ".env"] * (how == "name"))
    assert (result.code, private.requests) == (0, [])
    assert f"Moving from {private.url} to {other.url}" in result.err


def test_a_run_whose_settings_file_is_gone_does_not_move(two, stopped, planroom):
    Path("private.env").unlink()
    result = planroom("resume", "run", "--yes")
    assert (result.code, two[1].requests) == (2, [])
    assert f"run ran on {two[0].url}" in result.err
    assert "name a settings file with --env-file" in result.err


@pytest.mark.parametrize("flag", [(), ("--env-file", ".env")])
def test_a_run_whose_server_was_set_in_a_shell_does_not_move_in_the_next(two, planroom, monkeypatch, flag):
    private, other = two
    with monkeypatch.context() as shell:
        shell.setenv("LLM_BASE_URL", private.url)
        assert planroom("plan", "A timer", "--out", "run", *flag).code == 0
    journal = Path("run/events.jsonl").read_bytes()
    assert [planroom(*command, *flag).code for command in MORE_WORK] == [2, 2, 2]
    assert (other.requests, Path("run/events.jsonl").read_bytes()) == ([], journal)


def test_a_move_is_agreed_once(two, stopped, planroom, answers):
    Path("private.env").unlink()
    answers += ["", "y"]
    assert (planroom("resume").code, two[1].requests) == (130, [])
    assert (planroom("resume").code, planroom("revise", "use PostgreSQL").code) == (0, 0)


def test_a_cloned_journal_does_not_choose_the_settings_file(two, stopped, planroom, env):
    forget_everything()
    for server in two:
        server.requests.clear()
    result = planroom("resume", "run", "--yes")
    assert (result.code, two[0].requests, two[1].requests) == (2, [], [])
    assert "private.env as its settings file" in result.err
    env(PLANROOM_TRUST=1)
    result = planroom("resume", "run")
    assert (result.code, two[1].requests, "--env-file" in result.err) == (0, [], False)


def test_a_copied_project_uses_its_own_settings_for_the_same_server(two, planroom, monkeypatch, tmp_path_factory):
    assert planroom("plan", "A timer", "--out", "run").code == 0
    monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("copy") / "project"))
    result = planroom("revise", "run", "use PostgreSQL")
    assert (result.code, "settings file" in result.err) == (0, False)


@pytest.fixture
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside").resolve()
    (folder / "diary.py").write_text("def timer_diary():\n    return 1\n")
    return folder


@pytest.fixture
def clone(queue, planroom, outside):
    """A run whose journal names a folder outside the working folder."""
    assert planroom("plan", "A timer", "--out", "run").code == 0
    rewrite_start("run", context=[str(outside)], root=str(outside))
    queue.calls.clear()


def test_a_cloned_journal_does_not_choose_what_is_read(clone, queue, planroom, outside):
    journal = Path("run/events.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    for command in (("rewind", "run", "1"), ("resume", "run")):
        journal.write_text("".join(lines[:2]))
        result = planroom(*command, "--yes")
        assert (result.code, queue.calls, "Read 1 file" in result.err) == (2, [], False)
        assert f"would read {outside}" in result.err
        assert "PLANROOM_TRUST=1" in result.err


def test_a_link_does_not_bring_a_folder_inside(clone, planroom, outside):
    Path("src").symlink_to(outside)
    rewrite_start("run", context=["src"], root=".")
    assert (planroom("revise", "run", "use PostgreSQL").code, record().status) == (2, "approved")


def test_a_folder_is_asked_about_once(clone, planroom, answers):
    answers += ["n", "y"]
    assert planroom("revise", "run", "use PostgreSQL").code == 130
    for command in (("revise", "run", "use PostgreSQL"), ("rewind", "run", "5")):
        assert "Read 1 file" in planroom(*command).err


def test_a_run_made_here_and_a_folder_inside_are_not_asked_about(queue, planroom, outside):
    planroom("plan", "A timer", "--context", outside, "--out", "run")
    assert "Read 1 file" in planroom("rewind", "run", "1").err
    forget_everything()
    rewrite_start("run", context=[str(shutil.copytree(outside, "src"))], root="/nowhere")
    assert "Read 1 file" in planroom("rewind", "run", "1").err


def test_a_context_that_is_no_list_is_named(clone, planroom):
    rewrite_start("run", context=5)
    assert "is not a list of paths" in planroom("rewind", "run", "1").err


@pytest.fixture
def contacted(monkeypatch, env):
    """With a key in the shell and another machine in .env: the addresses that would have been contacted."""
    addresses = []

    def connect(settings, *_):
        addresses.append(settings.llm_base_url)
        raise ServerError("Down.")

    monkeypatch.setattr(invocation, "connect", connect)
    monkeypatch.setattr("planroom.cli.health.doctor", lambda args, settings: connect(settings))
    env(LLM_API_KEY="the-shells-key")
    Path(".env").write_text("LLM_BASE_URL=https://one.invalid/v1\n")
    return addresses


@pytest.mark.parametrize("command", [("plan", "A timer", "--yes"), ("brief", "A timer"), ("doctor",), *MORE_WORK[::2]])
def test_a_cloned_env_file_does_not_get_the_shells_key(contacted, plan, planroom, command):
    saved(plan, Path("run"))
    result = planroom(*command)
    assert (result.code, contacted) == (2, [])
    assert "from your shell to https://one.invalid." in result.err
    assert "the-shells-key" not in result.err


def test_the_key_is_asked_about_once_for_each_machine(contacted, planroom, answers):
    answers += ["y", "n"]
    assert [planroom("plan", "A timer").code for _ in range(2)] == [1, 1]
    Path(".env").write_text("LLM_BASE_URL=https://two.invalid/v1\n")
    assert (planroom("plan", "A timer").code, contacted) == (130, ["https://one.invalid/v1"] * 2)
    assert planroom("plan", "A timer", "--env-file", ".env").code == 1


def test_a_saved_answer_holds_nothing_from_the_shell(contacted, env, planroom, answers):
    env(TEAM="the-shells-text")
    Path(".env").write_text("LLM_BASE_URL=https://one.invalid/${TEAM}/v1\n")
    answers += ["y"]
    assert [planroom("plan", "A timer").code for _ in range(2)] == [1, 1]
    kept = [f"{path} {path.read_text()}" for path in user_state.state_folder().rglob("*") if path.is_file()]
    assert (len(kept), "the-shells" in kept[0]) == (1, False)


def test_a_state_folder_that_cannot_be_written_stops_nothing(queue, planroom, monkeypatch):
    Path("file").touch()
    monkeypatch.setattr(user_state, "state_folder", lambda: Path("file/planroom"))
    result = planroom("plan", "A timer")
    assert (result.code, result.err.count("will not remember"), planroom("show").code) == (0, 1, 0)
