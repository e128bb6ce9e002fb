"""The [web] table."""

from pydantic import Field, model_validator

from edged.api import ConfigPath, Options


class WebOptions(Options):
    host: str = Field(
        default="127.0.0.1", min_length=1, description="The address to listen on; 0.0.0.0 for the network."
    )
    port: int = Field(default=8080, ge=0, le=65535, description="The port; 0 for any free one.")
    names: tuple[str, ...] = Field(
        default=(), description="Host names that browsers may use, beside addresses and this machine's name."
    )
    tls_cert: ConfigPath | None = Field(default=None, description="A PEM certificate chain: serve HTTPS.")
    tls_key: ConfigPath | None = Field(default=None, description="Its PEM private key.")
    session_h: float = Field(default=12, gt=0, le=8760, description="Hours for which a sign-in lasts.")
    max_upload_mb: int = Field(default=25, ge=1, le=100, description="The largest photo that is accepted.")
    keep_unknown_h: float = Field(
        default=0,
        ge=0,
        le=720,
        description="Hours to keep unknown visitors' pictures on the disk. The Review page can change it.",
    )

    @property
    def loopback(self) -> bool:
        return self.host in ("localhost", "::1") or self.host.startswith("127.")

    def url(self, port: int | None = None) -> str:
        """Where a browser on this machine finds the console."""
        host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        return f"http{'s' * bool(self.tls_cert)}://{f'[{host}]' if ':' in host else host}:{port or self.port}"

    @model_validator(mode="after")
    def _check_tls(self) -> "WebOptions":
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("give both tls_cert and tls_key")
        return self
