"""Fits calibrations to all the pairs in labelled sets of templates, each set from one camera."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, Matcher, Template, UserError
from edged.calibration.curve import MIN_PAIRS, Curve, fit_curve
from edged.calibration.store import Fit, chain_key
from edged.parallel import parallel_map

ENOUGH = 7.0
"""A score beyond any usual threshold: a pair that reaches it has nothing more to gain."""


@dataclass(frozen=True, slots=True, eq=False)
class Pairs:
    """Every ordered pair of two photos of one set."""

    same: NDArray[np.bool_]
    raw: Mapping[str, Floats]
    """By stage fingerprint."""

    @classmethod
    def of(cls, labels: Sequence[str], matrices: Mapping[str, Floats]) -> "Pairs":
        """From who is in each photo, and each stage's `score_matrix` of those photos against themselves."""
        people, apart = np.array(labels), ~np.eye(len(labels), dtype=bool)
        return cls((people[:, None] == people)[apart], {key: raw[apart] for key, raw in matrices.items()})


def score_matrix(
    matcher: Matcher[Any], probes: Iterable[Template | None], templates: Sequence[Template | None]
) -> Floats:
    """(probes, templates) of raw scores; NaN where the matcher has nothing to say."""
    columns = [column for column, template in enumerate(templates) if template is not None]
    index = matcher.index([t for t in templates if t is not None]) if columns else None

    def row(probe: Template | None) -> Floats:
        scores = np.full(len(templates), np.nan, np.float32)
        if columns and probe is not None:
            scores[columns] = matcher.score(probe, index)
        return scores

    rows = list(parallel_map(row, probes))
    return np.array(rows).reshape(len(rows), len(templates))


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


def _above(fit: Fit, shipped: Fit) -> Fit:
    return fit.no_looser(shipped.knots).model_copy(update={"baseline": shipped.knots})


def fit_site(
    label: str,
    labels: Mapping[str, str],
    raw_weights: Sequence[float] | None,
    shipped: Mapping[str, Fit],
    sets: Sequence[Pairs],
) -> dict[str, Fit]:
    """Fits for a chain, whose stages' `labels` are given by fingerprint.

    What ships is only ever made stricter: a few people cannot relax it.
    """
    joint = shipped.get(chain_key(labels)) if len(labels) > 1 else None
    if joint and not raw_weights:
        key, fit = fit_chain(label, {name: shipped[name] for name in joint.weights}, sets, joint.weights)
        return {key: _above(fit, joint)}

    fits = {name: fit_stage(labels[name], name, sets) for name in labels}
    if raw_weights:
        fits.update([fit_raw_sum(label, dict(zip(labels, raw_weights, strict=True)), sets)])
    fits = {key: _above(fit, shipped[key]) if key in shipped else fit for key, fit in fits.items()}
    if not raw_weights and len(labels) > 1:
        key, fit = fit_chain(label, fits, sets)
        # A few people cannot show that the stages err independently, so assume that they err together.
        together = [
            fits[name].curve.standard(np.array(fits[name].knots)) * w for name, w in fit.weights.items()
        ]
        fits[key] = fit.no_looser(np.sum(together, axis=0))
    return fits
