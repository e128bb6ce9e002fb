"""What became of each visitor, according to the subscriber's events, in words and as a picture."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from edged.api import Box, Pixels
from edged.demo.photos import ENROLLED, SEEN_IN, VISITORS, Take

Payload = Mapping[str, Any]
GAP_PX, TILE_PX, CAPTION_PX, VIEW_PX = 12, 170, 54, 272
_PAPER, _LIGHT, _DIM = (38, 30, 26), (245, 242, 240), (185, 172, 164)
_RIGHT, _UNKNOWN, _WRONG = (110, 200, 70), (60, 175, 250), (70, 70, 240)


class DemoVisit(NamedTuple):
    person: str
    events: list[Payload]

    @property
    def names(self) -> set[str]:
        return {event["person"]["name"] for event in self.events if event["person"]}

    @property
    def decisive(self) -> Payload | None:
        """The event that gave a name, or else the first."""
        return min(self.events, key=lambda event: not event["person"], default=None)


def visits_in(events: Iterable[Payload]) -> list[DemoVisit]:
    visits = {person: DemoVisit(person, []) for person in VISITORS}
    for event in events:
        visits[Take.at(event["frame"]).person].events.append(event)
    return list(visits.values())


def faults(visits: Sequence[DemoVisit]) -> list[str]:
    wrong = [
        f"{'' if visit.person in ENROLLED else 'The stranger '}{visit.person} was given the name {name}."
        for visit in visits
        for name in sorted(visit.names - {visit.person})
    ]
    return wrong if any(visit.names for visit in visits) else ["Nobody was named."]


def summary(visits: Sequence[DemoVisit]) -> str:
    known = [visit.person in visit.names for visit in visits if visit.person in ENROLLED]
    strangers = [bool(visit.names) for visit in visits if visit.person not in ENROLLED]
    return (
        f"Named {sum(known)} of {len(known)} enrolled people "
        f"and {sum(strangers)} of {len(strangers)} strangers."
    ) + " In doubt, edged gives no name." * (not all(known))


def clearest(visits: Sequence[DemoVisit]) -> Take:
    """The moment at which someone was named with the highest score."""
    named = (event for visit in visits if (event := visit.decisive) and event["person"])
    return Take.last_seen(max(named, key=lambda event: event["score"])["frame"])


def _paper(width_px: int, height_px: int, *lines: tuple[str, Sequence[int], float]) -> Pixels:
    picture = np.full((height_px, width_px, 3), _PAPER, np.uint8)
    for number, (text, colour, size) in enumerate(lines):
        cv2.putText(
            picture, text, (0, 23 + 21 * number), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA
        )
    return picture


def _tile(visit: DemoVisit) -> Pixels:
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


def draw(visits: Sequence[DemoVisit]) -> Pixels:
    parts = []
    for title, enrolled in (("Enrolled from three other photos", True), ("Never enrolled", False)):
        row = np.hstack([_tile(visit) for visit in visits if (visit.person in ENROLLED) == enrolled])
        parts += [_paper(row.shape[1], 36, (title, _LIGHT, 0.7)), row]
    credit = _paper(
        parts[0].shape[1], 34, ("Faces: the ORL database, Olivetti Research Laboratory", _DIM, 0.45)
    )
    picture = np.vstack([*parts, credit])
    return cv2.copyMakeBorder(picture, 8, 0, 18, 6, cv2.BORDER_CONSTANT, value=_PAPER)
