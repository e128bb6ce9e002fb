"""Prints the decision's constants: `python -m benchmarks.fit_decision [line] [neural] [classic]`.

Run it after `benchmarks.calibrate`. It reads only the people that may be tuned on.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import CLASSIC, NEURAL, Profile
from benchmarks.openset import ScoreMatrix
from edged.api import Floats, assess
from edged.evaluation.samples import Sample, balanced, by_person
from edged.recognition.chain import Scores
from edged.recognition.decision import RUNNERS_UP
from edged.visits.evidence import POOLED_LOOKS

RATE = 0.001
GALLERIES, DRAWS = (420, 1000), 20
SLOPES = np.arange(0.4, 1.05, 0.1)
TAIL = 0.02
"""The share of strangers from which the rest of the tail is extrapolated."""
VISIT_LEVEL, FEWEST_PAIRS = 0.995, 25
"""Visits and single looks are compared at this quantile of strangers' scores, if so many pairs exceed it."""
RUN = 3


def _reached(excess: Floats) -> float:
    """What `RATE` of strangers reach, by an exponential tail.

    Its scale comes from the median: the mean would rest on the two or three pairs that may be relatives.
    """
    start = np.quantile(excess, 1 - TAIL)
    return float(start + np.median(excess[excess > start] - start) * math.log2(TAIL / RATE))


def fit_line() -> None:
    """For each slope: the offset that keeps the rate in every gallery, and the misses that result."""
    photos = by_person(data.lfw(odd=True))
    trials = [[photo] for own in photos.values() for photo in own]
    matrix = ScoreMatrix.of(NEURAL.features(None), {p: own[:1] for p, own in photos.items()}, trials)
    aside = [
        [frozenset((visitor, p)) in data.SAME_PERSON for p in photos] for visitor in matrix.visitors.tolist()
    ]
    others = np.where(matrix.own | aside, 0, matrix.scores).clip(min=0)
    later = np.array([photo != photos[photo.person][0] for (photo,) in trials])
    own = np.tile(np.where(later, matrix.scores[matrix.own], np.nan), DRAWS)
    random = np.random.default_rng(0)

    def best(size: int) -> Floats:
        drawn = (others[:, random.choice(len(photos), size, replace=False)] for _ in range(DRAWS))
        return np.concatenate([-np.sort(-scores)[:, : RUNNERS_UP + 1] for scores in drawn])

    galleries = [best(size) for size in GALLERIES]
    print("slope  offset  missed in galleries of", *GALLERIES)
    for slope in SLOPES:
        reached = max(_reached(top[:, 0] - slope * top[:, 1:].mean(axis=1)) for top in galleries)
        needed = (
            np.maximum(reached + slope * top[:, :-1].mean(axis=1), 1 - math.log10(RATE)) for top in galleries
        )
        missed = (f"{(own < each).sum() / (later.sum() * DRAWS):.1%}" for each in needed)
        print(f"{slope:5.1f} {reached + math.log10(RATE):7.2f} ", *missed)


def _visits() -> Iterator[tuple[str, list[list[Sample]]]]:
    """A webcam's recordings, and visits in which every look has another pose."""
    frames = data.parity(data.nuaa(1) + data.nuaa(2), odd=True)
    yield "NUAA", [list(own) for _, own in groupby(frames, lambda sample: sample.path.name[:13])]
    random = np.random.default_rng(0)
    posed = {
        "Pointing": data.parity(data.pointing("12", range(-45, 46, 15), (-15, 0, 15)), odd=True),
        "London": data.london("train"),
    }
    for name, samples in posed.items():
        yield name, [[own[n] for n in random.permutation(len(own))] for own in by_person(samples).values()]


def _scores(profile: Profile, visits: Sequence[Sequence[Sample]]) -> tuple[Floats, Floats | None]:
    """(pairs of a visit and a stranger, looks): of each look, and of the pool up to it."""
    features = profile.features(None, shortlists=False)
    # Under `classic` only strangers on the same camera score high enough to matter.
    lfw = [own[0] for own in by_person(data.lfw(odd=True)).values()]
    gallery = lfw if profile is NEURAL else balanced([sample for visit in visits for sample in visit], 102)
    index, recogniser = features.index({str(s.path): [s] for s in gallery}), features.recogniser
    people = np.array([sample.person for sample in gallery])
    usable = [[features.probe(sample) for sample in features.usable(visit)] for visit in visits]
    length = int(np.quantile([len(faces) for faces in usable], 0.25))
    alone, pooled = [], []
    others = [people != v[0].person for v, faces in zip(visits, usable, strict=True) if len(faces) >= length]
    for faces in (faces[:length] for faces in usable if len(faces) >= length):
        held = []
        for face in faces:
            earlier = sorted(held, key=lambda each: -each[0])[: POOLED_LOOKS - 1]
            held = [(assess(face).weight, recogniser.probes(face)), *earlier]
            alone.append(recogniser.scores(face, index))
            pooled.append(recogniser.pooled_scores(held, index))

    def by_pair(scores: Sequence[Scores]) -> Floats:
        return np.reshape([each.fused for each in scores], (-1, length, len(people))).swapaxes(1, 2)[
            np.array(others)
        ]

    pools = [pool or look for pool, look in zip(pooled, alone, strict=True)]
    return by_pair(alone), by_pair(pools) if any(pooled) else None


def _excess(scores: Floats, looks: Floats) -> float:
    """How far the best of a visit's scores is above a single look's, for equally many strangers."""
    level = min(VISIT_LEVEL, 1 - FEWEST_PAIRS / len(looks))
    return float(np.quantile(scores.max(axis=1), level) - np.quantile(looks, level))


def fit_visits(profile: Profile) -> None:
    """Costs under which a stranger's whole visit is named no more often than one picture, in every set."""
    sets = {f"{profile.name}, {name}": _scores(profile, visits) for name, visits in _visits()}
    look_cost = pool_cost = 0.0
    for name, (looks, pools) in sets.items():
        decades = math.log10(looks.shape[1])
        growth = [0 if scores is None else _excess(scores, looks) / decades for scores in (looks, pools)]
        print(f"{name}: {len(looks)} pairs, over {looks.shape[1]} looks grow by", *np.round(growth, 2))
        look_cost, pool_cost = max(look_cost, growth[0]), max(pool_cost, growth[1])
    visit_cost, run_excess = 0.0, -math.inf
    for looks, pools in sets.values():
        numbers = np.arange(1, looks.shape[1] + 1)
        net = looks - look_cost * np.log10(numbers)
        both = net if pools is None else np.maximum(net, pools - pool_cost * np.log10(numbers))
        visit_cost = max(visit_cost, _excess(both, looks))
        net = looks - look_cost * np.log10(np.ceil(numbers / RUN))
        run_excess = max(run_excess, _excess(sliding_window_view(net, RUN, axis=1).min(axis=-1), looks))
    print(f"first {visit_cost:.2f}, per_decade {look_cost:.2f}, pooled_per_decade {pool_cost:.2f}")
    print(f"run_credit {visit_cost - run_excess:.2f}")


if __name__ == "__main__":
    fits = {"line": fit_line, **{each.name: partial(fit_visits, each) for each in (NEURAL, CLASSIC)}}
    for name in sys.argv[1:] or fits:
        fits[name]()
