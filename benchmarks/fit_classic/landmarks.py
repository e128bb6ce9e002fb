"""Fits the landmark regressor and its confidence."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.fit_classic.copies import clutter, copy_of, lines, through_camera, turned
from benchmarks.fit_classic.people import EYES_TO_MOUTH_PX, SIDE_PX, Portrait
from edged.api import Box, Floats, Pixels
from edged_plugins.classic.cascades import load_cascade
from edged_plugins.classic.landmarks import (
    FILE,
    FINDING,
    POLISHING,
    STEPS,
    Regressor,
    evidence,
    observe,
    start_in,
)

COPIES = {"front": 22, "3quarter": 13, "profile": 4, "orl": 11}
"""Of each portrait, and as many of its mirror image."""


def _copies(portraits: Sequence[Portrait], random: Generator) -> Iterator[Portrait]:
    for portrait in portraits:
        for _ in range(COPIES.get(portrait.name.rpartition("_")[2], COPIES["orl"])):
            moved = turned(portrait, random, *random.normal(0, (0.2, 0.17)).clip(-0.4, 0.4))
            copy = copy_of(moved, random)
            stretch = np.eye(2) + random.normal(0, 0.03, (2, 2))
            matrix = np.column_stack([stretch, SIDE_PX / 2 - stretch @ copy.points.mean(axis=0)])
            grey = cv2.warpAffine(copy.grey, matrix, copy.grey.shape, borderMode=cv2.BORDER_REPLICATE)
            copy = copy._replace(grey=grey, points=copy.points @ stretch.T + matrix[:, 2])
            yield from (copy, copy.mirror())


def _first_guess(points: Floats, random: Generator) -> Floats:
    """From a box as the cascades give them: the profile cascade's lies towards the ear."""
    nose = points[2, 0] - points[[0, 1, 3, 4], 0].mean()
    offset = random.normal((0, -0.22), (0.12, 0.1)) * EYES_TO_MOUTH_PX
    offset[0] -= nose * random.uniform(-0.3, 1.8)
    side = EYES_TO_MOUTH_PX * 2.6 * np.exp(random.normal(0, 0.13))
    guess = start_in(Box.around(*(points.mean(axis=0) + offset), side, side))
    roll = cv2.getRotationMatrix2D(guess.mean(axis=0).tolist(), random.normal(0, 11), 1)
    return guess @ roll[:, :2].T + roll[:, 2]


def _ridge(features: Floats, targets: Floats, weights: Floats, penalty: float) -> Floats:
    mean = np.average(features, axis=0, weights=weights).astype(np.float32)
    root = np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
    centred = (features - mean) * root
    gram = (centred.T @ centred).astype(np.float64) + penalty * np.eye(len(mean))
    solution = np.linalg.solve(gram, centred.T @ (targets * root).astype(np.float32))
    solution[-1] = np.average(targets, axis=0, weights=weights) - mean @ solution  # the constant feature
    return solution.astype(np.float32)


def _errors(copies: Sequence[Portrait], guesses: Floats) -> Floats:
    truth = np.array([copy.points for copy in copies])
    return np.linalg.norm(truth - guesses, axis=2).mean(axis=1) / EYES_TO_MOUTH_PX


def _fit_moves(copies: Sequence[Portrait], random: Generator) -> tuple[Floats, Floats]:
    """Each step's matrix, and where the copies' landmarks end up."""
    truth = np.array([copy.points for copy in copies])
    guesses = np.array([_first_guess(points, random) for points in truth])
    moves = []
    for number, step in enumerate(STEPS):
        if number:  # Unseen faces are further off after a step than the fitted ones.
            guesses += random.normal(0, 1.2, (len(truth), 1, 2)) + random.normal(0, 0.5, truth.shape)
        seen = (observe(copy.grey, guess, step) for copy, guess in zip(copies, guesses, strict=True))
        features, backs = map(np.array, zip(*seen, strict=True))
        targets = (truth - guesses) @ np.linalg.inv(backs).transpose(0, 2, 1)
        errors = _errors(copies, guesses)
        weights = 1 / (1 + (errors / (2 * np.median(errors))) ** 2)
        moves.append(_ridge(features, targets.reshape(-1, 10), weights, 2e-3))
        guesses += (features @ moves[-1]).reshape(-1, 5, 2) @ backs.transpose(0, 2, 1)
        print(f"landmarks, step {number + 1}: median error {np.median(_errors(copies, guesses)):.3f}")
    return np.array(moves), guesses


def _false_hits(portraits: Sequence[Portrait], random: Generator) -> Iterator[tuple[Pixels, Box]]:
    """What the cascades take for faces in clutter and in portraits on their side, and parts of heads."""
    cascades = [load_cascade("frontalface_alt2"), load_cascade("profileface")]
    for number in range(4000):
        portrait = portraits[random.integers(len(portraits))]
        sideways = np.rot90(portrait.grey, random.integers(1, 4))
        scene = sideways if number % 5 == 0 else lines(random) if number % 5 < 3 else clutter(random)
        grey = through_camera(scene.astype(np.float32), random)
        small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for hit in cascades[number % 2].detectMultiScale(small, 1.2, 0)[:3]:
            yield grey, Box(*(2 * hit).tolist())
        for side in random.uniform(50, 120, 3):
            yield grey, Box.around(*random.uniform(60, 130, 2), side, side)
        side = random.uniform(35, 80)
        yield copy_of(portrait, random).grey, Box.around(*random.uniform(20, 170, 2), side, side)


def logistic(faces: Floats, others: Floats, penalty: float) -> Floats:
    """Logistic regression, by Newton's method. The last feature must be constant."""
    features = np.concatenate([faces, others])
    is_face = np.arange(len(features)) < len(faces)
    balance = np.where(is_face, 1 / len(faces), 1 / len(others)) / 2
    odds = np.zeros(len(features))
    for _ in range(8):
        chance = 1 / (1 + np.exp(-odds))
        spread = np.maximum(chance * (1 - chance), 1e-4)
        weights = spread * balance
        working = (odds + (is_face - chance) / spread)[:, None]
        identify = _ridge(features, working, weights, penalty / weights.sum())[:, 0]
        odds = features @ identify
    kept = odds > 0
    print(f"Keeps {kept[is_face].mean():.3f} of faces, {kept[~is_face].mean():.3f} of others")
    return identify


def fit_landmarks(portraits: Sequence[Portrait]) -> None:
    random = np.random.default_rng(0)
    copies = list(_copies(portraits, random))
    moves, ends = _fit_moves(copies, random)
    regressor = Regressor(moves, np.zeros(moves.shape[1]))
    good = np.flatnonzero(_errors(copies, ends) < 0.15)[::2]
    faces = [evidence(copies[number].grey, ends[number]) for number in good]
    others = []
    for grey, box in _false_hits(portraits, random):
        end = regressor.descend(grey, start_in(box), FINDING + POLISHING)
        found_the_face = np.linalg.norm(end.mean(axis=0) - SIDE_PX / 2) < 10 and np.ptp(end[:, 1]) > 33
        if not found_the_face:
            others.append(evidence(grey, end))
    np.savez_compressed(FILE, moves=moves, identify=logistic(np.array(faces), np.array(others), 4e-5))
