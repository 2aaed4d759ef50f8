"""Tells which language a text is in, from its script and its commonest words."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+")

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
_STOP_WORDS = frozenset[str]().union(*_COMMON_WORDS.values())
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


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def keywords(text: str) -> list[str]:
    """Each word once, without the commonest."""
    return [word for word in dict.fromkeys(words(text)) if word not in _STOP_WORDS]


def without_common_words(text: str) -> str:
    """Of its own language only, since `data` or `in` may well matter in another."""
    common = _COMMON_WORDS.get(language_of(text), _COMMON_WORDS["English"])
    return re.sub(r"\w+", lambda found: "" if found[0].lower() in common else found[0], text)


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
