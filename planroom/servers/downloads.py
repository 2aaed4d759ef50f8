"""What every download shares: consent, progress and a place on disk."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from platformdirs import user_cache_path

from planroom.errors import UsageError

Progress = Callable[[int, int], None]  # bytes done, bytes in all


class CannotImport(UsageError):
    """This Ollama cannot use a repository's weights, though it may run a GGUF build of them."""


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
