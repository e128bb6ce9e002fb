"""Weekly hours, as in `mon-fri 08:00-18:00`."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from edged.registry import suggestion

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_MINUTES = 24 * 60
_FORM = re.compile(r"([a-z, -]+?)(?:\s+(\d\d?):(\d\d)\s*-\s*(\d\d?):(\d\d))?")


class Window(NamedTuple):
    """Wall-clock minutes from midnight. An end before the start falls on the next day."""

    days: frozenset[int]
    start: int
    end: int

    def contains(self, local: datetime) -> bool:
        day, minute = local.weekday(), local.hour * 60 + local.minute
        if self.start < self.end:
            return day in self.days and self.start <= minute < self.end
        return (day in self.days and minute >= self.start) or (
            (day - 1) % 7 in self.days and minute < self.end
        )


def _day(word: str) -> int:
    for number, name in enumerate(DAYS):
        if len(word) >= 3 and name.startswith(word):
            return number
    raise ValueError(f"{word!r} is not a day; use mon, tue, wed, thu, fri, sat, sun or daily")


def _days(text: str) -> frozenset[int]:
    if text == "daily":
        return frozenset(range(7))
    days: set[int] = set()
    for part in text.split(","):
        first, dash, last = (word.strip() for word in part.partition("-"))
        start, stop = _day(first), _day(last if dash else first)
        days.update((start + step) % 7 for step in range((stop - start) % 7 + 1))
    return frozenset(days)


@lru_cache(maxsize=1024)
def parse_window(text: str) -> Window:
    match = _FORM.fullmatch(" ".join(text.lower().replace("–", "-").split()))
    if match is None:
        raise ValueError(f"cannot read the hours {text!r}; write them as 'mon-fri 08:00-18:00', 24-hour")
    if match[2] is None:
        return Window(_days(match[1]), 0, DAY_MINUTES)
    start_h, start_m, end_h, end_m = map(int, match.groups()[1:])
    start, end = start_h * 60 + start_m, end_h * 60 + end_m
    if max(start_m, end_m) > 59 or start >= DAY_MINUTES or end > DAY_MINUTES:
        raise ValueError(f"{text!r} has a time outside 00:00 to 24:00")
    if start == end:
        raise ValueError(f"{text!r} starts when it ends; for a whole day, give the days alone")
    return Window(_days(match[1]), start, end)


def within(hours: Iterable[str], zone: str, moment: datetime) -> bool:
    """Whether a clock on the wall in `zone` shows one of these hours at that moment."""
    local = moment.astimezone(ZoneInfo(zone))
    return any(parse_window(text).contains(local) for text in hours)


def _readable(text: str) -> str:
    parse_window(text)
    return text


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        nearest = suggestion(name, available_timezones())
        hint = nearest if nearest.startswith("did you") else "use a name such as 'Europe/London'"
        raise ValueError(f"no time zone named {name!r}; {hint}") from None
    return name


Hours = Annotated[
    tuple[Annotated[str, Field(max_length=100), AfterValidator(_readable)], ...], Field(max_length=50)
]
Zone = Annotated[str, Field(max_length=64), AfterValidator(_known_zone)]
