"""Enrolment photos from a camera."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from edged.api import Frame, Pixels, Unavailable, UserError
from edged.gallery.shots import Shot, rivals
from edged.recognition import UNCLEAR, Recogniser, assess

APART_S = 0.4
"""Frames closer together than this show the same thing."""


def usable_frame(bgr: Pixels, recogniser: Recogniser) -> Shot:
    """One frame to enrol. Nothing overrides the quality gate here, since another frame costs nothing."""
    fault = next((assess(face).refusal for face in recogniser.find_faces(bgr)), None)
    if fault not in (None, UNCLEAR):
        raise UserError(f"The face is {fault}. Take the photo again.")
    return Shot("photo", bgr)


def capture(
    frames: Iterable[Frame], recogniser: Recogniser, patience_s: float, crowd: bool = False
) -> Iterator[Shot]:
    """Good looks at whoever stands alone before the camera or, with `crowd`, at the nearest of several."""
    faults: Counter[str] = Counter()
    deadline, next_s, taken = math.inf, -math.inf, False
    for frame in frames:
        deadline = min(deadline, frame.monotonic_s + patience_s)
        if frame.monotonic_s > deadline:
            break
        if frame.monotonic_s < next_s:
            continue
        faces = recogniser.find_faces(frame.bgr)
        fault = assess(faces[0]).refusal if faces else UNCLEAR
        if fault is None and (crowd or len(rivals(faces)) == 1):
            next_s, taken = frame.monotonic_s + APART_S, True
            yield Shot(f"frame {frame.index}", faces[0])
        else:
            next_s = frame.monotonic_s + APART_S / 4
            faults[f"the face was {fault}" if fault else "several people were in view"] += fault != UNCLEAR
    if not taken:
        reason = next((fault for fault, _ in (+faults).most_common(1)), "no face was seen")
        raise Unavailable(f"Nobody was enrolled: {reason}.")
