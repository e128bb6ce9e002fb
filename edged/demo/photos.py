"""The bundled people as files, and a clip in which they come to a camera."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edged import samples
from edged.api import Pixels
from edged.video import write_h264

ENROLLED, STRANGERS = samples.people[:5], samples.people[5:10]
ENROLLED_FROM, SEEN_IN = (1, 2, 3), (4, 5, 6, 7)
VISITORS = tuple(person for pair in zip(ENROLLED, STRANGERS, strict=True) for person in pair)
FPS, FRAMES_PER_PHOTO, EMPTY_FRAMES = 10, 5, 15
FRAMES_PER_VISIT = len(SEEN_IN) * FRAMES_PER_PHOTO + EMPTY_FRAMES


class Take(NamedTuple):
    """What one frame of the clip shows."""

    person: str
    photo: int | None
    """None once they have gone."""
    centre: tuple[int, int]

    @classmethod
    def at(cls, frame: int) -> "Take":
        visit, step = divmod(frame, FRAMES_PER_VISIT)
        photo = SEEN_IN[step // FRAMES_PER_PHOTO] if step < FRAMES_PER_VISIT - EMPTY_FRAMES else None
        return cls(VISITORS[visit], photo, (280 + 4 * step, 240 + round(4 * np.sin(step))))

    @classmethod
    def last_seen(cls, frame: int) -> "Take":
        """An event at a visit's end carries the box of the last frame that showed the face."""
        return next(take for take in map(cls.at, range(frame, -1, -1)) if take.photo)

    def bgr(self) -> Pixels:
        return samples.frame(self.person, self.photo, self.centre) if self.photo else samples.blank()


def write_people(
    folder: Path | str,
    people: Iterable[str] = samples.people,
    numbers: Sequence[int] = range(1, samples.PHOTOS_EACH + 1),
) -> None:
    """FOLDER/<person>/<number>.png, and their credit."""
    for person in people:
        Path(folder, person).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            png = cv2.imencode(".png", samples.photo(person, number)[..., 0])[1]
            Path(folder, person, f"{number}.png").write_bytes(png.tobytes())
    shutil.copyfile(Path(samples.__file__).with_name("CREDIT.txt"), Path(folder, "CREDIT.txt"))


def _frames() -> Iterator[Pixels]:
    return (Take.at(frame).bgr() for frame in range(len(VISITORS) * FRAMES_PER_VISIT))


def write_clip(path: Path) -> None:
    write_h264(path, _frames(), FPS, {"crf": "18", "preset": "ultrafast"})
