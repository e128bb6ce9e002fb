"""Real footage, as a 640x480 camera with sensor noise would send it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy.videos import couple_photos, pictures
from edged import samples
from edged.api import Pixels, load_photo
from edged.evaluation.player import video
from edged.evaluation.samples import by_person, spread
from edged.video import record, with_noise, write_h264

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


HD_FPS, HD_KEY_FRAMES = 15, 30
_CONSTANT = {"b": "4M", "maxrate": "4M", "bufsize": "4M"}
ENCODINGS = {
    "H.264, variable rate": ("libx264", {"preset": "veryfast", "crf": "28"}),
    "H.265, variable rate": ("libx265", {"preset": "ultrafast", "crf": "28"}),
    "H.264, constant rate": ("libx264", {"preset": "veryfast", **_CONSTANT}),
    "H.265, constant rate": ("libx265", {"preset": "ultrafast", **_CONSTANT}),
    "H.264, constant rate, a key frame each second": (
        "libx264",
        {"preset": "veryfast", **_CONSTANT, "g": "15"},
    ),
    "H.265, constant rate, a key frame each second": (
        "libx265",
        {"preset": "ultrafast", **_CONSTANT, "g": "15"},
    ),
}


def full_hd(name: str, encoding: str, make: Callable[[], Iterable[Pixels]]) -> Path:
    """1080p with sensor noise, and key frames at fixed times, as a camera sends them."""
    path = data.CACHE / "scenes" / f"{name}-{re.sub(r'[^a-z0-9]+', '-', encoding.lower())}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        codec, options = ENCODINGS[encoding]
        options = {"tune": "zerolatency", "g": str(HD_KEY_FRAMES), "threads": "1", **options}
        options |= {f"{codec[3:]}-params": "scenecut=0" + ":log-level=none:pools=none" * ("5" in codec)}
        partial = path.with_stem(f"partial-{path.stem}")
        write_h264(partial, with_noise(make()), HD_FPS, options, encoder=codec).replace(path)
    return path


@cache
def full_hd_room() -> Pixels:
    return cv2.resize(empty_room(), (1920, 1080), interpolation=cv2.INTER_CUBIC)


def quiet_full_hd(encoding: str) -> Path:
    return full_hd("quiet", encoding, lambda: [full_hd_room()] * 2 * HD_KEY_FRAMES)


BRIEF_VISITORS = {36: "s5", 136: "s22"}
"""By their first frame: one comes and goes between key frames, and one comes just when decoding stops."""
BRIEF_FRAMES, PASSING_FRAMES = 180, 600


def brief_visits(encoding: str) -> Path:
    """Two faces, 70 px wide, each for one second. They do not move, so only two packets differ for each."""

    def make() -> Iterator[Pixels]:
        for number in range(BRIEF_FRAMES):
            who = next((who for at, who in BRIEF_VISITORS.items() if 0 <= number - at < HD_FPS), None)
            yield samples.frame(who, 2, (900, 400), 1, full_hd_room()) if who else full_hd_room()

    return full_hd("brief", encoding, make)


def passing(encoding: str) -> Path:
    """Someone walks up during one tenth of it."""

    def make() -> Iterator[Pixels]:
        yield from [full_hd_room()] * 100
        for near in np.linspace(0, 1, PASSING_FRAMES // 10):
            yield samples.frame("s5", 2, (round(600 + 500 * near), 500), 1 + 1.5 * near, full_hd_room())
        yield from [full_hd_room()] * (PASSING_FRAMES * 9 // 10 - 100)

    return full_hd("passing", encoding, make)
