"""The names that conventions make from a class's name."""

from functools import lru_cache

import inflection


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """ "gym_class" for GymClass."""
    return inflection.underscore(name)


@lru_cache(maxsize=4096)
def plural(name: str) -> str:
    """ "gym_classes" for GymClass."""
    return inflection.pluralize(snake(name))


def camel(name: str) -> str:
    return inflection.camelize(name)


def dashed(name: str) -> str:
    return name.replace("_", "-")
