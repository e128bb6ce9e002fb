"""Turns pictures into what a camera would send."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from edged.api import Pixels

SENSOR_NOISE = 3
"""The deviation, in grey levels."""
BITS_PER_PIXEL = 0.2
"""A usual setting for a camera: 0.7 Mbit/s for 640x480 at 12 frames a second."""
_NOISE_SHIFTS = 64


def record(path: Path, pictures: Iterable[Pixels], fps: int) -> Path:
    """H.264 with fresh sensor noise in each frame, no B-frames, and a key frame every two seconds."""
    first = next(pictures := iter(pictures))
    height, width = first.shape[:2]
    random = np.random.default_rng(0)
    noise = random.normal(0, SENSOR_NOISE, (height + _NOISE_SHIFTS, width + _NOISE_SHIFTS, 3))
    noise = np.rint(noise).astype(np.int8)
    options = {"preset": "veryfast", "tune": "zerolatency", "g": str(2 * fps), "threads": "1"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("h264", fps, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height = width, height
        encoder.bit_rate = round(BITS_PER_PIXEL * width * height * fps)
        for bgr in chain([first], pictures):
            y, x = random.integers(_NOISE_SHIFTS, size=2)
            noisy: Pixels = cv2.add(bgr, noise[y : y + height, x : x + width], dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "bgr24")))
        container.mux(stream.encode())
    return path
