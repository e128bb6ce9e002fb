"""Reads an HTTP camera in the way that its answer calls for."""

import ssl
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import count

import httpx

from edged.api import Frame, Unavailable, UserError, load_photo
from edged_plugins.sources._mjpeg import mjpeg_frames
from edged_plugins.sources._options import (
    MAX_FRAME_PIXELS,
    MAX_PICTURE_BYTES,
    TOO_MANY_BYTES,
    NetworkCameraOptions,
)
from edged_plugins.sources._streaming import REFUSED, stream_frames

# A playlist must not be able to name the node's own files.
_FFMPEG = {"protocol_whitelist": "http,https,tcp,tls,crypto", "live_start_index": "-1"}


class Http:
    def __init__(self, options: NetworkCameraOptions, fps: float) -> None:
        self._options, self._fps = options, fps
        self._trust: ssl.SSLContext | bool = False
        if options.verify_tls:
            try:
                self._trust = ssl.create_default_context(cafile=options.authorities())
            except OSError as error:
                raise UserError(f"{options.authorities()}: {error.strerror}") from None
            self._trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # It refuses most home-made authorities.

    def frames(self) -> Generator[Frame, None, None]:
        timeout_s = self._options.timeout_s
        client = httpx.Client(
            verify=self._trust,
            timeout=timeout_s,
            headers={"Accept-Encoding": "identity"},
            follow_redirects=True,
            trust_env=False,  # A proxy would get the pictures and the password.
        )
        try:
            with client, closing(self._log_in(client)) as answer:
                kind = answer.headers.get("Content-Type", "").lower()
                if kind.startswith("text/html"):
                    raise Unavailable("this is a web page; give the address of the stream or snapshot")
                if kind.startswith(("multipart/", "video/x-motion-jpeg")):
                    yield from mjpeg_frames(answer.iter_raw(), timeout_s)
                    return
                if kind.startswith("image/"):
                    yield from self._snapshots(client, answer)
        except httpx.TimeoutException:
            raise Unavailable(f"no answer for {timeout_s:g} s") from None
        except httpx.InvalidURL:
            raise Unavailable("its address is not valid") from None
        except httpx.HTTPError as error:
            raise Unavailable(str(error) or type(error).__name__) from None
        yield from stream_frames(self._options, _FFMPEG)

    def _log_in(self, client: httpx.Client) -> httpx.Response:
        """The password is sent only as the camera asks for it, so that Digest never reveals it."""
        address = self._options.address()
        request = client.build_request("GET", address.url)
        answer = client.send(request, stream=True)
        digest = "digest" in answer.headers.get("WWW-Authenticate", "").lower()
        for login in filter(None, address.logins):
            if answer.status_code not in (401, 403):
                break
            answer.close()
            client.auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(*login)
            answer = client.send(client.build_request("GET", address.url), stream=True)
        return _successful(answer)

    def _snapshots(self, client: httpx.Client, answer: httpx.Response) -> Iterator[Frame]:
        url, asked_s = self._options.address().url, time.monotonic()
        for index in count():
            body = bytearray()
            with closing(answer):
                for chunk in answer.iter_raw():
                    body += chunk
                    if len(body) > MAX_PICTURE_BYTES:
                        raise Unavailable(f"its pictures are {TOO_MANY_BYTES}")
                    if time.monotonic() - asked_s > self._options.timeout_s:
                        raise Unavailable(f"a picture took more than {self._options.timeout_s:g} s")
            try:
                bgr = load_photo(bytes(body), MAX_FRAME_PIXELS)
            except UserError as error:
                raise Unavailable(f"its picture cannot be used: {error}") from None
            yield Frame(bgr, time.monotonic(), index)
            time.sleep(max(0, asked_s + 1 / self._fps - time.monotonic()))
            asked_s = time.monotonic()
            answer = _successful(client.send(client.build_request("GET", url), stream=True))


def _successful(answer: httpx.Response) -> httpx.Response:
    if answer.is_success:
        return answer
    answer.close()
    code = answer.status_code
    raise Unavailable(REFUSED if code in (401, 403) else f"HTTP {code} {httpx.codes.get_reason_phrase(code)}")
