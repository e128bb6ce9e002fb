"""The Python API: enrol, identify and play frames, with a node's own config and gallery."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from edged.api import Event, Identity, Pixels, UserError, load_photo
from edged.calibration.tightening import read_tightening
from edged.config import Config, load_config, parse_config
from edged.enrolment.enroller import Enroller, Enrolment, EnrolmentRequest
from edged.enrolment.images import IdentifiedFace, InputImage, identified
from edged.evaluation.player import clip, video
from edged.gallery import Gallery, GalleryIndex, Person
from edged.recognition import Recogniser
from edged.registry import suggestion
from edged.visits.pipeline import CameraPipeline

__all__ = ["Engine", "Enrolment", "EnrolmentRequest", "IdentifiedFace", "InputImage", "Person", "Picture"]

FilePath: TypeAlias = str | os.PathLike[str]
Picture: TypeAlias = FilePath | bytes | Pixels
"""A file's path, its content, or an array as OpenCV reads it."""
_VIEW = {"aspect", "rotate", "min_face_px", "zones", "ignore"}


def _bgr(array: Pixels) -> Pixels:
    if not (
        isinstance(array, np.ndarray) and array.dtype == np.uint8 and array.shape[2:] == (3,) and array.size
    ):
        raise UserError("a picture must be a uint8 array of shape (height, width, 3), in BGR order")
    return np.ascontiguousarray(array)


def _given(picture: Picture) -> Path | bytes | Pixels:
    if isinstance(picture, str | os.PathLike):
        return Path(picture)
    if not isinstance(picture, bytes | np.ndarray):
        hint = "; give several as *pictures" * isinstance(picture, list | tuple)
        raise UserError(f"a picture is a path, bytes or a uint8 array, not {type(picture).__name__}{hint}")
    return picture if isinstance(picture, bytes) else _bgr(picture)


class Engine:
    """A gallery with its recogniser. Threads may share one, and a daemon may run on the same folder."""

    def __init__(self, config: FilePath | Config | None = None, *, create: bool = True) -> None:
        """`config` is found as the commands find it. Without `create`, a missing gallery reads as empty."""
        self.config = config if isinstance(config, Config) else load_config(Path(config) if config else None)
        self.gallery = Gallery(self.config.data_dir, create=create)
        self._create = create

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.gallery.close()

    @cached_property
    def gallery_index(self) -> GalleryIndex:
        """The models are loaded when they are first needed."""
        return GalleryIndex(self.gallery, Recogniser(self.config, self.config.context()))

    @property
    def recogniser(self) -> Recogniser:
        return self.gallery_index.recogniser

    def _refresh(self) -> None:
        """Catch up with whatever a daemon or a command has done on the same folder."""
        self.gallery_index.refresh()
        self.recogniser.tightening = read_tightening(self.config.data_dir, self.recogniser.uses)

    def people(self) -> list[Person]:
        return self.gallery.people()

    def enrol(
        self,
        name: str,
        *pictures: Picture,
        external_id: str | int | None = None,
        groups: Collection[str] | None = None,
        consent: str | bool | None = None,
        face: int | None = None,
        force: bool = False,
    ) -> Enrolment:
        """Add a person, or add photos to one. A photo that is refused does not raise: see the `outcomes`."""
        if not pictures:
            raise UserError("give at least one picture")
        images = [
            InputImage(str(picture) if isinstance(picture, Path) else f"picture {number}", picture)
            for number, picture in enumerate(map(_given, pictures), 1)
        ]
        if isinstance(consent, bool):
            consent = "yes" if consent else "no"
        external_id = None if external_id is None else str(external_id)
        given = {"groups": [groups] if isinstance(groups, str) else groups, "consent": consent}
        details = {key: value for key, value in given.items() if value is not None}
        return next(
            self.enrol_all([EnrolmentRequest(name, images, external_id, details=details)], force, face)
        )

    def enrol_all(
        self, requests: Iterable[EnrolmentRequest], force: bool = False, face: int | None = None
    ) -> Iterator[Enrolment]:
        """Many people, on all cores. Each is stored as the iterator reaches them."""
        if not self._create and not self.gallery.path.exists():
            raise UserError("this engine was opened with create=False, and there is no gallery to enrol in")
        return Enroller(self.gallery_index).enrol_all(requests, force, face)

    def remove(self, person: Person | Identity | str) -> None:
        """Erase a person from every file. Text is their id, name or external id."""
        self.gallery.remove(self.gallery.find(person).id if isinstance(person, str) else person.id)

    def identify(self, picture: Picture) -> list[IdentifiedFace]:
        """The faces in a photo, the largest first."""
        given = _given(picture)
        bgr = load_photo(given) if isinstance(given, Path | bytes) else given
        self._refresh()
        return identified(self.recogniser.find_faces(bgr), self.gallery_index)

    def play(
        self, frames: FilePath | Iterable[Pixels], fps: float = 10, camera: str | None = None
    ) -> Iterator[Event]:
        """The events of a video, a folder of frames, or arrays at `fps`. Nothing is stored or published.

        `camera` names one in the config, whose rotation and zones then apply.
        """
        if not fps > 0:
            raise UserError("`fps` must be above 0")
        if camera is not None and camera not in self.config.camera:
            raise UserError(f"no camera named {camera!r}; {suggestion(camera, self.config.camera)}")
        name, gallery_index = camera or "clip", self.gallery_index
        view = self.config.camera[camera].model_dump(include=_VIEW) if camera else {}
        pipeline = CameraPipeline(
            node=self.config.node,
            camera=name,
            source=parse_config({"camera": {name: {"url": "clip.mp4", **view}}}, Path.cwd()).camera[name],
            visits=self.config.visit,
            recogniser=self.recogniser,
            index=lambda: nullcontext(gallery_index.index),
        )
        timed = video(Path(frames)) if isinstance(frames, str | os.PathLike) else clip(map(_bgr, frames), fps)
        for frame in timed:
            self._refresh()
            yield from pipeline.step(frame).events
        yield from (event for update in pipeline.close() for event in update.events)
