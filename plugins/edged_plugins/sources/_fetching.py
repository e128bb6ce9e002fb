"""Reads an HTTP camera in the way that its answer calls for."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain

import httpx

from edged.api import Frame, Pixels, Unavailable, UserError
from edged_plugins.sources._login import LoginAttempts
from edged_plugins.sources._mjpeg import mjpeg_frames
from edged_plugins.sources._options import (
    MAX_PICTURE_BYTES,
    TOO_MANY_BYTES,
    NetworkCameraOptions,
    load_picture,
)
from edged_plugins.sources._streaming import Stream
from edged_plugins.sources._transport import LenientTransport

# A playlist must not be able to name the node's own files.
_FFMPEG = {"protocol_whitelist": "http,https,tcp,tls,crypto", "live_start_index": "-1"}
_REFUSALS = (401, 403)
_OPENING_BYTES = 16
_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|GIF8|BM", re.DOTALL)
_PARTS = re.compile(rb"\s*(--|content-)", re.IGNORECASE)


class _Refused(Exception):
    pass


class Http:
    def __init__(self, options: NetworkCameraOptions, fps: float) -> None:
        self._options, self._fps, self._tls = options, fps, options.tls()
        self._attempts, self._stream = LoginAttempts(), Stream(options, _FFMPEG)

    @property
    def waiting(self) -> str | None:
        return self._stream.waiting

    def frames(self) -> Generator[Frame, None, None]:
        """The content says more than its declared type, which is often missing or wrong."""
        timeout_s = self._options.timeout_s
        client = httpx.Client(
            transport=LenientTransport(self._tls, timeout_s),
            headers={"Accept-Encoding": "identity"},
            follow_redirects=True,
            trust_env=False,  # A proxy would get the pictures and the password.
        )
        try:
            with self._plain_errors(), client, closing(self._log_in(client)) as answer:
                kind, rest, opening = answer.headers.get("Content-Type", "").lower(), answer.iter_raw(), b""
                while len(opening) < _OPENING_BYTES and (chunk := next(rest, b"")):
                    opening += chunk
                chunks = chain([opening], rest)
                if re.search("multipart/|motion-jpeg|mjpe?g", kind) or _PARTS.match(opening):
                    yield from mjpeg_frames(chunks, timeout_s)
                    return
                if _PICTURE.match(opening) or kind.startswith("image/"):
                    yield from self._snapshots(client, self._picture(chunks))
                if kind.startswith("text/html") and not opening.startswith(b"#EXTM3U"):
                    raise Unavailable("this is a web page; give the address of the stream or snapshot")
        except _Refused:
            raise self._attempts.refused() from None
        yield from self._stream.frames()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except httpx.TimeoutException:
            raise Unavailable(f"no answer for {self._options.timeout_s:g} s") from None
        except httpx.InvalidURL:
            raise Unavailable("its address is not valid") from None
        except httpx.HTTPError as error:
            raise Unavailable(str(error) or type(error).__name__) from None

    def _log_in(self, client: httpx.Client) -> httpx.Response:
        """The password is sent only as the camera asks for it, so that Digest never reveals it."""
        address = self._options.address()
        logins = self._attempts.allowed(address.logins)
        answer = client.send(client.build_request("GET", address.url), stream=True)
        digest = "digest" in answer.headers.get("WWW-Authenticate", "").lower()
        for login in filter(None, logins):
            if answer.status_code not in _REFUSALS:
                break
            answer.close()
            client.auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(*login)
            answer = client.send(client.build_request("GET", address.url), stream=True)
            if answer.is_success:
                self._attempts.accepted(login)
        return _successful(answer)

    def _snapshots(self, client: httpx.Client, first: Pixels) -> Iterator[Frame]:
        """A busy camera fails an answer now and then. Only `timeout_s` without a picture is an outage."""
        url, frame = self._options.address().url, Frame(first, time.monotonic())
        asked_s, failed, refused = frame.monotonic_s, False, False
        yield frame
        while True:
            time.sleep(max(0, asked_s + 1 / self._fps - time.monotonic()))
            asked_s = time.monotonic()
            try:
                with self._plain_errors(), client.stream("GET", url) as answer:
                    bgr = self._picture(_successful(answer).iter_raw())
            except _Refused:
                if refused:  # One refusal after many pictures is more likely a hiccup than a new password.
                    raise
                failed = refused = True
            except Unavailable:
                if time.monotonic() - frame.monotonic_s >= self._options.timeout_s:
                    raise
                failed = True
            else:
                frame = Frame(bgr, time.monotonic(), frame.index + 1)
                frame.damaged, failed, refused = failed, False, False
                yield frame

    def _picture(self, chunks: Iterator[bytes]) -> Pixels:
        body, began_s = bytearray(), time.monotonic()
        for chunk in chunks:
            body += chunk
            if len(body) > MAX_PICTURE_BYTES:
                raise Unavailable(f"its pictures are {TOO_MANY_BYTES}")
            if time.monotonic() - began_s > self._options.timeout_s:
                raise Unavailable(f"a picture took more than {self._options.timeout_s:g} s")
        try:
            return load_picture(bytes(body))
        except UserError as error:
            raise Unavailable(f"its picture cannot be used: {error}") from None


def _successful(answer: httpx.Response) -> httpx.Response:
    if answer.is_success:
        return answer
    answer.close()
    if (code := answer.status_code) in _REFUSALS:
        raise _Refused
    raise Unavailable(f"HTTP {code} {httpx.codes.get_reason_phrase(code)}")
