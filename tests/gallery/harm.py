"""What cards, power cuts and slips of the hand do to a file."""

import os


def _overwrite(path):
    with path.open("r+b") as file:
        file.seek(1024)
        file.write(b"\xa5" * (path.stat().st_size - 1024))


HARMS = {
    "emptied": lambda path: os.truncate(path, 0),
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2048 * 1024),
    "cut by a few bytes": lambda path: os.truncate(path, path.stat().st_size - 9),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "overwritten": _overwrite,
}
