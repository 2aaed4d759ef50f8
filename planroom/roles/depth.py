"""How much to ask for. Depth follows the size of the idea and of the model."""

from dataclasses import dataclass

SMALL_BILLIONS = 3


@dataclass(frozen=True)
class Depth:
    """The most of each thing that a call may return."""

    deep: bool
    per_ask: int
    implied: int
    qualities: int
    notes: int
    stack: int
    components: int
    entities: int
    fields: int
    flows: int
    files: int
    per_requirement: int
    snippets: int
    snippet_lines: int
    issues: int


def is_deep(billions: float | None) -> bool:
    """A model of unknown size gets room."""
    return billions is None or billions >= SMALL_BILLIONS


def depth_for(billions: float | None, asks: int) -> Depth:
    """A small model fills every list to its limit, so its limits are tight."""
    if not is_deep(billions):
        parts = min(3 + asks // 8, 8)
        return Depth(
            deep=False,
            per_ask=2 if asks <= 4 else 1,
            implied=2 if asks < 3 else 0,
            qualities=1,
            notes=1,
            stack=2,
            components=parts,
            entities=parts - 1,
            fields=5,
            flows=parts,
            files=1,
            per_requirement=1,
            snippets=1,
            snippet_lines=15,
            issues=2,
        )
    parts = min(4 + asks // 2, 14)
    return Depth(
        deep=True,
        per_ask=4,
        implied=min(3 + asks // 3, 8),
        qualities=min(2 + asks // 2, 8),
        notes=min(2 + asks // 3, 6),
        stack=8,
        components=parts,
        entities=parts,
        fields=12,
        flows=parts + 2,
        files=4,
        per_requirement=3,
        snippets=min(1 + asks // 3, 5),
        snippet_lines=40,
        issues=6,
    )
