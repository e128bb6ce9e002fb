"""Video that FFmpeg fetches itself: RTSP, HLS and the like."""

import time
from collections.abc import Callable, Generator, Iterator

import av
from av.container import InputContainer

from edged.api import Frame, Unavailable
from edged_plugins.sources._decoding import Converter, decoded, open_video, video_of
from edged_plugins.sources._options import TOO_MANY_PIXELS, NetworkCameraOptions

REFUSED = "it refused the user name or password"
_KEY_FRAME_WAITS = 4
"""A stream may be joined long before its next key frame: the first picture gets this many timeouts."""
_HAD_TO_WAIT_S = 0.002


def stream_frames(options: NetworkCameraOptions, settings: dict[str, str]) -> Generator[Frame, None, None]:
    """`settings` are FFmpeg's. Its errors quote the URL, so only their reasons are passed on."""
    trust = {"tls_verify": str(int(options.verify_tls)), "ca_file": str(options.authorities())}
    address, timeout_s = options.address(), options.timeout_s
    for login in address.logins:
        try:
            with open_video(address.url_with(login), trust | settings, timeout_s) as container:
                yield from live_frames(container, timeout_s)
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
    raise Unavailable(REFUSED)


def live_frames(
    container: InputContainer, patience_s: float, clock: Callable[[], float] = time.monotonic
) -> Iterator[Frame]:
    """Gives up on a stream that yields no pictures, or whose pictures grow old in the socket."""
    # These arrive in bursts, so their pictures keep to their own times.
    paced = container.format.name == "hls" or bool(container.duration)
    converter, index, previous_s = Converter(), 0, None
    asked_s = caught_up_s = due_s = clock()
    deadline_s = asked_s + _KEY_FRAME_WAITS * patience_s
    for packet in container.demux(video_of(container)):
        now = clock()
        if now - asked_s >= patience_s:  # On a timeout, FFmpeg first hands over a packet that it held.
            raise Unavailable(f"no answer for {patience_s:g} s")
        if paced or now - asked_s > _HAD_TO_WAIT_S:
            caught_up_s = now
        elif now - caught_up_s > patience_s:
            raise Unavailable("it sends more than this node can decode; use its substream")
        for picture in filter(None, decoded(packet)):
            if paced and picture.time is not None:
                gap_s = 0 if previous_s is None else min(max(picture.time - previous_s, 0), 1)
                due_s, previous_s = max(due_s + gap_s, clock() - 1), picture.time
                time.sleep(max(0, due_s - clock()))
            yield converter.frame(picture, clock(), index)
            index, deadline_s = index + 1, clock() + patience_s
        if (asked_s := clock()) > deadline_s:
            raise Unavailable(f"its pictures are damaged, or {TOO_MANY_PIXELS}")
