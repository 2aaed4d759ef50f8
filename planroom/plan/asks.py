"""Breaks an idea into asks. Code does it, because a small model drops features when it lists them itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from planroom.plan.model import AskKind
from planroom.plan.technologies import name_pattern, named_in
from planroom.plan.words import terms, words
from planroom.text import one_line

_LONGEST_ASK = 500


@dataclass(frozen=True)
class Piece:
    text: str
    kind: AskKind
    optional: bool = False


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_BULLET = re.compile(r"\s*(?:[-*+•–·]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s*)?")
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)(?<=[.!?;])\s+(?![^()]{0,200}\))|(?<=[。！？；])")
_LEAD_IN = _cue(
    r"^(?:(?:and|but|also|oh|so|ok|okay|well|plus|then|please|just|actually|definitely|y|et|und|pero|mais"
    r"|aber)\b[,\s]*)+"
)
_EXCLUSION_START = _cue(
    r"^(?:(?:i|we|it|you)\s+)?(?:really\s+)?(?:(?:do|does)\s?n[o'’]?t\s+(?:need|want|include|add|build"
    r"|bother with|care about)(?:\s+to)?"
    r"|(?:there is |there's )?no need (?:for|to)|with no|no(?!\s+(?:more|less|fewer|longer|one|matter|user"
    r"|idea)\b)|without"
    r"|not(?=\s+an?\s)|leave out|out of scope:?|non-goals?:"
    r"|sin|sans|pas de|ohne|keine?[nm]?|sem|senza|niente|zonder|geen|bez|без)\s+(?:(?:an?|any|the|quiero|necesito)\s+)?"
    r"|^(?:pas d['’]|不需要|不要|无需|不用)"
)
_EXCLUSION_END = _cue(
    r"\s+(?:(?:is|are)\s?(?:not|n['’]t) (?:needed|required|supported|necessary|wanted)|(?:is |are )?out of scope"
    r"|not needed)\b.*"
    r"|は?(?:不要|いらない|なし)(?:です)?$"
)
_REMOVAL = _cue(r"^(?:drop|remove|delete|cut|skip|get rid of|forget(?: about)?)\s+(?:(?:the|all)\s+)?")
_HEDGE = _cue(
    r"\s+(?:for now|yet|please|at all|though|either|needed|required|at this (?:stage|point)|in v\d|features?"
    r"|support)\b.*"
)
_IMPERATIVE = _cue(r"^(?:build|create|make|write|develop|design|implement|add|show|send|let|give|an?)\s")
_STORY = _cue(r"^(?:as an? |(?:the |an? )?\w+ (?:can|must|should|shall)\b)")
_USER_ACTS = _cue(r"^(?:as an? |(?:the |an? )?(?:user|admin|player|customer|visitor)s? )")
_OPTIONAL = _cue(
    r"\b(?:nice[ -]to[ -]have|be (?:nice|cool)|optional(?:ly)?|bonus|maybe|eventually|someday|stretch|if possible)\b"
)
_EXAMPLES = _cue(
    r"\([^()]{0,200}\betc\b[^()]{0,20}\)|\b(?:such as|for example|for instance|e\.g\.|(?<!would )(?<!['’]d )like"
    r"|instead of|rather than|not|if)\s[^.;]*"
)
_SUBJECT_MATTER = _cue(r"\b(?:for|of|about|from|learn|learning|teach|teaches)\s+(?:\w+\s+)?$")
_AFTER_CLAUSE = re.compile(r"(?:(?<=[,;:] )|(?<=[，；：、]))(?![^()]{0,200}\))")
_CLAUSE_BREAK = _cue(r"(?:[,，]\s*|\s[-–—]\s|\s(?=but\s)|\sand\s(?=no\s|i don))(?![^()]{0,200}\))")
_WITHOUT = _cue(r"\s(?=(?:with no|without|sin|sans|ohne|sem|senza|без)\s(?!\w+ing\b))")
_STACK_TALK = terms(
    "use using used built build written write made based stack tech backend frontend database db storage "
    "switch change move replace instead rather than prefer language framework usa usando utilise nutze"
)
_HEADINGS: list[tuple[re.Pattern[str], AskKind]] = [
    (_cue(r"out.of.scope|non-?goals?|not (?:included|needed)|exclu|won['’]t"), "exclusion"),
    (_cue(r"constraints?|non-?functional|limitations"), "constraint"),
]


def excluded_subject(text: str) -> str:
    """What an exclusion rules out: "mobile app" for "no mobile app for now"."""
    text = _REMOVAL.sub("", _EXCLUSION_START.sub("", _LEAD_IN.sub("", text)))
    return _HEDGE.sub("", _EXCLUSION_END.sub("", text)).strip(" .!。")


def _is_exclusion(clause: str, is_change: bool) -> bool:
    clause = _trim(clause)
    return bool(
        _EXCLUSION_START.match(clause) or _EXCLUSION_END.search(clause) or (is_change and _REMOVAL.match(clause))
    )


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Headings, bullets and paragraphs, each with its wrapped lines joined."""
    shape, lines = "", list[str]()
    for line in [*text.splitlines(), ""]:
        bullet, heading = (
            _BULLET.match(line),
            line.startswith("#") or (line.rstrip().endswith(":") and len(line) < 40 and not lines),
        )
        unwrapped = lines and line[:1].isupper() and (shape == "bullet" or len(lines[-1]) < 55)
        if lines and (bullet or heading or unwrapped or not line.strip()):
            yield shape, one_line(" ".join(lines))
            lines = []
        if heading and not bullet:
            yield "heading", one_line(line.strip("#: "))
        elif line.strip():
            shape = shape if lines else "bullet" if bullet else "paragraph"
            lines.append(line[bullet.end() :] if bullet else line)


def _sentences(text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        while len(sentence) > _LONGEST_ASK:
            cut = max(sentence.rfind(", ", 100, _LONGEST_ASK), 0) or max(sentence.rfind(" ", 100, _LONGEST_ASK), 0)
            yield sentence[: cut or _LONGEST_ASK]
            sentence = sentence[cut or _LONGEST_ASK :].lstrip(", ")
        yield sentence


def _trim(text: str) -> str:
    return _LEAD_IN.sub("", text.strip()).strip(" ,.;!。，；")


def _take_exclusions(sentence: str, is_change: bool) -> tuple[list[str], list[str]]:
    """The stretches of a sentence that ask for something, and the clauses that rule something out."""
    cuts = [(m.start(), m.end()) for m in _CLAUSE_BREAK.finditer(sentence)]
    if not _STORY.match(sentence):  # "can log in without a password" is a feature
        cuts = sorted(cuts + [(m.start(), m.end()) for m in _WITHOUT.finditer(sentence)])
    wanted, excluded, start, stretch = [], [], 0, 0
    for end, following in [*cuts, (len(sentence), len(sentence))]:
        if end > start and _is_exclusion(sentence[start:end], is_change):
            wanted.append(sentence[stretch:start])
            excluded.append(_trim(sentence[start:end]))
            stretch = following
        start = max(start, following)
    return [kept for text in [*wanted, sentence[stretch:]] if (kept := _trim(text))], excluded


def _technologies(text: str) -> list[str]:
    """The technologies that the text asks for, as it spells them. Examples and subject matter are left out."""
    text = _EXAMPLES.sub("", re.sub(r"(?i)\b(replace|swap)\b.*?\b(with|for|by)\b", "use", text))
    found = (name_pattern(known.name).search(text) for known in named_in(text))
    return [m[0] for m in found if m and not _SUBJECT_MATTER.search(text[: m.start()])]


def _is_only_stack(text: str) -> bool:
    for known in named_in(text):
        text = name_pattern(known.name).sub("", text)
    return terms(text) <= _STACK_TALK


def _kind(text: str, shape: str, is_change: bool) -> AskKind:
    """A whole sentence in a list is a requirement as it stands. The PM sorts the rest."""
    is_sentence = len(words(text)) >= 5 and not text.lower().startswith(("it ", "they ", "you "))
    if shape == "bullet" and not is_change:
        return "story" if is_sentence else "feature"
    return "feature" if is_change else "unsorted"


def _pieces(sentence: str, shape: str, section: AskKind | None, is_change: bool) -> Iterator[Piece]:
    if section == "exclusion":
        yield Piece(_trim(sentence), "exclusion")
        return
    wanted, excluded = _take_exclusions(sentence, is_change)
    for stretch in wanted:
        parts = [stretch]
        if is_change:
            parts = [
                _trim(p)
                for p in re.split(r"(?i)(?:,|\sand)\s(?=(?:and )?(?:add|use|make|rename|switch|change)\b)", stretch)
            ]
        for part in parts:
            stack = _technologies(part)
            yield from (Piece(name, "technology") for name in stack)
            if not (stack and _is_only_stack(part)):
                kind = _kind(part, shape, is_change)
                if section and not (kind == "story" and _USER_ACTS.search(part)):
                    kind = section
                yield Piece(part, kind, bool(_OPTIONAL.search(part)))
    yield from (Piece(clause, "exclusion") for clause in excluded)


def split_idea(text: str, *, is_change: bool = False) -> list[Piece]:
    """The asks in an idea, or in a request to change a plan (where "drop X" rules X out)."""
    blocks = list(_blocks(text))
    pieces: list[Piece] = []
    heading = ""
    for place, (shape, block) in enumerate(blocks):
        is_title = (
            place == 0 and len(blocks) > 2 - (len(words(block)) < 4) and len(words(block)) <= 5 and shape != "bullet"
        )
        if shape == "heading" or (is_title and not is_change and not _IMPERATIVE.match(block)):
            heading = block if place or shape == "heading" else ""
            pieces += [Piece(name, "technology") for name in _technologies(block)]
            continue
        section = next((kind for cue, kind in _HEADINGS if cue.search(heading)), None)
        sentences = [block] if shape == "bullet" and len(block) <= _LONGEST_ASK else list(_sentences(block))
        for sentence in sentences:
            if sentence.endswith(":") and shape == "paragraph":
                heading = sentence
                if any(cue.search(sentence) for cue, _ in _HEADINGS):
                    continue
            found = _pieces(sentence.rstrip(":"), shape, section, is_change)
            pieces += [replace(piece, optional=True) if _OPTIONAL.search(heading) else piece for piece in found]
    unique = list(
        {piece.text.lower(): piece for piece in pieces if words(piece.text) or piece.kind == "exclusion"}.values()
    )
    if is_change or any(piece.kind in ("story", "feature", "unsorted") for piece in unique):
        return unique
    return [Piece(one_line(text)[:_LONGEST_ASK], "unsorted"), *unique]  # so that there is something to build


def clauses(sentence: str) -> list[str]:
    """The sentence cut after its commas and colons. Joined, the parts are the sentence again."""
    return [part for part in _AFTER_CLAUSE.split(sentence) if part]
