"""Recordings: a video file, or a folder of frames."""

import logging
import re
from collections.abc import Generator
from pathlib import Path
from urllib.parse import unquote

from pydantic import Field, ValidationInfo, field_validator

from edged.api import (
    Context,
    Frame,
    Sleep,
    Source,
    SourceOptions,
    Unavailable,
    UserError,
    beside_config,
    load_photo,
)
from edged_plugins.sources.usb import UsbOptions

log = logging.getLogger(__name__)

_CLUTTER = {".db", ".ini", ".txt", ".md", ".json", ".csv", ".xml", ".toml", ".log"}


class Video:
    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self._sleep: Sleep | None = None

    def sleep_when(self, sleep: Sleep) -> None:
        """For timing what a camera would cost. The daemon plays every frame of a recording."""
        self._sleep = sleep

    def frames(self) -> Generator[Frame, None, None]:
        import av

        from edged_plugins.sources._decoding import Converter, Decoder, open_video
        from edged_plugins.sources._sleeping import SleepingDecoder

        converter, index, damaged = Converter(), 0, 0
        now_s = quarter_turns = 0.0
        try:
            with open_video(f"file:{self._path}", {"protocol_whitelist": "file"}) as container:
                decoder, previous_s = Decoder(container), None
                reader = SleepingDecoder(decoder, self._sleep) if self._sleep else decoder
                for picture in reader.pictures(container):
                    if picture is None:
                        damaged += 1
                        continue
                    own_s = None if picture.pts is None else picture.time
                    if index == 0:
                        quarter_turns = picture.rotation / 90  # Phones record sideways, and say so.
                    elif own_s is not None and previous_s is not None and own_s > previous_s:
                        now_s += own_s - previous_s
                    else:  # a raw stream without times, or clips that were joined
                        now_s += 1 / float(decoder.stream.guessed_rate or self._fps)
                    previous_s = own_s
                    yield converter.frame(picture, now_s, index, decoder.pixel_aspect, round(quarter_turns))
                    index += 1
        except av.FFmpegError as error:
            raise UserError(f"{self._path}: cannot be read as a video: {error.strerror}") from None
        except Unavailable as error:
            raise UserError(f"{self._path}: {error}") from None
        if damaged or not index:
            raise UserError(f"{self._path}: damaged or too large; {index} frames could be read")


class Folder:
    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        files = [file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
        self._files = sorted((f for f in files if f.suffix.lower() not in _CLUTTER), key=self._natural_order)
        if not self._files:
            raise UserError(f"{path}: there are no pictures in this folder")

    @staticmethod
    def _natural_order(file: Path) -> list[str]:
        return [part.zfill(40) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]

    def frames(self) -> Generator[Frame, None, None]:
        unread = 0
        for index, file in enumerate(self._files):
            try:
                yield Frame(load_photo(file), index / self._fps, index)
            except UserError as error:
                unread += 1
                log.warning("%r: %s", str(file), error)
        if unread:
            raise UserError(f"{self._path}: {unread} of {len(self._files)} files could not be read")


class FileOptions(SourceOptions):
    """A video file, or a folder of frames in the order of their names."""

    use = "file"
    live = False

    fps: float = Field(default=10, gt=0, le=1000, description="The frame rate of a folder of frames.")

    @classmethod
    def accepts(cls, url: str) -> bool:
        has_scheme = re.match(r"(?i)\s*[a-z][a-z0-9+]*:", url)
        return url.startswith("file://") or not (has_scheme or UsbOptions.accepts(url))

    @field_validator("url")
    @classmethod
    def _beside_config(cls, url: str, info: ValidationInfo) -> str:
        path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
        return str(beside_config(Path(path), info))

    def build(self, context: Context) -> Source:
        path = Path(self.url)
        try:
            path.stat()
            return Folder(path, self.fps) if path.is_dir() else Video(path, self.fps)
        except OSError as error:
            if "@" in self.url:  # most likely a camera's address, with its password
                raise UserError("no such file; a camera's address starts with rtsp:// or http://") from None
            raise UserError(f"{path}: {error.strerror}") from None
