"""Gets a model into Ollama: pulled from its registry, or imported from Hugging Face."""

from collections.abc import Sequence

from planroom.errors import ServerError, UsageError
from planroom.llm.ollama_provider import sdk
from planroom.llm.wire import Server
from planroom.servers.downloads import Asker, require_consent, size_text

HUB_PREFIX = "hf:"


def local_name(name: str) -> str:
    """What Ollama calls a model once it is imported."""
    return name.rpartition("/")[2].lower() if name.startswith(HUB_PREFIX) else name


def fetch_first(server: Server, starters: Sequence[str], asker: Asker) -> str:
    problems: list[str] = []
    for name in starters:
        try:
            fetch_model(server, name, asker)
        except (ServerError, UsageError) as error:
            problems.append(str(error))
            if name == starters[-1]:
                kind = UsageError if isinstance(error, UsageError) else ServerError
                raise kind(" ".join(problems)) from None
            asker.say(f"{name} was not fetched. {error}")
            continue
        if problems:
            asker.say(
                f"Falling back to {local_name(name)}, because {starters[0]} could not be had. "
                "A small fallback writes much weaker plans."
            )
        return name
    raise UsageError("STARTER_MODELS is empty. Name a model in it, or set REASONING_MODEL.")


def fetch_model(server: Server, name: str, asker: Asker) -> None:
    if name.startswith(HUB_PREFIX):
        from planroom.servers.hub import import_model  # its library is slow to load

        import_model(server, name.removeprefix(HUB_PREFIX), local_name(name), asker)
    else:
        _pull(server, name, asker)


def _pull(server: Server, name: str, asker: Asker) -> None:
    # Ollama tells a size only once a pull is under way, so one is begun and hung up to learn it.
    # The weights come first, and are all but a few kilobytes of a model.
    with sdk(server) as client:
        size = next((part.total for part in client.pull(name, stream=True) if part.total), 0)
    require_consent(asker, f"the model {name} ({size_text(size)})")
    status = None
    with sdk(server) as client, asker.progress(f"Pulling {name}") as progress:
        for part in client.pull(name, stream=True):
            status = part.status
            if part.total and part.total >= size:
                progress(part.completed or 0, part.total)
    if status != "success":
        raise ServerError(f"The pull of {name} broke off. Run the command again; it continues where it stopped.")
