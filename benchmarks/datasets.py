"""The public data sets, and who in them may be used for what. docs/accuracy.md says where to get them."""

import csv
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from edged.calibration.store import Calibration
from edged.config import Config, parse_config
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, by_person, read_people
from edged.recognition import Recogniser

ORL_FITTING = {f"s{n}" for n in (1, 2, 3, 4, 7, 8, 9, 13, 14, 15, 17, 19, 20, 21, 23, 24, 25, 28, 29, 30)}
LFW_DUPLICATES = {
    "one photo under two labels": ((144, 147), (425, 2305), (2546, 2655)),
    "the largest face in one's photo is the other": (
        *((164, 1723), (330, 1244), (435, 1004), (661, 2205), (786, 1130), (1233, 1708), (1498, 2733)),
    ),
    "one person, or twins": ((174, 1253), (220, 1866), (533, 590), (1280, 2893), (1291, 1619)),
}
"""Model-labelled, from the pictures of the 37 pairs of labels that `sface` finds most alike."""
SAME_PERSON = {frozenset(f"p{n:04}" for n in pair) for pairs in LFW_DUPLICATES.values() for pair in pairs}
CACHE = Path(os.environ.get("EDGED_CACHE") or "build/cache").absolute()


def folder(variable: str) -> Path:
    if not os.environ.get(variable):
        raise SystemExit(f"Set ${variable}; see docs/accuracy.md.")
    return Path(os.environ[variable]).resolve()


@cache
def _people(name: str) -> list[Sample]:
    return read_people(folder("EDGED_DATA") / name)


def _named(samples: Iterable[Sample], pattern: str) -> list[Sample]:
    return [sample for sample in samples if re.search(pattern, sample.path.name)]


def parity(samples: Iterable[Sample], odd: bool) -> list[Sample]:
    """Odd-numbered people are for tuning; even-numbered ones are only ever reported on."""
    return [sample for sample in samples if int(re.sub(r"\D", "", sample.person)) % 2 == odd]


def london(half: str, pattern: str = "", group: str | None = None) -> list[Sample]:
    """`half` is train, test or all; `pattern` picks among names such as smiling_left_3quarter.jpg."""
    ids = sorted(by_person(_people("london")))
    chosen = set({"train": ids[::2], "test": ids[1::2], "all": ids}[half])
    if group:
        with (folder("EDGED_DATA") / "london-people.csv").open() as table:
            chosen &= {row["face_id"] for row in csv.DictReader(table) if row["face_eth"] == group}
    return _named((sample for sample in _people("london") if sample.person in chosen), pattern)


def pointing(series: str = "12", pans: Iterable[int] = (0,), tilts: Iterable[int] = (0,)) -> list[Sample]:
    pan, tilt = ("|".join(re.escape(f"{angle:+d}") for angle in angles) for angles in (pans, tilts))
    return _named(_people("pointing04"), rf"series[{series}]_tilt({tilt})_pan({pan})\.")


def orl(unseen: bool = False) -> list[Sample]:
    """With `unseen`, only the 20 people on whom nothing was fitted."""
    samples = sorted(_people("orl"), key=lambda sample: (sample.person, int(sample.path.stem)))
    return [sample for sample in samples if not (unseen and sample.person in ORL_FITTING)]


def lfw(odd: bool) -> list[Sample]:
    return parity(_people("lfw-a"), odd)


def caltech() -> list[Sample]:
    return _people("caltech")


def repeated(samples: Iterable[Sample]) -> list[Sample]:
    """The photos of people who have more than one."""
    return [sample for photos in by_person(samples).values() if len(photos) > 1 for sample in photos]


def yale(pattern: str = "") -> list[Sample]:
    """Without `normal`, which mostly duplicates another file. `subject01.gif` counts as its centerlight."""
    return [
        Sample(path.stem, path)
        for path in sorted(folder("EDGED_YALE").glob("subject*"))
        if path.suffix != ".normal" and re.search(pattern, path.suffix.replace(".gif", ".centerlight"))
    ]


def nuaa(sitting: int, live: bool = True) -> list[Sample]:
    """In the order of recording. Sitting 3 is never read."""
    assert sitting in (1, 2)
    paths = (folder("EDGED_NUAA") / ("ClientRaw" if live else "ImposterRaw")).glob(
        f"*/*_*_*_0{sitting}_*.jpg"
    )
    ordered = sorted(paths, key=lambda path: [int(field) for field in path.stem.split("_")])
    return [Sample(path.parent.name, path) for path in ordered]


def config_of(detector: str, matchers: Iterable[str], **tables: object) -> Config:
    """Matchers are written as `asift` or `asift:paper`. Nothing is shortlisted unless it is written `ps!`."""
    stages = {}
    for matcher in matchers:
        use, _, preset = matcher.rstrip("!").partition(":")
        shortlist = {} if matcher.endswith("!") else {"shortlist": 0}
        stages[matcher.rstrip("!").replace(":", "-")] = {
            "use": use,
            "preset": preset or "default",
            **shortlist,
        }
    return parse_config({"detector": {"use": detector}, "matcher": stages, **tables}, CACHE)


def features_of(config: Config, calibration: Calibration | None = None) -> Features:
    return Features(Recogniser(config, config.context(), calibration), CACHE / "features")
