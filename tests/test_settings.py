import re
from pathlib import Path

import pytest

from planroom.settings import PARSERS, Settings, load_settings
from tests.support.command import ROOT

PLAIN = "LLM_PROVIDER=lmstudio\nREASONING_MODEL=café-7b\nCODE_TEMPERATURE=0.7\nLLM_NUM_CTX=8192\n"
EXPECTED = Settings(llm_provider="lmstudio", reasoning_model="café-7b", code_temperature=0.7, llm_num_ctx=8192)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_any_encoding_gives_the_same_settings(encoding, newline):
    Path(".env").write_bytes(PLAIN.replace("\n", newline).encode(encoding))
    assert load_settings() == EXPECTED


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("LLM_PROVIDER=LM Studio", "lmstudio"),
        ("export LLM_PROVIDER='lm-studio' # mine", "lmstudio"),
        ('LLM_PROVIDER = "vLLM"', "openai"),
        ("CODE_TEMPERATURE=0,7", 0.7),
        ("CODE_TEMPERATURE=0", 0),
        ("LLM_NUM_CTX=60,000", 60000),
        ("LLM_NUM_CTX=16k  # more", 16384),
        ("LLM_NUM_CTX=", 8192),
        ("REASONING_MODEL= # none yet", None),
        ("REASONING_MODEL=“qwen3:8b”", "qwen3:8b"),
        ("LLM_THINK=false", "off"),
        ("OLLAMA_HOST=0.0.0.0", "http://127.0.0.1:11434"),
    ],
)
def test_values_as_people_write_them(line, value):
    Path(".env").write_text(line)
    assert getattr(load_settings(), re.search("[A-Z_]{5,}", line)[0].lower()) == value


@pytest.mark.parametrize(
    "line",
    ["LLM_PROVIDER=olama", "CODE_TEMPERATURE=7", "CODE_TEMPERATURE=nan", "LLM_NUM_CTX=8,19", "LLM_TIMEOUT=1,500",
     "MAX_ROUNDS=3", "LLM_CONCURRENCY=0", "LLM_BASE_URL=ftp://host", "LLM_THINK=hard"],
)  # fmt: skip
def test_a_bad_value_names_the_file_the_key_and_the_value(planroom, line):
    Path("my.env").write_text(line)
    result = planroom("--env-file", "my.env", "list")
    assert result.code == 2
    assert f"my.env: {line}: " in result.err


def test_a_password_in_an_address_is_not_echoed(planroom):
    Path(".env").write_text("LLM_BASE_URL=http://me:hunter2@localhost:1")
    result = planroom("config")
    assert (result.code, "hunter2" in result.err) == (2, False)


def test_a_mistyped_setting_gets_a_suggestion(planroom):
    Path(".env").write_text("LLM_NUM_CXT=4096\nDATABASE_URL=x")
    warning = "Warning: .env: LLM_NUM_CXT is not a setting, and is ignored. Did you mean LLM_NUM_CTX?\n"
    assert planroom("config").err == warning


def test_config_says_where_each_value_came_from_and_contacts_nothing(server, env, planroom):
    Path(".env").write_text("MAX_ROUNDS=9\nLLM_SEED=1")
    env(LLM_SEED=2)
    shown = planroom("config", "--json").json["settings"]
    assert [tuple(shown[name].values()) for name in ("MAX_ROUNDS", "LLM_SEED", "LLM_NUM_CTX")] == [
        (9, ".env"),
        (2, "environment"),
        (8192, "default"),
    ]
    assert server.requests == []


def test_the_example_file_names_every_setting_and_both_set_ups_load():
    example = (ROOT / ".env.example").read_text()
    assert [name for name in PARSERS if name not in example] == []
    loaded = []
    for block in example.split("\n\n"):
        Path(".env").write_text(re.sub(r"(?m)^# (?=[A-Z_]+=)", "", block))
        loaded.append(load_settings())
    assert [each.llm_provider for each in loaded if each.llm_provider] == ["ollama", "lmstudio", "openai"]
    assert not any(each.warnings for each in loaded)
