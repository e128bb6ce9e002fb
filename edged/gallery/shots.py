"""From a picture that someone offers to the face in it that they mean."""

import hashlib
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from edged.api import MAX_PHOTO_BYTES, Box, Face, Pixels, UserError, load_photo
from edged.gallery.photo import MAX_FACE_PX, Photo
from edged.recognition import UNCLEAR, Recogniser, assess

SIMILAR_SIZE = 0.6
"""A second face whose side is less than this share of the largest's is a bystander's."""
GLANCE_PX = 720

Refusal = Literal["no face", "several faces", "someone else", "different person"]
Place = tuple[float, float, float, float]
"""A face's x, y, width and height, as shares of the picture's width and height."""


class Refused(UserError):
    """A photo that can be enrolled only by override."""

    def __init__(self, refusal: Refusal, reason: str, faces: tuple[Place, ...] = ()) -> None:
        super().__init__(reason)
        self.refusal: Refusal = refusal
        self.faces = faces


class Shot(NamedTuple):
    label: str
    """What to call it in a report."""
    picture: Path | bytes | Pixels | Face

    def content_hash(self) -> str:
        picture = self.picture.bgr if isinstance(self.picture, Face) else self.picture
        if isinstance(picture, Path):
            try:
                with picture.open("rb") as file:
                    picture = file.read(min(picture.stat().st_size, MAX_PHOTO_BYTES))
            except OSError as error:
                raise UserError(error.strerror) from error
        return hashlib.sha256(
            picture if isinstance(picture, bytes) else np.ascontiguousarray(picture).data
        ).hexdigest()

    def crop(self, source: str, recogniser: Recogniser, force: bool, number: int | None) -> Photo:
        """`number` picks a face, counting from the left."""
        if isinstance(self.picture, Face):
            return Photo.cut(self.picture, source, recogniser.detector_fingerprint)
        if isinstance(self.picture, Path | bytes):
            bgr, faces = _searched(self.picture, recogniser, glance=number is None)
        else:
            bgr, faces = self.picture, recogniser.find_faces(self.picture)
        if not force and (not faces or assess(faces[0]).refusal == UNCLEAR):
            raise Refused("no face", "no face was found")
        if not faces:
            side = min(bgr.shape[:2])
            return Photo.cut(
                Face(bgr, Box.around(bgr.shape[1] / 2, bgr.shape[0] / 2, side, side)), source, ""
            )
        return Photo.cut(_chosen(faces, force, number), source, recogniser.detector_fingerprint)


def rivals(faces: list[Face]) -> list[Face]:
    """The faces, of a list that starts with the largest, that could be the photo's subject."""
    return [face for face in faces if face.box.side >= SIMILAR_SIZE * faces[0].box.side]


def _searched(picture: Path | bytes, recogniser: Recogniser, glance: bool) -> tuple[Pixels, list[Face]]:
    """A phone's portrait has far more pixels than a crop keeps, so a small copy is tried first."""
    if not glance:
        bgr = load_photo(picture)
        return bgr, recogniser.find_faces(bgr)
    small = load_photo(picture, min_side_px=GLANCE_PX)
    if (step := min(small.shape[:2]) // GLANCE_PX) > 1:
        small = cv2.resize(small, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    faces = recogniser.find_faces(small)
    portrait = len(rivals(faces)) == 1 and faces[0].box.side >= MAX_FACE_PX and not assess(faces[0]).refusal
    if portrait or min(small.shape[:2]) < GLANCE_PX or (bgr := load_photo(picture)).shape == small.shape:
        return small, faces
    return bgr, recogniser.find_faces(bgr)


def _from_the_left(faces: list[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: face.box.centre)


def _place(face: Face) -> Place:
    (height, width), (x, y, w, h) = face.bgr.shape[:2], face.box
    return x / width, y / height, w / width, h / height


def _chosen(faces: list[Face], force: bool, number: int | None) -> Face:
    similar = _from_the_left(rivals(faces))
    if number is not None:
        if not 1 <= number <= len(faces):
            raise UserError(f"there is no face {number}: it shows {len(faces)}")
        # The faces that a refusal counts come first, so that a bystander does not shift their numbers.
        first = similar if len(similar) > 1 else []
        return (first + _from_the_left(faces[len(first) :]))[number - 1]
    if len(similar) > 1 and not force:
        places = ", ".join(f"{n} at x={face.box.centre[0]:.0f}" for n, face in enumerate(similar, 1))
        reason = f"it shows {len(similar)} faces of similar size (face {places})"
        raise Refused("several faces", reason, tuple(map(_place, similar)))
    return faces[0]
