"""Passwords and keys that are kept out of the config file, and out of messages."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, SecretStr, ValidationInfo

from edged.api.options import beside_config
from edged.errors import UserError

_MAX_SECRET_BYTES = 65535


def _credential_or_file(path: Path, info: ValidationInfo) -> Path:
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and (credentials / path).exists():
        return credentials / path
    return beside_config(path, info)


SecretPath = Annotated[Path, AfterValidator(_credential_or_file)]
"""The systemd credential of this name if there is one, else a path relative to the config file."""


def check_login(username: str | None, password: SecretStr | None, password_file: Path | None) -> None:
    """For the validator of a table that has these three keys."""
    if password and password_file:
        raise ValueError("give `password` or `password_file`, not both")
    if (password or password_file) and not username:
        raise ValueError("a password needs a `username`")


def read_secret(given: SecretStr | None, file: Path | None) -> str | None:
    """A secret that the config gives directly or in a file, whose line ending is no part of it."""
    if file is None:
        return given.get_secret_value() if given else None
    try:
        if file.stat().st_size > _MAX_SECRET_BYTES:
            raise UserError(f"{file}: too large for a password")
        return file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{file}: not UTF-8 text; save it as UTF-8") from None


def without_secrets(text: str) -> str:
    """The text with each URL cut down to its scheme and host: cameras take passwords in the path too."""
    return re.sub(r"(?i)\b([a-z][a-z0-9+]*://)(?:.*@)?([\w.:\[\]-]*)\S*", r"\1\2", text)
