"""Fits calibrations to all the pairs in sets of photos whose people share a camera."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, UserError
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample
from edged.recognition import Stage
from edged.recognition.calibration import Fit, chain_key
from edged.recognition.curve import MIN_PAIRS, Curve, fit_curve

ENOUGH = 7.0
"""A score beyond any usual threshold: a pair that reaches it has nothing more to gain."""


@dataclass(frozen=True, slots=True, eq=False)
class Pairs:
    """Every ordered pair of two photos of one set."""

    same: NDArray[np.bool_]
    raw: Mapping[str, Floats]
    """By stage fingerprint."""

    @classmethod
    def of(
        cls, features: Features, samples: Sequence[Sample], stages: Sequence[Stage] | None = None
    ) -> "Pairs":
        usable = features.usable(samples)
        people = np.array([sample.person for sample in usable])
        apart = ~np.eye(len(usable), dtype=bool)
        raw = {
            stage.fingerprint: features.raw_scores(stage, usable, usable)[apart]
            for stage in stages or features.recogniser.stages
        }
        return cls((people[:, None] == people)[apart], raw)


def _fit(sets: Sequence[Pairs], scores: Sequence[Floats]) -> tuple[Curve, float]:
    strangers = [own[~pairs.same & ~np.isnan(own)] for pairs, own in zip(sets, scores, strict=True)]
    enough = [own for own in strangers if len(own) >= MIN_PAIRS]
    if not enough:
        raise UserError(
            f"Calibration needs {MIN_PAIRS:,} pairs of photos of different people, and these give "
            f"{max(map(len, strangers), default=0):,}. That takes about 40 usable photos of 8 people or more."
        )
    curve = fit_curve(enough)
    genuine = [own[pairs.same] for pairs, own in zip(sets, scores, strict=True) if pairs.same.any()]
    reached = [np.minimum(np.nan_to_num(curve(own)), ENOUGH).mean() for own in genuine]
    return curve, round(float(np.mean(reached)), 3) if reached else 0.0


def fit_stage(label: str, fingerprint: str, sets: Sequence[Pairs]) -> Fit:
    curve, strength = _fit(sets, [pairs.raw[fingerprint] for pairs in sets])
    return Fit(label=label, knots=curve.knots, strength=strength)


def _weightings(stages: int) -> Iterator[Floats]:
    steps = 10 if stages <= 3 else 6 if stages <= 4 else 3
    for picks in combinations_with_replacement(range(stages), steps):
        yield np.bincount(picks, minlength=stages) / steps


def fit_chain(
    label: str, fits: Mapping[str, Fit], sets: Sequence[Pairs], fixed: Mapping[str, float] | None = None
) -> tuple[str, Fit]:
    """The weights under which pairs of one person score highest, or `fixed` ones, and their joint curve."""
    standard = [
        np.array([fit.curve.standard(pairs.raw[name]) for name, fit in fits.items()]) for pairs in sets
    ]

    def fitted(weights: Floats) -> Fit:
        used = weights > 0
        curve, strength = _fit(sets, [weights[used] @ scores[used] for scores in standard])
        named = dict(zip(fits, weights.tolist(), strict=True))
        return Fit(label=label, knots=curve.knots, strength=strength, weights=named)

    tried = [np.array([fixed[name] for name in fits])] if fixed else _weightings(len(fits))
    return chain_key(fits), max(map(fitted, tried), key=lambda fit: fit.strength)


def fit_raw_sum(label: str, weights: Mapping[str, float], sets: Sequence[Pairs]) -> tuple[str, Fit]:
    """The calibration of eq. 8, a weighted sum of raw scores."""
    sums = [np.sum([weight * pairs.raw[name] for name, weight in weights.items()], axis=0) for pairs in sets]
    curve, strength = _fit(sets, sums)
    fit = Fit(label=label, knots=curve.knots, strength=strength, weights=dict(weights))
    return chain_key(weights, weights.values()), fit
