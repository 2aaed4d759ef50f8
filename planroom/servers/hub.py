"""Imports a model from Hugging Face into Ollama, once small files have shown that it will work there."""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import httpx2
import huggingface_hub
from filelock import FileLock
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import tqdm

from planroom.addresses import is_same_server
from planroom.errors import ServerError, UsageError
from planroom.files import write_text, writing
from planroom.llm.ollama_provider import sdk
from planroom.llm.wire import Disconnected, Failure, Server, Unauthorized
from planroom.servers.downloads import Asker, CannotImport, Progress, cache_folder, require_consent, size_text
from planroom.settings import DEFAULT_HUB, Settings
from planroom.text import parse_json, shorten

_CONFIG, _TOKENIZER, _TEMPLATE = "config.json", "tokenizer_config.json", "chat_template.jinja"
_INDEX = "model.safetensors.index.json"
_WEIGHTS = re.compile(r"[\w.-]+\.safetensors")
_VOCABULARY = re.compile(r"(generation_config|tokenizer|special_tokens_map|added_tokens)\.json|tokenizer\.model")
_REFUSAL = re.compile(r"architecture|quantiz|q8_0|\bmlx\b|parse config", re.IGNORECASE)
_QUANTIZATION = "q8_0"
_IMPORT_SECONDS = 3600  # converting a large model is silent for long
_NO_TENSORS = (2).to_bytes(8, "little") + b"{}"


@dataclass(frozen=True)
class Hub:
    url: str = field(repr=False)
    token: str | Literal[False] | None = field(repr=False)  # with None, the library takes the saved login

    @classmethod
    def of(cls, settings: Settings) -> "Hub":
        url = settings.hf_endpoint or DEFAULT_HUB
        return cls(url, settings.hf_token or (None if is_same_server(url, DEFAULT_HUB) else False))


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        raise ServerError(
            f"Hugging Face answered {error.response.status_code} for {repository}. Check the name. "
            "For a private or gated model, set HF_TOKEN; for a mirror, set it in the same place as HF_ENDPOINT."
        ) from None
    except (httpx2.HTTPError, LocalEntryNotFoundError, ConnectionError) as error:
        raise ServerError(
            f"The download of {repository} failed ({type(error).__name__}). "
            "Check the network and run again; whole files are kept."
        ) from None
    except (RuntimeError, ValueError) as error:  # hf_xet has no error class of its own
        words = shorten(re.sub(r"https?://\S+", "…", str(error)), 200)  # a signed address is a key
        raise ServerError(
            f"The download of {repository} failed ({words}). Run again; whole files are kept. "
            "If it fails again, set HF_HUB_DISABLE_XET=1 in the environment."
        ) from None


def _bar_for(progress: Progress, before: int, size: int, total: int) -> Any:
    """hf_xet makes two bars for a file, for bytes received and for bytes written. The one that is ahead is shown."""
    furthest = 0

    class Bar(tqdm):
        def __init__(self, **settings: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]
            self.done = settings.get("initial", 0)

        def update(self, more: int = 1) -> None:
            nonlocal furthest
            self.done += more
            furthest = max(furthest, min(self.done, size))
            progress(before + furthest, total)

    return Bar


def _download(hub: Hub, repository: str, files: Sequence[RepoFile], folder: Path, progress: Progress) -> None:
    done, total = 0, sum(file.size for file in files)
    for file in files:
        bar = _bar_for(progress, done, file.size, total)
        with writing(folder), _hub_errors(repository):
            huggingface_hub.hf_hub_download(
                repository, file.path, local_dir=folder, endpoint=hub.url, token=hub.token, tqdm_class=bar
            )
        done += file.size
        progress(done, total)
        with (folder / file.path).open("rb") as saved:  # the library checks only the size
            is_damaged = file.lfs and hashlib.file_digest(saved, "sha256").hexdigest() != file.lfs.sha256
        if is_damaged:
            (folder / file.path).unlink()
            raise ServerError(f"{file.path} arrived damaged. Run the command again to fetch it anew.")


def _one_copy(weights: Sequence[RepoFile], folder: Path) -> list[RepoFile]:
    """Some repositories hold their weights twice: whole, or in their maker's own layout, and as shards."""
    try:
        indexed = set(parse_json((folder / _INDEX).read_text("utf-8"))["weight_map"].values())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        indexed = set()
    paths = {file.path for file in weights}
    shards = {path for path in paths if re.fullmatch(r"model-\d+-of-\d+\.safetensors", path)}
    for copy in (indexed, {"model.safetensors"}, shards):
        if copy and copy <= paths:
            return [file for file in weights if file.path in copy]
    return list(weights)


def _require_template(repository: str, folder: Path) -> None:
    """Ollama reads a chat template only from the tokenizer's settings, so one in its own file is moved there."""
    try:
        settings = dict(parse_json((folder / _TOKENIZER).read_text("utf-8")))
        template = settings.get("chat_template") or (folder / _TEMPLATE).read_text("utf-8")
    except (OSError, ValueError, TypeError):
        raise UsageError(f"{repository} has no chat template, so it cannot chat. Choose an instruct model.") from None
    write_text(folder / _TOKENIZER, json.dumps(settings | {"chat_template": template}))


def _try_import(server: Server, folder: Path) -> None:
    """Only this Ollama knows what it can convert. With no tokenizer, the trial fails either way, and makes no model."""
    empty = folder / "trial"
    with writing(empty):
        empty.write_bytes(_NO_TENSORS)
    try:
        with sdk(server) as client:
            blobs = {_CONFIG: client.create_blob(folder / _CONFIG), "model.safetensors": client.create_blob(empty)}
            list(client.create("planroom-trial", quantize=_QUANTIZATION, files=blobs, stream=True))
    except (Disconnected, Unauthorized):
        raise
    except Failure as failure:
        if _REFUSAL.search(failure.words.removeprefix(str(server))):
            raise CannotImport(failure.words) from None


def import_model(server: Server, hub: Hub, repository: str, name: str, asker: Asker) -> None:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    with _hub_errors(repository):
        tree = huggingface_hub.HfApi(hub.url, token=hub.token).list_repo_tree(repository)
        listing = [each for each in tree if isinstance(each, RepoFile)]
    small = [file for file in listing if file.path in (_CONFIG, _TOKENIZER, _TEMPLATE, _INDEX)]
    weights = [file for file in listing if _WEIGHTS.fullmatch(file.path)]
    if not weights or all(file.path != _CONFIG for file in small):
        raise CannotImport("it has no safetensors weights")
    folder = cache_folder() / "downloads" / repository.replace("/", "--")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        _download(hub, repository, small, folder, lambda done, total: None)
        _require_template(repository, folder)
        _try_import(server, folder)
        large = [file for file in listing if _VOCABULARY.fullmatch(file.path)] + _one_copy(weights, folder)
        size = size_text(sum(file.size for file in large))
        require_consent(asker, f"the model {repository} from Hugging Face ({size})")
        with asker.progress(f"Downloading {repository}") as progress:
            _download(hub, repository, large, folder, progress)
        asker.say(f"Importing {repository} into Ollama. This takes a minute or two, once.")
        with sdk(replace(server, timeout=_IMPORT_SECONDS)) as client:
            blobs = {
                path: client.create_blob(folder / path) for path in (_CONFIG, _TOKENIZER, *(f.path for f in large))
            }
            steps = [part.status for part in client.create(name, quantize=_QUANTIZATION, files=blobs, stream=True)]
        if steps[-1:] != ["success"]:
            raise ServerError(f"The import of {repository} broke off. Run the command again; the download is kept.")
        shutil.rmtree(folder, ignore_errors=True)
