"""What each kind of stage does."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from edged.api.events import Event
from edged.api.values import Face, Floats, Frame, Pixels, Template
from edged.api.visits import FrameResult, VisitUpdate

IndexT = TypeVar("IndexT")


class Source(Protocol):
    def frames(self) -> Generator[Frame, None, None]:
        """Open the source and yield its frames; closing the generator closes it.

        A live source raises `Unavailable` when it fails, and is then asked again. While it is connected but
        has to wait for a picture, it may give the reason in an attribute `waiting`, and is then not reopened.
        A source that can put off decoding has a method `sleep_when(sleep: Sleep)`, which is called first.
        """


class Sleep(Protocol):
    """Tells a source when it may hold packets back. Times are those of its frames."""

    def allowed(self, now_s: float) -> bool:
        """Whether nothing has moved lately, and nobody is in view or watching."""

    def moved(self, frame: Frame) -> bool:
        """Whether the scene has changed, which ends sleep. Ask this of every frame that is decoded."""

    def held(self) -> None:
        """A packet came that gave no frame, because of sleep. So the camera has not stalled."""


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


class VisitCosts(NamedTuple):
    """What a visit adds to a single picture's threshold, since each look is another chance for a stranger.

    The defaults hold even if looks are independent: the n-th look and its pool each get under 0.3/n² of
    the false match rate, which adds up to 1. Real looks at one face are far from independent, so
    `benchmarks.fit_decision` finds lower costs for the built-in matchers.
    """

    first: float = 0.52
    per_decade: float = 2.0
    """For each tenfold number of looks."""
    pooled_per_decade: float = 2.0
    run_credit: float = 0.0
    """How far the lowest of three looks in a row stays under a single look, for a stranger."""
    far_look: float = 1.0
    """How much of a look one counts for that is far below the threshold, as when the head is turned away."""

    def of_look(self, looks: float) -> float:
        return self.first + self.per_decade * math.log10(looks)

    def of_pool(self, looks: float) -> float:
        return self.first + self.pooled_per_decade * math.log10(looks)

    def of_run(self, looks: int, run: int) -> float:
        """Where `run` looks in a row must each reach the threshold: any run holds one of every `run`-th."""
        return max(0.0, self.of_look(math.ceil(looks / run)) - self.run_credit * min(run - 1, 2) / 2)


class Matcher(ABC, Generic[IndexT]):
    """Compares faces. It stores nothing, and one instance serves several threads at once."""

    max_yaw: float = 0.4
    """How far a head may be turned, from 0 (frontal) to 1 (profile), for a low score to mean someone else."""
    plausible: tuple[float, float] = (0.05, 0.0)
    """The score from which two photos may show one person: in a like pose, and in a very different one."""
    other_face_score: float = 0.4
    """Two looks in a visit whose calibrated score is lower show two people. Nearly all such pairs should."""
    runners_up_line: tuple[float, float] = (0.4, 1.0)
    """Offset and slope from the runners-up's mean score to log10 of the gallery's effective size.

    The default follows from the meaning of a score, so it holds for any calibrated matcher.
    """
    visit_costs: VisitCosts = VisitCosts()
    pools_photos: bool = False
    """Whether `pool` also takes one person's templates from `enrol`, and gives one that `index` takes."""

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

    def photo_weights(self, templates: Sequence[Template]) -> Floats:
        """With `pools_photos`: how much each of a person's templates counts. Near-copies should share 1."""
        return np.ones(len(templates), np.float32)

    def doubts(self, probe: Template) -> bool:
        """Whether these features are unlike a human face's. It counts only if the detector is unsure too."""
        return False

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


class Reader(Protocol):
    """Stands in for a card reader of the building's access controller.

    It outlasts a reload that leaves its options, and the files that they name, as they were.
    """

    def present(self, card: str, within_s: float) -> bool | None:
        """Hand over a card number and wait for the answer: whether they are let in, or None if none comes.

        Raises `Unavailable` if the controller has not taken it within that time, after which it must never
        be sent, and `UserError` if the number cannot be sent. Called from several threads.
        """

    def trouble(self) -> str | None:
        """Why no number could be presented now."""

    def close(self) -> None: ...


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
