"""A versioned SQLite file that survives power cuts and can really forget."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edged.api import UserError
from edged.gallery.ownership import inherit_owner, private_dir

PAGE_BYTES = 1024
MARGIN = f"margin BLOB NOT NULL DEFAULT (zeroblob({PAGE_BYTES}))"
"""A column to put in front of whatever must be erasable.

`secure_delete` zeroes a deleted row, but not the copies of it that rebalancing left in other b-tree pages.
A page of zeros pushes the later columns into overflow pages, which are never copied, so that erasing
needs no VACUUM of the whole file.
"""
BUSY_S = 30.0


class Damaged(UserError):
    """The file is not a database that this release can read."""


class Database:
    """One connection, shared by threads. `path` None is an empty database in memory."""

    def __init__(self, path: Path | None, schema: Sequence[str], version: int, *, sync: str = "FULL") -> None:
        self.path, self._layout = path, (schema, version, sync)
        self.lock = threading.RLock()
        with self._explained():
            if path is not None and not path.exists():
                private_dir(path.parent)
                path.touch(mode=0o600)
                inherit_owner(path)  # SQLite gives its journals the same owner and mode.
        self._open()

    def _open(self) -> None:
        """On a full disk SQLite cannot make its journal's index. It can still read, with one in memory."""
        self._unwritable: UserError | None = None
        try:
            self._connect(self.path or ":memory:")
        except UserError as error:
            if self.path is None or not _out_of_room(error.__cause__):
                raise
            try:
                self._connect(f"{self.path.absolute().as_uri()}?mode=ro&readonly_shm=1")
            except UserError:
                raise error from None
            finally:
                self._unwritable = error

    def _connect(self, target: Path | str) -> None:
        with self._explained():
            self._db = sqlite3.connect(
                target,
                timeout=BUSY_S,
                isolation_level=None,
                check_same_thread=False,
                uri=isinstance(target, str),
            )
        try:
            self._prepare(*self._layout)
        except UserError:
            self._db.close()
            raise

    def _need_writable(self) -> None:
        if self._unwritable:
            self._db.close()
            self._open()
        if self._unwritable:
            raise self._unwritable

    def _prepare(self, schema: Sequence[str], version: int, sync: str) -> None:
        for setting in (f"synchronous = {sync}", "secure_delete = ON", "temp_store = MEMORY"):
            self.read(f"PRAGMA {setting}")
        self.read(f"PRAGMA journal_size_limit = {4 * 2**20}")
        if self._version() == 0:
            self.read(f"PRAGMA page_size = {PAGE_BYTES}")
            self._insist("PRAGMA journal_mode = WAL", ("wal", "memory"))
            with self.write() as db:
                if self._version() == 0:  # Another process may have been quicker.
                    for statement in (*schema, f"PRAGMA user_version = {version}"):
                        db.execute(statement)
        if self._version() > version:
            raise Damaged(
                f"{self.path} has format {self._version()}, from a newer edged; "
                f"this one reads up to {version}. Upgrade edged."
            )

    def _version(self) -> int:
        return int(self.read("PRAGMA user_version")[0][0])

    def _insist(self, pragma: str, success: tuple[object, ...]) -> None:
        """For the pragmas that give up at once, instead of waiting, when another process is in the way."""
        deadline = time.monotonic() + BUSY_S
        while time.monotonic() < deadline:
            with self._explained():
                try:
                    if self._db.execute(pragma).fetchall()[0][0] in success:
                        return
                except sqlite3.OperationalError as error:
                    if "locked" not in str(error):
                        raise
            time.sleep(0.02)
        raise UserError(f"{self.path} is held by another program. Close that and try again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            except (sqlite3.OperationalError, OSError) as error:
                raise UserError(_advice(self.path, error)) from error
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:  # a fault of ours, not of the file
                    raise
                raise Damaged(f"{self.path} is damaged ({error}). Restore it from a backup.") from error

    def read(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self._db.execute(sql, arguments).fetchall()

    @property
    def writing(self) -> bool:
        """Whether this thread is inside `write`."""
        with self.lock:
            return self._db.in_transaction

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it is stored, or none. Inside another, it is part of that."""
        with self._explained():
            if self.writing:
                yield self._db
                return
            self._need_writable()
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()

    def empty_journal(self) -> None:
        """The journal keeps old versions of pages, and so whatever was just deleted."""
        with self.lock:
            self._need_writable()
        self._insist("PRAGMA wal_checkpoint(TRUNCATE)", (0,))

    def copy_to(self, other: "Database") -> None:
        with self._explained():
            self._db.backup(other._db)

    def close(self) -> None:
        with self.lock:
            self._db.close()


def _out_of_room(error: BaseException | None) -> bool:
    return any(word in str(error) for word in ("full", "space", "I/O"))


def _advice(path: Path | None, error: Exception) -> str:
    text = str(getattr(error, "strerror", None) or error)
    if "full" in text or "space" in text:
        return f"Cannot write {path}: the disk is full. Free some space and try again; nothing was lost."
    if "I/O" in text:
        return f"Cannot write {path}: the disk is full or failing ({text}). Nothing stored earlier was lost."
    if any(word in text for word in ("readonly", "unable to open", "Permission denied")):
        return f"Cannot open {path} ({text}). If it belongs to the service, run this command with sudo."
    return f"Cannot use {path}: {text}"
