"""What results are split by: a photo's person, its subfolder, a part of its name, or a table's column."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from edged.api import UserError
from edged.evaluation.samples import Sample
from edged.gallery import fold
from edged.registry import suggestion

Labels = Mapping[Sample, str]
UNLABELLED = "(none)"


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
