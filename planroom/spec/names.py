"""The names that conventions make from a class's name."""

from functools import lru_cache

import inflection

# inflection goes by a word's last letters, and so makes "caves" of "cafe", and "blice" of "blouse".
_OVERREACHED = ("fe", "golf", "gulf", "louse", "lice", "ta", "ia")
_IRREGULAR = ("knife", "wife", "life", "data", "media", "criteria")


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """ "gym_class" for GymClass."""
    return inflection.underscore(name)


@lru_cache(maxsize=4096)
def plural(name: str) -> str:
    """ "gym_classes" for GymClass."""
    words = snake(name)
    is_regular = words.endswith(_OVERREACHED) and not words.endswith(_IRREGULAR)
    return f"{words}s" if is_regular else inflection.pluralize(words)


def camel(name: str) -> str:
    return inflection.camelize(name)


def dashed(name: str) -> str:
    return name.replace("_", "-")
