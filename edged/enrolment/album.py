"""Sorts the faces in a heap of photos into one folder for each person, ready to be enrolled."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from edged.api import UNCLEAR, Face, UserError, assess, load_photo
from edged.enrolment.images import numbered
from edged.gallery import Photo
from edged.gallery.photo import CONTEXT
from edged.recognition import Recogniser
from edged.recognition.chain import MatcherFailed
from edged.recognition.clustering import MAX_FACES, Described, cluster, describe

UNNAMED = re.compile(r"(person|single)-\d+")
"""A group's folder until someone names it."""
_STEM_BYTES = 240
"""Leaves room for a number within the longest name that file systems take."""


class Crop(NamedTuple):
    number: int
    jpeg: bytes
    described: Described


def _alone(face: Face, faces: Sequence[Face]) -> Face:
    """In a copy of its surroundings where other faces are painted over, so that enrolment finds only it."""
    window = face.box.scaled(1.5 * CONTEXT).within(face.bgr)
    original = window.cut(face.bgr)
    painted = original.copy()
    for other in faces:
        other.box.scaled(1.2).shifted(-window.x, -window.y).cut(painted)[:] = 128
    own = face.box.scaled(1.2).shifted(-window.x, -window.y)
    own.cut(painted)[:] = own.cut(original)
    return face.placed(painted, -window.x, -window.y)


def crops_of(path: Path, recogniser: Recogniser) -> list[Crop] | UserError:
    """A face that the quality gate refuses is compared with nobody, so it stays alone."""
    try:
        faces = numbered(recogniser.find_faces(load_photo(path)))
        return [
            Crop(
                number,
                Photo.cut(_alone(face, faces), "", "").jpeg,
                Described(None, None) if assess(face).refusal else describe(recogniser, face),
            )
            for number, face in enumerate(faces, 1)
            if assess(face).refusal != UNCLEAR
        ]
    except (UserError, MatcherFailed) as error:
        return UserError(str(error))


class Album:
    """Crops wait in `staging`, not in memory, until their groups are known."""

    def __init__(self, staging: Path) -> None:
        self._staging = staging
        self._names: list[str] = []
        self._taken: set[str] = set()
        self._described: list[Described] = []

    def add(self, photo: Path, crop: Crop) -> None:
        if len(self._names) >= MAX_FACES:
            raise UserError(f"more than the limit of {MAX_FACES:,} faces; sort the album in parts")
        # A name that begins with a dot would be hidden from enrolment. Two folders' photos may share a name.
        stem = photo.stem.lstrip(".")
        while len(stem.encode(errors="replace")) > _STEM_BYTES:
            stem = stem[:-1]
        names = (f"{stem}-{number}.jpg" for number in count(crop.number))
        name = next(name for name in names if name.casefold() not in self._taken)
        (self._staging / name).write_bytes(crop.jpeg)
        self._names.append(name)
        self._taken.add(name.casefold())
        self._described.append(crop.described)

    def sort_into(self, folder: Path, recogniser: Recogniser) -> dict[Path, int]:
        """Returns each group's folder and size, the largest first."""
        groups, sizes = cluster(recogniser, self._described), {}
        for number, group in enumerate(groups, 1):
            own = folder / f"{'person' if len(group) > 1 else 'single'}-{number:0{len(str(len(groups)))}}"
            own.mkdir()
            for name in (self._names[position] for position in group):
                (self._staging / name).rename(own / name)
            sizes[own] = len(group)
        return sizes
