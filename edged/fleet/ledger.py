"""Numbers the states of the authority's gallery."""

import hashlib
import os

from edged.fleet.membership import stored_head
from edged.fleet.messages import Head, Holdings, Manifest
from edged.gallery import Gallery

KEPT_RUNS = 100


def removed_here(gallery: Gallery) -> set[str]:
    """The ids of those whom the gallery has erased, as far back as its log of changes goes."""
    ids = {change.person_id for change in gallery.changes() if change.action == "removed"}
    return {key for key in ids if key and gallery.get(key) is None}


def continues(gallery: Gallery, epoch: int, head: Head) -> bool:
    """Whether the gallery's next manifest will continue `head`. It writes nothing."""
    own, book = stored_head(gallery) or Head(0, 0, ""), gallery.setting("fleet_ledger") or {"runs": []}
    return Manifest(own._replace(epoch=epoch), book["runs"], {}).continues(head)


class Ledger:
    def __init__(self, gallery: Gallery, epoch: int) -> None:
        self._gallery, self._epoch, self._run = gallery, epoch, os.urandom(6).hex()
        self.holdings = Holdings(gallery)
        self._seen = -1

    @property
    def behind(self) -> bool:
        return self._gallery.revision != self._seen

    def manifest(self) -> Manifest:
        """Of the gallery as it is now. Its number is on the disk before anyone can hear of it."""
        gallery = self._gallery
        with gallery.transaction():
            seen, tags = gallery.revision, self.holdings.refresh()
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
        return Manifest(head, runs, tags)
