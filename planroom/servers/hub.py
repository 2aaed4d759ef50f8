"""Imports a model from Hugging Face into Ollama, once small files have shown that it will work there."""

import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from filelock import FileLock
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import tqdm

from planroom.errors import ServerError, UsageError
from planroom.files import write_text, writing
from planroom.llm.ollama_provider import sdk
from planroom.llm.wire import Failure, Server, UnknownArchitecture
from planroom.servers.downloads import Asker, Progress, cache_folder, require_consent, size_text
from planroom.text import parse_json

_CONFIG, _TOKENIZER, _TEMPLATE = "config.json", "tokenizer_config.json", "chat_template.jinja"
_MODEL_FILES = re.compile(
    r"[\w.-]+\.safetensors|(generation_config|tokenizer|special_tokens_map|added_tokens)\.json|tokenizer\.model"
)
_IMPORT_SECONDS = 3600  # converting a large model is silent for long
_NO_TENSORS = (2).to_bytes(8, "little") + b"{}"


@contextmanager
def _from_hub(repository: str) -> Iterator[str]:
    """Yields the hub's address."""
    try:
        yield os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    except HfHubHTTPError as error:
        raise ServerError(
            f"Hugging Face answered {error.response.status_code} for {repository}. Check the name. "
            "For a private or gated model, set HF_TOKEN."
        ) from None
    except (httpx2.HTTPError, LocalEntryNotFoundError, ConnectionError) as error:
        raise ServerError(
            f"The download of {repository} failed ({type(error).__name__}). "
            "Check the network and run again; whole files are kept."
        ) from None


def _bar_for(progress: Progress, before: int, total: int) -> Any:
    class Bar(tqdm):
        def __init__(self, **settings: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]
            self.done = before + settings.get("initial", 0)

        def update(self, size: int = 1) -> None:
            self.done += size
            progress(self.done, total)

    return Bar


def _download(repository: str, files: Sequence[RepoFile], folder: Path, progress: Progress) -> None:
    done, total = 0, sum(file.size for file in files)
    for file in files:
        with writing(folder), _from_hub(repository) as hub:
            bar = _bar_for(progress, done, total)
            huggingface_hub.hf_hub_download(repository, file.path, local_dir=folder, endpoint=hub, tqdm_class=bar)
        done += file.size
        with (folder / file.path).open("rb") as saved:  # the library checks only the size
            is_damaged = file.lfs and hashlib.file_digest(saved, "sha256").hexdigest() != file.lfs.sha256
        if is_damaged:
            (folder / file.path).unlink()
            raise ServerError(f"{file.path} arrived damaged. Run the command again to fetch it anew.")


def _require_template(repository: str, folder: Path) -> None:
    """Ollama reads a chat template only from the tokenizer's settings, so one in its own file is moved there."""
    try:
        settings = dict(parse_json((folder / _TOKENIZER).read_text("utf-8")))
        template = settings.get("chat_template") or (folder / _TEMPLATE).read_text("utf-8")
    except (OSError, ValueError, TypeError):
        raise UsageError(f"{repository} has no chat template, so it cannot chat. Choose an instruct model.") from None
    write_text(folder / _TOKENIZER, json.dumps(settings | {"chat_template": template}))


def _require_known_architecture(server: Server, repository: str, folder: Path) -> None:
    """Only this Ollama knows what it can convert. With no tokenizer, the trial fails either way, and makes no model."""
    empty = folder / "trial"
    with writing(empty):
        empty.write_bytes(_NO_TENSORS)
    try:
        with sdk(server) as client:
            blobs = {_CONFIG: client.create_blob(folder / _CONFIG), "model.safetensors": client.create_blob(empty)}
            list(client.create("planroom-trial", files=blobs, stream=True))
    except UnknownArchitecture as failure:
        raise UsageError(
            f"Ollama cannot import {repository}: {failure.words}. Use a GGUF build of it, as hf.co/OWNER/NAME."
        ) from None
    except Failure:
        return


def import_model(server: Server, repository: str, name: str, asker: Asker) -> None:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise UsageError(f"hf:{repository} is not a Hugging Face model. Write hf:OWNER/NAME.")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    with _from_hub(repository) as hub:
        listing = [each for each in huggingface_hub.HfApi(hub).list_repo_tree(repository) if isinstance(each, RepoFile)]
    small = [file for file in listing if file.path in (_CONFIG, _TOKENIZER, _TEMPLATE)]
    large = [file for file in listing if _MODEL_FILES.fullmatch(file.path)]
    if not any(file.path.endswith(".safetensors") for file in large) or all(file.path != _CONFIG for file in small):
        raise ServerError(f"{repository} has no safetensors weights. For a GGUF repository, write hf.co/{repository}.")
    require_consent(asker, f"the model {repository} from Hugging Face ({size_text(sum(file.size for file in large))})")
    folder = cache_folder() / "downloads" / repository.replace("/", "--")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        _download(repository, small, folder, lambda done, total: None)
        _require_template(repository, folder)
        _require_known_architecture(server, repository, folder)
        with asker.progress(f"Downloading {repository}") as progress:
            _download(repository, large, folder, progress)
        asker.say(f"Importing {repository} into Ollama. This takes a minute or two, once.")
        with sdk(replace(server, timeout=_IMPORT_SECONDS)) as client:
            blobs = {
                path: client.create_blob(folder / path) for path in (_CONFIG, _TOKENIZER, *(f.path for f in large))
            }
            steps = [part.status for part in client.create(name, quantize="q8_0", files=blobs, stream=True)]
        if steps[-1:] != ["success"]:
            raise ServerError(f"The import of {repository} broke off. Run the command again; the download is kept.")
        shutil.rmtree(folder, ignore_errors=True)
