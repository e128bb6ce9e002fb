"""A camera's aspect, rotation, zones and ignore masks."""

import cv2
import numpy as np

from edged.api import Box, Face, Frame, Pixels, SourceOptions

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_MASK_SIDE = 512


class RegionOfInterest:
    def __init__(self, source: SourceOptions) -> None:
        self._aspect, self._rotate = source.aspect, source.rotate
        self._min_face_px = source.min_face_px
        self.mask: Pixels = np.full((_MASK_SIDE, _MASK_SIDE), 0 if source.zones else 255, np.uint8)
        """255 where faces count, whatever the frame's size."""
        for polygons, value in ((source.zones, 255), (source.ignore, 0)):
            for polygon in polygons:
                cv2.fillPoly(
                    self.mask, [np.rint(np.array(polygon) * (_MASK_SIDE - 1)).astype(np.int32)], value
                )

    def rotated(self, frame: Frame) -> Frame:
        """Upright, and with square pixels."""
        if self._aspect:
            frame = frame.with_aspect(self._aspect)
        if not self._rotate:
            return frame
        rotation, luma = _ROTATIONS[self._rotate], np.rot90(frame.luma, -self._rotate // 90)
        return Frame(
            lambda: cv2.rotate(frame.bgr, rotation), frame.monotonic_s, frame.index, luma, frame.bodies
        )

    def admits(self, face: Face) -> bool:
        """Whether a newly found face may begin a visit."""
        return max(face.box.width, face.box.height) >= self._min_face_px and self.counts(face.box, face.bgr)

    def counts(self, box: Box, picture: Pixels) -> bool:
        """Whether the centre of a face is somewhere that is watched."""
        shares = (at / side for at, side in zip(box.centre, picture.shape[1::-1], strict=True))
        x, y = (min(max(share, 0), 1) * (_MASK_SIDE - 1) for share in shares)
        return bool(self.mask[int(y), int(x)])
