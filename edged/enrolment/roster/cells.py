"""What a roster's cells mean."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from edged.api import UserError
from edged.clock import utc_now
from edged.enrolment.consent import understood
from edged.enrolment.expiry import DateOrder, parse_expiry, parse_start
from edged.gallery.consent import NO, YES, agrees
from edged.text import MAX_TEXT_CHARS, fold, tidy

_ACTIVE = re.compile(
    r"enabled|active|current|employed|enrolled|member|valid|permanent|(full|part) ?time|aktiv|actif|activ[oa]"
)
_INACTIVE = re.compile(
    r"(disabled|inactive|not active|deactivated|terminated|suspended|left|leaver|resigned|retired|dismissed"
    r"|former|ex employee|on leave|expired|ended|lapsed|blocked|banned|locked|paused|revoked|cancell?ed"
    r"|deleted|removed|archived|graduated|deceased|pending|withdrawn"
    r"|inaktiv|gesperrt|ausgetreten|inactif|inactiv[oa])\b.*"
)
_BLANK = frozenset({"", "-", "–", "—", "n/a", "null"})


def blank(cell: str) -> bool:
    return cell.lower() in _BLANK


def items(cell: str, separators: str = ";,|\n") -> list[str]:
    parts = (part.strip() for part in re.split(f"[{separators}]", cell))
    return [part for part in parts if not blank(part)]


def whole(cell: str, what: str) -> str:
    """An id or a PIN that a spreadsheet took for a number."""
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE):
        raise UserError(f"the spreadsheet shortened the {what} to a power of ten; format its column as text")
    if re.fullmatch(r"\d{1,3}([, \u00a0\u202f]\d{3})+(\.00?)?", cell):
        cell = re.sub(r"[^\d.]", "", cell)
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


def pin_in(cells: Mapping[str, str]) -> str | None:
    pin = whole(unicodedata.normalize("NFKC", cells.get("pin", "")), "PIN")
    if re.fullmatch(r"\d{1,3}", pin):
        raise UserError("a PIN is 4 to 12 digits; if it began with 0, format its column as text")
    return None if blank(pin) else ungrouped(pin)


def ungrouped(cell: str) -> str:
    """Without the points between thousands. An id is stored with them, since some ids are written so."""
    return cell.replace(".", "") if re.fullmatch(r"\d{1,3}(\.\d{3})+", cell) else cell


def as_number(external_id: str) -> str:
    """Spreadsheets drop leading zeros and group thousands."""
    return ungrouped(fold(external_id)).lstrip("0")


def name_in(cells: Mapping[str, str]) -> str:
    parts = [cells.get("name") or cells.get("first", ""), cells.get("last", "")]
    full = cells.get("name") and ("first" in cells or "last" not in cells)  # else "Name" beside "Surname"
    return tidy(parts[0] if full else " ".join(parts), "name")


def external_id_in(cells: Mapping[str, str]) -> str | None:
    cell = cells.get("external_id", "")
    return None if blank(cell) else tidy(whole(cell, "id"), "external id")


def card_in(cells: Mapping[str, str]) -> str | None:
    cell = cells.get("card", "")
    return None if blank(cell) or cell.lower() == "none" else ungrouped(whole(cell, "card number"))


def date_order(cells: Iterable[str]) -> DateOrder | None:
    """Whether days or months come first, if the column's own dates settle it."""
    orders: set[DateOrder] = set()
    for cell in cells:
        if found := re.match(r"\D*(\d\d?)([/.-]) ?(\d\d?)\2 ?\d\d", cell):
            if int(found[3]) > 12:
                orders.add("mdy")
            elif int(found[1]) > 12 or found[2] == ".":
                orders.add("dmy")
    return orders.pop() if len(orders) == 1 else None


def word_of(cell: str) -> str:
    return fold(re.sub(r"[-_]|[.!]+$", " ", whole(unicodedata.normalize("NFKC", cell), "value")))


def is_active(word: str) -> bool | None:
    """None if it is no word for a status."""
    return True if _ACTIVE.fullmatch(word) else False if _INACTIVE.fullmatch(word) else None


def _enabled(cell: str, yes_means: bool) -> bool:
    word = word_of(cell)
    if word in YES | NO:
        return (word in YES) == yes_means
    if (active := is_active(word)) is None:
        raise UserError(f"'{cell[:40]}' does not say whether they are enabled; write yes or no")
    return active


def enabled_in(cells: Mapping[str, str]) -> bool | None:
    """None if the row does not say. Of several columns, any one can disable."""
    filled = [field for field in ("enabled", "status", "disabled") if not blank(cells.get(field, ""))]
    return min((_enabled(cells[field], field != "disabled") for field in filled), default=None)


def withdrawal_in(cells: Mapping[str, str]) -> str | None:
    """The note to store, if the row says that they do not consent."""
    if agrees(consent := cells.get("consent", "")) is False:
        return consent if len(consent) <= MAX_TEXT_CHARS and consent.isprintable() else "withdrawn"
    withdrawn = word_of(cells.get("withdrawn", ""))
    return None if blank(withdrawn) or withdrawn in NO | {"none"} else "withdrawn"


def consent_in(cells: Mapping[str, str]) -> str | None:
    if blank(consent := cells.get("consent", "")):
        return None
    return "yes" if fold(consent) in YES else understood(consent)


def keeps_out(cells: Mapping[str, str]) -> bool:
    """Whether the row's status or consent says no, or is not understood."""
    try:
        consent_in(cells)
        return withdrawal_in(cells) is not None or enabled_in(cells) is False
    except UserError:
        return True


def has_left(cells: Mapping[str, str], order: DateOrder | None) -> bool:
    """Whether the row keeps them out, or its last day has passed, or its leaving date is not understood."""
    for field in ("leaves", "expires"):
        try:
            cell = cells.get(field, "")
            if not blank(cell) and (end := parse_expiry(cell, order)) and end <= utc_now():
                return True
        except UserError:
            if field == "leaves":
                return True
    return keeps_out(cells)


def details_in(cells: Mapping[str, str], order: DateOrder | None) -> dict[str, Any]:
    """A missing column changes nothing. An empty cell clears groups, card and days, and keeps the rest."""
    details: dict[str, Any] = {}
    for field, cell in cells.items():
        if cell.startswith("#") and cell.endswith(("!", "?", "N/A", "##")):
            raise UserError(f"the {field} cell holds the spreadsheet error {cell[:20]}")
    if "groups" in cells:
        details["groups"] = items(cells["groups"])
    if "card" in cells:
        details["card"] = card_in(cells)
    for field, parse in (("starts", parse_start), ("expires", parse_expiry)):
        if field in cells:
            details[field] = None if blank(cells[field]) else parse(cells[field], order)
    if "leaves" in cells and (leaves := parse_expiry(cells["leaves"], order)):
        details["expires"] = min(leaves, details.get("expires") or leaves)
    said = {"enabled": enabled_in(cells), "consent": consent_in(cells)}
    return details | {key: value for key, value in said.items() if value is not None}
