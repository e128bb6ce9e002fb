"""The top level of the config."""

import os
import re
import socket
from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from edged.api import (
    Bus,
    ConfigPath,
    Context,
    DetectorOptions,
    LivenessOptions,
    MatcherOptions,
    Options,
    SinkOptions,
    SourceOptions,
)
from edged.config.audit import AuditOptions
from edged.config.door import DoorOptions, door_problems
from edged.config.fleet import FleetOptions
from edged.config.metrics import MetricsOptions
from edged.config.mqtt import MqttOptions
from edged.config.problems import Problem, Problems
from edged.config.recognition import DecisionOptions, FusionOptions, VisitOptions
from edged.config.tables import Name, stage_table, stage_tables
from edged.config.web import WebOptions
from edged.registry import suggestion


def host_name() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname().split(".")[0])[:64] or "edged"


class Config(Options):
    node: Name = Field(default_factory=host_name, description="This node's name in topics: its host name.")
    data_dir: ConfigPath = Field(
        default=Path("data"), validate_default=True, description="The gallery and all other state."
    )
    models_dir: ConfigPath | None = Field(
        default=None, description="The makers' model files: else $EDGED_MODELS, else `models` in `data_dir`."
    )
    camera: Annotated[dict[str, SourceOptions], stage_tables("camera")] = Field(default_factory=dict)
    detector: Annotated[DetectorOptions, stage_table("detector", "haar")]
    matcher: Annotated[dict[str, MatcherOptions], stage_tables("matcher")]
    fusion: FusionOptions = Field(default_factory=FusionOptions)
    decision: DecisionOptions = Field(default_factory=DecisionOptions)
    visit: VisitOptions = Field(default_factory=VisitOptions)
    mqtt: MqttOptions | None = None
    sink: Annotated[dict[str, SinkOptions], stage_tables("sink")] = Field(default_factory=dict)
    metrics: MetricsOptions | None = None
    liveness: Annotated[LivenessOptions | None, stage_table("liveness", "minifasnet")] = None
    door: dict[Name, DoorOptions] = Field(default_factory=dict)
    audit: AuditOptions = Field(default_factory=AuditOptions)
    web: WebOptions | None = None
    fleet: FleetOptions = Field(default_factory=FleetOptions)

    @model_validator(mode="after")
    def _check_references(self) -> "Config":
        problems: list[Problem] = [
            (("decision", "must_agree"), f"no matcher named {name!r}; {suggestion(name, self.matcher)}")
            for name in self.decision.must_agree
            if name not in self.matcher
        ]
        problems += door_problems(self.door, self.camera, self.liveness is not None, self.web is not None)
        if problems:
            raise Problems(problems)
        return self

    def context(self, bus: Bus | None = None) -> Context:
        models_dir = self.models_dir or Path(os.environ.get("EDGED_MODELS") or self.data_dir / "models")
        return Context(self.data_dir / "cache", models_dir, bus)
