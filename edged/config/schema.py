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
    ServiceOptions,
    SinkOptions,
    SourceOptions,
)
from edged.recognition.options import DecisionOptions, FusionOptions
from edged.registry import suggestion
from edged.registry.tables import Name, Problem, Problems, stage_table, stage_tables
from edged.services.audit import AuditOptions
from edged.services.door.options import DoorOptions, door_problems
from edged.services.fleet.options import FleetOptions
from edged.services.history.options import HistoryOptions
from edged.services.learning import LearningOptions
from edged.services.metrics import MetricsOptions
from edged.services.mqtt.options import MqttOptions
from edged.services.self_check.service import SelfCheckOptions
from edged.services.visitors import VisitorOptions
from edged.services.web.options import WebOptions
from edged.visits.visit import VisitOptions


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
    detector: Annotated[DetectorOptions, stage_table("detector")]
    matcher: Annotated[dict[str, MatcherOptions], stage_tables("matcher")]
    fusion: FusionOptions = Field(default_factory=FusionOptions)
    decision: DecisionOptions = Field(default_factory=DecisionOptions)
    self_check: SelfCheckOptions = Field(default_factory=SelfCheckOptions)
    visit: VisitOptions = Field(default_factory=VisitOptions)
    history: HistoryOptions = Field(default_factory=HistoryOptions)
    learning: LearningOptions = Field(default_factory=LearningOptions)
    mqtt: MqttOptions | None = None
    sink: Annotated[dict[str, SinkOptions], stage_tables("sink")] = Field(default_factory=dict)
    service: Annotated[dict[str, ServiceOptions], stage_tables("service")] = Field(default_factory=dict)
    metrics: MetricsOptions | None = None
    liveness: Annotated[LivenessOptions | None, stage_table("liveness")] = None
    door: dict[Name, DoorOptions] = Field(default_factory=dict)
    audit: AuditOptions = Field(default_factory=AuditOptions)
    visitors: VisitorOptions | None = None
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
