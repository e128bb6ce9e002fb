"""Writes pictures as H.264, for the demo and for timing."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from edged.api import Pixels

SENSOR_NOISE = 3
"""The deviation, in grey levels."""
BITS_PER_PIXEL = 0.2
"""A usual setting for a camera: 0.7 Mbit/s for 640x480 at 12 frames a second."""
_NOISE_SHIFTS = 64


def write_h264(
    path: Path,
    pictures: Iterable[Pixels],
    fps: int,
    options: dict[str, str],
    bits_per_pixel: float = 0,
    encoder: str = "h264",
) -> Path:
    """`options` are the encoder's. With `bits_per_pixel` it aims at a bit rate, as a camera does."""
    first = next(pictures := iter(pictures))
    height, width = first.shape[:2]
    with path.open("wb") as file, av.open(file, "w") as container:
        stream = cast(av.VideoStream, container.add_stream(encoder, fps, options, width=width, height=height))
        if bits_per_pixel:
            stream.codec_context.bit_rate = round(bits_per_pixel * width * height * fps)
        for bgr in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(bgr, "bgr24")))
        container.mux(stream.encode())
    return path


def with_noise(pictures: Iterable[Pixels]) -> Iterator[Pixels]:
    first = next(pictures := iter(pictures))
    height, width = first.shape[:2]
    random = np.random.default_rng(0)
    noise = random.normal(0, SENSOR_NOISE, (height + _NOISE_SHIFTS, width + _NOISE_SHIFTS, 3))
    noise = np.rint(noise).astype(np.int8)
    for bgr in chain([first], pictures):
        y, x = random.integers(_NOISE_SHIFTS, size=2)
        yield cv2.add(bgr, noise[y : y + height, x : x + width], dtype=cv2.CV_8U)


def record(path: Path, pictures: Iterable[Pixels], fps: int) -> Path:
    """H.264 with fresh sensor noise in each frame, no B-frames, and a key frame every two seconds."""
    options = {"preset": "veryfast", "tune": "zerolatency", "g": str(2 * fps), "threads": "1"}
    return write_h264(path, with_noise(pictures), fps, options, BITS_PER_PIXEL)
