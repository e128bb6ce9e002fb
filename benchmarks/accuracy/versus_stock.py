"""The neural profile beside OpenCV's own recipe, on the same weights and the same photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.profiles import CLASSIC, NEURAL
from benchmarks.markdown import table
from benchmarks.openset import ScoreMatrix, measure
from benchmarks.stock import COSINE_THRESHOLD, Stock
from edged.api import Floats, Template, load_photo
from edged.evaluation.figures import Rate
from edged.evaluation.samples import Sample
from edged.parallel import parallel_map, per_thread

STRANGERS = 0.003
SCORE_THRESHOLD = 0.6
"""Of its detector. OpenCV's default of 0.9 loses turned faces, which would flatter us."""
_stock = per_thread(lambda: Stock(data.folder("EDGED_MODELS"), SCORE_THRESHOLD))


def _embeddings(samples: Sequence[Sample]) -> Floats:
    features = NEURAL.features(None)

    def embed(sample: Sample) -> Floats:
        def make() -> Template:
            vector = _stock().largest(load_photo(sample.path))
            return {"vector": np.full(128, np.nan) if vector is None else vector}

        return features.cached([f"stock {SCORE_THRESHOLD}", sample.key], make)["vector"]

    return np.array(list(parallel_map(embed, samples)))


def stock_reach(case: Case) -> ScoreMatrix:
    """Every frame of every trial on its own."""
    frames = [sample for trial in case.trials for sample in trial]
    enrolled = [sample for photos in case.enrolled.values() for sample in photos]
    starts = np.cumsum([0, *map(len, case.enrolled.values())])[:-1]
    scores = np.fmax.reduceat(_embeddings(frames) @ _embeddings(enrolled).T, starts, axis=1)
    visitors = np.array([sample.person for sample in frames])
    return ScoreMatrix(np.fmax(scores, -np.inf), visitors[:, None] == np.array(list(case.enrolled)), visitors)


def lfw_table() -> str:
    case, features = cases.lfw(420), NEURAL.features("lfw")
    ours, stock = ScoreMatrix.of(features, case.enrolled, case.trials), stock_reach(case)
    known = [trial for trial in case.trials if trial[0].person in case.enrolled]
    right = measure(features, case.enrolled, known).named
    outside = ~stock.own.any(axis=1)
    accepted = stock.scores.max(axis=1) >= COSINE_THRESHOLD
    stock_right = accepted & stock.own[np.arange(len(accepted)), stock.scores.argmax(axis=1)]
    outsiders = [trial for trial in case.trials if trial[0].person not in case.enrolled]
    rows = [
        [
            "Missed at the default",
            Rate(right.total - right.hits, right.total),
            Rate(len(known) - stock_right.sum(), len(known)),
        ],
        [
            "Strangers named at the default",
            measure(features, case.enrolled, outsiders).strangers,
            Rate(accepted[outside].sum(), outside.sum()),
        ],
        [
            "Missed, both held to 0.3% of strangers",
            ours.missed_at(STRANGERS),
            stock.missed_at(STRANGERS),
        ],
    ]
    return table(["LFW, 420 people from one photo each", "edged", "Stock"], rows)


def visits_table() -> str:
    lfw = cases.lfw(420)
    lines = [
        cases.orl(1),
        replace(
            cases.pointing(1),
            title="Pointing within 60°",
            trials=cases.visits(data.pointing("2", range(-60, 61, 15), cases.NEAR), 3),
        ),
        cases.london("45° and profile", "neutral_front", "3quarter|profile", 2),
        cases.yale("all conditions", "noglasses", "^(?!.noglasses)", 3),
        *(cases.nuaa_another_day(n, 1) for n in (1, 2)),
        replace(lfw, trials=cases.visits([trial[0] for trial in lfw.trials], 2)),
    ]
    results = [
        (
            ScoreMatrix.of(NEURAL.features(c.source), c.enrolled, c.trials).missed_at(STRANGERS),
            stock_reach(c).missed_at(STRANGERS),
        )
        for c in lines
    ]
    rows = [[case.title, len(case.trials[0]), *result] for case, result in zip(lines, results, strict=True)]
    rows.append(
        [
            "**Mean**",
            "",
            *(f"{np.mean([r.share for r in own]):.1%}" for own in zip(*results, strict=True)),
        ]
    )
    return table(
        ["Missed at 0.3% of strangers, one photo enrolled", "Looks", "edged, a visit", "Stock, one frame"],
        rows,
    )


def mixes_table() -> str:
    """As shipped, on 420 people of LFW, where the classic matchers are at their weakest."""
    case = cases.lfw(420)
    known = [trial for trial in case.trials if trial[0].person in case.enrolled]
    strangers = [trial for trial in case.trials if trial[0].person not in case.enrolled][-300:]
    rows = []
    for detector, weak in [
        ("yunet", ()),
        ("yunet", ("asift",)),
        ("yunet", CLASSIC.matchers),
        ("yunet", ("lbp",)),
        ("haar", ()),
        ("haar", CLASSIC.matchers),
    ]:
        features = data.features_of(data.config_of(detector, [f"{matcher}!" for matcher in (*weak, "sface")]))
        found = measure(features, case.enrolled, known + strangers)
        rows.append([f"{detector}: {' + '.join((*weak, 'sface'))}", found.named, found.strangers])
    return table(["Chain", "Named", "Strangers named"], rows)
