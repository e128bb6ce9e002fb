"""The chains that are measured, and calibrations that have not seen the people they are measured on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from benchmarks import datasets as data
from benchmarks.calibrate import fit_all, pairs_of
from edged.calibration.store import Calibration
from edged.config import Config
from edged.evaluation.features import Features

_pairs_of = cache(pairs_of)


@cache
def held_out(detector: str, matchers: tuple[str, ...], source: str, few: bool = False) -> Calibration:
    """Fitted as the shipped one is, but without `source`: on London's training half, or LFW's odd people."""
    sets = _pairs_of(detector, matchers, "train" if source == "london" else "test", few)
    kept = [
        pairs for name, pairs in sets.items() if source in ("london", "lfw") or not name.startswith(source)
    ]
    return fit_all(detector, matchers, kept)


@dataclass(frozen=True)
class Profile:
    name: str
    detector: str
    matchers: tuple[str, ...]

    def config(self) -> Config:
        return data.config_of(self.detector, [f"{matcher}!" for matcher in self.matchers])

    def features(self, source: str | None, shortlists: bool = True, only: Sequence[str] = ()) -> Features:
        """Calibrated without `source`, or as shipped if that is None."""
        matchers = [matcher + "!" * shortlists for matcher in only or self.matchers]
        calibration = held_out(self.detector, self.matchers, source) if source else None
        return data.features_of(data.config_of(self.detector, matchers), calibration)


CLASSIC = Profile("classic", "haar", ("asift", "ps", "bayes"))
NEURAL = Profile("neural", "yunet", ("sface",))
