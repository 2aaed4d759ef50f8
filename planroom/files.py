"""Reads files as people save them, and writes files so that a crash leaves the old one whole."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from planroom import limits
from planroom.errors import StorageError, UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str | None:
    """The text in UTF-8, UTF-16 or Windows-1252 bytes, with plain newlines; None for binary data."""
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1]
    if not encodings:
        even, odd = data[0::2].count(0), data[1::2].count(0)
        # UTF-16 without its mark shows as zeros in every other byte.
        if max(even, odd) > len(data) / 8 and min(even, odd) <= len(data) / 50:
            encodings = ["utf-16-le" if odd > even else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        return None if "\0" in text else text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return None


def decode_input(data: bytes, name: str, limit: int = limits.SMALL_FILE_BYTES) -> str:
    if len(data) > limit:
        raise UsageError(f"{name} is larger than the limit of {limit:,} bytes. Give a smaller one.")
    text = decode(data)
    if text is None:
        raise UsageError(f"{name} is not text. Save it as plain UTF-8 text.")
    return text


def read_text(path: Path, limit: int = limits.SMALL_FILE_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return decode_input(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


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
