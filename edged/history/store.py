"""`history.db`, and beside it the folder of unknown visitors' pictures."""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from edged.clock import Retention
from edged.errors import UserError
from edged.history.record import TAKEN_BACK, Correction, Filter, VisitRecord, milliseconds
from edged.storage.database import Damaged, Database, expected
from edged.storage.files import private_dir, replacing

FILE, PICTURES = "history.db", "visitors"
MOST_PICTURES = 1000
"""At most 100 MB."""
SOME_LIKENESS = 1.0
"""A removal takes the pictures that were most like that person and scored this, as a stranger in ten does."""
_BATCH = 2000
_SCHEMA = (
    """CREATE TABLE visits (id TEXT NOT NULL UNIQUE, camera TEXT NOT NULL, started_ms INTEGER NOT NULL,
        ended_ms INTEGER NOT NULL, open INTEGER NOT NULL, distant INTEGER NOT NULL, named_id TEXT,
        likely_id TEXT, details TEXT NOT NULL, has_file INTEGER NOT NULL, correction INTEGER, answer TEXT,
        corrected_id TEXT, created INTEGER NOT NULL, photo_key TEXT, person_id TEXT)""",
    # Each holds the other filters' columns too, so that no page reads a row only to pass over it.
    "CREATE INDEX by_time ON visits (started_ms, distant)",
    "CREATE INDEX by_camera ON visits (camera, started_ms, distant)",
    "CREATE INDEX by_person ON visits (person_id, started_ms, camera, distant)",
    """CREATE INDEX by_likely ON visits (likely_id, started_ms, answer, person_id)
        WHERE likely_id IS NOT NULL""",
    "CREATE INDEX to_review ON visits (started_ms) WHERE likely_id IS NOT NULL AND correction IS NULL",
    "CREATE INDEX by_correction ON visits (correction) WHERE correction IS NOT NULL",
    "CREATE INDEX with_file ON visits (started_ms, ended_ms, id) WHERE has_file",
    "CREATE INDEX still_open ON visits (started_ms) WHERE open",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
_COLUMNS = [field.name for field in fields(VisitRecord)]
_PUT = (
    f"REPLACE INTO visits ({', '.join(_COLUMNS)}, person_id) VALUES ({', '.join('?' * (len(_COLUMNS) + 1))})"
)


class HistoryStore:
    """Any process may open it. A picture is written or deleted only inside a transaction of the database."""

    def __init__(self, data_dir: Path, create: bool = True, *, afresh: bool = False) -> None:
        """Without `create`, a history that has never existed reads as empty and nothing is written."""
        path, self._pictures = data_dir / FILE, data_dir / PICTURES
        on_disk = create or os.path.lexists(path) or expected(path)
        if afresh:
            self.drop_all_pictures()
        self.database = self._db = Database(path if on_disk else None, _SCHEMA, afresh=afresh)

    def close(self) -> None:
        self._db.close()

    def _select(self, clauses: str, *arguments: object) -> list[VisitRecord]:
        rows = self._db.read(f"SELECT {', '.join(_COLUMNS)} FROM visits {clauses}", arguments)
        visits = [VisitRecord(*row) for row in rows]
        try:
            for visit in visits:
                visit.details = json.loads(str(visit.details))
        except ValueError as error:
            raise self._db.damaged("a visit cannot be read") from error
        return visits

    def get(self, visit_id: str) -> VisitRecord | None:
        return next(iter(self._select("WHERE id = ?", visit_id)), None)

    def put(self, *visits: VisitRecord) -> None:
        def row(visit: VisitRecord) -> list[object]:
            flat = {"details": json.dumps(visit.details, separators=(",", ":"))}
            return [*(flat.get(name) or getattr(visit, name) for name in _COLUMNS), visit.person_id]

        with self._db.write() as db:
            db.executemany(_PUT, map(row, visits))

    def page(self, wanted: Filter, limit: int, before: VisitRecord | None = None) -> list[VisitRecord]:
        """Newest first. `before` is the previous page's last visit."""
        filters: list[tuple[str, object]] = [
            ("started_ms >= ?", wanted.since and milliseconds(wanted.since)),
            ("started_ms < ?", wanted.until and milliseconds(wanted.until)),
            ("person_id = ?", wanted.person_id),
            ("camera = ?", wanted.camera),
            ("started_ms <= ?", before and before.started_ms),
        ]
        clauses = [clause for clause, value in filters if value is not None]
        values = [value for _, value in filters if value is not None]
        clauses += ["person_id IS NULL"] * wanted.unknown + ["NOT distant"] * (not wanted.distant)
        if before:
            clauses.append("(started_ms < ? OR id < ?)")
            values += [before.started_ms, before.id]
        personal = wanted.person_id is not None or wanted.unknown
        index = "by_person" if personal else "by_time" if wanted.camera is None else "by_camera"
        where = " AND ".join(clauses) or "1"
        return self._select(
            f"INDEXED BY {index} WHERE {where} ORDER BY started_ms DESC, id DESC LIMIT ?", *values, limit
        )

    def all(self, wanted: Filter) -> Iterator[VisitRecord]:
        """Newest first, read a part at a time so that no writer waits for the whole."""
        before = None
        while visits := self.page(wanted, _BATCH, before):
            yield from visits
            before = visits[-1]

    def last_seen_ms(self, person_id: str) -> int | None:
        rows = self._db.read(
            "SELECT ended_ms FROM visits WHERE person_id = ? ORDER BY started_ms DESC LIMIT 1", (person_id,)
        )
        return rows[0][0] if rows else None

    def counts(self, person_id: str, since_ms: int) -> tuple[int, int]:
        """Their visits, and their near misses that nobody has said were someone else's."""
        [(visits, near_misses)] = self._db.read(
            """SELECT (SELECT count(*) FROM visits WHERE person_id = ?1 AND started_ms >= ?2),
                (SELECT count(*) FROM visits INDEXED BY by_likely WHERE likely_id = ?1 AND started_ms >= ?2
                    AND (answer IS NULL OR person_id = ?1))""",
            (person_id, since_ms),
        )
        return visits, near_misses

    def near_misses(self, limit: int) -> list[VisitRecord]:
        """The newest that nobody has answered."""
        where = "WHERE likely_id IS NOT NULL AND correction IS NULL"
        return self._select(f"INDEXED BY to_review {where} ORDER BY started_ms DESC LIMIT ?", limit)

    def with_pictures(self) -> list[VisitRecord]:
        return self._select("INDEXED BY with_file WHERE has_file ORDER BY started_ms DESC")

    def pictures_stamp(self) -> object:
        """Changes when a picture comes, goes or is corrected, and is cheap to ask for."""
        columns = "count(*), max(ended_ms), count(correction), max(correction)"
        return self._db.read(f"SELECT {columns} FROM visits INDEXED BY with_file WHERE has_file")

    def corrected(self, correction: int) -> list[VisitRecord]:
        return self._select("WHERE correction = ?", correction)

    def corrected_to(self, person_id: str) -> list[VisitRecord]:
        return self._select("WHERE person_id = ? AND correction IS NOT NULL", person_id)

    def corrections(self, limit: int) -> list[Correction]:
        """Newest first."""
        rows = self._db.read(
            """SELECT correction, answer, person_id, count(*), count(photo_key) FROM visits
                WHERE correction IS NOT NULL GROUP BY correction ORDER BY correction DESC LIMIT ?""",
            (limit,),
        )
        return [Correction(*row) for row in rows]

    def setting(self, key: str) -> Any:
        rows = self._db.read("SELECT value FROM settings WHERE key = ?", (key,))
        try:
            return json.loads(rows[0][0]) if rows else None
        except ValueError as error:
            raise self._db.damaged("a setting cannot be read") from error

    def store_setting(self, key: str, value: object) -> None:
        with self._db.write() as db:
            db.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def picture(self, visit: VisitRecord) -> bytes | None:
        with suppress(OSError):
            return (self._pictures / visit.id).read_bytes() if visit.has_file else None
        return None

    def put_with_picture(self, visit: VisitRecord, picture: bytes) -> None:
        with self._db.write():
            private_dir(self._pictures)
            with replacing(self._pictures / visit.id) as file:
                file.write(picture)
            self.put(replace(visit, has_file=True))

    def drop_pictures(self, unwanted: Callable[[VisitRecord], bool]) -> None:
        """These, and the oldest of too many. It writes only if there are any."""
        kept = self.with_pictures()
        if dropped := [(v.id,) for n, v in enumerate(kept) if n >= MOST_PICTURES or unwanted(v)]:
            with self._db.write() as db:
                self._unlink([visit_id for (visit_id,) in dropped])  # First: a full disk refuses the rest.
                db.executemany("UPDATE visits SET has_file = 0 WHERE id = ?", dropped)

    def drop_all_pictures(self) -> bool:
        """It needs no database. Returns whether they are gone."""
        shutil.rmtree(self._pictures, ignore_errors=True)
        return not self._pictures.exists()

    def _unlink(self, names: Collection[str]) -> None:
        for name in names:
            (self._pictures / name).unlink(missing_ok=True)

    def _unlink_unlisted(self, db: sqlite3.Connection) -> None:
        """A kill between writing a picture and its visit leaves one that nothing else would delete."""
        listed = {row[0] for row in db.execute("SELECT id FROM visits WHERE has_file")}
        self._unlink({path.name for path in self._pictures.glob("*")} - listed)

    def recover(self) -> None:
        """After a kill. Only the daemon that owns the folder may call it."""
        with self._db.write() as db:
            db.execute("UPDATE visits SET open = 0 WHERE open")
            self._unlink_unlisted(db)

    def prune(self, now_s: float, keep_s: float) -> bool:
        """Delete some of what is older, not counting leaps of the clock. Returns whether that was all."""
        with self._db.write() as db:
            seen_s, gaps = self.setting("retention") or (now_s, ())
            retention = Retention(seen_s, tuple(map(tuple, gaps))).at(now_s, keep_s)
            self.store_setting("retention", retention)
            old = "SELECT rowid FROM visits WHERE started_ms < ? AND NOT open LIMIT ?"
            arguments = (retention.oldest_s(keep_s) * 1000, _BATCH)
            deleted = db.execute(f"DELETE FROM visits WHERE rowid IN ({old})", arguments).rowcount
            self._unlink_unlisted(db)
        if deleted < _BATCH:
            self._db.empty_journal()
        return deleted < _BATCH

    def people(self) -> set[str]:
        """Everyone who has a visit or a near miss. It leaps through the indexes from one to the next."""
        found = set()
        for column in ("person_id", "likely_id"):
            last, following = "", f"SELECT min({column}) FROM visits WHERE {column} > ?"
            while last := self._db.read(following, (last,))[0][0]:
                found.add(last)
        return found

    def unname(self, person_id: str) -> None:
        """Someone was enrolled by mistake, so their visits become unknown ones and are not erased."""
        unscored: dict[str, object] = {"reason": TAKEN_BACK, "score": None, "scores": {}}
        with self._db.write() as db:
            for visit in self._select("WHERE person_id = ?", person_id):
                self.put(replace(visit, named_id=None, details=visit.details | unscored))
            for visit in self.with_pictures():
                if visit.most_alike[0] == person_id:
                    self.put(replace(visit, details=visit.details | {"candidates": []}))
            db.execute("UPDATE visits SET likely_id = NULL WHERE likely_id = ?", (person_id,))

    def erase(self, person_ids: Sequence[str]) -> bool:
        """Their visits go, and the pictures of those that may have been theirs.

        Returns False if a reader keeps them in the journal for now.
        """
        rows = [(person_id,) for person_id in person_ids]
        removed = set(person_ids)

        def perhaps_theirs(visit: VisitRecord) -> bool:
            person_id, score = visit.most_alike
            alike = person_id in removed and score >= SOME_LIKENESS
            return not visit.person_id and (alike or visit.likely_id in removed)

        with self._db.write() as db:
            self.drop_pictures(perhaps_theirs)
            db.executemany("DELETE FROM visits WHERE person_id = ?", rows)
            db.executemany("UPDATE visits SET likely_id = NULL WHERE likely_id = ?", rows)
            mistaken = (
                "SELECT DISTINCT named_id FROM visits INDEXED BY by_correction WHERE correction IS NOT NULL"
            )
            db.executemany(
                "UPDATE visits SET named_id = NULL WHERE correction IS NOT NULL AND named_id = ?",
                set(rows).intersection(db.execute(mistaken)),
            )
            self._unlink_unlisted(db)
        return self._db.empty_journal()


def erase_from_history(data_dir: Path, person_ids: Sequence[str]) -> bool:
    """As `HistoryStore.erase`, for any process. A broken history holds up no removal."""
    with closing(HistoryStore(data_dir, create=False)) as store:
        try:
            return store.erase(person_ids)
        except UserError as error:
            # Nothing says whose the pictures are, so all go. The database holds no name and no face, and
            # the daemon erases the ids once the file works again.
            broken = isinstance(error, Damaged) or store.database.fault is not None
            return broken and store.drop_all_pictures()
