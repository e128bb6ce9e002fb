"""What a node's doors remember: hours set in the console, and wrong PINs."""

import json
import math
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
_MIGRATIONS = (("CREATE TABLE keypads (door TEXT PRIMARY KEY, wrong REAL, at REAL)",),)
MAX_LOCKOUT_S = 86400
KEYPAD_FREE = 15
"""Wrong entries, at any numbers, before a keypad slows down: more than a busy morning's slips."""
KEYPAD_FIRST_WAIT_S, KEYPAD_FORGETS_S = 10.0, 300.0
"""The wait doubles with each further one. One is forgotten every 5 minutes, which is the longest wait."""


def lockout_s(wrong: int, attempts: int, first_s: float) -> float:
    """The lock-out that begins with this many wrong PINs in a row: 0 for none."""
    rounds, rest = divmod(wrong, attempts)
    return 0 if rest else min(first_s * 2.0 ** min(rounds - 1, 20), MAX_LOCKOUT_S)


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
            data_dir / "doors.db",
            _SCHEMA,
            _MIGRATIONS,
            checked=("access", "wrong_pins", "keypads"),
            afresh=afresh,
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

    def tries_left(self, person: Person, attempts: int) -> int:
        return attempts - self._wrong_pins(person)[0] % attempts

    def locked_out(self, person: Person, now: datetime) -> bool:
        return self.locked_out_s(person, now) > 0

    def locked_out_s(self, person: Person, now: datetime) -> float:
        until, latest = self._wrong_pins(person)[1], now.timestamp() + MAX_LOCKOUT_S
        if until > latest:  # It was set while the clock was ahead.
            with self._db.write() as db:
                db.execute("UPDATE wrong_pins SET until = ? WHERE person_id = ?", (latest, person.id))
        return max(0, min(until, latest) - now.timestamp())

    def count_wrong_pin(self, person: Person, now: datetime, attempts: int, first_s: float) -> None:
        count = self._wrong_pins(person)[0] + 1
        length_s = lockout_s(count, attempts, first_s)
        until = length_s and now.timestamp() + length_s
        with self._db.write() as db:
            row = (person.id, _which_pin(person), count, until)
            db.execute("INSERT OR REPLACE INTO wrong_pins VALUES (?, ?, ?, ?)", row)

    def forgive(self, person_id: str) -> None:
        with self._db.write() as db:
            db.execute("DELETE FROM wrong_pins WHERE person_id = ?", (person_id,))

    def _wrong_at_keypad(self, door: str, now: datetime) -> tuple[float, float]:
        """The count after the latest entry, and the seconds since."""
        rows = self._db.read("SELECT wrong, at FROM keypads WHERE door = ?", (door,))
        wrong, at_s = rows[0] if rows else (0, 0)
        if at_s > now.timestamp():  # The clock was set back, which must not lengthen the wait.
            with self._db.write() as db:
                db.execute("UPDATE keypads SET at = ? WHERE door = ?", (now.timestamp(), door))
        return wrong, max(0, now.timestamp() - at_s)

    def keypad_wait_s(self, door: str, now: datetime) -> float:
        wrong, since_s = self._wrong_at_keypad(door, now)
        excess = math.ceil(wrong) - KEYPAD_FREE
        wait_s = min(KEYPAD_FIRST_WAIT_S * 2.0 ** min(excess, 20), KEYPAD_FORGETS_S) if excess >= 0 else 0
        return max(0, wait_s - since_s)

    def count_at_keypad(self, door: str, now: datetime, change: int) -> None:
        wrong, since_s = self._wrong_at_keypad(door, now)
        row = (door, max(0, wrong - since_s / KEYPAD_FORGETS_S) + change, now.timestamp())
        with self._db.write() as db:
            db.execute("INSERT OR REPLACE INTO keypads VALUES (?, ?, ?)", row)

    def close(self) -> None:
        self._db.close()
