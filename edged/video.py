"""The one video writer."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av

from edged.api import Pixels


def write_h264(
    path: Path, pictures: Iterable[Pixels], fps: int, options: dict[str, str], bits_per_pixel: float = 0
) -> Path:
    """`options` are x264's. With `bits_per_pixel` it aims at a bit rate, as a camera does."""
    first = next(pictures := iter(pictures))
    height, width = first.shape[:2]
    with path.open("wb") as file, av.open(file, "w") as container:
        stream = container.add_stream("h264", fps, options, width=width, height=height)
        if bits_per_pixel:
            stream.codec_context.bit_rate = round(bits_per_pixel * width * height * fps)
        for bgr in chain([first], pictures):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(bgr, "bgr24")))
        container.mux(stream.encode())
    return path
