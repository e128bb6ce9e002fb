"""Compares the kept pictures of unknown visitors with each other, and with whoever is enrolled later."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from edged.api import Service, UserError
from edged.history import VisitRecord
from edged.parallel import every
from edged.recognition.chain import MatcherFailed, Probes, run_chain
from edged.recognition.clustering import Described, cluster, describe
from edged.services.context import NodeContext
from edged.services.history.service import History
from edged.services.history.suggestion import probable

EVERY_S, BUSY_S = 5.0, 0.5
"""In the background it takes at most a tenth of a core."""
MOST_GROUPED = 300
"""Every pair is compared, while a page waits. Older pictures get their turn as newer ones are named."""


@dataclass
class _Picture:
    probes: Probes
    described: Described
    compared_with: int | None = None
    """A hash of who was enrolled then."""


class Review(Service):
    """Templates of strangers stay in memory, and go with their pictures.

    Comparing goes on without a console too: a removal erases the pictures that were probably that person's.
    """

    def __init__(self, node: NodeContext, history: History) -> None:
        self._node, self._history, self._store = node, history, history.store
        self._pictures: dict[str, _Picture] = {}
        self._grouped: tuple[list[str], list[list[int]]] = [], []
        self._compared: object = None
        """Who was enrolled, and which pictures were kept, when `compare` last finished."""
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

    def _described(self, visit: VisitRecord) -> _Picture:
        if visit.id not in self._pictures:
            recogniser = self._node.recogniser
            picture = _Picture([None] * len(recogniser.stages), Described(None, None))
            with suppress(UserError, MatcherFailed):  # Such a picture stays in a group of its own.
                if photo := self._history.picture(visit):
                    face = photo.face(recogniser)
                    picture = _Picture(recogniser.probes(face), describe(recogniser, face))
            self._pictures[visit.id] = picture
        return self._pictures[visit.id]

    def compare(self, within_s: float = math.inf) -> None:
        """Turn unknown visits into near misses of people who were enrolled after them."""
        deadline_s = time.monotonic() + within_s
        recogniser, index = self._node.recogniser, self._node.gallery_index.index
        enrolled = hash(frozenset(index.row_of))
        with self._lock:
            if (state := (enrolled, self._store.pictures_stamp())) == self._compared:
                return
            visits = self._unknown()
            self._pictures = {v.id: self._pictures[v.id] for v in visits if v.id in self._pictures}
            for visit in visits:
                if time.monotonic() > deadline_s:
                    return
                picture = self._described(visit)
                if picture.compared_with != enrolled and index.people and recogniser.fusion.can_name:
                    scores = run_chain(recogniser.stages, recogniser.fusion, picture.probes, index).fused
                    if probable(np.sort(scores)[:-3:-1].tolist(), len(index.people)):
                        self._suggest(visit.id, index.people[scores.argmax()].identity.id)
                    picture.compared_with = enrolled
            self._compared = state

    def _suggest(self, visit_id: str, person_id: str) -> None:
        with self._store.database.write():
            visit = self._store.get(visit_id)
            if visit and visit.likely_id != person_id and self._node.gallery.get(person_id):
                self._store.put(replace(visit, likely_id=person_id))

    def groups(self) -> list[list[VisitRecord]]:
        """Unknown visits by person, the most frequent first.

        Near misses are grouped too, so that naming a caller who resembles someone names all his visits.
        """
        with self._lock:
            visits = self._unknown()[:MOST_GROUPED]
            if (ids := [visit.id for visit in visits]) != self._grouped[0]:
                faces = [self._described(visit).described for visit in visits]
                self._grouped = ids, cluster(self._node.recogniser, faces)
            groups = [[visits[number] for number in group] for group in self._grouped[1]]
        return [group for group in groups if any(v.correction or not v.likely_id for v in group)]
