"""Calibrates a config on its owner's own photos."""

from collections.abc import Sequence

import numpy as np

from edged.config import Config
from edged.evaluation.conditions import CONDITIONS
from edged.evaluation.fitting import Pairs, fit_chain, fit_raw_sum, fit_stage
from edged.evaluation.samples import Sample, balanced, under
from edged.recognition.calibration import SHIPPED, Calibration, Fit, chain_key
from edged.recognition.decision import SMALLEST_GALLERY
from edged.recognition.fusion import paper_weights

PHOTOS, DEGRADED_PHOTOS = 400, 100


def sets_of(samples: Sequence[Sample]) -> list[list[Sample]]:
    """One camera's photos, and degraded copies of some."""
    some = balanced(samples, DEGRADED_PHOTOS)
    return [balanced(samples, PHOTOS), *(under(condition, some) for condition in CONDITIONS)]


def _above(fit: Fit, shipped: Fit) -> Fit:
    return fit.no_looser(shipped.knots).model_copy(update={"baseline": shipped.knots})


def fit_site(config: Config, fingerprints: Sequence[str], sets: Sequence[Pairs]) -> dict[str, Fit]:
    """Fits for the configured chain. What ships is only ever made stricter: a few people cannot relax it."""
    shipped = Calibration.read(SHIPPED).fits
    labels = dict(
        zip(fingerprints, (f"{config.detector.use}: {name}" for name in config.matcher), strict=True)
    )
    label = f"{config.detector.use}: {' '.join(config.matcher)}"
    joint = shipped.get(chain_key(labels)) if len(labels) > 1 else None
    if joint and config.fusion.use == "calibrated":
        key, fit = fit_chain(label, {name: shipped[name] for name in joint.weights}, sets, joint.weights)
        return {key: _above(fit, joint)}

    fits = {name: fit_stage(labels[name], name, sets) for name in labels}
    if config.fusion.use == "paper":
        fits.update([fit_raw_sum(label, dict(zip(fingerprints, paper_weights(config), strict=True)), sets)])
    fits = {key: _above(fit, shipped[key]) if key in shipped else fit for key, fit in fits.items()}
    if config.fusion.use == "calibrated" and len(labels) > 1:
        key, fit = fit_chain(label, fits, sets)
        # A few people cannot show that the stages err independently, so assume that they err together.
        together = [
            fits[name].curve.standard(np.array(fits[name].knots)) * w for name, w in fit.weights.items()
        ]
        fits[key] = fit.no_looser(np.sum(together, axis=0))
    return fits


def strictest_rate(people: int, gallery: int) -> float:
    """The lowest `false_match_rate` that so many people can confirm, at 95%, if no pair of them matches."""
    return min(1.0, 3 / (people * (people - 1) / 2) * max(gallery, SMALLEST_GALLERY))
