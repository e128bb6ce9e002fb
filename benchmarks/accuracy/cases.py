"""Who is enrolled from which photos, and which photos come to the camera."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchmarks import datasets as data
from edged.evaluation.samples import Sample, by_person, spread, under
from edged.evaluation.trials import Presentation

NEAR = (-15, 0, 15)
NUAA_VISIT = 5
"""Frames of a NUAA visit. About every fourth frame was kept, so this is under a second."""


@dataclass(frozen=True)
class Case:
    title: str
    source: str | None
    """The set that the calibration may not have seen; None for the calibration that ships."""
    enrolled: dict[str, list[Sample]]
    trials: list[Presentation]

    def degraded(self, condition: str) -> "Case":
        enrolled = {person: under(condition, photos) for person, photos in self.enrolled.items()}
        trials: list[Presentation] = [under(condition, trial) for trial in self.trials]
        return Case(f"{self.title}; both sides {condition}", self.source, enrolled, trials)

    def even(self) -> "Case":
        """With the trials of the people by whom nothing was tuned."""
        return replace(self, trials=[trial for trial in self.trials if data.parity(trial, odd=False)])

    def in_fives(self) -> Iterator["Case"]:
        """Galleries of five, in which each person is tried once."""
        people = list(self.enrolled)
        for start in range(0, len(people), 5):
            enrolled = {person: self.enrolled[person] for person in (people * 2)[start : start + 5]}
            trials = [trial for trial in self.trials if trial[0].person in people[start : start + 5]]
            yield replace(self, enrolled=enrolled, trials=trials)


def visits(samples: Sequence[Sample], looks: int = 1, most_each: int = 1000) -> list[Presentation]:
    """Each person's photos cut into runs of `looks`."""
    runs = (
        [photos[start : start + looks] for start in range(0, len(photos) - looks + 1, looks)]
        for photos in by_person(samples).values()
    )
    return [run for own in runs for run in spread(own, most_each)]


def photos_each(samples: Sequence[Sample], count: int) -> dict[str, list[Sample]]:
    return {person: spread(photos, count) for person, photos in by_person(samples).items()}


def orl(photos: int = 3, looks: int = 3) -> Case:
    people = by_person(data.orl(unseen=True))
    later = [sample for own in people.values() for sample in own[4:]]
    enrolled = {person: own[:photos] for person, own in people.items()}
    return Case(f"ORL, {photos} enrolled", "orl", enrolled, visits(later, looks))


def pointing(photos: int = 3, looks: int = 3) -> Case:
    pans, tilts = {1: ((0,), (0,)), 3: (NEAR, (0,)), 9: (NEAR, NEAR)}[photos]
    enrolled = by_person(data.pointing("1", pans, tilts))
    trials = visits(data.pointing("2", NEAR, NEAR), looks)
    return Case(f"Pointing within 15°, {photos} enrolled", "pointing", enrolled, trials)


def pointing_turned(*pans: int) -> Case:
    probes = data.pointing("2", [sign * pan for pan in pans for sign in (-1, 1)])
    return Case(
        f"Pointing at {'/'.join(map(str, pans))}°", "pointing", by_person(data.pointing("1")), visits(probes)
    )


def london(title: str, enrol: str, probe: str, looks: int = 1, group: str | None = None) -> Case:
    enrolled = by_person(data.london("test", enrol, group))
    return Case(f"London, {title}", "london", enrolled, visits(data.london("test", probe, group), looks))


def london_group(group: str | None) -> Case:
    """Both halves, since a half of a small group holds few pairs."""
    enrolled = by_person(data.london("all", "neutral_front", group))
    title = f"London, {(group or 'all').replace('_', ' ')} people of both halves, as shipped"
    return Case(title, None, enrolled, visits(data.london("all", "smiling", group)))


def yale(title: str, enrol: str, probe: str, looks: int = 1) -> Case:
    return Case(f"Yale A, {title}", "yale", by_person(data.yale(enrol)), visits(data.yale(probe), looks))


def nuaa_later(sitting: int, photos: int = 3, looks: int = NUAA_VISIT, most_each: int = 12) -> Case:
    """Enrolled from the first third of each person's frames, and seen in the second half."""
    people = by_person(data.nuaa(sitting))
    enrolled = {person: spread(own[: len(own) // 3], photos) for person, own in people.items()}
    later = [sample for own in people.values() for sample in own[len(own) // 2 :]]
    title = f"NUAA, later in sitting {sitting}, {photos} enrolled"
    return Case(title, "nuaa", enrolled, visits(later, looks, most_each))


def nuaa_another_day(enrolled_in: int, photos: int = 3) -> Case:
    """The six people who came to both sittings."""
    both = by_person(data.nuaa(1)).keys() & by_person(data.nuaa(2)).keys()
    first, other = ([s for s in data.nuaa(n) if s.person in both] for n in (enrolled_in, 3 - enrolled_in))
    title = f"NUAA, enrolled in sitting {enrolled_in}, seen in the other"
    return Case(title, "nuaa", photos_each(first, photos), visits(other, NUAA_VISIT, 15))


def lfw(people: int, most_trials: int = 10_000, odd: bool = False) -> Case:
    """Even-numbered people, those with several photos first, from one photo each. All other photos come."""
    everyone = sorted(by_person(data.lfw(odd)).items(), key=lambda item: len(item[1]) == 1)
    enrolled = {person: photos[:1] for person, photos in everyone[:people]}
    others = [sample for person, photos in everyone for sample in photos[person in enrolled :]]
    return Case(f"LFW, {people} people", "lfw", enrolled, spread(visits(others), most_trials))
