"""Ribbon-cable cameras, which only their makers' programs can read."""

import os
import re
import selectors
import subprocess
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, field_validator

from edged.api import Context, Frame, Source, Unavailable
from edged_plugins.sources._options import LocalCameraOptions

_START_WAITS = 3
"""A sensor takes seconds to start: the first picture gets this many timeouts."""
_MODE = re.compile(r"(\d+)x(\d+) \[([\d.]+) fps - \(\d+, \d+\)/(\d+)x(\d+) crop\]")
_ARGUS_ERROR = re.compile(rb"ARGUS_ERROR: [ -~]+")
"""nvarguscamerasrc prints the cause of a failure among the pictures, and only its effects as errors."""
_WHOLE_VIEW = 0.97
"""Binned modes drop a few columns."""


class _Mode(NamedTuple):
    """A way to read a Pi camera's sensor, and how much of the sensor it sees."""

    width: float
    height: float
    fps: float
    seen_width: float
    seen_height: float


class Pipe:
    """A program that writes JPEGs to its standard output. If edged is killed, the broken pipe ends it."""

    def __init__(self, command: Callable[[], list[str]], timeout_s: float) -> None:
        self._command, self._timeout_s = command, timeout_s

    def frames(self) -> Generator[Frame, None, None]:
        from edged_plugins.sources._mjpeg import mjpeg_frames

        command, pipe = self._command(), subprocess.PIPE
        try:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise Unavailable(f"cannot run {command[0]}: {error.strerror}") from None
        with child:
            try:
                yield from mjpeg_frames(self._output(command[0], child), _START_WAITS * self._timeout_s)
            finally:
                child.terminate()
                try:
                    child.wait(0.5)
                except subprocess.TimeoutExpired:
                    child.kill()

    def _output(self, program: str, child: "subprocess.Popen[bytes]") -> Iterator[bytes]:
        assert child.stdout and child.stderr
        said, deadline_s = b"", time.monotonic() + _START_WAITS * self._timeout_s
        cause = None
        with selectors.DefaultSelector() as pipes:
            pipes.register(child.stdout, selectors.EVENT_READ)
            pipes.register(child.stderr, selectors.EVENT_READ)
            while pipes.get_map() and (left_s := deadline_s - time.monotonic()) > 0:
                for pipe, _ in pipes.select(left_s):
                    if not (chunk := os.read(pipe.fd, 2**20)):
                        pipes.unregister(pipe.fileobj)
                    elif pipe.fileobj is child.stderr:
                        said = (said + chunk)[-2000:]
                    else:
                        cause = cause or _ARGUS_ERROR.search(chunk)
                        yield chunk
                        deadline_s = max(deadline_s, time.monotonic() + self._timeout_s)
            fault = "sends no pictures" if pipes.get_map() else "stopped"
        last_words = (cause[0] if cause else said).decode(errors="replace").strip().splitlines()[-1:]
        raise Unavailable(": ".join([f"{program} {fault}", *last_words]))


class CsiOptions(LocalCameraOptions):
    arguments: tuple[str, ...] = Field(default=(), description="More settings for the maker's program.")

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.startswith(f"{cls.use}:")

    @field_validator("url")
    @classmethod
    def _numbered(cls, url: str) -> str:
        if not (match := re.fullmatch(rf"{cls.use}:(?://)?(\d?)", url)):
            raise ValueError(f"this should be {cls.use}:0, with the camera's number")
        return f"{cls.use}:{match[1] or 0}"

    @abstractmethod
    def command(self, number: str) -> list[str]: ...

    def build(self, context: Context) -> Source:
        return Pipe(partial(self.command, self.url[-1]), self.timeout_s)


class RpicamOptions(CsiOptions):
    """A Raspberry Pi camera module, through rpicam-vid: "rpicam:0"."""

    use = "rpicam"

    program: str = Field(default="rpicam-vid", description="Older systems call it libcamera-vid.")

    def device_files(self) -> list[Path]:
        """libcamera finds sensors through the first, and takes its buffers from one of the heaps."""
        heaps = [Path("/dev/dma_heap", name) for name in ("vidbuf_cached", "linux,cma")]
        return [*sorted(Path("/dev").glob("media*"))[:1], *[heap for heap in heaps if heap.exists()][:1]]

    def command(self, number: str) -> list[str]:
        size = f"--camera {number} --width {self.width} --height {self.height} --framerate {self.fps}"
        stream = "-t 0 -n --codec mjpeg --quality 85 --flush -o -"
        return [self.program, *size.split(), *self._mode(number), *stream.split(), *self.arguments]

    def _mode(self, number: str) -> list[str]:
        """Left to itself, the program takes the mode nearest in size, which often sees only the middle."""
        if any(argument.startswith("--mode") for argument in self.arguments):
            return []
        try:
            listing = subprocess.run(
                [self.program, "--list-cameras", *self.arguments],  # HDR has modes of its own.
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_START_WAITS * self.timeout_s,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired):  # Starting it will tell what is wrong.
            return []
        camera = re.search(rf"(?ms)^{number} : .*?(?=^\d+ : |\Z)", listing)
        modes = [_Mode(*map(float, mode)) for mode in _MODE.findall(camera[0] if camera else "")]
        modes = [mode for mode in modes if mode.fps >= self.fps]
        views = [min(mode.seen_width, mode.seen_height * self.width / self.height) for mode in modes]
        wide = [mode for mode, view in zip(modes, views, strict=True) if view >= _WHOLE_VIEW * max(views)]
        best = min(wide, key=lambda mode: (max(0, self.width - mode.width), mode), default=None)
        return ["--mode", f"{best.width:.0f}:{best.height:.0f}"] if best else []


class NvargusOptions(CsiOptions):
    """A Jetson's CSI camera, through GStreamer's nvarguscamerasrc: "nvargus:0"."""

    use = "nvargus"

    program: str = Field(default="gst-launch-1.0", description="GStreamer's launcher.")

    def command(self, number: str) -> list[str]:
        mode = f"video/x-raw(memory:NVMM),width={self.width},height={self.height},framerate={self.fps}/1"
        stream = f"! {mode} ! nvvidconv ! video/x-raw,format=I420 ! jpegenc quality=85 ! fdsink sync=false"
        return [
            self.program,
            "-q",
            "nvarguscamerasrc",
            f"sensor-id={number}",
            *self.arguments,
            *stream.split(),
        ]
