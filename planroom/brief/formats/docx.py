"""Word, through mammoth, which accepts tracked changes and opens content controls, text boxes and nested tables."""

import io
import zipfile

import mammoth  # type: ignore[import-untyped]
from lxml import etree  # type: ignore[import-untyped]

from planroom import limits
from planroom.brief.formats.html import from_html
from planroom.errors import UsageError

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_UNSEEN_MARKS = {f"{_WORD}strike", f"{_WORD}dstrike", f"{_WORD}vanish"}
_STYLES = "word/styles.xml"
_LOCKED = b"\xd0\xcf\x11\xe0"  # the container of old .doc files, and of any with a password


def _style_map() -> str:
    """The title stands above the headings, and Word's own list styles show their depth only in their names."""
    rules = ["p[style-name='Title'] => h1:fresh", "p[style-name^='toc '] => !"]
    rules += [f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)]
    for depth in range(2, 6):
        for style in ("List Bullet", "List Number"):
            rules.append(f"p[style-name='{style} {depth}'] => {'ul|ol > li > ' * (depth - 1)}ul > li:fresh")
    return "\n".join(rules)


def _marks(properties: etree._Element | None) -> dict[str, bool]:
    marks = [] if properties is None else [mark for mark in properties if mark.tag in _UNSEEN_MARKS]
    return {mark.tag: mark.get(f"{_WORD}val") not in ("0", "false", "off") for mark in marks}


def _remove_unseen(part: etree._Element, styles: dict[str, dict[str, bool]]) -> None:
    """mammoth knows only a single strike that is set on the run itself, and takes a control's prompt for text."""
    for run in list(part.iter(f"{_WORD}r")):
        paragraph = next(run.iterancestors(f"{_WORD}p"), run)
        marks: dict[str, bool] = {}
        for style in (paragraph.find(f"{_WORD}pPr/{_WORD}pStyle"), run.find(f"{_WORD}rPr/{_WORD}rStyle")):
            if style is not None:
                marks |= styles.get(style.get(f"{_WORD}val"), {})
        if any((marks | _marks(run.find(f"{_WORD}rPr"))).values()):
            etree.strip_elements(run, f"{_WORD}t")
    for control in part.findall(f".//{_WORD}sdtPr/{_WORD}showingPlcHdr/../.."):
        etree.strip_elements(control, f"{_WORD}t")


def _seen_parts(package: zipfile.ZipFile) -> io.BytesIO:
    """The package without its pictures, and without the text that its author struck out or hid."""
    parts = [part for part in package.infolist() if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in parts) > limits.DOCUMENT_XML_BYTES:
        raise UsageError(f"unpacks to more than {limits.DOCUMENT_XML_BYTES // 10**6} MB. Give a shorter document.")
    parser = etree.XMLParser(resolve_entities=False)
    styles = {}
    if _STYLES in package.namelist():
        for style in etree.fromstring(package.read(_STYLES), parser).iter(f"{_WORD}style"):
            styles[style.get(f"{_WORD}styleId")] = _marks(style.find(f"{_WORD}rPr"))
    seen = io.BytesIO()
    with zipfile.ZipFile(seen, "w") as copy:
        for part in parts:
            content = package.read(part)
            if part.filename.startswith(("word/document", "word/footnotes", "word/endnotes")):
                root = etree.fromstring(content, parser)
                _remove_unseen(root, styles)
                content = etree.tostring(root)
            copy.writestr(part.filename, content)
    return seen


def to_markdown(data: bytes) -> str:
    if data.startswith(_LOCKED):
        raise UsageError("has a password, or is in Word's old format. Save it as a .docx with no password.")
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        seen = _seen_parts(package)
    page = mammoth.convert_to_html(
        seen, style_map=_style_map(), include_embedded_style_map=False, convert_image=lambda image: []
    )
    return from_html(page.value)
