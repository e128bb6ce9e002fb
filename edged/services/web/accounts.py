"""Who may use the console. Passwords and tokens are stored only as hashes."""

import hashlib
import re
import secrets
import threading
import time
import unicodedata
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Literal, NamedTuple

from edged.errors import UserError
from edged.storage.database import Database
from edged.storage.passwords import check_secret, hash_secret
from edged.text import printable

Kind = Literal["session", "api", "kiosk"]
Role = Literal["administrator", "receptionist"]
MIN_PASSWORD_CHARS = 10
MAX_PASSWORD_CHARS = 1000
_SCHEMA = (
    "CREATE TABLE users (name TEXT PRIMARY KEY COLLATE NOCASE, hash TEXT NOT NULL)",
    """CREATE TABLE tokens (hash BLOB PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL COLLATE NOCASE,
        door TEXT, expires REAL)""",
)
_ROLES = (
    "ALTER TABLE users ADD COLUMN role TEXT NOT NULL DEFAULT 'administrator'",
    "ALTER TABLE tokens ADD COLUMN role TEXT",
    "UPDATE tokens SET role = 'administrator' WHERE kind = 'api'",
)
# A session has its user's role, so that a change holds at once.
_CALLERS = """SELECT kind, name, door, coalesce(role,
    (SELECT role FROM users WHERE users.name = tokens.name AND kind = 'session')) FROM tokens"""
FIRST_WAIT_S = 15.0
LONGEST_WAIT_S = 900.0
FORGET_AFTER_S = 86400.0
MAX_KEYS = 10_000


class Caller(NamedTuple):
    kind: Kind
    name: str
    door: str | None
    role: Role | None
    """None for a kiosk."""

    @property
    def actor(self) -> str:
        """As the audit log names them."""
        return f"{'web' if self.kind == 'session' else self.kind}:{self.name}"


def _normal(password: str) -> str:
    """Keyboards differ in how they send an accent."""
    return unicodedata.normalize("NFKC", password)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]{0,79}", name):
        raise UserError("An account's name is 1 to 80 letters, digits, '.', '@', '-' and '_'.")


class Accounts:
    def __init__(
        self, data_dir: Path, clock: Callable[[], float] = time.time, *, afresh: bool = False
    ) -> None:
        self.database = self._db = Database(
            data_dir / "web.db", _SCHEMA, [_ROLES], checked=("users", "tokens"), afresh=afresh
        )
        self._clock = clock

    def set_password(self, name: str, password: str, role: Role | None = None) -> None:
        """Adds the user if need be, and signs them out everywhere. With no `role`, they keep theirs."""
        check_name(name)
        if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
            raise UserError(f"A password has {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters.")
        hashed = hash_secret(_normal(password))
        with self._db.write() as db:
            role = role or self._role("SELECT role FROM users WHERE name = ?", name)
            db.execute("REPLACE INTO users VALUES (?, ?, ?)", (name, hashed, role))
            db.execute("DELETE FROM tokens WHERE kind = 'session' AND name = ?", (name,))

    def _role(self, query: str, name: str) -> Role:
        rows = self._db.read(query, (name,))
        role: Role = rows[0][0] if rows else "administrator"
        return role

    def set_role(self, name: str, role: Role) -> bool:
        """Of the user and the API token of this name. Returns whether there is one."""
        with self._db.write() as db:
            users = db.execute("UPDATE users SET role = ? WHERE name = ?", (role, name))
            tokens = db.execute("UPDATE tokens SET role = ? WHERE name = ? AND kind = 'api'", (role, name))
        return bool(users.rowcount + tokens.rowcount)

    def check_password(self, name: str, password: str) -> str | None:
        """The user's name as stored. It takes as long for a user who does not exist."""
        if rows := self._db.read("SELECT name, hash FROM users WHERE name = ?", (printable(name),)):
            return rows[0][0] if check_secret(_normal(password), rows[0][1]) else None
        hash_secret(password)
        return None

    def issue(
        self,
        kind: Kind,
        name: str,
        door: str | None = None,
        lasts_s: float | None = None,
        role: Role | None = None,
    ) -> str:
        """A new token. One for a program or a kiosk replaces the last of that name, and keeps its role."""
        check_name(name)
        token, now = secrets.token_urlsafe(32), self._clock()
        with self._db.write() as db:
            db.execute("DELETE FROM tokens WHERE expires <= ?", (now,))
            role = role or self._role("SELECT role FROM tokens WHERE kind = 'api' AND name = ?", name)
            if kind != "session":
                db.execute("DELETE FROM tokens WHERE kind = ? AND name = ?", (kind, name))
            row = (
                _digest(token),
                kind,
                name,
                door,
                lasts_s and now + lasts_s,
                role if kind == "api" else None,
            )
            db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", row)
        return token

    def kiosk_path(self, door: str) -> str:
        """The token follows `#`, which browsers send to no server and no log."""
        return f"/kiosk#{self.issue('kiosk', f'kiosk-{door}', door)}"

    def caller(self, token: str) -> Caller | None:
        query = f"{_CALLERS} WHERE hash = ? AND coalesce(expires > ?, 1)"
        rows = self._db.read(query, (_digest(token), self._clock()))
        return Caller(*rows[0]) if rows else None

    def sign_out(self, token: str) -> None:
        with self._db.write() as db:
            db.execute("DELETE FROM tokens WHERE kind = 'session' AND hash = ?", (_digest(token),))

    def revoke(self, name: str) -> bool:
        """Remove the user and the tokens of this name."""
        with self._db.write() as db:
            gone = [
                db.execute(f"DELETE FROM {t} WHERE name = ?", (name,)).rowcount for t in ("users", "tokens")
            ]
        return any(gone)

    def users(self) -> dict[str, Role]:
        return dict(self._db.read("SELECT name, role FROM users ORDER BY name"))

    def tokens(self) -> list[Caller]:
        rows = self._db.read(f"{_CALLERS} WHERE kind != 'session' ORDER BY name")
        return [Caller(*row) for row in rows]

    def close(self) -> None:
        self._db.close()


class Throttle:
    """After `free` failures under one key, each further try waits twice as long as the last."""

    def __init__(self, free: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._free, self._clock = free, clock
        self._failures: dict[Hashable, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def attempt(self, key: Hashable) -> float:
        """Seconds still to wait; if none, the try counts as failed until `succeeded`."""
        with self._lock:
            now = self._clock()
            count, last_s = self._failures.get(key, (0, now))
            if now - last_s > FORGET_AFTER_S:
                count = 0
            if count >= self._free:
                wait_s = min(FIRST_WAIT_S * 2.0 ** min(count - self._free, 20), LONGEST_WAIT_S)
                if now < last_s + wait_s:
                    return last_s + wait_s - now
            if len(self._failures) >= MAX_KEYS:  # the least tried goes, so that a flood frees nobody
                del self._failures[min(self._failures, key=self._failures.__getitem__)]
            self._failures[key] = (count + 1, now)
            return 0

    def succeeded(self, key: Hashable) -> None:
        with self._lock:
            self._failures.pop(key, None)
