"""Copies of a portrait under other light, behind glasses, before clutter and through worse cameras."""

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.fit_classic.lamps import shading
from benchmarks.fit_classic.people import SIDE_PX, Portrait
from edged.api import Floats, Pixels
from edged_plugins.classic.crops import blur
from edged_plugins.classic.frontal import SHAPE, resample
from edged_plugins.classic.landmarks import nose_offset

_HALF = SIDE_PX // 2
_Y, _X = np.mgrid[:_HALF, :_HALF].astype(np.float32) * 2


def _bump(centre: Floats, width: float, height: float) -> Floats:
    return np.exp(-(((_X - float(centre[0])) / width) ** 2) - ((_Y - float(centre[1])) / height) ** 2)


def _from_centre(points: Floats, width: float, height: float) -> Floats:
    """Squared distance from the middle of the head, which lies behind the nose; 1 on its outline."""
    x, y = points[[0, 1, 3, 4]].mean(axis=0).tolist()
    x -= 1.6 * (float(points[2, 0]) - x)
    return ((_X - x) / width) ** 2 + ((_Y - y + 10) / height) ** 2


def _relief(points: Floats, random: Generator) -> Floats:
    """A plausible depth map, in pixels towards the camera."""
    eyes, nose, mouth = points[:2].mean(axis=0), points[2], points[3:].mean(axis=0)
    depth = 45 * np.sqrt(np.maximum(1 - _from_centre(points, random.uniform(44, 54), 76), 0.01))
    features = [
        (nose, 7, 7, 10),
        ((nose + eyes) / 2, 5.5, 13, 7),
        (mouth, 15, 7, 3),
        (mouth + np.array([0, 20]), 14, 8, 4),
        *((eye - (0, 1), 13, 8, -5) for eye in points[:2]),
        *((eye + np.array([0, 19]), 12, 11, 2) for eye in points[:2]),
    ]
    for centre, width, height, rise in features:
        depth += rise * random.uniform(0.4, 1.4) * _bump(centre, width, height)
    return depth


def _shading(points: Floats, random: Generator) -> Floats:
    """One lamp, with its cast shadows and its shine, over ambient light."""
    depth = _relief(points, random)
    side, rise = random.uniform(-1.5, 1.5), random.uniform(-1.1, 0.4)
    lx, ly, lz = float(np.sin(side) * np.cos(rise)), float(np.sin(rise)), float(np.cos(side) * np.cos(rise))
    dy, dx = np.gradient(depth, 2)
    length = np.sqrt(dx * dx + dy * dy + 1)
    lit = np.maximum(lz - lx * dx - ly * dy, 0) / length
    for reach in (4, 9, 16):
        ahead = cv2.remap(depth, (_X + reach * lx) / 2, (_Y + reach * ly) / 2, cv2.INTER_LINEAR)
        lit *= np.clip(1 - (ahead - depth - reach * lz) / 2, 0, 1)
    shine = np.clip((lz + 1 - lx * dx - ly * dy) / length / (2 + 2 * lz) ** 0.5, 0, 1) ** 30
    light = random.uniform(0.05, 0.7) + cv2.GaussianBlur(lit, (0, 0), random.uniform(0.5, 2))
    light += random.uniform(0, 0.6) * shine
    return cv2.resize(light / light[30:66, 30:66].mean(), (SIDE_PX, SIDE_PX)) ** 0.6


def clutter(random: Generator, side_px: int = SIDE_PX) -> Pixels:
    """Overlapping shapes of all sizes, which have much the same statistics as real scenes."""
    picture = np.full((side_px, side_px), random.integers(256), np.uint8)
    sizes = np.sort(4 / random.uniform(0.03, 1, side_px**2 // 500))[::-1]
    for size in sizes:
        shape = (random.uniform(0, side_px, 2).tolist(), (size * random.uniform(0.3, 3, 2)).tolist(), 0.0)
        shape = (*shape[:2], random.normal(0, random.choice([3, 60])))
        if random.random() < 0.5:
            cv2.ellipse(picture, shape, int(random.integers(256)), -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), int(random.integers(256)))
    return cv2.GaussianBlur(picture, (0, 0), random.uniform(0.5, 3))


def lines(random: Generator) -> Pixels:
    """Floorboards, blinds, cables or cloth, which clutter partly hides."""
    picture = np.full((SIDE_PX, SIDE_PX), 128, np.uint8)
    angle, wobble, contrast = random.uniform(0, np.pi), random.choice([0.02, 0.2, 2]), random.uniform(4, 60)
    for _ in range(random.integers(2, 60)):
        direction = random.normal(angle, wobble)
        reach = np.array([np.cos(direction), np.sin(direction)]) * random.uniform(10, 200)
        ends = (random.uniform(0, SIDE_PX, 2) + np.array([reach, -reach])).astype(int).tolist()
        cv2.line(picture, *ends, random.normal(128, contrast), int(random.integers(1, 7)), cv2.LINE_AA)
    return np.where(clutter(random) > random.uniform(120, 300), clutter(random), picture)


def _with_glasses(grey: Floats, points: Floats, random: Generator) -> Floats:
    frame = np.zeros(grey.shape, np.uint8)
    radii = np.array([np.ptp(points[:2, 0]) * random.uniform(0.36, 0.45), random.uniform(8, 14)])
    direction = np.linspace(0, 2 * np.pi, 24)
    circle = np.column_stack([np.cos(direction), np.sin(direction)])
    rim = np.sign(circle) * np.abs(circle) ** random.uniform(0.4, 1) * radii
    lenses = points[:2] + np.array([0, random.uniform(0, 5)])
    bridge = lenses + np.array([[radii[0], -4], [-radii[0], -4]])
    lines = [(line * 8).astype(np.int32) for line in (lenses[0] + rim, lenses[1] + rim, bridge)]
    cv2.polylines(frame, lines, False, 255, int(random.integers(1, 3)), cv2.LINE_AA, 3)
    if random.random() < 0.4:
        glint, size = random.normal(0, 4, 2), random.integers(1, 5, 2).tolist()
        grey = grey.copy()
        for lens in lenses:
            cv2.ellipse(grey, (lens + glint).astype(int).tolist(), size, 0, 0, 360, 220, -1)
    return grey + frame * np.float32(random.uniform(0.3, 0.9) / 255) * (random.choice([20, 20, 230]) - grey)


def through_camera(grey: Floats, random: Generator, harshness: float = 1.0) -> Pixels:
    """Exposure, tone curve, blur, few pixels, noise and compression."""
    level = random.choice([35, 60, 100, 140, 170, 230]) * random.uniform(0.8, 1.2)
    grey = (np.maximum(grey, 0) / (grey[64:128, 64:128].mean() + 1)) ** np.float32(random.uniform(0.7, 1.5))
    grey = np.minimum(grey.astype(np.float32) * np.float32(level), 255)
    if random.random() < 0.5 * harshness:
        grey = cv2.GaussianBlur(grey, (0, 0), random.uniform(0.5, 2.2), sigmaY=random.uniform(0.5, 2.2))
    side = round(SIDE_PX * random.uniform(0.33, 0.9)) if random.random() < 0.6 * harshness else SIDE_PX
    grey = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
    grey += random.standard_normal(grey.shape, np.float32) * (5 * harshness * random.random() ** 2)
    small = np.clip(grey, 0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 98))])[1]
    return cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), (SIDE_PX, SIDE_PX))


def _before_clutter(grey: Floats, from_centre: Floats, random: Generator) -> Floats:
    outside = np.clip((from_centre - 1) * 8, 0, 1)
    scene = cv2.resize(clutter(random, _HALF), grey.shape) * np.float32(random.uniform(0.3, 3))
    return grey + cv2.resize(outside, grey.shape) * (scene - grey)


def copy_of(portrait: Portrait, random: Generator, harshness: float = 1.0) -> Portrait:
    """The same person on another day. The landmarks stay where they are."""
    grey, points = portrait.grey.astype(np.float32), portrait.points
    if random.random() < 0.2 and np.ptp(points[:2, 0]) > 20:
        grey = _with_glasses(grey, points, random)
    if random.random() < 0.7:
        grey = grey * _shading(points, random)
    if random.random() < 0.6:
        grey = _before_clutter(grey, _from_centre(points, random.uniform(46, 60), 78), random)
    return portrait._replace(grey=through_camera(grey, random, harshness))


def turned(portrait: Portrait, random: Generator, yaw: float, pitch: float) -> Portrait:
    """The head turned a little further, by these angles in radians."""
    depth = (
        cv2.resize(cv2.GaussianBlur(_relief(portrait.points, random), (0, 0), 1.5), portrait.grey.shape) - 40
    )
    y, x = np.mgrid[:SIDE_PX, :SIDE_PX].astype(np.float32)
    flow = np.array([np.tan(yaw), np.tan(pitch)], np.float32)
    grey = cv2.remap(
        portrait.grey, x - flow[0] * depth, y - flow[1] * depth, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    points = portrait.points
    for _ in range(4):
        column, row = points.round().astype(int).T
        points = portrait.points + depth[row, column, None] * flow
    return portrait._replace(grey=grey, points=points)


def _room_light(points: Floats, random: Generator) -> Floats:
    if abs(nose_offset(points)) > 0.2:
        return _shading(points, random)
    step_px, corner = 1.6, (-72, -62)
    y, x = np.mgrid[corner[1] : 98 : step_px, corner[0] : 73 : step_px].astype(np.float32)
    on_grid = np.column_stack([(SHAPE - corner) / step_px, np.ones(5)])
    matrix = np.linalg.lstsq(on_grid, points, rcond=None)[0].T
    return cv2.warpAffine(shading(x, y, random), matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REPLICATE)


def another_day(portrait: Portrait, random: Generator) -> Portrait:
    """A closer imitation than `copy_of`, for matchers, which look at finer detail than the landmarks do."""
    moved = turned(portrait, random, *random.normal(0, (0.15, 0.18)).clip(-0.4, 0.4))
    points, size = moved.points, moved.grey.shape
    twitch = cv2.resize(random.standard_normal((10, 10, 2), np.float32), size, interpolation=cv2.INTER_CUBIC)
    pixels = np.indices(size, np.float32).T
    # A camera at arm's length enlarges the nose and narrows the cheeks.
    depth = cv2.resize(blur(_relief(points, random), 1.5), size)[..., None] - 40
    flow = 0.9 * twitch - depth * (pixels - SIDE_PX / 2) * np.float32(random.uniform(-0.001, 0.005))
    grey = resample(moved.grey.astype(np.float32), pixels + flow)
    points = points - flow[tuple(points.round().astype(int).T[::-1])]
    if random.random() < 0.2 and np.ptp(points[:2, 0]) > 20:
        grey = _with_glasses(grey, points, random)
    if random.random() < 0.8:
        grey = grey * _room_light(points, random)
    if random.random() < 0.6:  # Slanting light embosses the face's own relief.
        sigma = random.uniform(1, 3)
        slopes = np.gradient(blur(np.log(grey + 8), sigma))
        grey = grey * np.exp(np.tensordot(random.normal(0, sigma / 2, 2), slopes, 1)).astype(np.float32)
    if random.random() < 0.5:  # Cameras sharpen.
        grey = grey + np.float32(random.uniform(0, 1.2)) * (grey - blur(grey, random.uniform(1, 4)))
    if random.random() < 0.4:
        grey = _before_clutter(grey, _from_centre(points, random.uniform(50, 62), 82), random)
    return moved._replace(grey=through_camera(grey, random, 0.7))
