"""RTF, through striprtf, which would keep text that is struck out, deleted or hidden."""

import re

from striprtf.striprtf import rtf_to_text

from planroom.files import decode

_TOKEN = re.compile(rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_UNSEEN = {b"strike", b"striked", b"deleted", b"v", b"pict", b"objdata"}  # pictures too, which are slow to skip later
_CHARACTERS = {b"u", b"emdash", b"endash", b"bullet", b"lquote", b"rquote", b"ldblquote", b"rdblquote"}
_KEPT = {b"{", b"}", b"\\*", b"\\\n", b"\\\r"}


def _seen(data: bytes) -> bytes:
    """Also drops binary data, and the NUL that WordPad ends a file with."""
    kept, groups, position = bytearray(), [frozenset[bytes]()], 0
    while token := _TOKEN.match(data, position):
        position, word, number = token.end(), token[1], token[2]
        if token[0] == b"{":
            groups.append(groups[-1])
        elif token[0] == b"}" and len(groups) > 1:
            groups.pop()
        elif word == b"plain":
            groups[-1] = frozenset()
        elif word in _UNSEEN:
            groups[-1] = groups[-1] - {word} if number == b"0" else groups[-1] | {word}
        is_text = word in _CHARACTERS or (word is None and token[0] not in _KEPT)
        if word == b"bin":
            position += max(int(number or 0), 0)
        elif not (is_text and groups[-1]):
            kept += token[0]
    return bytes(kept).replace(b"\0", b"")


def to_markdown(data: bytes) -> str:
    source = decode(_seen(data))
    if source is None:
        raise ValueError("it is not text")
    text: str = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    # In RTF a line is a paragraph, while in Markdown it would run on. A table's row ends in a bar.
    return "\n\n".join(line.strip().rstrip("|").replace("|", " | ") for line in text.split("\n"))
