"""Several matchers' scores in, one score out. Arrays are (stages, pairs), NaN where a stage gave no score."""

from collections.abc import Sequence

import numpy as np

from edged.api import Floats
from edged.calibration.store import Calibration, Fit, chain_key
from edged.recognition.options import RecognitionConfig

LEAD_SHARES = (0.9, 0.999)


def weighted_mean(scores: Floats, weights: Floats) -> Floats:
    """Over the stages that gave a score."""
    present = weights @ ~np.isnan(scores)
    total = weights @ np.where(np.isnan(scores), 0, scores)
    return np.asarray(total / np.where(present > 0, present, np.nan))


def any_correlation(calibrated: Floats, weights: Floats) -> Floats:
    """A fused score that is valid however the stages are correlated.

    Two tests share the allowance for strangers: the strongest stage alone, and the weighted mean less
    log10(e) (the bound for a geometric mean of p-values). The weaker the other stages, the more goes to
    the first test. So they cost the strong one 0.05 at most, and cannot overrule it.
    """
    lead = calibrated[weights.argmax()]
    if np.count_nonzero(weights) == 1:
        return np.asarray(lead)
    mean = weighted_mean(calibrated, weights) - np.log10(np.e)
    share = np.clip(weights.max() ** 2 / (weights @ weights), *LEAD_SHARES)
    return np.asarray(np.fmax(lead + np.log10(share), mean + np.log10(1 - share)))


def paper_weights(config: RecognitionConfig) -> list[float] | None:
    """Eq. 8 of the ASIFT-PS paper: S = M + λ·L. None under any other fusion."""
    if config.fusion.use != "paper":
        return None
    return [config.fusion.balance if options.is_likelihood else 1.0 for options in config.matcher.values()]


class Fusion:
    def __init__(
        self,
        fingerprints: Sequence[str],
        calibration: Calibration,
        raw_weights: Sequence[float] | None = None,
    ) -> None:
        """With `raw_weights`, raw scores are added as in the paper, and their sum has its own calibration."""
        fits = [calibration.fits.get(fingerprint) for fingerprint in fingerprints]
        self.curves = [fit.curve if fit else None for fit in fits]
        self._on_raw = raw_weights is not None
        self._raw_weights = np.array(raw_weights or [1.0] * len(fits))
        self._strengths = np.array([max(fit.strength, 0.01) ** 2 if fit else 0.0 for fit in fits])
        calibrated = [name for name, fit in zip(fingerprints, fits, strict=True) if fit]
        key = chain_key(fingerprints, raw_weights) if self._on_raw else chain_key(calibrated)
        self._joint: Fit | None = calibration.fits.get(key) if self._on_raw or len(calibrated) > 1 else None
        self._weights = self._strengths
        if self._joint and not self._on_raw:
            self._weights = np.array([self._joint.weights.get(name, 0.0) for name in fingerprints])
        self.can_name = self._joint is not None if self._on_raw else bool(calibrated)
        self.lead = int(self._strengths.argmax())
        """The strongest stage."""
        self.outdated = calibration.outdated(fingerprints)
        """The keys of the site's fits that wait for `edged calibrate`."""

    def calibrated(self, raw: Floats) -> Floats:
        """An uncalibrated stage keeps its raw scores."""
        return np.array([curve(row) if curve else row for curve, row in zip(self.curves, raw, strict=True)])

    def _standard(self, raw: Floats) -> Floats:
        return np.array(
            [curve.standard(row) if curve else row for curve, row in zip(self.curves, raw, strict=True)]
        )

    def rank(self, raw: Floats) -> Floats:
        """Something to sort by while later stages have yet to run, or if nothing is calibrated."""
        if not self._on_raw:
            mean = weighted_mean(self._standard(raw), self._weights + 1e-6 * self._strengths)
            if not np.isnan(mean).all():
                return mean
        return weighted_mean(raw, self._raw_weights) * float(self._raw_weights.sum())

    def fuse(self, raw: Floats, calibrated: Floats) -> Floats:
        if not self.can_name:
            return self.rank(raw)
        if self._joint is None:
            return any_correlation(calibrated, self._strengths)
        if self._on_raw:
            return self._joint.curve(self._raw_weights @ raw)
        used = self._weights > 0
        joint = self._joint.curve(self._weights[used] @ self._standard(raw)[used])
        return np.where(np.isnan(joint), any_correlation(calibrated, self._strengths), joint)
