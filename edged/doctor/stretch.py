"""Notices a picture whose pixels are not square, from a face's proportions or from the picture's size."""

import math

from edged.api import Face, Frame, Pixels, SourceOptions, assess
from edged.doctor.finding import Finding, advice
from edged.recognition import Recogniser

_SHAPES = {"16:9": 16 / 9, "4:3": 4 / 3}
_ANALOGUE = {(width, height) for width in (352, 704, 720, 960) for height in (240, 288, 480, 576)}
_HALF_WIDTH = {(944, 1080), (960, 1080), (1280, 1440), (1280, 1944), (1296, 1944), (1920, 2160)}
"""Recorders' formats that never have square pixels."""
_USUAL_PROPORTION = 0.97
"""The eyes' distance over that from the eyes to the mouth. Frontal faces vary by about 5%."""
_ODD, _BETTER = 0.06, 0.04
"""How far from it a face must be, and how much nearer it must come in another shape. Both are logarithms."""
_FRONTAL_YAW = 0.2


def _oddness(face: Face) -> float:
    left_eye, right_eye, _, left_mouth, right_mouth = face.points() @ (1, 1j)
    height = abs(left_mouth + right_mouth - left_eye - right_eye) / 2
    return abs(math.log(max(abs(right_eye - left_eye), 1) / max(height, 1) / _USUAL_PROPORTION))


def _better_shape(face: Face, sideways: bool, recogniser: Recogniser) -> str | None:
    """Detectors draw a face nearer to its usual shape than it is, so each shape is tried out."""
    before = _oddness(face)
    if before < _ODD:
        return None
    after, frame = {}, Frame(face.bgr, 0)
    for name, aspect in _SHAPES.items():
        if (tried := frame.with_aspect(1 / aspect if sideways else aspect)) is not frame:
            after[name] = min(map(_oddness, recogniser.find_faces(tried.bgr)[:1]), default=math.inf)
    best = min(after, key=after.__getitem__)
    return best if after[best] < before - _BETTER else None


def check_stretch(
    part: str, bgr: Pixels, face: Face | None, options: SourceOptions, recogniser: Recogniser | None
) -> Finding | None:
    if options.aspect:
        return None
    sideways = bool(options.rotate % 180)
    size = bgr.shape[:2] if sideways else bgr.shape[1::-1]
    frontal = face and face.landmarks is not None and abs(assess(face).yaw) < _FRONTAL_YAW
    if face and frontal and recogniser and (shape := _better_shape(face, sideways, recogniser)):
        sign = "the face looks stretched"
    elif size in _ANALOGUE | _HALF_WIDTH:
        shape, sign = "16:9", "a {}x{} picture is nearly always stretched".format(*size)
    else:
        return None
    fix = f'if the marked frame looks so too, set `aspect = "{shape}"`, or the shape of the main stream'
    return advice(part, f"{sign}, and people would often be missed", fix)
