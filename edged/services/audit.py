"""The audit log. It holds ids and never names, so removing a person leaves nothing in it to erase."""

import csv
import io
import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from functools import cache
from operator import attrgetter
from typing import Literal, NamedTuple

from pydantic import Field

from edged.api import Event, Options, Service, UserError, rounded, timestamp
from edged.clock import Retention, utc_now
from edged.gallery import Gallery
from edged.parallel import every
from edged.services.context import NodeContext
from edged.storage.database import Database, expect

Kind = Literal["granted", "denied", "unconfirmed", "admin"]
REMOVED = "(removed)"
_PRUNE_EVERY_S, _RETRY_S = 3600.0, 5.0
_COLUMNS = "time, kind, what, person_id, door, actor, detail, score, visit"
_SCHEMA = (
    """CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, kind TEXT NOT NULL,
        what TEXT NOT NULL, person_id TEXT, door TEXT, actor TEXT, detail TEXT, score REAL, visit TEXT,
        revision INTEGER)""",
    "CREATE INDEX by_time ON entries (time)",
    "CREATE INDEX by_person ON entries (person_id, time)",
    "CREATE INDEX by_kind ON entries (kind, time)",
    "CREATE UNIQUE INDEX copied_once ON entries (revision, time) WHERE revision IS NOT NULL",
    "CREATE TABLE pruned AS SELECT '' AS before",
)
_FREE_TEXT = attrgetter("what", "person", "person_id", "door", "actor", "detail")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Entry(NamedTuple):
    id: int
    time: str
    kind: Kind
    what: str
    """A door's reason, or what an administrator did."""
    person_id: str | None
    door: str | None
    actor: str | None
    detail: str | None
    score: float | None
    visit: str | None
    person: str | None
    """Their name today."""


class AuditLog:
    def __init__(
        self, gallery: Gallery, clock: Callable[[], datetime] = utc_now, *, afresh: bool = False
    ) -> None:
        self.database = self._db = Database(gallery.path.with_name("audit.db"), _SCHEMA, afresh=afresh)
        self._gallery, self._clock = gallery, clock
        self._copied = 0

    def _add(self, *rows: tuple[object, ...]) -> None:
        with self._db.write() as db:
            insert = (
                f"INSERT INTO entries ({_COLUMNS}, revision) VALUES ({'?, ' * 9}?) ON CONFLICT DO NOTHING"
            )
            db.executemany(insert, rows)

    def decision(
        self, event: Event, *, confirmed: bool = True, actor: str | None = None, detail: str | None = None
    ) -> None:
        """Record a door's event. It is on the disk when this returns.

        A grant is first recorded as unconfirmed, before the relay moves. Its outcome replaces that entry.
        """
        who, when, score = event.person and event.person.id, timestamp(event.time), rounded(event.score)
        kind = event.event_type if confirmed else "unconfirmed"
        with self._db.write() as db:
            db.execute(
                "DELETE FROM entries WHERE kind = 'unconfirmed' AND door = ? AND visit = ?",
                (event.door, event.visit),
            )
            self._add((when, kind, event.reason, who, event.door, actor, detail, score, event.visit, None))

    def check_writable(self) -> None:
        """Raises what recording a decision would raise, and leaves no entry."""
        with self._db.write() as db:
            self._add(("", "unconfirmed", "", *[None] * 7))
            db.execute("DELETE FROM entries WHERE time = ''")

    def change(
        self,
        actor: str,
        what: str,
        detail: str = "",
        *,
        person_id: str | None = None,
        door: str | None = None,
    ) -> None:
        """Record what an administrator did outside the gallery. `detail` must not hold a person's name."""
        self._add((timestamp(self._clock()), "admin", what, person_id, door, actor, detail, None, None, None))

    def _copy_changes(self) -> None:
        """The gallery logs its changes as it makes them, whichever process does; here they join the rest."""
        if changes := self._gallery.changes(after=self._copied):
            [(pruned,)] = self._db.read("SELECT before FROM pruned")
            rows = (
                (
                    timestamp(c.time),
                    "admin",
                    c.action,
                    c.person_id,
                    None,
                    c.actor,
                    c.detail,
                    None,
                    None,
                    c.revision,
                )
                for c in changes
            )
            self._add(*(row for row in rows if row[0] >= pruned))
            self._copied = changes[-1].revision

    def entries(
        self,
        limit: int = 100,
        *,
        before: int | None = None,
        kind: Kind | None = None,
        person_id: str | None = None,
        since: datetime | None = None,
    ) -> list[Entry]:
        """Newest first. `before` is the id of the previous page's last entry."""
        self._copy_changes()
        filters = {
            "(time, id) < (SELECT time, id FROM entries WHERE id = ?)": before,
            "kind = ?": kind,
            "person_id = ?": person_id,
            "time >= ?": since and timestamp(since),
        }
        used = {clause: value for clause, value in filters.items() if value is not None}
        rows = self._db.read(
            f"SELECT id, {_COLUMNS} FROM entries WHERE {' AND '.join(used) or 1} "
            "ORDER BY time DESC, id DESC LIMIT ?",
            (*used.values(), limit),
        )
        names = {person.id: person.name for person in self._gallery.people()}
        return [Entry._make((*row, row[4] and names.get(row[4], REMOVED))) for row in rows]

    def pruned_by_first_release(self) -> bool:
        """That release kept no `retention` table, and pruned only once it had made its `doors.db`."""
        kept = self._db.read("SELECT 1 FROM sqlite_master WHERE name = 'retention'")
        return not kept and bool(self._db.read("SELECT 1 FROM pruned WHERE before != ''"))

    def prune(self, keep_days: float) -> None:
        """Drop what is older, not counting leaps of the clock. Call it every hour."""
        keep_s, now_s = keep_days * 86400, self._clock().timestamp()
        self._copy_changes()
        with self._db.write() as db:
            db.execute("CREATE TABLE IF NOT EXISTS retention (state TEXT NOT NULL)")
            retention = (_retention(db, keep_s) or Retention(now_s)).at(now_s, keep_s)
            oldest = datetime.fromtimestamp(max(0, retention.oldest_s(keep_s)), timezone.utc)
            db.execute("REPLACE INTO retention (rowid, state) VALUES (1, ?)", (json.dumps(retention),))
            db.execute("DELETE FROM entries WHERE time < ?", (timestamp(oldest),))
            db.execute("UPDATE pruned SET before = ?", (timestamp(oldest),))
        self._gallery.forget_changes(oldest)

    def csv(
        self, since: datetime | None = None, kind: Kind | None = None, person_id: str | None = None
    ) -> Iterator[str]:
        """The log in pieces, newest first, with the byte-order mark by which spreadsheets know UTF-8."""
        yield "\ufefftime,kind,what,person,person_id,door,actor,detail,score\r\n"
        before, as_text = None, cache(_as_text)  # Most cells repeat.
        while page := self.entries(5000, before=before, since=since, kind=kind, person_id=person_id):
            text = io.StringIO()
            csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
                (e.time, e.kind, *map(as_text, _FREE_TEXT(e)), e.score) for e in page
            )
            yield text.getvalue()
            before = page[-1].id

    def close(self) -> None:
        self._db.close()


def _retention(db: sqlite3.Connection, keep_s: float) -> Retention | None:
    """As stored or, in a log that has none, from when it was last pruned or written."""
    with suppress(ValueError, TypeError):
        for (state,) in db.execute("SELECT state FROM retention").fetchall():
            seen_s, gaps = json.loads(state)
            return Retention(float(seen_s), tuple((float(start), float(end)) for start, end in gaps))
    [(before, newest)] = db.execute("SELECT before, (SELECT max(time) FROM entries) FROM pruned").fetchall()
    for stamp, since_s in ((before, keep_s), (newest or "", 0)):
        with suppress(ValueError):
            return Retention(datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp() + since_s)
    return None


def _as_text(cell: str | None) -> str | None:
    """Keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell and cell.lstrip().startswith(_FORMULA_STARTS) else cell


class AuditOptions(Options):
    keep_days: float = Field(default=90, gt=0, le=36500, description="Days for which entries are kept.")


class Audit(Service):
    """Holds the log open for the doors and the console, and prunes it."""

    def __init__(self, node: NodeContext, options: AuditOptions) -> None:
        self._faults, self._keep_days, self._due_s = node.faults, options.keep_days, -math.inf
        self.log = AuditLog(node.gallery)
        with suppress(UserError):  # That release left no other sign that the file has existed.
            if self.log.pruned_by_first_release():
                expect(node.data_dir / "doors.db")
        node.storage.watch(self.log.database)
        self._prune()
        self._stop = every(_RETRY_S, self._prune, "audit")

    def _prune(self) -> None:
        if time.monotonic() >= self._due_s:
            with self._faults.contained("audit"):
                self.log.prune(self._keep_days)
                self._due_s = time.monotonic() + _PRUNE_EVERY_S
                self._faults.clear("audit")

    def close(self) -> None:
        self._stop()
        self.log.close()
