"""Real footage, as a 640x480 camera with sensor noise would send it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from benchmarks import datasets as data
from benchmarks.accuracy.videos import couple_photos, pictures
from edged.api import Pixels, load_photo
from edged.evaluation.player import video
from edged.evaluation.samples import by_person, spread
from edged.video import record

FPS = 12
WEBCAM_FRAMES = 48


@dataclass(frozen=True)
class Scene:
    title: str
    path: Path
    enrolled: dict[str, list[Pixels]] = field(default_factory=dict)
    present: list[set[str]] = field(default_factory=list)
    """For each frame: the enrolled people's visits in it, as `name/number`."""


def recorded(name: str, make: Callable[[], Iterable[Pixels]], fps: int = FPS) -> Path:
    path = data.CACHE / "scenes" / f"{name}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        record(path.with_stem("partial"), make(), fps).replace(path)
    return path


def vga(bgr: Pixels) -> Pixels:
    """A wide picture at 640x480. Cropping would cut faces off, so its bottom is mirrored to fill the rest."""
    wide = cv2.resize(bgr, (640, 360), interpolation=cv2.INTER_CUBIC)
    return cv2.copyMakeBorder(wide, 0, 120, 0, 0, cv2.BORDER_REFLECT)


def empty_room() -> Pixels:
    return next(video(data.folder("EDGED_DATA") / "video" / "people-from-behind.mp4")).bgr


def groups() -> Scene:
    """One to three faces in every frame. The tracker's settings were chosen on these clips."""
    clips = {
        "man-alone": {"man/1"},
        "three-walk-up": {"woman/1"},
        "two-tilt-heads": {"woman/2", "man/2"},
        "woman-alone": {"woman/3"},
    }
    frames = [(vga(bgr), who) for name, who in clips.items() for bgr in pictures(name)]
    path = recorded("groups", lambda: (bgr for bgr, _ in frames))
    return Scene("Groups", path, couple_photos(), [who for _, who in frames])


def webcam() -> Scene:
    """NUAA's even-numbered people, a new one every four seconds. Every third is a stranger."""
    people = [
        (f"{person}-{sitting}", own)
        for sitting in (1, 2)
        for person, own in by_person(data.parity(data.nuaa(sitting), odd=False)).items()
    ]
    once = list({name.partition("-")[0]: (name, own) for name, own in people}.values())
    known = {name: own for number, (name, own) in enumerate(once) if number % 3 != 2}
    frames = [(sample, name) for name, own in once for sample in own[-WEBCAM_FRAMES:]]
    return Scene(
        "Webcam",
        recorded("webcam", lambda: (load_photo(sample.path) for sample, _ in frames)),
        {name: [load_photo(s.path) for s in spread(own[: len(own) // 3], 3)] for name, own in known.items()},
        [{f"{name}/1"} if name in known else set() for _, name in frames],
    )


def still() -> Scene:
    return Scene("An empty room, two minutes", recorded("still", lambda: [vga(empty_room())] * 120 * FPS))


def without_faces() -> Iterator[Scene]:
    """As they are: 768x432, with their own noise."""
    for name in ("cars", "people-from-behind"):
        yield Scene(f"`{name}.mp4`", data.folder("EDGED_DATA") / "video" / f"{name}.mp4")
