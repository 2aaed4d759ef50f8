"""The words by which code is searched. `renderInvoices` and `render_invoice` have the same."""

import re
from functools import lru_cache

_NOT_IN_A_NAME = bytes(code for code in range(128) if not (chr(code).isalnum() or chr(code) == "_"))
_TO_SPACES = bytes.maketrans(_NOT_IN_A_NAME, b" " * len(_NOT_IN_A_NAME))
# A word in one case or with one capital; or, in a script with no spaces, two characters.
_PIECE = re.compile(r"[\u3040-\u9fff]{1,2}|[A-Z]{2,}s?(?![a-z])|[^\W\d_][^\W\d_A-Z\u3040-\u9fff]*|\d{3,}")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ings?|ie[sd]|ers?|ed|es|e|y|(?<!s)s)$")
_LONGEST_NAME, _LONGEST_STEM = 80, 7
WHOLE = "="  # opens the term for a whole name of several words


def names_in(text: str) -> set[bytes]:
    """As bytes, which are split several times faster."""
    return set(text.encode(errors="replace").translate(_TO_SPACES).split())


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    return _ENDING.sub("", word.lower())[:_LONGEST_STEM]


def _terms(name: str) -> tuple[str, ...]:
    """Its stems, and last the term that is most its own."""
    stems = [*map(_stem, _PIECE.findall(name))] if len(name) <= _LONGEST_NAME else []
    return (*stems, WHOLE + "".join(stems)) if len(stems) > 1 else tuple(stems)


@lru_cache(maxsize=50_000)
def terms_of_name(name: bytes) -> tuple[str, ...]:
    return _terms(name.decode(errors="replace"))


def terms_in(text: str) -> set[str]:
    return set[str]().union(*map(terms_of_name, names_in(text)))


def term_for(name: str) -> str:
    """What finds the files that have this name."""
    return "".join(_terms(name)[-1:])
