"""Private files that are replaced whole, and stay writable by the service user after `sudo edged ...`."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from edged.errors import UserError


def inherit_owner(path: Path) -> None:
    """As root, give a new file or folder to whoever owns the folder that it is in."""
    if os.geteuid() == 0:
        parent = path.parent.stat()
        with suppress(PermissionError):  # FAT and some network file systems have no owners.
            os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)


def private_dir(path: Path) -> None:
    """Make the folder, and any above it, if missing."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        inherit_owner(path)


@contextmanager
def exclusive(data_dir: Path) -> Iterator[None]:
    """The lock is on the folder itself: it needs no room, cannot be deleted, and ends with the process."""
    try:
        private_dir(data_dir)
        folder = os.open(data_dir, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"Cannot open {data_dir}: {error.strerror}") from None
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another edged is already running on {data_dir}. Stop it first "
                "(`sudo systemctl stop edged`, if it is the service). "
                "If you meant to start a second node, give that its own `data_dir`."
            ) from None
        except OSError as error:
            raise UserError(f"Cannot lock {data_dir}: {error.strerror}. Put it on a local disk.") from None
        yield
    finally:
        os.close(folder)


def hand_over(data_dir: Path) -> None:
    """As root, give whatever root left under the folder to the folder's owner."""
    if os.geteuid() != 0 or not data_dir.is_dir() or (owner := data_dir.stat()).st_uid == 0:
        return
    # The service user can plant links here, so each file is opened first and judged by its descriptor.
    for _, folders, files, folder in os.fwalk(data_dir.resolve()):
        for name in folders + files:
            try:
                entry = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
            except FileNotFoundError:
                continue
            try:
                found = os.fstat(entry)
                if found.st_uid == 0 and (stat.S_ISDIR(found.st_mode) or _single_file(found)):
                    os.chown(f"/proc/self/fd/{entry}", owner.st_uid, owner.st_gid)
            finally:
                os.close(entry)


def _single_file(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) and found.st_nlink == 1


@contextmanager
def replacing(path: Path, mode: int = 0o600, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and, if `durable`, on the disk."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as stream:
                yield stream
            return
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(handle, "wb") as file:
                inherit_owner(Path(name))
                os.fchmod(handle, mode)
                yield file
                file.flush()
                if durable:
                    os.fsync(handle)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}") from error
