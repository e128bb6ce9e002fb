"""Live 1080p cameras that are mostly quiet."""

import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import psutil

from benchmarks.accuracy.profiles import NEURAL
from benchmarks.markdown import table
from benchmarks.speed import scenes
from benchmarks.speed.commands import CommandFolder, site_of_a_thousand
from edged import samples
from support.servers import Daemon, RtspCamera, until

SETTLING_S, QUIET_S = 7, 12
BRIEF_LOOPS, CAMERAS, PASSING_LOOPS = 2, 16, 2


@contextmanager
def _site(thousand: bool = False) -> Iterator[CommandFolder]:
    """The cameras show each visitor's second photo, which is not enrolled."""
    with site_of_a_thousand() if thousand else TemporaryDirectory() as place:
        site = place if thousand else CommandFolder(Path(place), NEURAL)
        for who in scenes.BRIEF_VISITORS.values():
            photos = [site.folder / f"{who}-{number}.png" for number in (1, 3, 4)]
            for photo, number in zip(photos, (1, 3, 4), strict=True):
                cv2.imwrite(str(photo), samples.frame(who, number))
            site.run("enroll", who, *photos)
        yield site


def _daemon(site: CommandFolder, cameras: Mapping[str, str]) -> Daemon:
    """Cameras whose name starts with `awake` do not sleep. A short loop would soon count as frozen."""
    tables = "".join(
        f'[camera.{name}]\nurl = "{url}"\nfrozen_after_s = 600\n'
        + "sleep = false\n" * name.startswith("awake")
        for name, url in cameras.items()
    )
    site.configure(NEURAL, tables + "[sink.stdout]\n")
    site.config.with_suffix(".out").unlink(missing_ok=True)
    site.config.with_suffix(".err").unlink(missing_ok=True)
    return Daemon(site.config)


def _cores(pids: Sequence[int], for_s: float) -> list[float]:
    def used_s() -> list[float]:
        return [sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids]

    before = used_s()
    time.sleep(for_s)
    return [(after - earlier) / for_s for earlier, after in zip(before, used_s(), strict=True)]


def _names(daemon: Daemon) -> list[tuple[str, str, float]]:
    """Camera, name and time."""
    return [
        (
            e["camera"],
            e["person"]["name"],
            datetime.fromisoformat(e["time"].replace("Z", "+00:00")).timestamp(),
        )
        for e in daemon.events()
        if e["event_type"] == "recognized"
    ]


def _quiet(site: CommandFolder, encoding: str) -> list[str]:
    with RtspCamera(site.folder, scenes.quiet_full_hd(encoding)) as camera:
        decode = ["-threads", "1", "-rtsp_transport", "tcp", "-i", camera.url, "-f", "null", "-"]
        with (
            _daemon(site, {"front": camera.url}) as daemon,
            subprocess.Popen(["ffmpeg", "-nostdin", "-v", "quiet", *decode]) as ffmpeg,
        ):
            try:
                daemon.ready()
                time.sleep(SETTLING_S)
                ours, theirs = _cores([daemon.process.pid, ffmpeg.pid], QUIET_S)
            finally:
                ffmpeg.kill()
            assert "camera front" not in daemon.log, daemon.log
    return [f"{ours:.1%}", f"{theirs:.1%}", f"**{ours / theirs:.2f}**"]


def _brief(site: CommandFolder, encoding: str) -> list[str]:
    """One stream is read twice. Each name that the camera which is awake gives is sought from the other."""
    with (
        RtspCamera(site.folder, scenes.brief_visits(encoding)) as camera,
        _daemon(site, {"awake": camera.url, "asleep": camera.url}) as daemon,
    ):
        daemon.ready()
        time.sleep(SETTLING_S)
        began, span_s = time.time(), BRIEF_LOOPS * scenes.BRIEF_FRAMES / scenes.HD_FPS
        time.sleep(span_s + 2.5)
        names = _names(daemon)
    awake = [(who, at) for camera, who, at in names if camera == "awake" and 0 <= at - began < span_s]
    late = [
        at - first
        for who, first in awake
        for camera, named, at in names
        if (camera, named) == ("asleep", who) and abs(at - first) < 2.5
    ]
    visits = BRIEF_LOOPS * len(scenes.BRIEF_VISITORS)
    wrong = sum(who not in scenes.BRIEF_VISITORS.values() for _, who, _ in names)
    return [f"{len(late)}, {len(awake)} of {visits}; {wrong} wrong", f"{max(late):.2f} s" if late else ""]


def beside_ffmpeg() -> str:
    titles = ["edged, share of a core", "ffmpeg", "Ratio", "Named asleep, awake", "Name later by, at most"]
    with _site() as site:
        rows = [[name, *_quiet(site, name), *_brief(site, name)] for name in scenes.ENCODINGS]
    return table(["", *titles], rows)


def sixteen_cameras() -> str:
    clip, loop_s = scenes.passing(next(iter(scenes.ENCODINGS))), scenes.PASSING_FRAMES / scenes.HD_FPS
    with _site(thousand=True) as site, ExitStack() as stack:
        urls, started_s = {}, time.monotonic()
        for number in range(CAMERAS):  # Their visitors come in turn.
            time.sleep(max(0, started_s + number * loop_s / CAMERAS - time.monotonic()))
            urls[f"c{number}"] = stack.enter_context(RtspCamera(site.folder, clip)).url
        daemon = stack.enter_context(_daemon(site, urls)).ready()
        time.sleep(SETTLING_S)
        until(lambda: _names(daemon))
        began, span_s, pid = time.time(), PASSING_LOOPS * loop_s, daemon.process.pid
        seconds = [(*_cores([pid], 1), psutil.Process(pid).memory_info().rss) for _ in range(round(span_s))]
        names = [(camera, who) for camera, who, at in _names(daemon) if 0 <= at - began < span_s]
    named = Counter(camera for camera, who in names if who == "s5")
    rows = [
        ["Cores", f"{sum(cores for cores, _ in seconds) / len(seconds):.2f}"],
        ["Resident memory, peak", f"{max(resident for _, resident in seconds) / 1e6:.0f} MB"],
        [
            "Visits named",
            f"{sum(min(n, PASSING_LOOPS) for n in named.values())} of {CAMERAS * PASSING_LOOPS}",
        ],
        ["Wrong names", len(names) - named.total()],
    ]
    return table(["`neural`, 1,000 people", "Measured"], rows)
