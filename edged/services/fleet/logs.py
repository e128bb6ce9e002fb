"""Followers' audit entries travel to the authority inside their reports.

The authority's answer names the last entry that it has stored, and the follower goes on from there. So a
follower keeps no state, and an outage, a kill or a restored backup on either side loses nothing.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from edged.api import UserError
from edged.services.audit import START, AuditLog, Mark, Row

MAX_BATCH_BYTES = 16_000
"""Half of what the authority takes in one ping. The report may need the rest."""
_MAX_BATCH_ROWS = 150
_MAX_TEXT_CHARS = 300

OpenLog = Callable[[], AuditLog]
"""A node that is in no fleet, and has no door or console, never makes the file."""


class LogSender:
    """A log that cannot be read must not stop the copying of people. The storage monitor reports it."""

    def __init__(self, log: OpenLog) -> None:
        self._log = log
        self._stored: Mark | None = None
        """None until an authority that takes logs has answered."""
        self._sent: Mark | None = None

    def hear(self, stored: Mark | None) -> None:
        if stored is not None and stored not in (self._stored, self._sent):
            try:
                # If this log was reset or restored, the number now stands for another entry.
                stored = stored if self._log().holds(stored) else START
            except UserError:
                stored = None
        self._stored = stored

    def _unsent(self, limit: int) -> list[Row]:
        with suppress(UserError):
            return self._log().own_rows(self._stored, limit) if self._stored else []
        return []

    @property
    def has_news(self) -> bool:
        """False while a batch is unanswered: the regular reports repeat that one."""
        return self._sent in (None, self._stored) and bool(self._unsent(1))

    def batch(self) -> list[Any]:
        rows: list[Any] = []
        size = 0
        for row in self._unsent(_MAX_BATCH_ROWS):
            short = [value[:_MAX_TEXT_CHARS] if isinstance(value, str) else value for value in row]
            if (size := size + len(json.dumps(short, ensure_ascii=False).encode())) > MAX_BATCH_BYTES:
                break
            rows.append(short)
        self._sent = Mark(*rows[-1][:2]) if rows else None
        return rows


def receive(log: OpenLog, node: str, batch: list[Any]) -> Mark | None:
    """On the authority. Returns what to answer: None if the log cannot be written, so the follower waits."""
    with suppress(UserError):
        return log().take(node, batch)
    return None
