"""Fits the warps and statistics of both presets of `ps`, with the code behind `edged train ps`."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks import datasets as data
from benchmarks.fit_classic.people import Portrait
from edged.api import load_photo
from edged_plugins.classic.cascades import HaarDetector
from edged_plugins.classic.landmarks import POLISHING, shipped
from edged_plugins.matchers.ps import PsOptions


def fit_default(portraits: Sequence[Portrait]) -> None:
    people = defaultdict(list)
    for portrait in portraits:
        found = portrait._replace(points=shipped().descend(portrait.grey, portrait.points, POLISHING))
        people[portrait.person].append(found.face())
    options = PsOptions()
    options.train(people, options.file)


def fit_paper() -> None:
    """On London's training half alone, as the paper trains on half of its one set."""
    detector, people = HaarDetector(profiles=True), defaultdict(list)
    for sample in data.london("train"):
        for face in detector.survey(load_photo(sample.path))[:1]:
            people[sample.person].append(detector.refine(face))
    options = PsOptions(preset="paper")
    options.train(people, options.file)
