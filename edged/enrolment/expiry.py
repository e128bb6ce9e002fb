"""First and last days, as people and spreadsheets write them."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal

from edged.api import UserError

DateOrder = Literal["dmy", "mdy"]
NEVER = ("", "never", "none", "n/a", "-")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = re.compile(r"[t\s,]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?\s*(z|utc|[+-]\d\d:?\d\d)?$")
_SERIAL_ZERO = date(1899, 12, 30)


def _month(word: str) -> int:
    return [len(word) >= 3 and month.startswith(word) for month in _MONTHS].index(True) + 1


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (2000 if len(digits) == 2 else 0)


def _day(text: str, order: DateOrder | None) -> date:
    if re.fullmatch(r"\d{8}", text):
        return date(int(text[:4]), int(text[4:6]), int(text[6:]))
    first, second, last = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if first.isalpha():
        return date(_year(last), _month(first), int(second))
    if len(first) == 4:
        return date(int(first), _month(second) if second.isalpha() else int(second), int(last))
    if second.isalpha():
        return date(_year(last), _month(second), int(first))
    a, b = int(first), int(second)
    if order is None and a != b and a <= 12 and b <= 12:
        raise UserError(
            f"the date {text} can be read day first or month first; "
            "write it as YYYY-MM-DD, or give --date-order dmy or mdy"
        )
    day_first = a > 12 if order is None else order == "dmy"
    return date(_year(last), *((b, a) if day_first else (a, b)))


def _moment(day: date, clock: re.Match[str] | None, zone: tzinfo | None, end: bool) -> datetime:
    hour, minute, second, half, offset = clock.groups() if clock else ("0", "0", None, None, None)
    hours = int(hour) if half is None else int(hour) % 12 + (12 if half == "pm" else 0)
    of_day = time(hours, int(minute), int(second or 0))
    if offset is not None:
        zone = timezone.utc if offset in ("z", "utc") else datetime.strptime(offset, "%z").tzinfo
    elif clock is None and end:
        day += timedelta(days=1)
    return datetime.combine(day, of_day, zone).astimezone(timezone.utc)


def parse_expiry(text: str, order: DateOrder | None = None, zone: tzinfo | None = None) -> datetime | None:
    """The first moment at which someone is refused. A date alone is their last day, in the node's zone."""
    return _parse(text, order, zone, end=True)


def parse_start(text: str, order: DateOrder | None = None, zone: tzinfo | None = None) -> datetime | None:
    """The first moment at which someone is admitted. A date alone is their first day."""
    return _parse(text, order, zone, end=False)


def _parse(text: str, order: DateOrder | None, zone: tzinfo | None, end: bool) -> datetime | None:
    text = " ".join(text.lower().split())
    if text in NEVER:
        return None
    if re.fullmatch(
        r"[3-7]\d{4}([.,]\d+)?", text
    ):  # a spreadsheet's day count, when the cell lost its format
        seconds = round(float(text.replace(",", ".")) * 86_400)
        text = f"{datetime.combine(_SERIAL_ZERO, time()) + timedelta(seconds=seconds)}".removesuffix(
            " 00:00:00"
        )
    clock = _TIME.search(text[:100])
    try:
        day = _day(text[: clock.start()] if clock else text, order)
        if day.year == 9999 and end:  # what personnel systems write for "never"
            return None
        if day.year < 1971:
            raise ValueError(day)
        return _moment(day, clock, zone, end)
    except (ValueError, OverflowError):
        raise UserError(f"{text[:40]!r} is not a date; write YYYY-MM-DD, with HH:MM if needed") from None
