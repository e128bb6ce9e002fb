"""Plays frames through the camera pipeline, inline, against people enrolled in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from itertools import cycle
from pathlib import Path

from edged.api import Event, Frame, FrameResult, Pixels, Sleep, SourceOptions
from edged.config import Config, parse_config
from edged.recognition import Recogniser
from edged.visits.pipeline import CameraPipeline


def video(path: Path, sleep: Sleep | None = None) -> Iterator[Frame]:
    """As the daemon's own source decodes it. With `sleep`, as it would if the video were live."""
    config = parse_config({"camera": {"clip": {"url": str(path)}}}, Path.cwd())
    source = config.camera["clip"].build(config.context())
    if sleep and (sleep_when := getattr(source, "sleep_when", None)):
        sleep_when(sleep)
    with closing(source.frames()) as frames:
        yield from frames


def camera_options(**camera: object) -> SourceOptions:
    return parse_config({"camera": {"clip": {"url": "clip.mp4", **camera}}}, Path.cwd()).camera["clip"]


def clip(pictures: Iterable[Pixels], fps: float = 10) -> Iterator[Frame]:
    return (Frame(picture, index / fps, index) for index, picture in enumerate(pictures))


class Player:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.recogniser = Recogniser(config, config.context())
        self.steps: list[FrameResult] = []
        self.enrol({})

    def enrol(self, people: Mapping[str, Sequence[Pixels]]) -> "Player":
        """Replaces whoever was enrolled. Each name is also the id."""
        self._faces = {
            name: [face for bgr in photos for face in self.recogniser.find_faces(bgr)[:1]]
            for name, photos in people.items()
        }
        self.index = self.recogniser.index_of(self._faces, self.recogniser.template)
        return self

    def crowded(self, people: int, copied: Sequence[str]) -> "Player":
        """Adds copies of the people named in `copied` until there are `people`. They cost as others would."""
        numbers = range(len(self.index.people), people)
        copies = {f"{name} {n}": self._faces[name] for n, name in zip(numbers, cycle(copied))}
        self.index = self.recogniser.index_of(self._faces | copies, self.recogniser.template)
        return self

    def pipeline(self, **camera: object) -> CameraPipeline:
        return CameraPipeline(
            node="node",
            camera="clip",
            source=camera_options(**camera),
            visits=self.config.visit,
            recogniser=self.recogniser,
            index=lambda: nullcontext(self.index),
        )

    def play(self, frames: Iterable[Frame], keep: bool = True, **camera: object) -> list[Event]:
        """With `keep`, `steps` holds those in which a face was seen."""
        pipeline, events, self.steps = self.pipeline(**camera), [], []
        for step in map(pipeline.step, frames):
            events += step.events
            if keep and (step.events or step.faces or step.looks):
                self.steps.append(step)
        return events + [event for update in pipeline.close() for event in update.events]
