"""Whether a scene has been still for long enough that its camera may sleep."""

import math

from edged.api import Frame, SourceOptions
from edged.tracking.motion import MotionGate
from edged.tracking.region import RegionOfInterest

STILL_S = 2.0
"""Time enough for the motion gate to scan what changed, at its slowest, and for a visit to begin."""
_REST_S = 0.5
"""After a change, frames are not compared for this long, so that a busy camera pays little for it."""


class Stillness:
    """A `Sleep` that goes by what the camera sees. A change is what the pipeline's own gate would scan."""

    def __init__(self, source: SourceOptions) -> None:
        self._region = RegionOfInterest(source)
        self._gate = MotionGate(source.min_face_px, self._region.mask)
        self._moved_s = -math.inf
        self.faces_in_view = False
        """Someone who stands still is still looked at."""
        self.packets_held = 0

    def allowed(self, now_s: float) -> bool:
        return not self.faces_in_view and now_s - self._moved_s >= STILL_S

    def moved(self, frame: Frame) -> bool:
        if frame.monotonic_s - self._moved_s < _REST_S:
            return True
        if moved := self._gate.moved(self._region.rotated(frame)):
            self._moved_s = frame.monotonic_s
        return moved

    def held(self) -> None:
        self.packets_held += 1
