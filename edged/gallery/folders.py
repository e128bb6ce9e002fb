"""Photos in folders, without the files that operating systems leave among them."""

from collections.abc import Iterator
from pathlib import Path

from edged.api import UserError

_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
_MAX_DEPTH = 8


def entries(folder: Path) -> list[Path]:
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from error
    return [path for path in found if not path.name.startswith(".") and path.name.lower() not in _LITTER]


def photos_in(path: Path, depth: int = 0) -> Iterator[Path]:
    """A file itself, or the files under a folder. A folder that cannot be read is yielded, to fail later."""
    try:
        inside = entries(path) if depth < _MAX_DEPTH else None
    except UserError:
        inside = None
    if inside is None:
        yield path
    for entry in inside or ():
        yield from photos_in(entry, depth + 1)
