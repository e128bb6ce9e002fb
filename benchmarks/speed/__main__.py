import platform
from importlib.metadata import version
from pathlib import Path

from benchmarks.markdown import DOCS, regenerate
from benchmarks.speed import commands, daemon, frames, live, photos, sleeping, web
from edged.parallel import cores


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith(("model name", "Model"))), "")
    return (
        f"Measured on {cores()} cores of {model} ({platform.machine()}), "
        f"with Python {platform.python_version()}, OpenCV {version('opencv-contrib-python-headless')}, "
        f"onnxruntime {version('onnxruntime')} and PyAV {version('av')}."
    )


regenerate(
    DOCS / "performance.md",
    {
        "machine": machine,
        "busy": frames.busy,
        "far-behind": daemon.far_behind,
        "quiet": frames.quiet,
        "asleep": sleeping.beside_ffmpeg,
        "sixteen": sleeping.sixteen_cameras,
        "photo": photos.one_photo,
        "two-hundred": photos.two_hundred,
        "galleries": photos.galleries,
        "start": daemon.start_up,
        "live": live.eight_cameras,
        "commands": commands.batches,
        "web": web.requests,
    },
)
