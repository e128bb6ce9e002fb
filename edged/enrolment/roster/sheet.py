"""From a workbook, or a CSV file as spreadsheets save it, to rows of named cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, NamedTuple

from edged.api import UserError
from edged.enrolment.roster import other_columns, workbook
from edged.enrolment.roster.cells import keeps_out
from edged.text import fold

MAX_ROSTER_BYTES = 20 * 2**20
MAX_ROWS = 100_000
MAX_LINE_CHARS = 20_000
HEADER_WITHIN_ROWS = 30

HEADINGS = {
    "name": r"(full|display|employee|staff|member|student|person)?name|person",
    "first": r"(first|given|fore)names?",
    "last": r"(last|family|sur)name",
    "external_id": r"(ext(ernal)?|employee|staff|member|student|person(nel)?|user)(id|no|number)|id"
    r"|stafformembernumber",
    "badge": r"badge(id|no|number)",
    "card": r"(access|key)?(card|fob)(id|no|number)?",
    "groups": r"(access)?groups?",
    "starts": r"starts?(date|on|at)?|validfrom|firstday(ofaccess)?",
    "expires": r"(expires|expiry|expiration)(date|on|at)?|valid(until|to)|enddate|lastday(ofaccess)?",
    "enabled": r"(is)?(enabled|active)",
    "status": r"(employment|employee|staff|member(ship)?|student|account|access|hr)?status",
    "disabled": r"(is)?(disabled|inactive|suspended|terminated|blocked)",
    "pin": r"pin(code)?",
    "consent": r"(gdpr|biometrics?|(face|facial)(recognition)?)?consent(ed|given|date|note|status)?"
    r"|opt(ed)?in",
    "withdrawn": r"(consent)?(withdrawn|revoked)(on|date)?|opt(ed)?out",
    "photo": r"(photo|picture|image)(s|files?|filename|path)?|file(name)?",
}
"""Matched against a heading's letters, in lower case, without anything in brackets."""
CUT_OFF = "the file ends in the middle of this row; was it cut off? If not, end it with a line break"
_LEAVERS_TITLE = re.compile(
    r"(leavers?|left|terminated|inactive|suspended|withdrawn|archived?|former|ex|past)"
    r"([ -](staff|employees|members|students))?( (in )?\d+)?:?"
)
_TITLE = re.compile(
    r"(new |current |active )?(staff|employees|members|students|starters|joiners|contractors|visitors"
    r"|volunteers|notes)( \d+)?|.*:"
)


class Row(NamedTuple):
    number: int
    """As the spreadsheet shows it."""
    cells: dict[str, str]
    fault: str | None = None
    meant: dict[str, str] | None = None
    """Its cells as they were probably meant, if it is split in the wrong places. Only to keep someone out."""
    open_end: str | None = None
    """If no line break follows it, the field of its last cell, or "" for a column that is not read."""
    ends_short: bool = False
    """Whether that cell is only the beginning of what other rows have there."""


class Sheet(NamedTuple):
    rows: list[Row]
    notes: list[str]


def _field(heading: str) -> str | None:
    letters = re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", heading[:100].lower())
    return next((field for field, pattern in HEADINGS.items() if re.fullmatch(pattern, letters)), None)


def _fields(headings: list[str]) -> list[str | None]:
    """A badge number is the card number beside an id, and is the id where there is no other."""
    fields = [_field(heading) for heading in headings]
    badge = "card" if "external_id" in fields else "external_id"
    return [badge if field == "badge" else field for field in fields]


def _clean(cell: str) -> str:
    """Without the `="007"` and `'007` by which people keep a spreadsheet from changing a value."""
    cell = cell.strip(" \t\r\n\u00a0\ufeff\u200b")
    protected = re.fullmatch(r"""="(.*)"|'([-+=@\d].*)""", cell)
    return (protected[1] or protected[2] or "") if protected else cell


def records(text: str, delimiter: str) -> Iterator[list[str]]:
    """Each row's cells, trimmed. Raises `csv.Error`."""
    lines = io.StringIO(text, newline=None)
    for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [_clean(cell) for cell in record]


def _find_header(text: str, delimiters: str) -> tuple[str, int, list[str]]:
    """The delimiter and row that give the most known headings. Titles may stand above it."""
    found = []
    for delimiter in delimiters:
        for number, record in enumerate(islice(records(text[:100_000], delimiter), HEADER_WITHIN_ROWS), 1):
            fields = set(map(_field, record)) - {None}
            if "name" in fields or {"first", "last"} <= fields:
                found.append(((len(fields), len(record) > 1, -number), (delimiter, number, record)))
    if not found:
        raise UserError("found no row of headings with a `name` column, or `first name` and `last name`")
    return max(found, key=lambda candidate: candidate[0])[1]


def _contents(file: IO[bytes]) -> bytes:
    data = file.read(MAX_ROSTER_BYTES + 1)
    if len(data) > MAX_ROSTER_BYTES:
        raise UserError(f"larger than the limit of {MAX_ROSTER_BYTES >> 20} MB for a table")
    return data


def decoded(file: IO[bytes], encoding: str | None) -> tuple[str, list[str]]:
    """A table's text, and notes for the user."""
    from bs4.dammit import UnicodeDammit

    data = _contents(file)
    if data.startswith((workbook.SIGNATURE, b"\xd0\xcf\x11\xe0")):
        raise UserError("this is a workbook or an archive; save the sheet as CSV")
    read = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    text, used = read.unicode_markup or "", read.original_encoding
    if "\0" in text or (encoding and used != encoding.lower()):
        raise UserError(f"not {encoding or 'UTF-8'} text; save it as CSV UTF-8, or give its --encoding")
    guessed = not encoding and used is not None and not used.startswith("utf")
    return text, [f"Read as {used}, since it is not UTF-8. If names look wrong, give --encoding."] * guessed


def _lists_people(text: str) -> bool:
    with suppress(UserError, csv.Error):
        return bool(_find_header(text, ","))
    return False


def _chosen(sheets: dict[str, str], wanted: str | None) -> str:
    """Never a guess among several: the other sheet may be last year's, or the leavers."""
    if wanted is None:
        names = [name for name, text in sheets.items() if _lists_people(text)]
    elif not (names := [name for name in sheets if fold(name) == fold(wanted)]):
        raise UserError(f"no sheet is named '{wanted}'; it has {', '.join(sheets)}")
    if len(names) > 1:
        raise UserError(f"the sheets {' and '.join(names)} each list people; say which with --sheet NAME")
    return sheets[names[0]] if names else ""


def read_sheet(
    file: IO[bytes], encoding: str | None = None, sheet: str | None = None, ignored: Collection[str] = ()
) -> Sheet:
    """`sheet` names one of a workbook's. The columns with the `ignored` headings are not looked at."""
    data = _contents(file)
    if data.startswith(workbook.SIGNATURE):
        return _read(_chosen(workbook.visible_sheets(data), sheet), [], ",", ignored)
    if sheet is not None:
        raise UserError("--sheet is for an .xlsx workbook, and this is not one")
    return _read(*decoded(io.BytesIO(data), encoding), ",;\t|", ignored)


def _read(text: str, notes: list[str], delimiters: str, ignored: Collection[str]) -> Sheet:
    if any(len(line) > MAX_LINE_CHARS for line in io.StringIO(text, newline=None)):
        raise UserError(f"a line is longer than the limit of {MAX_LINE_CHARS:,} characters")
    try:
        delimiter, header_row, headings = _find_header(text, delimiters)
        if absent := [heading for heading in ignored if fold(heading) not in map(fold, headings)]:
            raise UserError(f"no column is headed '{absent[0]}'")
        wanted = [fold(heading) not in map(fold, ignored) for heading in headings]
        fields = _fields([heading * want for heading, want in zip(headings, wanted, strict=True)])
        others = {at: heading for at, heading in enumerate(headings) if wanted[at] and not fields[at]}
        if twice := [
            heading for heading, f in zip(headings, fields, strict=True) if f and fields.count(f) > 1
        ]:
            raise UserError(f"the columns {' and '.join(twice)} mean the same; rename all but one")
        if "card" not in fields and "badge" in map(_field, headings):
            notes.append("The badge number is taken as the id. For a card number, name the column `card`.")
        body = islice(enumerate(records(text, delimiter), 1), header_row, None)
        read: set[str] = set()
        rows = list(islice(_rows(body, fields, others, delimiter, read), MAX_ROWS + 1))
    except csv.Error as error:
        raise UserError(f"not valid CSV ({error}); look for a quotation mark that is never closed") from None
    if len(rows) > MAX_ROWS:
        raise UserError(f"more than the limit of {MAX_ROWS:,} rows")
    if not rows:
        raise UserError("it lists nobody")
    if unread := [heading for heading in others.values() if heading and heading not in read]:
        notes.append(f"Ignored columns: {', '.join(unread)}.")
    if read:
        notes.append(f"Read only for who has left or does not consent: {', '.join(sorted(read))}.")
    if not text.endswith(("\n", "\r")):
        rows[-1] = _with_open_end(rows[-1], list(records(text, delimiter)), header_row, fields)
    if any(
        re.search(r"(\b0?0:00(:00)?|\b12:00(:00)? ?am)$", row.cells.get("expires", ""), re.I) for row in rows
    ):
        notes.append(
            "An expiry at 00:00 ends access as that day begins. For a last day, write the date alone."
        )
    return Sheet(rows, notes)


def _with_open_end(row: Row, table: list[list[str]], header_row: int, fields: list[str | None]) -> Row:
    """Some programs end a whole file without a line break, so that alone is no fault."""
    *others, last = table[header_row:]
    if row.number != len(table) or len(last) > len(fields):
        return row
    if len(last) < len(fields) and all(len(other) >= len(fields) for other in others if len(other) > 1):
        return row._replace(fault=CUT_OFF)
    above = {other[len(last) - 1] for other in others if len(other) >= len(last)}
    short = last[-1] not in above and any(cell.startswith(last[-1]) for cell in above)
    return row._replace(open_end=fields[len(last) - 1] or "", ends_short=short)


def _rows(
    body: Iterator[tuple[int, list[str]]],
    fields: list[str | None],
    others: dict[int, str],
    delimiter: str,
    read: set[str],
) -> Iterator[Row]:
    """`others` are the headings that have no field, by position. Those that count are added to `read`."""
    leavers_title = None
    for number, record in body:
        filled = [cell for cell in record if cell]
        title = fold(filled[0]).strip("-=*# ") if len(filled) == 1 else ""
        if _LEAVERS_TITLE.fullmatch(title):
            leavers_title = f"'{filled[0][:40]}' in row {number}"
        elif _TITLE.fullmatch(title):
            leavers_title = None
        elif row := _row(number, record, fields, delimiter):
            unclear = None
            for at, heading in others.items():
                cell = record[at] if at < len(record) and not row.fault else ""
                if (more := other_columns.reading(heading, cell)) is None:
                    unclear = heading, cell
                elif more:
                    row.cells.update(more)
                    read.add(heading)
            if unclear and not keeps_out(row.cells):
                raise UserError(
                    f"row {number} says '{unclear[1][:40]}' under '{unclear[0]}', so nothing was imported. "
                    "If that should keep someone out, put it in a column headed `status` or `consent`; "
                    f"if not, add --ignore-column '{unclear[0]}'"
                )
            if leavers_title and not keeps_out(row.cells):
                raise UserError(
                    f"row {number} stands under the title {leavers_title}, so nothing was imported. "
                    "Say in a `status` column who has left, or take the title out"
                )
            yield row


def _named(record: list[str], fields: list[str | None]) -> dict[str, str]:
    return {field: cell for field, cell in zip(fields, record + [""] * len(fields), strict=False) if field}


def _pasted(record: list[str], columns: int) -> list[str] | None:
    """The cells of a whole row that stands in one cell, since it has another file's separators."""
    filled = [cell for cell in record if cell]
    if len(filled) != 1:
        return None
    commas = filled[0].count(",")  # One may be that of "Lovelace, Ada".
    by_comma = commas >= columns - 1 > 0 and (len(record) == 1 or commas > 1)
    found = next((mark for mark in ";\t|" + "," * by_comma if mark in filled[0]), None)
    return next(records(filled[0], found)) if found else None


def _row(number: int, record: list[str], fields: list[str | None], delimiter: str) -> Row | None:
    """None for what is not a person: an empty row, a rule, a total, a comment, the headings again."""
    filled = [cell for cell in record if re.search(r"[^\s`~=_*|:.,;+\-–—]", cell)]
    if not filled or re.fullmatch(r"#\s.*|(grand |sub)?totals?\b[\s:\d]*", filled[0], re.IGNORECASE):
        return None
    if all(found == field for found, field in zip(_fields(record), fields, strict=False) if field) and any(
        fields[: len(record)]
    ):
        return None
    cells = _named(record, fields)
    later_lines = (line for cell in record for line in cell.split("\n")[1:])
    if any(line.count(delimiter) >= len(fields) - 1 for line in later_lines):
        raise UserError(f"row {number} takes in later rows; look for a quotation mark that is never closed")
    if pasted := _pasted(record, len(fields)):
        return Row(number, cells, "its cells are not separated as the headings are", _named(pasted, fields))
    if (extra := len(record) - len(fields)) <= 0:
        return Row(number, cells)
    at = fields.index("name" if "name" in fields else "last")
    joined = [*record[:at], ", ".join(record[at : at + extra + 1]), *record[at + extra + 1 :]]
    fault = "it has more cells than there are headings; is a comma not in quotes?"
    return Row(number, cells, fault if any(record[-extra:]) else None, _named(joined, fields))
