"""What --context left out, and why."""

from collections import defaultdict
from enum import Enum

from planroom import limits
from planroom.text import shorten

MOST_DEPTH = 100
_MOST_NAMED = 4


class Reason(Enum):
    IGNORED = "Skipped as ignored by git"
    SECRETS = "Skipped as keys or secrets"
    GENERATED = "Skipped as installed or generated"
    RUN = "Skipped as Planroom's own runs"
    NOT_PLAIN = "Skipped as links, pipes or devices"
    BINARY = "Skipped as not text"
    UNREADABLE = "Skipped as unreadable"
    TOO_DEEP = f"Skipped as more than {MOST_DEPTH} folders deep"
    TOO_LARGE = f"Listed but not read, as over {limits.CONTEXT_FILE_BYTES // 10**6} MB"
    ABSENT = "Submodules that are not checked out"
    SET_APART = "Ranked last, as generated or vendored"
    BAD_MANIFEST = "Manifests that could not be parsed"


class Skipped:
    def __init__(self) -> None:
        self._names: defaultdict[Reason, set[str]] = defaultdict(set)

    def add(self, reason: Reason, name: str, is_folder: bool = False) -> None:
        self._names[reason].add(name + ("/" if is_folder else ""))

    def sentences(self) -> list[str]:
        """One for each reason, naming what is nearest the top."""
        sentences = []
        for reason in Reason:
            names = sorted(self._names[reason], key=lambda name: (name.rstrip("/").count("/"), name))
            named = ", ".join(shorten(name, 80) for name in names[:_MOST_NAMED])
            if len(names) > _MOST_NAMED:
                named += f", and {len(names) - _MOST_NAMED:,} more"
            if names:
                sentences.append(f"{reason.value}: {named}.")
        return sentences
