"""The cache of converted models."""

import contextlib
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from edged.api import Context, ModelFile, UserError, replacing, sha256_of

log = logging.getLogger(__name__)

VERSION = 3
"""Raise it when a converter's output changes."""


class ModelSpec(NamedTuple):
    file: ModelFile
    convert: Callable[..., bytes]
    """Takes the maker's file and the fitted ones. It imports `onnx` itself, which a cached model spares."""
    fitted: tuple[Path, ...] = ()


def converted(spec: ModelSpec, context: Context) -> Path | bytes:
    """The converted model's file, or its content if no file can be written.

    A file's name ends in its own hash, so one that a power cut damaged is made again.
    """
    source, folder = context.model(spec.file), context.state_dir / "models"
    hashes = spec.file.sha256, *map(sha256_of, spec.fitted)
    stem = "-".join([source.stem, f"v{VERSION}", *(digest[:8] for digest in hashes)])
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{stem}.*.onnx"):
            if path.stem.endswith(sha256_of(path)[:16]):
                return path
    model = spec.convert(source, *spec.fitted)
    path = folder / f"{stem}.{hashlib.sha256(model).hexdigest()[:16]}.onnx"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(model)
        return path
    except (OSError, UserError) as error:
        log.warning("%s, so %s is converted at every start.", error, source.name)
        return model
