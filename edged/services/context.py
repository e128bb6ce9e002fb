"""What a node offers its built-in services. Whatever else one needs is an argument of its constructor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from edged.api import Context, Event, FrameResult, SourceOptions
from edged.gallery import Gallery, GalleryIndex
from edged.health import Faults, Health
from edged.recognition import Recogniser
from edged.services.storage import StorageMonitor


@dataclass(frozen=True, kw_only=True)
class NodeContext:
    name: str
    data_dir: Path
    cameras: Mapping[str, SourceOptions]
    stages: Context
    """For building a stage."""
    gallery: Gallery
    gallery_index: GalleryIndex
    recogniser: Recogniser
    storage: StorageMonitor
    faults: Faults
    publish: Callable[[Event], None]
    health: Callable[[], Health]
    newest: Callable[[str], FrameResult | None]
    """A camera's newest frame, or None while it is offline."""
