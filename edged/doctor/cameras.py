"""Watches each camera for a moment."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edged.api import SourceOptions, Unavailable, UserError, without_secrets
from edged.config import Config
from edged.doctor.doors import check_scenes
from edged.doctor.finding import Finding, advice, failed, ok
from edged.doctor.framing import SampleFrame, appraise, best_frame, save_marked
from edged.recognition import Recogniser
from edged.runtime.feeds import HEAVY_LOSS, LOSS_FIX
from edged.runtime.frame_server import camera_frames

_MOST_KEPT = 8
_GRACE_S = 30


class _Watch(threading.Thread):
    """A thread of its own, so that a camera that hangs holds up no other."""

    def __init__(self, config: Config, camera: str, watch_s: float) -> None:
        super().__init__(daemon=True)
        self._config, self._camera, self._watch_s = config, camera, watch_s
        self.options = config.camera[camera]
        self.samples: list[SampleFrame] = []
        self.times_s: list[float] = []
        self.damaged = 0
        self.error: Exception | None = None
        patience_s = self.options.timeout_s + _GRACE_S if self.options.continuous else 0
        self.deadline_s = time.monotonic() + watch_s + patience_s
        self.start()

    def run(self) -> None:
        try:
            with closing(camera_frames(self._config, self._camera)) as frames:
                for frame in frames:
                    self.times_s.append(frame.monotonic_s)
                    self.damaged += frame.damaged
                    elapsed_s = frame.monotonic_s - self.times_s[0]
                    if elapsed_s >= self._watch_s * len(self.samples) / (_MOST_KEPT - 1):
                        self.samples.append(SampleFrame(frame.bgr))
                    if elapsed_s >= self._watch_s or not self.options.continuous:
                        return
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            self.error = error

    @property
    def fps(self) -> float | None:
        """Over the later half, since a stream often opens with a burst."""
        later = self.times_s[len(self.times_s) // 2 :]
        return (len(later) - 1) / (later[-1] - later[0]) if len(set(later)) > 2 else None


def _failure(part: str, options: SourceOptions, error: Exception | None) -> Finding:
    text = str(error) if isinstance(error, Unavailable | UserError) else repr(error)
    if not options.live:
        fix = "point `url` at a video file or a folder of frames, relative to the config file"
    elif not options.continuous:
        fix = "check `url` and its login, and that [mqtt] names the broker that this source uses"
    elif "://" in options.url and not error:  # A camera that does not answer has raised one by now.
        fix = "it is probably waiting for a key frame; set the camera to send one every second or two"
    elif "://" in options.url:
        fix = "check the address, user and password in `url`; see whether it plays in VLC on this network"
    else:
        fix = "check `url` and the cable, and that no other program holds the camera; see docs/cameras.md"
    return failed(part, without_secrets(text) if error else "no picture came", fix)


def _report(name: str, watch: _Watch, recogniser: Recogniser | None, frames_dir: Path) -> Iterator[Finding]:
    part, options = f"camera {name}", watch.options
    watch.join(max(0, watch.deadline_s - time.monotonic()))
    if not watch.samples and not watch.error and not options.continuous:
        fix = "it sends them only now and then: make it send one during `edged doctor --seconds 60`"
        if options.follows_people:
            fix = "it sends them only while it finds a person: walk up during `edged doctor --seconds 60`"
        yield advice(part, "no picture came", fix)
        return
    if watch.error or not watch.samples:
        yield _failure(part, options, watch.error)
    if not watch.samples:
        return
    sample = best_frame(list(watch.samples), recogniser, options)
    height, width = sample.bgr.shape[:2]
    text = f"{width}x{height}" + (f" at {fps:.0f} frames a second" if (fps := watch.fps) else "")
    path = frames_dir / f"edged-doctor-{name}.jpg"
    try:
        save_marked(sample, options, path)
    except UserError as error:
        yield advice(part, f"{text}. {error}", "give `--frames` a folder that you can write to")
    else:
        yield ok(part, f"{text}; see {path}")
    if watch.damaged >= HEAVY_LOSS * len(watch.times_s):
        yield advice(part, f"{watch.damaged} of {len(watch.times_s)} pictures arrived damaged", LOSS_FIX)
    yield from appraise(part, sample, options, recogniser, fps)


def check_cameras(
    config: Config, recogniser: Recogniser | None, frames_dir: Path, watch_s: float
) -> Iterator[Finding]:
    if not config.camera:
        yield advice("camera", "there is none", "add a [camera.NAME] table with a `url`")
    watches = {name: _Watch(config, name, watch_s) for name in config.camera}
    for name, watch in watches.items():
        yield from _report(name, watch, recogniser, frames_dir)
        yield from check_scenes(config, name, [sample.bgr for sample in list(watch.samples)])
