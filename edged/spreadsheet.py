"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime, tzinfo

BOM = "\ufeff"
"""Begins a file, so that spreadsheets know it for UTF-8."""
_FORMULA_STARTS = frozenset("=+-@＝＋－＠")


def _as_text(row: Iterable[object]) -> list[object]:
    return [
        f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in _FORMULA_STARTS else cell for cell in row
    ]


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Text that would be run as a formula gets a `'` in front."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_as_text, rows))
    return text.getvalue()


def local_time(moment: datetime | str, zone: tzinfo | None = None) -> str:
    """In the node's zone by default, and in the form that spreadsheets take for a time."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment.replace("Z", "+00:00"))
    return moment.astimezone(zone).isoformat(" ")[:19]  # Quicker than `strftime`.
