"""Tells a frozen picture from a still scene."""

import zlib

import cv2
import numpy as np

from edged.api import Frame, Pixels

_SAMPLES_ACROSS = 160
_CODEC_RIPPLE = 24
_REMEMBERED = 1024


class Freeze:
    """A sensor's noise never repeats exactly, however still the scene.

    An encoder that is fed one picture cycles through a few versions of it between key frames, so a frame is
    stale if it equals any earlier one, back to the last visible change.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._scene: Pixels | None = None
        self._fresh_s = 0.0

    def stale_for_s(self, frame: Frame) -> float:
        luma = frame.luma
        stride = max(1, luma.shape[1] // _SAMPLES_ACROSS)
        sample = np.ascontiguousarray(luma[::stride, ::stride])
        scene = self._scene
        if (
            scene is None
            or scene.shape != sample.shape
            or len(self._seen) >= _REMEMBERED
            or cv2.norm(scene, sample, cv2.NORM_INF) > _CODEC_RIPPLE
        ):
            self._scene, self._seen = sample, set()
        if (checksum := zlib.crc32(sample.data)) not in self._seen:
            self._seen.add(checksum)
            self._fresh_s = frame.monotonic_s
        return frame.monotonic_s - self._fresh_s
