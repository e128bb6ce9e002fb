"""All that a plugin imports."""

import pluggy

from edged.api.context import Bus, Context, Message, ModelFile, sha256_of
from edged.api.discovery import stages_in
from edged.api.events import Event, EventType, Identity, new_id, rounded, timestamp
from edged.api.geometry import FIVE_POINTS_112, centred, similarity, warp
from edged.api.options import (
    ConfigPath,
    DetectorOptions,
    LivenessOptions,
    MatcherOptions,
    Options,
    RelayOptions,
    SinkOptions,
    SourceOptions,
    StageOptions,
    beside_config,
)
from edged.api.photos import MAX_PHOTO_BYTES, MAX_PHOTO_PIXELS, load_photo
from edged.api.secrets import SecretPath, check_login, read_secret, without_secrets
from edged.api.stages import Detector, Explanation, Liveness, Matcher, Relay, Sink, Source
from edged.api.values import Box, Face, Floats, Frame, Pixels, Template
from edged.errors import Unavailable, UserError

hookimpl = pluggy.HookimplMarker("edged")
"""Marks a plugin's `edged_stages()`, which returns its option classes."""

__all__ = [
    "FIVE_POINTS_112",
    "MAX_PHOTO_BYTES",
    "MAX_PHOTO_PIXELS",
    "Box",
    "Bus",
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
    "Identity",
    "Liveness",
    "LivenessOptions",
    "Matcher",
    "MatcherOptions",
    "Message",
    "ModelFile",
    "Options",
    "Pixels",
    "Relay",
    "RelayOptions",
    "SecretPath",
    "Sink",
    "SinkOptions",
    "Source",
    "SourceOptions",
    "StageOptions",
    "Template",
    "Unavailable",
    "UserError",
    "beside_config",
    "centred",
    "check_login",
    "hookimpl",
    "load_photo",
    "new_id",
    "read_secret",
    "rounded",
    "sha256_of",
    "similarity",
    "stages_in",
    "timestamp",
    "warp",
    "without_secrets",
]
