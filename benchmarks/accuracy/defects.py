"""Strangers who share a defect with the enrolled: `python -m benchmarks.accuracy.defects PROFILE [KIND...]`.

The command measures London's training half with `--tuning`, and otherwise the half that is reported on.
"""

import argparse
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import datasets as data
from benchmarks.accuracy import defect_kinds
from benchmarks.accuracy.defect_kinds import HELD_OUT, TUNED, draw
from benchmarks.accuracy.profiles import CLASSIC, NEURAL, Profile
from benchmarks.markdown import table
from benchmarks.openset import measure
from edged.api import Pixels, sha256_of
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, by_person, under

HEADER = (
    "Defect",
    "Pass the gate",
    "Strangers named",
    "With a clean photo too",
    "Highest stranger",
    "Own name, shared defect",
    "Own name, clean photo",
)


class WithDefects(Features):
    """A sample's condition is a kind of defect. It is placed by YuNet's landmarks, whatever the profile."""

    def __init__(self, profile: Profile) -> None:
        drawings = sha256_of(Path(defect_kinds.__file__))[:12]
        super().__init__(profile.features(None).recogniser, data.CACHE / f"defects-{drawings}")
        self._clean = NEURAL.features(None)

    def picture(self, sample: Sample) -> Pixels:
        face = self._clean.face(replace(sample, condition=None))
        assert face is not None, sample
        return draw(
            face, sample.condition or "none", zlib.crc32(f"{sample.person}{sample.path.name}".encode())
        )


def rows(profile: Profile, half: str, kinds: Iterable[str]) -> Iterator[list[object]]:
    """Everyone is enrolled from one neutral photo, even one that the gate refuses, and comes smiling."""
    features = WithDefects(profile)
    neutral, smiling = data.london(half, "neutral_front"), data.london(half, "smiling_front")
    for kind in kinds:
        trials = [[probe] for probe in under(kind, smiling)]
        shared, clean = (by_person(under(condition, neutral)) for condition in (kind, "none"))
        both = {person: clean[person] + shared[person] for person in shared}
        alone, pooled, control = (measure(features, enrolled, trials) for enrolled in (shared, both, clean))
        yield [
            kind + " (held out)" * (kind in HELD_OUT),
            alone.strangers.total,
            alone.strangers.hits,
            pooled.strangers.hits,
            f"{max(alone.highest, pooled.highest):.1f}",
            alone.named.hits,
            control.named.hits,
        ]


def section(profile: Profile) -> str:
    return table(HEADER, rows(profile, "test", TUNED | HELD_OUT))


def main() -> None:
    profiles = {profile.name: profile for profile in (NEURAL, CLASSIC)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", choices=profiles)
    parser.add_argument("kinds", nargs="*", help="the beginnings of their names; all by default")
    parser.add_argument("--tuning", action="store_true", help="the training half, and no held-out kind")
    arguments = parser.parse_intermixed_args()
    offered = TUNED if arguments.tuning else TUNED | HELD_OUT
    kinds = [kind for kind in offered if kind.startswith(tuple(arguments.kinds) or "")]
    print(*HEADER, sep=" | ")
    for row in rows(profiles[arguments.profile], "train" if arguments.tuning else "test", kinds):
        print(*row, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
