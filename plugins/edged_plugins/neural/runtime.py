"""Imports onnxruntime, which on some boards would end the process or fail obscurely."""

import importlib
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from edged.api import Unsupported

# Some versions abort on import, and others in their first session.
_TRIAL = (
    sys.executable,
    "-c",
    "import onnxruntime, onnxruntime.datasets as d; onnxruntime.InferenceSession("
    "d.get_example('sigmoid.onnx'), providers=['CPUExecutionProvider'])",
)


@cache
def _crashes(trial: Sequence[str]) -> bool:
    """Asked once: a camera whose detector does not build tries again and again."""
    return subprocess.run(trial, capture_output=True).returncode < 0


def load_runtime(
    cpu: Path = Path("/sys/devices/system/cpu"), trial: Sequence[str] = _TRIAL, module: str = "onnxruntime"
) -> Any:
    """Up to 1.23 on Arm, it indexes a table of the online cores by the numbers of all cores, and aborts."""
    try:
        online, present = ((cpu / name).read_text().strip() for name in ("online", "present"))
    except OSError:
        online = present = ""
    # An abort cannot be caught, so where a core is off or skipped another process goes first.
    if (online != present or "," in online) and _crashes(trial):
        raise Unsupported(
            f"This onnxruntime crashes while some cores are offline (only {online} are online). Bring them "
            "online (on a Jetson, choose another power mode with `sudo nvpmodel -m`) and start edged again, "
            "or use the classic profile. See docs/jetson.md."
        )
    try:
        return importlib.import_module(module)
    except ImportError as error:
        reason = " ".join(str(error).split()) or "no reason given"
        raise Unsupported(
            f"onnxruntime does not load ({reason}). A GPU build must suit this Python, NumPy 2 and the "
            "machine's CUDA. docs/jetson.md has the way back to the CPU build."
        ) from error
