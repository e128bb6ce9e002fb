"""How well, and how fast, faces are grouped by person.

`python -m benchmarks.albums` rewrites the tables in docs/learning.md.
"""

import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from math import comb
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import NEURAL
from benchmarks.markdown import DOCS, regenerate, table
from edged.evaluation.samples import Sample
from edged.recognition.clustering import Described, cluster

FACES = 10_000


def _row(title: str, samples: Sequence[Sample], groups: Sequence[Sequence[str]]) -> list[str]:
    def pairs(people: Iterable[str]) -> int:
        return sum(comb(count, 2) for count in Counter(people).values())

    right, grouped = sum(map(pairs, groups)), sum(comb(len(group), 2) for group in groups)
    people = [sample.person for sample in samples]
    counts = (f"{count:,}" for count in (len(samples), len(set(people)), len(groups)))
    return [title, *counts, f"{right / grouped:.1%}", f"{right / pairs(people):.1%}"]


def _sorted_by_the_command(samples: Sequence[Sample]) -> list[list[str]]:
    """A second face in a photo counts as the person of its label, and so as a mistake where it is grouped."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "album").mkdir()
        for number, sample in enumerate(np.random.default_rng(0).permutation(samples)):
            (folder / "album" / f"{sample.person}_{number}.jpg").symlink_to(sample.path)
        (folder / "edged.toml").write_text('[detector]\nuse = "yunet"\n[matcher.sface]\n')
        command = [sys.executable, "-m", "edged", "sort", "album", "--out", "sorted"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        groups = [
            [crop.name.split("-")[0] for crop in own.iterdir()] for own in (folder / "sorted").iterdir()
        ]
    return [[photo.split("_")[0] for photo in set(group)] for group in groups]


def accuracy() -> str:
    features, caltech = NEURAL.features(None), data.caltech()
    recogniser, lfw = features.recogniser, data.lfw(odd=False)
    described = [_described(features, sample) for sample in lfw]
    groups = [[lfw[number].person for number in group] for group in cluster(recogniser, described)]
    rows = [
        _row("Caltech", caltech, _sorted_by_the_command(caltech)),
        _row("LFW, even-numbered people", lfw, groups),
    ]
    return table(["", "Photos", "People", "Groups", "Grouped pairs that are right", "True pairs found"], rows)


def _described(features, sample: Sample) -> Described:
    if not features.usable([sample]):
        return Described(None, None)
    recogniser = features.recogniser
    return Described(recogniser.probes(features.probe(sample))[0], features.template(recogniser.lead, sample))


def speed() -> str:
    """Run it alone: the memory is the whole process's peak."""
    features, rng = NEURAL.features(None), np.random.default_rng(0)
    real = [_described(features, sample) for sample in features.usable(data.lfw(odd=False) + data.caltech())]
    described = [
        Described(*({part: values.copy() for part, values in template.items()} for template in real[number]))
        for number in rng.integers(len(real), size=FACES)
    ]
    began_s = time.process_time()
    cluster(features.recogniser, described)
    cpu_s, peak_mb = time.process_time() - began_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"Grouping {FACES:,} faces took {cpu_s:.0f} s of CPU time and, at the peak, {peak_mb:.0f} MB."


if __name__ == "__main__":
    regenerate(DOCS / "learning.md", {"album-speed": speed, "albums": accuracy})
