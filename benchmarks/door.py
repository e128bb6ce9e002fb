"""The door on real faces, through the daemon. Rewrites the tables of docs/door-measurements.md.

    python -m benchmarks.door [filling] [visitors] [margins] [prints] [swaps] [crowd] [timing] [classic]

Needs $EDGED_NUAA, $EDGED_MSU, $EDGED_DATA and $EDGED_MODELS. Only `timing` wants idle cores.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks import datasets, staging
from benchmarks.doorway import FPS, Doorway, Outcome, doorway
from benchmarks.markdown import DOCS, regenerate, table
from edged.api import Box, Pixels, load_photo
from edged.evaluation.samples import Sample, by_person
from edged.services.door.backdrop import Backdrop, around, shrink, shrink_box

VISIT_FRAMES = 20
PRINT_FRAMES = 25
ENROLMENT_FRAMES = 5
CROWD, OFFICE = 300, 150
MSU_KINDS = {"Print": "printed", "Phone": "iphone", "Tablet": "ipad"}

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
            return f"{count} of {len(outcomes)}" + (f" ({count / len(outcomes):.1%})" if count else "")

        everyone = [outcome for _, outcome in self.outcomes]
        even = [outcome for person, outcome in self.outcomes if int(person[-1]) % 2 == 0]
        denials = Counter(outcome.reason for outcome in everyone if outcome.name is None)
        why = ", ".join(f"{reason} {count}" for reason, count in denials.most_common())
        return [self.label, opened(everyone), opened(even), self.wrong, why]


def pixels(samples: Iterable[Sample]) -> Iterator[Pixels]:
    return (load_photo(sample.path) for sample in samples)


def recordings(live: bool) -> list[Recording]:
    samples = datasets.nuaa(1, live) + datasets.nuaa(2, live)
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


def prints(profile: str) -> Iterator[Trial]:
    live, printed = recordings(True), recordings(False)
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


def swaps(profile: str) -> Iterator[Trial]:
    """Only the pictured person is enrolled; the next person plays the live stranger."""
    live, printed = recordings(True), recordings(False)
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


def enrol_crowd(door: Doorway) -> tuple[dict[str, list[Sample]], list[Recording]]:
    """NUAA's people and enough of LFW's, from one photo each. Returns the latter, and the former's visits."""
    lfw, live = by_person(datasets.lfw(odd=False)), recordings(True)
    webcam = {person: photos[:1] for person, photos in enrolment(live, every_recording=False).items()}
    known = dict([pair for pair in lfw.items() if len(pair[1]) > 1][: CROWD - len(webcam)])
    door.enrol({person: [photos[0].path] for person, photos in known.items()} | webcam)
    return known, visits_of(r for r in live if r[0].path in webcam[r[0].person])


def crowd(profile: str) -> Iterator[Trial]:
    """LFW's photos are not live, so they test identity alone, with liveness off."""
    rng = np.random.default_rng(0)
    with doorway(profile, liveness=False) as door:
        known, _ = enrol_crowd(door)
        others = [(name, door.play(standing(photos[1], rng))) for name, photos in known.items()]
        yield Trial("Another photo of an enrolled LFW person", True, others)
        lfw = by_person(datasets.lfw(odd=False))
        strangers = [name for name in lfw if name not in known]
        outcomes = [(name, door.play(standing(lfw[name][0], rng))) for name in strangers]
        yield Trial("An LFW stranger", False, outcomes)


def office() -> Iterator[Trial]:
    """NUAA's people are enrolled in one sitting, among LFW's, and come in the other. Both ways round."""
    live, lfw = recordings(True), by_person(datasets.lfw(odd=False))
    outcomes: dict[int, list[tuple[str, Outcome]]] = {1: [], ENROLMENT_FRAMES: []}
    with doorway("neural") as door:
        for enrolled_in, photos in product(("01", "02"), outcomes):
            firsts = {r[0].person: r for r in reversed(live) if sitting(r[0].path) == enrolled_in}
            people = {person: [sample.path for sample in r[:photos]] for person, r in firsts.items()}
            door.enrol(people | {name: [lfw[name][0].path] for name in list(lfw)[: OFFICE - len(people)]})
            later = (r for r in live if sitting(r[0].path) != enrolled_in and r[0].person in people)
            outcomes[photos] += played(door, visits_of(later))
    return (Trial(f"Another day; frames enrolled: {count}", True, found) for count, found in outcomes.items())


class Still(NamedTuple):
    person: str
    bgr: Pixels
    face: Box
    empty: Pixels


def still(door: Doorway, sample: Sample) -> Still:
    bgr = load_photo(sample.path)
    bgr = Box.around(bgr.shape[1] / 2, bgr.shape[0] / 2, *staging.SIZE).cut(bgr).copy()
    face = max((face.box for face in door.node.recogniser.find_faces(bgr)), key=lambda box: box.area)
    return Still(sample.person, bgr, face, staging.emptied(bgr, face))


def msu(kind: str) -> list[Sample]:
    paths = sorted(datasets.folder("EDGED_MSU").glob(f"pics/*/*{kind}*.jpg"))
    listed = (datasets.folder("EDGED_MSU") / "train_sub_list.txt").read_text().split()
    samples = (Sample(path.stem.split("_")[1], path) for path in paths)
    return [sample for sample in samples if sample.person[-2:] in listed]


def filling(scene: bool) -> Iterator[Trial]:
    """The door stands in the room of the person's live photo, from which they are enrolled."""
    rng, wall = np.random.default_rng(0), np.full((*staging.SIZE[::-1], 3), 150, np.uint8)
    check = "on" if scene else "off"

    def held(bgr: Pixels) -> Iterator[Pixels]:
        return staging.noisy(staging.shaken([bgr] * 3 * FPS, rng))

    with doorway("neural", scene=scene) as door:
        door.enrol({sample.person: [sample.path] for sample in msu("real")})
        room = {sample.person: still(door, sample).empty for sample in msu("real")}
        shown = {label: [still(door, sample) for sample in msu(kind)] for label, kind in MSU_KINDS.items()}
        for label, stills in shown.items():
            outcomes = [(s.person, door.play(held(s.bgr), room[s.person])) for s in stills]
            yield Trial(f"{label}, scene check {check}", False, outcomes)
        every = list(chain(*shown.values()))
        replays = ((s, staging.noisy([s.empty] * 10 * FPS + [s.bgr] * 2 * FPS)) for s in every)
        outcomes = [(s.person, door.play(replay, room[s.person])) for s, replay in replays]
        yield Trial(
            f"Any, on a stand, after 10 s of its own empty room, scene check {check}", False, outcomes
        )
        if scene:
            outcomes = [(s.person, door.play(held(s.bgr), wall)) for s in every]
            yield Trial("Any, at a door with a bare wall, scene check on", False, outcomes)


def visitors(scene: bool) -> Iterator[Trial]:
    """A recording's empty scene is made from its first frame, which is in no visit."""
    live, clothes = recordings(True), load_photo(datasets.folder("EDGED_DATA") / "oxford/graf/img1.jpg")
    changes = {
        "Live": lambda frames, face: frames,
        "Live, after the light changed": lambda frames, face: staging.noisy(map(staging.dusk, frames)),
        "Live, with two more figures passing": lambda frames, face: staging.passed_behind(
            frames, face, clothes
        ),
    }
    with doorway("neural", scene=scene) as door:
        door.enrol(enrolment(live, every_recording=True))
        firsts = [still(door, recording[0]) for recording in live]
        visits = [
            (first, visit, still(door, visit[0]).face)
            for first, recording in zip(firsts, live, strict=True)
            for visit in visits_of([recording])
        ]
        for label, change in changes.items():
            outcomes = [
                (first.person, door.play(change(pixels(visit), face), first.empty))
                for first, visit, face in visits
            ]
            yield Trial(f"{label}, scene check {'on' if scene else 'off'}", True, outcomes)


def margins() -> str:
    """The share of the scene's blocks that show around the head, in single frames."""

    def share(empty: Pixels, seen: Still) -> float:
        known, now = (Backdrop.of(shrink(bgr[..., 1])) for bgr in (empty, seen.bgr))
        return known.share(now, around([shrink_box(seen.face, seen.bgr[..., 1])]))

    with doorway("neural") as door:
        live = [
            (still(door, r[0]).empty, [still(door, v[0]) for v in visits_of([r])]) for r in recordings(True)
        ]
        rooms = [still(door, sample).empty for sample in msu("real")]
        shown = [still(door, sample) for sample in msu("attack")]
    pairs = {
        "Live, the first frame of each visit": [(empty, seen) for empty, stills in live for seen in stills],
        "Each print and screen, in each MSU-MFSD room": [(room, seen) for room in rooms for seen in shown],
    }
    rows = []
    for label, found in pairs.items():
        for name, odd in (("odd", 1), ("even", 0)):
            shares = [share(empty, seen) for empty, seen in found if int(seen.person[-1]) % 2 == odd]
            spread = (f"{value:.2f}" for value in np.percentile(shares, [0, 5, 50, 100]))
            rows.append([f"{label}: {name} people", len(shares), *spread])
    return table(
        ["Share of the scene that shows", "Pairs", "Lowest", "5th percentile", "Median", "Highest"], rows
    )


def report(trials: Iterable[Trial]) -> str:
    columns = ["Before the camera", "Opened", "Even-numbered people", "Wrong grants", "Denials"]
    return table(columns, [trial.row() for trial in trials])


def timing() -> str:
    with doorway("neural", real_time=True) as door:
        _, visits = enrol_crowd(door)
        trial = Trial("Live NUAA visits", True, played(door, visits))
    seconds = [outcome.took_s for _, outcome in trial.outcomes if outcome.took_s is not None]
    median, most, longest = np.percentile(seconds, [50, 95, 100])
    return (
        f"{report([trial])}\n\nFrom the first good look to the relay: median {median:.2f} s, 95th percentile "
        f"{most:.2f} s, longest {longest:.2f} s. {sum(s < 1 for s in seconds)} of {len(seconds)} grants took "
        "under 1 s."
    )


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    sections = {
        "filling": lambda: report(chain(filling(scene=False), filling(scene=True))),
        "visitors": lambda: report(chain(visitors(scene=False), visitors(scene=True))),
        "margins": margins,
        "prints": lambda: report(prints("neural")),
        "swaps": lambda: report(swaps("neural")),
        "office": lambda: report(office()),
        "crowd": lambda: report(crowd("neural")),
        "timing": timing,
        "classic": lambda: report(prints("classic")),
    }
    regenerate(DOCS / "door-measurements.md", sections)
