"""Ribbon-cable cameras, which only their makers' programs can read."""

import os
import re
import selectors
import subprocess
import time
from abc import abstractmethod
from collections.abc import Generator, Iterator

from pydantic import Field, field_validator

from edged.api import Context, Frame, Source, Unavailable
from edged_plugins.sources._options import LocalCameraOptions

_START_WAITS = 3
"""A sensor takes seconds to start: the first picture gets this many timeouts."""


class Pipe:
    """A program that writes JPEGs to its standard output. If edged is killed, the broken pipe ends it."""

    def __init__(self, command: list[str], timeout_s: float) -> None:
        self._command, self._timeout_s = command, timeout_s

    def frames(self) -> Generator[Frame, None, None]:
        from edged_plugins.sources._mjpeg import mjpeg_frames

        try:
            pipe = subprocess.PIPE
            child = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise Unavailable(f"cannot run {self._command[0]}: {error.strerror}") from None
        with child:
            try:
                yield from mjpeg_frames(self._output(child), _START_WAITS * self._timeout_s)
            finally:
                child.terminate()
                try:
                    child.wait(0.5)
                except subprocess.TimeoutExpired:
                    child.kill()

    def _output(self, child: "subprocess.Popen[bytes]") -> Iterator[bytes]:
        assert child.stdout and child.stderr
        said, deadline_s = b"", time.monotonic() + _START_WAITS * self._timeout_s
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
                        yield chunk
                        deadline_s = max(deadline_s, time.monotonic() + self._timeout_s)
            fault = "sends no pictures" if pipes.get_map() else "stopped"
        last_words = said.decode(errors="replace").strip().splitlines()[-1:]
        raise Unavailable(": ".join([f"{self._command[0]} {fault}", *last_words]))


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
        return Pipe(self.command(self.url[-1]), self.timeout_s)


class RpicamOptions(CsiOptions):
    """A Raspberry Pi camera module, through rpicam-vid: "rpicam:0"."""

    use = "rpicam"

    program: str = Field(default="rpicam-vid", description="Older systems call it libcamera-vid.")

    def command(self, number: str) -> list[str]:
        size = f"--camera {number} --width {self.width} --height {self.height} --framerate {self.fps}"
        stream = "-t 0 -n --codec mjpeg --quality 85 --flush -o -"
        return [self.program, *size.split(), *stream.split(), *self.arguments]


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
