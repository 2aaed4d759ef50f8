"""Gets a model into Ollama: pulled from its registry, or imported from Hugging Face."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace

from filelock import FileLock

from planroom.errors import ServerError, UsageError
from planroom.files import writing
from planroom.llm.downloads import Asker, cache_folder, download, require_consent, size_text, web
from planroom.llm.ollama_provider import sdk
from planroom.llm.wire import Server

HUB_PREFIX = "hf:"
_WEIGHT_FILES = re.compile(
    r"[\w.-]+\.safetensors|(config|generation_config|tokenizer|tokenizer_config|special_tokens_map"
    r"|added_tokens)\.json|tokenizer\.model"
)
_IMPORT_SECONDS = 3600  # converting a large model is silent for long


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
                raise (
                    type(error)(" ".join(problems))
                    if isinstance(error, UsageError)
                    else ServerError(" ".join(problems))
                ) from None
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
        _import(server, name, asker)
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


def _import(server: Server, name: str, asker: Asker) -> None:
    repository = name.removeprefix(HUB_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise UsageError(f"{name} is not a Hugging Face model. Write hf:OWNER/NAME.")
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    with web(f"{hub}/{repository}") as http:
        listing = http.get(f"{hub}/api/models/{repository}/tree/main").raise_for_status().json()
    files = [entry for entry in listing if _WEIGHT_FILES.fullmatch(entry["path"])]
    if not any(entry["path"].endswith(".safetensors") for entry in files):
        raise ServerError(f"{repository} has no safetensors weights. For a GGUF repository, write hf.co/{repository}.")
    total = sum(entry["size"] for entry in files)
    require_consent(asker, f"the model {repository} from Hugging Face ({size_text(total)})")
    folder = cache_folder() / "downloads" / repository.replace("/", "--")
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        done = 0
        with asker.progress(f"Downloading {repository}") as progress:
            for entry in files:
                url = f"{hub}/{repository}/resolve/main/{entry['path']}"
                sha256 = entry.get("lfs", {}).get("oid")
                download(url, folder / entry["path"], entry["size"], sha256, lambda have: progress(done + have, total))  # noqa: B023
                done += entry["size"]
        asker.say(f"Importing {repository} into Ollama. This takes a minute or two, once.")
        with sdk(replace(server, timeout=_IMPORT_SECONDS)) as client:
            blobs = {entry["path"]: client.create_blob(folder / entry["path"]) for entry in files}
            steps = [part.status for part in client.create(local_name(name), quantize="q8_0", files=blobs, stream=True)]
        if steps[-1:] != ["success"]:
            raise ServerError(f"The import of {repository} broke off. Run the command again; the download is kept.")
        shutil.rmtree(folder, ignore_errors=True)
