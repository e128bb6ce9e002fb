"""The second paper's open-set test: ten people enrolled, four known probes and six unknown."""

import random
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.papers.replay import Replay
from edged.api import Verdict
from edged.evaluation.samples import Sample, by_person

PEOPLE, KNOWN, UNKNOWN = 10, 4, 6


class Draw(NamedTuple):
    enrolled: list[Sample]
    known: list[Sample]
    unknown: list[Sample]


class Tally(NamedTuple):
    """Each is (draws, probes), with the known probes first."""

    people: NDArray[np.str_]
    names: NDArray[np.str_]
    """Empty where none was given."""

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.names == np.where(np.arange(KNOWN + UNKNOWN) < KNOWN, self.people, "")

    def rates(self, among: Collection[str]) -> tuple[float, float, float, float]:
        """On these people's probes: accuracy, known named, known given another's name, strangers named."""
        counted = np.isin(self.people, list(among))
        known, unknown = counted.copy(), counted.copy()
        known[:, KNOWN:] = unknown[:, :KNOWN] = False
        named, refused = self.right[known].mean(), self.right[unknown].mean()
        accuracy = (KNOWN * named + UNKNOWN * refused) / (KNOWN + UNKNOWN)
        return accuracy, named, (~self.right & (self.names != ""))[known].mean(), 1 - refused


def draws(photos: Sequence[Sample], count: int, held_out: bool) -> Iterator[Draw]:
    """The same people and probes whether or not the known probes are taken out of the gallery."""
    dice = random.Random(0)
    for _ in range(count):
        people = dice.sample(sorted(by_person(photos)), PEOPLE)
        inside = [photo for photo in photos if photo.person in people]
        known = dice.sample(inside, KNOWN)
        unknown = dice.sample([photo for photo in photos if photo.person not in people], UNKNOWN)
        yield Draw([photo for photo in inside if not (held_out and photo in known)], known, unknown)


def name(verdict: Verdict | None, bar: float | None) -> str | None:
    """The best candidate, if their score is above `bar`; with none, the recogniser's own decision."""
    if verdict is None or not verdict.candidates:
        return None
    accepted = verdict.person is not None if bar is None else verdict.candidates[0].score > bar
    return verdict.candidates[0].identity.id if accepted else None


def tally(replay: Replay, all_draws: Sequence[Draw], bars: Sequence[float | None]) -> list[Tally]:
    """One for each bar."""
    people = np.array([[probe.person for probe in draw.known + draw.unknown] for draw in all_draws])
    verdicts = [replay.verdicts(draw.enrolled, draw.known + draw.unknown) for draw in all_draws]
    return [Tally(people, np.array([[name(v, bar) or "" for v in own] for own in verdicts])) for bar in bars]


def best_bar(replay: Replay, enrolled: Sequence[Sample], probes: Sequence[Sample]) -> float:
    """The threshold with the best accuracy on this mix, each probe held out: midway between two scores."""
    people = by_person(enrolled)
    own, others = [], []
    for probe in probes:
        [verdict] = replay.verdicts((photo for photo in enrolled if photo != probe), [probe])
        first = name(verdict, -np.inf)
        if probe.person in people:
            own.append(verdict.score if first == probe.person else -np.inf)
        else:
            others.append(verdict.score if first else -np.inf)
    scores = np.unique([score for score in own + others if np.isfinite(score)])
    bars = (scores[1:] + scores[:-1])[:, None] / 2
    accuracy = KNOWN * (own > bars).mean(axis=1) + UNKNOWN * (others <= bars).mean(axis=1)
    return float(bars[accuracy.argmax(), 0])
