"""Each visitor in the frame, and with the box, that the daemon's event gives."""

from collections.abc import Sequence

import cv2
import numpy as np

from edged.api import Box, Pixels
from edged.demo.outcome import Visit
from edged.demo.photos import ENROLLED, SEEN_IN, Take

GAP_PX, TILE_PX, CAPTION_PX, VIEW_PX = 12, 170, 54, 272
_PAPER, _LIGHT, _DIM = (38, 30, 26), (245, 242, 240), (185, 172, 164)
_RIGHT, _UNKNOWN, _WRONG = (110, 200, 70), (60, 175, 250), (70, 70, 240)


def _paper(width_px: int, height_px: int, *lines: tuple[str, Sequence[int], float]) -> Pixels:
    picture = np.full((height_px, width_px, 3), _PAPER, np.uint8)
    for number, (text, colour, size) in enumerate(lines):
        cv2.putText(
            picture, text, (0, 23 + 21 * number), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA
        )
    return picture


def _tile(visit: Visit) -> Pixels:
    take = Take(visit.person, SEEN_IN[0], (320, 240))
    event, title, colour, detail = visit.decisive, "not seen", _DIM, ""
    if event:
        take = Take.last_seen(event["frame"])
    frame = take.bgr()
    if event:
        title = event["person"]["name"] if event["person"] else "unknown"
        colour = _UNKNOWN if not event["person"] else _RIGHT if title == visit.person else _WRONG
        cv2.rectangle(frame, Box(*event["box"]), colour, 3)
        if event["score"] is not None and event["threshold"] is not None:
            detail = f"score {round(event['score'], 1) + 0.0}, needs {event['threshold']:.1f}"
    view = Box.around(*take.centre, VIEW_PX, VIEW_PX).cut(frame)
    face = cv2.resize(view, (TILE_PX, TILE_PX), interpolation=cv2.INTER_AREA)
    tile = np.vstack([face, _paper(TILE_PX, CAPTION_PX, (title, colour, 0.7), (detail, _DIM, 0.5))])
    return np.hstack([tile, _paper(GAP_PX, len(tile))])


def draw(visits: Sequence[Visit]) -> Pixels:
    parts = []
    for title, enrolled in (("Enrolled from three other photos", True), ("Never enrolled", False)):
        row = np.hstack([_tile(visit) for visit in visits if (visit.person in ENROLLED) == enrolled])
        parts += [_paper(row.shape[1], 36, (title, _LIGHT, 0.7)), row]
    credit = _paper(
        parts[0].shape[1], 34, ("Faces: the ORL database, Olivetti Research Laboratory", _DIM, 0.45)
    )
    picture = np.vstack([*parts, credit])
    return cv2.copyMakeBorder(picture, 8, 0, 18, 6, cv2.BORDER_CONSTANT, value=_PAPER)
