"""What every request passes before any route sees it."""

import ipaddress
import re
import socket
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_JSON_BYTES = 64 * 1024
_UPLOAD = re.compile(r"/api/identify|/api/people/[^/]+/photos")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+?))\.?(?::\d+)?")
_ALWAYS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; "
        b"base-uri 'none'; form-action 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),  # A removed person must not live on in a browser's cache.
]


class Guard:
    def __init__(self, app: ASGIApp, names: Iterable[str], max_upload_bytes: int) -> None:
        own = socket.gethostname()
        self._app, self._max_upload_bytes = app, max_upload_bytes
        self._names = {name.lower() for name in ("localhost", own, f"{own}.local", *names)}

    def _known(self, host: str) -> bool:
        """DNS rebinding needs a name of the attacker's, so a bare address is always safe."""
        if not (match := _HOST.fullmatch(host.lower())):
            return False
        try:
            ipaddress.ip_address(match[1] or match[2])
        except ValueError:
            return match[2] in self._names
        return True

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._known(host):
            return 421, "This node does not answer to that host name. Add it to `names` under [web]."
        if scope["method"] not in ("GET", "HEAD"):
            if origin is not None and origin.partition("://")[2].lower() != host.lower():
                return 403, "A page from another site cannot change anything here."
            # Another site's page cannot add a header without a preflight, which is never granted.
            if "x-requested-with" not in headers and not headers.get("authorization", "").startswith(
                "Bearer "
            ):
                return 403, "Send a bearer token, or the header X-Requested-With."
        if "transfer-encoding" in headers:
            return 411, "Send a Content-Length."
        limit = self._max_upload_bytes if _UPLOAD.fullmatch(scope["path"]) else MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > limit:
            size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} kB"
            return 413, f"Larger than the limit of {size}."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *_ALWAYS]}
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        answer = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await answer(scope, receive, with_headers)
