"""Misses and strangers under `neural`, by the gallery's size and kind, and by the number of photos."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy import cases
from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.profiles import NEURAL
from benchmarks.accuracy.strangers import GROUPS
from benchmarks.markdown import table
from benchmarks.openset import ScoreMatrix, measure
from edged.evaluation.figures import Rate
from edged.evaluation.samples import by_person, spread

HEADER = ("Gallery", "Missed", "Another's name", "Strangers named", "95% upper bound")
NEIGHBOURS, NEIGHBOURHOODS = 50, 40


def _row(title: str, galleries: Iterable[Case]) -> list[object]:
    """Every trial is also a stranger's, against the gallery without its person."""
    totals = np.zeros(5, int)
    for case in galleries:
        right, wrong, strangers, *_ = measure(NEURAL.features(None), case.enrolled, case.trials)
        totals += [right.total - right.hits, right.total, wrong, strangers.hits, strangers.total]
    missed, known, wrong, hits, tried = totals.tolist()
    return [
        title,
        Rate(missed, known),
        wrong,
        f"{hits / tried:.2%} ({hits}/{tried})",
        f"{Rate(hits, tried).upper():.2%}",
    ]


def neighbourhoods() -> Iterator[Case]:
    """Galleries of one LFW person and those most like them. The strangers are the same people's photos."""
    photos = by_person(data.lfw(odd=False))
    first = {person: own[:1] for person, own in photos.items()}
    centres = spread(list(first.values()), NEIGHBOURHOODS)
    for scores in ScoreMatrix.of(NEURAL.features(None), first, centres).scores:
        people = np.array(list(first))[np.argsort(-scores)[:NEIGHBOURS]].tolist()
        trials = [[photo] for person in people for photo in photos[person][1:]]
        yield Case("", None, {person: first[person] for person in people}, trials)


def large_table() -> str:
    rows = [_row(f"LFW, {people:,} people", [cases.lfw(people)]) for people in (10, 150, 420, 1000)]
    rows.append(_row(f"LFW, {NEIGHBOURHOODS} galleries of {NEIGHBOURS} near neighbours", neighbourhoods()))
    return table(HEADER, rows)


def groups_table() -> str:
    """Both halves of London, so the calibration has seen these people."""

    caltech = by_person(data.caltech())
    later = cases.visits([photo for own in caltech.values() for photo in own[1:]])
    galleries = {
        f"London, {group.replace('_', ' ').title()}": cases.london_group(group) for group in GROUPS
    } | {
        "London, everyone": cases.london_group(None),
        "Caltech": Case("", None, {person: own[:1] for person, own in caltech.items()}, later),
    }
    return table(HEADER, [_row(f"{title}, {len(c.enrolled)} people", [c]) for title, c in galleries.items()])


def photos_table() -> str:
    """The same people and probes each time: LFW's with four photos, tried with the last."""
    everyone = by_person(data.lfw(odd=False))
    people = {person: own for person, own in everyone.items() if len(own) == 4}
    trials = cases.visits(
        [photo for person, own in everyone.items() for photo in own[3 * (person in people) :]]
    )
    case = Case("", None, {}, trials)
    chosen = {
        "one photo": (0,),
        "the same photo three times": (0, 0, 0),
        "two photos": (0, 1),
        "three photos": (0, 1, 2),
    }
    rows = [
        _row(
            f"LFW, {len(people)} people, {title}",
            [replace(case, enrolled={person: [own[n] for n in numbers] for person, own in people.items()})],
        )
        for title, numbers in chosen.items()
    ]
    return table(HEADER, rows)
