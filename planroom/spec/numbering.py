"""Gives each name its ID."""

from dataclasses import dataclass, field
from typing import ClassVar

ENTITY, OPERATION, TEST, RELATION, OTHER = "E-", "API-", "TC-", "R-", "D-"


@dataclass
class Numbering:
    """A name keeps its ID, and no ID goes to two names."""

    PREFIXES: ClassVar = (ENTITY, OPERATION, TEST, RELATION, OTHER)
    ids: dict[str, str] = field(default_factory=dict)  # by prefix and name, as in "API-book"
    last_ids: dict[str, int] = field(default_factory=dict)

    def id_of(self, prefix: str, name: str) -> str:
        if prefix + name not in self.ids:
            self.last_ids[prefix] = self.last_ids.get(prefix, 0) + 1
            self.ids[prefix + name] = f"{prefix}{self.last_ids[prefix]:03}"
        return self.ids[prefix + name]


_PREFIXES = {"class": ENTITY, "function": OPERATION, "test": TEST}


def prefix_of(kind: str) -> str:
    """For a declaration. One that compiles to a single item shares that item's ID."""
    return _PREFIXES.get(kind, OTHER)
