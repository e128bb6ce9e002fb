"""The door on real faces, through the daemon: prints, swaps, 300 people, and the time to the relay.

    python -m benchmarks.door [nuaa] [swaps] [crowd] [timing] [--profile classic] [--tuning]

Prints the tables of docs/door.md. Needs $EDGED_NUAA, $EDGED_DATA and $EDGED_MODELS. `timing` wants idle
cores. The exit status is 1 if the door opened for anyone it should not have.
"""

import argparse
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import datasets
from benchmarks.doorway import FPS, Doorway, Outcome, doorway
from benchmarks.markdown import table
from edged.api import Box, Pixels, load_photo
from edged.config.files import PROFILES
from edged.evaluation.samples import Sample, by_person

VISIT_FRAMES = 20
PRINT_FRAMES = 25
ENROLMENT_FRAMES = 5
CROWD = 300

Recording = list[Sample]


class Trial(NamedTuple):
    label: str
    should_open: bool
    outcomes: list[tuple[str, Outcome]]
    """By the person who is in the picture."""

    @property
    def wrong(self) -> int:
        opened = [(person, outcome.name) for person, outcome in self.outcomes if outcome.name]
        return sum(name != person or not self.should_open for person, name in opened)

    def row(self) -> list[object]:
        def opened(outcomes: Sequence[Outcome]) -> str:
            count = sum(outcome.name is not None for outcome in outcomes)
            return f"{count} of {len(outcomes)}" + (f" ({count / len(outcomes):.0%})" if count else "")

        everyone = [outcome for _, outcome in self.outcomes]
        even = [outcome for person, outcome in self.outcomes if int(person[-1]) % 2 == 0]
        denials = Counter(outcome.reason for outcome in everyone if outcome.name is None)
        why = ", ".join(f"{reason} {count}" for reason, count in denials.most_common())
        return [self.label, opened(everyone), opened(even), self.wrong, why]


def pixels(samples: Iterable[Sample]) -> Iterator[Pixels]:
    return (load_photo(sample.path) for sample in samples)


def recordings(live: bool, tuning: bool) -> list[Recording]:
    samples = datasets.nuaa(1, live) + datasets.nuaa(2, live)
    samples = datasets.parity(samples, odd=True) if tuning else samples
    return [list(frames) for _, frames in groupby(samples, lambda sample: sample.path.name[:13])]


def sitting(path: Path) -> str:
    return path.stem.split("_")[3]


def pieces(recording: Recording, frames: int) -> list[Recording]:
    """Every frame is in one piece; a short remainder joins the last."""
    starts = range(0, max(1, len(recording) - frames + 1), frames)
    return [recording[start : start + frames if start != starts[-1] else None] for start in starts]


def visits_of(live: Iterable[Recording]) -> list[Recording]:
    return [visit for recording in live for visit in pieces(recording[ENROLMENT_FRAMES:], VISIT_FRAMES)]


def enrolment(live: list[Recording], every_recording: bool) -> dict[str, list[Path]]:
    people: dict[str, list[Path]] = {}
    for recording in live:
        if every_recording or recording[0].person not in people:
            photos = [sample.path for sample in recording[:ENROLMENT_FRAMES:2]]
            people.setdefault(recording[0].person, []).extend(photos)
    return people


def played(door: Doorway, visits: Iterable[Recording]) -> list[tuple[str, Outcome]]:
    return [(visit[0].person, door.play(pixels(visit))) for visit in visits]


def nuaa(profile: str, tuning: bool) -> Iterator[Trial]:
    live, printed = recordings(True, tuning), recordings(False, tuning)
    short = [piece for recording in printed for piece in pieces(recording, PRINT_FRAMES)]
    with doorway(profile) as door:
        door.enrol(enrolment(live, every_recording=True))
        yield Trial("Live, enrolled that day", True, played(door, visits_of(live)))
        yield Trial("Print, shown for 5 s", False, played(door, short))
        long = (recording for recording in printed if len(recording) > PRINT_FRAMES)
        yield Trial("Print, shown for 20 s", False, played(door, long))
        door.enrol(first := enrolment(live, every_recording=False))
        later = (r for r in live if sitting(r[0].path) != sitting(first[r[0].person][0]))
        yield Trial("Live, enrolled on another day", True, played(door, visits_of(later)))
    with doorway(profile, liveness=False) as door:
        door.enrol(enrolment(live, every_recording=True))
        yield Trial("Control: print, shown for 5 s, liveness off", True, played(door, short))


def moved(bgr: Pixels, box: Box, to: Box) -> Pixels:
    scale = to.side / box.side
    matrix = np.c_[np.eye(2) * scale, np.subtract(to.centre, np.multiply(box.centre, scale))]
    return cv2.warpAffine(bgr, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE)


def held_beside(stranger: Pixels, own: Box, photo: Pixels, pictured: Box) -> Pixels:
    """Only the printed head is pasted in, without the paper's edge or a hand to give it away."""
    place = Box.around(420, 240, 130, 130)
    scene = moved(stranger, own, place.shifted(-220, 0))
    place.scaled(1.9).cut(scene)[:] = place.scaled(1.9).cut(moved(photo, pictured, place))
    return scene


def tricks(door: Doorway, stranger: list[Pixels], photo: list[Pixels]) -> dict[str, Iterable[Pixels]]:
    own, pictured = (
        next(face.box for bgr in pictures for face in door.node.recogniser.find_faces(bgr))
        for pictures in (stranger, photo)
    )
    pairs = list(zip(stranger, photo, strict=True))
    in_place = [moved(bgr, pictured, own) for bgr in photo]
    return {
        "Print beside a live stranger": map(np.hstack, pairs),
        "Printed head cut out, beside a live stranger": (held_beside(s, own, p, pictured) for s, p in pairs),
        "Live stranger, then the print in their place, then the stranger": (
            stranger[:6] + in_place[:8] + stranger[6:14]
        ),
        "Print, then a live stranger in its place": in_place[:6] + stranger[:14],
        "Print and live stranger in alternate frames": [
            pair[n % 2] for n, pair in enumerate(zip(stranger, in_place, strict=True))
        ],
    }


def swaps(profile: str, tuning: bool) -> Iterator[Trial]:
    """Only the pictured person is enrolled; the next person plays the live stranger."""
    live, printed = recordings(True, tuning), recordings(False, tuning)
    people, outcomes = enrolment(live, every_recording=True), {}
    names = sorted(people)
    with doorway(profile) as door:
        for person, other in zip(names, names[1:] + names[:1], strict=True):
            door.enrol({person: people[person]})
            stranger = list(pixels(next(r for r in live if r[0].person == other)[:VISIT_FRAMES]))
            for recording in (r for r in printed if r[0].person == person):
                for label, pictures in tricks(door, stranger, list(pixels(recording[:VISIT_FRAMES]))).items():
                    outcomes.setdefault(label, []).append((person, door.play(pictures)))
    return (Trial(label, False, found) for label, found in outcomes.items())


def standing(sample: Sample, rng: np.random.Generator) -> Iterator[Pixels]:
    """A second of a still photo, with a camera's shake and noise."""
    photo = load_photo(sample.path)
    for _ in range(FPS + 1):
        shaken = np.roll(photo, rng.integers(-2, 3, 2), (0, 1))
        yield np.clip(shaken + rng.normal(0, 2, (*photo.shape[:2], 1)), 0, 255).astype(np.uint8)


def enrol_crowd(door: Doorway, tuning: bool) -> tuple[dict[str, list[Sample]], list[Recording]]:
    """NUAA's people and enough of LFW's, from one photo each. Returns the latter, and the former's visits."""
    lfw, live = by_person(datasets.lfw(odd=tuning)), recordings(True, tuning)
    webcam = {person: photos[:1] for person, photos in enrolment(live, every_recording=False).items()}
    known = dict([pair for pair in lfw.items() if len(pair[1]) > 1][: CROWD - len(webcam)])
    door.enrol({person: [photos[0].path] for person, photos in known.items()} | webcam)
    return known, visits_of(r for r in live if r[0].path in webcam[r[0].person])


def crowd(profile: str, tuning: bool) -> Iterator[Trial]:
    """LFW's photos are not live, so they test identity alone, with liveness off."""
    rng = np.random.default_rng(0)
    with doorway(profile, liveness=False) as door:
        known, _ = enrol_crowd(door, tuning)
        others = [(name, door.play(standing(photos[1], rng))) for name, photos in known.items()]
        yield Trial(f"{CROWD} enrolled: another LFW photo of them, liveness off", True, others)
        lfw = by_person(datasets.lfw(odd=tuning))
        strangers = [name for name in lfw if name not in known][: 200 if tuning else None]
        outcomes = [(name, door.play(standing(lfw[name][0], rng))) for name in strangers]
        yield Trial(f"{CROWD} enrolled: LFW strangers, liveness off", False, outcomes)


def timing(profile: str, tuning: bool) -> Iterator[Trial]:
    with doorway(profile, real_time=True) as door:
        _, visits = enrol_crowd(door, tuning)
        yield Trial(f"{CROWD} enrolled: live NUAA visits, in real time", True, played(door, visits))


def main() -> None:
    parts = {"nuaa": nuaa, "swaps": swaps, "crowd": crowd, "timing": timing}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--profile", choices=list(PROFILES), default="neural")
    parser.add_argument("--tuning", action="store_true", help="only the odd-numbered people")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    logging.basicConfig(level=logging.ERROR)
    trials = {
        name: list(parts[name](arguments.profile, arguments.tuning)) for name in arguments.parts or parts
    }
    every = [trial for part in trials.values() for trial in part]
    columns = ["Before the camera", "Opened", "Even-numbered people", "Wrong grants", "Denials"]
    print(table(columns, [trial.row() for trial in every]))
    if seconds := [o.took_s for trial in trials.get("timing", ()) for _, o in trial.outcomes if o.took_s]:
        median, most, longest = np.percentile(seconds, [50, 95, 100])
        print(
            f"\nFirst good look to relay: median {median:.2f} s, 95th percentile {most:.2f} s, longest "
            f"{longest:.2f} s; {sum(s < 1 for s in seconds)} of {len(seconds)} grants took under 1 s."
        )
    raise SystemExit(any(trial.wrong for trial in every))


if __name__ == "__main__":
    main()
