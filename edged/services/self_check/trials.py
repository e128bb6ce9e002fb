"""Tries enrolled people as strangers, and keeps the results: numbers, with no picture, template or name."""

import hashlib
import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from edged.api import Identity, UserError, assess, replacing
from edged.gallery import GalleryIndex
from edged.health import LookAlikes, StrangerRate
from edged.recognition import Index, Recogniser, Subject
from edged.recognition.chain import Probes, run_chain
from edged.services.self_check.estimate import Estimate, Trial

log = logging.getLogger(__name__)

FILE = "self-check.json"
VISITS_EACH = 8
"""A person's newest. The older ones go, so that the estimate follows a site that changes."""
LISTED_PAIRS = 20


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def trial(recogniser: Recogniser, probes: Probes, index: Index, person_id: str) -> Trial | None:
    """Whom a single picture would be taken for if its person were not enrolled; None if it cannot be told."""
    if person_id not in index.row_of or len(index.people) < 2:
        return None
    scores = run_chain(recogniser.stages, recogniser.fusion, probes, index).fused.copy()
    scores[index.row_of[person_id]] = -np.inf
    best, needed = int(scores.argmax()), recogniser.threshold(scores, len(index.people) - 1)
    if needed is None or not np.isfinite(scores[best]):
        return None
    margin = float(scores[best]) - (needed - recogniser.tightening)
    if margin < 0 or scores[best] - np.partition(scores, -2)[-2] < recogniser.decision.margin:
        return Trial("")
    return Trial(digest(index.people[best].identity.id), round(margin, 2))


class _Person(BaseModel):
    gallery: str = ""
    """A digest of the gallery against which their photo was tried."""
    photo: Trial | None = None
    visits: list[Trial] = Field(default_factory=list)


class _Stored(BaseModel):
    chain: str
    """A digest of all that a margin depends on."""
    people: dict[str, _Person] = Field(default_factory=dict)
    """By a digest of the id, so that a removal while the daemon is stopped leaves nothing to go by."""


class Trials:
    """For one thread."""

    def __init__(self, gallery_index: GalleryIndex, data_dir: Path) -> None:
        self._gallery_index, self._path = gallery_index, data_dir / FILE
        self._recogniser = gallery_index.recogniser
        self._followed: Index | None = None
        self._subjects: dict[str, Subject] = {}
        self._gallery = ""
        self._due: list[str] = []

    @cached_property
    def _stored(self) -> _Stored:
        recogniser = self._recogniser
        stages = [stage.fingerprint for stage in recogniser.stages]
        chain = digest(repr((stages, recogniser.fusion.curves, recogniser.decision)))
        try:
            if (stored := _Stored.model_validate_json(self._path.read_bytes())).chain == chain:
                return stored
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            log.warning("%s cannot be read, so the self-check starts afresh.", self._path)
        return _Stored(chain=chain)

    def save(self) -> None:
        with replacing(self._path) as file:
            file.write(self._stored.model_dump_json(exclude_defaults=True).encode())

    def follow_gallery(self) -> bool:
        """Forget whoever has gone, and queue the photos that need a trial. Says whether anything changed."""
        index = self._gallery_index.enrolled
        if index is self._followed:
            return False
        self._followed, people = index, self._stored.people
        self._subjects = {digest(person.identity.id): person for person in index.people}
        self._gallery = digest(repr(sorted(photo for person in index.people for photo in person.photos)))
        for key in people.keys() - self._subjects.keys():
            del people[key]
        known = {"", *self._subjects}
        for own in people.values():
            own.visits = [visit for visit in own.visits if visit.other in known]
            if own.photo and own.photo.other not in known:
                own.photo = None
        # Taken from the end: the newcomers, and then whoever was tried longest ago.
        self._due = [key for key in reversed(people) if people[key].gallery != self._gallery]
        self._due += [key for key in self._subjects if key not in people]
        return True

    @property
    def complete(self) -> bool:
        """Whether everyone's photo has had its turn at some time."""
        return all(key in self._stored.people and self._stored.people[key].gallery for key in self._due)

    def try_photos(self) -> Iterator[None]:
        """One person at each step, so that the caller can stop at any."""
        while self._due:
            key = self._due.pop()
            own = self._stored.people[key] = self._stored.people.pop(key, _Person())
            own.gallery, own.photo = self._gallery, self._try_photo(self._subjects[key])
            yield

    def _try_photo(self, person: Subject) -> Trial | None:
        try:
            photo = self._gallery_index.gallery.photo(person.photos[0])
            face = photo.face(self._recogniser) if photo else None
        except UserError:  # The index reports a damaged photo.
            return None
        if face is None or assess(face).refusal:
            return None
        probes = self._recogniser.probes(face)
        return trial(self._recogniser, probes, self._gallery_index.index, person.identity.id)

    def try_visit(self, person: Identity, probes: Probes) -> None:
        if result := trial(self._recogniser, probes, self._gallery_index.index, person.id):
            own = self._stored.people.setdefault(digest(person.id), _Person())
            own.visits = [*own.visits, result][-VISITS_EACH:]

    def estimate(self) -> Estimate:
        people = self._stored.people.items()
        return Estimate({key: [*own.visits, *filter(None, [own.photo])] for key, own in people})

    def summary(self, estimate: Estimate) -> StrangerRate:
        tightening = self._recogniser.tightening
        rate, low, high = (
            float(f"{x:.2g}") for x in (estimate.rate(tightening), *estimate.interval(tightening))
        )
        closest = sorted(estimate.look_alikes, key=lambda pair: -estimate.look_alikes[pair])
        pairs = [
            LookAlikes(sorted(self._subjects[key].identity.name for key in pair), pair in estimate.doubles)
            for pair in closest[:LISTED_PAIRS]
            if pair <= self._subjects.keys()
        ]
        return StrangerRate(
            promised=self._recogniser.decision.false_match_rate,
            rate=rate if estimate.people else None,
            low=low,
            high=high,
            people=estimate.people,
            visits=sum(len(own.visits) for own in self._stored.people.values()),
            tightening=tightening,
            look_alike_pairs=len(closest),
            look_alikes=pairs,
        )
