"""Frames, boxes and faces."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edged.api.geometry import FIVE_POINTS_112, similarity, warp

Pixels: TypeAlias = NDArray[Any]
"""uint8, (height, width, 3) in BGR order, or (height, width) where the name says grey."""
Floats: TypeAlias = NDArray[np.floating[Any]]
Template: TypeAlias = Mapping[str, NDArray[Any]]
"""What a matcher keeps of one face: named numeric arrays."""

T = TypeVar("T")
_ASPECT_TOLERANCE = 0.03
"""Recognition does not notice less, and 1920x1088 or 854x480 should cost no resizing."""
_MOST_ENLARGED_PIXELS = 3840 * 2160


class Box(NamedTuple):
    """In pixels. It may reach past the picture's edge."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> Box:
        return cls(round(x - width / 2), round(y - height / 2), round(width), round(height))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def side(self) -> float:
        """The side of a square of the same area: a face's size, whatever the detector's box shape."""
        return float(self.area**0.5)

    def scaled(self, factor: float) -> Box:
        return Box.around(*self.centre, self.width * factor, self.height * factor)

    def shifted(self, dx: int, dy: int) -> Box:
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def intersection(self, other: Box) -> Box:
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(0, right - x), max(0, bottom - y))

    def overlap(self, other: Box) -> float:
        """Intersection over union."""
        shared = self.intersection(other).area
        return shared / max(1, self.area + other.area - shared)

    def within(self, picture: Pixels) -> Box:
        return self.intersection(Box(0, 0, picture.shape[1], picture.shape[0]))

    def cut(self, picture: Pixels) -> Pixels:
        """A view of the part of the picture that lies in the box."""
        x, y, width, height = self.within(picture)
        return picture[y : y + height, x : x + width]


class Body(NamedTuple):
    """A person whom the source follows. The edges are fractions of the picture, before turning."""

    id: str
    left: float
    top: float
    right: float
    bottom: float


class Frame:
    """One picture from a source.

    A decoder passes a function for `bgr` and its own brightness plane as `luma`, so that a frame in which
    nothing happens is never converted to colour.
    """

    __slots__ = ("_bgr", "_luma", "bodies", "damaged", "index", "monotonic_s")

    def __init__(
        self,
        bgr: Pixels | Callable[[], Pixels],
        monotonic_s: float,
        index: int = 0,
        luma: Pixels | None = None,
        bodies: tuple[Body, ...] = (),
    ) -> None:
        self._bgr = bgr
        self._luma = luma
        self.monotonic_s = monotonic_s
        self.index = index
        self.bodies = bodies
        """Everyone who is there, if the source `follows_people`."""
        self.damaged = False
        """A live source sets it if data was lost in this picture or just before it."""

    @property
    def bgr(self) -> Pixels:
        bgr = self._bgr
        if callable(bgr):
            bgr = self._bgr = bgr()
        return bgr

    @property
    def luma(self) -> Pixels:
        """Brightness, good enough to see change: the decoder's plane, or else the green channel."""
        return self.bgr[..., 1] if self._luma is None else self._luma

    def with_aspect(self, aspect: float) -> Frame:
        """Stretched so that its width is `aspect` times its height. No detail is lost, up to 4K."""
        height, width = self.luma.shape
        widening = aspect * height / width
        if abs(widening - 1) <= _ASPECT_TOLERANCE:
            return self
        shrunk, enlarged = sorted([(round(width * widening), height), (width, round(height / widening))])
        size = enlarged if enlarged[0] * enlarged[1] <= _MOST_ENLARGED_PIXELS else shrunk
        luma = cv2.resize(self.luma, size, interpolation=cv2.INTER_NEAREST)
        return Frame(
            lambda: cv2.resize(self.bgr, size, interpolation=cv2.INTER_CUBIC),
            self.monotonic_s,
            self.index,
            luma,
            self.bodies,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """A face in a picture."""

    bgr: Pixels
    """The whole picture."""
    box: Box
    landmarks: Floats | None = None
    """(5, 2) as x, y: the eye on the picture's left, the other eye, the nose tip, the two mouth corners."""
    confidence: float = 1.0
    """0 to 1: how sure the detector is that this is a face and that its landmarks are right."""
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, computed once per face, so that stages share one extraction."""
        if key not in self.memo:
            self.memo[key] = make()
        return cast(T, self.memo[key])

    def points(self) -> Floats:
        """The landmarks, or where they usually are in an upright frontal face's box."""
        if self.landmarks is not None:
            return self.landmarks
        return np.asarray((FIVE_POINTS_112 - (56, 64)) * (self.box.side / 90) + self.box.centre, np.float32)

    def aligned(self, side_px: int = 112) -> Pixels:
        """The usual five-point aligned crop, BGR, black outside the picture."""

        def align() -> Pixels:
            matrix = similarity(self.points(), FIVE_POINTS_112 * (side_px / 112))
            return warp(self.bgr, matrix, (side_px, side_px))

        return self.once(("aligned", side_px), align)

    def placed(self, bgr: Pixels, dx: int, dy: int) -> Face:
        """This face, found in a window whose corner is at (dx, dy) of `bgr`."""
        landmarks = None if self.landmarks is None else self.landmarks + np.array([dx, dy], np.float32)
        return Face(bgr, self.box.shifted(dx, dy), landmarks, self.confidence)
