"""Whom a door has just let in, and who has not been away for long enough to open it again."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter

from edged.api import UserError
from edged.clock import Clock
from edged.storage.files import private_dir, replacing

log = logging.getLogger(__name__)

SAVE_EVERY_S = 2.0
"""While someone lingers. It spares the card a write for each frame."""
_FILE = TypeAdapter(dict[str, float])


class Cooldown:
    """Runs from when the person was last at the door, so that it never ends for someone who stays.

    With a `path` it outlasts the process: the file holds, by person id, the Unix time at which it ends.
    """

    def __init__(self, length_s: float, clock: Clock, path: Path | None) -> None:
        self._length_s, self._clock, self._path = length_s, clock, path
        self._until_s: dict[str, float] = {}
        self._saved: dict[str, float] = {}
        if path and length_s:
            self._load(path)

    def _load(self, path: Path) -> None:
        try:
            stored = _FILE.validate_json(path.read_bytes())
        except FileNotFoundError:
            return
        except (OSError, ValueError):
            log.warning("Cannot read %s, so whoever was just let in may open the door again", path)
            return
        for person_id, until in stored.items():
            # The file may lag by one save, and a clock that was set back must not lengthen the wait.
            left_s = min(until + SAVE_EVERY_S - self._clock.now().timestamp(), self._length_s)
            self._until_s[person_id] = self._clock.monotonic_s() + left_s
        self._saved = dict(self._until_s)

    def holds(self, person_id: str, now_s: float) -> bool:
        return 0 < self._until_s.get(person_id, -math.inf) - now_s <= self._length_s + 1e-6

    def start(self, person_id: str, now_s: float) -> None:
        self._until_s[person_id] = now_s + self._length_s

    def update(self, present: Iterable[str], now_s: float) -> None:
        """Start it anew for those who are still there, and forget those for whom it has ended."""
        self._until_s = {who: until_s for who, until_s in self._until_s.items() if self.holds(who, now_s)}
        for person_id in self._until_s.keys() & present:
            self.start(person_id, now_s)
        if self._path and (
            self._saved.keys() != self._until_s.keys()
            or any(until_s - self._saved[who] >= SAVE_EVERY_S for who, until_s in self._until_s.items())
        ):
            self._save(self._path, self._clock.now().timestamp() - now_s)

    def _save(self, path: Path, to_unix_s: float) -> None:
        self._saved = dict(self._until_s)
        try:
            private_dir(path.parent)
            with replacing(path) as file:
                file.write(_FILE.dump_json({who: s + to_unix_s for who, s in self._saved.items()}))
        except (OSError, UserError) as error:  # It still holds in memory.
            log.warning("The cool-down will not outlast a restart: %s", error)
