"""Turns the settings into two models that are ready to be called."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property

from planroom.errors import ServerError, UsageError
from planroom.llm.capabilities import HOW_TO_RAISE
from planroom.llm.profile import SMALL_BELOW_BILLIONS
from planroom.llm.wire import PROVIDER_NAMES, Model, Server, Unauthorized
from planroom.servers.discovery import ListedModel, NoServer, identify, with_details
from planroom.servers.downloads import Asker
from planroom.servers.private_ollama import private_ollama
from planroom.servers.starter import fetch_first, fetch_model, local_names
from planroom.settings import DEFAULT_MODEL, DEFAULT_URLS, Settings, Tier
from planroom.settings import TIERS as TIERS
from planroom.text import did_you_mean

# Unless the user sets one. At 0.7, a 3B model took a REST API for an app with screens.
PLANNING_TEMPERATURE = 0.1
_SLOW_ABOVE_BILLIONS = 35
Found = tuple[Server, list[ListedModel]]


class NothingRunning(NoServer):
    """No server is set, and none is at its usual address."""


def _server(settings: Settings, tier: Tier, provider: str, url: str) -> Server:
    return Server(provider, url, settings.key(tier), settings.llm_timeout, settings.key_name(tier))


def assumed_model(settings: Settings, tier: Tier) -> Model:
    """A tier's model going by the settings alone, for when no server may be contacted."""
    url = settings.url(tier)
    provider = settings.llm_provider or ("openai" if url and url.endswith("/v1") else "ollama")
    url = url or settings.default_url(provider)
    if provider == "ollama":
        url = url.removesuffix("/v1")
    elif url.count("/") == 2:
        url += "/v1"
    temperature = settings.code_temperature if tier == "code" else settings.reasoning_temperature
    server = _server(settings, tier, provider, url)
    planning = None if f"{tier.upper()}_TEMPERATURE" in settings.sources else PLANNING_TEMPERATURE
    name = settings.model(tier) or DEFAULT_MODEL
    return Model(server, name, settings.llm_num_ctx, temperature, settings.llm_think, planning_temperature=planning)


def find_model(listing: list[ListedModel], name: str) -> ListedModel | None:
    wanted = [each.lower() + tag for each in local_names(name) for tag in ("", ":latest")]
    return next((listed for listed in listing if listed.name.lower() in wanted), None)


class Connector:
    """With `stack`, it may start a private Ollama and fetch models. Without, it only looks."""

    def __init__(self, settings: Settings, asker: Asker, stack: ExitStack | None) -> None:
        self._settings, self._asker, self._stack = settings, asker, stack
        self._found: dict[tuple[str | None, str], Found] = {}
        self._said: set[str] = set()
        self._chosen: str | None = None

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._asker.say(text)

    def _place(self, tier: Tier) -> tuple[str | None, str]:
        """Tiers share what was found only if they share both the address and the key."""
        return self._settings.url(tier), self._settings.key_name(tier)

    def server(self, tier: Tier) -> Found:
        place = self._place(tier)
        if place not in self._found:
            is_set = self._settings.url(tier)
            found = self._at(assumed_model(self._settings, tier).server) if is_set else self._discover(tier)
            self._found[place] = found
        return self._found[place]

    def _at(self, asked: Server) -> Found:
        # With no provider set, the native APIs go first: they tell us the window.
        chosen = self._settings.llm_provider
        server, listing = identify(asked if chosen else replace(asked, provider="ollama"))
        if chosen and server.provider != chosen and (chosen, server.provider) != ("lmstudio", "openai"):
            raise UsageError(
                f"LLM_PROVIDER is {chosen}, but {asked.url} is {PROVIDER_NAMES[server.provider]}. "
                f"Set LLM_PROVIDER={server.provider}, or point LLM_BASE_URL at {PROVIDER_NAMES[chosen]}."
            )
        return replace(server, provider=chosen or server.provider), listing

    def _at_usual_address(self, tier: Tier, provider: str) -> Found:
        server = _server(self._settings, tier, provider, self._settings.default_url(provider))
        if server.key and not self._settings.llm_provider:
            # Nothing says which server the key is for, so only one that asks for a key gets it.
            with suppress(Unauthorized):
                return self._at(replace(server, key=None))
        return self._at(server)

    def _discover(self, tier: Tier) -> Found:
        settings = self._settings
        running: list[Found] = []
        for provider in [settings.llm_provider] if settings.llm_provider else DEFAULT_URLS:
            try:
                running.append(self._at_usual_address(tier, provider))
            except NoServer:
                if settings.llm_provider == "lmstudio":
                    raise
        wanted = settings.model(tier)
        for server, listing in running:
            if find_model(listing, wanted) if wanted else any(o.chat and not o.cloud for o in listing):
                return server, listing
        if running and (settings.llm_provider or wanted or running[0][0].provider == "ollama"):
            return running[0]
        return identify(self._private_server)

    @cached_property
    def _private_server(self) -> Server:
        if not self._stack:
            raise NothingRunning("No Ollama or LM Studio is running.")
        url = self._stack.enter_context(private_ollama(self._settings, self._asker))
        self._say("No model server is running, so a private Ollama was started. It stops with this program.")
        return Server("ollama", url, None, self._settings.llm_timeout)

    def _refresh(self, tier: Tier, name: str) -> ListedModel:
        server, listing = self._found[self._place(tier)] = identify(self.server(tier)[0])
        listed = find_model(listing, name)
        if not listed:
            raise ServerError(f"{server} does not list {name} after fetching it. Read the server's log.")
        return listed

    def _named(self, tier: Tier, name: str) -> ListedModel:
        server, listing = self.server(tier)
        if listed := find_model(listing, name):
            return listed
        names = [listed.name for listed in listing if listed.chat]
        setting = "CODE_MODEL" if tier == "code" and self._settings.code_model else "REASONING_MODEL"
        hint = did_you_mean(name, names)
        problem = (
            f"{setting} is {name}, which {server} does not have. "
            f"It has: {', '.join(names[:30]) or 'no chat model'}.{hint}"
        )
        if server.provider != "ollama":
            raise UsageError(f"{problem} Set one of those, or load the model on the server.")
        if not self._stack:
            raise UsageError(f"{problem} `plan` offers to pull it.")
        self._say(problem)
        fetch_model(server, name, self._settings, self._asker)
        return self._refresh(tier, name)

    def _any(self, tier: Tier) -> ListedModel:
        server, listing = self.server(tier)
        starters = [find_model(listing, name) for name in (self._chosen, *self._settings.starter_models) if name]

        def rank(listed: ListedModel) -> tuple[bool, bool, bool, float]:
            """The default model, then what is loaded already, then the largest that is still likely to be quick."""
            size = listed.billions or 0
            return listed not in starters[:1], not listed.loaded, size > _SLOW_ABOVE_BILLIONS, -size

        ranked = sorted((listed for listed in listing if listed.chat and not listed.cloud), key=rank)
        listed = next((o for o in (with_details(server, o) for o in ranked) if o.chat), None)
        if not listed:
            if server.provider != "ollama" or not self._stack:
                cloud = ", ".join(each.name for each in listing if each.cloud)
                but = f" but {cloud}, in the cloud, which only REASONING_MODEL can choose" if cloud else ""
                raise ServerError(
                    f"{server} has no chat model{but}. Download or load one there; on Ollama, `plan` offers to."
                )
            listed = self._refresh(tier, fetch_first(server, self._settings, self._asker))
        self._chosen = listed.name
        return listed

    def model(self, tier: Tier) -> Model:
        settings = self._settings
        server, _ = self.server(tier)
        name = settings.model(tier)
        listed = with_details(server, self._named(tier, name) if name else self._any(tier))
        if not listed.chat:
            others = ", ".join(o.name for o in self.server(tier)[1] if o.chat and o.name != listed.name) or "none"
            raise UsageError(
                f"{listed.name} is an embedding model, and cannot chat. Chat models on {server}: {others}."
            )
        window = min(settings.llm_num_ctx, listed.window or settings.llm_num_ctx)
        if self._stack:
            self._say(f"Using {listed.name} on {server}, with a window of {window:,} tokens.")
        if window < settings.llm_num_ctx:
            advice = (
                "It was trained for no more; choose another model to raise it."
                if server.provider == "ollama"
                else HOW_TO_RAISE[server.provider]
            )
            self._say(f"LLM_NUM_CTX is {settings.llm_num_ctx:,}, but {listed.name} has only {window:,}. {advice}")
        self._warn(server, listed)
        think = settings.llm_think if listed.thinks or server.provider != "ollama" else None
        assumed = assumed_model(replace(settings, llm_base_url=server.url), tier)
        found = replace(assumed, server=server, name=listed.name, window=window)
        return replace(found, think=think, thinks=listed.thinks, billions=listed.billions, family=listed.family)

    def _warn(self, server: Server, listed: ListedModel) -> None:
        if listed.cloud:
            self._say(f"{listed.name} is a cloud model: your idea leaves this machine.")
        elif not server.is_local:
            self._say(f"{server.url} is a remote server: your idea leaves this machine.")
        if listed.billions and listed.billions < SMALL_BELOW_BILLIONS:
            advice = "Expect a short, plain plan, and read every decision."
            self._say(f"{listed.name} is a small model. {advice}")
        if server.is_local and listed.size and hasattr(os, "sysconf"):
            memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            if listed.size > memory:
                self._say(
                    f"{listed.name} takes {listed.size / 1e9:.0f} GB and this machine has {memory / 1e9:.0f} GB. "
                    "Unless a GPU holds it, choose a smaller model."
                )


def connect(settings: Settings, asker: Asker, stack: ExitStack) -> dict[Tier, Model]:
    connector = Connector(settings, asker, stack)
    return {tier: connector.model(tier) for tier in TIERS}
