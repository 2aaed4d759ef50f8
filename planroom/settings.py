"""Reads the settings from .env and the environment. It contacts nothing."""

import io
import ipaddress
import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from dotenv.parser import parse_stream

from planroom.errors import UsageError
from planroom.files import read_text
from planroom.text import did_you_mean, shorten

Tier = Literal["reasoning", "code"]
DEFAULT_MODEL = "qwen3:latest"
# Not localhost: Windows tries its IPv6 address first, and waits at each call.
DEFAULT_URLS = {"ollama": "http://127.0.0.1:11434", "lmstudio": "http://127.0.0.1:1234/v1"}
_PROVIDER_ALIASES = dict.fromkeys(("openaicompatible", "llamacpp", "llamaserver", "vllm", "litellm"), "openai")


@dataclass(frozen=True)
class Settings:
    """Each field is its setting's name in lower case. None means not set."""

    llm_provider: str | None = None
    llm_base_url: str | None = None
    reasoning_base_url: str | None = None
    code_base_url: str | None = None
    reasoning_model: str | None = None
    code_model: str | None = None
    reasoning_temperature: float = 0.7
    code_temperature: float = 0.3
    llm_num_ctx: int = 8192
    max_rounds: int = 15
    llm_api_key: str | None = field(default=None, repr=False)
    llm_timeout: float = 600
    llm_concurrency: int = 1
    llm_seed: int | None = None
    llm_think: str | None = None
    starter_models: tuple[str, ...] = (DEFAULT_MODEL, "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct")
    ollama_host: str | None = None
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)

    def url(self, tier: Tier) -> str | None:
        return (self.code_base_url if tier == "code" else self.reasoning_base_url) or self.llm_base_url

    def model(self, tier: Tier) -> str | None:
        return (self.code_model if tier == "code" else None) or self.reasoning_model

    def default_url(self, provider: str) -> str:
        if provider not in DEFAULT_URLS:
            raise UsageError("LLM_PROVIDER=openai needs the server's address. Set LLM_BASE_URL=http://HOST:PORT/v1.")
        return (self.ollama_host if provider == "ollama" else None) or DEFAULT_URLS[provider]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _provider(value: str) -> str:
    name = re.sub(r"[\s_.-]", "", value.lower())
    name = _PROVIDER_ALIASES.get(name, name)
    known = ("ollama", "lmstudio", "openai")
    if name not in known:
        raise ValueError(f"use ollama, lmstudio or openai.{did_you_mean(name, known)}")
    return name


def _url(value: str, bare_port: int | None = None) -> str:
    """Adds a missing scheme, and turns an address to listen on into one to connect to."""
    try:
        parts = urlsplit(value if "://" in value else f"http://{value}")
        port = parts.port or (None if "://" in value else bare_port)
    except ValueError:
        raise ValueError("write an address such as http://127.0.0.1:11434.") from None
    if parts.username or parts.password or parts.query:
        raise ValueError("leave credentials and queries out of the address, and set LLM_API_KEY.")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1", None: "127.0.0.1" if port else ""}.get(parts.hostname, parts.hostname)
    host = "127.0.0.1" if host == "localhost" and sys.platform == "win32" else host
    if parts.scheme not in ("http", "https") or not host or not re.fullmatch(r"[\w.:-]+", host) or " " in value:
        raise ValueError("write an address such as http://127.0.0.1:11434.")
    address = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    path = re.sub(r"/(chat/completions|models|api/chat|api/generate|api/tags|api)$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{address}{path}"


def _decimal(low: float, high: float, unit: str = "") -> Callable[[str], float]:
    def parse(value: str) -> float:
        value = value.removesuffix(unit).strip()
        if high >= 1000 and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", value):
            raise ValueError("this could be a fraction or thousands. Write it without the separator.")
        if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)", value) or not low <= float(value.replace(",", ".")) <= high:
            raise ValueError(f"write a number from {low:g} to {high:g}.")
        return float(value.replace(",", "."))

    return parse


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(value: str) -> int:
        number = None
        if found := re.fullmatch(r"(\d{1,9})\s*[kK]", value):
            number = int(found[1]) * 1024
        elif re.fullmatch(r"[1-9]\d{0,2}([,._'\s]\d{3}){1,3}", value):
            number = int(re.sub(r"\D", "", value))
        elif found := re.fullmatch(r"\+?(\d{1,12})([.,]00?)?", value):
            number = int(found[1])
        if number is None or not low <= number <= high:
            raise ValueError(f"write a whole number from {low:,} to {high:,}.")
        return number

    return parse


def _think(value: str) -> str | None:
    synonyms = {"true": "on", "yes": "on", "1": "on", "false": "off", "no": "off", "0": "off", "none": "off"}
    level = synonyms.get(value.lower(), value.lower())
    if level not in ("auto", "on", "off", "low", "medium", "high"):
        raise ValueError("use auto, on, off, low, medium or high.")
    return None if level == "auto" else level


def _key(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("a key holds printable ASCII only. Copy it again.")
    return value


PARSERS: dict[str, Callable[[str], Any]] = {
    "LLM_PROVIDER": _provider,
    "LLM_BASE_URL": _url,
    "REASONING_BASE_URL": _url,
    "CODE_BASE_URL": _url,
    "REASONING_MODEL": str,
    "CODE_MODEL": str,
    "REASONING_TEMPERATURE": _decimal(0, 2),
    "CODE_TEMPERATURE": _decimal(0, 2),
    "LLM_NUM_CTX": _whole(2048, 10_000_000),
    "MAX_ROUNDS": _whole(6, 500),  # the idea, and one message from each agent
    "LLM_API_KEY": _key,
    "LLM_TIMEOUT": _decimal(0.1, 86_400, unit="s"),
    "LLM_CONCURRENCY": _whole(1, 64),
    "LLM_SEED": _whole(0, 2**31 - 1),
    "LLM_THINK": _think,
    "STARTER_MODELS": lambda value: tuple(re.findall(r"[^\s,;]+", value)),
    "OLLAMA_HOST": lambda value: _url(value, bare_port=11434),
}


def _read_env_file(path: Path, warnings: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(read_text(path).replace("\xa0", " "))):
        line = binding.original.string.strip()
        if binding.error or (binding.key and binding.value is None):
            # Only the name is quoted: the rest of the line could be a key.
            name = re.split(r"[^\w]", line.removeprefix("export ").removeprefix("set "))[0].upper()
            if name in PARSERS:
                raise UsageError(f"{path}: cannot read the line for {name}. Write {name}=value and close any quotes.")
            warnings.append(f"{path}: line {binding.original.line} is not NAME=value, and is ignored.")
        elif binding.key and (name := binding.key.upper()) in PARSERS:
            commented_out = re.search(r"=\s+#", line) and (binding.value or "").startswith("#")
            value = "" if commented_out else (binding.value or "")
            if values.get(name, value) != value and values[name]:
                warnings.append(f"{path}: {name} is set twice; the last one counts.")
            values[name] = value
        elif binding.key and not name.startswith("OPENAI_") and (hint := did_you_mean(name, PARSERS, cutoff=0.76)):
            warnings.append(f"{path}: {shorten(binding.key, 40)} is not a setting, and is ignored.{hint}")
    return values


def _given(name: str, from_file: Mapping[str, str], path: Path) -> tuple[str, str]:
    """A setting's text without its quotes, and where it is from. The environment wins."""
    for source, variables in (("environment", os.environ), (str(path), from_file)):
        if raw := variables.get(name, "").strip().strip("\"'“”‘’").strip():
            return raw, source
    return "", ""


def load_settings(env_file: Path | None = None) -> Settings:
    """Settings from the environment, and from `env_file` (default: .env in the working folder)."""
    warnings: list[str] = []
    path = env_file or Path(".env")
    from_file = _read_env_file(path, warnings) if env_file or path.is_file() else {}
    values: dict[str, Any] = {}
    sources = {}
    for name, parse in PARSERS.items():
        raw, source = _given(name, from_file, path)
        if not raw:
            continue
        try:
            values[name.lower()], sources[name] = parse(raw), source
        except ValueError as error:
            # OLLAMA_HOST belongs to another program, so a bad one stops only those who rely on it.
            if name == "OLLAMA_HOST" and (values.get("llm_base_url") or values.get("llm_provider") == "lmstudio"):
                continue
            may_be_secret = name == "LLM_API_KEY" or "@" in raw or "?" in raw
            shown = "(hidden)" if may_be_secret else shorten(raw, 80)
            raise UsageError(f"{source}: {name}={shown}: {error}") from None
    return Settings(**values, sources=sources, warnings=tuple(warnings))
