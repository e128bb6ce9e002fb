"""Drawing what a score rests on."""

from collections.abc import Sequence

import cv2
import numpy as np

from edged.api import Floats, Pixels

PANEL_PX = 256
_GREEN = (80, 230, 60)


def panel(grey: Pixels, title: str) -> Pixels:
    """A square crop, enlarged, in colour and with a title."""
    bgr = cv2.cvtColor(cv2.resize(grey, (PANEL_PX, PANEL_PX)), cv2.COLOR_GRAY2BGR)
    bgr[:20] = bgr[:20] // 4
    cv2.putText(bgr, title, (5, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
    return bgr


def _at(xy: Floats) -> list[list[int]]:
    return list((xy * PANEL_PX).round().astype(int).tolist())


def correspondences(left: Pixels, right: Pixels, here: Floats, there: Floats) -> Pixels:
    """Two panels, and a line for each pair of points. Points are in fractions of a panel's side."""
    both = np.hstack([left, right])
    for start, end in zip(_at(here), _at(there + np.array([1, 0])), strict=True):
        cv2.line(both, start, end, _GREEN, 1, cv2.LINE_AA)
        for point in (start, end):
            cv2.circle(both, point, 2, _GREEN, -1, cv2.LINE_AA)
    return both


def _red_to_green(values: Floats) -> Floats:
    return np.asarray(np.stack([np.zeros_like(values), values, 1 - values], axis=-1) * 255)


def dots(base: Pixels, xy: Floats, chances: Floats) -> Pixels:
    """Points on a panel, from red for 0 to green for 1."""
    colours: Sequence[list[float]] = _red_to_green(chances).tolist()
    for point, colour in zip(_at(xy), colours, strict=True):
        cv2.circle(base, point, 3, colour, -1, cv2.LINE_AA)
    return base


def tinted(base: Pixels, chances: Floats) -> Pixels:
    """A grid of patches over a panel, from red for 0 to green for 1."""
    tint = cv2.resize(_red_to_green(chances), base.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT)
    base[20:] = (0.55 * base + 0.45 * tint)[20:]
    return base
