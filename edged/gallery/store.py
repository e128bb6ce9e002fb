"""The gallery's file. Every writer goes through `Gallery`."""

import atexit
import getpass
import json
import logging
import os
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from edged.api import UserError, new_id
from edged.gallery.directory import Directory
from edged.gallery.erased import erasure_marks
from edged.gallery.person import Person, difference
from edged.gallery.photo import Learned, Photo
from edged.gallery.templates import EVAL_FOLDER, CachedTemplate, TemplateCache, expire_eval_templates
from edged.history.store import erase_from_history
from edged.storage.database import MARGIN, Database, expected
from edged.storage.files import hand_over

log = logging.getLogger(__name__)

ERASE_WAIT_S = 2.0
"""How long a removal waits for other readers of the files before it leaves the last step for later."""
LEARNING = "learning"
"""The actor, in the log, of what the node does by itself."""
SCHEMA = (
    f"CREATE TABLE people (id TEXT PRIMARY KEY, revision INTEGER NOT NULL, {MARGIN}, record TEXT NOT NULL)",
    "CREATE INDEX people_by_revision ON people (revision)",
    f"""CREATE TABLE photos (key TEXT PRIMARY KEY, person TEXT NOT NULL, source TEXT NOT NULL, {MARGIN},
        record TEXT NOT NULL, jpeg BLOB NOT NULL)""",
    "CREATE INDEX photos_by_source ON photos (source)",
    """CREATE TABLE changes (revision INTEGER PRIMARY KEY, time REAL NOT NULL, actor TEXT NOT NULL,
        action TEXT NOT NULL, person TEXT, detail TEXT NOT NULL)""",
    # Photos that are deleted, but may linger in the journal or as templates. A kill leaves them listed.
    "CREATE TABLE unerased (key TEXT NOT NULL)",
    f"CREATE TABLE settings (key TEXT PRIMARY KEY, {MARGIN}, value TEXT NOT NULL)",
)
MIGRATIONS = (
    (
        # Which rows of `photos` were learned. The first release would not erase those with their person.
        """CREATE TABLE learned (key TEXT PRIMARY KEY, person TEXT NOT NULL, time REAL NOT NULL,
            camera TEXT NOT NULL, visit TEXT NOT NULL, vouchers TEXT NOT NULL)""",
        "CREATE INDEX learned_by_person ON learned (person)",
    ),
)


class Change(NamedTuple):
    """An entry in the log of changes. It holds no person's name."""

    revision: int
    time: datetime
    actor: str
    action: str
    person_id: str | None
    detail: str


def command_actor() -> str:
    """Whoever runs this command, as the logs name them."""
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return f"cli:{os.environ.get('SUDO_USER') or getpass.getuser()}"
    return f"cli:{os.getuid()}"


class Gallery:
    """People and their photos. Thread-safe; every read reflects what any process has stored."""

    def __init__(
        self, data_dir: Path, create: bool = True, *, required: bool = True, afresh: bool = False
    ) -> None:
        """Without `create`, a gallery that has never existed reads as empty and nothing is written.

        Unless it is `required`, one that cannot be read raises at each use, and not here.
        `afresh` erases whatever is there.
        """
        self.path = data_dir / "gallery.db"
        on_disk = (
            create
            or os.path.lexists(self.path)
            or expected(self.path)
            or (os.path.lexists(data_dir) and not os.access(data_dir, os.X_OK))
        )
        self._db = Database(
            self.path if on_disk else None,
            SCHEMA,
            MIGRATIONS,
            checked=("people", "changes", "settings", "learned"),
            bulky=("photos",),
            afresh=afresh,
        )
        if required:
            self._db.require()
        self.templates = TemplateCache(data_dir / "cache" / "templates.db" if on_disk else None)
        self._directory, self._seen = Directory(), 0
        self._dry_run = self._just_deleted = False
        self._corrected: deque[str] = deque(maxlen=100)
        """Visits to learn nothing from: one may be corrected before it ends."""
        if afresh:
            self.templates.discard()
            shutil.rmtree(data_dir / EVAL_FOLDER, ignore_errors=True)
        expire_eval_templates(data_dir)
        if os.geteuid() == 0:
            _hand_over_at_exit(data_dir)
        with suppress(UserError):  # A full disk must not stop recognition; the next removal tries again.
            self.finish_erasing()

    @property
    def database(self) -> Database:
        return self._db

    def dry_run(self) -> None:
        """From now on, work on a copy in memory: for dry runs."""
        stored, self._db, self._dry_run = self._db, Database(None, SCHEMA, MIGRATIONS), True
        stored.copy_to(self._db)
        stored.close()

    def close(self) -> None:
        self.templates.close()
        self._db.close()
        hand_over(self.path.parent)

    @property
    def revision(self) -> int:
        return int(self._db.read("SELECT coalesce(max(revision), 0) FROM changes")[0][0])

    @contextmanager
    def _current(self) -> Iterator[Directory]:
        with self._db.lock:
            if (revision := self.revision) != self._seen:
                rows = self._db.read("SELECT revision, record FROM people WHERE revision > ?", (self._seen,))
                for changed_at, record in rows:
                    try:
                        self._directory.put(Person.from_record(json.loads(record), changed_at))
                    except (ValueError, KeyError, TypeError) as error:
                        raise self._db.damaged("a person's record cannot be read") from error
                logged = (
                    self._db.read("SELECT action, person FROM changes WHERE revision > ?", (self._seen,))
                    if self._seen
                    else []
                )
                if self._seen and (
                    len(logged) < revision - self._seen or any(row[0] == "removed" for row in logged)
                ):
                    remaining = {row[0] for row in self._db.read("SELECT id FROM people")}
                    for person_id in self._directory.by_id.keys() - remaining:
                        self._directory.drop(person_id)
                self._seen = revision
            yield self._directory

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Several reads and changes as one: no other writer comes between, and all is stored or none."""
        with self._db.lock:
            try:
                with self._db.write():
                    yield
            except BaseException:
                self._directory, self._seen = Directory(), 0  # It may have seen what was rolled back.
                raise
        self.finish_erasing()

    def people(self) -> list[Person]:
        """Everyone, the longest unchanged first."""
        with self._current() as directory:
            return list(directory.by_id.values())

    def get(self, person_id: str) -> Person | None:
        with self._current() as directory:
            return directory.by_id.get(person_id)

    def named(self, name: str) -> list[Person]:
        with self._current() as directory:
            return directory.named(name)

    def match(self, name: str, external_id: str | None = None) -> Person | None:
        """Who is meant, or None for someone new. Raises if a name alone fits several."""
        with self._current() as directory:
            return directory.match(name, external_id)

    def lookup(self, text: str, external_id: str | None = None) -> Person | None:
        """As `match`, but `text` may also be an id or an external id."""
        with self._current() as directory:
            return directory.lookup(text, external_id)

    def find(self, text: str, external_id: str | None = None) -> Person:
        """The person with this name, id or external id."""
        with self._current() as directory:
            return directory.find(text, external_id)

    def photo(self, key: str) -> Photo | None:
        rows = self._db.read("SELECT jpeg, record FROM photos WHERE key = ?", (key,))
        return Photo.from_record(key, rows[0][0], json.loads(rows[0][1])) if rows else None

    def learned(self, person_id: str | None = None) -> list[Learned]:
        """The photos that this node has learned of one person, or of everyone, oldest first."""
        where, arguments = ("", ()) if person_id is None else ("WHERE person = ?", (person_id,))
        rows = self._db.read(f"SELECT * FROM learned {where} ORDER BY rowid", arguments)
        return [Learned._make((*row[:-1], tuple(row[-1].split()))) for row in rows]

    def photo_keys(self, person: Person) -> tuple[str, ...]:
        """Of their enrolled photos, and then of the learned ones."""
        return (*person.photos, *(entry.key for entry in self.learned(person.id)))

    def cache_templates(self, entries: Sequence[CachedTemplate]) -> bool:
        """Whether they could be stored. The write lock keeps a removal from slipping in unnoticed."""
        with suppress(UserError), self._db.write():
            present = [
                entry for entry in entries if self._db.read("SELECT 1 FROM photos WHERE key = ?", entry[1:2])
            ]
            return not self._dry_run and self.templates.put(present)
        return False

    def owners_of(self, source: str) -> list[str]:
        """The ids of those who were enrolled from the picture with this hash."""
        return [row[0] for row in self._db.read("SELECT person FROM photos WHERE source = ?", (source,))]

    def check_details(self, person: Person | None, details: Mapping[str, Any]) -> None:
        """Raise what `update`, or for None `add`, would raise about these details."""
        with self._current() as directory:
            directory.check_distinct((person or Person("", "")).changed(details))

    def changes(self, after: int = 0) -> list[Change]:
        rows = self._db.read("SELECT * FROM changes WHERE revision > ?", (after,))
        return [Change(row[0], datetime.fromtimestamp(row[1], timezone.utc), *row[2:]) for row in rows]

    def forget_changes(self, before: datetime) -> None:
        with self._db.write() as db:  # The newest stays: it carries the revision.
            db.execute(
                "DELETE FROM changes WHERE time < ? AND revision < ?", (before.timestamp(), self.revision)
            )

    def note(self, action: str, detail: str, actor: str | None = None) -> None:
        """Log something that changes nobody, such as an export."""
        with self._db.write() as db:
            self._log(db, actor, action, None, detail)

    def setting(self, key: str) -> Any:
        rows = self._db.read("SELECT value FROM settings WHERE key = ?", (key,))
        return json.loads(rows[0][0]) if rows else None

    def store_settings(self, **values: object) -> None:
        with self._db.write() as db:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            db.executemany("REPLACE INTO settings (key, value) VALUES (?, ?)", rows)

    @property
    def authority(self) -> str | None:
        """On a fleet's follower, the node where people are edited."""
        name: str | None = self.setting("authority")
        return name

    def check_editable(self) -> None:
        if (authority := self.authority) is not None:
            raise UserError(f"This node follows a fleet. Make this change on its authority, {authority}.")

    def add(
        self,
        photos: Sequence[Photo] = (),
        *,
        person_id: str | None = None,
        actor: str | None = None,
        **details: Any,
    ) -> Person:
        """Someone new. `details` are the keys of `Details`."""

        def create(old: Person | None) -> Person:
            if old is not None:
                raise UserError(f"{old.label} is already enrolled")
            return Person(new, "", photos=tuple(photo.key for photo in photos)).changed(details)

        new = person_id or new_id()
        return self._edit(new, create, photos, actor)

    def update(
        self, person_id: str, photos: Sequence[Photo] = (), *, actor: str | None = None, **details: Any
    ) -> Person:
        """Change details and add photos. What changes nothing writes nothing."""
        keys = tuple(photo.key for photo in photos)
        return self._edit(
            person_id,
            lambda old: _present(old).changed({**details, "photos": _present(old).photos + keys}),
            photos,
            actor,
        )

    def remove_photo(self, person_id: str, key: str, *, actor: str | None = None) -> Person:
        """A learned one can be removed on a fleet's follower too."""

        def without(old: Person | None) -> Person:
            return replace(_present(old), photos=tuple(kept for kept in _present(old).photos if kept != key))

        if learned := [entry for entry in self.learned(person_id) if entry.key == key]:
            self.unlearn(learned, actor=actor)
            return _present(self.get(person_id))
        return self._edit(person_id, without, (), actor)

    def learn(self, photo: Photo, entry: Learned, replacing: Sequence[Learned] = ()) -> bool:
        """Whether it was stored: a voucher, or the person's consent, may have gone in the meantime."""
        with self._db.write() as db, self._current() as directory:
            if entry.visit in self._corrected or not _supported(entry, directory.by_id.get(entry.person_id)):
                return False
            self._log(db, LEARNING, "learned", entry.person_id, f"A photo from the camera {entry.camera}")
            self._delete_photos(db, [old.key for old in replacing])
            self._insert_photos(db, entry.person_id, [photo])
            db.execute(
                "INSERT INTO learned VALUES (?, ?, ?, ?, ?, ?)", (*entry[:-1], " ".join(entry.vouchers))
            )
        self.finish_erasing()
        return True

    def unlearn(self, entries: Sequence[Learned], *, actor: str | None = None) -> None:
        with self._db.write() as db:
            for entry in entries:
                self._log(db, actor, "changed", entry.person_id, "Removed a learned photo")
            self._delete_photos(db, [entry.key for entry in entries])
        self.finish_erasing()

    def unlearn_visit(self, visit: str, *, actor: str | None = None) -> None:
        """Erase what was learned from a visit that turned out to be someone else's."""
        self._corrected.append(visit)
        if entries := [entry for entry in self.learned() if entry.visit == visit]:
            self.unlearn(entries, actor=actor)

    def remove(self, person_id: str, *, actor: str | None = None, mistake: bool = False) -> None:
        """Erase the person's record, crops and templates from every file.

        After a `mistake`, a roster may still enrol someone of that name.
        """
        with self._db.write() as db, self._current() as directory:
            self.check_editable()
            person = _present(directory.by_id.get(person_id))
            sources = [
                row[0]
                for key in person.photos
                for row in db.execute("SELECT source FROM photos WHERE key = ?", (key,))
            ]
            if not mistake:
                self.store_settings(**erasure_marks(self.setting, person, sources))
            self._delete(db, person, actor)
        self.finish_erasing()

    def mirror(
        self, people: Sequence[Person] = (), photos: Sequence[Photo] = (), removed: Sequence[str] = ()
    ) -> None:
        """Copy a fleet authority's records as they are, in one transaction."""
        by_key = {photo.key: photo for photo in photos}
        with self._db.write() as db, self._current() as directory:
            for person_id in removed:
                self._delete(db, directory.by_id[person_id], "fleet")
            for person in people:
                self._put(db, directory.by_id.get(person.id), person, by_key, "fleet")
        self.finish_erasing()

    def finish_erasing(self) -> None:
        """Take what was deleted out of the caches and the journals. No lock is held while it waits."""
        if self._db.writing or not (rows := self._db.read("SELECT rowid, key FROM unerased")):
            return
        patient, self._just_deleted = self._just_deleted, False
        deadline_s = time.monotonic() + ERASE_WAIT_S * patient
        # `edged eval` may have been given their photos, and cannot tell whose templates are whose.
        shutil.rmtree(self.path.parent / EVAL_FOLDER, ignore_errors=True)
        while not self._erased([key for _, key in rows]):
            if time.monotonic() >= deadline_s:
                if patient:
                    log.warning(
                        "Another program, such as a backup, is reading %s. The change is in force, but what "
                        "it deleted stays in the journal until that ends and edged next runs.",
                        self.path,
                    )
                return
            time.sleep(0.02)
        with self._db.write() as db:
            db.executemany("DELETE FROM unerased WHERE rowid = ? AND key = ?", rows)

    def _erased(self, keys: Sequence[str]) -> bool:
        """Among the keys are the ids of the people who were removed."""
        visits = self._dry_run or erase_from_history(self.path.parent, keys)
        return self.templates.erase(keys) and self._db.empty_journal() and visits

    def _edit(
        self,
        person_id: str,
        edit: Callable[[Person | None], Person],
        photos: Sequence[Photo],
        actor: str | None,
    ) -> Person:
        with self._db.write() as db, self._current() as directory:
            self.check_editable()
            old = directory.by_id.get(person_id)
            person = edit(old)
            if person != old:
                directory.check_distinct(person)
                person = self._put(db, old, person, {photo.key: photo for photo in photos}, actor)
        self.finish_erasing()
        return person

    def _put(
        self,
        db: sqlite3.Connection,
        old: Person | None,
        person: Person,
        photos: dict[str, Photo],
        actor: str | None,
    ) -> Person:
        revision = self._log(db, actor, "changed" if old else "enrolled", person.id, difference(old, person))
        record = json.dumps(person.record(), ensure_ascii=False)
        db.execute(
            "REPLACE INTO people (id, revision, record) VALUES (?, ?, ?)", (person.id, revision, record)
        )
        had = set(old.photos if old else ())
        unsupported = [entry.key for entry in self.learned(person.id) if not _supported(entry, person)]
        self._delete_photos(db, [*(had - set(person.photos)), *unsupported])
        self._insert_photos(db, person.id, [photos[key] for key in person.photos if key not in had])
        return replace(person, revision=revision)

    def _insert_photos(self, db: sqlite3.Connection, person_id: str, photos: Sequence[Photo]) -> None:
        db.executemany(
            "INSERT INTO photos (key, person, source, record, jpeg) VALUES (?, ?, ?, ?, ?)",
            [(each.key, person_id, each.source, json.dumps(each.record()), each.jpeg) for each in photos],
        )

    def _delete(self, db: sqlite3.Connection, person: Person, actor: str | None) -> None:
        self._log(db, actor, "removed", person.id, "")
        db.execute("DELETE FROM people WHERE id = ?", (person.id,))
        self._delete_photos(db, [*self.photo_keys(person), person.id])  # The id stands for the record itself.

    def _delete_photos(self, db: sqlite3.Connection, keys: Sequence[str]) -> None:
        for table in ("photos", "learned"):
            db.executemany(f"DELETE FROM {table} WHERE key = ?", [(key,) for key in keys])
        db.executemany("INSERT INTO unerased VALUES (?)", [(key,) for key in keys])
        self._just_deleted |= bool(keys)

    def _log(
        self, db: sqlite3.Connection, actor: str | None, action: str, person_id: str | None, detail: str
    ) -> int:
        entry = (time.time(), actor or command_actor(), action, person_id, detail)
        return db.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", entry).lastrowid or 0


def _supported(entry: Learned, person: Person | None) -> bool:
    return person is not None and not person.withdrawn and set(entry.vouchers) <= set(person.photos)


def _present(person: Person | None) -> Person:
    if person is None:
        raise UserError("this person has been removed")
    return person


@cache
def _hand_over_at_exit(data_dir: Path) -> None:
    atexit.register(hand_over, data_dir)
