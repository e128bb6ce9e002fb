"""What one camera costs under the owner's config, and so how many this machine can serve."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2

from edged import samples
from edged.api import Pixels
from edged.evaluation.player import Player, camera_options, video
from edged.tracking.stillness import Stillness
from edged.video import record

HEADROOM = 0.7
"""The share of the cores that cameras may plan on. The rest absorbs bursts and a warm chip's throttling."""
VISIT_S, GAP_S, STILL_S = 3, 1.5, 20
ENROLLED, STRANGER = samples.people[:3], samples.people[-1]


class Timing(NamedTuple):
    median_ms: float
    low_ms: float
    high_ms: float

    def __str__(self) -> str:
        digits = 2 if self.median_ms < 10 else 1 if self.median_ms < 100 else 0
        return f"{self.median_ms:.{digits}f} ± {(self.high_ms - self.low_ms) / 2:.{digits}f} ms"


def timed(
    work: Callable[[], object],
    items: int = 1,
    repeats: int = 3,
    warm_up: Callable[[], object] | None = None,
    clock: Callable[[], float] = time.process_time,
) -> Timing:
    """The time for each of the `items` that `work` handles. By default it is CPU time, on all threads."""
    (warm_up or work)()
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append((clock() - began) * 1000 / items)
    return Timing(statistics.median(times), min(times), max(times))


class Cost(NamedTuple):
    """CPU time for each frame."""

    decoding: Timing
    whole: Timing

    def cameras(self, fps: float, cores: int) -> int:
        return int(HEADROOM * cores * 1000 / (fps * self.whole.median_ms))


def visitors(size: tuple[int, int], fps: int) -> Iterator[Pixels]:
    """Three enrolled people and a stranger walk up, one after another."""
    width, height = size
    empty = cv2.resize(samples.blank(), size)
    for person in (*ENROLLED, STRANGER):
        for step in range(VISIT_S * fps):
            near = step / (VISIT_S * fps)
            centre = round(width * (0.3 + 0.3 * near)), height // 2
            yield samples.frame(person, 2, centre, height / 480 * (1 + near), empty)
        yield from [empty] * round(GAP_S * fps)


def scenes(folder: Path, size: tuple[int, int], fps: int) -> Iterator[tuple[str, Path]]:
    yield (
        "Quiet, nothing moves",
        record(folder / "still.mp4", [cv2.resize(samples.blank(), size)] * STILL_S * fps, fps),
    )
    yield "Busy, one visitor after another", record(folder / "busy.mp4", visitors(size, fps), fps)


def with_gallery(player: Player, people: int) -> Player:
    """The sample people, less the stranger. Others are repeated until there are `people`."""
    player.enrol({person: [samples.photo(person, n) for n in (1, 2, 3)] for person in samples.people[:-1]})
    return player.crowded(people, samples.people[len(ENROLLED) : -1])


def cost(player: Player, path: Path, repeats: int = 3) -> Cost:
    frames = sum(1 for _ in video(path))
    return Cost(
        timed(lambda: deque(video(path), 0), frames, repeats),
        timed(lambda: player.play(video(path), keep=False), frames, repeats),
    )


def sleeping_cost(player: Player, path: Path, repeats: int = 3) -> Cost | None:
    """As a live camera that may sleep. None if it would sleep for less than a tenth of the time."""

    def play() -> int:
        stillness, pipeline = Stillness(camera_options()), player.pipeline()
        for frame in video(path, stillness):
            stillness.faces_in_view = bool(pipeline.step(frame).faces)
        return stillness.packets_held

    frames = sum(1 for _ in video(path))
    if play() < frames / 10:
        return None
    return Cost(
        timed(lambda: deque(video(path, Stillness(camera_options())), 0), frames, repeats, lambda: None),
        timed(play, frames, repeats, lambda: None),
    )


def look_cost(player: Player) -> Timing:
    """From a found face to a verdict."""
    detector = player.recogniser.detector()
    faces = [face for person in ENROLLED for face in detector.survey(samples.frame(person, 4))[:1]]
    return timed(
        lambda: [player.recogniser.identify(detector.refine(replace(face)), player.index) for face in faces],
        len(faces),
    )
