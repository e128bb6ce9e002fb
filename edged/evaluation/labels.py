"""What results are split by: a photo's person, its subfolder, a part of its name, or a CSV table's column."""

import csv
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from edged.api import UserError
from edged.enrolment.roster.sheet import decoded, records
from edged.evaluation.samples import Sample
from edged.registry import suggestion
from edged.text import fold, printable

log = logging.getLogger(__name__)

SNIFFED_ROWS = 5000
Labels = Mapping[Sample, str]
UNLABELLED = "(none)"


def _plain(cell: str) -> str:
    return fold(cell).replace("\\", "/").removeprefix("./")


class _Finder:
    """The photos that a cell stands for."""

    def __init__(self, folder: Path, samples: Sequence[Sample]) -> None:
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        for sample in samples:
            for name in {sample.person, sample.path.relative_to(folder).as_posix(), sample.path.as_posix()}:
                self._exact[_plain(name)].append(sample)
            self._loose[_plain(sample.path.name)].append(sample)
            if sample.person.isdecimal():  # Spreadsheets drop leading zeros.
                self._loose[sample.person.lstrip("0") or "0"].append(sample)

    def __call__(self, cell: str) -> list[Sample]:
        return self._exact.get(_plain(cell)) or self._loose.get(_plain(cell), [])


def _layout(text: str, find: _Finder) -> tuple[str, int]:
    """The delimiter and the column under which most cells name different photos or people."""
    named: set[tuple[str, int, str]] = set()
    for delimiter in ",;\t|":
        for record in islice(records(text, delimiter), SNIFFED_ROWS):
            if len(record) > 1:
                named |= {(delimiter, column, cell) for column, cell in enumerate(record) if find(cell)}
    counts = Counter(sorted(entry[:2] for entry in named))
    if not counts:
        raise UserError("it needs a column that names photos or people in the folder, and one of labels")
    return counts.most_common(1)[0][0]


def _columns(text: str, find: _Finder, path: Path) -> dict[str, Labels]:
    delimiter, key = _layout(text, find)
    rows = [(n, row) for n, row in enumerate(records(text, delimiter), 1) if any(row[key : key + 1])]
    first = next(position for position, (_, row) in enumerate(rows) if find(row[key]))
    # Titles may stand above the headings, and rows for people who are not in the folder below them.
    top = max(range(first), key=lambda position: sum(map(bool, rows[position][1])), default=None)
    if top is None or sum(map(bool, headings := rows[top][1])) < 2:
        raise UserError("found no row of headings above the labels")
    if len(set(map(fold, filter(None, headings)))) < sum(map(bool, headings)):
        raise UserError("two columns have the same heading")
    columns: dict[str, dict[Sample, str]] = {name: {} for name in headings if name and name != headings[key]}
    spellings: dict[tuple[str, str], str] = {}
    for number, row in rows[top + 1 :]:
        photos = find(row[key])
        if len({photo.person for photo in photos}) > 1:
            raise UserError(f"row {number}: {row[key]!r} fits several people's photos; write NAME/FILE")
        if photos and any(row[len(headings) :]):
            raise UserError(f"row {number} has more cells than there are headings; is a comma not in quotes?")
        if any(find(line.partition(delimiter)[0]) for cell in row for line in cell.splitlines()[1:]):
            raise UserError(
                f"row {number} takes in later rows; look for a quotation mark that is never closed"
            )
        for name, cell in zip(headings, row, strict=False):
            if name in columns and cell:
                value = spellings.setdefault((name, fold(cell)), " ".join(cell.split()))
                if any(columns[name].setdefault(photo, value) != value for photo in photos):
                    raise UserError(f"row {number} gives {row[key]!r} a second, different {name}")
    if strays := [row[key] for _, row in rows[top + 1 :] if not find(row[key]) and row != headings]:
        log.warning(
            printable(f"{path}: {len(strays)} rows name nothing in the folder, such as {strays[0]!r}.")
        )
    return {name: values for name, values in columns.items() if values}


def read_label_table(
    path: Path, folder: Path, samples: Sequence[Sample], encoding: str | None = None
) -> dict[str, Labels]:
    """Each column's labels, by its heading."""
    try:
        with path.open("rb") as file:
            text, notes = decoded(file, encoding)
        for note in notes:
            log.warning(printable(f"{path}: {note}"))
        return _columns(text, _Finder(folder, samples), path)
    except OSError as error:
        raise UserError(printable(f"{path}: {error.strerror}")) from None
    except (UserError, csv.Error) as error:
        raise UserError(printable(f"{path}: {error}")) from None


def natural(text: str) -> list[tuple[float, str]]:
    """A sort key under which -15 < 0 < 5 < 15, and s2 < s10."""
    parts = re.split(r"((?:(?<!\w)[-+])?\d{1,15})", text.casefold().replace("−", "-"))
    return [(float(part), "") if number % 2 else (0, part) for number, part in enumerate(parts)]


def _from_name(pattern: str) -> Callable[[Path], str]:
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise UserError(f"--by: {pattern!r} is not a regular expression: {error}") from None
    return lambda path: found[min(1, compiled.groups)] if (found := compiled.search(path.as_posix())) else ""


def labels_for(
    by: Sequence[str], folder: Path, probes: Sequence[Sample], table: Mapping[str, Labels]
) -> dict[str, Labels]:
    """Each of `by` is a column of the table, `person`, `folder` or NAME=REGEX. With none, every column."""
    columns = {fold(name): values for name, values in table.items()}
    built_in: dict[str, Callable[[Path], str]] = {
        "person": lambda path: path.parts[0],
        "folder": lambda path: "/".join(path.parts[1:-1]),
    }
    labels: dict[str, Labels] = {}
    for wanted in by or table:
        name, _, pattern = wanted.partition("=")
        if fold(wanted) in columns:
            name, values = wanted, columns[fold(wanted)]
        elif pattern or name in built_in:
            read = _from_name(pattern) if pattern else built_in[name]
            values = {probe: read(probe.path.relative_to(folder)) for probe in probes}
        else:
            raise UserError(f"--by: no label named {name!r}; {suggestion(name, [*built_in, *table])}")
        if not any(values.get(probe) for probe in probes):
            raise UserError(f"--by {wanted}: none of the photos to test has this label.")
        labels[name] = {probe: values.get(probe) or UNLABELLED for probe in probes}
    return labels
