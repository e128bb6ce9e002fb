"""USB cameras."""

import os
import sys
import time
from collections.abc import Generator
from itertools import count
from pathlib import Path

import cv2

from edged.api import Context, Frame, Source, Unavailable
from edged_plugins.sources._options import LocalCameraOptions


class Usb:
    def __init__(self, options: "UsbOptions") -> None:
        self._options = options

    def frames(self) -> Generator[Frame, None, None]:
        options, capture = self._options, self._open()
        try:
            if not capture.isOpened():
                raise Unavailable(f"{options.url} is in use by another program, or is not a camera")
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # Raw 720p overfills USB 2.
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, options.width)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, options.height)
            capture.set(cv2.CAP_PROP_FPS, options.fps)
            for index in count():
                came, bgr = capture.read()
                if not came:
                    raise Unavailable(f"{options.url} stopped sending pictures")
                yield Frame(bgr, time.monotonic(), index)
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        url = self._options.url
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns at every attempt.
        if sys.platform != "linux" and url.isdecimal():
            return cv2.VideoCapture(int(url))
        device = Path(f"/dev/video{url}" if url.isdecimal() else url)
        if not device.exists():
            raise Unavailable(f"{device} does not exist; `ls /dev/v4l/by-id` shows what is plugged in")
        if not os.access(device, os.R_OK | os.W_OK):
            raise Unavailable(f"no permission to use {device}; add this user to the group `video`")
        return cv2.VideoCapture(str(device.resolve()), cv2.CAP_V4L2)


class UsbOptions(LocalCameraOptions):
    """A USB camera: "0", /dev/video0 or, to last through reboots, a path in /dev/v4l/by-id."""

    use = "usb"

    @classmethod
    def accepts(cls, url: str) -> bool:
        return url.isdecimal() or url.startswith(("/dev/video", "/dev/v4l/"))

    def build(self, context: Context) -> Source:
        return Usb(self)
