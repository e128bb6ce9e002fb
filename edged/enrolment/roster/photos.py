"""Finds each row's photos."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from edged.api import UserError
from edged.enrolment.images import photos_in
from edged.enrolment.roster.cells import items
from edged.text import fold


def _loose(name: str) -> str:
    return fold(name.replace("_", " ").replace("-", " "))


class PhotoFolder:
    """Cells are only ever looked up in a listing of the folder, so none can name a file outside it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def _files(self) -> list[Path]:
        return [path.relative_to(self.folder) for path in photos_in(self.folder) if path != self.folder]

    @cached_property
    def _by_path(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._files:
            for spelling in {str(path), path.name, str(path.with_suffix("")), str(path.parent)}:
                found[fold(spelling)].append(path)
        return found

    @cached_property
    def _by_owner(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._files:
            whole = {_loose(path.parts[0])}
            for owner in whole if len(path.parts) > 1 else whole | {_loose(path.stem)}:
                found[owner].append(self.folder / path)
        return found

    def listed(self, cell: str) -> list[Path]:
        """The files that a photo cell names, in any case and with either kind of slash."""
        return [path for name in ([cell] if self._matches(cell) else items(cell)) for path in self._one(name)]

    def _matches(self, name: str) -> list[Path]:
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        tails = (self._by_path.get(fold("/".join(parts[start:]))) for start in range(len(parts))[-9:])
        return next(filter(None, tails), [])

    def _one(self, name: str) -> list[Path]:
        found = self._matches(name)
        found = [path for path in found if str(path) == name] or found
        if not found:
            raise UserError(f"there is no {name[:200]} in {self.folder}")
        if len({path.parent for path in found}) > 1:
            raise UserError(f"several folders in {self.folder} hold {name}; give the folder too")
        return [self.folder / path for path in found]

    def of(self, owner: str) -> list[Path]:
        """OWNER.jpg, or everything in OWNER/."""
        return self._by_owner.get(_loose(owner), [])
