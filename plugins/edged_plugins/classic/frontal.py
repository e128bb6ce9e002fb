"""A face as it would look from the front, read off a generic head that is posed by the five landmarks.

Head coordinates are in pixels of the frontal crop: x across from the middle line, y down from the eyes, and z
towards the camera from the plane of the eyes.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edged.api import Face, Floats, Pixels, centred
from edged_plugins.classic.crops import grey_warp
from edged_plugins.classic.landmarks import nose_offset

SIDE_PX = 120
SHAPE = np.array([[-20.7, 0], [20.7, 0], [0, 24], [-18, 42], [18, 42]])
"""The landmarks on the head."""
NOSE_PX = 18
"""How far the nose tip stands out."""
_TOP = -38
_AXIS_PX = 70
"""How far behind the eyes a simulated view turns the head."""
_PLANE = np.linalg.pinv(np.column_stack([SHAPE, np.ones(5)])[[0, 1, 3, 4]])
_PORTRAIT_PX = 192


class HeadPose(NamedTuple):
    """A simulated view: how much further the head is turned, in radians."""

    yaw: float = 0
    pitch: float = 0


FRONT = HeadPose()


def _depth(x: Floats, y: Floats) -> Floats:
    """A cylinder that falls away at the chin and the forehead, with a nose, lips and brows."""
    skull = 48 * np.sqrt(np.maximum(1 - (x / 50) ** 2, 0.02)) - 43.7
    skull -= np.maximum(y - 45, 0) ** 2 / 120 + np.maximum(-y - 12, 0) ** 2 / 150
    nose = 13 * np.exp(-((x / 8) ** 2) - ((y - 23) / np.where(y < 23, 16, 6)) ** 2)
    lips = 3 * np.exp(-((x / 14) ** 2) - ((y - 42) / 10) ** 2)
    return np.asarray(skull + nose + lips + 3 * np.exp(-(((y + 11) / 7) ** 2)))


@cache
def _head(view: HeadPose) -> Floats:
    """(pixels, 4): x, y, 1, z."""
    y, x = np.mgrid[:SIDE_PX, :SIDE_PX].reshape(2, -1) + np.array([[_TOP], [-(SIDE_PX - 1) / 2]])
    z = _depth(x, y)
    columns = [x + view.yaw * (z + _AXIS_PX), y + view.pitch * (z + _AXIS_PX), np.ones_like(x), z]
    return np.column_stack(columns).astype(np.float32)


def _camera(points: Floats) -> Floats:
    """(4, 2): the affine camera. Eyes and mouth give the face's plane, and the nose the depth axis."""
    plane = _PLANE @ points[[0, 1, 3, 4]]
    return np.vstack([plane, (points[2] - np.append(SHAPE[2], 1) @ plane) / NOSE_PX])


def centring(points: Floats, eyes_to_mouth_px: float, side_px: int) -> Floats:
    """The 2x3 matrix that puts the landmarks in the middle of a square, at this size and without turning."""
    length = float(np.linalg.norm(points[:2].mean(axis=0) - points[3:].mean(axis=0)))
    scale = eyes_to_mouth_px / max(length, 1)
    return centred(points.mean(axis=0), scale, side_px)


def frontal_crop(face: Face, view: HeadPose = FRONT) -> Pixels:
    """Grey. Of a turned face only the near half is true."""

    def posed() -> tuple[Pixels, Floats]:
        matrix = centring(face.points(), SHAPE[3, 1], _PORTRAIT_PX)
        camera = _camera(face.points() @ matrix[:, :2].T + matrix[:, 2])
        return grey_warp(face.bgr, matrix, (_PORTRAIT_PX, _PORTRAIT_PX)), camera.astype(np.float32)

    def crop() -> Pixels:
        portrait, camera = face.once("posed head", posed)
        return resample(portrait, (_head(view) @ camera).reshape(SIDE_PX, SIDE_PX, 2))

    return face.once(("frontal crop", view), crop)


def in_picture(face: Face) -> Floats:
    """1 where the frontal crop was read from the picture, and 0 where it repeats the picture's border."""
    positions = _head(FRONT) @ _camera(face.points()).astype(np.float32)
    inside = (positions > -1) & (positions < face.bgr.shape[1::-1])
    return np.asarray(inside[:, 0] & inside[:, 1], np.float32).reshape(SIDE_PX, SIDE_PX)


def resample(picture: Pixels, positions: Floats) -> Pixels:
    """The picture at each of (height, width, 2) positions."""
    x, y = cv2.split(positions)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def yaw_deg(face: Face) -> float:
    """Positive when the nose points to the picture's right."""
    points = face.points()
    across, down = np.linalg.norm(_PLANE[:2] @ points[[0, 1, 3, 4]], axis=1)
    return float(np.degrees(np.arctan2(nose_offset(points) * SHAPE[3, 1] / NOSE_PX * down, across)))
