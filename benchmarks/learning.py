"""What learning gains, and whether it ever takes a stranger's photo.

`python -m benchmarks.learning` rewrites the tables in docs/learning.md.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import NEURAL
from benchmarks.markdown import DOCS, regenerate, table
from edged.api import Face, Verdict, new_id
from edged.enrolment.learner import Learner
from edged.evaluation.samples import Sample, by_person
from edged.gallery import Gallery, GalleryIndex, Photo

PEOPLE, SIGHTINGS, DAYS = 150, 4, 60
features = cache(lambda: NEURAL.features(None))
probe = cache(lambda sample: features().probe(sample))


def pictured(sample: Sample) -> Face | None:
    if face := features().face(sample):
        face.memo.update(probe(sample).memo)
    return face


@cache
def _enrolled(sample: Sample) -> tuple[Photo, list]:
    recogniser = features().recogniser
    photo = Photo.cut(features().face(sample), sample.key[:64], recogniser.detector_fingerprint)
    return photo, [(s.fingerprint, photo.key, features().template(s, sample)) for s in recogniser.stages]


class Site:
    """A real gallery, in which a person's label is their id."""

    def __init__(self, gallery: Gallery, samples: Iterable[Sample]) -> None:
        self.gallery, self.index = gallery, GalleryIndex(gallery, features().recogniser)
        with gallery.transaction():
            for sample in samples:
                photo, templates = _enrolled(sample)
                gallery.add([photo], person_id=sample.person, name=sample.person)
                self.index.keep(templates)
        self.index.refresh()
        self.learner = Learner(self.index)

    def verdict(self, sample: Sample) -> Verdict:
        return self.index.identify(face) if (face := probe(sample)) else Verdict({}, refusal="no face")

    def names(self, samples: Sequence[Sample]) -> list[str | None]:
        self.index.refresh()
        return [person and person.id for person in (self.verdict(sample).person for sample in samples)]

    def visit(self, person: str, faces: Iterable[Face | None]) -> bool:
        return bool(self.learner.learn(person, list(filter(None, faces)), "camera", new_id()))


@contextmanager
def site_of(samples: Iterable[Sample]) -> Iterator[Site]:
    with TemporaryDirectory() as folder, closing(Gallery(Path(folder))) as gallery:
        yield Site(gallery, samples)


def lfw_people() -> list[list[Sample]]:
    """The even-numbered ones, less those whom LFW lists twice."""
    twice = set().union(*data.SAME_PERSON)
    return [own for person, own in by_person(data.lfw(odd=False)).items() if person not in twice]


def filled(samples: Sequence[Sample], skip: int = 0) -> list[Sample]:
    """With people from LFW, up to the gallery's size."""
    others = (own[0] for own in lfw_people()[skip:] if probe(own[0]))
    return [*samples, *islice(others, PEOPLE - len(samples))]


class Trial(NamedTuple):
    enrolled: Sample
    sightings: list[Sequence[Sample]]
    later: Sequence[Sample]


def _caltech(rng: np.random.Generator) -> Iterator[Trial]:
    for own in by_person(data.caltech()).values():
        if len(own) >= 2 * SIGHTINGS:
            first, *rest = sorted(rng.permutation(own), key=lambda sample: probe(sample) is None)
            yield Trial(first, [[sample] for sample in rest[:SIGHTINGS]], rest[SIGHTINGS:])


def _nuaa(rng: np.random.Generator) -> Iterator[Trial]:
    """Sightings of three frames from the first half of the other day's recording; then its second half."""
    days = [by_person(data.nuaa(sitting)[::3]) for sitting in rng.permutation([1, 2])]
    for person in sorted(days[0].keys() & days[1].keys()):
        frames, half = days[1][person], len(days[1][person]) // 2
        sightings = [part[:3] for part in np.array_split(frames[:half], SIGHTINGS)]
        yield Trial(rng.choice([s for s in days[0][person] if probe(s)]), sightings, frames[half:])


def misses() -> str:
    rows, outsiders = [], [own[0] for own in lfw_people()[PEOPLE:]]
    for title, trials_of, draws in (("Caltech", _caltech, 24), ("NUAA, another day", _nuaa, 24)):
        tally: Counter[str] = Counter()
        for draw in range(draws):
            # Half of the set is enrolled. The other half are strangers before the same camera.
            trials = list(trials_of(rng := np.random.default_rng(draw // 2)))
            trials = [trials[number] for number in rng.permutation(len(trials))]
            known, unknown = trials[draw % 2 :: 2], trials[1 - draw % 2 :: 2]
            later = [sample for trial in known for sample in trial.later]
            strangers = [sample for trial in unknown for sample in trial.later] + outsiders[draw::4]
            with site_of(filled([trial.enrolled for trial in known])) as site:
                for when in ("before", "after"):
                    names = zip(site.names(later), later, strict=True)
                    tally[f"missed {when}"] += sum(name != sample.person for name, sample in names)
                    tally[f"named {when}"] += sum(map(bool, site.names(strangers)))
                    for trial in known if when == "before" else ():
                        for looks in trial.sightings:
                            tally["learned"] += site.visit(trial.enrolled.person, map(pictured, looks))
                refused = sum(site.verdict(sample).refusal is not None for sample in later)
            tally.update(later=len(later), strangers=len(strangers), people=len(known), refused=refused)
        rows.append(
            [
                title,
                f"{tally['learned'] / tally['people']:.1f}",
                *(f"{tally[key]:,}" for key in ("later", "missed before", "missed after", "refused")),
                *(f"{tally[key]:,}" for key in ("strangers", "named before", "named after")),
            ]
        )
    header = [
        "",
        "Learned, a person",
        "Later photos",
        "Missed before",
        "Missed after",
        "Of those, no usable face",
    ]
    return table([*header, "Strangers' photos", "Named before", "Named after"], rows)


def _offered(site: Site, strangers: Iterable[Sample]) -> Counter[str]:
    """Each under the name that it is most like, as if it had taken over that person's track."""
    tally: Counter[str] = Counter()
    for sample in strangers:
        verdict = site.verdict(sample)
        tally.update(visits=1, named=int(verdict.person is not None))
        if verdict.candidates:
            tally["learned"] += site.learner.vouched(probe(sample), verdict.candidates[0].identity.id)
    return tally


def _another_day(face: Face, rng: np.random.Generator) -> Face | None:
    """Mirrored or not, and at another angle, size, exposure and noise."""
    matrix = cv2.getRotationMatrix2D(face.box.centre, rng.normal(0, 5), rng.uniform(0.8, 1.2))
    bgr = cv2.warpAffine(face.bgr, matrix, face.bgr.shape[1::-1])[:, :: rng.choice([1, -1])]
    lit = 255 * (bgr / 255) ** rng.uniform(0.7, 1.4) + rng.normal(0, 2, (*bgr.shape[:2], 1))
    return next(iter(features().recogniser.find_faces(lit.clip(0, 255).astype(np.uint8))), None)


def _closest_pairs(people: Mapping[str, Sequence[Sample]], count: int) -> list[tuple[Sample, Sample]]:
    index, pairs = features().index({person: own[:1] for person, own in people.items()}), {}
    for sample in (sample for own in people.values() for sample in own if probe(sample)):
        scores = features().recogniser.scores(probe(sample), index).fused
        scores[index.row_of[sample.person]] = -np.inf
        pairs[people[index.people[scores.argmax()].identity.id][0], sample] = scores.max()
    return sorted(pairs, key=pairs.get, reverse=True)[:count]


def strangers() -> str:
    tallies: dict[str, Counter[str]] = {}

    def add(title: str, tally: Counter[str]) -> None:
        tallies[title] = tallies.get(title, Counter()) + tally

    lfw = lfw_people()
    for skip in range(0, 6 * PEOPLE, PEOPLE):
        with site_of(filled([], skip)) as site:
            outside = (sample for own in lfw for sample in own if not site.gallery.get(sample.person))
            add("LFW", _offered(site, outside))
    sets = {"Caltech": data.caltech(), "NUAA": (data.nuaa(1) + data.nuaa(2))[::3], "ORL": data.orl()}
    for title, samples in (sets | {"London": data.london("all", "front")}).items():
        people = list(by_person(features().usable(samples)).values())
        for known, unknown in ((people[::2], people[1::2]), (people[1::2], people[::2])):
            with site_of(own[0] for own in known) as site:
                add(
                    f"{title}, one half against the other",
                    _offered(site, (s for own in unknown for s in own)),
                )
    rng = np.random.default_rng(0)
    pairs = _closest_pairs({own[0].person: own for own in lfw}, 10)
    for enrolled, look_alike in pairs + _closest_pairs(by_person(data.caltech()), 3):
        with site_of([enrolled]) as site:
            tally: Counter[str] = Counter(visits=DAYS)
            for face in filter(None, (_another_day(pictured(look_alike), rng) for _ in range(DAYS))):
                site.index.refresh()
                tally["named"] += site.index.identify(face).person is not None
                tally["learned"] += site.visit(enrolled.person, [face])
            add(f"Look-alikes, on {DAYS} days each", tally)
    rows = (
        [title, *(f"{t[key]:,}" for key in ("visits", "named", "learned"))] for title, t in tallies.items()
    )
    return table(["Strangers", "Visits", "Named", "Learned"], rows)


if __name__ == "__main__":
    regenerate(DOCS / "learning.md", {"misses": misses, "strangers": strangers})
