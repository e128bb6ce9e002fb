"""USB cameras."""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import cv2

from edged.api import Context, Frame, Pixels, Source, Unavailable
from edged_plugins.sources._options import LocalCameraOptions

_MJPEG = cv2.VideoWriter.fourcc(*"MJPG")
_MOST_FAILED_READS = 3


def _open(url: str) -> cv2.VideoCapture:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns at every attempt.
    if sys.platform != "linux" and url.isdecimal():
        return cv2.VideoCapture(int(url))
    device = Path(f"/dev/video{url}" if url.isdecimal() else url)
    if not device.exists():
        raise Unavailable(f"{device} does not exist; `ls /dev/v4l/by-id` shows what is plugged in")
    if not os.access(device, os.R_OK | os.W_OK):
        raise Unavailable(f"no permission to use {device}; add this user to the group `video`")
    return cv2.VideoCapture(str(device.resolve()), cv2.CAP_V4L2)


class Usb:
    def __init__(self, options: "UsbOptions", open_device: Callable[[str], cv2.VideoCapture] = _open) -> None:
        self._options, self._open = options, open_device

    def frames(self) -> Generator[Frame, None, None]:
        from edged_plugins.sources._mjpeg import mjpeg_frames

        options, capture = self._options, self._open(self._options.url)
        try:
            if not capture.isOpened():
                raise Unavailable(f"{options.url} is in use by another program, or is not a camera")
            capture.set(cv2.CAP_PROP_FOURCC, _MJPEG)  # Raw 720p overfills USB 2.
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, options.width)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, options.height)
            capture.set(cv2.CAP_PROP_FPS, options.fps)
            # OpenCV's own JPEG decoder prints a warning for every frame of some webcams.
            compressed = capture.getBackendName() == "V4L2" and capture.get(cv2.CAP_PROP_FOURCC) == _MJPEG
            if compressed and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0):
                yield from mjpeg_frames((data.tobytes() for data in self._read(capture)), options.timeout_s)
            else:
                yield from (Frame(bgr, time.monotonic(), n) for n, bgr in enumerate(self._read(capture)))
        finally:
            capture.release()

    def _read(self, capture: cv2.VideoCapture) -> Iterator[Pixels]:
        failures = 0
        while failures < _MOST_FAILED_READS:
            came, data = capture.read()
            failures = 0 if came else failures + 1
            if came:
                yield data
        raise Unavailable(f"{self._options.url} stopped sending pictures")


class UsbOptions(LocalCameraOptions):
    """A USB camera: "0", /dev/video0 or, to last through reboots, a path in /dev/v4l/by-id."""

    use = "usb"

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.isdecimal() or url.startswith(("/dev/video", "/dev/v4l/"))

    def build(self, context: Context) -> Source:
        return Usb(self)
