"""Whether a camera's picture suits recognition: the size of faces, light, rotation and cost."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import UNCLEAR, Face, Pixels, SourceOptions, assess
from edged.api.quality import MIN_BRIGHTNESS
from edged.doctor.finding import Finding, advice, ok
from edged.doctor.stretch import check_stretch
from edged.recognition import Recogniser
from edged.storage.files import replacing
from edged.tracking.region import RegionOfInterest

SMALL_FACE_PX, AMPLE_FACE_PX = 60, 80
_AMPLE_PIXELS, _AMPLE_FPS = 1280 * 720, 15
_GOOD_BGR, _POOR_BGR = (70, 190, 30), (20, 110, 240)
_UNWATCHED = "outside the zones"
_FIXES = {
    _UNWATCHED: "widen `zones` or narrow `ignore`; the marked frame dims what is not watched",
    "too small": "bring the camera closer, zoom in, or use a larger stream",
    "below min_face_px": "lower `min_face_px`, or bring the camera closer",
    "cut off": "aim the camera so that whole heads are in view",
    "too dark": "light the faces, and keep windows and sky out of the background",
    "too bright": "lower the camera's exposure, or its infrared lamp",
    "too flat": "clean the lens, and keep lamps from shining into it",
    "blurred": "focus and clean the lens; more light also shortens the exposure",
}


class SampleFrame(NamedTuple):
    bgr: Pixels
    faces: Sequence[Face] = ()
    """Largest first."""


def _clear_faces(bgr: Pixels, recogniser: Recogniser) -> list[Face]:
    return [face for face in recogniser.find_faces(bgr) if assess(face).refusal != UNCLEAR]


def _fault(face: Face, options: SourceOptions) -> str | None:
    view = RegionOfInterest(options)
    if not view.counts(face.box, face.bgr):
        return _UNWATCHED
    return assess(face).refusal if view.admits(face) else "below min_face_px"


def _merit(face: Face, options: SourceOptions) -> tuple[bool, float]:
    return _fault(face, options) is None, face.box.side


def best_frame(
    samples: Sequence[SampleFrame], recogniser: Recogniser | None, options: SourceOptions
) -> SampleFrame:
    """The one with the largest usable face; else the last, when the exposure has settled."""
    if recogniser is None:
        return samples[-1]
    searched = [SampleFrame(sample.bgr, _clear_faces(sample.bgr, recogniser)) for sample in reversed(samples)]
    return max(searched, key=lambda s: max((_merit(face, options) for face in s.faces), default=(False, 0)))


def save_marked(sample: SampleFrame, options: SourceOptions, path: Path) -> None:
    height, width = sample.bgr.shape[:2]
    watched = cv2.resize(RegionOfInterest(options).mask, (width, height), interpolation=cv2.INTER_NEAREST)
    picture, scale = np.where(watched[..., None], sample.bgr, sample.bgr // 3), max(1, width // 960)
    for face in sample.faces:
        fault, box = _fault(face, options), face.box.within(picture)
        colour = _POOR_BGR if fault or face.box.side < SMALL_FACE_PX else _GOOD_BGR
        label = f"{face.box.side:.0f} px {fault or ''}"
        (label_width, _), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, 0.6 * scale, scale)
        origin = max(0, min(box.x, width - label_width)), max(box.y - 6 * scale, 16 * scale)
        cv2.rectangle(picture, box, colour, 2 * scale)
        cv2.putText(picture, label, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.6 * scale, colour, scale, cv2.LINE_AA)
    with replacing(path) as file:
        file.write(cv2.imencode(".jpg", picture)[1].tobytes())


def _no_face(part: str, bgr: Pixels, options: SourceOptions, recogniser: Recogniser) -> Finding:
    if np.percentile(bgr[::4, ::4], 99) < MIN_BRIGHTNESS:
        return advice(part, "the picture is almost black", "take off the lens cap, or add light")
    turned = (
        (assess(face).weight, turns)
        for turns in (1, 2, 3)
        for face in _clear_faces(np.ascontiguousarray(np.rot90(bgr, -turns)), recogniser)
        if face.box.side >= SMALL_FACE_PX
    )
    if best := max(turned, default=None):
        fix = f"if the marked frame is not upright, set `rotate = {(options.rotate + 90 * best[1]) % 360}`"
        return advice(part, "a face shows only when the picture is turned", fix)
    fix = "to check the size of faces, stand where visitors will and run `edged doctor --seconds 10`"
    return advice(part, "no face was in view", fix)


def _face(part: str, face: Face, options: SourceOptions) -> Finding:
    text = f"a face of {face.box.side:.0f} px"
    if fault := _fault(face, options):
        return advice(part, f"{text} would be skipped: {fault}", _FIXES.get(fault, "see the marked frame"))
    if face.box.side < SMALL_FACE_PX:
        text += f" is small: people will often be missed. Aim for {AMPLE_FACE_PX} px"
        return advice(part, text, _FIXES["too small"])
    return ok(part, f"{text}, which is large and clear enough")


def _cost(part: str, bgr: Pixels, face: Face | None, options: SourceOptions) -> Iterator[Finding]:
    height, width = bgr.shape[:2]
    scale = max((_AMPLE_PIXELS / (height * width)) ** 0.5, AMPLE_FACE_PX / face.box.side if face else 0)
    if scale < 0.8:
        means = "the camera's substream" if "://" in options.url else "`width` and `height`"
        proviso = "" if face else f", if faces then still measure {AMPLE_FACE_PX} px"
        fix = f"use {means} for about {width * scale:.0f}x{height * scale:.0f}{proviso}"
        yield advice(part, "decoding this many pixels wastes CPU", fix)


def appraise(
    part: str, sample: SampleFrame, options: SourceOptions, recogniser: Recogniser | None, fps: float | None
) -> Iterator[Finding]:
    face = max(sample.faces, key=lambda face: _merit(face, options), default=None)
    if recogniser:
        yield _face(part, face, options) if face else _no_face(part, sample.bgr, options, recogniser)
    if stretched := check_stretch(part, sample.bgr, face, options, recogniser):
        yield stretched
    if options.live and options.continuous:
        yield from _cost(part, sample.bgr, face, options)
        if fps and fps > 1.5 * _AMPLE_FPS:
            yield advice(part, "decoding this many frames wastes CPU", f"set the camera to {_AMPLE_FPS} fps")
