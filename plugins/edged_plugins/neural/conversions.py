"""The cache of converted models."""

import contextlib
import hashlib
import importlib
import logging
import tempfile
from pathlib import Path
from typing import NamedTuple

from edged.api import Context, ModelFile, sha256_of

log = logging.getLogger(__name__)

VERSION = 3
"""Raise it when a converter's output changes."""


class Recipe(NamedTuple):
    file: ModelFile
    converter: str
    """A module of this package. Its `convert` takes the maker's file and the fitted ones."""
    fitted: tuple[Path, ...] = ()


def converted(recipe: Recipe, context: Context) -> Path | bytes:
    """The converted model's file, or its content if no file can be written.

    A file's name ends in its own hash, so one that a power cut damaged is made again.
    """
    source, folder = context.model(recipe.file), context.state_dir / "models"
    stem = "-".join([source.stem, f"v{VERSION}", *(sha256_of(path)[:8] for path in (source, *recipe.fitted))])
    with contextlib.suppress(OSError):
        for path in folder.glob(f"{stem}.*.onnx"):
            if path.stem.endswith(sha256_of(path)[:16]):
                return path
    model: bytes = importlib.import_module(f"{__package__}.{recipe.converter}").convert(
        source, *recipe.fitted
    )
    path = folder / f"{stem}.{hashlib.sha256(model).hexdigest()[:16]}.onnx"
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
