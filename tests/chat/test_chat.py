from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.command import ROOT, record, speakers

EXAMPLE = ROOT / "examples/research-team.toml"
MEMBER = '[[members]]\nname = "a"\nprompt = "Argue."\n'


def test_one_agent_answers_from_the_plan_and_the_plan_is_left_alone(planned, planroom):
    journal = Path("run/events.jsonl").read_bytes()
    planned.on("Why SQLite?", "It needs no server.")
    result = planroom("chat", "run", "Why SQLite?", "--with", "Architect")
    assert (result.code, result.out) == (0, "It needs no server.\n")
    assert "class Task(Table)" in planned.calls[0].prompt
    assert "It needs no server." in Path("plans/chat-why-sqlite/transcript.md").read_text()
    assert Path("run/events.jsonl").read_bytes() == journal


def test_the_whole_team_discusses_and_a_model_sums_up(planned, planroom):
    planned.on("You are pm", "TERMINATE")
    planned.on("Sum up", "Keep SQLite.")
    result = planroom("chat", "run", "Why SQLite?", "--summary", "llm", "--json").json
    assert speakers(result["run"]) == ["user", "pm", "architect", "developer", "reviewer", "qa"]
    assert result["summary"] == record(result["run"]).ending.summary == "Keep SQLite."


@pytest.mark.parametrize("method", ["order", "auto", "round_robin", "random"])
def test_every_method_stays_inside_the_graph(server, env, planroom, method):
    env(LLM_SEED=3)
    result = planroom("chat", "Is SQLite enough?", "--team", EXAMPLE, "--speaker", method, "--rounds", "9", "--json")
    names = speakers(result.json["run"])[1:]
    allowed = {("researcher", "fact_checker"), ("fact_checker", "editor"), ("fact_checker", "researcher")}
    assert 1 <= len(names) <= 9
    assert set(pairwise(names)) <= allowed
    assert method in ("auto", "random") or names == ["researcher", "fact_checker", "editor"]


def test_auto_follows_the_models_choice(server, planroom):
    server.on("Choose who should speak", {"speaker": "fact_checker"}, {"speaker": "editor"})
    result = planroom("chat", "Is SQLite enough?", "--team", EXAMPLE, "--speaker", "auto", "--json")
    assert speakers(result.json["run"]) == ["user", "fact_checker", "editor"]


def test_members_can_be_named_in_any_script(server, planroom):
    Path("team.toml").write_text("".join(MEMBER.replace('"a"', f'"{name}"') for name in ("Le Rédacteur", "編集者")))
    server.on("Choose who should speak", {"speaker": "編集者"})
    result = planroom("chat", "Is it so?", "--team", "team.toml", "--speaker", "auto", "--json")
    assert speakers(result.json["run"]) == ["user", "編集者", "le_rédacteur"]


def test_a_long_chat_is_bounded_and_fits_the_window(planned, env, planroom):
    env(LLM_NUM_CTX=2048)
    planned.always("", lambda call: " ".join(f"point {call.number}.{n}" for n in range(150)))
    result = planroom("chat", "run", "Why SQLite?", "--rounds", "99", "--json")
    assert len(speakers(result.json["run"])) == 15
    assert max(call.tokens + call.options["num_predict"] for call in planned.calls) <= 2048
    assert "earlier messages are left out" in planned.calls[-1].prompt


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_team_file_in_any_encoding(server, planroom, encoding):
    Path("team.toml").write_bytes(MEMBER.replace("Argue", "Défends").replace("\n", "\r\n").encode(encoding))
    assert planroom("chat", "Is it so?", "--team", "team.toml").code == 0
    assert "Défends." in server.calls[0].prompt


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "members is missing"),
        ('[[members]]\nname = "a"', "members[0].prompt is missing"),
        (f'{MEMBER}tier = "fast"', "members[0].tier = 'fast'"),
        (f'{MEMBER}promt = "x"', "members[0].promt is not a known field"),
        (MEMBER.replace('"a"', '"a/b"'), "members[0].name = 'a/b': use up to 40 letters"),
        (MEMBER * 2, "members[1].name = a is taken"),
        (f'{MEMBER}[transitions]\na = ["b"]', "transitions.a names b"),
        ("[[members]\n", "line 1"),
    ],
)
def test_a_bad_team_file_names_the_field(server, planroom, text, words):
    Path("team.toml").write_text(text)
    result = planroom("chat", "Is it so?", "--team", "team.toml")
    assert (result.code, server.calls) == (2, [])
    assert words in result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["x y", "--with", "architct"], "Did you mean architect?"),
        (["x y", "--speaker", "manual"], "needs a terminal"),
        ([], "no question"),
    ],
)
def test_bad_usage(planned, planroom, arguments, words):
    result = planroom("chat", "run", *arguments)
    assert result.code == 2
    assert words in result.err
