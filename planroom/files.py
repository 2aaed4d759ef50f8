"""Reads files as people save them, and writes files so that a crash leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from planroom import limits
from planroom.errors import StorageError, UsageError


def decode(data: bytes) -> str | None:
    """The text with plain newlines, or None for binary data."""
    from charset_normalizer import from_bytes  # here, so that --help does not wait for it

    match = from_bytes(data).best()
    return None if match is None or "\0" in str(match) else str(match).replace("\r\n", "\n").replace("\r", "\n")


def _within(data: bytes, name: str, limit: int) -> bytes:
    if len(data) > limit:
        raise UsageError(f"{name} is larger than the limit of {limit:,} bytes. Give a smaller one.")
    return data


def decode_input(data: bytes, name: str, limit: int = limits.SMALL_FILE_BYTES) -> str:
    text = decode(_within(data, name, limit))
    if text is None:
        raise UsageError(f"{name} is not text. Save it as plain UTF-8 text.")
    return text


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            return _within(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path, limit: int = limits.SMALL_FILE_BYTES) -> str:
    return decode_input(read_bytes(path, limit), str(path), limit)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write into our own error."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, or check the path and its permissions."
        ) from None


def write_text(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(text.encode("utf-8", "replace"))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_new(folder: Path, files: dict[str, str], advice: str) -> list[Path]:
    """Writes all of the files, or none if any would replace a different one."""
    texts = {folder / name: text for name, text in files.items()}
    with writing(folder):
        present = [path for path in texts if path.exists() or path.is_symlink()]
        taken = [path for path in present if not (path.is_file() and path.read_bytes() == texts[path].encode())]
    if taken:
        raise UsageError(f"Nothing was written, because this would replace {', '.join(map(str, taken))}. {advice}")
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


def new_folder(parent: Path, name: str) -> Path:
    """Creates `name`, or `name-2` and so on. mkdir is the claim, so two processes never get the same one."""
    with writing(parent):
        parent.mkdir(parents=True, exist_ok=True)
        number = 1
        while True:
            folder = parent / (name if number == 1 else f"{name}-{number}")
            try:
                folder.mkdir()
            except FileExistsError:
                number += 1
            else:
                return folder
