"""What each kind of stage does."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from edged.api.events import Event
from edged.api.values import Face, Floats, Frame, Pixels, Template
from edged.api.visits import FrameResult, VisitUpdate

IndexT = TypeVar("IndexT")


class Source(Protocol):
    def frames(self) -> Generator[Frame, None, None]:
        """Open the source and yield its frames; closing the generator closes it.

        A live source raises `Unavailable` when it fails, and is then asked again.
        """


class Detector(ABC):
    """Finds faces. Each thread builds its own."""

    @abstractmethod
    def detect(self, bgr: Pixels, min_face_px: int) -> list[Face]:
        """Scan a camera frame, or a part of one, as cheaply as faces of this size allow."""

    def survey(self, bgr: Pixels) -> list[Face]:
        """Search a still photo of any size, where there is no next frame and a face may fill the picture."""
        return self.detect(bgr, max(24, min(bgr.shape[:2]) // 16))

    def follow(self, bgr: Pixels, previous: Face) -> Face | None:
        """Find a tracked face again, close to where it was."""
        window = previous.box.scaled(2).within(bgr)
        found = self.detect(window.cut(bgr), round(previous.box.side * 0.7)) if window.area else []
        placed = (face.placed(bgr, window.x, window.y) for face in found)
        return max(placed, key=lambda face: face.box.overlap(previous.box), default=None)

    def refine(self, face: Face) -> Face:
        """Spend more on a face that is about to be matched: its best landmarks and final confidence."""
        return face


class Explanation(NamedTuple):
    bgr: Pixels
    caption: str


class Matcher(ABC, Generic[IndexT]):
    """Compares faces. It stores nothing, and one instance serves several threads at once."""

    max_yaw: float = 0.4
    """How far a head may be turned, from 0 (frontal) to 1 (profile), for a low score to mean someone else."""
    plausible: tuple[float, float] = (0.05, 0.0)
    """The score from which two photos may show one person: in a like pose, and in a very different one."""
    other_face_score: float = 0.4
    """Two looks in a visit whose calibrated score is lower show two people. Nearly all such pairs should."""

    @abstractmethod
    def describe(self, face: Face) -> Template | None:
        """The features of a probe, or None to abstain."""

    def enrol(self, face: Face) -> Template | None:
        """The template of one enrolment photo, or None if it cannot be used."""
        return self.describe(face)

    @abstractmethod
    def index(self, templates: Sequence[Template]) -> IndexT:
        """Arrange one or more templates for fast scoring."""

    @abstractmethod
    def score(self, probe: Template, index: IndexT) -> Floats:
        """One raw score for each template, higher for more alike, and independent of the other templates."""

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template | None:
        """One probe from several looks at a face, or None if their features cannot be combined."""
        return None

    def explain(self, probe: Face, enrolled: Face) -> Explanation | None:
        """A picture of what the score rests on."""
        return None


class Liveness(Protocol):
    def live(self, face: Face) -> float:
        """0 to 1: how likely this is a person and not a picture of one. Called from several threads."""


class Relay(Protocol):
    def set(self, unlocked: bool) -> None: ...

    def close(self) -> None:
        """Lock, and let go of the hardware."""


class Sink(Protocol):
    def send(self, event: Event) -> None: ...

    def close(self) -> None: ...


class Service:
    """Follows a node's visits. Calls come from the cameras' threads, so they must return quickly.

    For each frame it gets each update followed by that update's events, and then the frame itself.
    """

    def on_visit(self, update: VisitUpdate) -> None: ...

    def on_event(self, event: Event) -> None:
        """A camera's or a door's."""

    def on_frame(self, result: FrameResult) -> None: ...

    def wants_full_rate(self, camera: str, visit: str) -> bool:
        """Whether this visit needs more looks, even if it has its name."""
        return False

    def close(self) -> None: ...
