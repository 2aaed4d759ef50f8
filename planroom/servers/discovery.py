"""Asks a server what it is, which models it has, and how large their windows are."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import httpx

from planroom.errors import ServerError
from planroom.llm.transport import Transport
from planroom.llm.wire import Failure, Redirected, Server, classify
from planroom.text import one_line, parse_json

_PROBE_SECONDS = 10
_NOT_FOR_CHAT = re.compile(r"embed|rerank|minilm|\bbge\b|\bbert\b|-bert|whisper", re.IGNORECASE)
_CLOUD_TAG = re.compile(r"[:-]cloud$", re.IGNORECASE)


class NoServer(ServerError):
    pass


@dataclass(frozen=True)
class ListedModel:
    """A model that a server has."""

    name: str
    chat: bool = True
    loaded: bool = False
    window: int | None = None  # the most that the server will give it
    thinks: bool = False
    billions: float | None = None
    cloud: bool = False
    size: int | None = None
    family: str | None = None


def _fetch(server: Server, url: str, body: dict[str, str] | None = None) -> dict[str, Any]:
    """A JSON object from the server; empty if it has no such route."""
    try:
        with httpx.Client(transport=Transport(server), trust_env=False, timeout=_PROBE_SECONDS) as http:
            response = http.request("POST" if body else "GET", url, json=body)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise NoServer(
            f"No server answers at {server.url} ({one_line(str(error)) or type(error).__name__}). "
            "Start it (`ollama serve`, or `lms server start` for LM Studio), or correct LLM_BASE_URL."
        ) from None
    if response.status_code in (401, 403, 503):
        raise classify(server, response.text, response.status_code)
    try:
        data = parse_json(response.text)
    except ValueError:
        return {}
    return data if response.is_success and isinstance(data, dict) and "error" not in data else {}


def _billions(*texts: object) -> float | None:
    for text in texts:
        if found := re.search(r"(?<![\w.])(\d+(?:\.\d+)?)([bm])(?![a-z0-9])", str(text).lower().replace("_", "-")):
            return float(found[1]) / (1000 if found[2] == "m" else 1)
    return None


def _listed(
    name: str, kind: object = "", size_hint: object = "", *, family: object = None, remote: bool = False, **facts: Any
) -> ListedModel:
    chat = not _NOT_FOR_CHAT.search(f"{name} {kind}")
    facts |= {"cloud": remote or bool(_CLOUD_TAG.search(name)), "family": str(family) if family else None}
    return ListedModel(one_line(name), chat=chat, billions=_billions(size_hint, name), **facts)


def _ollama(server: Server, root: str) -> list[ListedModel] | None:
    models = _fetch(server, f"{root}/api/tags").get("models", False)
    # llama.cpp imitates this route, but not /api/version.
    if models is False or "version" not in _fetch(server, f"{root}/api/version"):
        return None
    return [
        _listed(
            entry["name"],
            (entry.get("details") or {}).get("family"),
            (entry.get("details") or {}).get("parameter_size"),
            family=(entry.get("details") or {}).get("family"),
            remote=bool(entry.get("remote_host")),
            size=entry.get("size"),
        )
        for entry in models or []
    ]


def ollama_version(server: Server) -> tuple[int, ...]:
    version = str(_fetch(server, f"{server.url}/api/version").get("version"))
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:3])


def _lm_studio(server: Server, root: str) -> list[ListedModel] | None:
    models = _fetch(server, f"{root}/api/v1/models").get("models")
    if isinstance(models, list) and all("key" in entry for entry in models):
        listing = []
        for entry in models:
            # Until a model is loaded its window is unknown, since LM Studio seldom loads the maximum.
            thinks = bool((entry.get("capabilities") or {}).get("reasoning"))
            listed = _listed(
                entry["key"],
                entry.get("type"),
                entry.get("params_string"),
                family=entry.get("architecture"),
                thinks=thinks,
            )
            loaded = [
                replace(
                    listed,
                    name=one_line(each.get("id", listed.name)),
                    loaded=True,
                    window=each["config"].get("context_length"),
                )
                for each in entry.get("loaded_instances") or []
            ]
            listing += loaded + ([] if any(each.name == listed.name for each in loaded) else [listed])
        return listing
    older = _fetch(server, f"{root}/api/v0/models").get("data")
    return older and [
        _listed(
            e["id"],
            e.get("type"),
            family=e.get("arch"),
            loaded=e.get("state") == "loaded",
            window=e.get("loaded_context_length"),
        )
        for e in older
    ]


def _compatible(server: Server, base: str) -> list[ListedModel] | None:
    models = _fetch(server, f"{base}/models").get("data")
    if not isinstance(models, list):
        return None
    root, listing = base.removesuffix("/v1"), []
    for entry in models:
        window, meta = entry.get("max_model_len"), entry.get("meta") or {}
        if entry.get("owned_by") == "llamacpp":
            with suppress(Redirected):
                window = _fetch(server, f"{root}/props").get("default_generation_settings", {}).get("n_ctx")
        size = f"{meta['n_params'] / 1e9:.2f}b" if "n_params" in meta else ""
        listing.append(_listed(entry["id"], size_hint=size, window=window or None))
    if any(entry.get("owned_by") == "library" for entry in models):
        return _with_ollamas_facts(server, root, listing)
    return listing


def _with_ollamas_facts(server: Server, root: str, listing: list[ListedModel]) -> list[ListedModel]:
    """Ollama's compatible API gives only names, and a model can be renamed to anything."""
    native: dict[str, ListedModel] = {}
    with suppress(Failure):  # a proxy may let only /v1 through
        native = {listed.name: listed for listed in _ollama(server, root) or []}
    return [native.get(listed.name, listed) for listed in listing]


def identify(server: Server) -> tuple[Server, list[ListedModel]]:
    """What really answers at an address, with the URL mended to suit it. `server.provider` is tried first."""
    root = re.sub(r"(/v1)+$", "", server.url)
    attempts = [
        ("ollama", root, _ollama, root),
        ("lmstudio", f"{root}/v1", _lm_studio, root),
        ("openai", f"{root}/v1", _compatible, f"{root}/v1"),
        ("openai", root, _compatible, root),
    ]
    redirected = None
    for provider, url, list_models, at in sorted(attempts, key=lambda attempt: attempt[0] != server.provider):
        try:
            listing = list_models(server, at)
        except (KeyError, TypeError, AttributeError):  # something else, with a route of the same name
            continue
        except Redirected as failure:  # some servers send every unknown route to their home page
            redirected = redirected or failure
            continue
        if listing is not None:
            return replace(server, provider=provider, url=url), listing
    raise redirected or ServerError(
        f"What answers at {server.url} is not Ollama, LM Studio or an OpenAI-compatible server. Check LLM_BASE_URL."
    )


def with_details(server: Server, listed: ListedModel) -> ListedModel:
    """Adds what Ollama tells only about one model at a time."""
    if server.provider != "ollama":
        return listed
    shown = _fetch(server, f"{server.url}/api/show", {"model": listed.name})
    info, can = shown.get("model_info") or {}, shown.get("capabilities")
    window = info.get(f"{info.get('general.architecture')}.context_length")
    return replace(
        listed,
        window=window,
        chat="completion" in can if can else listed.chat,
        thinks="thinking" in (can or ()),
        family=(shown.get("details") or {}).get("family") or listed.family,
    )
