"""Cuts a brief into pieces, and gives each the fate that its place in the document shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import wrap

from sentencex import segment

from planroom.brief.headings import heading_role, label_role, note_role
from planroom.brief.lines import could_be_label
from planroom.brief.outline import COLONS, Element, outline
from planroom.plan.items import AskKind, Fate, Priority

_LONGEST_SENTENCE = 700  # beyond this, text with no full stops is cut so that it fits a prompt
_FIELD_WORDS, _STORY_WORDS = 3, 5
_LABELLED = re.compile(r"([^:：]{1,40})[:：]\s*(\S.*)")
_ABBREVIATION = re.compile(r"[A-Za-z]{1,2}\. *")
_AFTER_CLAUSE = re.compile(r"(?:(?<=[,;:] )|(?<=[，；：、]))(?![^()]{0,200}\)|[^][]{0,200}\])")
_FATES: dict[str, Fate] = {"excluded": "excluded", "later": "later", "context": "context", "questions": "context"}
_PRIORITIES: dict[str, Priority] = {"should": "should", "could": "could"}


@dataclass(frozen=True)
class Piece:
    text: str
    kind: AskKind
    fate: Fate = "wanted"
    priority: Priority = "must"
    section: str = ""
    is_question: bool = False
    is_code: bool = False
    headings: tuple[str, ...] = ()  # those above it whose meaning code does not know, outermost first


@dataclass(frozen=True)
class _Place:
    role: str = ""
    section: str = ""
    lead_in: str = ""
    headings: tuple[str, ...] = ()

    def under(self, heading: str) -> "_Place":
        is_known = label_role(heading) or note_role(heading)
        return self if is_known or not heading else replace(self, headings=(*self.headings, heading))

    def within(self, role: str) -> "_Place":
        """A plain heading, such as "Features", does not undo the "Out of scope" that it stands under."""
        is_overruled = self.role in _FATES and role not in _FATES
        return self if role in ("", "priority") or is_overruled else replace(self, role=role)

    def piece(self, text: str, kind: AskKind) -> Piece:
        fate = _FATES.get(self.role, "wanted")
        kinds: dict[str, AskKind] = {"excluded": "exclusion", "context": "background"}
        kind = kinds.get(fate, "constraint" if self.role == "constraint" else kind)
        priority = _PRIORITIES.get(self.role, "must")
        return Piece(text, kind, fate, priority, self.section, self.role == "questions", headings=self.headings)


def clauses(sentence: str) -> list[str]:
    """The sentence cut after its commas and colons. Joined, the parts are the sentence again."""
    return [part for part in _AFTER_CLAUSE.split(sentence) if part]


def is_whole_sentence(text: str) -> bool:
    """Long enough to stand as a requirement, where a label such as "Export" would need words around it."""
    return len(text.split()) >= _STORY_WORDS


def bare(clause: str) -> str:
    return clause.strip(" ,;:，；：、")


def _stops_short(sentence: str) -> bool:
    """Whether its full stop is inside a dotted name, such as Invoice.Total, or ends a lone abbreviation."""
    is_in_name = sentence.endswith(".")  # a sentence that has ended keeps the space after it
    return is_in_name or bool(_ABBREVIATION.fullmatch(sentence))


def _sentences(text: str) -> list[str]:
    found: list[str] = []
    for sentence in segment("en", text):
        if found and _stops_short(found[-1]):
            found[-1] += sentence
        else:
            found.append(sentence)
    return [part for sentence in found for part in wrap(sentence.strip(), _LONGEST_SENTENCE, break_on_hyphens=False)]


def _read_text(text: str, place: _Place, *, is_listed: bool) -> Iterator[Piece]:
    for number, sentence in enumerate(_sentences(text)):
        here = place.within(note_role(sentence))
        labelled = _LABELLED.fullmatch(sentence)
        # "Team: can see the rota" is a wish, so only a heading can make text mere context.
        if labelled and (role := label_role(labelled[1])) and role not in ("context", "priority"):
            here = here.within(role)
            if role in ("excluded", "later"):
                things = (bare(clause).rstrip(".。") for clause in clauses(labelled[2]))
                here = replace(here, section=place.section or labelled[1])
                yield from (here.piece(thing, "feature") for thing in things)
                continue
        whole = f"{place.lead_in} {sentence}".strip() if not number else sentence
        kind: AskKind = "story" if is_whole_sentence(whole) else "feature"
        yield here.piece(whole.rstrip(".。") or whole, kind if is_listed and not whole.endswith(COLONS) else "unsorted")


def _are_fields(entries: Sequence[Element]) -> bool:
    return all(e.shape == "entry" and not e.children and len(e.text.split()) <= _FIELD_WORDS for e in entries)


def _read_list(lead_in: str, entries: Sequence[Element], place: _Place) -> Iterator[Piece]:
    """A list under words that end in a colon. Its entries finish that sentence."""
    label = lead_in.rstrip(":：")
    if (role := heading_role(label)) not in ("", "context"):
        yield from _read(entries, replace(place.within(role), section=place.section or label).under(label))
    elif _are_fields(entries) and place.role not in _FATES and not any(note_role(e.text) for e in entries):
        yield place.piece(f"{place.lead_in} {lead_in} {', '.join(e.text for e in entries)}".strip(), "story")
    elif any(entry.shape == "entry" for entry in entries):
        yield from _read(entries, replace(place, lead_in=f"{place.lead_in} {lead_in}".strip()))
    else:  # it introduces a sample
        yield place.piece(f"{place.lead_in} {lead_in}".strip(), "unsorted")
        yield from _read(entries, place)


def _read_heading(heading: Element, place: _Place, *, is_title: bool) -> Iterator[Piece]:
    # Under "Features", a heading such as "Team" names a feature.
    role = "" if place.role == "wanted" and heading.role == "context" else heading.role
    inner = place.within(role)
    if is_title and not role:
        yield place.piece(heading.text, "unsorted")
    elif not heading.children and not (role and label_role(heading.text)):
        yield inner.piece(heading.text, "feature")
    elif not heading.children:
        yield place.within("context").piece(heading.text, "background")
    else:
        inner = replace(inner.under(heading.text), section=" › ".join(filter(None, [place.section, heading.text])))
    yield from _read(heading.children, inner)


def _read_nesting(block: Element, place: _Place) -> Iterator[Piece]:
    """A line and what nests under it. If the line could be a heading, it stands under itself, to share its fate."""
    if any(child.shape not in ("aside", "code") for child in block.children) and could_be_label(block.text):
        place = place.under(block.text)
    yield from _read_text(block.text, place, is_listed=block.shape == "entry")
    yield from _read(block.children, place.within(note_role(block.text)))


def _read(blocks: Sequence[Element], place: _Place, title: Element | None = None) -> Iterator[Piece]:
    position = 0
    while position < len(blocks):
        block = blocks[position]
        position += 1
        nested = block.children
        if block.shape == "heading":
            yield from _read_heading(block, place, is_title=block is title)
            continue
        if block.shape in ("aside", "code"):
            aside = replace(place, role="context", lead_in="")
            yield replace(aside.piece(block.text, "background"), is_code=block.shape == "code")
            yield from _read(nested, aside)
            continue
        if block.shape == "text" and block.text.endswith(COLONS):
            start = position
            while position < len(blocks) and blocks[position].shape == "entry":
                position += 1
            nested = list(blocks[start:position])
        if nested and (block.text.endswith(COLONS) or label_role(block.text) not in ("", "context")):
            *before, lead_in = _sentences(block.text)
            yield from _read_text(" ".join(before), place, is_listed=block.shape == "entry")
            yield from _read_list(lead_in, nested, place)
        elif block.shape == "row":
            yield place.within(block.role).piece(block.text, "story")
        else:
            yield from _read_nesting(block, place)


def split_brief(text: str) -> list[Piece]:
    """Every piece once, in order. At least one is wanted, since there would else be nothing to plan."""
    blocks = outline(text)
    headings = [block for block in blocks if block.shape == "heading"]
    opens = headings and all(block.shape in ("aside", "code") for block in blocks[: blocks.index(headings[0])])
    title = headings[0] if opens and len(headings) == 1 else None
    unique: dict[tuple[str, str, str], Piece] = {}
    for piece in _read(blocks, _Place(), title):
        if any(char.isalnum() for char in piece.text):
            # The same words may mean something else under another heading.
            unique.setdefault((piece.text.casefold(), piece.fate, piece.section), piece)
    pieces = list(unique.values())
    if pieces and not any(piece.fate == "wanted" for piece in pieces):
        asides = [place for place, piece in enumerate(pieces) if piece.fate == "context"]
        for place in asides:
            pieces[place] = replace(pieces[place], kind="unsorted", fate="wanted", is_question=False, is_code=False)
    return pieces
