"""The [door.NAME] tables."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import tomli
from pydantic import Field, model_validator

from edged.api import Options, ReaderOptions, RelayOptions, SourceOptions
from edged.registry import suggestion
from edged.registry.tables import Problem, Problems, stage_table
from edged.services.door.hours import Hours, Zone

PLACEHOLDER = re.compile(r"\{(\w+)\}")
Phrase = Annotated[str, Field(max_length=120)]


@cache
def phrases() -> dict[str, dict[str, str]]:
    """What a kiosk says, by language and key."""
    return tomli.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


class DoorRelay(Options):
    """The part of a door's table that `edged door release` needs."""

    relay: Annotated[RelayOptions | None, stage_table("relay")] = Field(
        default=None, description="The [door.NAME.relay] table. Without one the door only sends events."
    )


class DoorOptions(DoorRelay):
    reader: Annotated[ReaderOptions | None, stage_table("reader")] = Field(
        default=None,
        description="The [door.NAME.reader] table: present card numbers to the building's controller.",
    )
    camera: str = Field(description="The camera that watches this door.")
    allow: tuple[Annotated[str, Field(min_length=1)], ...] = Field(
        description="Who may enter: groups, or people by name, external id or id."
    )
    schedule: dict[str, Hours] = Field(
        default_factory=dict,
        description='Weekly hours for entries of `allow`, as in { cleaners = ["mon-fri 08:00-12:00"] }.',
    )
    timezone: Zone | None = Field(default=None, description="The zone of `schedule`, such as Europe/London.")
    trust_clock: bool = Field(
        default=False, description="Apply hours and expiry without network time: for a battery-backed clock."
    )
    pin: bool = Field(default=False, description="Ask for the person's PIN at the kiosk after their face.")
    keypad: bool = Field(
        default=False, description="Also let people in by their external id and PIN, without a face."
    )
    pin_attempts: int = Field(default=5, ge=1, le=20, description="Wrong PINs that lock a person out.")
    pin_lockout_s: float = Field(
        default=900, ge=1, le=86400, description="The first lock-out. Each further one lasts twice as long."
    )
    false_match_rate: float | None = Field(
        default=None,
        ge=1e-10,
        le=0.01,
        description="The share of strangers' visits that may open it. Default: a tenth of the cameras' rate.",
    )
    looks: int = Field(default=3, ge=2, le=20, description="Looks in a row that must show one live person.")
    min_face_px: int = Field(default=64, ge=20, description="A smaller face is asked to come closer.")
    cooldown_s: float = Field(
        default=10,
        ge=0,
        description="Seconds for which someone who was let in must stay away to be let in again.",
    )
    unlock_s: float = Field(default=3, gt=0, le=60, description="Seconds for which the relay is held.")
    scene: bool = Field(
        default=True,
        description="The door's own scene must show around the head. Turn it off only if the camera moves.",
    )
    without_liveness: bool = Field(
        default=False, description="Run with no [liveness] table. A printed photo then opens the door."
    )
    language: Literal["en", "de", "es", "fr"] = Field(default="en", description="The kiosk's language.")
    help: Phrase | None = Field(
        default=None, description='The line under each refusal at the kiosk, such as "Ask at reception".'
    )
    words: dict[str, Phrase] = Field(
        default_factory=dict, description='Your own kiosk phrases, as in { welcome = "Hej, {name}" }.'
    )

    @property
    def opens_on_request(self) -> bool:
        """A reader can only present someone's card."""
        return self.reader is None or self.relay is not None

    @model_validator(mode="after")
    def _check_words(self) -> "DoorOptions":
        problems: list[Problem] = []
        for key, text in self.words.items():
            if (own := phrases()["en"].get(key)) is None:
                problems.append((("words", key), f"no such phrase; {suggestion(key, phrases()['en'])}"))
            elif unknown := set(PLACEHOLDER.findall(text)) - set(PLACEHOLDER.findall(own)):
                problems.append((("words", key), f"it has no {{{min(unknown)}}}; the English is {own!r}"))
        if PLACEHOLDER.search(self.help or ""):
            problems.append((("help",), "nothing is filled in here; leave out the braces"))
        if problems:
            raise Problems(problems)
        return self

    @model_validator(mode="after")
    def _check_schedule(self) -> "DoorOptions":
        problems: list[Problem] = [
            (("schedule", who), f"not an entry of `allow`; {suggestion(who, self.allow)}")
            for who in self.schedule
            if who not in self.allow
        ]
        if self.schedule and self.timezone is None:
            problems.append((("timezone",), "a schedule needs its time zone, such as 'Europe/London'"))
        if problems:
            raise Problems(problems)
        return self


def door_problems(
    doors: Mapping[str, DoorOptions], cameras: Mapping[str, SourceOptions], has_liveness: bool, has_web: bool
) -> list[Problem]:
    """What is wrong between the doors and the config's other tables."""
    problems: list[Problem] = []
    for name, door in doors.items():
        if door.camera not in cameras:
            hint = suggestion(door.camera, cameras)
            problems.append((("door", name, "camera"), f"no camera named {door.camera!r}; {hint}"))
        elif not cameras[door.camera].continuous:
            why = "a door needs moving pictures, and this camera sends single ones, which can be replayed"
            problems.append((("door", name, "camera"), why))
        if not has_liveness and not door.without_liveness:
            advice = "add a [liveness] table, or accept that with without_liveness = true"
            problems.append((("door", name), f"without liveness a printed photo opens this door; {advice}"))
        if (door.pin or door.keypad) and not has_web:
            key = "pin" if door.pin else "keypad"
            problems.append((("door", name, key), "a PIN is typed at the kiosk, which needs a [web] table"))
    return problems
