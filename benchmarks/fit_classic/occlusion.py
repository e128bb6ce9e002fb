"""Fits what tells a face's cells from covered ones, on portraits behind shapes that are drawn at random."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.fit_classic.copies import another_day, clutter, lines, through_camera
from benchmarks.fit_classic.landmarks import logistic
from benchmarks.fit_classic.people import SIDE_PX, Portrait
from edged.api import Floats
from edged_plugins.classic import OCCLUSION, landmarks, occlusion
from edged_plugins.classic.cells import averaged
from edged_plugins.classic.crops import blur
from edged_plugins.classic.frontal import frontal_crop

COPIES = {"front": 15, "3quarter": 3, "profile": 0, "orl": 6}
CELLS_OF_A_COPY = 30
_Y, _X = np.mgrid[:SIDE_PX, :SIDE_PX].astype(np.float32) - SIDE_PX / 2


def _area(random: Generator) -> Floats:
    """1 under the cover: around the face, to one side of a line, in blobs, or along strokes."""
    form = random.integers(5)
    x, y = _X - random.normal(0, 3), _Y - random.normal(0, 6)
    if form == 0:
        power, width, height = random.choice([2, 2, 12]), random.uniform(32, 50), random.uniform(42, 66)
        return np.asarray(np.abs(x / width) ** power + np.abs(y / height) ** power > 1, np.float32)
    if form == 1:
        angle = random.choice([0, 0, 0, 2, 2, 1, 3]) * np.pi / 2 + random.normal(0, 0.2)
        along, across = x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
        return np.asarray(across + random.normal(0, 0.006) * along**2 > random.uniform(-8, 45), np.float32)
    area = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    for _ in range(random.integers(1, 3 if form < 4 else 7)):
        size = random.uniform(15, 60, 2) if form < 4 else (random.uniform(20, 200), random.uniform(2, 8))
        shape = (random.uniform(55, 137, 2).tolist(), list(size), random.normal(0, random.choice([3, 90])))
        cv2.ellipse(area, shape, 1, -1)
    return np.asarray(area | area[:, ::-1] if form == 3 else area, np.float32)


def _material(skin: float, random: Generator) -> Floats:
    """Plain, folded, woven or cluttered, and at times as bright as the skin."""
    level = random.choice([random.uniform(0, 40), random.uniform(0, 270), skin * random.uniform(0.8, 1.2)])
    form = random.integers(6)
    if form < 2:
        return np.asarray(level * (1 + form * (random.normal(0, 0.003) * _X + random.normal(0, 0.003) * _Y)))
    if form < 4:
        bent = _Y + random.normal(0, 0.005) * _X**2
        waves = [np.sin(random.normal(0, 0.3) * _X + random.normal(0, 0.4) * bent) for _ in range(form - 1)]
        pattern = np.tanh(np.prod(waves, axis=0) * random.choice([1, 5]) + random.uniform(0, 3))
        return np.asarray(level * (1 + random.uniform(0.03, 0.5) * (pattern - 0.5)))
    scene = lines(random) if form == 4 else clutter(random)
    return np.asarray(level + random.uniform(0.2, 1.2) * (scene - scene.mean()))


def covered(portrait: Portrait, random: Generator) -> tuple[Portrait, Floats]:
    """The portrait with something before or behind it, and where that is."""
    area, grey = blur(_area(random), random.uniform(0.4, 1.3)), portrait.grey
    opacity = min(random.uniform(0.3, 3), 1)
    mixed = grey + opacity * area * (
        _material(float(grey[80:112, 80:112].mean()), random).clip(0, 255) - grey
    )
    seen = through_camera(mixed, random, 0.5) if random.random() < 0.5 else mixed.astype(np.uint8)
    return portrait._replace(grey=seen), area


def _sharpened(portrait: Portrait, random: Generator) -> Portrait:
    """Stubble, a hard light or a camera's own contrast must not pass for a cover."""
    grey = portrait.grey.astype(np.float32)
    grey += np.float32(max(random.uniform(-0.7, 1.3), 0)) * (grey - blur(grey, random.uniform(1, 8)))
    return portrait._replace(grey=grey.clip(0, 255).astype(np.uint8))


def _examples(portraits: Sequence[Portrait], random: Generator) -> Iterator[tuple[Floats, float, Floats]]:
    """Each copy's measures, its turn, and how much of each cell is covered."""
    for portrait in portraits:
        for number in range(COPIES.get(portrait.name.rpartition("_")[2], COPIES["orl"])):
            copy = (another_day, _sharpened)[random.integers(2)](portrait, random)
            copy, area = covered(copy, random) if number % 3 else (copy, np.zeros(copy.grey.shape))
            points = landmarks.shipped().descend(copy.grey, copy.points, landmarks.POLISHING)
            face, cover = (
                copy._replace(grey=grey, points=points).face()
                for grey in (copy.grey, (255 * area).astype(np.uint8))
            )
            share = averaged(frontal_crop(cover)[..., None] / np.float32(255))[..., 0]
            yield occlusion.measures(frontal_crop(face)), landmarks.turn_of(points), occlusion.sides(share)


def _usual(bare: Floats) -> occlusion.Usual:
    mean = bare.mean(axis=0)
    off = (bare - mean)[..., :8]
    covariance = np.einsum("nrci,nrcj->rcij", off, off) / len(off)
    return occlusion.Usual(mean, bare.std(axis=0), np.linalg.cholesky(np.linalg.inv(covariance)))


def fit_occlusion(portraits: Sequence[Portrait]) -> None:
    random = np.random.default_rng(3)
    examples = list(_examples(portraits, random))
    usual = _usual(
        np.concatenate([own for own, turn, share in examples if abs(turn) < 0.2 and not share.any()])
    )
    cells, shares = [], []
    for measured, turn, share in examples:
        near = [0, 1] if abs(turn) < 0.2 else [int(turn < 0)]
        chosen = random.choice(share[near].size, CELLS_OF_A_COPY, replace=False)
        cells.append(occlusion.features(measured, turn, usual)[near].reshape(share[near].size, -1)[chosen])
        shares.append(share[near].ravel()[chosen])
    seen, cover = np.concatenate(cells), np.concatenate(shares)
    rows, columns = np.triu_indices(seen.shape[1])
    bare, hidden = (own[:, rows] * own[:, columns] for own in (seen[cover < 0.01], seen[cover > 0.08]))
    odds = np.zeros((seen.shape[1],) * 2, np.float32)
    odds[rows, columns] = -logistic(bare, hidden, 3e-4)
    np.savez_compressed(OCCLUSION, **usual._asdict(), odds=odds)
    occlusion.shipped.cache_clear()
