"""The cache of converted models."""

import contextlib
import hashlib
import importlib
import logging
import tempfile
from pathlib import Path

from edged.api import sha256_of

log = logging.getLogger(__name__)

VERSION = 2
"""Raise it when a converter's output changes."""


def converted(source: Path, sha256: str, converter: str, folder: Path) -> Path | bytes:
    """What the module `converter` makes of `source`: a file, or the content if none can be written.

    A file's name ends in its own hash, so one that a power cut damaged is made again.
    """
    stem = f"{sha256[:16]}-v{VERSION}"
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{stem}-*.onnx"):
            if path.stem.endswith(sha256_of(path)[:16]):
                return path
    model: bytes = importlib.import_module(f"{__package__}.{converter}").convert(source)
    path = folder / f"{stem}-{hashlib.sha256(model).hexdigest()[:16]}.onnx"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as aside:
            Path(aside, path.name).write_bytes(model)
            return Path(aside, path.name).replace(path)
    except OSError as error:
        log.warning(
            "Cannot write to %s (%s), so %s is converted at every start.", folder, error.strerror, source.name
        )
        return model
