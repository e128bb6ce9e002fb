"""Refits the shipped calibration: `python -m benchmarks.calibrate [--quick] [--detector NAME] [MATCHER...]`.

Scores are cached, so only what has changed is computed. Fits of stages that no longer exist are dropped.
"""

import argparse
import sys
from collections.abc import Sequence
from itertools import combinations

from benchmarks import datasets as data
from edged.api import UserError
from edged.calibration.fitting import Pairs, fit_chain, fit_raw_sum, fit_stage
from edged.calibration.store import Calibration
from edged.evaluation.conditions import CONDITIONS
from edged.evaluation.samples import Sample, balanced, under
from edged.recognition.fusion import paper_weights
from edged.recognition.recogniser import stage_fingerprint
from edged.registry import installed
from edged_plugins.matchers import CALIBRATION

DETECTORS = ("haar", "yunet")
CHAINED = ("asift", "ps", "bayes", "sface")
"""Every combination of these ships with fitted weights."""
EQUATION_8 = ("asift:paper", "ps:paper")
UNCALIBRATED = ("onnx", "vote")
PHOTOS, FEW_PHOTOS = 102, 40
SLOW = ("sift:paper", "bayes:paper", *EQUATION_8)
"""These take up to a thousand times longer for a pair, so they get few photos of each set."""


def stranger_sets(london_half: str) -> dict[str, list[Sample]]:
    """Each name begins with its source, so that a source can be left out."""
    near = data.pointing(pans=(-15, 0, 15))
    sets = {
        "london front": data.london(london_half, "front"),
        "london turned": data.london(london_half, "left_3quarter"),
        "london profile": data.london(london_half, "right_profile"),
        "orl": data.orl(unseen=True),
        "pointing": near,
        "pointing turned": data.pointing(pans=(30, 45, 60)),
        "yale": data.yale("glasses|happy|sad|sleepy|surprised|wink"),
        "yale light": data.yale("light"),
        "nuaa 1": data.nuaa(1),
        "nuaa 2": data.nuaa(2),
        "lfw": data.repeated(data.lfw(odd=True)),
    }
    for group in ("black", "east_asian", "west_asian"):
        sets[f"london {group}"] = data.london("all" if london_half == "test" else "train", "", group)
    for condition in CONDITIONS:
        sets[f"london {condition}"] = under(condition, sets["london front"])
        sets[f"orl {condition}"] = under(condition, sets["orl"])
    return sets


def pairs_of(
    detector: str, matchers: Sequence[str], london_half: str = "test", few: bool = False
) -> dict[str, Pairs]:
    features = data.features_of(data.config_of(detector, matchers))
    pairs = {}
    for name, samples in stranger_sets(london_half).items():
        print(f"{detector} {' '.join(matchers)}: {name}", file=sys.stderr)
        pairs[name] = features.pairs(balanced(samples, FEW_PHOTOS if few else PHOTOS))
    return pairs


def fit_all(detector: str, matchers: Sequence[str], sets: Sequence[Pairs]) -> Calibration:
    """Each matcher, and each combination that ships."""
    names = dict(zip(matchers, sets[0].raw, strict=True))
    fits = {name: fit_stage(f"{detector}: {matcher}", name, sets) for matcher, name in names.items()}
    chained = [matcher for matcher in CHAINED if matcher in matchers]
    for size in range(2, len(chained) + 1):
        for chain in combinations(chained, size):
            members = {names[matcher]: fits[names[matcher]] for matcher in chain}
            fits.update([fit_chain(f"{detector}: {' '.join(chain)}", members, sets)])
    if set(EQUATION_8) <= set(matchers):
        weights = paper_weights(data.config_of(detector, EQUATION_8))
        named = dict(zip((names[matcher] for matcher in EQUATION_8), weights, strict=True))
        fits.update([fit_raw_sum(f"{detector}: eq. 8", named, sets)])
    return Calibration(fits=fits)


def built_in_matchers() -> list[str]:
    stages = [
        stage for stage in installed().of_kind("matcher") if stage.__module__.startswith("edged_plugins.")
    ]
    return [
        f"{stage.use}{suffix}"
        for stage in stages
        if stage.use not in UNCALIBRATED
        for suffix in ("", *(f":{preset}" for preset in stage.presets))
    ]


def current_fingerprints() -> dict[str, str]:
    """What should ship calibrated, by fingerprint."""
    current = {}
    for detector in (stage.use for stage in installed().of_kind("detector") if stage.use in DETECTORS):
        for matcher in built_in_matchers():
            config = data.config_of(detector, [matcher])
            current[stage_fingerprint(config.detector, *config.matcher.values())] = f"{detector}: {matcher}"
    return current


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matchers", nargs="*", default=built_in_matchers(), help="such as asift or ps:paper")
    parser.add_argument("--detector", choices=DETECTORS, action="append")
    parser.add_argument("--quick", action="store_true", help="few photos: for trying a change, never to ship")
    arguments = parser.parse_args()
    fits = {}
    for detector in arguments.detector or DETECTORS:
        quick = [matcher for matcher in arguments.matchers if matcher not in SLOW]
        slow = [matcher for matcher in arguments.matchers if matcher in SLOW]
        for matchers, few in ((quick, arguments.quick), (slow, True)):
            if matchers:
                sets = pairs_of(detector, matchers, few=few)
                fits |= fit_all(detector, matchers, list(sets.values())).fits
    for fit in fits.values():
        print(f"{fit.label:32} strength {fit.strength:.2f}", *(f"{w:.2f}" for w in fit.weights.values()))
    current = current_fingerprints().keys()
    merged = Calibration.read(CALIBRATION).updated(fits).fits
    Calibration(
        fits={key: fit for key, fit in merged.items() if current >= (fit.weights.keys() or {key})}
    ).write(CALIBRATION)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        raise SystemExit(str(error)) from None
