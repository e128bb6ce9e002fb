"""The motion gate: where and when a frame is worth scanning for new faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edged.api import Box, Frame, Pixels

CHECK_EVERY_S = 0.095
CHANGE_LEVELS = 8
REFRESH_S = 120.0
"""A scene that never changes is still scanned this often."""
SECOND_TRY_S = 0.5
"""A face that arrived and froze, or was missed once, gets another scan after this long."""


@dataclass(slots=True)
class _Tier:
    """Scans for one range of face sizes. Small faces cost most to find, and are furthest from the door."""

    size_factor: float
    frames_per_s: float
    """The area that it may scan, in whole frames."""
    credit: float = 1.0
    reference: Pixels | None = None
    """The scene as this tier last scanned it."""
    scanned_s: float = 0.0
    retry: Sequence[Box] = ()


def _merged(boxes: list[Box]) -> list[Box]:
    merged: list[Box] = []
    for box in boxes:
        while other := next((other for other in merged if other.intersection(box).area), None):
            merged.remove(other)
            x, y = min(box.x, other.x), min(box.y, other.y)
            right = max(box.x + box.width, other.x + other.width)
            box = Box(x, y, right - x, max(box.y + box.height, other.y + other.height) - y)
        merged.append(box)
    return merged


class MotionGate:
    def __init__(self, min_face_px: int, mask: Pixels) -> None:
        self._min_face_px = min_face_px
        self._mask = mask
        self._cell_px = 2 * max(2, min_face_px // 7)
        self._tiers = [_Tier(1.0, 0.4), _Tier(2.0, 1.7)]
        self._checked_s: float | None = None

    def reset(self) -> None:
        """Scan the whole of the next frame."""
        self._checked_s = None
        for tier in self._tiers:
            tier.reference, tier.credit, tier.retry = None, 1.0, ()

    def regions(self, frame: Frame, tracked: Sequence[Box]) -> tuple[list[Box], int]:
        """The parts of this frame to scan, and the smallest face to look for there."""
        now = frame.monotonic_s
        elapsed = CHECK_EVERY_S if self._checked_s is None else now - self._checked_s
        if elapsed < CHECK_EVERY_S:
            return [], 0
        self._checked_s = now
        for tier in self._tiers:
            tier.credit = min(1.0, tier.credit + elapsed * tier.frames_per_s)
        ready = [tier for tier in self._tiers if tier.credit > 0]
        cells = self._cells(frame.luma) if ready else frame.luma
        for tier in ready:
            size_px = round(self._min_face_px * tier.size_factor)
            changed = self._changed(tier, cells, frame, tracked, size_px)
            regions = changed or (list(tier.retry) if now - tier.scanned_s >= SECOND_TRY_S else [])
            if regions:
                tier.credit -= sum(region.area for region in regions) / frame.luma.size
                tier.retry = changed
                # A scan for small faces finds the large ones too.
                for covered in self._tiers[self._tiers.index(tier) :]:
                    covered.reference, covered.scanned_s = cells, now
                return regions, size_px
        return [], 0

    def moved(self, frame: Frame) -> bool:
        """Whether anything worth a scan has changed since this last said so. It replaces `regions`."""
        tier, cells = self._tiers[0], self._cells(frame.luma)
        tier.scanned_s = frame.monotonic_s
        if moved := bool(self._changed(tier, cells, frame, (), self._min_face_px)):
            tier.reference = cells
        return moved

    def _cells(self, luma: Pixels) -> Pixels:
        """Mean brightness of small squares, from a sample of their pixels: enough to average noise away."""
        stride = self._cell_px // 2
        columns, rows = (max(1, side // self._cell_px) for side in luma.shape[::-1])
        sample = np.ascontiguousarray(
            luma[: rows * self._cell_px : stride, : columns * self._cell_px : stride]
        )
        return cv2.blur(cv2.resize(sample, (columns, rows), interpolation=cv2.INTER_AREA), (2, 2))

    def _changed(
        self, tier: _Tier, cells: Pixels, frame: Frame, tracked: Sequence[Box], size_px: int
    ) -> list[Box]:
        stale = frame.monotonic_s - tier.scanned_s > REFRESH_S
        if tier.reference is None or tier.reference.shape != cells.shape or stale:
            moved = np.full_like(cells, 255)
        else:
            moved = cv2.threshold(cv2.absdiff(cells, tier.reference), CHANGE_LEVELS, 255, cv2.THRESH_BINARY)[
                1
            ]
            if not cv2.countNonZero(moved):
                return []
        moved &= cv2.resize(self._mask, cells.shape[::-1], interpolation=cv2.INTER_NEAREST)
        cell = self._cell_px
        for box in tracked:
            Box(*(value // cell for value in box.scaled(1.6))).cut(moved)[:] = 0
        grown = cv2.dilate(moved, np.ones((3, 3), np.uint8))
        blobs = cv2.connectedComponentsWithStats(grown)[2][1:, :4] * cell
        # What moves may be only an eye or an edge of a face, so look around it.
        padded = [
            Box(x - size_px, y - size_px, width + 2 * size_px, height + 2 * size_px).within(frame.luma)
            for x, y, width, height in blobs.tolist()
            if max(width, height) >= size_px
        ]
        return _merged(padded)
