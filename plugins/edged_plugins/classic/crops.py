"""Cutting a face out of its picture, and evening out its light."""

import cv2
import numpy as np

from edged.api import FIVE_POINTS_112, Face, Floats, Pixels, centred, similarity, warp


def grey_warp(bgr: Pixels, matrix: Floats, size: tuple[int, int]) -> Pixels:
    return cv2.cvtColor(warp(bgr, matrix, size, cv2.BORDER_REPLICATE), cv2.COLOR_BGR2GRAY)


def box_crop(face: Face, side_px: int) -> Pixels:
    """The papers' crop: the detector's box as a grey square, with no alignment."""
    matrix = centred(face.box.centre, side_px / face.box.side, side_px)
    return face.once(("box crop", side_px), lambda: grey_warp(face.bgr, matrix, (side_px, side_px)))


def registered_crop(face: Face, side_px: int) -> Pixels:
    """A grey square in which the landmarks are where they are in every other."""
    matrix = similarity(face.points(), (FIVE_POINTS_112 - (0, 8)) * (side_px / 112))
    return face.once(("registered", side_px), lambda: grey_warp(face.bgr, matrix, (side_px, side_px)))


def blur(picture: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma), np.float32)


def even_light(grey: Pixels, scale: float = 1.0) -> Floats:
    """Log brightness, band-passed and divided by its local contrast. `scale` is 1 for a 128 px face."""
    log = np.log(blur(grey.astype(np.float32), 1.4 * scale) + 4)
    detail = log - blur(log, 4 * scale)
    return np.asarray(detail / np.sqrt(blur(detail * detail, 6 * scale) + 1e-4), np.float32)
