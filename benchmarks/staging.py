"""Makes what no data set has from what they do: empty doorways, other light, passers-by, a shaking hand."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from edged.api import Box, Pixels

SIZE = (640, 480)


def _person(face: Box) -> Pixels:
    mask, (x, y), side = np.zeros(SIZE[::-1], np.uint8), face.centre, face.side
    Box.around(x, y, 1.5 * side, 2 * side).cut(mask)[:] = 1
    Box.around(x, y + 2.5 * side, 3 * side, 4 * side).cut(mask)[:] = 1
    return mask


def emptied(bgr: Pixels, face: Box) -> Pixels:
    """With that person's head and shoulders filled in from around them."""
    mask = _person(face)
    filled = cv2.inpaint(bgr[::4, ::4].copy(), mask[::4, ::4].copy(), 2, cv2.INPAINT_TELEA)
    return np.where(mask[..., None], cv2.GaussianBlur(cv2.resize(filled, SIZE), (0, 0), 5), bgr)


_NOISE = np.random.default_rng(0).normal(0, 2, (7, *SIZE[::-1], 1)).repeat(3, 3).round().astype(np.int16)


def noisy(pictures: Iterable[Pixels]) -> Iterator[Pixels]:
    for n, bgr in enumerate(pictures):
        yield cv2.add(bgr, _NOISE[n % len(_NOISE)], dtype=cv2.CV_8U)


def shaken(pictures: Iterable[Pixels], rng: np.random.Generator) -> Iterator[Pixels]:
    """By about 2 px and a third of a degree."""
    for bgr in pictures:
        matrix = cv2.getRotationMatrix2D((320, 240), rng.normal(0, 0.3), 1)
        matrix[:, 2] += rng.normal(0, 2, 2)
        yield cv2.warpAffine(bgr, matrix, SIZE, borderMode=cv2.BORDER_REFLECT)


def dusk(bgr: Pixels) -> Pixels:
    """A third as bright on the left, two thirds on the right, and with more contrast."""
    curved = cv2.LUT(bgr, (255 * np.linspace(0, 1, 256) ** 1.3).astype(np.uint8))
    return (curved * np.linspace(0.35, 0.7, SIZE[0], dtype=np.float32)[:, None]).astype(np.uint8)


def passed_behind(pictures: Iterable[Pixels], face: Box, clothes: Pixels) -> Iterator[Pixels]:
    """Two figures, each a fifth of the view wide and nearly as high as it, walk in from the sides."""
    in_front, figure = _person(face)[..., None], cv2.resize(clothes, (128, 420))
    for n, bgr in enumerate(pictures):
        behind = bgr.copy()
        for x in (min(12 * n, 512), max(512 - 12 * n, 0)):
            behind[60:, x : x + 128] = figure
        yield np.where(in_front, bgr, behind)
