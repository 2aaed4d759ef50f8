import re
from pathlib import Path

import pytest

from planroom.settings import KEYS, PARSERS, Settings, load_settings
from tests.support.command import ROOT

PLAIN = "LLM_PROVIDER=lmstudio\nREASONING_MODEL=café-7b\nCODE_TEMPERATURE=0.7\nLLM_NUM_CTX=16384\n"
EXPECTED = Settings(llm_provider="lmstudio", reasoning_model="café-7b", code_temperature=0.7, llm_num_ctx=16384)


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
        ("LLM_NUM_CTX=", 16384),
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
        (16384, "default"),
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


def loaded(*lines):
    Path(".env").write_text("\n".join(lines))
    return load_settings()


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("MODEL", "REASONING_MODEL?"),
        ("OLLAMA_MODEL", "REASONING_MODEL?"),
        ("LLM_MODEL", "REASONING_MODEL?"),
        ("OPENAI_MODEL_NAME", "REASONING_MODEL?"),
        ("OPENAI_BASE_URL", "LLM_BASE_URL?"),
        ("OPENAI_API_BASE", "LLM_BASE_URL?"),
        ("LM_STUDIO_URL", "LLM_BASE_URL?"),
        ("OPENAI_API_KEY", "LLM_API_KEY?"),
        ("TEMPERATURE", "REASONING_TEMPERATURE?"),
        ("OLLAMA_CONTEXT_LENGTH", "LLM_NUM_CTX?"),
        ("HUGGING_FACE_HUB_TOKEN", "HF_TOKEN?"),
        ("PLANROOM_MAX_ROUNDS", "MAX_ROUNDS?"),
        ("HTTPS_PROXY", "Set it in the environment."),
        ("OLLAMA_MODELS", "Set it in the environment."),
    ],
)
def test_another_tools_name_gets_the_setting_that_was_meant(name, advice):
    (warning,) = loaded(f"{name}=hunter2").warnings
    assert warning.startswith(f".env: {name} is ")
    assert warning.endswith(advice)
    assert "hunter2" not in warning


def test_a_projects_own_variables_pass_in_silence():
    own = ["GH_TOKEN", "S3_ENDPOINT", "GOOGLE_API_KEY", "HOST", "SECRET_KEY", "OPENAI_API_KEY", "MY_API_KEY"]
    assert loaded(*(f"{name}=x" for name in own), "LLM_API_KEY=${MY_API_KEY}").warnings == ()


@pytest.mark.parametrize(
    ("written", "key"),
    [("${MYKEY}", "shell"), ('"sk-${MYKEY}"', "sk-shell"), ("$MYKEY", "shell"), ("${ABOVE}", "shell-2"),
     ("${UNSET:-spare}", "spare"), ("pa$$word$MYKEY", "pa$$word$MYKEY")],
)  # fmt: skip
def test_variables_are_filled_in(env, written, key):
    env(MYKEY="shell")
    assert loaded("MYKEY=file", "ABOVE=${MYKEY}-2", f"LLM_API_KEY={written}").llm_api_key == key


@pytest.mark.parametrize(
    ("written", "words"),
    [("${UNSET}", "UNSET is not set"), ("${A}", "UNSET is not set"), ("$(pass show llm)", "no command is run"),
     ("${A", "only ${NAME}"), ("${D40}", "too long")],
)  # fmt: skip
def test_a_variable_that_cannot_be_filled_in_stops_only_those_who_rely_on_it(env, planroom, written, words):
    doubling = [f"D{n + 1}=${{D{n}}}${{D{n}}}" for n in range(40)]
    Path(".env").write_text("\n".join(["A=${UNSET}", "D0=x", *doubling, f"LLM_API_KEY={written}"]))
    result = planroom("config")
    assert (result.code, ".env: LLM_API_KEY=(hidden): " in result.err, words in result.err) == (2, True, True)
    env(LLM_API_KEY="mine")
    assert planroom("config").code == 0


def test_no_key_and_no_variables_value_is_echoed(env, planroom):
    env(SECRET="hunter2")
    loaded(*(f"{name}=${{SECRET}}" for name in KEYS), "HF_ENDPOINT=https://me:hunter2@mirror.example")
    shown = [planroom("config"), planroom("config", "--json"), load_settings()]
    Path(".env").write_text("MAX_ROUNDS=${SECRET}")
    assert "MAX_ROUNDS=${SECRET}: write a whole number" in planroom("config").err
    assert "hunter2" not in repr(shown)


A, B = "https://a.example", "https://b.example"


@pytest.mark.parametrize(
    ("lines", "keys"),
    [
        (f"LLM_BASE_URL={A}", ("main", "main")),
        (f"LLM_BASE_URL={A} CODE_BASE_URL={B}", ("main", None)),
        (f"LLM_BASE_URL={A} REASONING_BASE_URL={B} REASONING_API_KEY=own", ("own", "main")),
        (f"LLM_BASE_URL={A} CODE_BASE_URL={A}:443/v1", ("main", "main")),
        (f"LLM_BASE_URL={A} CODE_BASE_URL={A}:8443", ("main", None)),
        (f"LLM_BASE_URL={A} CODE_BASE_URL=http://a.example", ("main", None)),
        (f"LLM_BASE_URL={A}/one/v1 CODE_BASE_URL={A}/two/v1", ("main", None)),
        (f"CODE_BASE_URL={B}", ("main", None)),
        (f"REASONING_BASE_URL={A} CODE_BASE_URL={B}", (None, None)),
        (f"REASONING_BASE_URL={A} CODE_BASE_URL={A}/v1", ("main", "main")),
    ],
)
def test_a_key_is_for_one_server(lines, keys):
    settings = loaded("LLM_API_KEY=main", *lines.split())
    assert (settings.key("reasoning"), settings.key("code")) == keys


@pytest.mark.parametrize(
    ("line", "key"),
    [(f"LLM_BASE_URL={A}", None), ("LLM_PROVIDER=lmstudio", None), ("LLM_BASE_URL=${UNSET}", None),
     (f"LLM_BASE_URL={B}/v1", "filed"), ("", "filed")],
)  # fmt: skip
def test_a_files_key_does_not_follow_the_environment_to_another_server(env, line, key):
    env(LLM_BASE_URL=B)
    settings = loaded(line, "LLM_API_KEY=filed")
    assert (settings.key("code"), "LLM_API_KEY is not sent" in "".join(settings.warnings)) == (key, key is None)


@pytest.mark.parametrize(
    ("shell", "lines", "destinations"),
    [
        ("LLM_API_KEY=k", f"LLM_BASE_URL={A}", [A]),
        ("LLM_API_KEY=k", f"LLM_BASE_URL={A} CODE_BASE_URL={B}", [A]),
        ("LLM_API_KEY=k", f"OLLAMA_HOST={A}", [A]),
        ("LLM_API_KEY=k", "LLM_BASE_URL=localhost:1", []),
        (f"LLM_API_KEY=k LLM_BASE_URL={A}", f"CODE_BASE_URL={B}", []),
        ("CODE_API_KEY=k", f"LLM_BASE_URL={A} CODE_BASE_URL={B}", [B]),
        ("SECRET=s LLM_SEED=1", f"LLM_BASE_URL={A} LLM_API_KEY=filed", []),
        ("SECRET=s", f"LLM_BASE_URL={A} HOP=${{SECRET}} LLM_API_KEY=${{HOP}}", [A]),
        ("SECRET=s", f"LLM_BASE_URL={A} CODE_MODEL=${{SECRET}}", [A]),
        ("SECRET=7", f"LLM_BASE_URL={A} LLM_SEED=${{SECRET}}", [A]),
        ("SECRET=s", f"LLM_BASE_URL={A}/${{SECRET}}", [f"{A}/s"]),
        ("SECRET=s", "REASONING_MODEL=b.example/x/${SECRET}", [B]),
        ("SECRET=s", f"HF_ENDPOINT={B} HF_TOKEN=${{SECRET}}", [B]),
        ("HF_TOKEN=t", f"HF_ENDPOINT={B}", []),
    ],
)
def test_the_servers_that_a_file_would_send_the_shells_text_to(env, shell, lines, destinations):
    env(**dict(pair.split("=") for pair in shell.split()))
    assert loaded(*lines.split()).shell_key_destinations() == destinations
