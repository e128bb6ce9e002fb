"""What cameras' options share: limits, a local camera's size, a network camera's address and login."""

import re
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from edged.api import (
    ConfigPath,
    Pixels,
    SecretPath,
    SourceOptions,
    UserError,
    check_login,
    load_photo,
    read_secret,
)

MAX_FRAME_PIXELS = 20_000_000
MAX_PICTURE_BYTES = 10 * 2**20
TOO_MANY_PIXELS = f"larger than the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
TOO_MANY_BYTES = f"larger than the limit of {MAX_PICTURE_BYTES >> 20} MB"
_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.%\w]+\])(?::\d+)?"
# A password may hold any symbol, so it runs to the last @ that a host follows.
_URL = re.compile(
    rf"(?P<scheme>\w+)://(?:(?P<user>[^:/\[]*)(?::(?P<password>.*))?@)?(?P<host>{_HOST})(?P<rest>(?:[/?].*)?)"
)


def load_picture(data: bytes) -> Pixels:
    """Some cameras leave out a JPEG's end marker. The decoder reads a few bytes ahead, so it gets those."""
    return load_photo(data + bytes(16) if data.startswith(b"\xff\xd8") else data, MAX_FRAME_PIXELS)


class LocalCameraOptions(SourceOptions):
    width: int = Field(default=1280, ge=160, le=4096, description="The width to ask the camera for.")
    height: int = Field(default=720, ge=120, le=4096, description="The height to ask the camera for.")
    fps: int = Field(default=15, ge=1, le=120, description="The frame rate to ask the camera for.")


class Login(NamedTuple):
    user: str
    password: str


class Address(NamedTuple):
    url: str
    """Without the login."""
    logins: tuple[Login | None, ...]
    """To be tried in turn: `%41` in a URL's password may mean `A`, or itself."""

    def url_with(self, login: Login | None) -> str:
        if login is None:
            return self.url
        # FFmpeg keeps 127 characters of this, so only what would be misread is encoded.
        user, password = (quote(part, safe="!$&'()*+,;=^`{|}<>\"") for part in login)
        return self.url.replace("://", f"://{user}:{password}@", 1)


class NetworkCameraOptions(SourceOptions):
    username: str | None = Field(default=None, description="The login, if it is not in `url`.")
    password: SecretStr | None = Field(default=None, description="Its password.")
    password_file: SecretPath | None = Field(
        default=None, description="A file, or the name of a systemd credential, that holds the password."
    )
    verify_tls: bool = Field(default=True, description="Check the certificate of an encrypted stream.")
    ca_file: ConfigPath | None = Field(
        default=None, description="The authority that signed that certificate: else the usual ones."
    )

    @field_validator("url")
    @classmethod
    def _well_formed(cls, url: str) -> str:
        parts = _URL.fullmatch(url.strip())
        if not parts or not cls.accepts(url) or not parts[0].isprintable():
            raise ValueError(f"this should look like {cls.use}://USER:PASSWORD@HOST:PORT/PATH")
        urlsplit(f"//{parts['host']}").port  # noqa: B018 - raises if it is out of range
        return parts[0]

    @model_validator(mode="after")
    def _one_password(self) -> "NetworkCameraOptions":
        check_login(self.username, self.password, self.password_file)
        return self

    def address(self) -> Address:
        """It reads `password_file` afresh."""
        parts = _URL.fullmatch(self.url)
        assert parts
        url = f"{parts['scheme'].lower()}://{parts['host']}{parts['rest']}"
        if self.username:
            return Address(url, (Login(self.username, read_secret(self.password, self.password_file) or ""),))
        if parts["user"] is None:
            return Address(url, (None,))
        typed = Login(parts["user"], parts["password"] or "")
        return Address(url, tuple(dict.fromkeys([Login(*map(unquote, typed)), typed])))

    def check_files(self) -> None:
        """A file that cannot be read is the config's fault, so it stops start-up."""
        self.address()
        if self.ca_file and not self.ca_file.is_file():
            raise UserError(f"{self.ca_file}: no such file")

    def authorities(self) -> Path:
        import certifi

        return self.ca_file or Path(certifi.where())

    def tls(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # The strict default refuses home-made authorities.
        if not self.verify_tls:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            return context
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            context.load_verify_locations(self.authorities())
        except OSError as error:
            raise UserError(f"{self.authorities()}: {error.strerror}") from None
        return context
