"""The picture of `edged explain`: the verdict, each stage's score, and what each matcher saw."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Explanation, Face, Identity, Pixels, Verdict, centred, warp
from edged.recognition import Index, Recogniser, Subject
from edged.recognition.index import TemplateLoader
from edged.text import printable

WIDTH_PX, MARGIN_PX, FACE_PX, MOST_PANEL_PX = 1000, 24, 190, 317
_INK, _GREY, _PALE = (48, 36, 28), (117, 101, 90), (240, 234, 230)
_GREEN, _ORANGE, _BLUE = (70, 140, 30), (20, 100, 210), (180, 119, 31)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Bar(NamedTuple):
    name: str
    score: float | None
    calibrated: bool

    @property
    def reading(self) -> str:
        if self.score is None:
            return "no score"
        return f"{self.score:.1f}" if self.calibrated else f"{self.score:.3g} (uncalibrated)"


class Breakdown(NamedTuple):
    headline: str
    named: bool
    threshold: float | None
    bars: list[Bar]
    probe: Face
    enrolled: Face | None
    panels: list[tuple[str, Explanation]]


def _headline(verdict: Verdict, about: Identity | None) -> str:
    if verdict.refusal:
        return f"Not named: the quality gate refused this face as {verdict.refusal}."
    if about is None:
        return f"Not named: {verdict.reason}."
    if verdict.candidates and (best := verdict.candidates[0].identity).id != about.id:
        outcome = f"named {best.name}" if verdict.person else f"{best.name} ranks first, and nobody is named"
        return f"Not named {about.name}: {outcome}."
    return f"Named {about.name}." if verdict.person else f"Not named {about.name}: {verdict.reason}."


def breakdown_of(
    recogniser: Recogniser,
    index: Index,
    load: TemplateLoader,
    face_of: Callable[[str], Face | None],
    face: Face,
    person_id: str | None,
) -> Breakdown:
    """Why a face is, or is not, given the name of that person, or else of the best candidate."""
    verdict = recogniser.identify(face, index)
    best = verdict.candidates[0].identity.id if verdict.candidates else None
    row = index.row_of.get(person_id or best or "")
    if row is None or best is None:
        return Breakdown(_headline(verdict, None), False, verdict.threshold, [], face, None, [])
    person, scores = index.people[row], recogniser.scores(face, index)
    values = [
        float(value) if np.isfinite(value) else None
        for value in (scores.fused[row], *scores.per_stage[:, row])
    ]
    bars = [Bar("fused", values[0], recogniser.fusion.can_name)] + [
        Bar(stage.name, value, curve is not None)
        for stage, value, curve in zip(recogniser.stages, values[1:], recogniser.fusion.curves, strict=True)
    ]
    photos = recogniser.index([Subject(Identity(key, key), (key,)) for key in person.photos], load)
    enrolled = face_of(person.photos[int(recogniser.scores(face, photos).fused.argmax())])
    panels = [
        (stage.name, panel)
        for stage in recogniser.stages
        if enrolled and (panel := stage.matcher.explain(face, enrolled))
    ]
    named = verdict.person == person.identity
    return Breakdown(
        _headline(verdict, person.identity), named, verdict.threshold, bars, face, enrolled, panels
    )


def _strip(height_px: int) -> Pixels:
    return np.full((height_px, WIDTH_PX, 3), 255, np.uint8)


def _write(
    picture: Pixels, text: str, x: int, y: int, colour: Sequence[int] = _INK, size: float = 0.6
) -> None:
    cv2.putText(picture, printable(text), (x, y), _FONT, size, colour, 1, cv2.LINE_AA)


def _paragraph(text: str, colour: Sequence[int], size: float) -> Iterator[Pixels]:
    lines = [""]
    for word in printable(text).split():
        if cv2.getTextSize(lines[-1] + word, _FONT, size, 1)[0][0] > WIDTH_PX - 2 * MARGIN_PX:
            lines.append("")
        lines[-1] += word + " "
    for line in lines:
        strip = _strip(round(42 * size))
        _write(strip, line, MARGIN_PX, round(30 * size), colour, size)
        yield strip


def _portrait(face: Face) -> Pixels:
    scale = FACE_PX / (1.5 * face.box.side)
    matrix = centred(face.box.centre, scale, FACE_PX)
    return warp(face.bgr, matrix, (FACE_PX, FACE_PX))


def _faces_and_bars(account: Breakdown) -> Pixels:
    strip = _strip(max(FACE_PX + 44, 34 * len(account.bars) + 56))
    for number, (role, face) in enumerate(
        (("this photo", account.probe), ("nearest enrolled photo", account.enrolled))
    ):
        if face:
            x = MARGIN_PX + number * (FACE_PX + 12)
            strip[10 : 10 + FACE_PX, x : x + FACE_PX] = _portrait(face)
            _write(strip, role, x, FACE_PX + 30, _GREY, 0.5)
    left, length = 570, 340
    top = max(
        [1.3 * (account.threshold or 1), *(bar.score for bar in account.bars if bar.calibrated and bar.score)]
    )
    for number, bar in enumerate(account.bars):
        y = 12 + 34 * number
        _write(strip, bar.name[:12], 450, y + 18)
        if not bar.calibrated or bar.score is None:
            _write(strip, bar.reading, left, y + 18, _GREY)
            continue
        colour = _BLUE if number else _GREEN if account.named else _ORANGE
        cv2.rectangle(strip, (left, y, length, 24), _PALE, cv2.FILLED)
        cv2.rectangle(strip, (left, y, max(2, round(length * bar.score / top)), 24), colour, cv2.FILLED)
        _write(strip, bar.reading, left + length + 10, y + 18)
    if account.threshold is not None and account.bars:
        x, bottom = left + round(length * account.threshold / top), 12 + 34 * len(account.bars)
        cv2.line(strip, (x, 6), (x, bottom), _INK, 2)
        _write(strip, f"threshold {account.threshold:.1f}", x - 48, bottom + 18, _INK, 0.5)
    return strip


def _panel(name: str, panel: Explanation) -> Iterator[Pixels]:
    height, width = panel.bgr.shape[:2]
    scale = min((WIDTH_PX - 2 * MARGIN_PX) / width, MOST_PANEL_PX / height)
    picture = cv2.resize(
        panel.bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    rule = _strip(18)
    rule[6:8, MARGIN_PX:-MARGIN_PX] = _PALE
    yield rule
    yield from _paragraph(name, _INK, 0.75)
    yield from _paragraph(panel.caption, _GREY, 0.55)
    strip = _strip(len(picture) + 16)
    strip[8:-8, MARGIN_PX : MARGIN_PX + picture.shape[1]] = picture
    yield strip


def draw(account: Breakdown) -> Pixels:
    headline = _paragraph(account.headline, _GREEN if account.named else _ORANGE, 0.95)
    panels = (strip for name, panel in account.panels for strip in _panel(name, panel))
    return np.vstack([_strip(16), *headline, _faces_and_bars(account), *panels, _strip(12)])
