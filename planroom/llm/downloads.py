"""Downloads that show progress, survive an interruption and are verified."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

import httpx
from platformdirs import user_cache_path

from planroom.errors import ServerError, UsageError
from planroom.files import writing
from planroom.llm.wire import Server

Progress = Callable[[int, int], None]  # bytes done, bytes in all


class Asker(Protocol):
    def say(self, text: str) -> None: ...
    def agree(self, question: str) -> bool: ...
    def progress(self, label: str) -> AbstractContextManager[Progress]: ...


def cache_folder() -> Path:
    return user_cache_path("planroom", appauthor=False)


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"


def require_consent(asker: Asker, what: str) -> None:
    if not asker.agree(f"Download {what}?"):
        raise UsageError(
            f"Planroom needs to download {what}. Pass --yes to agree, or set a server and a model that you have "
            "in .env."
        )


@contextmanager
def web(url: str) -> Iterator[httpx.Client]:
    """A client for a download site, through the user's proxy unless the site is on this machine."""
    try:
        with httpx.Client(follow_redirects=True, timeout=60, trust_env=not Server("openai", url).is_local) as http:
            yield http
    except httpx.HTTPStatusError as error:
        raise ServerError(
            f"{url} answered {error.response.status_code}. Check the name, and that the model is public."
        ) from None
    except (httpx.HTTPError, ImportError, ValueError) as error:
        raise ServerError(
            f"The download from {url} failed: {error}. Check the network and run again; it continues where it stopped."
        ) from None


def download(url: str, target: Path, size: int, sha256: str | None, on_bytes: Callable[[int], None]) -> None:
    partial = target.with_name(target.name + ".partial")
    with writing(target):
        if target.exists() and target.stat().st_size == size:
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        have = partial.stat().st_size
        if have < size:
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
            with web(url) as http, http.stream("GET", url, headers=headers) as response:
                response.raise_for_status()
                with partial.open("ab" if response.status_code == httpx.codes.PARTIAL_CONTENT else "wb") as file:
                    for data in response.iter_bytes():
                        file.write(data)
                        on_bytes(file.tell())
        with partial.open("rb") as whole:
            intact = partial.stat().st_size == size and sha256 in (
                None,
                hashlib.file_digest(whole, "sha256").hexdigest(),
            )
        if not intact:
            partial.unlink()
            raise ServerError(f"{url} arrived damaged. Run the command again to fetch it anew.")
        partial.replace(target)
