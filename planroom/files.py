"""Reads files as people save them, and writes files so that a crash leaves the old one whole."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from planroom import limits
from planroom.errors import StorageError, UsageError
from planroom.links import destination

_NO_WAITING = getattr(os, "O_NONBLOCK", 0)  # Windows has none


def decode(data: bytes) -> str | None:
    """The text with plain newlines, or None for binary data."""
    import chardet  # here, so that --help does not wait for it

    era = chardet.EncodingEra.MODERN_WEB  # with DOS and mainframe code pages in the running, a short file is misread
    uncoloured = data.replace(b"\x1b[", b"  ")  # a terminal's colour codes would pass for binary data
    encoding = chardet.detect(uncoloured, encoding_era=era, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        return None
    text = data.decode(encoding, "replace")
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


def _within(data: bytes, name: str, limit: int) -> bytes:
    if len(data) > limit:
        raise UsageError(f"{name} is larger than the limit of {limit:,} bytes. Give a smaller one.")
    return data


def decode_input(data: bytes, name: str, limit: int = limits.SMALL_FILE_BYTES) -> str:
    text = decode(_within(data, name, limit))
    if text is None:
        raise UsageError(f"{name} is not text: it holds NUL or other control bytes. Save it as plain UTF-8 text.")
    return text


def _is_own_pipe(path: Path) -> bool:
    """As from `<(command)`, /dev/stdin or mkfifo. A link to a pipe may have come with a cloned folder."""
    return path.is_fifo() and (not path.is_symlink() or os.path.abspath(path).startswith(("/dev/", "/proc/")))


def read_bytes(path: Path, limit: int) -> bytes:
    """Waits only for a pipe that is named outright, and that something is writing to."""
    try:
        is_pipe = _is_own_pipe(path)
        if not (is_pipe or stat.S_ISREG(path.stat().st_mode) or path.is_dir() or path.samefile(os.devnull)):
            raise UsageError(f"Cannot read {path}: it leads to a device or a pipe. Put an ordinary file in its place.")
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _NO_WAITING)) as file:
            if is_pipe and _NO_WAITING:
                os.set_blocking(file.fileno(), True)
            return _within(file.read(limit + 1) or b"", str(path), limit)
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


def _copy_access(old: os.stat_result, draft: Path) -> None:
    mode = old.st_mode & 0o777
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    if draft.stat().st_gid != old.st_gid:
        mode &= ~stat.S_IRWXG  # those rights were given to another group
    with suppress(OSError):  # some file systems have no modes
        draft.chmod(mode)


def write_text(path: Path, text: str) -> None:
    """A file that is there keeps its mode. A link stays a link, and is followed as far as `destination` allows."""
    with writing(path):
        target = destination(path)
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise StorageError(f"Cannot write {path}: a folder, a device or a pipe has that name. Move it away.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
        first_mode = old.st_mode & 0o600 if old else 0o666
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, first_mode)) as file:
                file.write(_encoded(text))
                file.flush()
                os.fsync(file.fileno())
            if old:
                _copy_access(old, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _holds(path: Path, text: str) -> bool:
    data = _encoded(text)
    return path.is_file() and path.stat().st_size == len(data) and read_bytes(path, len(data)) == data


def _obstacle(folder: Path, path: Path, text: str, *, may_replace: bool) -> Path | None:
    """What must not be replaced at the path, or a file where one of its folders must go."""
    for parent in reversed(path.parents):
        if os.path.lexists(parent) and not parent.is_dir():
            return parent
        if folder in parent.parents:
            destination(parent)
    if may_replace and destination(path).is_file():
        return None
    return path if os.path.lexists(path) and not _holds(path, text) else None


def _take_back(made: list[Path]) -> None:
    for path in reversed(made):
        with suppress(OSError):
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()


def write_new(folder: Path, files: dict[str, str], advice: str, replacing: Collection[str] = ()) -> list[Path]:
    """Writes all of the files, or none if any is blocked. Only those in `replacing` may replace a different one."""
    texts = {folder / name: text for name, text in files.items()}
    with writing(folder):
        obstacles = [_obstacle(folder, folder / name, files[name], may_replace=name in replacing) for name in files]
    taken = dict.fromkeys(filter(None, obstacles))
    if taken:
        raise UsageError(f"Nothing was written, because this would replace {', '.join(map(str, taken))}. {advice}")
    made: list[Path] = []
    try:
        for path, text in texts.items():
            missing = [part for part in (*reversed(path.parents), path) if not os.path.lexists(part)]
            made += missing
            if missing:
                write_text(path, text)
    except BaseException:
        _take_back(made)
        raise
    for name in replacing:  # last, since these cannot be taken back
        if folder / name not in made:
            write_text(folder / name, files[name])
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
