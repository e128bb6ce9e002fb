"""A versioned SQLite file that survives power cuts, notices damage and can really forget."""

import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from edged.errors import UserError
from edged.storage import checksums
from edged.storage.files import inherit_owner, private_dir

PAGE_BYTES = 1024
MARGIN = f"margin BLOB NOT NULL DEFAULT (zeroblob({PAGE_BYTES}))"
"""A column to put in front of whatever must be erasable.

`secure_delete` zeroes a deleted row, but not the copies of it that rebalancing left in other b-tree pages.
A page of zeros pushes the later columns into overflow pages, which are never copied, so that erasing
needs no VACUUM of the whole file.
"""
BUSY_S = 30.0
CONTENTS = {
    "gallery.db": "everyone enrolled, their photos, and this node's place in a fleet",
    "doors.db": "the groups and hours set in the console, and the counts of wrong PINs",
    "audit.db": "the audit log",
    "history.db": "the history of visits, and the pictures of unknown visitors",
    "web.db": "the console's users and tokens",
}
"""The databases of a data folder that nothing can rebuild."""
_MADE_AFTER_THE_GALLERY = ("cache/templates.db", "doors.db", "audit.db", "web.db")
_SIGNS_OF_DAMAGE = ("no such", "no column", "decode", "user-defined function", "file format", "syntax error")
"""In the errors that SQLite lays to the query, but that our queries get only from a damaged file."""


class Damaged(UserError):
    """The file does not hold what was stored in it."""


class TooNew(Damaged):
    """The file is in a later release's format."""


class Database:
    """One connection, shared by threads. `path` None is an empty database in memory.

    Making one never fails, so that a daemon can run without the file. Every use raises what is wrong.
    """

    def __init__(
        self,
        path: Path | None,
        schema: Sequence[str],
        migrations: Sequence[Sequence[str]] = (),
        *,
        checked: Sequence[str] = (),
        bulky: Sequence[str] = (),
        cache: bool = False,
        afresh: bool = False,
    ) -> None:
        """`schema` makes format 1, and each of `migrations` the next. Neither may change once released.

        `checked` tables are compared with their checksums on opening, `bulky` ones only by `verify`.
        A `cache` may be deleted at any time. With no `schema`, a file of any format is opened to examine it.
        `afresh` puts an empty database in the place of whatever is there.
        """
        self.path, self._steps = path, (schema, *migrations)
        self._format = len(self._steps) if schema else None
        self._checked, self._bulky, self._cache = checked, bulky, cache
        self.lock = threading.RLock()
        self.damage: Damaged | None = None
        """Once found, it lasts: what was read from the file before cannot be trusted either."""
        self.fault: UserError | None = None
        """Why the file could not be opened or written, until `retry` finds that it can."""
        self._connection: sqlite3.Connection | None = None
        self._read_only: UserError | None = None
        self._inode: int | None = None
        self._closed = False
        if path and afresh:
            with self._explained():
                delete(path)
                self._create(path)
        with suppress(UserError):
            self.require()

    def require(self) -> None:
        """Raise unless the file can be read."""
        with self._connected():
            pass

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            if self.damage:
                raise type(self.damage)(str(self.damage))
            if self._closed:
                raise UserError(f"{self.path} has been closed")
            with self._explained():
                if self._connection is None:
                    self._connection = self._open()
                # SQLite would go on with a deleted file, and with its cached pages of an emptied one.
                elif self.replaced:
                    raise self.damaged("it was deleted or replaced while in use")
                elif self.path and self._format and not self.path.stat().st_size:
                    raise self.damaged("it is empty")
                yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if not isinstance(error, OSError) and any(sign in str(error) for sign in _SIGNS_OF_DAMAGE):
                raise self.damaged("its tables cannot be read") from error  # The error may quote a name.
            fault = UserError(_advice(self.path, error))
            if "locked" not in str(error):
                self.fault = fault
            raise fault from error
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged text.
            raise self.damaged("its tables cannot be read") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # a fault of ours, not of the file
                raise
            raise self.damaged(str(error)) from error

    def damaged(self, why: str) -> Damaged:
        """Record that the file is damaged. Returns the error to raise."""
        self.damage = Damaged(
            f"{self.path} is damaged ({why}). Stop the daemon, then restore the file from a backup, "
            f"or start it afresh with `edged reset {self.path and self.path.name}`."
        )
        return self.damage

    @property
    def replaced(self) -> bool:
        """Whether the file that was opened is no longer the one at its path."""
        try:
            return bool(self.path and self._inode is not None and self.path.stat().st_ino != self._inode)
        except FileNotFoundError:
            return True

    def _open(self) -> sqlite3.Connection:
        self._read_only = None
        if (path := self.path) is None:
            db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            self._lay_out(db)
            return db
        self._find_or_create(path)
        try:
            return self._connect(path, "mode=rw")
        except sqlite3.OperationalError as error:
            if not _out_of_room(error):
                raise
            # On a full disk SQLite cannot make its journal's index. It can still read, with one in memory.
            self._read_only = self.fault = UserError(_advice(path, error))
            with suppress(sqlite3.OperationalError):
                return self._connect(path, "mode=ro&readonly_shm=1")
            raise

    def _find_or_create(self, path: Path) -> None:
        was_there = not self._cache and expected(path)  # Asked first: another process may be creating it.
        if not os.path.lexists(path):
            if was_there:
                raise self.damaged("it is missing")
            self._create(path)
        found = path.stat()
        self._inode = found.st_ino
        # The first release made a file first and its tables next. A kill between the two looks like
        # damage, except to a gallery that is alone in its folder.
        if not found.st_size and (was_there or path.name != "gallery.db"):
            raise self.damaged("it is empty")
        if found.st_size % 512:  # SQLite would read the rest of the page as zeros.
            with suppress(FileNotFoundError):
                if Path(f"{path}-wal").stat().st_size:  # A full disk may have cut a checkpoint short.
                    return
            raise self.damaged("it is cut short")

    def _create(self, path: Path) -> None:
        """The file appears whole or not at all, so one without tables has lost them."""
        private_dir(path.parent)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as aside:
            draft = Path(aside, path.name)
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                self._lay_out(db)
            inherit_owner(Path(aside))
            inherit_owner(draft)  # SQLite gives its journals the same owner and mode.
            try:
                os.link(draft, path)
            except OSError:  # Another process was quicker, or this is FAT, which has no links.
                if not os.path.lexists(path):
                    draft.rename(path)
        folder = os.open(path.parent, os.O_RDONLY)
        with suppress(OSError):  # Its name must be on the disk before its marker's is.
            os.fsync(folder)
        os.close(folder)

    def _lay_out(self, db: sqlite3.Connection) -> None:
        checksums.prepare(db)
        db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        self._migrate(db)
        db.execute("PRAGMA journal_mode = WAL").fetchall()

    def _migrate(self, db: sqlite3.Connection) -> None:
        """All the steps that the file lacks, or none. Another process may have been quicker."""
        with _transaction(db):
            if steps := self._steps[_version(db) :]:
                for statement in (*chain(*steps), f"PRAGMA user_version = {self._format}"):
                    db.execute(statement)
                for table in (*self._checked, *self._bulky):
                    checksums.begin(db, table)

    def _connect(self, path: Path, mode: str) -> sqlite3.Connection:
        db = sqlite3.connect(
            f"{path.absolute().as_uri()}?{mode}",
            timeout=BUSY_S,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            db.execute(f"PRAGMA synchronous = {'NORMAL' if self._cache else 'FULL'}")
            for setting in ("secure_delete = ON", "temp_store = MEMORY", f"journal_size_limit = {4 * 2**20}"):
                db.execute(f"PRAGMA {setting}").fetchall()
            checksums.prepare(db)
            self._check_format(db, path)
            self._check_tables(db, self._checked)
            if not self._read_only:
                self._keep_checksums(db)
        except BaseException:
            db.close()
            raise
        if not self._cache and _version(db):
            expect(path)
        return db

    def _check_format(self, db: sqlite3.Connection, path: Path) -> None:
        if not (version := _version(db)):
            if (
                path.name != "gallery.db"
                or expected(path)
                or db.execute("SELECT 1 FROM sqlite_master").fetchall()
            ):
                raise self.damaged("it has lost its tables")
            if self._format:
                self._lay_out(db)
        elif self._format and version > self._format:
            self.damage = TooNew(
                f"{path} has format {version}, from a newer edged; "
                f"this one reads up to {self._format}. Upgrade edged."
            )
            raise self.damage
        elif version < 1:
            raise self.damaged(f"it has format {version}")
        elif self._format and version < self._format:
            self._check_tables(db, None)  # A migration renews the checksums, and would hide damage.
            self._migrate(db)

    def _check_tables(self, db: sqlite3.Connection, tables: Sequence[str] | None) -> None:
        """None is the whole file."""
        for scope in ["1"] if tables is None else map(repr, tables):
            if db.execute(f"PRAGMA integrity_check({scope})").fetchall() != [("ok",)]:
                raise self.damaged("it fails SQLite's integrity check")
        for table in checksums.summed(db) if tables is None else tables:
            if checksums.differs(db, table):
                raise self.damaged(f"the table {table} does not match its checksum")

    def _keep_checksums(self, db: sqlite3.Connection) -> None:
        tables = (*self._checked, *self._bulky)
        if lacking := [table for table in tables if not checksums.is_current(db, table)]:
            self._check_tables(db, None)  # Damage may be why they have no checksum.
        for table in tables:
            try:
                if table in lacking:
                    with _transaction(db):
                        checksums.begin(db, table)
            except sqlite3.OperationalError as error:
                if not _out_of_room(error) and "readonly" not in str(error):
                    raise
            else:
                checksums.follow(db, table)

    def verify(self, whole: bool = True) -> None:
        """Check what is on the disk now: all of it, or the `checked` tables. It holds up no other thread."""
        self.require()
        with closing(Database(self.path, ())) as other:
            try:
                with other._connected() as db:
                    other._check_tables(db, None if whole else self._checked)
            except Damaged as error:
                self.damage = error
                raise

    def settle(self) -> None:
        """Move changes to the `checked` tables into the file. SQLite drops a damaged journal silently."""
        with suppress(FileNotFoundError):
            if self._checked and Path(f"{self.path}-wal").stat().st_size:
                self.empty_journal()

    def retry(self) -> None:
        """After a `fault`, find out whether the file takes a write again. Raises if not."""
        with self.write() as db:
            db.execute(f"CREATE TABLE room AS SELECT zeroblob({16 * PAGE_BYTES})")  # more than an entry needs
            db.execute("DROP TABLE room")
        self.fault = None

    def read(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        with self._connected() as db:
            return db.execute(sql, arguments).fetchall()

    @property
    def writing(self) -> bool:
        """Whether this thread is inside `write`."""
        with self.lock:
            return self._connection is not None and self._connection.in_transaction

    @contextmanager
    def _writable(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            if self._read_only:
                self._disconnect()
            with self._connected() as db:
                if self._read_only:
                    raise self._read_only
                yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it is stored, or none. Inside another, it is part of that."""
        with self._writable() as db, nullcontext() if db.in_transaction else _transaction(db):
            yield db

    def empty_journal(self) -> bool:
        """The journal keeps old versions of pages, and so whatever was just deleted.

        Returns False if a reader, such as a backup, still needs them. Waiting here would hold up every user
        of this connection, and every writer of the file.
        """
        with self._writable() as db:
            db.execute("PRAGMA busy_timeout = 0").fetchall()
            try:
                return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
                return False
            finally:
                db.execute(f"PRAGMA busy_timeout = {BUSY_S * 1000:.0f}").fetchall()

    def copy_to(self, other: "Database") -> None:
        with self._connected() as source, other._connected() as target:
            source.backup(target)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self._disconnect()


def _marker(path: Path) -> Path:
    """An empty file that says that the database has existed. `rm gallery.db*` does not take it along."""
    return path.with_name(f".{path.stem}.created")


def expect(path: Path) -> None:
    """From now on, this database is damaged if it is missing."""
    with suppress(OSError):  # The next opening tries again.
        if not _marker(path).exists():
            _marker(path).touch(mode=0o600)
            inherit_owner(_marker(path))


def expected(path: Path) -> bool:
    """Whether the data folder shows that it has had this database. The first release left no markers."""
    others = _MADE_AFTER_THE_GALLERY if path.name == "gallery.db" else ()
    return any(map(os.path.lexists, [_marker(path), *(path.parent / name for name in others)]))


def examine(path: Path) -> None:
    """Raise `Damaged` if anything is wrong with this file, if the folder has or has had one."""
    if os.path.lexists(path) or expected(path):
        with closing(Database(path, ())) as database:
            database.verify()


def delete(path: Path) -> None:
    """Delete a database with its journals."""
    for suffix in ("-wal", "-shm", "-journal", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchall()[0][0])


@contextmanager
def _transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.commit()
    finally:
        db.rollback()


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
