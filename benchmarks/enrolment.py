"""Does enrolment's "different person" refusal welcome another day, light or pose?

`python -m benchmarks.enrolment` rewrites the table in docs/people.md. The refusal's limits were chosen with
`tuning=True`, on other people.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import CLASSIC, NEURAL, Profile
from benchmarks.markdown import DOCS, regenerate, table
from edged.api import assess
from edged.enrolment.consistency import alike
from edged.evaluation.samples import Sample, by_person, spread
from edged.parallel import parallel_map

Case = tuple[str, list[Sample], list[Sample]]


def cases(tuning: bool = False) -> Iterator[Case]:
    """A title, each person's one enrolled photo, and the photos then offered."""

    def half(samples: list[Sample]) -> list[Sample]:
        return data.parity(samples, odd=tuning)

    def few(samples: list[Sample], count: int) -> list[Sample]:
        return [sample for own in by_person(half(samples)).values() for sample in spread(own, count)]

    london = "train" if tuning else "test"
    front = data.london(london, "neutral_front")
    yield "NUAA, another day", few(data.nuaa(1), 1), few(data.nuaa(2), 12)
    yield "Yale, light from one side", half(data.yale("noglasses")), half(data.yale("leftlight|rightlight"))
    yield (
        "Pointing, another sitting, within 30°",
        half(data.pointing("1")),
        half(data.pointing("2", (-30, 0, 30))),
    )
    pairs = list(by_person(data.repeated(data.lfw(odd=tuning))).values())[:100]
    yield "LFW, another year", [own[0] for own in pairs], [own[1] for own in pairs]
    yield "London, turned 45°", front, data.london(london, "smiling.*3quarter")
    yield "London, profile", front, data.london(london, "smiling.*profile")


def refused(profile: Profile, known: list[Sample], offered: list[Sample]) -> tuple[NDArray, NDArray]:
    """Each offered face, against its own person's photo and against each other person's."""
    features = profile.features(None, shortlists=False)
    yaws = {sample: assess(face).yaw for sample in known if (face := features.probe(sample))}
    index = features.index({sample.person: [sample] for sample in yaws})
    verdicts, own = [], []
    for sample, face in zip(offered, parallel_map(features.probe, offered), strict=True):
        if face is not None:
            scores = features.recogniser.scores(face, index).fused
            verdicts.append(
                ~alike(features.recogniser, scores, np.array([*yaws.values()]) - assess(face).yaw)
            )
            own.append([other.person == sample.person for other in yaws])
    return np.array(verdicts)[np.array(own)], np.array(verdicts)[~np.array(own)]


def refusals() -> str:
    rows = []
    for title, known, offered in cases():
        rows.append([title])
        for profile in (NEURAL, CLASSIC):
            own, others = refused(profile, known, offered)
            rows[-1] += [f"{own.sum()} of {len(own)}", f"{others.mean():.0%}"]
    return table(
        ["", "`neural`: own refused", "Others' caught", "`classic`: own refused", "Others' caught"], rows
    )


if __name__ == "__main__":
    regenerate(DOCS / "people.md", {"refusals": refusals})
