"""First days, last days and the ends of a search, as people and spreadsheets write them."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal

from dateutil import parser

from edged.api import UserError
from edged.clock import utc_now

DateOrder = Literal["dmy", "mdy"]
NEVER = ("", "never", "none", "n/a", "-")
_SERIAL_ZERO = datetime.fromisoformat("1899-12-30")
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03 01:00"))
"""Whatever differs between readings with these two was not in the text."""
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class _LastDays(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """31/12/99 is how people write "far ahead"."""
        return year if century_specified or year >= 100 else 2000 + year


def _offset(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:  # IST is India's, Ireland's and Israel's.
        raise ValueError(name)
    return offset_s


@lru_cache(maxsize=4096)  # The library is slow, and a roster repeats its dates.
def _reading(text: str, order: DateOrder, end: bool) -> tuple[datetime, bool] | None:
    """The moment, and whether a time was given. None where the library would fill in or swap a part."""
    words, year_first = _LastDays() if end else parser.parserinfo(), re.match(r"\D*\d{4}", text)
    try:
        one, other = (
            parser.parse(text, words, default=d, dayfirst=order == "dmy" and not year_first, tzinfos=_offset)
            for d in _DEFAULTS
        )
        one.utcoffset()  # Raises for an offset of a day or more.
    except (ValueError, ArithmeticError):
        return None
    names = re.findall(r"[A-Z]+", text)
    month_first = order == "mdy" and not any(map(words.month, names))
    leading = re.search(r"\d+", text)
    in_order = year_first or (leading and int(leading[0]) == (one.month if month_first else one.day))
    right_weekday = set(map(words.weekday, names)) <= {None, one.weekday()}
    whole = one.date() == other.date()
    return (one, one.hour == other.hour) if whole and in_order and right_weekday else None


def _parse(text: str, order: DateOrder | None, zone: tzinfo | None, end: bool) -> datetime | None:
    typed = " ".join(text.split())
    if typed.lower() in NEVER:
        return None
    text = typed.upper()
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):  # a spreadsheet's day count, if the cell lost its format
        seconds = round(float(text.replace(",", ".")) * 86_400)
        text = f"{_SERIAL_ZERO + timedelta(seconds=seconds)}".removesuffix(" 00:00:00")
    # The library reads UTC+2 as POSIX does, two hours behind; and six digits can be read three ways.
    text = re.sub(r"\b(UTC|GMT)(?=[+-]\d)", "", text)
    orders: tuple[DateOrder, ...] = (order,) if order else ("dmy", "mdy")
    readable = len(text) <= 100 and not re.match(r"\d{6}\b", text)
    readings = {found for each in orders if readable and (found := _reading(text, each, end))}
    if len(readings) > 1:
        raise UserError(
            f"the date {typed} can be read day first or month first; "
            "write it as YYYY-MM-DD, or give --date-order dmy or mdy"
        )
    for moment, timed in readings:
        if moment.year == 9999 and end:  # what personnel systems write for "never"
            return None
        if 1971 <= moment.year < 9999:
            moment += timedelta(days=end and not timed)
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(timezone.utc)
    raise UserError(f"{typed[:40]!r} is not a date; write YYYY-MM-DD, with HH:MM if needed")


def parse_expiry(text: str, order: DateOrder | None = None, zone: tzinfo | None = None) -> datetime | None:
    """The first moment at which someone is refused. A date alone is their last day, in the node's zone."""
    return _parse(text, order, zone, end=True)


def parse_start(text: str, order: DateOrder | None = None, zone: tzinfo | None = None) -> datetime | None:
    """The first moment at which someone is admitted. A date alone is their first day."""
    return _parse(text, order, zone, end=False)


def parse_when(
    text: str, end: bool = False, zone: tzinfo | None = None, now: datetime | None = None
) -> datetime:
    """Where a search begins or, with `end`, the first moment after it: a day at either end is included."""
    now, word = now or utc_now(), text.strip().lower()
    if ago := re.fullmatch(
        r"(\d{1,4}(?:\.\d{1,6})?) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)( ago)?", word
    ):
        return now - timedelta(**{_UNITS[ago[2][0]]: float(ago[1])})
    if word == "now":
        return now
    today = now.astimezone(zone).date()
    if named := re.fullmatch(r"(today|yesterday)\b(.*)|\d\d?:\d\d.*", word):
        word = f"{today - timedelta(days=named[1] == 'yesterday')} {named[2] if named[1] else word}"
    try:
        if moment := _parse(word, None, zone, end):
            return moment
    except UserError:
        pass
    raise UserError(
        f"{text[:40]!r} is not a clear time; write YYYY-MM-DD, with HH:MM if needed, "
        "or today, yesterday, 3h or 7d"
    )


def parse_span(
    since: str | None, until: str | None, days: float | None = None, zone: tzinfo | None = None
) -> dict[str, datetime | None]:
    """The `since` and `until` of a search. `days` is another way to say `since`."""
    if days is not None and since is not None:
        raise UserError("give `since` or `days`, not both")
    start = None if since is None else parse_when(since, False, zone)
    end = None if until is None else parse_when(until, True, zone)
    if days is not None:
        start = utc_now() - timedelta(days=days)
    if start and end and start >= end:
        raise UserError("the search ends before it begins")
    return {"since": start, "until": end}
