"""Compares what surrounds a head with a door's empty scene, block by block.

A block is kept as its contrast and a 64-bit hash of its pattern (Charikar's SimHash), not as pixels.
`python -m benchmarks.door margins` shows how far live people and pictures lie from the limits here.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edged.api import Box, Floats, Pixels

Mask = NDArray[np.bool_]

ROWS, COLUMNS, BLOCK_PX, BITS = 12, 16, 20, 64
SIZE = (COLUMNS * BLOCK_PX, ROWS * BLOCK_PX)
MAX_DIFFERING_BITS = 16
"""A correlation of about 0.7."""
MIN_CONTRAST = 0.008
"""In log brightness. Below it, a block shows little but the sensor's noise."""
MIN_MATCHING_SHARE = 0.1
MIN_MATCHING_BLOCKS = 5
CAPTION_ROWS = 2
"""A caption that the camera draws shows over any picture, so some matches must lie outside the best rows."""
MIN_DETAILED_BLOCKS = 12
MIN_VISIBLE_BLOCKS = 24
MIN_PLAIN_SHARE = 0.6

_LOG = np.log(np.arange(256, dtype=np.float32) + 16)
# From a hash, since numpy does not promise the same random numbers in every release.
_BYTES = np.frombuffer(hashlib.shake_128(b"edged scene").digest(BLOCK_PX**2 * BITS), np.uint8)
_PLANES = _BYTES.reshape(-1, BITS).astype(np.float32) - 127.5
_Y, _X = (np.mgrid[:ROWS, :COLUMNS] + 0.5) * BLOCK_PX


@dataclass(frozen=True, slots=True, eq=False)
class Backdrop:
    bits: Mask
    """(ROWS, COLUMNS, BITS)"""
    contrast: Floats
    detailed: Mask
    """The blocks that have a pattern to compare."""

    @classmethod
    def of(cls, small: Pixels) -> "Backdrop":
        """Of the band-passed log brightness, which a lamp, a cloud or the exposure changes little."""
        log = cv2.LUT(small, _LOG)
        band = cv2.GaussianBlur(log, (0, 0), 1.0) - cv2.GaussianBlur(log, (0, 0), 3.0)
        blocks = band.reshape(ROWS, BLOCK_PX, COLUMNS, BLOCK_PX).swapaxes(1, 2)
        # Level and upright lines are in every room and along a stream's black bars, so they prove nothing.
        blocks = blocks - blocks.mean(2, keepdims=True)
        flat = (blocks - blocks.mean(3, keepdims=True)).reshape(ROWS, COLUMNS, -1)
        contrast = flat.std(2)
        return cls(flat @ _PLANES > 0, contrast, contrast >= MIN_CONTRAST)

    def only(self, blocks: Mask) -> "Backdrop":
        """With no trace of any other block's pattern."""
        kept = self.detailed & blocks
        return Backdrop(self.bits & kept[..., None], self.contrast, kept)

    def matching(self, seen: "Backdrop") -> Mask:
        close: Mask = np.count_nonzero(self.bits != seen.bits, axis=2) <= MAX_DIFFERING_BITS
        return close & self.detailed & (seen.contrast >= MIN_CONTRAST / 4)

    def still_plain(self, seen: "Backdrop") -> Mask:
        return ~self.detailed & (seen.contrast < np.maximum(MIN_CONTRAST, 2 * self.contrast))

    def share(self, seen: "Backdrop", visible: Mask) -> float:
        """Of the visible blocks that have a pattern, how many show it."""
        return _share(self.matching(seen), self.detailed & visible)

    def shows(self, seen: "Backdrop", visible: Mask) -> bool:
        if self.bare:
            return _share(self.still_plain(seen), ~self.detailed & visible) >= MIN_PLAIN_SHARE
        matching = self.matching(seen) & visible
        return bool(
            matching.sum() >= MIN_MATCHING_BLOCKS
            and np.sort(matching.sum(1))[:-CAPTION_ROWS].sum() >= 2
            and _share(matching, self.detailed & visible) >= MIN_MATCHING_SHARE
        )

    def hidden(self, visible: Mask) -> bool:
        """Whether a person covers so much that the rest cannot be judged."""
        little_detail = not self.bare and (self.detailed & visible).sum() < MIN_DETAILED_BLOCKS
        return bool(little_detail or visible.sum() < MIN_VISIBLE_BLOCKS)

    @property
    def bare(self) -> bool:
        """Whether too little detail would show beside someone who stands in the middle."""
        beside = self.detailed & _BESIDE_A_VISITOR
        return bool(beside.sum() < MIN_DETAILED_BLOCKS or beside.any(1).sum() <= CAPTION_ROWS)


def _share(part: Mask, whole: Mask) -> float:
    return float((part & whole).sum() / max(1, whole.sum()))


def shrink(luma: Pixels) -> Pixels:
    stride = max(1, min(luma.shape[1] // SIZE[0], luma.shape[0] // SIZE[1]) // 2)
    return np.asarray(cv2.resize(luma[::stride, ::stride], SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def shrink_box(box: Box, luma: Pixels) -> Box:
    """Made square first, so that it is the same whatever the detector's box shape."""
    scale = np.divide(SIZE, luma.shape[1::-1])
    return Box.around(*(box.centre * scale), *(box.side * scale))


def around(faces: Iterable[Box]) -> Mask:
    """The blocks clear of these people's heads and shoulders."""
    clear = np.ones((ROWS, COLUMNS), np.bool_)
    for face in faces:
        x, y = face.centre
        across, down = abs(_X - x) - BLOCK_PX / 2, _Y - y
        clear &= (across > 0.65 * face.width) | (down + BLOCK_PX / 2 < -0.9 * face.height)
        clear &= (across > 1.3 * face.width) | (down < 0.7 * face.height)
    return clear


_BESIDE_A_VISITOR = around([Box.around(SIZE[0] / 2, SIZE[1] / 2, 90, 90)])


def moves_as_one(before: Pixels, after: Pixels, face: Box) -> bool:
    """Whether the face has moved and taken its surroundings along, as in a picture that a hand holds."""
    on_face = np.zeros_like(before)
    face.cut(on_face)[:] = 1
    beside = around([face.scaled(1.3)]) & (face.y + face.height > _Y)
    followed = []
    for where in (on_face, np.kron(beside, np.ones((BLOCK_PX, BLOCK_PX), np.uint8))):
        corners = cv2.goodFeaturesToTrack(before, 40, 0.02, 6, mask=where)
        if corners is None or len(corners) < 10:
            return False
        moved, _, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy())
        followed.append((moved - corners).reshape(-1, 2))
    shift = np.median(followed[0], axis=0)
    distance = float(np.linalg.norm(shift))
    along = np.linalg.norm(followed[1] - shift, axis=1) < distance / 2
    return bool(distance >= 0.4 and along.mean() >= 0.6)
