"""Reads the period of @every(…). What does not have one of these forms is left for a stub to work out."""

import re

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_UNITS = _SECONDS | {"s": 1, "sec": 1, "min": 60, "h": 3600, "d": 86_400}
_DAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_WEEKDAYS = {name: [number] for number, name in enumerate(_DAYS)} | {"day": [], "weekday": [0, 1, 2, 3, 4]}
_PERIOD = re.compile(rf"(?:(\d{{1,9}}(?:\.\d+)?) ?)?({'|'.join(_UNITS)})s?")
_CLOCK = re.compile(rf"({'|'.join(_WEEKDAYS)})s?(?: at)? (\d\d?)(?::([0-5]\d))? ?(am|pm)?")


def schedule_of(period: str) -> str:
    """As Python, or "" if it is in words."""
    text = period.lower().strip().removeprefix("every ")
    if (found := _PERIOD.fullmatch(text)) and (seconds := float(found[1] or 1) * _UNITS[found[2]]):
        return f"Every({seconds:.15g})"
    if not (found := _CLOCK.fullmatch(text)):
        return ""
    days, hour, minute, half = _WEEKDAYS[found[1]], int(found[2]), int(found[3] or 0), found[4]
    if hour not in (range(1, 13) if half else range(24)):
        return ""
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    return f"At({hour}, {minute}, {days})" if days else f"At({hour}, {minute})"
