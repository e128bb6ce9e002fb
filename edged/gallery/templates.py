"""Templates by matcher fingerprint and photo: a cache that can be deleted at any time."""

import json
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from edged.api import Template, UserError
from edged.storage.checksums import crc
from edged.storage.database import MARGIN, Damaged, Database, delete

log = logging.getLogger(__name__)

SCHEMA = (
    f"""CREATE TABLE templates (fingerprint TEXT NOT NULL, photo TEXT NOT NULL, {MARGIN}, arrays BLOB,
        PRIMARY KEY (fingerprint, photo))""",
    "CREATE INDEX templates_by_photo ON templates (photo)",
    "CREATE TABLE fingerprints (fingerprint TEXT PRIMARY KEY)",
)
MIGRATIONS = (("DELETE FROM templates", "ALTER TABLE templates ADD COLUMN checksum INTEGER"),)
KEPT_FINGERPRINTS = 12
"""Enough to swap back and forth between a few chains without building anything."""
_BATCH = 500
EVAL_FOLDER = Path("cache", "eval")
EVAL_KEPT_S = 7 * 24 * 3600

CachedTemplate = tuple[str, str, Template | None]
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


def expire_eval_templates(data_dir: Path) -> None:
    """Those of `edged eval` describe people who may not be enrolled, so no removal would reach them."""
    for file in (data_dir / EVAL_FOLDER).glob("*/*.npz"):
        with suppress(OSError):
            # One dated far ahead was written under a wrong clock, and would outstay its week.
            if not -3600 < time.time() - file.stat().st_mtime < EVAL_KEPT_S:
                file.unlink()


class TemplateCache:
    """Reads and writes never fail: without a usable file, templates are built again when needed.

    Each has a checksum, since one wrong bit can make a template match everyone.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._db: Database | None = None
        self._lock = threading.RLock()
        self._complained = False

    def _open(self) -> Database:
        if self._db is not None and self._db.replaced:  # Another process has begun it again.
            self.close()
        if self._db is None:
            self._db = Database(self._path, SCHEMA, MIGRATIONS, cache=True)
        return self._db

    def discard(self) -> None:
        with self._lock:
            self.close()
            try:
                if self._path:
                    delete(self._path)
            except OSError as error:
                raise UserError(f"Cannot erase templates from {self._path}: {error.strerror}") from error

    def _failed(self, error: Exception) -> None:
        if isinstance(error, Damaged | sqlite3.Error):
            with suppress(UserError):
                self.discard()
                log.warning("The template cache %s is damaged or outdated, and is built again.", self._path)
                return
        if not self._complained:
            log.warning("Templates are not being cached. %s", error)
            self._complained = True

    def _select(self, fingerprint: str, keys: Sequence[str]) -> Iterable[tuple[str, bytes | None]]:
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            marks = ",".join("?" * len(batch))
            sql = (
                f"SELECT photo, arrays, checksum FROM templates WHERE fingerprint = ? AND photo IN ({marks})"
            )
            with self._lock:
                try:
                    rows = self._open().read(sql, (fingerprint, *batch))
                    if any(crc(fingerprint, key, packed) != checksum for key, packed, checksum in rows):
                        raise self._open().damaged("a template does not match its checksum")
                except (UserError, sqlite3.Error) as error:
                    self._failed(error)
                    rows = []
            yield from (row[:2] for row in rows)

    def missing(self, fingerprint: str, keys: Sequence[str]) -> set[str]:
        return set(keys) - {key for key, _ in self._select(fingerprint, keys)}

    def get(self, fingerprint: str, keys: Sequence[str]) -> dict[str, Template | None]:
        """Those that are cached. None is a photo that the matcher could not use."""
        return {key: unpack(packed) if packed else None for key, packed in self._select(fingerprint, keys)}

    def put(self, entries: Iterable[CachedTemplate]) -> bool:
        """Whether they could be stored."""
        rows = [(mark, key, None if template is None else pack(template)) for mark, key, template in entries]
        with self._lock:
            try:
                with self._open().write() as db:
                    db.executemany(
                        "REPLACE INTO templates (fingerprint, photo, arrays, checksum) VALUES (?, ?, ?, ?)",
                        [(*row, crc(*row)) for row in rows],
                    )
                    db.executemany("REPLACE INTO fingerprints VALUES (?)", {(row[0],) for row in rows})
                    old = "SELECT fingerprint FROM fingerprints ORDER BY rowid DESC LIMIT -1 OFFSET ?"
                    for table in ("templates", "fingerprints"):
                        db.execute(f"DELETE FROM {table} WHERE fingerprint IN ({old})", (KEPT_FINGERPRINTS,))
            except (UserError, sqlite3.Error) as error:
                self._failed(error)
                return False
        return True

    def erase(self, keys: Sequence[str]) -> bool:
        """Leave no trace of these photos' templates, even if that takes the whole cache.

        Returns False if a reader keeps them in the journal for now.
        """
        with self._lock:
            try:
                with self._open().write() as db:
                    db.executemany("DELETE FROM templates WHERE photo = ?", [(key,) for key in keys])
                return self._open().empty_journal()
            except (UserError, sqlite3.Error):
                self.discard()
                return True

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None
