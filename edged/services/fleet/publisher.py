"""Keeps the broker's retained messages equal to the authority's gallery.

Each change goes out as: clear the records that no longer hold, publish the manifest, publish new records.
So the broker's manifest lists every record that it has, wherever a kill falls, and on connecting the
authority learns from that alone what to clear and what to send.
"""

import hashlib
import math
import os
from collections.abc import Iterable

from edged.api import Unavailable
from edged.gallery import Gallery
from edged.gallery.record import PersonRecord
from edged.services.fleet.channel import Unreadable
from edged.services.fleet.context import FleetContext, Inbox, Reconnection, TooLarge
from edged.services.fleet.membership import stored_head
from edged.services.fleet.messages import MANIFEST, Head, Manifest, RecordHashes

APART_S = 0.5
"""Between manifests, so that a large import does not send one for each person."""
AGAIN_S = 3.0
"""Before something that seems lost is sent again."""
_RETAINED_WITHIN_S = 0.2
_BATCH_BYTES = 2**20

RESTORED = (
    "the fleet is ahead of this gallery, which must be a backup or a second copy, so its doors deny "
    "everyone; stop any other copy, then run `edged fleet restore`"
)
REKEYED = (
    "this gallery is from before the fleet's key was changed; restore a later backup, or `edged fleet rekey`"
)
UNHEARD = "the broker does not pass on this node's fleet messages; check its ACL"
KEPT_RUNS = 100


def clear_records(context: FleetContext, people: Iterable[str]) -> None:
    for number, person_id in enumerate(people, 1):
        if not context.link.publish(context.channel.record(person_id), b"", qos=1, retain=True):
            raise Unavailable("the connection to the broker was lost")
        if number % 500 == 0:
            context.link.flush(5)


class ManifestPublisher:
    def __init__(self, context: FleetContext) -> None:
        self._context, self._channel = context, context.channel
        self._revisions = RevisionLog(context.gallery, context.channel.membership.epoch)
        self.manifest = self._revisions.manifest()
        self.halted: str | None = None
        """Why nothing may be published."""
        self.leading: Manifest | None = None
        """The newest manifest that was heard and did not come from this gallery."""
        self._on_broker: dict[str, bytes] = {}
        """The records that the broker may hold; an empty tag if their state is not known."""
        self._queue: dict[str, None] = {}
        self._sent_s: dict[str, float] = {}
        self._too_large: dict[str, str] = {}
        """What the broker's packet limit keeps back, the manifest or people's records, and why."""
        self._announced: Head | None = None
        self._heard: Head | None = None
        self._inboxes: list[Inbox] = []
        self._reconnection = Reconnection(context)
        self._survey()

    def close(self) -> None:
        self._reconnection.close()
        for inbox in self._inboxes:
            inbox.close()

    @property
    def trouble(self) -> str | None:
        held_back = self._too_large.get(MANIFEST) or next(iter(self._too_large.values()), None)
        return self.halted or (UNHEARD if self._probes_lost > 1 else held_back)

    @property
    def vouched(self) -> Head | None:
        """What followers have to hold to be current."""
        return self.manifest.head if self._announced and not self.halted else None

    def step(self) -> None:
        if self._reconnection.happened():
            self._survey()
        now = self._context.clock()
        self._listen(now)
        if self.halted or not self._surveyed(now):
            return
        since_s = now - self._sent_s.get(MANIFEST, -math.inf)
        if self._revisions.behind and since_s >= APART_S:
            self.manifest = self._revisions.manifest()
        head = self.manifest.head
        if MANIFEST in self._too_large and since_s < AGAIN_S:
            return
        try:
            if head != self._announced or (head != self._heard and since_s >= AGAIN_S):
                self._announce(now)
            self._pump(now)
        except TooLarge as error:
            self._too_large[MANIFEST] = (
                f"no change reaches the fleet, since the manifest is too large: {error}"
            )
            self._sent_s[MANIFEST] = now
        except Unavailable:
            self._survey()

    def resend(self, wanted: Iterable[str]) -> None:
        """A follower could not get these from the broker."""
        now, tags = self._context.clock(), self.manifest.tags
        due = [key for key in wanted if now - self._sent_s.get(key, -math.inf) >= AGAIN_S]
        if MANIFEST in due:
            self._heard = None
        if people := [key for key in due if key in tags and key not in self._too_large]:
            # If one that was taken on trust is missing, an earlier run was cut short and more will be.
            trusted = any(key not in self._sent_s for key in people)
            rest = [key for key in tags if key not in self._sent_s] if trusted else []
            self._queue = dict.fromkeys([*people, *self._queue, *rest])

    def _survey(self) -> None:
        """Find out what the broker holds. It sends what is retained before it passes on a later probe."""
        for inbox in self._inboxes:
            inbox.close()
        self._inboxes = [
            Inbox(self._context, topic, qos=1) for topic in (self._channel.manifest, self._channel.probe)
        ]
        self._on_broker = dict.fromkeys(self._on_broker, b"")
        self._queue |= dict.fromkeys(self._too_large)  # The limit may have been raised.
        self._too_large.clear()
        self._sent_s.clear()
        self._announced = self._heard = None
        self._probe, self._probed_s, self._echoed_s = os.urandom(8), -math.inf, math.inf
        self._probes_lost = 0

    def _surveyed(self, now: float) -> bool:
        if self._echoed_s == math.inf and now - self._probed_s >= AGAIN_S:
            sent = self._context.link.publish(self._channel.probe, self._probe, qos=1)
            self._probed_s, self._probes_lost = now, self._probes_lost + 1 if sent else 0
        return now - self._echoed_s >= _RETAINED_WITHIN_S

    def _listen(self, now: float) -> None:
        manifests, probes = self._inboxes
        if any(message.payload == self._probe for message in probes.take()):
            self._echoed_s, self._probes_lost = min(now, self._echoed_s), 0
        for message in manifests.take():
            self._heard = None
            try:
                opened = self._channel.open(message)
            except Unreadable:
                self.halted = REKEYED
                return
            if opened is not None:
                self._learn(Manifest.decode(opened.content), opened.current_key)

    def _learn(self, heard: Manifest, current_key: bool) -> None:
        self._heard = heard.head
        if not self.manifest.continues(heard.head):
            self.manifest = (
                self._revisions.manifest()
            )  # A second process on this gallery may have written it.
            if not self.manifest.continues(heard.head):
                self.halted, self.leading = RESTORED, heard
        elif self._announced is None:
            self._on_broker |= heard.tags if current_key else dict.fromkeys(heard.tags, b"")

    def _announce(self, now: float) -> None:
        manifest, held = self.manifest, self._on_broker
        clear_records(self._context, [key for key, tag in held.items() if manifest.tags.get(key) != tag])
        if not self._context.send(self._channel.manifest, manifest.encode(), retain=True):
            raise Unavailable
        changed = [key for key, tag in manifest.tags.items() if held.get(key) != tag]
        self._queue = dict.fromkeys(key for key in [*changed, *self._queue] if key in manifest.tags)
        self._sent_s = {key: at for key, at in self._sent_s.items() if key in manifest.tags} | {MANIFEST: now}
        self._too_large = {key: why for key, why in self._too_large.items() if key in manifest.tags}
        self._on_broker, self._announced = dict(manifest.tags), manifest.head

    def _pump(self, now: float) -> None:
        """Only a little at a time, so that a removal never waits behind a refill."""
        context, sent_bytes = self._context, 0
        while self._queue and sent_bytes < _BATCH_BYTES:
            person_id = next(iter(self._queue))
            # None if a photo has just been removed: the next manifest queues them again.
            if record := PersonRecord.of(self._revisions.hashes.people[person_id], context.gallery):
                content = record.encode(added_keys=False)
                self._send_record(person_id, content)
                sent_bytes += len(content)
            self._sent_s[person_id] = now
            del self._queue[person_id]
        if sent_bytes:
            context.link.flush(5)
        if self._queue:
            context.wake.set()

    def _send_record(self, person_id: str, content: bytes) -> None:
        try:
            if not self._context.send(self._channel.record(person_id), content, retain=True):
                raise Unavailable
        except TooLarge as error:
            self._too_large[person_id] = (
                f"the person {person_id} does not reach the fleet: {error}, or remove some of their photos"
            )
        else:
            self._too_large.pop(person_id, None)


def removed_here(gallery: Gallery) -> set[str]:
    """The ids of those whom the gallery has erased, as far back as its log of changes goes."""
    ids = {change.person_id for change in gallery.changes() if change.action == "removed"}
    return {key for key in ids if key and gallery.get(key) is None}


def continues(gallery: Gallery, epoch: int, head: Head) -> bool:
    """Whether the gallery's next manifest will continue `head`. It writes nothing."""
    own, book = stored_head(gallery) or Head(0, 0, ""), gallery.setting("fleet_ledger") or {"runs": []}
    return Manifest(own._replace(epoch=epoch), book["runs"], {}).continues(head)


class RevisionLog:
    def __init__(self, gallery: Gallery, epoch: int) -> None:
        self._gallery, self._epoch, self._run = gallery, epoch, os.urandom(6).hex()
        self.hashes = RecordHashes(gallery)
        self._seen = -1

    @property
    def behind(self) -> bool:
        return self._gallery.revision != self._seen

    def manifest(self) -> Manifest:
        """Of the gallery as it is now. Its number is on the disk before anyone can hear of it."""
        gallery = self._gallery
        with gallery.transaction():
            seen, tags = gallery.revision, self.hashes.refresh()
            digest = hashlib.sha256(b"".join(sorted(tags.values()))).hexdigest()
            book = gallery.setting("fleet_ledger") or {"digest": None, "runs": [], "seen": 0}
            head = stored_head(gallery) or Head(0, 0, "")
            runs = [(run, after) for run, after in book["runs"]]
            if (digest, self._epoch) != (book["digest"], head.epoch):
                if head.run != self._run:
                    runs = [*runs, (self._run, head.revision)][-KEPT_RUNS:]
                head = Head(self._epoch, head.revision + max(1, seen - book["seen"]), self._run)
                book = {"digest": digest, "runs": runs, "seen": seen}
                gallery.store_settings(fleet_head=head, fleet_ledger=book)
        self._seen = seen
        added = {key: keys for key, person in self.hashes.people.items() if (keys := person.added_keys())}
        return Manifest(head, runs, tags, added)
