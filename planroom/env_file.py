"""Reads a settings file: its lines, the variables in them, and the names that were meant as settings."""

import io
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import Variable, parse_variables

from planroom.errors import UsageError
from planroom.files import read_text
from planroom.text import did_you_mean, shorten

_LONGEST_VALUE = 100_000  # each line can double the one before
_TOOL = "(LLM|AI|OLLAMA|OPENAI|LM_?STUDIO|VLLM|LITELLM|LLAMA_?CPP|PLANROOM)_"
# What other tools call each setting. These are not obeyed: a project's .env may hold them for the project's own use.
_OTHER_NAMES = {
    "REASONING_MODEL": f"({_TOOL})?(DEFAULT_|CHAT_)?MODEL(_NAME|_ID)?",
    "LLM_BASE_URL": f"({_TOOL})?(BASE_URL|API_BASE)|{_TOOL}(API_|API_BASE_|SERVER_)?(URL|HOST|ENDPOINT)",
    "LLM_API_KEY": f"({_TOOL})?API_KEY|{_TOOL}(API_)?(KEY|TOKEN)",
    "LLM_PROVIDER": f"({_TOOL}|MODEL_)?PROVIDER",
    "REASONING_TEMPERATURE": f"({_TOOL})?TEMPERATURE",
    "LLM_NUM_CTX": f"({_TOOL})?(NUM_CTX|CONTEXT_(LENGTH|SIZE|WINDOW))",
    "LLM_TIMEOUT": f"{_TOOL}(REQUEST_)?TIMEOUT",
    "LLM_SEED": f"{_TOOL}SEED",
    "LLM_THINK": f"({_TOOL})?(THINK|THINKING|REASONING_EFFORT)",
    "HF_TOKEN": "(HF|HUGGING_?FACE)_?(HUB_)?(API_|ACCESS_)?(TOKEN|KEY)",
}
_READ_BY_LIBRARIES = re.compile(r"NO_COLOR|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|HF_(HOME|HUB_\w+)|OLLAMA_\w+")
# These are a few letters from the names of unrelated things, such as GH_TOKEN and GOOGLE_API_KEY.
_EASILY_CONFUSED = ("HF_TOKEN", "HF_ENDPOINT", "CODE_API_KEY")


@dataclass(frozen=True)
class Value:
    written: str
    text: str  # with its variables filled in
    uses_shell: bool = False
    problem: str = ""  # it matters only if the value is used


def _expand(written: str, earlier: Mapping[str, Value], used: set[str]) -> Value:
    """Fills in ${NAME} and ${NAME:-default}, from the environment or else from an earlier line."""
    text, uses_shell, problem = "", False, ""
    for part in parse_variables(re.sub(r"^\$([A-Z_][A-Z0-9_]*)$", r"${\1}", written)):
        if not isinstance(part, Variable):
            text += part.resolve({})
            if re.search(r"\$[{(]", part.resolve({})):
                problem = "only ${NAME} and ${NAME:-default} are filled in, and no command is run."
            continue
        used.add(part.name.upper())
        above = earlier.get(part.name.upper())
        if os.environ.get(part.name):
            text, uses_shell = text + os.environ[part.name], True
        elif above and (above.text or above.problem):
            text, uses_shell, problem = text + above.text, uses_shell or above.uses_shell, problem or above.problem
        elif part.default is not None:
            text += part.default
        else:
            problem = f"{shorten(part.name, 40)} is not set. Set it in the environment, or on an earlier line."
        if len(text) > _LONGEST_VALUE:
            return Value(written, "", problem="its variables make it too long.")
    return Value(written, text, uses_shell, problem)


def _why_ignored(name: str, settings: Collection[str], in_file: Collection[str]) -> str:
    """What to say of a name that is no setting; nothing, if it seems to be another program's."""
    ignored = "is not a setting, and is ignored."
    for meant, pattern in _OTHER_NAMES.items():
        if re.fullmatch(pattern, name):
            return "" if meant in in_file else f"{ignored} Did you mean {meant}?"
    distinct = [setting for setting in settings if setting not in _EASILY_CONFUSED]
    hint = did_you_mean(name.removeprefix("PLANROOM_"), settings, cutoff=0.9)
    if not hint and _READ_BY_LIBRARIES.fullmatch(name):
        return "is ignored in this file. Set it in the environment."
    if not hint and not name.startswith("OPENAI_"):
        hint = did_you_mean(name, distinct, cutoff=0.76)
    return hint and ignored + hint


def read_env_file(path: Path, settings: Collection[str], warnings: list[str]) -> dict[str, Value]:
    """The file's values for the names in `settings`."""
    values: dict[str, Value] = {}
    used: set[str] = set()
    for binding in parse_stream(io.StringIO(read_text(path).replace("\xa0", " "))):
        line = binding.original.string.strip()
        if binding.error or (binding.key and binding.value is None):
            # Only the name is quoted: the rest of the line could be a key.
            name = re.split(r"[^\w]", line.removeprefix("export ").removeprefix("set "))[0].upper()
            if name in settings:
                raise UsageError(f"{path}: cannot read the line for {name}. Write {name}=value and close any quotes.")
            warnings.append(f"{path}: line {binding.original.line} is not NAME=value, and is ignored.")
        elif binding.key:
            name = binding.key.upper()
            commented_out = re.search(r"=\s+#", line) and (binding.value or "").startswith("#")
            written = "" if commented_out else (binding.value or "")
            if name in settings and name in values and values[name].written not in ("", written):
                warnings.append(f"{path}: {name} is set twice; the last one counts.")
            values[name] = _expand(written, values, used)
    in_file = [name for name in settings if name in values and values[name].written]
    for name in values:
        if name not in settings and name not in used and (reason := _why_ignored(name, settings, in_file)):
            warnings.append(f"{path}: {shorten(name, 40)} {reason}")
    return {name: values[name] for name in in_file}
