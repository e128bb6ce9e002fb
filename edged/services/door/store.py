"""What a node's doors remember: hours set in the console, and wrong PINs."""

import json
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edged.gallery import Person
from edged.storage.database import Database
from edged.text import fold

_SCHEMA = (
    "CREATE TABLE access (door TEXT, key TEXT, name TEXT, hours TEXT, zone TEXT, PRIMARY KEY (door, key))",
    "CREATE TABLE wrong_pins (person_id TEXT PRIMARY KEY, pin TEXT, count INTEGER, until REAL)",
)
MAX_LOCKOUT_S = 86400


class GroupAccess(NamedTuple):
    group: str
    hours: tuple[str, ...] | None
    """None for any time."""
    zone: str | None


def _which_pin(person: Person) -> str:
    """Tells a new PIN from the one that was guessed at, and is too short to test guesses against."""
    return (person.pin_hash or "")[-6:]


class DoorStore:
    def __init__(self, data_dir: Path, *, afresh: bool = False) -> None:
        self.database = self._db = Database(
            data_dir / "doors.db", _SCHEMA, checked=("access", "wrong_pins"), afresh=afresh
        )

    def access(self, door: str) -> list[GroupAccess]:
        rows = self._db.read("SELECT name, hours, zone FROM access WHERE door = ? ORDER BY key", (door,))
        return [
            GroupAccess(name, None if hours is None else tuple(json.loads(hours)), zone)
            for name, hours, zone in rows
        ]

    def set_access(self, door: str, access: GroupAccess) -> None:
        hours = None if access.hours is None else json.dumps(access.hours)
        with self._db.write() as db:
            row = (door, fold(access.group), access.group, hours, access.zone)
            db.execute("INSERT OR REPLACE INTO access VALUES (?, ?, ?, ?, ?)", row)

    def drop_access(self, door: str, group: str) -> None:
        with self._db.write() as db:
            db.execute("DELETE FROM access WHERE door = ? AND key = ?", (door, fold(group)))

    def _wrong_pins(self, person: Person) -> tuple[int, float]:
        query = "SELECT count, until FROM wrong_pins WHERE person_id = ? AND pin = ?"
        rows = self._db.read(query, (person.id, _which_pin(person)))
        return (rows[0][0], rows[0][1]) if rows else (0, 0.0)

    def locked_out(self, person: Person, now: datetime) -> bool:
        until, latest = self._wrong_pins(person)[1], now.timestamp() + MAX_LOCKOUT_S
        if until > latest:  # It was set while the clock was ahead.
            with self._db.write() as db:
                db.execute("UPDATE wrong_pins SET until = ? WHERE person_id = ?", (latest, person.id))
        return now.timestamp() < until

    def count_wrong_pin(self, person: Person, now: datetime, attempts: int, lockout_s: float) -> None:
        count = self._wrong_pins(person)[0] + 1
        rounds, rest = divmod(count, attempts)
        until = 0 if rest else now.timestamp() + min(lockout_s * 2 ** min(rounds - 1, 20), MAX_LOCKOUT_S)
        with self._db.write() as db:
            row = (person.id, _which_pin(person), count, until)
            db.execute("INSERT OR REPLACE INTO wrong_pins VALUES (?, ?, ?, ?)", row)

    def forgive(self, person_id: str) -> None:
        with self._db.write() as db:
            db.execute("DELETE FROM wrong_pins WHERE person_id = ?", (person_id,))

    def close(self) -> None:
        self._db.close()
