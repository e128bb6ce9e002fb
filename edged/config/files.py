"""Finds and reads the config file."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli
from pydantic import ValidationError

from edged.api import UserError
from edged.config.profiles import CLASSIC, NEURAL
from edged.config.schema import Config
from edged.registry import Registry, installed
from edged.registry.tables import Problems, describe

SEARCHED = (Path("edged.toml"), Path("/etc/edged/edged.toml"))
MAX_CONFIG_BYTES = 2**20


def find_config(given: Path | None) -> Path | None:
    return given or next((path for path in SEARCHED if path.exists()), None)


def _has_models(config: Config) -> bool:
    """A damaged file counts, so that it is reported and does not quietly change the profile."""
    folder, stages = config.context().models_dir, (config.detector, *config.matcher.values())
    with suppress(OSError):  # Another user's data folder cannot be searched.
        return all((folder / file.name).is_file() for stage in stages for file in stage.models)
    return False


def parse_config(
    tables: Mapping[str, Any], base_dir: Path, origin: str = "config", registry: Registry | None = None
) -> Config:
    """Check the tables of a config whose relative paths start at `base_dir`.

    One that names no detector and no matcher gets `neural` if its models are there. Otherwise `classic`
    supplies what is left out.
    """
    given = {key: value for key, value in tables.items() if key != "matcher" or value}
    profiles = (registry or installed()).profiles()

    def under(profile: str) -> Config:
        context = {"base_dir": base_dir.absolute(), "registry": registry}
        return Config.model_validate({**profiles[profile], **given}, context=context)

    if NEURAL in profiles and not given.keys() & {"detector", "matcher"}:
        # A config may also name classic's matchers in `must_agree`, or by asking for the paper's fusion.
        with suppress(ValidationError):
            if _has_models(config := under(NEURAL)) and config.fusion.use != "paper":
                return config
    try:
        return under(CLASSIC)
    except ValidationError as error:
        raise UserError(f"{origin}: {Problems(describe(error, Config))}") from None


def read_tables(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UserError(f"{path}: larger than the limit of 1 MB for a config")
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomli.TOMLDecodeError as error:
        # Only the one character is named: the line may hold a password.
        culprit = error.doc[error.pos : error.pos + 1]
        odd = culprit == "`" or not culprit.isascii()
        cause = (
            f"; retype or remove the {unicodedata.name(culprit, 'odd character').lower()} there"
            if odd
            else ""
        )
        raise UserError(f"{path}: not valid TOML: {error}{cause}") from None


def load_config(given: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Config:
    """The given file, else ./edged.toml, else /etc/edged/edged.toml, else the built-in defaults.

    `overrides` replace whole top-level keys.
    """
    path = find_config(given)
    if path is None:
        return parse_config(overrides or {}, Path.cwd(), "built-in config")
    return parse_config({**read_tables(path), **(overrides or {})}, path.parent, str(path))
