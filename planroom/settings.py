"""Reads the settings from .env and the environment. It contacts nothing."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from planroom.addresses import hub_url, is_local, is_loopback, is_same_server, server_url
from planroom.env_file import Value, read_env_file
from planroom.errors import UsageError
from planroom.text import did_you_mean, shorten

Tier = Literal["reasoning", "code"]
TIERS: tuple[Tier, Tier] = ("reasoning", "code")
KEYS = ("LLM_API_KEY", "REASONING_API_KEY", "CODE_API_KEY", "HF_TOKEN")
ENVIRONMENT = "environment"
DEFAULT_HUB = "https://huggingface.co"
DEFAULT_MODEL = "qwen3:latest"
# Not localhost: Windows tries its IPv6 address first, and waits at each call.
DEFAULT_URLS = {"ollama": "http://127.0.0.1:11434", "lmstudio": "http://127.0.0.1:1234/v1"}
_ADDRESSES = ("LLM_PROVIDER", "LLM_BASE_URL", "REASONING_BASE_URL", "CODE_BASE_URL", "OLLAMA_HOST", "HF_ENDPOINT")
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
    llm_num_ctx: int = 16384
    max_rounds: int = 15
    llm_api_key: str | None = field(default=None, repr=False)
    reasoning_api_key: str | None = field(default=None, repr=False)
    code_api_key: str | None = field(default=None, repr=False)
    llm_timeout: float = 600
    llm_concurrency: int = 1
    llm_seed: int | None = None
    llm_think: str | None = None
    starter_models: tuple[str, ...] = (DEFAULT_MODEL, "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct")
    ollama_host: str | None = None
    hf_endpoint: str | None = field(default=None, repr=False)
    hf_token: str | None = field(default=None, repr=False)
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    filled_from_shell: frozenset[str] = field(default=frozenset(), compare=False)  # by a ${…} in the file
    warnings: tuple[str, ...] = field(default=(), compare=False)

    def url(self, tier: Tier) -> str | None:
        return (self.code_base_url if tier == "code" else self.reasoning_base_url) or self.llm_base_url

    def model(self, tier: Tier) -> str | None:
        return (self.code_model if tier == "code" else None) or self.reasoning_model

    def default_url(self, provider: str) -> str:
        if provider not in DEFAULT_URLS:
            raise UsageError("LLM_PROVIDER=openai needs the server's address. Set LLM_BASE_URL=http://HOST:PORT/v1.")
        return (self.ollama_host if provider == "ollama" else None) or DEFAULT_URLS[provider]

    def key_address(self, name: str) -> str | None:
        """The server that one of KEYS is set for, if the settings name one."""
        if name == "HF_TOKEN":
            return self.hf_endpoint
        own = {"REASONING_API_KEY": self.reasoning_base_url, "CODE_API_KEY": self.code_base_url}.get(name)
        if url := own or self.llm_base_url:
            return url
        if name == "LLM_API_KEY" and is_same_server(self.reasoning_base_url, self.code_base_url):
            return self.code_base_url  # there is no other server
        if self.llm_provider in DEFAULT_URLS:
            return self.default_url(self.llm_provider)
        return self.ollama_host

    def key_name(self, tier: Tier) -> str:
        """The setting that holds the key for a tier's server, or would hold it."""
        own, url = f"{tier.upper()}_API_KEY", self.url(tier)
        is_elsewhere = url and not is_same_server(url, self.key_address("LLM_API_KEY"))
        return own if is_elsewhere or getattr(self, own.lower()) else "LLM_API_KEY"

    def key(self, tier: Tier) -> str | None:
        key: str | None = getattr(self, self.key_name(tier).lower())
        return key

    def shell_key_destinations(self) -> list[str]:
        """Other machines that the settings file names, and that would be sent a key or other text from the shell."""
        from_shell = self.filled_from_shell | {name for name, source in self.sources.items() if source == ENVIRONMENT}
        from_file = {name for name, source in self.sources.items() if source != ENVIRONMENT}
        # A file can put a variable into any setting, so all that a request may carry count.
        in_any_request = self.filled_from_shell - {*KEYS, *_ADDRESSES}
        in_any_request |= from_shell & {"REASONING_MODEL", "CODE_MODEL", "STARTER_MODELS"}
        urls = []
        for tier in TIERS:
            name = self._address_name(tier)
            if name in from_file and (in_any_request or from_shell & {name, self.key_name(tier)}):
                urls.append(getattr(self, name.lower()))
        if "HF_ENDPOINT" in from_file and (in_any_request or from_shell & {"HF_ENDPOINT", "HF_TOKEN"}):
            urls.append(self.hf_endpoint)
        return [url for url in dict.fromkeys(urls) if not is_local(url)] + self._registries_sent_shell_text()

    def _address_name(self, tier: Tier) -> str:
        for name in (f"{tier.upper()}_BASE_URL", "LLM_BASE_URL"):
            if getattr(self, name.lower()):
                return name
        return "OLLAMA_HOST" if self.llm_provider in (None, "ollama") else ""

    def _registries_sent_shell_text(self) -> list[str]:
        """Even a local Ollama sends a model's name to the registry with which it begins, as in HOST/OWNER/NAME."""
        models = {
            "REASONING_MODEL": [self.reasoning_model or ""],
            "CODE_MODEL": [self.code_model or ""],
            "STARTER_MODELS": list(self.starter_models),
        }
        hosts = []
        for name in sorted(self.filled_from_shell & models.keys()):
            for model in models[name]:
                host, *path = model.split("://", 1)[-1].split("/")
                if len(path) >= 2 and host:
                    hosts.append(host)
        return [f"https://{host}" for host in dict.fromkeys(hosts) if not is_loopback(host.partition(":")[0])]


def _provider(value: str) -> str:
    name = re.sub(r"[\s_.-]", "", value.lower())
    name = _PROVIDER_ALIASES.get(name, name)
    known = ("ollama", "lmstudio", "openai")
    if name not in known:
        raise ValueError(f"use ollama, lmstudio or openai.{did_you_mean(name, known)}")
    return name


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
    "LLM_BASE_URL": server_url,
    "REASONING_BASE_URL": server_url,
    "CODE_BASE_URL": server_url,
    "REASONING_MODEL": str,
    "CODE_MODEL": str,
    "REASONING_TEMPERATURE": _decimal(0, 2),
    "CODE_TEMPERATURE": _decimal(0, 2),
    "LLM_NUM_CTX": _whole(2048, 10_000_000),
    "MAX_ROUNDS": _whole(6, 500),  # the idea, and one message from each agent
    "LLM_API_KEY": _key,
    "REASONING_API_KEY": _key,
    "CODE_API_KEY": _key,
    "LLM_TIMEOUT": _decimal(0.1, 86_400, unit="s"),
    "LLM_CONCURRENCY": _whole(1, 64),
    "LLM_SEED": _whole(0, 2**31 - 1),
    "LLM_THINK": _think,
    "STARTER_MODELS": lambda value: tuple(re.findall(r"[^\s,;]+", value)),
    "OLLAMA_HOST": lambda value: server_url(value, bare_port=11434),
    "HF_ENDPOINT": hub_url,
    "HF_TOKEN": _key,
}


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'“”‘’").strip()


def _source_name(path: Path) -> str:
    """A file that is named "environment" must not pass for the shell."""
    return f"./{path}" if str(path) == ENVIRONMENT else str(path)


def _given(from_file: Mapping[str, Value], path: Path) -> dict[str, tuple[Value, str]]:
    """Each setting that has a value, and where that is from. The environment wins."""
    given = {}
    source = _source_name(path)
    for name in PARSERS:
        if text := _unquoted(os.environ.get(name, "")):
            given[name] = Value(text, text), ENVIRONMENT
        elif name in from_file and (_unquoted(from_file[name].text) or from_file[name].problem):
            given[name] = from_file[name], source
    return given


def _parsed(name: str, value: Value, source: str) -> Any:
    problem = value.problem
    if not problem:
        try:
            return PARSERS[name](_unquoted(value.text))
        except ValueError as error:
            problem = str(error)
    may_be_secret = name in KEYS or "@" in value.written or "?" in value.written
    raise UsageError(f"{source}: {name}={'(hidden)' if may_be_secret else shorten(value.written, 80)}: {problem}")


def _without_strayed_keys(settings: Settings, from_file: Mapping[str, Value], path: Path) -> Settings:
    """A file's key is for the server that the file names, so it stays behind when the environment names another."""
    addresses = {}
    for name in from_file.keys() & _ADDRESSES:
        try:
            addresses[name.lower()] = _parsed(name, from_file[name], str(path))
        except UsageError:  # it is overridden, and what it names is not the server in use
            addresses[name.lower()] = "http://unreadable.invalid"
    as_filed = Settings(**addresses)
    for name in KEYS:
        meant, is_from_file = as_filed.key_address(name), settings.sources.get(name, ENVIRONMENT) != ENVIRONMENT
        if is_from_file and meant and not is_same_server(meant, settings.key_address(name)):
            warning = (
                f"{path}: {name} is not sent, since the environment names another server than this file does. "
                f"If that server needs a key, set {name} in the environment too."
            )
            unset: dict[str, Any] = {name.lower(): None}
            sources = {other: source for other, source in settings.sources.items() if other != name}
            settings = replace(settings, **unset, sources=sources, warnings=(*settings.warnings, warning))
            settings = replace(settings, filled_from_shell=settings.filled_from_shell - {name})
    return settings


def load_settings(env_file: Path | None = None) -> Settings:
    """Settings from the environment, and from `env_file` (default: .env in the working folder)."""
    warnings: list[str] = []
    path = env_file or Path(".env")
    from_file = read_env_file(path, PARSERS, warnings) if env_file or path.is_file() else {}
    given = _given(from_file, path)
    if "HF_ENDPOINT" in given and given["HF_ENDPOINT"][1] != ENVIRONMENT:
        # The shell's token is for Hugging Face itself, so the file's mirror gets only the file's.
        given.pop("HF_TOKEN", None)
        if "HF_TOKEN" in from_file:
            given["HF_TOKEN"] = from_file["HF_TOKEN"], _source_name(path)
    values: dict[str, Any] = {}
    sources = {}
    for name, (value, source) in given.items():
        try:
            values[name.lower()], sources[name] = _parsed(name, value, source), source
        except UsageError:
            # OLLAMA_HOST belongs to another program, so a bad one stops only those who rely on it.
            if name != "OLLAMA_HOST" or not (values.get("llm_base_url") or values.get("llm_provider") == "lmstudio"):
                raise
    filled = frozenset(name for name in sources if given[name][0].uses_shell)
    settings = Settings(**values, sources=sources, filled_from_shell=filled, warnings=tuple(warnings))
    return _without_strayed_keys(settings, from_file, path)
