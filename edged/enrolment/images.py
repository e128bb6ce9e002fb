"""From what someone offers (a file, a folder or a camera) to the face that they mean."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from edged.api import (
    MAX_PHOTO_BYTES,
    UNCLEAR,
    Box,
    Face,
    Frame,
    Identity,
    Pixels,
    Unavailable,
    UserError,
    Verdict,
    assess,
    load_photo,
)
from edged.gallery import GalleryIndex, Photo
from edged.gallery.photo import MAX_FACE_PX
from edged.recognition import Recogniser

SIMILAR_SIZE = 0.6
"""A second face whose side is less than this share of the largest's is a bystander's."""
CENTRAL = 0.5
"""A face is clearly nearer the picture's middle if it is at most this share of another's distance from it."""
WHOLE, IN_FOCUS = 0.9, 0.7
"""The share of a box that must lie in the picture, and of another face's sharpness that it must reach."""
REDUCED_PX = 720
SIDEWAYS_SHARE = 0.2
"""Of the shorter side. Each further search is a further chance of a false face, and those are small."""

Refusal = Literal["no face", "several faces", "someone else", "different person"]
Place = tuple[float, float, float, float]
"""A face's x, y, width and height, as shares of the picture's width and height."""
APART_S = 0.4
"""Frames closer together than this show the same thing."""
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
_MAX_DEPTH = 8


class Refused(UserError):
    """A photo that can be enrolled only by override."""

    def __init__(self, refusal: Refusal, reason: str, faces: tuple[Place, ...] = ()) -> None:
        super().__init__(reason)
        self.refusal: Refusal = refusal
        self.faces = faces


class InputImage(NamedTuple):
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

    def crop(
        self,
        source: str,
        recogniser: Recogniser,
        force: bool,
        number: int | None,
        pick: Callable[[list[Face]], int | None] = lambda faces: None,
    ) -> Photo:
        """`number` is a face's, as in `numbered`. Without one, `pick` may give it for several faces."""
        if isinstance(self.picture, Face):
            return Photo.cut(self.picture, source, recogniser.detector_fingerprint)
        if isinstance(self.picture, Path | bytes):
            bgr, faces = _searched(self.picture, recogniser, reduced_first=number is None)
        else:
            bgr, faces = self.picture, recogniser.find_faces(self.picture)
        if not faces or assess(faces[0]).refusal == UNCLEAR:
            if face := _sideways(bgr, recogniser):
                faces = [face]
            elif not force:
                raise Refused("no face", "no face was found")
        if not faces:
            side = min(bgr.shape[:2])
            return Photo.cut(
                Face(bgr, Box.around(bgr.shape[1] / 2, bgr.shape[0] / 2, side, side)), source, ""
            )
        if number is None and len(faces) > 1:
            number = pick(numbered(faces))
        return Photo.cut(_chosen(faces, force, number), source, recogniser.detector_fingerprint)


def _sideways(bgr: Pixels, recogniser: Recogniser) -> Face | None:
    """The one good face of a photo that lies on its side and has lost the tag that says so."""
    for turn in (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE):
        faces = recogniser.find_faces(cv2.rotate(bgr, turn))
        large = [face for face in faces if face.box.side >= SIDEWAYS_SHARE * min(bgr.shape[:2])]
        if len(large) == 1 and not assess(large[0]).refusal:
            return large[0]
    return None


def _whole(face: Face) -> bool:
    return face.box.within(face.bgr).area >= WHOLE * face.box.area


def _incidental(face: Face, subject: Face) -> bool:
    """Whether `face` is cut off or out of focus, while `subject` is good and clearly nearer the middle."""
    middle = face.bgr.shape[1] / 2, face.bgr.shape[0] / 2
    return (
        math.dist(subject.box.centre, middle) < CENTRAL * math.dist(face.box.centre, middle)
        and _whole(subject)
        and not assess(subject).refusal
        and (not _whole(face) or assess(face).sharpness < IN_FOCUS * assess(subject).sharpness)
    )


def possible_subjects(faces: list[Face]) -> list[Face]:
    """The faces, of a list that starts with the largest, that could be the photo's subject.

    A poor face that is far larger than the good one may be a selfie or a passer-by, so both count.
    """
    meant = [face for face in faces if not any(_incidental(face, other) for other in faces)]
    return [
        face
        for face in faces
        if (face in meant and face.box.side >= SIMILAR_SIZE * meant[0].box.side)
        or SIMILAR_SIZE * face.box.side > meant[0].box.side
    ]


def _searched(
    picture: Path | bytes, recogniser: Recogniser, reduced_first: bool
) -> tuple[Pixels, list[Face]]:
    """A phone's portrait has far more pixels than a crop keeps, so a small copy is tried first."""
    if not reduced_first:
        bgr = load_photo(picture)
        return bgr, recogniser.find_faces(bgr)
    small = load_photo(picture, min_side_px=REDUCED_PX)
    if (step := min(small.shape[:2]) // REDUCED_PX) > 1:
        small = cv2.resize(small, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    faces = recogniser.find_faces(small)
    subjects = possible_subjects(faces)
    portrait = len(subjects) == 1 and subjects[0].box.side >= MAX_FACE_PX and not assess(subjects[0]).defect
    if portrait or min(small.shape[:2]) < REDUCED_PX or (bgr := load_photo(picture)).shape == small.shape:
        return small, faces
    return bgr, recogniser.find_faces(bgr)


def _from_the_left(faces: list[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: face.box.centre)


def numbered(faces: list[Face]) -> list[Face]:
    """Face 1, face 2 and so on, as every command and the console count them: from the left.

    Several possible subjects come before the bystanders, so that one of those does not shift their numbers.
    """
    similar = possible_subjects(faces)
    first = similar if len(similar) > 1 else []
    return _from_the_left(first) + _from_the_left([face for face in faces if face not in first])


class IdentifiedFace(NamedTuple):
    number: int
    """As in `numbered`."""
    box: Box
    verdict: Verdict

    @property
    def person(self) -> Identity | None:
        return self.verdict.person

    def payload(self) -> dict[str, Any]:
        """One of the `faces` of `identify --json`."""
        return {"number": self.number, "box": list(map(int, self.box)), **self.verdict.payload()}


def identified(faces: list[Face], gallery_index: GalleryIndex) -> list[IdentifiedFace]:
    """In the order given."""
    numbers = {face: number for number, face in enumerate(numbered(faces), 1)}
    return [IdentifiedFace(numbers[face], face.box, gallery_index.identify(face)) for face in faces]


def _place(face: Face) -> Place:
    (height, width), (x, y, w, h) = face.bgr.shape[:2], face.box
    return x / width, y / height, w / width, h / height


def _chosen(faces: list[Face], force: bool, number: int | None) -> Face:
    subjects = possible_subjects(faces)
    similar = _from_the_left(subjects)
    if number is not None:
        if not 1 <= number <= len(faces):
            raise UserError(f"there is no face {number}: it shows {len(faces)}")
        return numbered(faces)[number - 1]
    if len(similar) > 1 and not force:
        places = ", ".join(f"{n} at x={face.box.centre[0]:.0f}" for n, face in enumerate(similar, 1))
        reason = f"it shows {len(similar)} faces of similar size (face {places})"
        raise Refused("several faces", reason, tuple(map(_place, similar)))
    return subjects[0]


def usable_frame(bgr: Pixels, recogniser: Recogniser) -> InputImage:
    """One frame to enrol. Nothing overrides the quality gate here, since another frame costs nothing."""
    fault = next((assess(face).defect for face in possible_subjects(recogniser.find_faces(bgr))), None)
    if fault not in (None, UNCLEAR):
        raise UserError(f"The face is {fault}. Take the photo again.")
    return InputImage("photo", bgr)


def capture(
    frames: Iterable[Frame], recogniser: Recogniser, patience_s: float, crowd: bool = False
) -> Iterator[InputImage]:
    """Good looks at whoever stands alone before the camera or, with `crowd`, at the nearest of several."""
    faults: Counter[str] = Counter()
    deadline, next_s, taken = math.inf, -math.inf, False
    for frame in frames:
        deadline = min(deadline, frame.monotonic_s + patience_s)
        if frame.monotonic_s > deadline:
            break
        if frame.monotonic_s < next_s:
            continue
        faces = possible_subjects(recogniser.find_faces(frame.bgr))
        fault = assess(faces[0]).defect if faces else UNCLEAR
        if fault is None and (crowd or len(faces) == 1):
            next_s, taken = frame.monotonic_s + APART_S, True
            yield InputImage(f"frame {frame.index}", faces[0])
        else:
            next_s = frame.monotonic_s + APART_S / 4
            faults[f"the face was {fault}" if fault else "several people were in view"] += fault != UNCLEAR
    if not taken:
        nothing = "no face was seen" if deadline < math.inf else "the camera sent no picture"
        reason = next((fault for fault, _ in (+faults).most_common(1)), nothing)
        raise Unavailable(f"Nobody was enrolled: {reason}.")


def entries(folder: Path) -> list[Path]:
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from error
    return [path for path in found if not path.name.startswith(".") and path.name.lower() not in _LITTER]


def photos_in(path: Path, depth: int = 0) -> Iterator[Path]:
    """A file itself, or the files under a folder. A folder that cannot be read is yielded, to fail later."""
    try:
        inside = entries(path) if depth < _MAX_DEPTH else None
    except UserError:
        inside = None
    if inside is None:
        yield path
    for entry in inside or ():
        yield from photos_in(entry, depth + 1)
