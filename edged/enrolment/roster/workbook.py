"""An .xlsx workbook's sheets as CSV text, so that both kinds of roster are read the same way."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from edged.api import UserError

SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 100 * 2**20
MAX_CELLS = 3_000_000
UNCALCULATED = "#UNCALCULATED!"
"""Written like the spreadsheet's own errors, so that its row fails and clears nothing."""


def _text(cell: Any, formula: Any) -> str:
    """The cell's value, with only as much of its format as changes the meaning."""
    value = cell.value
    if value is None:  # A formula that gives "" has the type of text.
        return UNCALCULATED if formula.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, datetime):
        timed = value.hour or value.minute or "h:m" in cell.number_format.lower()
        return f"{value:%Y-%m-%d %H:%M:%S}" if timed else f"{value:%Y-%m-%d}"
    if type(value) in (int, float):
        if abs(value) >= 10**15:  # Excel has replaced the later digits with zeros.
            return f"{value:.5E}"
        if value == int(value):
            padded = re.fullmatch("0+", cell.number_format)
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return str(value)


def _sheets(data: bytes) -> Iterator[tuple[str, str]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UserError(f"unpacked, it is larger than the limit of {MAX_UNPACKED_BYTES >> 20} MB")
    count = 0
    with (
        closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as values,
        closing(load_workbook(io.BytesIO(data), read_only=True)) as formulas,
    ):
        pair: list[Any]
        for pair in map(list, zip(values.worksheets, formulas.worksheets, strict=True)):
            if pair[0].sheet_state != "visible":
                continue
            for sheet in pair:  # Some programs write a wrong size, which would cut the sheet short.
                sheet.reset_dimensions()
            writer = csv.writer(text := io.StringIO())
            for row, formula_row in zip(*(sheet.iter_rows() for sheet in pair), strict=True):
                if (count := count + len(row) + 1) > MAX_CELLS:
                    raise UserError(f"more than the limit of {MAX_CELLS:,} cells")
                writer.writerow(map(_text, row, formula_row))
            yield pair[0].title, text.getvalue()


def visible_sheets(data: bytes) -> dict[str, str]:
    """Each one's text, with commas between the cells, by its name."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about formatting that the library does not keep.
            return dict(_sheets(data))
    except UserError:
        raise
    except Exception as error:  # The library lets the errors of its ZIP and XML readers through.
        raise UserError("this is not a whole .xlsx workbook; save it again as .xlsx, or as CSV") from error
