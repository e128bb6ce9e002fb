"""What a roster's cells mean."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from edged.api import UserError
from edged.gallery.consent import agrees
from edged.gallery.expiry import DateOrder, parse_expiry
from edged.gallery.text import fold, tidy

_YES = frozenset({"yes", "y", "true", "t", "1", "x", "on", "✓", "✔", "ja", "oui", "sí", "wahr", "vrai"})
_NO = frozenset({"no", "n", "false", "f", "0", "off", "nein", "non", "falsch", "faux"})
_STATES = {"enabled": True, "active": True, "disabled": False, "inactive": False}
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


def name_in(cells: Mapping[str, str]) -> str:
    parts = [cells.get("name") or cells.get("first", ""), cells.get("last", "")]
    full = cells.get("name") and ("first" in cells or "last" not in cells)  # else "Name" beside "Surname"
    return tidy(parts[0] if full else " ".join(parts), "name")


def external_id_in(cells: Mapping[str, str]) -> str | None:
    cell = cells.get("external_id", "")
    return None if blank(cell) else tidy(whole(cell, "id"), "external id")


def date_order(cells: Iterable[str]) -> DateOrder | None:
    """Whether days or months come first, if the column's own dates settle it."""
    orders: set[DateOrder] = set()
    for cell in cells:
        if found := re.match(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?\d\d", cell):
            if int(found[3]) > 12:
                orders.add("mdy")
            elif int(found[1]) > 12 or found[2] == ".":
                orders.add("dmy")
    return orders.pop() if len(orders) == 1 else None


def _enabled(cell: str, yes_means: bool) -> bool:
    word = fold(whole(cell, "value"))
    if word in _YES | _NO:
        return (word in _YES) == yes_means
    if word not in _STATES:
        raise UserError(f"'{cell[:40]}' does not say whether they are enabled; write yes or no")
    return _STATES[word]


def details_in(cells: Mapping[str, str], order: DateOrder | None) -> dict[str, Any]:
    """A missing column changes nothing. An empty cell clears groups and expiry, and keeps the rest."""
    details: dict[str, Any] = {}
    for field, cell in cells.items():
        if cell.startswith("#") and cell.endswith(("!", "?", "N/A", "##")):
            raise UserError(f"the {field} cell holds the spreadsheet error {cell[:20]}")
    if "groups" in cells:
        details["groups"] = items(cells["groups"])
    if "expires" in cells:
        details["expires"] = None if blank(cells["expires"]) else parse_expiry(cells["expires"], order)
    for field in ("enabled", "disabled"):
        if not blank(cells.get(field, "")):
            details["enabled"] = details.get("enabled", True) and _enabled(cells[field], field == "enabled")
    if not blank(consent := cells.get("consent", "")):
        details["consent"] = "yes" if fold(consent) in _YES else consent
    return details


def withholds_consent(cells: Mapping[str, str]) -> bool:
    return agrees(cells.get("consent", "")) is False
