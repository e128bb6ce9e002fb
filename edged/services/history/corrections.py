"""A manager says who some visits really were. Each visit keeps what is needed to undo that."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from edged.api import UserError
from edged.clock import utc_now
from edged.enrolment.enroller import Enroller, EnrolmentRequest
from edged.enrolment.images import InputImage
from edged.gallery import Person, Photo
from edged.history import VisitRecord
from edged.history.record import Answer, milliseconds
from edged.recognition.chain import MatcherFailed
from edged.recognition.recogniser import SUPPORT
from edged.services.context import NodeContext
from edged.services.history.service import History

MOST_PHOTOS = 3
"""Of one correction. Further photos from the same camera say little that is new."""
NOT_LIVE = "at the door this looked like a photo or a screen"


class Doubt(UserError):
    """A picture was refused for a reason that the manager can overrule."""

    def __init__(self, reason: str, refusal: str | None) -> None:
        super().__init__(reason)
        self.refusal = refusal


class Overtaken(UserError):
    """A visit's correction is not the one that the manager saw."""


Seen = Mapping[str, int | None]
"""By visit: the correction that it had when the manager looked at it."""


class Naming(NamedTuple):
    """Someone enrolled, or else the name and consent of someone new."""

    person: Person | None = None
    name: str = ""
    consent: str | None = None
    force: bool = False
    accept_not_live: bool = False


def _uncorrected(visit: VisitRecord) -> VisitRecord:
    return replace(visit, correction=None, answer=None, corrected_id=None, created=False, photo_key=None)


def _unedited(person: Person) -> bool:
    bare = Person(person.id, person.name, consent=person.consent)
    return not person.photos and person.details() == bare.details()


class Corrections:
    """A visit has one correction at most: a new one first undoes the old."""

    def __init__(self, node: NodeContext, history: History) -> None:
        self._node, self._gallery, self._history, self._store = node, node.gallery, history, history.store
        self._lock = threading.Lock()

    def name(self, visit_ids: Sequence[str], naming: Naming, actor: str, seen: Seen) -> list[VisitRecord]:
        """Their best pictures, where any are kept, join the person's photos. Returns the visits."""
        with self._lock:
            visits = self._read(visit_ids, seen)
            self._check(naming)
            pictures = self._best_pictures(visits, naming)
            # First, or a picture would be refused as the earlier person's, where it is wrong anyway.
            person_id = naming.person and naming.person.id
            self._undo([v for v in visits if v.correction and v.corrected_id != person_id], actor)
            person, keys = self._enrol(pictures, naming, actor)
            try:
                created = not naming.person or any(v.created for v in self._store.corrected_to(person.id))
                return self._record(visits, "person", actor, person.id, created, keys)
            except UserError:  # Nothing may stay enrolled that could not be undone.
                for key in keys.values():
                    self._gallery.remove_photo(person.id, key, actor=actor)
                if not naming.person:
                    self._gallery.remove(person.id, actor=actor, mistake=True)
                raise

    def reject(self, visit_ids: Sequence[str], answer: Answer, actor: str, seen: Seen) -> list[VisitRecord]:
        """Say that they were strangers, or only that they were not the likely person."""
        with self._lock:
            visits = self._read(visit_ids, seen)
            self._undo([visit for visit in visits if visit.correction], actor)
            corrected = self._record(visits, answer, actor, None, False, {})
        self._history.sweep()
        return corrected

    def undo(self, correction: int, actor: str) -> list[VisitRecord]:
        """The visits are again as the node decided them. Returns them as they were corrected."""
        with self._lock:
            self._undo(visits := self._store.corrected(correction), actor)
            return visits

    def causes(self, visit: VisitRecord) -> list[VisitRecord]:
        """For a visit with a wrong name: earlier visits whose correction may have given it that name."""
        earlier = self._store.corrected_to(visit.named_id) if visit.named_id else []
        photos = [(each, self._gallery.photo(each.photo_key)) for each in earlier if each.photo_key]
        picture = self._history.picture(visit)
        return [
            each for each, photo in photos if photo and each.id != visit.id and self._like(picture, photo)
        ]

    def _like(self, picture: Photo | None, photo: Photo) -> bool:
        """True if that cannot be told."""
        recogniser = self._node.recogniser
        with suppress(UserError, MatcherFailed):
            if picture:
                score = recogniser.likeness(picture.face(recogniser), photo.face(recogniser))
                return score is None or score >= SUPPORT
        return True

    def _read(self, visit_ids: Sequence[str], seen: Seen) -> list[VisitRecord]:
        self._history.flush()
        visits = list(filter(None, map(self._store.get, dict.fromkeys(visit_ids))))
        if len(visits) < len(set(visit_ids)):
            raise UserError("One of these visits is no longer kept. Load the page again.")
        for visit in visits:
            if visit.correction not in (None, seen.get(visit.id, visit.correction)):
                person = self._gallery.get(visit.corrected_id or "")
                did = f"named this visitor {person.name}" if person else "corrected this visit"
                raise Overtaken(f"Someone has meanwhile {did}, so nothing was changed.")
        return visits

    def _check(self, naming: Naming) -> None:
        if naming.person:
            if naming.person.withdrawn:
                raise UserError(f"{naming.person.name} has withdrawn consent, so no visit gets their name.")
            return
        self._gallery.check_editable()
        if self._gallery.lookup(naming.name):
            raise UserError("Someone of that name is enrolled already. Choose them, or give another name.")
        if Person("", "").changed({"name": naming.name, "consent": naming.consent}).withdrawn:
            raise UserError("This note says that they do not agree, so they are not enrolled.")

    def _best_pictures(self, visits: list[VisitRecord], naming: Naming) -> dict[str, Photo]:
        """By visit. A fleet's follower enrols nothing."""
        usable = [] if self._gallery.authority else list(filter(self._history.has_picture, visits))
        live = [visit for visit in usable if not visit.details.get("failed_liveness")]
        if usable and not live and not (naming.force or naming.accept_not_live):
            raise Doubt(NOT_LIVE, "not live")
        best = sorted(live or usable, key=lambda visit: -visit.details.get("weight", 0))[:MOST_PHOTOS]
        pictures = {visit.id: photo for visit in best if (photo := self._history.picture(visit))}
        if not pictures and not naming.person:
            raise UserError("No picture of this visitor is kept, so they cannot be enrolled from it.")
        return pictures

    def _enrol(self, pictures: dict[str, Photo], naming: Naming, actor: str) -> tuple[Person, dict[str, str]]:
        """The person, and the keys of their new photos by visit."""
        if naming.person and not pictures:
            return naming.person, {}
        images = [InputImage(key, photo.face(self._node.recogniser)) for key, photo in pictures.items()]
        if naming.person:
            request = EnrolmentRequest(naming.person.name, images, person_id=naming.person.id)
        else:
            request = EnrolmentRequest(naming.name, images, details={"consent": naming.consent})
        result = Enroller(self._node.gallery_index, actor).enrol(request, force=naming.force)
        used = any(outcome.status in ("added", "unchanged") for outcome in result.outcomes)
        refused = next((outcome for outcome in result.outcomes if outcome.refusal), None)
        if refused and not used:
            raise Doubt(refused.reason or "", refused.refusal)
        if result.person is None or result.error:
            raise UserError(result.error or result.outcomes[0].reason or "the picture cannot be used")
        added = set(result.person.photos) - set(result.before.photos if result.before else ())
        visit_of = {image.content_hash(): image.label for image in images}
        photos = filter(None, map(self._gallery.photo, added))
        return result.person, {visit_of[p.source]: p.key for p in photos if p.source in visit_of}

    def _record(
        self,
        visits: list[VisitRecord],
        answer: Answer,
        actor: str,
        person_id: str | None,
        created: bool,
        keys: dict[str, str],
    ) -> list[VisitRecord]:
        for visit in visits:
            if visit.named_id not in (None, person_id):
                self._gallery.unlearn_visit(visit.id, actor=actor)
        with self._store.database.write():
            if person_id and not self._gallery.get(person_id):
                raise UserError("this person has been removed")
            number = max([milliseconds(utc_now()), *(last.id + 1 for last in self._store.corrections(1))])
            corrected = [
                replace(
                    visit,
                    correction=number,
                    answer=answer,
                    corrected_id=person_id,
                    created=created,
                    photo_key=keys.get(visit.id, visit.photo_key),
                )
                for visit in self._as_stored(visits)
            ]
            self._store.put(*corrected)
        self._node.gallery_index.refresh(within_s=0)
        return corrected

    def _as_stored(self, visits: list[VisitRecord]) -> list[VisitRecord]:
        """Inside a transaction. A visit may have ended, or been erased, since it was read."""
        return [stored for visit in visits if (stored := self._store.get(visit.id))]

    def _undo(self, visits: list[VisitRecord], actor: str) -> None:
        """The photos go first, so that after a kill the correction is still there to be undone again."""
        for visit in visits:
            person = self._gallery.get(visit.corrected_id or "")
            if person and visit.photo_key and visit.photo_key in person.photos:
                self._gallery.remove_photo(person.id, visit.photo_key, actor=actor)
        with self._store.database.write():
            self._store.put(*map(_uncorrected, self._as_stored(visits)))
        for person_id in {visit.corrected_id for visit in visits if visit.created}:
            person = self._gallery.get(person_id or "")
            if person and _unedited(person) and not self._store.corrected_to(person.id):
                self._store.unname(person.id)
                self._gallery.remove(person.id, actor=actor, mistake=True)
        self._node.gallery_index.refresh(within_s=0)  # The visitor may still be standing at the door.
