"""The second line: Kingfisher knows the keys of several hundred services."""

import threading
from collections.abc import Iterator
from functools import cache

# Scanner works offline. Only Kingfisher's Validator and Revoker contact a key's service, and we make neither.
from kingfisher_sdk import Rules, Scanner
from platformdirs import user_cache_path

from planroom.context.hiding.spans import Span

_LOCK = threading.Lock()


@cache
def _scanner() -> Scanner:
    # Compiling the rules takes seconds. The cache holds only them, and nothing that was scanned.
    return Scanner(Rules(confidence="low", cache_dir=user_cache_path("planroom", appauthor=False) / "scanner"))


def known_secrets(text: str) -> Iterator[Span]:
    with _LOCK:
        findings = _scanner().scan(text.encode("ascii", "replace"))  # so that a byte's place is a character's
    for finding in findings:
        # The others are parts of a pair, such as a host or a client's ID, and are found in harmless text too.
        if finding.visible:
            yield finding.location["start_offset"], finding.location["end_offset"]
