"""The text of a brief's file, as its author saw it. Libraries are imported late, to keep the idea prompt quick."""

import re
from pathlib import Path

from planroom import limits
from planroom.errors import UsageError
from planroom.files import decode_input, read_bytes

# Content counts before the name: Word saves RTF and HTML as .doc, and a pipe has no name.
_OPENINGS = {
    "pdf": re.compile(rb"%PDF-"),
    "rtf": re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf"),
    "html": re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html[\s>])"),
    "docx": re.compile(rb"(?s)PK\x03\x04.*?word/document|\xd0\xcf\x11\xe0"),
}
_SUFFIXES = {".docx": "docx", ".pdf": "pdf", ".rtf": "rtf", ".html": "html", ".htm": "html", ".xhtml": "html"}


def _kind(data: bytes, name: str) -> str:
    """Empty for Markdown and plain text."""
    by_content = (kind for kind, opening in _OPENINGS.items() if opening.match(data))
    return next(by_content, _SUFFIXES.get(Path(name).suffix.lower(), ""))


def document_text(data: bytes, name: str) -> str:
    """Markdown, from a document of any kind. `name` is for errors, and its suffix may tell the kind."""
    from planroom.brief.conversion import convert
    from planroom.brief.markup import as_seen

    if len(data) > limits.DOCUMENT_BYTES:
        raise UsageError(f"{name} is larger than the limit of {limits.DOCUMENT_BYTES:,} bytes. Give a smaller one.")
    kind = _kind(data, name)
    text = convert(data, kind, name) if kind else as_seen(decode_input(data, name, limits.DOCUMENT_BYTES))
    if len(text) > limits.SMALL_FILE_BYTES:
        raise UsageError(f"{name} is larger than the limit of {limits.IDEA_CHARS:,} characters. Give a smaller one.")
    return text


def read_document(path: Path) -> str:
    data = read_bytes(path, limits.DOCUMENT_BYTES)
    text = document_text(data, str(path))
    if not text.strip():
        cause = "If it is a scan, run OCR on it first." if _kind(data, path.name) == "pdf" else "Write the idea in it."
        raise UsageError(f"{path} has no text. {cause}")
    return text
