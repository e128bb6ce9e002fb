"""Enrolment, as the commands and the web console share it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from edged.api import Candidate, Face, Template, UserError, assess
from edged.enrolment.consistency import belonging, plausible_pairs
from edged.enrolment.images import InputImage, Place, Refusal, Refused
from edged.gallery import GalleryIndex, Person, Photo
from edged.gallery.consent import agrees
from edged.gallery.person import MAX_PHOTOS
from edged.gallery.templates import CachedTemplate
from edged.parallel import parallel_map
from edged.recognition import Index, Subject
from edged.recognition.chain import MatcherFailed
from edged.text import same_name, similar_names

BATCH = 48
"""People enrolled between two refreshes of the whole index. Within a batch a small index keeps up."""


@dataclass(frozen=True, slots=True)
class EnrolmentRequest:
    name: str
    """Or, for someone already enrolled, their external id."""
    images: Sequence[InputImage] = ()
    external_id: str | None = None
    person_id: str | None = None
    """Someone already enrolled; the name and external id are then not looked up."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Keys of `Details` to set."""
    choose_again: bool = False
    """Refuse a group photo that they already have a face from, so that another face can take its place."""
    name_in_doubt: bool = False
    """Even a new name that is like the old one needs a photo which shows that it is them."""


class Outcome(NamedTuple):
    label: str
    status: Literal["added", "unchanged", "refused", "failed"]
    reason: str | None = None
    """Why it was not added, or what is poor about a photo that was."""
    refusal: Refusal | None = None
    other_id: str | None = None
    """Whom it shows, if it was refused as someone else's."""
    faces: tuple[Place, ...] = ()
    """If it was refused for several faces: where face 1, face 2 and so on are."""
    picked: int | None = None
    """The face's number, if it was picked out of several by its likeness to their other photos."""


class Enrolment(NamedTuple):
    person: Person | None
    created: bool
    outcomes: list[Outcome]
    error: str | None = None
    """Why nothing could be done for this request."""
    before: Person | None = None
    """Their record as it was."""

    @property
    def ok(self) -> bool:
        return self.error is None and all(
            outcome.status in ("added", "unchanged") for outcome in self.outcomes
        )


class _Ready(NamedTuple):
    photo: Photo
    face: Face
    templates: list[CachedTemplate]
    candidates: tuple[Candidate, ...]
    """Among those enrolled before this batch."""
    replaces: tuple[str, ...] = ()
    """The keys of other faces that were cut from the same picture for this person."""
    picked: int | None = None


class Enroller:
    def __init__(self, gallery_index: GalleryIndex, actor: str | None = None) -> None:
        self._gallery_index, self._actor = gallery_index, actor

    def enrol(self, request: EnrolmentRequest, force: bool = False, face: int | None = None) -> Enrolment:
        """`face` is the number of one of several; `force` overrides every refusal."""
        return next(self.enrol_all([request], force, face))

    def enrol_all(
        self, requests: Iterable[EnrolmentRequest], force: bool = False, face: int | None = None
    ) -> Iterator[Enrolment]:
        """In order, each in a transaction of its own. Only a fault of the gallery itself raises."""
        self._gallery_index.gallery.check_editable()
        remaining = iter(requests)
        while batch := list(islice(remaining, BATCH)):
            enrolments = _Batch(self._gallery_index, self._actor, force, face).enrol(batch)
            yield from map(self._with_group_photos, batch, enrolments)

    def _with_group_photos(self, request: EnrolmentRequest, done: Enrolment) -> Enrolment:
        """The photos that were just added may show which face is theirs in the others."""
        crowded = [n for n, outcome in enumerate(done.outcomes) if outcome.refusal == "several faces"]
        if not (done.person and crowded and any(outcome.status == "added" for outcome in done.outcomes)):
            return done
        again = EnrolmentRequest(request.name, [request.images[n] for n in crowded], person_id=done.person.id)
        (more,) = _Batch(self._gallery_index, self._actor, force=False, face=None).enrol([again])
        retried = dict(zip(crowded, more.outcomes, strict=False))
        outcomes = [retried.get(n, outcome) for n, outcome in enumerate(done.outcomes)]
        return done._replace(person=more.person or done.person, outcomes=outcomes)


class _Batch:
    def __init__(self, gallery_index: GalleryIndex, actor: str | None, force: bool, face: int | None) -> None:
        self._gallery_index, self._gallery, self._recogniser = (
            gallery_index,
            gallery_index.gallery,
            gallery_index.recogniser,
        )
        self._actor, self._force, self._face = actor, force, face
        self._checks_identity = not force and self._recogniser.fusion.can_name
        self._earlier: Index | None = None
        self._newcomers: dict[str, Subject] = {}
        self._made: dict[tuple[str, str], Template | None] = {}
        self._load = gallery_index.loader_with(
            self._made
        )  # The cores wait while this batch's index is kept up.
        self._recent = self._recogniser.index((), self._load)

    def enrol(self, requests: Sequence[EnrolmentRequest]) -> Iterator[Enrolment]:
        jobs = ((request, image) for request in requests for image in request.images)
        prepared = parallel_map(lambda job: self._prepare(*job), jobs)
        for request in requests:
            yield self._admit(request, list(islice(prepared, len(request.images))))

    def _meant(self, request: EnrolmentRequest) -> Person | None:
        if request.person_id is not None:
            if (person := self._gallery.get(request.person_id)) is None:
                raise UserError("this person has been removed")
            return person
        person = self._gallery.lookup(request.name, request.external_id)
        if person is not None and request.external_id and not same_name(person.name, request.name):
            raise UserError(f"the external id {person.external_id} already belongs to {person.name}")
        return person

    def _cut_from(self, source: str, person: Person | None) -> list[Photo]:
        if person is None or person.id not in self._gallery.owners_of(source):
            return []
        return [
            photo for photo in map(self._gallery.photo, person.photos) if photo and photo.source == source
        ]

    def _prepare(self, request: EnrolmentRequest, image: InputImage) -> _Ready | Outcome:
        """The slow part, which runs on all cores."""
        picked = None

        def pick(faces: list[Face]) -> int | None:
            nonlocal picked
            picked = self._their_face(person, faces) if person and not earlier else None
            return picked

        try:
            source, person = image.content_hash(), self._meant(request)
            note = request.details.get("consent") or (person and person.consent)
            if note and agrees(note) is False:
                raise UserError(f"not enrolled, since their consent note says '{note}'")
            earlier = self._cut_from(source, person)
            repeated = bool(earlier) and self._face is None
            if repeated and not request.choose_again:
                return Outcome(image.label, "unchanged")
            photo = image.crop(source, self._recogniser, self._force, self._face, pick)
            if repeated or any((photo.jpeg, photo.box) == (other.jpeg, other.box) for other in earlier):
                return Outcome(image.label, "unchanged")
        except Refused as refused:
            if repeated and not refused.faces:  # It was enrolled by override.
                return Outcome(image.label, "unchanged")
            compared = refused.faces and not earlier and person and self._can_pick(person)
            reason = (
                f"{refused}, and none stands out as like their other photos" if compared else str(refused)
            )
            return Outcome(image.label, "refused", reason, refused.refusal, faces=refused.faces)
        except UserError as error:
            return Outcome(image.label, "failed", str(error))
        face = photo.face(self._recogniser)  # From the stored crop, so that a rebuild gives the same.
        templates = self._gallery_index.templates_of(photo.key, face, self._recogniser.stages)
        ready = _Ready(photo, face, templates, (), tuple(other.key for other in earlier), picked)
        if not self._checks_identity:
            return ready
        return ready._replace(candidates=self._recogniser.identify(face, self._enrolled()).candidates)

    def _enrolled(self) -> Index:
        if self._earlier is None:
            self._gallery_index.refresh()
            self._earlier = self._gallery_index.enrolled
        return self._earlier

    def _can_pick(self, person: Person) -> bool:
        return bool(person.photos) and self._recogniser.fusion.can_name

    def _their_face(self, person: Person, faces: Sequence[Face]) -> int | None:
        """The number of the one face that is like this person, and like nobody else.

        The owner says that they are in the photo, so only its other faces have a chance to be taken for them.
        """
        if not self._can_pick(person):
            return None
        needed = math.log10(len(faces) / self._recogniser.decision.false_match_rate)
        verdicts = (self._recogniser.identify(face, self._enrolled()) for face in faces)
        theirs = [
            number
            for number, verdict in enumerate(verdicts, 1)
            if verdict.candidates and not (verdict.refusal or verdict.veto)
            if verdict.candidates[0].identity.id == person.id and verdict.candidates[0].score >= needed
        ]
        return theirs[0] if len(theirs) == 1 else None

    def _admit(self, request: EnrolmentRequest, prepared: list[_Ready | Outcome]) -> Enrolment:
        try:
            old = self._meant(request)
        except UserError as error:
            return Enrolment(None, False, [], str(error))
        details = dict(request.details)
        if old is None:
            details = {"name": request.name, "external_id": request.external_id, **details}
        try:
            self._gallery.check_details(old, details)
        except UserError as error:
            if self._changed_since(request, old):
                return self._admit(request, prepared)
            return Enrolment(None, False, [], str(error))
        outcomes, accepted = self._sift(old, request.images, prepared)
        photos = [ready.photo for ready in accepted]
        if old and (doubt := self._reused_id(old, request, outcomes, accepted)):
            return Enrolment(old, False, [], f"this is the id of {old.label}, but {doubt}")
        with self._gallery.transaction():
            if self._changed_since(request, old):
                person = None
            elif old is not None:
                for key in (key for ready in accepted for key in ready.replaces):
                    self._gallery.remove_photo(old.id, key, actor=self._actor)
                person = self._gallery.update(old.id, photos, actor=self._actor, **details)
            elif photos or not request.images:
                person = self._gallery.add(photos, actor=self._actor, **details)
            else:
                return Enrolment(None, False, outcomes)
        if person is None:
            return self._admit(request, prepared)
        entries = [entry for ready in accepted for entry in ready.templates]
        self._gallery_index.keep(entries)
        self._made |= {entry[:2]: entry[2] for entry in entries}
        if photos and self._checks_identity:
            self._newcomers[person.id] = Subject(person.identity, person.photos)
        return Enrolment(person, old is None, outcomes, before=old)

    def _changed_since(self, request: EnrolmentRequest, old: Person | None) -> bool:
        """The photos are sifted without the write lock, so another command may have got to this person."""
        try:
            return self._meant(request) != old
        except UserError:
            return True

    def _reused_id(
        self, old: Person, request: EnrolmentRequest, outcomes: list[Outcome], accepted: list[_Ready]
    ) -> str | None:
        """Why the id may have passed to someone else, whose groups the old face must not get."""
        if same_name(old.name, name := request.details.get("name", old.name)):
            return None
        if any(outcome.refusal in ("someone else", "different person") for outcome in outcomes):
            return "the photo is not theirs"
        similar = similar_names(old.name, name)
        if (similar and not request.name_in_doubt) or not (old.photos or old.pin_hash):
            return None
        shown = (self._best(ready.candidates) for ready in accepted)
        if old.id in shown or any(outcome.status == "unchanged" for outcome in outcomes):
            return None
        if similar:
            return (
                "the name differs and no photo shows that it is them; "
                "if it is, add --yes, and if not, use `edged people remove` or another id"
            )
        return (
            "the name is quite another and no photo shows that it is them; "
            "if it is, use `edged people rename`, and if not, `edged people remove` or another id"
        )

    def _sift(
        self, person: Person | None, images: Sequence[InputImage], prepared: list[_Ready | Outcome]
    ) -> tuple[list[Outcome], list[_Ready]]:
        replaced = {key for ready in prepared if isinstance(ready, _Ready) for key in ready.replaces}
        known = [key for key in (person.photos if person else ()) if key not in replaced]
        outcomes: list[Outcome] = []
        accepted: dict[int, _Ready] = {}
        for number, (image, ready) in enumerate(zip(images, prepared, strict=True)):
            if isinstance(ready, Outcome):
                outcomes.append(ready)
            elif any(ready.photo.source == other.photo.source for other in accepted.values()) or (
                not ready.replaces and self._cut_from(ready.photo.source, person)
            ):
                outcomes.append(Outcome(image.label, "unchanged"))
            elif len(known) + len(accepted) >= MAX_PHOTOS:
                outcomes.append(
                    Outcome(image.label, "failed", f"over the limit of {MAX_PHOTOS} photos a person")
                )
            elif other := self._someone_else(person, ready):
                reason = f"it shows someone who is already enrolled as {other.label}"
                outcomes.append(Outcome(image.label, "refused", reason, "someone else", other.id))
            else:
                accepted[number] = ready
                outcomes.append(Outcome(image.label, "added", assess(ready.face).defect, picked=ready.picked))
        for number in self._outsiders(known, accepted):
            del accepted[number]
            reason = "it clearly shows a different person than their other photos"
            outcomes[number] = Outcome(images[number].label, "refused", reason, "different person")
        return outcomes, list(accepted.values())

    def _someone_else(self, person: Person | None, ready: _Ready) -> Person | None:
        if self._force:
            return None
        if not (self._face or ready.picked) and (owners := self._gallery.owners_of(ready.photo.source)):
            return self._gallery.get(owners[0])
        if self._earlier is None:
            return None
        self._recent = self._recogniser.index(list(self._newcomers.values()), self._load, self._recent)
        candidates = ready.candidates + self._recogniser.identify(ready.face, self._recent).candidates
        best = self._best(candidates)
        return None if best is None or (person and best == person.id) else self._gallery.get(best)

    def _best(self, candidates: Sequence[Candidate]) -> str | None:
        """The id of whoever a camera would name."""
        if self._earlier is None or not candidates:
            return None
        best = max(candidates, key=lambda candidate: candidate.score)
        people = len(self._earlier.people) + len(self._newcomers)
        needed = self._recogniser.threshold(np.array([candidate.score for candidate in candidates]), people)
        return best.identity.id if needed is not None and best.score >= needed else None

    def _outsiders(self, known: Sequence[str], accepted: Mapping[int, _Ready]) -> list[int]:
        if not self._checks_identity or not accepted or len(known) + len(accepted) < 2:
            return []
        faces, templates = zip(*((ready.face, ready.templates) for ready in accepted.values()), strict=True)
        try:
            belongs = belonging(plausible_pairs(self._gallery_index, known, faces, templates))
        except MatcherFailed:
            return []
        return [number for number, fits in zip(accepted, belongs, strict=True) if not fits]
