"""Labelled photos, and the faces in them that `edged train` hands to a matcher."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import TypeVar

from edged.api import Box, Face, UserError, assess, centred, load_photo, warp
from edged.config import Config
from edged.enrolment.images import entries, photos_in
from edged.evaluation.conditions import CONDITIONS
from edged.parallel import parallel_map, per_thread

T = TypeVar("T")
PHOTOS, DEGRADED_PHOTOS = 400, 100
"""How many of a camera's photos `edged calibrate` compares."""
FACE_PX = 200
SIDE_PX = 400


@dataclass(frozen=True, slots=True)
class Sample:
    person: str
    path: Path
    condition: str | None = None
    """One of `conditions.CONDITIONS`, for a degraded copy."""

    @property
    def key(self) -> str:
        """Changes when the file does."""
        stat = self.path.stat()
        return f"{self.path.absolute()}|{stat.st_size}|{stat.st_mtime_ns}|{self.condition}"


def read_people(folder: Path) -> list[Sample]:
    """FOLDER/<person>/<photos>, in sorted order."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    samples = [Sample(own.name, path) for own in entries(folder) if own.is_dir() for path in photos_in(own)]
    if not samples:
        raise UserError(
            f"{folder} holds no photos. It needs a folder for each person: {folder}/<name>/<photos>."
        )
    return samples


def readable(samples: list[Sample]) -> tuple[list[Sample], list[str]]:
    """The samples that are pictures, and what is wrong with each of the others."""

    def fault(sample: Sample) -> str | None:
        try:
            load_photo(sample.path)
        except UserError as error:
            return f"{sample.path}: {error}"
        return None

    faults = list(parallel_map(fault, samples))
    return [s for s, fault in zip(samples, faults, strict=True) if not fault], list(filter(None, faults))


def under(condition: str | None, samples: Iterable[Sample]) -> list[Sample]:
    return [replace(sample, condition=condition) for sample in samples]


def by_person(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    people = defaultdict(list)
    for sample in samples:
        people[sample.person].append(sample)
    return dict(people)


def spread(samples: list[T], count: int) -> list[T]:
    """At most `count` of them, evenly spaced."""
    count = min(count, len(samples))
    return [samples[number * len(samples) // count] for number in range(count)]


def balanced(samples: Iterable[Sample], most: int) -> list[Sample]:
    """At most `most` photos, shared evenly among as many people as can have two."""
    everyone = list(by_person(samples).values())
    totals = accumulate(min(2, len(photos)) for photos in everyone)
    people = [photos for photos, total in zip(everyone, totals, strict=True) if total <= most]
    each = -(-most // max(1, len(people)))
    rounds = zip_longest(*(spread(photos, each) for photos in people))
    return [sample for photos in rounds for sample in photos if sample][:most]


class FaceCutter:
    """Builds only the detector: the matcher may need the very file that is about to be made."""

    def __init__(self, config: Config) -> None:
        self._detector = per_thread(lambda: config.detector.build(config.context()))

    def __call__(self, sample: Sample) -> Face | str:
        """The largest face, in a picture small enough to keep thousands of; or why there is none."""
        detector = self._detector()
        try:
            faces = detector.survey(load_photo(sample.path))
        except UserError as error:
            return str(error)
        if not faces:
            return "no face found"
        face = detector.refine(max(faces, key=lambda face: face.box.area))
        if refusal := assess(face).refusal:
            return f"the face is {refusal}"
        scale = FACE_PX / face.box.side
        matrix = centred(face.box.centre, scale, SIDE_PX)
        bgr = warp(face.bgr, matrix, (SIDE_PX, SIDE_PX))
        box = Box.around(SIDE_PX / 2, SIDE_PX / 2, face.box.width * scale, face.box.height * scale)
        return Face(bgr, box, face.points() * scale + matrix[:, 2], face.confidence)


def sets_of(samples: Sequence[Sample]) -> list[list[Sample]]:
    """One camera's photos, and degraded copies of some."""
    some = balanced(samples, DEGRADED_PHOTOS)
    return [balanced(samples, PHOTOS), *(under(condition, some) for condition in CONDITIONS)]
