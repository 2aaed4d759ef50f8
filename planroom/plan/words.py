"""Compares texts by the words they share. It needs no model, and works in any script."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")
_SUFFIX = re.compile(r"(?<=\w{3})(ies|ing|ed|es|e|s|y)$")

_COMMON = {
    "English": "the a an and or of to for with in on is are be that it can should must by as from their this will",
    "Spanish": "el la los las un una y de del para con en que por se sin debe puede es sus",
    "French": "le la les un une et de des du pour avec dans que qui est sans doit peut sur pas",
    "German": "der die das ein eine einen und mit für von zu ist ohne soll kann nicht keine den im zur",
    "Portuguese": "o os um uma e de do da para com em que não sem deve pode seus dos",
    "Italian": "il lo gli un una e di del per con che senza deve può della le non",
    "Dutch": "de het een en van voor met dat zonder moet kan geen niet om",
    "Polish": "i w z do na dla się nie oraz bez jest może aby",
    "Turkish": "bir ve ile için bu olan olmadan",
    "Indonesian": "dan yang untuk dengan tanpa dari bisa sebuah",
}
_COMMON_WORDS = {name: frozenset(words.split()) for name, words in _COMMON.items()}
_SCRIPTS = {
    "Japanese": "[\u3040-\u30ff]",
    "Chinese": "[\u3400-\u9fff]",
    "Korean": "[\uac00-\ud7af]",
    "Ukrainian": "[іїєґ]",
    "Russian": "[\u0400-\u04ff]",
    "Greek": "[\u0370-\u03ff]",
    "Hebrew": "[\u0590-\u05ff]",
    "Arabic": "[\u0600-\u06ff]",
    "Hindi": "[\u0900-\u097f]",
    "Thai": "[\u0e00-\u0e7f]",
}
# Words that any requirement, task or test might hold, so sharing them means nothing.
_FILLER = frozenset(
    """
    user users system app application able allow allows allowed provide provides support supports shall
    implement implements implementation implementing feature features functionality ensure ensures verify verifies
    test tests testing check checks work works correctly properly successfully expected requirement
    when then if they them its has have not no any all each so at into was been also please want need i we my
    """.split()
).union(*_COMMON_WORDS.values())


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@lru_cache(maxsize=16384)
def terms(text: str) -> frozenset[str]:
    """The words that carry meaning, without their endings. Scripts with no spaces give pairs of characters."""
    found = {run[i : i + 2] for run in _UNSPACED.findall(text) for i in range(max(1, len(run) - 1))}
    spaced = words(_CAMEL_HUMP.sub(" ", _UNSPACED.sub(" ", text)))
    return frozenset(found | {_SUFFIX.sub("", word) for word in spaced if word not in _FILLER})


@lru_cache(maxsize=16384)
def stems(text: str) -> frozenset[str]:
    """Terms cut short, so that "auth" meets "authentication" and "notify" meets "notification"."""
    return frozenset(term[:4] for term in terms(text))


def shared(one: str, other: str) -> int:
    return len(stems(one) & stems(other))


def mentions(text: str, subject: str) -> bool:
    """Whether every meaningful word of the subject is in the text, perhaps with another ending."""
    wanted, present = terms(subject), terms(text)
    return bool(wanted) and all(any(_same_word(term, other) for other in present) for term in wanted)


def _same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) >= 4 and long.startswith(short) and (len(short) > 4 or len(long) > 8))


@lru_cache(maxsize=16)
def language_of(text: str) -> str:
    """The name of the text's language, or "" where there is too little to go by."""
    text = text[:4000].lower()
    letters = sum(char.isalpha() for char in text) or 1
    for name, pattern in _SCRIPTS.items():
        marker = name in ("Japanese", "Ukrainian")  # a few of these letters tell them from their neighbours
        if len(re.findall(pattern, text)) / letters > (0.03 if marker else 0.2):
            return name
    found = words(text)
    scores = {name: sum(word in common for word in found) for name, common in _COMMON_WORDS.items()}
    best = max(scores, key=lambda name: scores[name])
    return best if scores[best] >= (1 if best == "English" else 2) else ""
