"""Plays frames through the camera pipeline, inline, against people enrolled in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from edged.api import Event, Frame, Identity, Pixels
from edged.config import Config, parse_config
from edged.pipeline import CameraPipeline, Step
from edged.recognition import Index, Recogniser, Subject


def video(path: Path) -> Iterator[Frame]:
    """As the daemon's own source decodes it."""
    config = parse_config({"camera": {"clip": {"url": str(path)}}}, Path.cwd())
    with closing(config.camera["clip"].build(config.context()).frames()) as frames:
        yield from frames


def clip(pictures: Iterable[Pixels], fps: float = 10) -> Iterator[Frame]:
    return (Frame(picture, index / fps, index) for index, picture in enumerate(pictures))


class Player:
    def __init__(
        self, config: Config, recogniser: Recogniser | None = None, index: Index | None = None
    ) -> None:
        self.config = config
        self.recogniser = recogniser or Recogniser(config, config.context())
        self.index = index or self.recogniser.index([], lambda stage, keys: [])
        self.steps: list[Step] = []

    def enrol(self, people: Mapping[str, Sequence[Pixels]]) -> "Player":
        """Replaces whoever was enrolled. Each name is also the id."""
        faces = {
            name: {
                f"{name}/{n}": face
                for n, bgr in enumerate(photos)
                for face in self.recogniser.find_faces(bgr)[:1]
            }
            for name, photos in people.items()
        }
        by_key = {key: face for own in faces.values() for key, face in own.items()}
        self.index = self.recogniser.index(
            [Subject(Identity(name, name), tuple(own)) for name, own in faces.items()],
            lambda stage, keys: [stage.matcher.enrol(by_key[key]) for key in keys],
        )
        return self

    def pipeline(self, **camera: object) -> CameraPipeline:
        source = parse_config({"camera": {"clip": {"url": "clip.mp4", **camera}}}, Path.cwd()).camera["clip"]
        return CameraPipeline(
            node="node",
            camera="clip",
            source=source,
            visits=self.config.visit,
            detector=self.recogniser.detector(),
            judge=lambda face, evidence: self.recogniser.judge(face, self.index, evidence),
            matchers=list(self.config.matcher),
        )

    def play(self, frames: Iterable[Frame], **camera: object) -> list[Event]:
        """Keeps in `steps` those in which a face was seen."""
        pipeline = self.pipeline(**camera)
        self.steps = [
            step for step in map(pipeline.step, frames) if step.events or step.sightings or step.looks
        ]
        return [event for step in self.steps for event in step.events] + pipeline.close()
