"""The audit log. It holds ids and never names, so removing a person leaves nothing in it to erase."""

import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timezone, tzinfo
from functools import cache
from operator import attrgetter
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from edged.api import Event, Options, Service, UserError, rounded, timestamp
from edged.clock import Retention, utc_now
from edged.gallery import Gallery
from edged.parallel import every
from edged.services.context import NodeContext
from edged.spreadsheet import BOM, csv_text, local_time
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
_FOLLOWERS = (
    # The follower that made an entry, and its id there. Both are null in this node's own.
    "ALTER TABLE entries ADD COLUMN node TEXT",
    "ALTER TABLE entries ADD COLUMN origin INTEGER",
    "CREATE UNIQUE INDEX taken_once ON entries (node, origin, time) WHERE node IS NOT NULL",
    "CREATE INDEX by_door ON entries (door, node, time) WHERE door IS NOT NULL",
    "CREATE TABLE followers (node TEXT PRIMARY KEY, origin INTEGER NOT NULL, time TEXT NOT NULL)",
)
_DROP_UNCONFIRMED = "DELETE FROM entries WHERE kind = 'unconfirmed' AND +door = ? AND visit = ? AND node IS ?"
_CSV_FIELDS = (
    "kind",
    "what",
    "person",
    "person_id",
    "door",
    "actor",
    "detail",
    "score",
    "external_id",
    "node",
    "time",
)


class Mark(NamedTuple):
    """An entry's place in a node's own log. The time tells it from one of the same id in an earlier file."""

    id: int
    time: str


START = Mark(0, "")


def _checked_time(text: str) -> str:
    if not 1970 <= (moment := datetime.fromisoformat(text.replace("Z", "+00:00"))).year < 9999:
        raise ValueError(text)
    return timestamp(moment)


class Row(NamedTuple):
    """An entry as a follower sends it."""

    id: Annotated[int, Field(ge=1, lt=2**63)]
    time: Annotated[str, AfterValidator(_checked_time)]
    kind: Kind
    what: str
    person_id: str | None
    door: str | None
    actor: str | None
    detail: str | None
    score: Annotated[float, Field(allow_inf_nan=False)] | None
    visit: str | None


@cache
def _row_checker() -> TypeAdapter[Row]:
    return TypeAdapter(Row)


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
    node: str
    person: str | None
    """Their name today."""
    external_id: str | None

    @property
    def text(self) -> str:
        """`what` and `detail` as one phrase. The first release's changes only list fields, in lower case."""
        if self.what == "changed" and self.detail and not self.detail[0].islower():
            return self.detail
        return ": ".join(filter(None, (self.what[:1].upper() + self.what[1:], self.detail)))


class AuditLog:
    def __init__(
        self,
        gallery: Gallery,
        clock: Callable[[], datetime] = utc_now,
        *,
        node: str = "",
        afresh: bool = False,
    ) -> None:
        """`node` is this node's name, which its own entries are shown with."""
        path = gallery.path.with_name("audit.db")
        self.database = self._db = Database(path, _SCHEMA, [_FOLLOWERS], afresh=afresh)
        self._gallery, self._clock, self._node = gallery, clock, node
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
            db.execute(_DROP_UNCONFIRMED, (event.door, event.visit, None))
            self._add((when, kind, event.reason, who, event.door, actor, detail, score, event.visit, None))

    def check_writable(self) -> None:
        """Raises what recording a decision would raise, and leaves no entry."""
        with self._db.write() as db:
            self._add(("", "unconfirmed", "", *[None] * 7))
            db.execute("DELETE FROM entries WHERE time = ''")

    def change(
        self,
        actor: str | None,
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
        door: str | None = None,
        node: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[Entry]:
        """Newest first. `before` is the id of the previous page's last entry. `until` is not included."""
        self._copy_changes()
        filters = {
            "(time, id) < (SELECT time, id FROM entries WHERE id = ?)": before,
            "kind = ?": kind,
            "person_id = ?": person_id,
            "door = ?": door,
            "coalesce(node, '') = ?": "" if node == self._node else node,
            "time >= ?": since and timestamp(since),
            "time < ?": until and timestamp(until),
        }
        used = {clause: value for clause, value in filters.items() if value is not None}
        rows = self._db.read(
            f"SELECT id, {_COLUMNS}, coalesce(node, ?) FROM entries WHERE {' AND '.join(used) or 1} "
            "ORDER BY time DESC, id DESC LIMIT ?",
            (self._node, *used.values(), limit),
        )
        names: dict[str | None, tuple[str | None, str | None]]
        names = {None: (None, None), **{p.id: (p.name, p.external_id) for p in self._gallery.people()}}
        return [Entry._make((*row, *names.get(row[4], (REMOVED, None)))) for row in rows]

    def doors(self) -> list[tuple[str, str]]:
        """Each door that has an entry, and its node."""
        rows = self._db.read("SELECT DISTINCT door, node FROM entries WHERE door IS NOT NULL")
        return sorted((door, node or self._node) for door, node in rows)

    def nodes(self) -> list[str]:
        return [self._node, *(node for (node,) in self._db.read("SELECT node FROM followers"))]

    def holds(self, mark: Mark) -> bool:
        return bool(self._db.read("SELECT 1 FROM entries WHERE id = ? AND time = ?", mark))

    def own_rows(self, after: Mark, limit: int) -> list[Row]:
        """What a follower has to tell its authority, in the order written. That has the changes to people."""
        self._copy_changes()
        own = "id > ? AND +node IS NULL AND actor IS NOT 'fleet'"
        query = f"SELECT id, {_COLUMNS} FROM entries WHERE {own} ORDER BY id LIMIT ?"
        return [Row(*row) for row in self._db.read(query, (after.id, limit))]

    def take(self, node: str, sent: Sequence[Sequence[Any]]) -> Mark:
        """Store a follower's rows, each once however often it comes. Returns the last that it has sent."""
        rows = []
        for values in sent:
            with suppress(ValidationError):  # One damaged entry must not hold back all later ones.
                rows.append(_row_checker().validate_python(values[: len(Row._fields)]))
        if rows:
            insert = f"INSERT OR IGNORE INTO entries (node, origin, {_COLUMNS}) VALUES ({'?, ' * 10}?)"
            with self._db.write() as db:
                [(pruned,)] = db.execute("SELECT before FROM pruned").fetchall()
                for row in rows:
                    if row.time >= pruned:
                        db.execute(_DROP_UNCONFIRMED, (row.door, row.visit, node))
                        db.execute(insert, (node, *row))
                db.execute("REPLACE INTO followers VALUES (?, ?, ?)", (node, *rows[-1][:2]))
        marks = self._db.read("SELECT origin, time FROM followers WHERE node = ?", (node,))
        return Mark(*marks[0]) if marks else START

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

    def csv(self, zone: tzinfo | None = None, **filters: Any) -> Iterator[str]:
        """What `entries` finds with these filters, in pieces. `zone` is the node's by default."""
        yield BOM + ",".join(("local_time", *_CSV_FIELDS)) + "\r\n"
        before, cells = None, attrgetter(*_CSV_FIELDS)
        while page := self.entries(5000, before=before, **filters):
            yield csv_text((local_time(entry.time, zone), *cells(entry)) for entry in page)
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


class AuditOptions(Options):
    keep_days: float = Field(default=90, gt=0, le=36500, description="Days for which entries are kept.")


class Audit(Service):
    """Holds the log open for the doors, the console and the fleet, and prunes it."""

    def __init__(self, node: NodeContext, options: AuditOptions) -> None:
        self._node, self._keep_days, self._due_s = node, options.keep_days, -math.inf
        self._log: AuditLog | None = None
        self._opening, self._undo = threading.Lock(), ExitStack()

    def log(self) -> AuditLog:
        """Opened when it is first wanted, since a running node may join a fleet."""
        with self._opening:
            if self._log is None:
                node = self._node
                self._log = log = self._undo.enter_context(closing(AuditLog(node.gallery, node=node.name)))
                with suppress(UserError):  # That release left no other sign that the file has existed.
                    if log.pruned_by_first_release():
                        expect(node.data_dir / "doors.db")
                node.storage.watch(log.database)
                self._prune(log)
                self._undo.callback(every(_RETRY_S, lambda: self._prune(log), "audit"))
            return self._log

    def _prune(self, log: AuditLog) -> None:
        if time.monotonic() >= self._due_s:
            with self._node.faults.contained("audit"):
                log.prune(self._keep_days)
                self._due_s = time.monotonic() + _PRUNE_EVERY_S
                self._node.faults.clear("audit")

    def close(self) -> None:
        with self._opening:
            self._undo.close()
