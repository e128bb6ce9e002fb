"""Runs models on onnxruntime."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from edged.api import Context, Floats, Pixels, UserError
from edged_plugins.neural.conversions import ModelSpec, converted
from edged_plugins.neural.options import RuntimeOptions, short_name
from edged_plugins.neural.runtime import load_runtime

_LARGE_INPUT = 3 * 320 * 240
"""Runs on one face are smaller, so they never wait."""
_LARGE_RUNS = 2
"""At once. onnxruntime keeps the memory of each for good, which is 70 MB for a 1080p scan."""


def planes(picture: Pixels) -> Floats:
    """(height, width, 3) as the (1, 3, height, width) floats that networks take."""
    return np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32)


def _require(wanted: Sequence[str], present: Sequence[str], problem: str) -> list[str]:
    full_names = {short_name(name): name for name in present}
    for name in wanted:
        if short_name(name) not in full_names:
            raise UserError(
                f"The execution provider {name!r} {problem} (onnxruntime offers {', '.join(full_names)}). "
                "Install an onnxruntime build and the drivers for it, or change `providers`."
            )
    return list(dict.fromkeys(full_names[short_name(name)] for name in wanted))


def _tensorrt_options(model: Path | bytes, version: str, context: Context) -> dict[str, str]:
    """An engine takes minutes to build, so it is kept.

    onnxruntime would reuse one after its own upgrade, and for other weights under the same names.
    """
    digest = hashlib.sha256(model if isinstance(model, bytes) else model.read_bytes()).hexdigest()
    folder = context.state_dir / "tensorrt" / f"{version}-{digest[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot keep TensorRT's engines in {folder}: {error.strerror}") from error
    return {"trt_engine_cache_enable": "True", "trt_engine_cache_path": str(folder)}


class Network:
    """A model with one input. Several threads may run it at once."""

    def __init__(
        self, model: Path | bytes, options: RuntimeOptions, context: Context, runtime: Any = None
    ) -> None:
        onnxruntime = runtime or load_runtime()
        providers = _require(options.providers, onnxruntime.get_available_providers(), "is not installed")
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = options.threads
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
        settings.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            model,
            settings,
            providers,
            [
                _tensorrt_options(model, onnxruntime.__version__, context)
                if short_name(name) == "tensorrt"
                else {}
                for name in providers
            ],
            enable_fallback=False,
        )
        # onnxruntime goes on without a provider whose libraries fail to load.
        _require(options.providers, self._session.get_providers(), "is installed but did not start")
        self._input = self._session.get_inputs()[0].name
        self._large_runs = threading.Semaphore(_LARGE_RUNS)

    def __call__(self, batch: Floats) -> Floats:
        """The first output."""
        with self._large_runs if batch.size >= _LARGE_INPUT else nullcontext():
            output: Floats = self._session.run(None, {self._input: batch})[0]
        return output


_in_use: WeakValueDictionary[object, Network] = WeakValueDictionary()
_loading = threading.Lock()


def pinned_network(spec: ModelSpec, options: RuntimeOptions, context: Context) -> Network:
    """A maker's model, converted. Threads that ask for the same one share it."""
    key = (spec, context.models_dir, context.state_dir, options.providers, options.threads)
    with _loading:
        network = _in_use.get(key)
        if network is None:
            network = _in_use[key] = Network(converted(spec, context), options, context)
        return network
