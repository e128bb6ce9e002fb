"""Which looks of a visit may join a person's photos without anyone being asked."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timezone

import cv2
import numpy as np

from edged.api import Face, Floats, assess, load_photo
from edged.gallery import GalleryIndex, Learned, Person, Photo
from edged.gallery.store import LEARNING
from edged.recognition.recogniser import SUPPORT

MAX_LEARNED = 5
LEARNING_RATE = 3e-5
"""The false match rate at which a look must be named to be learned: a wrong name is over with its visit, but
a wrong photo would name that stranger at every later one. At 1e-4 the closest two of Caltech's people,
and of LFW's, would be learned. At 1e-5 most of NUAA's misses would stay."""
BEYOND_DOUBT = 1.5
"""A look that passes by less than this must also be like the photos that were learned before."""
NEAR_COPY = 0.95
"""Two pictures of a face that correlate this well show the same thing."""
RENEW_AFTER_S = 86400.0
"""Someone who has all their photos gets no more than one a day in exchange, which spares the SD card."""
_RECHECKED = "learning_rechecked"
"""The gallery's setting that holds the revision up to which `recheck` has looked."""


def _thumbnail(face: Face) -> Floats:
    """Pixels, not templates: a matcher may hold it against two pictures that they are alike in everything."""
    grey = cv2.cvtColor(face.aligned()[26:110, 18:94], cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (24, 24), interpolation=cv2.INTER_AREA).astype(np.float32)


class Learner:
    def __init__(
        self,
        gallery_index: GalleryIndex,
        rate: float = LEARNING_RATE,
        clock: Callable[[], datetime] = lambda: datetime.now(timezone.utc),
    ) -> None:
        self._gallery_index, self._clock = gallery_index, clock
        self._gallery, self._recogniser = gallery_index.gallery, gallery_index.recogniser
        self._margin = max(1.0, math.log10(self._recogniser.decision.false_match_rate / rate))
        self._seen = 0
        self._checked: set[str] = set()
        """The enrolled photos that `recheck` has seen, so that an edit of someone's details costs nothing."""

    def vouched(self, face: Face, person_id: str, by_pin: bool = False) -> bool:
        """Whether the enrolled photos say clearly that this look, taken alone, is that person's.

        Neither the visit's name nor its other looks count: the track may have passed to another face.
        Learned photos can only speak against it: a look-alike resembles one photo, and seldom them all.
        A PIN stands in for the margin, but not for the name, since it can be lent.
        """
        verdict = self._recogniser.identify(face, self._gallery_index.enrolled)
        if not (verdict.person and verdict.person.id == person_id and verdict.score and verdict.threshold):
            return False
        needed = verdict.threshold + self._margin
        if verdict.score >= needed + BEYOND_DOUBT:
            return True
        if verdict.score < needed and not by_pin:
            return False
        keys = [entry.key for entry in self._gallery.learned(person_id)]
        return not keys or bool(self._scores(face, keys).max() >= needed)

    def _scores(self, face: Face, keys: Sequence[str]) -> Floats:
        """Against each of these photos."""
        load = self._gallery_index.load
        each = self._recogniser.index_of(
            {key: [key] for key in keys}, lambda stage, key: load(stage, [key])[0]
        )
        return self._recogniser.scores(face, each).fused

    def learn(
        self, person_id: str, faces: Sequence[Face], camera: str, visit: str, by_pin: bool = False
    ) -> Learned | None:
        """Store the best of these looks that is vouched for and shows something new."""
        person, own, now = self._gallery.get(person_id), self._gallery.learned(person_id), self._clock()
        if person is None or not person.enabled or person.expired(now):
            return None
        resting = len(own) >= MAX_LEARNED and abs(now.timestamp() - own[-1].time_s) < RENEW_AFTER_S
        if resting or any(entry.visit == visit for entry in own):
            return None
        for face in sorted(faces, key=lambda face: -assess(face).weight):
            if not self.vouched(face, person_id, by_pin) or self._near_copy(face, person):
                continue
            source = hashlib.sha256(f"learned {visit}".encode()).hexdigest()
            photo = Photo.cut(face, source, self._recogniser.detector_fingerprint)
            if len(self._recogniser.find_faces(load_photo(photo.jpeg))) > 1:
                continue  # A bystander's picture would be stored with it.
            if self._gallery.setting(_RECHECKED) is None:
                self._gallery.store_settings(**{_RECHECKED: self._gallery.revision})
            vouchers = self._vouchers(face, person)
            entry = Learned(photo.key, person_id, now.timestamp(), camera, visit, vouchers)
            return entry if vouchers and self._gallery.learn(photo, entry, _making_room(own)) else None
        return None

    def _near_copy(self, face: Face, person: Person) -> bool:
        own, others = _thumbnail(face), map(_thumbnail, self._faces(self._gallery.photo_keys(person)[::-1]))
        return any(
            cv2.matchTemplate(own, other, cv2.TM_CCOEFF_NORMED).item() >= NEAR_COPY for other in others
        )

    def _vouchers(self, face: Face, person: Person) -> tuple[str, ...]:
        """The enrolled photos that this face resembles. There may be none, after a removal a moment ago."""
        scores = self._scores(face, person.photos) if person.photos else ()
        return tuple(key for key, score in zip(person.photos, scores, strict=True) if score >= SUPPORT)

    def recheck(self) -> None:
        """Erase learned photos that no longer get their person's name, now that someone else is enrolled.

        They may show that person, from when they were only a look-alike.
        """
        gallery, revision = self._gallery, self._gallery.revision
        if revision == self._seen or (since := gallery.setting(_RECHECKED)) is None:
            return
        self._gallery_index.refresh(within_s=0)
        if self._gallery_index.behind:
            return
        people = gallery.people()
        edited = [person for person in people if person.revision > since]
        rivals = {
            candidate.identity.id
            for person in edited
            for face in self._faces(key for key in person.photos if key not in self._checked)
            for candidate in self._gallery_index.identify(face).candidates
            if candidate.identity.id != person.id and candidate.score >= SUPPORT
        }
        doubted = [
            entry for entry in gallery.learned() if entry.person_id in rivals and not self._holds(entry)
        ]
        if edited:
            with gallery.transaction():
                gallery.unlearn(doubted, actor=LEARNING)
                gallery.store_settings(**{_RECHECKED: revision if gallery.learned() else None})
        self._seen, self._checked = revision, {key for person in people for key in person.photos}

    def _holds(self, entry: Learned) -> bool:
        enrolled = self._gallery_index.enrolled
        names = (self._recogniser.identify(face, enrolled).person for face in self._faces([entry.key]))
        return all(name and name.id == entry.person_id for name in names)

    def _faces(self, keys: Iterable[str]) -> Iterator[Face]:
        return (photo.face(self._recogniser) for photo in map(self._gallery.photo, keys) if photo)


def _making_room(own: Sequence[Learned]) -> list[Learned]:
    """The oldest photo of the camera that has most, so that a busy camera does not push out the others'."""
    counts = Counter(entry.camera for entry in own)
    return sorted(own, key=lambda entry: -counts[entry.camera])[: max(0, len(own) + 1 - MAX_LEARNED)]
