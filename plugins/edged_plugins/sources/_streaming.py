"""Video that FFmpeg fetches itself: RTSP, HLS and the like."""

import math
import re
import socket
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from itertools import repeat
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from edged.api import Frame, Sleep, Unavailable
from edged_plugins.sources._decoding import Converter, Decoder, open_video
from edged_plugins.sources._login import LoginAttempts
from edged_plugins.sources._options import TOO_MANY_PIXELS, NetworkCameraOptions
from edged_plugins.sources._sleeping import SleepingDecoder

_KEY_FRAME_WAIT_S = 120
"""Cameras with a "smart" codec send a key frame only every minute or so while nothing moves."""
WAITING = "its video arrives, but no key frame yet; set the camera to send one every second or two"
_HAD_TO_WAIT_S = 0.002
_SMEAR_S = 2
"""How long lost data counts as damage, unless a key frame repairs the picture sooner."""
_ONLY_MD5 = av.library_versions["libavformat"] < (63,)
"""Whether this FFmpeg lacks the newer hashes of Digest."""


class Stream:
    def __init__(
        self,
        options: NetworkCameraOptions,
        settings: dict[str, str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`settings` are FFmpeg's."""
        self._options, self._settings, self._clock = options, settings, clock
        self._attempts = LoginAttempts(clock)
        self.waiting: str | None = None
        self._sleep: Sleep | None = None

    def sleep_when(self, sleep: Sleep) -> None:
        self._sleep = sleep

    def frames(self) -> Generator[Frame, None, None]:
        """FFmpeg's errors quote the URL, so only their reasons are passed on."""
        options = self._options
        trust = {"tls_verify": str(int(options.verify_tls)), "ca_file": str(options.authorities())}
        address, timeout_s = options.address(), options.timeout_s
        for login in self._attempts.allowed(address.logins):
            try:
                with open_video(address.url_with(login), trust | self._settings, timeout_s) as container:
                    self._attempts.accepted(login)
                    yield from self.play(container)
                return
            except (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError):
                continue
            except av.ExitError:
                raise Unavailable(f"no answer for {timeout_s:g} s") from None
            except av.error.HTTPNotFoundError:
                raise Unavailable("it has no stream at this path") from None
            except av.FFmpegError as error:
                encrypted = address.url.startswith(("rtsps", "https")) and options.verify_tls
                hint = "; if it made its own certificate, see `ca_file` and `verify_tls`" if encrypted else ""
                raise Unavailable(f"{error.strerror}{hint}") from None
            finally:
                self.waiting = None
        if _ONLY_MD5 and (algorithm := digest_algorithm(options)) not in (None, "MD5", "MD5-SESS"):
            raise Unavailable(
                f"it asks for {algorithm} Digest, which PyAV {av.__version__} cannot answer; set its "
                "RTSP digest algorithm to MD5, or use the newest PyAV, which needs Python 3.11"
            )
        raise self._attempts.refused()

    def play(self, container: InputContainer) -> Iterator[Frame]:
        """Gives up on a stream that yields no pictures, or whose pictures grow old in the socket."""
        clock, patience_s = self._clock, self._options.timeout_s
        # These arrive in bursts, so their pictures keep to their own times.
        paced = container.format.name == "hls" or bool(container.duration)
        decoder, converter, index, previous_s = Decoder(container), Converter(), 0, None
        sleeper = SleepingDecoder(decoder, self._sleep) if self._sleep and not paced else None
        asked_s = caught_up_s = due_s = shown_s = clock()
        key_s, lost_s = math.inf, -math.inf  # the first key frame since the last picture, and the last loss
        for packet in container.demux(decoder.stream):
            now = clock()
            if now - asked_s >= patience_s:  # On a timeout, FFmpeg first hands over a packet that it held.
                raise Unavailable(f"no answer for {patience_s:g} s")
            if (waited := now - asked_s > _HAD_TO_WAIT_S) or paced:
                caught_up_s = now
            elif now - caught_up_s > patience_s:
                raise Unavailable("it sends more than this node can decode; use its substream")
            if packet.is_keyframe:
                key_s = min(key_s, now)
            self.waiting = WAITING if key_s > now else None
            for picture, arrived_s in (
                sleeper.decode(packet, now, waited) if sleeper else zip(decoder.decode(packet), repeat(None))
            ):
                if picture is None or picture.is_corrupt or packet.is_corrupt:
                    lost_s = now
                elif picture.key_frame:
                    lost_s = -math.inf
                if picture is None:
                    continue
                if paced and picture.time is not None:
                    gap_s = 0 if previous_s is None else min(max(picture.time - previous_s, 0), 1)
                    due_s, previous_s = max(due_s + gap_s, clock() - 1), picture.time
                    time.sleep(max(0, due_s - clock()))
                frame = converter.frame(picture, arrived_s or clock(), index, decoder.pixel_aspect)
                frame.damaged, self.waiting = now - lost_s < _SMEAR_S, None
                yield frame
                index, shown_s, key_s = index + 1, clock(), math.inf
            if sleeper and sleeper.slept:
                self.waiting, key_s, shown_s = None, math.inf, clock()
                if sleeper.woke:  # That takes a while, which is no sign of too much video.
                    caught_up_s = shown_s
            if (asked_s := clock()) - key_s > patience_s:
                raise Unavailable(f"its pictures are damaged, or {TOO_MANY_PIXELS}")
            if asked_s - shown_s > max(patience_s, _KEY_FRAME_WAIT_S):
                raise Unavailable(WAITING)


def digest_algorithm(options: NetworkCameraOptions) -> str | None:
    """What an RTSP camera's last Digest challenge names, which is the one that FFmpeg answers.

    The question carries no login, so it does not count towards a lock-out.
    """
    url = options.address().url
    parts = urlsplit(url)
    if parts.scheme not in ("rtsp", "rtsps"):
        return None
    encrypted, head = parts.scheme == "rtsps", b""
    place = parts.hostname, parts.port or (322 if encrypted else 554)
    with suppress(OSError), ExitStack() as stack:
        link = stack.enter_context(socket.create_connection(place, options.timeout_s))
        if encrypted:
            link = stack.enter_context(options.tls().wrap_socket(link, server_hostname=parts.hostname))
        link.sendall(f"DESCRIBE {url} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp\r\n\r\n".encode())
        while b"\r\n\r\n" not in head and len(head) < 2**14 and (chunk := link.recv(4096)):
            head += chunk
    challenges = re.findall(r"(?im)^WWW-Authenticate:\s*Digest\b(.*)", head.decode("latin-1"))
    if not challenges:
        return None
    named = re.search(r'(?i)\balgorithm="?([a-z0-9-]{1,20})', challenges[-1])
    return named[1].upper() if named else "MD5"
