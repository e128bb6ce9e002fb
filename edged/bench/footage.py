"""Plays frames through the camera pipeline, inline, against people enrolled in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path

from edged.api import Event, Frame, Identity, Pixels, Template
from edged.config import Config, parse_config
from edged.pipeline import CameraPipeline, Step
from edged.recognition import Recogniser, Stage, Subject


def video(path: Path) -> Iterator[Frame]:
    """As the daemon's own source decodes it."""
    config = parse_config({"camera": {"clip": {"url": str(path)}}}, Path.cwd())
    with closing(config.camera["clip"].build(config.context()).frames()) as frames:
        yield from frames


def clip(pictures: Iterable[Pixels], fps: float = 10) -> Iterator[Frame]:
    return (Frame(picture, index / fps, index) for index, picture in enumerate(pictures))


class Player:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.recogniser = Recogniser(config, config.context())
        self.index = self.recogniser.index([], lambda stage, keys: [])
        self.steps: list[Step] = []
        self._templates: dict[tuple[str, str], Template | None] = {}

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
        self._templates = {
            (stage.name, key): stage.matcher.enrol(face)
            for own in faces.values()
            for key, face in own.items()
            for stage in self.recogniser.stages
        }
        subjects = [Subject(Identity(name, name), tuple(own)) for name, own in faces.items()]
        self.index = self.recogniser.index(subjects, self._load)
        return self

    def crowded(self, people: int, copied: Sequence[str]) -> "Player":
        """Adds copies of the people named in `copied` until there are `people`. They cost as others would."""
        originals = cycle(person for person in self.index.people if person.identity.id in copied)
        copies = [
            Subject(Identity(f"{n}", person.identity.name), tuple(f"{key}#{n}" for key in person.photos))
            for n, person in zip(range(len(self.index.people), people), originals, strict=False)
        ]
        self.index = self.recogniser.index([*self.index.people, *copies], self._load, self.index)
        return self

    def _load(self, stage: Stage, keys: Sequence[str]) -> list[Template | None]:
        return [self._templates[stage.name, key.partition("#")[0]] for key in keys]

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

    def play(self, frames: Iterable[Frame], keep: bool = True, **camera: object) -> list[Event]:
        """With `keep`, `steps` holds those in which a face was seen."""
        pipeline, events, self.steps = self.pipeline(**camera), [], []
        for step in map(pipeline.step, frames):
            events += step.events
            if keep and (step.events or step.sightings or step.looks):
                self.steps.append(step)
        return events + pipeline.close()
