"""The bases of option classes. A stage's options are declared once, beside the stage."""

import hashlib
import importlib
import json
import pkgutil
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from edged.api.context import Context, ModelFile, sha256_of
from edged.api.events import EventType
from edged.api.stages import Detector, Liveness, Matcher, Reader, Relay, Service, Sink, Source
from edged.api.values import Face
from edged.errors import UserError


def _not_blank(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("the path is empty; give one, or leave the key out")
    return value


def beside_config(path: Path, info: ValidationInfo) -> Path:
    base: Path = (info.context or {}).get("base_dir", Path.cwd())
    return base / path.expanduser()


ConfigPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(beside_config)]
"""A path in the config: relative to the config file."""
Fraction = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Fraction, Fraction], ...], Field(min_length=3)]


def _ratio(value: object) -> object:
    if not isinstance(value, str):
        return value
    number = r"\s*(\d+(?:\.\d+)?)\s*"
    parts = re.fullmatch(rf"{number}(?:[:/xX]{number})?", value)
    if not parts or not float(parts[2] or 1):
        raise ValueError('give the width and the height, as in "16:9"')
    return float(parts[1]) / float(parts[2] or 1)


Aspect = Annotated[float, Field(ge=1 / 6, le=6, strict=True), BeforeValidator(_ratio)]
"""Width over height, which may be written "16:9"."""


class Options(BaseModel):
    """A table of the config. Unknown keys are refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )


class StageOptions(Options):
    kind: ClassVar[str]
    use: ClassVar[str]
    """The name that selects this stage in the config."""
    models: ClassVar[tuple[ModelFile, ...]] = ()
    """What `edged models fetch` brings for it."""
    default: ClassVar[bool] = False
    """Whether it serves where the config needs a stage of its kind and names none."""

    def device_files(self) -> list[Path]:
        """Those that it would open, for `edged doctor`. Raises `UserError` if its hardware is missing."""
        return []


class ScoringOptions(StageOptions):
    """A stage whose settings change scores. Templates and calibrations are tied to its fingerprint."""

    version: ClassVar[int] = 1
    """Raise it when a change to the code changes templates or scores."""
    fitted: ClassVar[tuple[Path, ...]] = ()
    """Files of fitted parameters that ship with the stage."""
    neutral: ClassVar[frozenset[str]] = frozenset({"preset", "shortlist", "providers", "threads"})
    """Options that do not change scores."""

    def fingerprint(self) -> str:
        settings = self.model_dump(exclude=set(self.neutral))
        parts = [self.use, self.version, settings, self.fitted, [file.sha256 for file in self.models]]
        try:
            text = json.dumps(parts, sort_keys=True, default=sha256_of)  # a file counts by its content
        except OSError as error:
            raise UserError(f"{self.use} cannot read {error.filename}: {error.strerror}") from error
        return hashlib.sha256(text.encode()).hexdigest()[:12]


class SourceOptions(StageOptions):
    """A [camera.NAME] table."""

    kind = "camera"
    live: ClassVar[bool] = True
    """False for recordings: no frame is dropped, and time is the recording's own."""
    continuous: ClassVar[bool] = True
    """False where single pictures arrive now and then: silence is no fault, and a burst is one visit."""
    follows_people: ClassVar[bool] = False
    """True if its frames list their `bodies`. Each body is then one visit, and no other face is one."""

    url: str = Field(min_length=1, repr=False, description="Where the frames come from.")
    aspect: Aspect | None = Field(
        default=None, description='The true shape of a stretched picture, before turning, such as "16:9".'
    )
    rotate: Literal[0, 90, 180, 270] = Field(default=0, description="Degrees to turn frames, clockwise.")
    min_face_px: int = Field(default=30, ge=20, description="Smaller faces are not searched for.")
    zones: tuple[Polygon, ...] = Field(
        default=(), description="Only faces in these polygons count: [[[x, y], ...]], 0 to 1, after turning."
    )
    ignore: tuple[Polygon, ...] = Field(default=(), description="Faces in these polygons do not count.")

    timeout_s: float = Field(
        default=5, gt=0, le=600, description="A live camera that sends no frame for this long is reopened."
    )
    frozen_after_s: float = Field(
        default=15,
        ge=0,
        description="A live camera that repeats its picture for this long is reopened; 0 never.",
    )
    sleep: bool = Field(
        default=True,
        description="Decode less of an RTSP camera while nothing moves. A door's camera never sleeps.",
    )
    burst_s: float = Field(
        default=5,
        ge=0,
        le=600,
        description="Single pictures of one face that come within this time of each other are one visit.",
    )

    @classmethod
    def accepts(cls, url: str) -> bool:
        """Whether this source is the one for a camera that has this `url` and no `use`."""
        return False

    @abstractmethod
    def build(self, context: Context) -> Source: ...


class DetectorOptions(ScoringOptions):
    kind = "detector"
    profiles_offered: ClassVar[Mapping[str, Sequence[str]]] = {}
    """The named profiles that use this detector, each with its matchers."""

    @abstractmethod
    def build(self, context: Context) -> Detector: ...


class MatcherOptions(ScoringOptions):
    kind = "matcher"
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named sets of option values. Options given beside `preset` win."""
    whole_gallery: ClassVar[bool] = False
    """True if scores are votes among all the enrolled. Those cannot be calibrated, so they only rank."""
    calibration: ClassVar[Path | None] = None
    """A file from `edged calibrate` that ships with the matcher, so that it gives names at once."""
    is_likelihood: ClassVar[bool] = False
    """Whether the `paper` fusion multiplies its score by `balance`."""

    preset: str = Field(default="default", description="A named set of values, such as `paper`.")
    shortlist: int | None = Field(
        default=None, ge=0, description="Score only this many of the best people so far; 0 for everyone."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, table: dict[str, Any]) -> dict[str, Any]:
        preset = str(table.get("preset", "default"))
        if preset != "default" and preset not in cls.presets:
            raise ValueError(f"no preset {preset!r}; choose from {', '.join(['default', *cls.presets])}")
        return {**cls.presets.get(preset, {}), **table}

    @abstractmethod
    def build(self, context: Context) -> Matcher[Any]: ...

    def train(self, people: Mapping[str, Sequence[Face]], output: Path) -> str:
        """Fit parameters on faces grouped by person, write them, and return how to configure their use."""
        raise UserError(f"The matcher {self.use} has nothing to train.")


class LivenessOptions(StageOptions):
    kind = "liveness"

    threshold: float = Field(default=0.5, gt=0, lt=1, description="A face that scores less is not live.")

    @abstractmethod
    def build(self, context: Context) -> Liveness: ...


class RelayOptions(StageOptions):
    kind = "relay"
    real: ClassVar[bool] = True
    """Whether it moves hardware. A recording never drives a real relay."""

    @abstractmethod
    def build(self, context: Context) -> Relay: ...


class ReaderOptions(StageOptions):
    kind = "reader"

    @abstractmethod
    def build(self, context: Context) -> Reader: ...

    def fits(self, card: str) -> bool:
        """False for a card number that the reader could never present."""
        return True


class SinkOptions(StageOptions):
    kind = "sink"

    @abstractmethod
    def build(self, context: Context) -> Sink: ...

    def check_settings(self) -> None:
        """For `edged doctor`: raise `UserError` if `build` would. It must send nothing and hold nothing."""

    def announces(self, event_type: EventType) -> bool:
        """False if the settings leave this kind of event out. `edged test-event` then says so."""
        return True


class ServiceOptions(StageOptions):
    kind = "service"

    @abstractmethod
    def build(self, context: Context) -> Service: ...


def stages_in(package: str) -> list[type[StageOptions]]:
    """Every option class with a `use` of its own that the package's modules define."""
    names = [module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__)]
    modules = [importlib.import_module(f"{package}.{name}") for name in names if not name.startswith("_")]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, StageOptions)
        and value.__module__ == module.__name__
        and "use" in vars(value)
    ]
