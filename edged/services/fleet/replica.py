"""Brings a gallery into line with the newest manifest: removals at once, then records, a few at a time.

Only the manifest's head is stored. What is still to fetch follows from the gallery itself, so a node
that is killed goes on where it was.
"""

from collections.abc import Collection
from itertools import islice

from edged.api import UserError
from edged.gallery.record import PersonRecord
from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox
from edged.services.fleet.messages import MANIFEST, WINDOW, Head, Manifest, RecordHashes, tag_of

PATIENCE_S = 2.0
_LONGEST_PATIENCE_S = 30.0


class ReplicaSync:
    def __init__(self, context: FleetContext, head: Head | None, unwanted: Collection[str] = ()) -> None:
        """`unwanted` are never fetched."""
        self._unwanted = unwanted
        self._context, self._channel = context, context.channel
        self.head = head
        """Only what continues this is applied."""
        self.manifest: Manifest | None = None
        self._pending: Manifest | None = None
        self.failing = False
        """Whether it knows of a change and cannot store it, as when the disk is full."""
        self._refused: Head | None = None
        self.lacking: dict[str, bytes] = {}
        self.outdated: set[str] = set()
        """Those of the lacking who are here, as they were before a change."""
        self.wanted: list[str] = []
        """What was asked for in vain."""
        self.expected: Head | None = None
        """The head that the authority last vouched for."""
        self.unreadable: str | None = None
        self._hashes = RecordHashes(context.gallery)
        self._manifests = Inbox(context, self._channel.manifest, qos=1)
        self._asked: dict[str, Inbox] = {}
        self._progress()

    def close(self) -> None:
        for inbox in (self._manifests, *self._asked.values()):
            inbox.close()

    @property
    def forked(self) -> bool:
        """Whether the authority counts on from an earlier state than this node's."""
        return self._refused is not None and self._refused == self.expected

    def step(self) -> None:
        try:
            self._hear_manifests()
            if self._pending:
                self._apply(self._pending)
            self._store_records()
        except Unreadable as error:
            self.unreadable = str(error)
        except UserError:
            self.failing = bool(self._pending or self.outdated)
            raise
        self.failing = self.failing and bool(self._pending or self.outdated)
        if not self.lacking and not self._lacks_manifest():
            self._progress()
        elif self._context.clock() - self._waiting_since_s >= self._patience_s:
            self._ask_again()
        self._ask()

    def _progress(self) -> None:
        self._waiting_since_s, self._patience_s, self.wanted = self._context.clock(), PATIENCE_S, []

    def _lacks_manifest(self) -> bool:
        if self.expected is None or (self.head and self.head.order > self.expected.order):
            return False
        return not self.forked and (self.manifest is None or not self.manifest.continues(self.expected))

    def _hear_manifests(self) -> None:
        for message in self._manifests.take():
            if (content := self._channel.read(message)) is None:
                continue
            manifest, newest = Manifest.decode(content), self._pending.head if self._pending else self.head
            repeated = self.manifest is not None and manifest.head == self.manifest.head
            if newest and not manifest.continues(newest):
                self._refused = manifest.head if manifest.head.order >= newest.order else self._refused
            elif not repeated:
                self._pending, self._refused = manifest, None

    def _apply(self, manifest: Manifest) -> None:
        gallery = self._context.gallery
        with gallery.transaction():
            if not self._context.still_a_member():
                return
            held = self._hashes.refresh()
            gallery.mirror(removed=[key for key in held if key not in manifest.tags])
            if manifest.head != self.head and self._channel.membership.role == "follower":
                gallery.store_settings(fleet_head=manifest.head)
        self.manifest, self.head, self._pending = manifest, manifest.head, None
        differing = {
            key: tag
            for key, tag in manifest.tags.items()
            if held.get(key) != tag and key not in self._unwanted
        }
        self.outdated = differing.keys() & held.keys()
        before, self.lacking = self.lacking, {key: differing[key] for key in self.outdated} | differing
        front = dict(islice(self.lacking.items(), WINDOW))
        self._stop_asking([key for key in self._asked if front.get(key) != before[key]])
        self._progress()

    def _store_records(self) -> None:
        arrived: dict[str, PersonRecord] = {}
        added = self.manifest.added if self.manifest else {}
        for key, inbox in self._asked.items():
            for content in filter(None, map(self._channel.read, inbox.take())):
                try:
                    record = PersonRecord.decode(content).with_keys(added.get(key, {}))
                except UserError as error:
                    self.unreadable = f"a record is {error}; does this node need an upgrade?"
                    continue
                if tag_of(record.person) == self.lacking[key]:
                    arrived[key] = record
        if not arrived:
            return
        gallery, records = self._context.gallery, arrived.values()
        with gallery.transaction():
            if self._context.still_a_member():
                gallery.mirror([record.person for record in records], [p for _, own in records for p in own])
        self._stop_asking(list(arrived))
        for key in arrived:
            del self.lacking[key]
            self.outdated.discard(key)
        self.unreadable = self.unreadable if self.lacking else None
        self._progress()

    def _stop_asking(self, keys: list[str]) -> None:
        for key in keys:
            self._asked.pop(key).close()

    def _ask(self) -> None:
        """By exact topic: a broker drops what one wildcard subscription gets beyond its queue's length."""
        unasked = (key for key in self.lacking if key not in self._asked)
        for key in list(islice(unasked, WINDOW - len(self._asked))):
            self._asked[key] = Inbox(self._context, self._channel.record(key), size=2)

    def _ask_again(self) -> None:
        """Subscribing again has the broker repeat what it retains; the authority hears what it does not."""
        self.wanted = list(self._asked)
        for key in self.wanted:  # to the back, so that they do not hold up the others
            self.lacking[key] = self.lacking.pop(key)
        self._stop_asking(self.wanted)
        if self._lacks_manifest():
            self.wanted.append(MANIFEST)
            self._manifests.close()
            self._manifests = Inbox(self._context, self._channel.manifest, qos=1)
        self._waiting_since_s = self._context.clock()
        self._patience_s = min(2 * self._patience_s, _LONGEST_PATIENCE_S)
