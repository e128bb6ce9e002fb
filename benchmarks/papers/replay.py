"""The real recogniser on scores that were computed once, so that thousands of galleries cost little."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edged.api import Face, Floats, Identity, Matcher, Template, Verdict
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, by_person
from edged.recognition import ChainStage, Subject
from edged_plugins.classic.keypoints import squared_distances

Lookup = Callable[[int, NDArray[np.intp]], Floats]
"""A probe's raw scores against some of the photos, all by number."""


class _Recorded(Matcher[NDArray[np.intp]]):
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup

    def describe(self, face: Face) -> None:
        return None

    def index(self, templates: Sequence[Template]) -> NDArray[np.intp]:
        return np.array([template["number"] for template in templates])

    def score(self, probe: Template, index: NDArray[np.intp]) -> Floats:
        return self._lookup(int(probe["number"]), index)


def _votes(
    features: Features, stage: ChainStage, probes: Sequence[Sample], photos: Sequence[Sample]
) -> Lookup:
    """A keypoint's nearest neighbour in a gallery is the nearest of its nearest neighbours in each photo."""
    templates = [features.template(stage, photo) for photo in photos]

    def distances(probe: Sample) -> Floats | None:
        if (own := features.template(stage, probe)) is None:
            return None
        nearest = np.full((len(own["descriptors"]), len(photos)), np.inf, np.float32)
        for column, other in enumerate(templates):
            if other is not None:
                nearest[:, column] = squared_distances(own["descriptors"], other["descriptors"]).min(axis=1)
        return nearest

    tables = [distances(probe) for probe in probes]

    def lookup(probe: int, enrolled: NDArray[np.intp]) -> Floats:
        winners = tables[probe][:, enrolled].argmin(axis=1)
        return np.bincount(winners, minlength=len(enrolled)) / len(winners)

    return lookup


def _pairs(
    features: Features, stage: ChainStage, probes: Sequence[Sample], photos: Sequence[Sample]
) -> Lookup:
    raw = features.raw_scores(stage, probes, photos)
    return lambda probe, enrolled: raw[probe, enrolled]


class Replay:
    """It takes over the recogniser of `features`."""

    def __init__(self, features: Features, probes: Sequence[Sample], photos: Sequence[Sample]) -> None:
        self._recogniser = features.recogniser
        self._faces = {probe: features.probe(probe) for probe in probes}
        self._templates: dict[tuple[str, str], Template | None] = {}
        stages = []
        for stage in self._recogniser.stages:
            lookup = (_votes if stage.whole_gallery else _pairs)(features, stage, probes, photos)
            stages.append(replace(stage, matcher=_Recorded(lookup)))
            for number, face in enumerate(self._faces.values()):
                if face and face.memo[stage.fingerprint] is not None:
                    face.memo[stage.fingerprint] = {"number": np.array(number)}
            for number, photo in enumerate(photos):
                usable = features.template(stage, photo) is not None
                self._templates[stage.name, str(photo.path)] = (
                    {"number": np.array(number)} if usable else None
                )
        self._recogniser.stages = tuple(stages)

    def verdicts(self, enrolled: Iterable[Sample], probes: Iterable[Sample]) -> list[Verdict | None]:
        """None where no face was found."""
        people = [
            Subject(Identity(person, person), tuple(str(photo.path) for photo in photos))
            for person, photos in by_person(enrolled).items()
        ]
        index = self._recogniser.index(
            people, lambda stage, keys: [self._templates[stage.name, k] for k in keys]
        )
        return [face and self._recogniser.identify(face, index) for face in map(self._faces.get, probes)]
