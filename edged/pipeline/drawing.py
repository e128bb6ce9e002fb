"""Boxes and names on a frame."""

import cv2

from edged.api import Pixels
from edged.pipeline.camera import Step

_NAMED_BGR, _UNKNOWN_BGR, _REFUSED_BGR = (70, 150, 30), (20, 110, 220), (110, 110, 110)


def annotate(step: Step) -> Pixels:
    picture = step.frame.bgr.copy()
    for sighting in step.sightings:
        if sighting.person:
            text, colour = f"{sighting.person.name} {sighting.score:.1f}", _NAMED_BGR
        elif sighting.refusal:
            text, colour = sighting.refusal, _REFUSED_BGR
        else:
            text, colour = "unknown", _UNKNOWN_BGR
        box = sighting.box.within(picture)
        (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
        top = max(0, box.y - height - below - 6)
        cv2.rectangle(picture, box, colour, 2)
        cv2.rectangle(picture, (box.x - 1, top, width + 10, height + below + 6), colour, cv2.FILLED)
        origin = (box.x + 4, top + height + 4)
        cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
