"""Compares the kept pictures of unknown visitors with each other, and with whoever is enrolled later."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import replace

from edged.api import Face, Service, UserError
from edged.history import VisitRecord
from edged.parallel import every
from edged.recognition.chain import MatcherFailed
from edged.recognition.clustering import Described, cluster, describe
from edged.services.context import NodeContext
from edged.services.history.service import History
from edged.services.history.suggestion import likely

EVERY_S, BUSY_S = 5.0, 0.5
"""In the background it takes at most a tenth of a core."""
MOST_GROUPED = 300
"""Their templates stay in memory, and a page waits while every pair is compared."""


class Review(Service):
    """Templates of strangers stay in memory, and go with their pictures.

    Comparing goes on without a console too: a removal erases the pictures that were probably that person's.
    """

    def __init__(self, node: NodeContext, history: History) -> None:
        self._node, self._history, self._store = node, history, history.store
        self._described: dict[str, Described] = {}
        self._grouped: tuple[list[str], list[list[int]]] = [], []
        self._enrolled: set[str] = set()
        self._compared: set[str] = set()
        """The visits that have been compared with those people."""
        self._finished: object = None
        """The pictures' stamp when the last of them was."""
        self._lock = threading.RLock()

        def compare() -> None:
            with node.faults.contained("review"), suppress(UserError):  # The history reports its file.
                self.compare(BUSY_S)

        self._stop = every(EVERY_S, compare, "review") if history.owns_file else None

    def close(self) -> None:
        if self._stop:
            self._stop()

    def _unknown(self) -> list[VisitRecord]:
        kept = self._store.with_pictures()
        return [visit for visit in kept if not visit.person_id and self._history.has_picture(visit)]

    def _face(self, visit: VisitRecord) -> Face | None:
        with suppress(UserError):
            if photo := self._history.picture(visit):
                return photo.face(self._node.recogniser)
        return None

    def _describe(self, visit: VisitRecord, face: Face | None = None) -> Described:
        """A picture that cannot be described stays in a group of its own."""
        if visit.id not in self._described:
            self._described[visit.id] = Described(None, None)
            with suppress(MatcherFailed):
                if face := face or self._face(visit):
                    self._described[visit.id] = describe(self._node.recogniser, face)
        return self._described[visit.id]

    def compare(self, within_s: float = math.inf) -> None:
        """Turn unknown visits into near misses of people who were enrolled after them."""
        deadline_s = time.monotonic() + within_s
        recogniser, index = self._node.recogniser, self._node.gallery_index.index
        with self._lock:
            if (enrolled := set(index.row_of)) != self._enrolled:
                self._enrolled, self._compared, self._finished = enrolled, set(), None
            if (stamp := self._store.pictures_stamp()) == self._finished:
                return
            visits = self._unknown()
            newest = {visit.id for visit in visits[:MOST_GROUPED]}
            self._described = {key: self._described[key] for key in newest & self._described.keys()}
            self._compared &= {visit.id for visit in visits}
            for visit in (visit for visit in visits if visit.id not in self._compared):
                if time.monotonic() > deadline_s:
                    return
                if face := self._face(visit):
                    if person_id := likely(recogniser.identify(face, index), len(index.people), recogniser):
                        self._suggest(visit.id, person_id)
                    if visit.id in newest:  # Now, so that the page need not wait for it.
                        self._describe(visit, face)
                self._compared.add(visit.id)
            self._finished = stamp

    def _suggest(self, visit_id: str, person_id: str) -> None:
        with self._store.database.write():
            visit = self._store.get(visit_id)
            if not visit or person_id in (visit.likely_id, *dict(visit.details["candidates"])):
                return  # They were enrolled at the time, and the whole visit says more than its picture.
            if self._node.gallery.get(person_id):
                self._store.put(replace(visit, likely_id=person_id))

    def groups(self) -> list[list[VisitRecord]]:
        """Unknown visits by person, the most frequent first.

        Near misses are grouped too, so that naming a caller who resembles someone names all his visits.
        """
        with self._lock:
            visits = self._unknown()[:MOST_GROUPED]
            if (ids := [visit.id for visit in visits]) != self._grouped[0]:
                faces = [self._describe(visit) for visit in visits]
                self._grouped = ids, cluster(self._node.recogniser, faces)
            groups = [[visits[number] for number in group] for group in self._grouped[1]]
        return [group for group in groups if any(v.correction or not v.likely_id for v in group)]
