"""Lends a live camera's frames to commands, since a USB or CSI camera can be opened only once.

The daemon listens on a socket in its private data folder. A command sends a camera's name on one line, and
gets frames until it hangs up.
"""

import logging
import socket
import struct
import time
from collections.abc import Generator, Mapping
from contextlib import closing, nullcontext, suppress
from itertools import count
from pathlib import Path

import numpy as np

from edged.api import Frame, SourceOptions, Unavailable, UserError
from edged.config import Config, parse_config
from edged.registry import suggestion
from edged.runtime.feeds import Live
from edged.storage.sockets import LocalServer, connect
from edged.tracking.lamp import LitFrames
from edged.tracking.region import RegionOfInterest

log = logging.getLogger(__name__)

_HEADER = struct.Struct("<IId")  # height, width, monotonic time
_HELD = b"1"
_SOCKET = "frames.sock"
_PICTURE_WAIT_S = 60


def daemon_is_running(config: Config) -> bool:
    """Whether a daemon with live cameras is using this data folder."""
    if link := connect(config.data_dir / _SOCKET):
        link.close()
    return link is not None


class FrameServer:
    """The daemon's end."""

    def __init__(self, config: Config, feeds: Mapping[str, Live]) -> None:
        self._feeds, self._path = feeds, config.data_dir / _SOCKET
        self._server: LocalServer | None = None
        if feeds and not daemon_is_running(config):
            try:
                self._server = LocalServer(self._path, self._lend)
            except OSError as error:
                log.warning("`enroll --camera` cannot borrow frames: %s: %s", self._path, error.strerror)

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _lend(self, link: socket.socket) -> None:
        link.settimeout(60)
        with link, link.makefile("rb") as requests, suppress(OSError, UserError):
            if feed := self._feeds.get(requests.readline(100).decode(errors="replace").strip()):
                link.sendall(_HELD)
                while requests.read(1) and (frame := feed.peek(_PICTURE_WAIT_S)):
                    link.sendall(_HEADER.pack(*frame.bgr.shape[:2], frame.monotonic_s) + frame.bgr.tobytes())


def _borrowed(config: Config, camera: str, wait_s: float) -> Generator[Frame, None, bool]:
    """Returns False at once if no daemon holds the camera."""
    if (link := connect(config.data_dir / _SOCKET)) is None:
        return False
    with link, link.makefile("rb") as replies:
        try:
            link.sendall(camera.encode() + b"\n")
            if replies.read(1) != _HELD:
                return False
            link.settimeout(wait_s)
            for index in count():
                link.sendall(b"?")  # Asking for each frame keeps old ones from queueing.
                height, width, monotonic_s = _HEADER.unpack(replies.read(_HEADER.size))
                pixels = np.frombuffer(replies.read(height * width * 3), np.uint8)
                yield Frame(pixels.reshape(height, width, 3).copy(), monotonic_s, index)
        except (OSError, struct.error, ValueError):
            raise Unavailable(f"the running daemon has no picture from the camera {camera}") from None
    return True


def _unrotated(config: Config, camera: str, options: SourceOptions) -> Generator[Frame, None, None]:
    wait_s = 2 * options.timeout_s if options.continuous else _PICTURE_WAIT_S
    if options.live and camera in config.camera:
        yield from _borrowed(config, camera, wait_s)
    if options.continuous:
        yield from options.build(config.context()).frames()
        return
    from edged.services.mqtt.connection import guest_connection  # Slow to import.

    with guest_connection(config.mqtt, config.node) if config.mqtt else nullcontext() as bus:
        source, deadline_s = options.build(config.context(bus)), time.monotonic() + wait_s
        while time.monotonic() < deadline_s:
            yield from source.frames()


def camera_frames(config: Config, camera: str) -> Generator[Frame, None, None]:
    """The turned frames of a camera, given by name or URL: from the daemon if it holds that camera."""
    camera = next((name for name, known in config.camera.items() if known.url == camera), camera)
    if camera in config.camera:
        options = config.camera[camera]
    elif camera.isdecimal() or set(camera) & set(":/.") or Path(camera).exists():
        options = parse_config({"camera": {"given": {"url": camera}}}, Path.cwd(), "--camera").camera["given"]
    else:
        raise UserError(f"no camera named {camera!r}; {suggestion(camera, config.camera)}")
    view = RegionOfInterest(options)
    with closing(_unrotated(config, camera, options)) as frames:
        yield from map(view.rotated, filter(LitFrames().keeps, frames) if options.continuous else frames)
