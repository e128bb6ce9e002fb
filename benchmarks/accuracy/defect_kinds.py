"""Defects drawn onto a portrait. The held-out kinds are only ever reported on: never fit or tune on them."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from edged.api import Face, Floats, Pixels, centred, warp

SIDE_PX, FACE_PX = 280, 120
Defect = Callable[["Portrait"], Floats | Pixels]


class Portrait:
    """`x` and `y` give each pixel's place from between the eyes, in distances from eye to eye."""

    def __init__(self, face: Face, seed: int) -> None:
        matrix = centred(face.box.centre, FACE_PX / face.box.side, SIDE_PX)
        self.bgr: Floats = warp(face.bgr, matrix, (SIDE_PX, SIDE_PX)).astype(np.float32)
        left, right = face.points()[:2] @ matrix[:, :2].T + matrix[:, 2]
        rows, columns = np.mgrid[:SIDE_PX, :SIDE_PX].astype(np.float32)
        self.columns, self.rows, unit_px = columns, rows, np.linalg.norm(right - left)
        self.x, self.y = (
            (along - at) / unit_px for along, at in zip((columns, rows), (left + right) / 2, strict=True)
        )
        self.random = np.random.default_rng(seed)

    def oval(self, x: float, y: float, half_width: float, half_height: float) -> Pixels:
        return np.asarray(((self.x - x) / half_width) ** 2 + ((self.y - y) / half_height) ** 2 < 1)

    def covered(self, area: Pixels, colour: Floats | tuple[int, int, int] | int) -> Floats:
        cover = cv2.GaussianBlur(area.astype(np.float32), (0, 0), 1)[..., None]
        return np.asarray(self.bgr * (1 - cover) + cover * np.asarray(colour))

    def noise(self, deviation: float, channels: int = 1) -> Floats:
        return self.random.normal(0, deviation, (SIDE_PX, SIDE_PX, channels))

    def stripes(self, along: Floats, depth: float) -> Floats:
        return np.asarray(1 + depth * np.sin(along)[..., None])

    def bent(self, columns: Floats, rows: Floats) -> Pixels:
        across, down = (np.asarray(each, np.float32) for each in (columns, rows))
        return cv2.remap(self.bgr, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def with_defect(self, defect: Defect) -> Pixels:
        return _bytes(defect(self))


def _bytes(picture: Floats) -> Pixels:
    return np.asarray(np.clip(np.rint(picture), 0, 255), np.uint8)


def _smear(p: Portrait, length_px: int, degrees: float) -> Floats:
    kernel, along = np.zeros((31, 31), np.float32), np.linspace(-length_px / 2, length_px / 2, 200)
    rows, columns = (np.rint(15 + along * f(np.radians(degrees))).astype(int) for f in (np.sin, np.cos))
    np.add.at(kernel, (rows, columns), 1 / len(along))
    return np.asarray(cv2.filter2D(p.bgr, -1, kernel) + p.noise(1.5))


def _defocus(p: Portrait, radius_px: int) -> Floats:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return np.asarray(cv2.filter2D(p.bgr, -1, disc / disc.sum()) + p.noise(1.5))


def _shrunk(picture: Floats, face_px: int) -> Pixels:
    scale = face_px / FACE_PX
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _jpeg(picture: Floats, quality: int) -> Pixels:
    encoded = cv2.imencode(".jpg", _bytes(picture), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def _mask(p: Portrait) -> Floats:
    cloth = p.stripes(20 * p.y, 0.05) * (1 - 0.2 * p.x**2)[..., None] * (220, 190, 150)
    return p.covered(p.oval(0, 0.7, 1.08, 1.3) & (p.y > 0.3 + 0.17 * abs(p.x)), cloth)


def _sunglasses(p: Portrait) -> Floats:
    frame = (abs(p.y + 0.14) < 0.04) & (abs(p.x) < 1.1)
    return p.covered(p.oval(-0.52, 0.04, 0.45, 0.35) | p.oval(0.52, 0.04, 0.45, 0.35) | frame, 22)


def _infrared(p: Portrait) -> Floats:
    red = p.bgr[..., 2:] / np.quantile(p.bgr[..., 2][p.oval(0, 0.5, 0.7, 0.7)], 0.85)
    return _shrunk(np.repeat(240 * red**0.7 + p.noise(12), 3, axis=2), 55)


def _wide_lens(p: Portrait) -> Pixels:
    x, y = p.columns - SIDE_PX / 2, p.rows - SIDE_PX / 2
    zoom = 0.7 + 2.2 * (x**2 + y**2) / SIDE_PX**2
    return p.bent(x * zoom + SIDE_PX / 2, y * zoom + SIDE_PX / 2)


def _raindrops(p: Portrait) -> Floats:
    drops = np.any(
        [p.oval(x, y, 0.25, 0.3) for x, y in ((-0.5, 0.1), (0.3, 0.5), (-0.1, 1.1), (0.6, -0.3))], axis=0
    )
    return p.covered(drops, cv2.GaussianBlur(p.bgr, (0, 0), 5) + 25)


TUNED: dict[str, Defect] = {
    "none": lambda p: p.bgr,
    "smear across, 11 px": partial(_smear, length_px=11, degrees=0),
    "smear across, 18 px": partial(_smear, length_px=18, degrees=0),
    "smear downwards, 14 px": partial(_smear, length_px=14, degrees=90),
    "smear at 45°, 16 px": partial(_smear, length_px=16, degrees=45),
    "defocus": partial(_defocus, radius_px=5),
    "noise": lambda p: p.bgr + p.noise(30, 3),
    "face of 28 px": lambda p: _shrunk(p.bgr, 28),
    "heavy JPEG": lambda p: _jpeg(_shrunk(p.bgr, 60), 10),
    "dark": lambda p: p.bgr * 0.16 + p.noise(3),
    "over-exposed": lambda p: p.bgr * 1.9,
    "mask": _mask,
    "sunglasses": _sunglasses,
    "hood": lambda p: p.covered(~p.oval(0, 0.55, 0.92, 1.2), 25),
    "headscarf": lambda p: p.covered(~p.oval(0, 0.5, 1.0, 1.4), p.stripes(9 * p.x, 0.1) * (120, 60, 110)),
    "tight crop": lambda p: p.bgr[np.ix_(abs(p.y[:, 0] - 0.5) < 1, abs(p.x[0]) < 0.85)],
    "black margin": lambda p: p.covered((abs(p.x) > 0.95) | (abs(p.y - 0.45) > 1.15), 0),
    "infrared": _infrared,
    "large pixels": lambda p: _shrunk(p.bgr, 20).repeat(6, 0).repeat(6, 1),
    "shadow of a blind": lambda p: 0.75 * p.bgr * p.stripes(12 * p.y, 0.35),
    "wide lens": _wide_lens,
}
HELD_OUT: dict[str, Defect] = {
    "smear at 155°, 20 px": partial(_smear, length_px=20, degrees=155),
    "double image": lambda p: (p.bgr + np.roll(p.bgr, (3, 9), (0, 1))) / 2,
    "interlacing": lambda p: p.bent(p.columns + 10 * (p.rows % 2), p.rows),
    "misted lens": lambda p: 0.2 * p.bgr + 0.3 * cv2.GaussianBlur(p.bgr, (0, 0), 8) + 100 + p.noise(2),
    "scarf over the mouth": lambda p: p.covered(p.y > 0.75, p.stripes(14 * p.x, 0.2) * (40, 40, 140)),
    "cap over the brows": lambda p: p.covered(p.oval(0, -1.1, 1.5, 0.95), (70, 40, 25)),
    "one side covered": lambda p: p.covered(p.x > 0.3, 90),
    "raindrops": _raindrops,
    "seen from above": lambda p: p.bent(p.columns + 5 * p.x * p.y, p.rows + 5 * p.y**2 + 8 * p.y),
    "torn frame": lambda p: p.bent(p.columns + 9 * (p.rows // 32 % 2), p.rows),
}


def draw(face: Face, kind: str, seed: int) -> Pixels:
    return Portrait(face, seed).with_defect((TUNED | HELD_OUT)[kind])
