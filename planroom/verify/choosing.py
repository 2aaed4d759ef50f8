"""Picks scenarios by the words of -k."""

from collections.abc import Sequence

from planroom.spec.contract import Case


def _has(case: Case, words: str) -> bool:
    return any(
        words.strip().casefold() in text.casefold() for text in (case.id, case.name, case.title, *case.requirements)
    )


def _meets(case: Case, expression: str) -> bool:
    for choice in expression.split(" or "):
        terms = [term.strip() for term in choice.split(" and ")]
        if all(not _has(case, term[4:]) if term.startswith("not ") else _has(case, term) for term in terms):
            return True
    return False


def chosen(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """Titles hold "and", "or" and "not" too, so a pattern is an expression only if no scenario has it as it is."""
    picked: set[str] = set()
    for pattern in patterns:
        named = {case.id for case in cases if case.id.casefold() == pattern.strip().casefold()}
        literally = {case.id for case in cases if _has(case, pattern)}
        picked |= named or literally or {case.id for case in cases if _meets(case, pattern)}
    return [case for case in cases if case.id in picked or not patterns]
