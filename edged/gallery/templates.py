"""Templates by matcher fingerprint and photo: a cache that can be deleted at any time."""

import json
import logging
import math
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from edged.api import Template, UserError
from edged.gallery.database import MARGIN, Damaged, Database

log = logging.getLogger(__name__)

SCHEMA = (
    f"""CREATE TABLE templates (fingerprint TEXT NOT NULL, photo TEXT NOT NULL, {MARGIN}, arrays BLOB,
        PRIMARY KEY (fingerprint, photo))""",
    "CREATE INDEX templates_by_photo ON templates (photo)",
    "CREATE TABLE fingerprints (fingerprint TEXT PRIMARY KEY)",
)
KEPT_FINGERPRINTS = 12
"""Enough to swap back and forth between a few chains without building anything."""
_BATCH = 500

Entry = tuple[str, str, Template | None]
"""A fingerprint, a photo's key, and the template; None if the matcher cannot use the photo."""


def pack(template: Template) -> bytes:
    """A line of JSON, then the arrays' bytes. `np.load` would take ten times as long to read them."""
    arrays = {name: np.asarray(array) for name, array in template.items()}
    if any(array.dtype.hasobject for array in arrays.values()):
        raise TypeError("a template may hold only numeric arrays")
    header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()])
    return b"".join([header.encode(), b"\n", *(array.tobytes() for array in arrays.values())])


@lru_cache(maxsize=64)
def _layout(header: bytes) -> list[tuple[str, np.dtype[Any], list[int]]]:
    return [(name, np.dtype(dtype), shape) for name, dtype, shape in json.loads(header)]


def unpack(packed: bytes) -> Template:
    offset = packed.index(b"\n") + 1
    template = {}
    for name, dtype, shape in _layout(packed[:offset]):
        template[name] = np.frombuffer(packed, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += template[name].nbytes
    return template


class TemplateCache:
    """Reads and writes never fail: without a usable file, templates are built again when needed."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._db: Database | None = None
        self._lock = threading.RLock()
        self._complained = False

    def _open(self) -> Database:
        if self._db is None:
            self._db = Database(self._path, SCHEMA, 1, sync="NORMAL")
        return self._db

    def _discard(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm") if self._path else ():
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _failed(self, error: UserError) -> None:
        if isinstance(error, Damaged):
            log.warning("The template cache %s is unreadable and will be built again.", self._path)
            self._discard()
        elif not self._complained:
            log.warning("Templates are not being cached. %s", error)
            self._complained = True

    def _read(self, sql: str, arguments: Sequence[object]) -> list[Any]:
        with self._lock:
            try:
                return self._open().read(sql, arguments)
            except UserError as error:
                self._failed(error)
                return []

    def _select(self, columns: str, fingerprint: str, keys: Sequence[str]) -> Iterable[Any]:
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            marks = ",".join("?" * len(batch))
            sql = f"SELECT {columns} FROM templates WHERE fingerprint = ? AND photo IN ({marks})"
            yield from self._read(sql, (fingerprint, *batch))

    def missing(self, fingerprint: str, keys: Sequence[str]) -> set[str]:
        return set(keys) - {row[0] for row in self._select("photo", fingerprint, keys)}

    def get(self, fingerprint: str, keys: Sequence[str]) -> dict[str, Template | None]:
        """Those that are cached. None is a photo that the matcher could not use."""
        return {
            key: packed and unpack(packed) for key, packed in self._select("photo, arrays", fingerprint, keys)
        }

    def put(self, entries: Iterable[Entry]) -> bool:
        """Whether they could be stored."""
        rows = [(mark, key, None if template is None else pack(template)) for mark, key, template in entries]
        with self._lock:
            try:
                with self._open().write() as db:
                    db.executemany(
                        "REPLACE INTO templates (fingerprint, photo, arrays) VALUES (?, ?, ?)", rows
                    )
                    db.executemany("REPLACE INTO fingerprints VALUES (?)", {(row[0],) for row in rows})
                    old = "SELECT fingerprint FROM fingerprints ORDER BY rowid DESC LIMIT -1 OFFSET ?"
                    for table in ("templates", "fingerprints"):
                        db.execute(f"DELETE FROM {table} WHERE fingerprint IN ({old})", (KEPT_FINGERPRINTS,))
            except UserError as error:
                self._failed(error)
                return False
        return True

    def erase(self, keys: Sequence[str]) -> None:
        """Leave no trace of these photos' templates, even if that takes the whole cache."""
        with self._lock:
            try:
                with self._open().write() as db:
                    db.executemany("DELETE FROM templates WHERE photo = ?", [(key,) for key in keys])
                self._open().empty_journal()
            except UserError:
                try:
                    self._discard()
                except OSError as error:
                    raise UserError(f"Cannot erase templates from {self._path}: {error.strerror}") from error

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None
