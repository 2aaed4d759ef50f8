"""The text of a brief's file. Each library is imported only for its own kind, so that the idea prompt stays quick."""

import io
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from planroom import limits
from planroom.errors import UsageError
from planroom.files import decode_input, read_bytes, read_text


def _docx_blocks(data: bytes) -> Iterator[str]:
    """As Markdown, so that Word's headings, lists and tables are read like any others."""
    import docx
    from docx.table import Table

    for block in docx.Document(io.BytesIO(data)).iter_inner_content():
        if isinstance(block, Table):
            rows = [[" ".join(cell.text.split()).replace("|", r"\|") for cell in row.cells] for row in block.rows]
            rows[1:1] = [["---"] * len(rows[0])] if rows else []
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
            continue
        style = (block.style.name or "") if block.style else ""
        number = int(style[-1]) if style[-1:].isdigit() else 1
        depths = [int(depth) for depth in block._p.xpath("./w:pPr/w:numPr/w:ilvl/@w:val")]
        if not (text := block.text.strip()):
            continue
        if style.startswith(("Heading", "Title")):
            yield f"{'#' * min(number + style.startswith('Heading'), 6)} {text}"
        elif depths or style.startswith("List"):
            yield f"{'  ' * (depths[0] if depths else number - 1)}- {text}"
        elif all(run.bold for run in block.runs if run.text.strip()) and block.runs:
            yield f"**{text}**"
        else:
            yield text


def _docx(data: bytes) -> str:
    return "\n\n".join(_docx_blocks(data))


def _pdf(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw that it gets past
    return "\n".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages)


def _rtf(data: bytes) -> str:
    from striprtf.striprtf import rtf_to_text

    text: str = rtf_to_text(decode_input(data, "It", limits.DOCUMENT_BYTES))  # type: ignore[no-untyped-call]
    return text.replace("\n", "\n\n")  # in RTF a line is a paragraph, while in Markdown it would run on


_READERS: dict[str, Callable[[bytes], str]] = {".docx": _docx, ".pdf": _pdf, ".rtf": _rtf}


def read_document(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        text = read_text(path)
    else:
        data = read_bytes(path, limits.DOCUMENT_BYTES)
        try:
            text = _READERS[suffix](data)
        except Exception as error:  # these libraries raise many types for a damaged or locked file
            raise UsageError(
                f"{path} cannot be read as a {suffix} file ({error}). Save it again, or as plain text."
            ) from None
    if not text.strip():
        cause = "If it is a scan, run OCR on it first." if suffix == ".pdf" else "Write the idea in it."
        raise UsageError(f"{path} has no text. {cause}")
    return text
