"""The [mqtt] table, and where a node publishes."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, SecretStr, model_validator

from edged.api import ConfigPath, Options, SecretPath, check_login


class MqttOptions(Options):
    host: str = Field(
        default="localhost", min_length=1, description="The broker's name or address, not a URL."
    )
    port: int | None = Field(default=None, ge=1, le=65535, description="1883, or 8883 with TLS.")
    username: str | None = Field(default=None, description="The account on the broker.")
    password: SecretStr | None = Field(default=None, description="Its password.")
    password_file: SecretPath | None = Field(
        default=None, description="A file, or the name of a systemd credential, that holds the password."
    )
    tls: bool | None = Field(
        default=None,
        description="Encrypt, and verify the broker. Unless set, on for port 8883 or with a certificate.",
    )
    ca_file: ConfigPath | None = Field(
        default=None, description="The authority that signed the broker's certificate: else the system's."
    )
    cert_file: SecretPath | None = Field(default=None, description="This node's client certificate, as PEM.")
    key_file: SecretPath | None = Field(default=None, description="Its key, if that is in a separate file.")
    keepalive_s: int = Field(
        default=15, ge=5, le=3600, description="A silent link counts as dead after one to two times this."
    )
    outbox_events: int = Field(
        default=10_000, ge=1, le=100_000, description="Events kept through an outage; then the oldest go."
    )
    scores: bool = Field(default=False, description="Publish every look's scores on `<camera>/scores`.")
    snapshots: bool = Field(
        default=False, description="Publish each visitor's picture, strangers too, on `<camera>/snapshot`."
    )
    people: bool = Field(
        default=False, description="Keep each person's last camera and time on the broker, with entities."
    )
    home_assistant: bool = Field(default=True, description="Announce the node to Home Assistant.")
    discovery_prefix: Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$")] = Field(
        default="homeassistant", description="Home Assistant's discovery prefix."
    )

    @model_validator(mode="after")
    def _check(self) -> "MqttOptions":
        if self.host.count(":") == 1 or set(self.host) & set("/@ "):
            raise ValueError(
                "`host` takes only the name; give the number as `port`, and a login as `username`"
            )
        check_login(self.username, self.password, self.password_file)
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("certificates are of no use with `tls = false`")
        return self

    @property
    def encrypted(self) -> bool:
        return bool(self.port == 8883 or self.ca_file or self.cert_file) if self.tls is None else self.tls

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)


@dataclass(frozen=True, slots=True)
class Topics:
    node: str

    @property
    def status(self) -> str:
        return f"edged/{self.node}/status"

    @property
    def health(self) -> str:
        return f"edged/{self.node}/health"

    @property
    def people(self) -> str:
        return f"edged/{self.node}/people"

    def person(self, person_id: str) -> str:
        return f"edged/{self.node}/person/{person_id}/seen"

    def camera(self, camera: str, leaf: str) -> str:
        return f"edged/{self.node}/{camera}/{leaf}"

    def door(self, door: str, *, test: bool = False) -> str:
        """A recording's events have their own topic: whatever opens a lock may not look at `test`."""
        return f"edged/{self.node}/door/{door}/{'test' if test else 'event'}"


def encoded(payload: object) -> bytes:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
