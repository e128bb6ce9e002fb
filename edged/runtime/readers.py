"""The doors' card readers. They outlast a reload: a controller may ignore a lost reader for minutes."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from edged.api import Context, Reader, ReaderOptions


def _settings(options: ReaderOptions) -> object:
    """With the files that they name, so that a reload takes up a new key."""
    files = {}
    for _, value in options:
        if isinstance(value, Path):
            with suppress(OSError):
                files[value] = value.stat().st_mtime_ns
    return options, files


class Readers:
    def __init__(self) -> None:
        self._open: dict[str, tuple[object, Reader]] = {}

    def update(self, wanted: Mapping[str, ReaderOptions], context: Context) -> dict[str, Reader]:
        """A reader for each of these doors. The others are closed first, as their ports may be needed."""
        settings = {door: _settings(options) for door, options in wanted.items()}
        for door in [door for door, (old, _) in self._open.items() if old != settings.get(door)]:
            self._open.pop(door)[1].close()
        for door, options in wanted.items():
            if door not in self._open:
                self._open[door] = settings[door], options.build(context)
        return {door: reader for door, (_, reader) in self._open.items()}

    def close(self) -> None:
        while self._open:
            _, (_, reader) = self._open.popitem()
            reader.close()
