"""The config file: its tables, and how it is found, read and checked."""

from edged.config.files import load_config, parse_config
from edged.config.schema import Config

__all__ = ["Config", "load_config", "parse_config"]
