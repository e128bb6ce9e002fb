"""The first paper's protocol: rank-1 by pose, one frontal photo enrolled."""

import re
import time
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import datasets as data
from edged.api import Box, Face, Floats
from edged.config import parse_config
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, read_people
from edged.recognition.options import FusionOptions

MATCHERS = ("LBP", "LGBP", "OSS", "SIFT", "PS", "ASIFT")
BOTH, UNTOLD = "ASIFT-PS", "PS, pose estimated"
FACE, PICTURE, NO_FACE, NO_HEAD = VIEWS = (
    "face alone",
    "whole picture",
    "face covered",
    "head and collar covered",
)
BALANCES = range(1, 16)
PAPER_BALANCE = FusionOptions().balance
FERET_POSES = {-60: "bi", -40: "bh", -25: "bg", -15: "bf", 15: "be", 25: "bd", 40: "bc", 60: "bb"}


class PoseSet(NamedTuple):
    name: str
    enrolled: list[Sample]
    probes: dict[int, list[Sample]]
    """By angle."""


def feret(folder: Path) -> PoseSet:
    """FOLDER/<person>/<photo>, named by pose code (bb.png) or as FERET does (01013bb010_960521.tif)."""
    photos = read_people(folder)

    def posed(code: str) -> list[Sample]:
        return [photo for photo in photos if re.match(rf"\d*{code}(?![a-z])", photo.path.name)]

    probes = {angle: posed(code) for angle, code in FERET_POSES.items() if posed(code)}
    if not posed("ba") or not probes:
        raise SystemExit(
            f"{folder} needs a folder for each person, with the frontal `ba` and poses `bb` to `bi`."
        )
    return PoseSet("FERET", posed("ba"), probes)


def one_sitting(series: str) -> PoseSet:
    """As in FERET, the enrolled photo and the probes were taken minutes apart."""
    probes = {pan: data.pointing(series, [pan]) for pan in (-45, -30, -15, 15, 30, 45)}
    return PoseSet(f"Pointing, within series {series}", data.pointing(series), probes)


def pose_sets() -> list[PoseSet]:
    views = {
        -90: "neutral_left_profile",
        -45: "neutral_left_3quarter",
        0: "smiling_front",
        45: "neutral_right_3quarter",
        90: "neutral_right_profile",
    }
    london = {angle: data.london("test", view) for angle, view in views.items()}
    pointing = {pan: data.pointing("2", [pan]) for pan in range(-60, 61, 15)}
    return [
        PoseSet("London", data.london("test", "neutral_front"), london),
        PoseSet("Pointing, across series", data.pointing("1"), pointing),
    ]


def first_share(raw: Floats, same: np.ndarray) -> float:
    """Rank-1 in percent. A tie among n counts as 1/n, and a probe with no score as a miss."""
    best = raw == np.fmax.reduce(raw, axis=1, keepdims=True)
    return float(100 * np.mean((best & same).sum(axis=1) / np.maximum(1, best.sum(axis=1))))


class _Covered(Features):
    """Part of each picture is painted flat grey, once its face has been found."""

    def __init__(self, clean: Features, view: str) -> None:
        super().__init__(clean.recogniser, data.CACHE / "features" / view.replace(" ", "-"))
        self._clean, self._view = clean, view

    def _face(self, sample: Sample) -> Face | None:
        if (face := self._clean.face(sample)) is None:
            return None
        bgr, side = face.bgr.copy(), face.box.side
        # A column of 2.2 faces holds the hair and the collar; only the shoulders' ends stay.
        column = Box.around(*face.box.centre, 2.2 * side, 2 * len(bgr))
        (face.box if self._view == NO_FACE else column).within(bgr).cut(bgr)[:] = 128
        return Face(bgr, face.box, face.landmarks, face.confidence)


def _features(method: str, view: str = FACE, **options: object) -> Features:
    matcher = {
        method.lower(): {"preset": "paper", "framing": "face" if view == FACE else "picture", **options}
    }
    features = data.features_of(parse_config({"matcher": matcher}, data.CACHE))
    return features if view in (FACE, PICTURE) else _Covered(features, view)


def _raw(features: Features, probes: Sequence[Sample], enrolled: Sequence[Sample]) -> Floats:
    return features.raw_scores(features.recogniser.stages[0], probes, enrolled)


def _rightwards(photos: PoseSet) -> int:
    """1 if the set's positive angles face the picture's right, else -1: sets differ in that."""
    features, votes = _features("LBP"), 0.0
    for angle, probes in photos.probes.items():
        for face in filter(None, map(features.face, probes[:3])):
            votes += np.sign(angle * (face.points()[2, 0] - face.points()[:2, 0].mean()))
    return 1 if votes > 0 else -1


class Measured:
    def __init__(self, photos: PoseSet, view: str = FACE, methods: Sequence[str] = MATCHERS) -> None:
        self.view = view
        self.name, self.angles, self.people = photos.name, list(photos.probes), len(photos.enrolled)
        people = np.array([photo.person for photo in photos.enrolled])
        self._same = [np.array([[p.person] for p in probes]) == people for probes in photos.probes.values()]
        self._raw = {}
        for method in methods:
            features = _features(method, view)
            self._raw[method] = [_raw(features, own, photos.enrolled) for own in photos.probes.values()]
        # The paper's PS is told each probe's pose.
        sign, self._raw[UNTOLD] = _rightwards(photos), self._raw["PS"]
        self._raw["PS"] = [
            _raw(_features("PS", view, pose_deg=sign * angle), own, photos.enrolled)
            for angle, own in photos.probes.items()
        ]
        self.found = [100 * np.mean(~np.isnan(raw).all(axis=1)) for raw in self._raw["PS"]]

    @staticmethod
    def together(name: str, parts: Sequence["Measured"]) -> "Measured":
        """Of sets with the same poses and as many people. Each probe keeps its own set's gallery."""
        joined = copy(parts[0])
        joined.name, joined.found = name, np.mean([part.found for part in parts], axis=0).tolist()
        joined._same = list(np.concatenate([part._same for part in parts], axis=1))
        joined._raw = {
            method: list(np.concatenate([part._raw[method] for part in parts], axis=1))
            for method in joined._raw
        }
        return joined

    def rank_1(self, method: str, balance: float = PAPER_BALANCE) -> list[float]:
        if method == BOTH:  # Eq. 8. A probe without keypoints has no matches.
            pairs = zip(self._raw["ASIFT"], self._raw["PS"], strict=True)
            return list(map(first_share, (np.nan_to_num(m) + balance * ps for m, ps in pairs), self._same))
        return list(map(first_share, self._raw[method], self._same))

    def turned(self, shares: Sequence[float]) -> float:
        """The mean over the poses nearest to the paper's."""
        return float(
            np.mean([s for s, angle in zip(shares, self.angles, strict=True) if 0 < abs(angle) <= 45])
        )

    def mean(self, method: str, balance: float = PAPER_BALANCE) -> float:
        return self.turned(self.rank_1(method, balance))

    def matches(self, angle: int) -> tuple[float, float]:
        """ASIFT's median M at that pose: against the right person, and against the others."""
        raw, same = self._raw["ASIFT"][self.angles.index(angle)], self._same[self.angles.index(angle)]
        return float(np.nanmedian(raw[same])), float(np.nanmedian(raw[~same]))

    def sweep(self) -> list[float]:
        return [self.mean(BOTH, balance) for balance in BALANCES]


def cpu_ms(method: str, photos: PoseSet) -> Floats:
    """To describe a probe, and to compare it with one enrolled photo."""
    features = _features(method)
    [stage] = features.recogniser.stages
    templates = [t for photo in photos.enrolled[:20] if (t := features.template(stage, photo))]
    index, times = stage.matcher.index(templates), []
    for face in filter(None, map(features.face, photos.probes[45][:7])):
        start = time.process_time()
        probe = stage.matcher.describe(replace(face))
        middle = time.process_time()
        if probe:
            stage.matcher.score(probe, index)
            times.append((middle - start, (time.process_time() - middle) / len(templates)))
    return 1000 * np.median(times, axis=0)
