"""Two running copies of one authority, as from a cloned card: they find each other and share removals.

Only one can lead, but an erasure conflicts with nothing. So whoever is removed on either is removed on both.
The note is retained, because copies with one node name push each other off the broker and never meet there.
"""

import math
import os
from contextlib import suppress

from pydantic import ValidationError

from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox, Reconnection
from edged.services.fleet.messages import CopyNote, Manifest
from edged.services.fleet.publisher import removed_here

ANSWER_EVERY_S = 3.0
GONE_AFTER_S = 30.0
"""Longer than a copy waits between its attempts to reconnect."""


class Copies:
    def __init__(self, context: FleetContext) -> None:
        self._context = context
        self._notes = Inbox(context, context.channel.copies, qos=1)
        self._reconnection = Reconnection(context)
        self._own = CopyNote(run=os.urandom(8).hex(), node=context.node)
        self._other, self._other_s = "", -math.inf
        self._sent_s, self._owed = -math.inf, True
        self._compared: object = None

    def close(self) -> None:
        self._reconnection.close()
        self._notes.close()

    @property
    def other(self) -> str | None:
        """The node name of another copy that is running."""
        return self._other if self._context.clock() - self._other_s < GONE_AFTER_S else None

    def step(self, leading: Manifest | None) -> None:
        """`leading` is the fleet's manifest, if that does not come from this gallery."""
        context = self._context
        for message in self._notes.take():
            with suppress(Unreadable, ValidationError):
                self._hear(CopyNote.model_validate_json(context.channel.read(message) or b""))
        urgent = self._reconnection.happened()
        if leading and (state := (leading.head, context.gallery.revision)) != self._compared:
            removed = sorted(removed_here(context.gallery) & leading.tags.keys())
            urgent |= removed != self._own.removed
            self._own, self._compared = self._own.model_copy(update={"removed": removed}), state
        if urgent or (self._owed and context.clock() - self._sent_s >= ANSWER_EVERY_S):
            self._sent_s = context.clock()
            self._owed = not context.send(
                context.channel.copies, self._own.model_dump_json().encode(), retain=True
            )

    def _hear(self, note: CopyNote) -> None:
        if note.run == self._own.run:
            return
        # A note may be left from an earlier run of this very node. One that names this run is not.
        if note.heard == self._own.run:
            self._other, self._other_s = note.node, self._context.clock()
        self._own, self._owed = self._own.model_copy(update={"heard": note.run}), True
        gallery = self._context.gallery
        if present := [key for key in note.removed if gallery.get(key)]:
            with gallery.transaction():
                # Whoever was removed here and imported again is meant to be back.
                returned = {change.person_id for change in gallery.changes() if change.action == "removed"}
                if self._context.still_a_member():
                    gallery.mirror(removed=[key for key in set(present) - returned if gallery.get(key)])
