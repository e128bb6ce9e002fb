"""Checks a consent note as it is entered. One that is stored already keeps its meaning."""

import re
from contextlib import suppress

from edged.api import UserError
from edged.clock import utc_now
from edged.enrolment.expiry import parse_expiry
from edged.gallery.consent import agrees

_END = re.compile(
    r"\b(?:until|till|through|(?:valid|up) to|expir(?:es|y)|ends|bis)\b[\s:]*(?:on )?([^();]*\d)", re.I
)


def _has_run_out(note: str) -> bool:
    if not (end := _END.search(note)):
        return False
    for order in (None, "dmy"):
        with suppress(UserError):
            if not end[1].isdigit() and (moment := parse_expiry(end[1], order)):
                return moment <= utc_now()
    year = re.search(r"\b(19|20)\d\d\b", end[1])
    return year is not None and int(year[0]) < utc_now().year


def understood(note: str) -> str:
    """The note, if it plainly says yes or no today."""
    if note.strip() and agrees(note) is None:
        raise UserError(
            f"'{note[:40]}' does not say whether they consent; "
            "begin it with yes if they do, or with no if they do not"
        )
    if agrees(note) and _has_run_out(note):
        raise UserError(f"the consent '{note[:40]}' has run out; record a new one, or write no")
    return note
