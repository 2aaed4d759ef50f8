"""Gets a model into Ollama: pulled from its registry, or imported from Hugging Face."""

import re

from planroom.errors import ServerError, UsageError
from planroom.llm.ollama_provider import sdk
from planroom.llm.wire import Disconnected, Failure, Server
from planroom.servers.discovery import ollama_version
from planroom.servers.downloads import Asker, CannotImport, require_consent, size_text
from planroom.settings import Settings

HUB_PREFIX = "hf:"
# From here on, safetensors go to the MLX engine. It refuses q8_0, and nothing tells beforehand if it would run them.
_FIRST_WITHOUT_CONVERTER = (0, 34, 1)


def _imported_name(repository: str) -> str:
    return repository.rpartition("/")[2].lower()


def _gguf_build(repository: str) -> str:
    """Only the same owner's build is taken unasked: anyone can publish another."""
    return f"hf.co/{repository}" if repository.lower().endswith("-gguf") else f"hf.co/{repository}-GGUF"


def local_names(name: str) -> list[str]:
    """What Ollama may call a model once it is fetched."""
    if not name.startswith(HUB_PREFIX):
        return [name]
    repository = name.removeprefix(HUB_PREFIX)
    return [_imported_name(repository), _gguf_build(repository)]


def fetch_first(server: Server, settings: Settings, asker: Asker) -> str:
    starters = settings.starter_models
    problems: list[str] = []
    for name in starters:
        try:
            fetch_model(server, name, settings, asker)
        except (ServerError, UsageError) as error:
            problems.append(str(error))
            if name == starters[-1]:
                kind = UsageError if isinstance(error, UsageError) else ServerError
                raise kind(" ".join(problems)) from None
            asker.say(f"{name} was not fetched. {error}")
            continue
        if problems:
            asker.say(
                f"Falling back to {local_names(name)[0]}, because {starters[0]} could not be had. "
                "A small fallback writes much weaker plans."
            )
        return name
    raise UsageError("STARTER_MODELS is empty. Name a model in it, or set REASONING_MODEL.")


def fetch_model(server: Server, name: str, settings: Settings, asker: Asker) -> None:
    if not name.startswith(HUB_PREFIX):
        _pull(server, name, _size_of(server, name), asker)
        return
    repository = name.removeprefix(HUB_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise UsageError(f"{name} is not a Hugging Face model. Write hf:OWNER/NAME.")
    if ollama_version(server) >= _FIRST_WITHOUT_CONVERTER:
        _pull_gguf_build(server, repository, "from 0.34.1, it no longer converts safetensors weights", settings, asker)
        return
    from planroom.servers.hub import Hub, import_model  # its library is slow to load

    try:
        import_model(server, Hub.of(settings), repository, _imported_name(repository), asker)
    except CannotImport as reason:
        _pull_gguf_build(server, repository, str(reason), settings, asker)


def _pull_gguf_build(server: Server, repository: str, reason: str, settings: Settings, asker: Asker) -> None:
    build, problem = _gguf_build(repository), f"Ollama cannot import {repository}: {reason}."
    if unused := [name for name in ("HF_ENDPOINT", "HF_TOKEN") if getattr(settings, name.lower())]:
        problem += f" A pull goes from Ollama straight to hf.co, without your {' or '.join(unused)}."
    try:
        size = _size_of(server, build)
    except Disconnected:
        raise
    except Failure as failure:
        raise UsageError(
            f"{problem} Nor could it pull {build} ({failure.words}). Name a GGUF build of it, as hf.co/OWNER/NAME."
        ) from None
    asker.say(f"{problem} Its owner's GGUF build, {build}, can be pulled instead.")
    _pull(server, build, size, asker)


def _size_of(server: Server, name: str) -> int:
    # Ollama tells a size only once a pull is under way, so one is begun and hung up to learn it.
    # The weights come first, and are all but a few kilobytes of a model.
    with sdk(server) as client:
        return next((part.total for part in client.pull(name, stream=True) if part.total), 0)


def _pull(server: Server, name: str, size: int, asker: Asker) -> None:
    require_consent(asker, f"the model {name} ({size_text(size)})")
    status = None
    with sdk(server) as client, asker.progress(f"Pulling {name}") as progress:
        for part in client.pull(name, stream=True):
            status = part.status
            if part.total and part.total >= size:
                progress(part.completed or 0, part.total)
    if status != "success":
        raise ServerError(f"The pull of {name} broke off. Run the command again; it continues where it stopped.")
