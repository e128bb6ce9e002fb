"""All that a plugin imports."""

import pluggy

from edged.api.context import Bus, Context, Message, ModelFile, sha256_of
from edged.api.events import Event, EventType, Identity, Via, new_id, rounded, timestamp
from edged.api.geometry import FIVE_POINTS_112, centred, similarity, warp
from edged.api.options import (
    ConfigPath,
    DetectorOptions,
    LivenessOptions,
    MatcherOptions,
    Options,
    ReaderOptions,
    RelayOptions,
    ServiceOptions,
    SinkOptions,
    SourceOptions,
    StageOptions,
    beside_config,
    stages_in,
)
from edged.api.photos import MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS, load_photo
from edged.api.quality import UNCLEAR, Quality, assess, yaw_of
from edged.api.secrets import SecretPath, check_login, read_secret, without_secrets
from edged.api.stages import (
    Detector,
    Explanation,
    Liveness,
    Matcher,
    Reader,
    Relay,
    Service,
    Sink,
    Sleep,
    Source,
    VisitCosts,
)
from edged.api.values import Body, Box, Face, Floats, Frame, Pixels, Template
from edged.api.visits import Candidate, FrameResult, Look, TrackedFace, Verdict, VisitUpdate
from edged.errors import Unavailable, Unsupported, UserError
from edged.storage.files import replacing

hookimpl = pluggy.HookimplMarker("edged")
"""Marks a plugin's `edged_stages()`, which returns its option classes."""

__all__ = [
    "FIVE_POINTS_112",
    "MAX_PHOTO_BYTES",
    "MAX_PHOTO_PIXELS",
    "UNCLEAR",
    "Body",
    "Box",
    "Bus",
    "Candidate",
    "ConfigPath",
    "Context",
    "Detector",
    "DetectorOptions",
    "Event",
    "EventType",
    "Explanation",
    "Face",
    "Floats",
    "Frame",
    "FrameResult",
    "Identity",
    "Liveness",
    "LivenessOptions",
    "Look",
    "Matcher",
    "MatcherOptions",
    "Message",
    "ModelFile",
    "Options",
    "Pixels",
    "Quality",
    "Reader",
    "ReaderOptions",
    "Relay",
    "RelayOptions",
    "SecretPath",
    "Service",
    "ServiceOptions",
    "Sink",
    "SinkOptions",
    "Sleep",
    "Source",
    "SourceOptions",
    "StageOptions",
    "Template",
    "TrackedFace",
    "Unavailable",
    "Unsupported",
    "UserError",
    "Verdict",
    "Via",
    "VisitCosts",
    "VisitUpdate",
    "assess",
    "beside_config",
    "centred",
    "check_login",
    "hookimpl",
    "load_photo",
    "new_id",
    "read_secret",
    "replacing",
    "rounded",
    "sha256_of",
    "similarity",
    "stages_in",
    "timestamp",
    "warp",
    "without_secrets",
    "yaw_of",
]
