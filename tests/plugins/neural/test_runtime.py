"""Boards and GPUs that are not at hand, as onnxruntime's source has them behave."""

import sys
from pathlib import Path
from types import SimpleNamespace

import onnxruntime
import pytest

from edged.api import Context, Unsupported
from edged_plugins.neural.network import Network
from edged_plugins.neural.options import RuntimeOptions
from edged_plugins.neural.runtime import load_runtime

CRASHES = ("sh", "-c", "kill -KILL $$")


def cores(folder, online, present):
    (folder / "online").write_text(f"{online}\n")
    (folder / "present").write_text(f"{present}\n")
    return folder


@pytest.mark.parametrize(("online", "present"), [("0-3", "0-7"), ("0,3-5", "0,3-5")])
def test_a_crash_with_cores_offline_is_explained(tmp_path, online, present):
    with pytest.raises(Unsupported, match=f"only {online} are online.*nvpmodel"):
        load_runtime(cores(tmp_path, online, present), CRASHES)


def test_nothing_is_tried_first_with_every_core_online(tmp_path):
    assert load_runtime(cores(tmp_path, "0-5", "0-5"), CRASHES) is onnxruntime


def test_a_build_that_copes_with_offline_cores_is_used(tmp_path):
    assert load_runtime(cores(tmp_path, "0-3", "0-7")) is onnxruntime


def test_a_build_that_does_not_import_is_explained(tmp_path):
    with pytest.raises(Unsupported, match="NumPy 2"):
        load_runtime(tmp_path, (sys.executable,), "a_build_for_numpy_1")


class TensorRtSession:
    """Checks options as onnxruntime_pybind_state.cc does. The provider makes only the cache's last folder."""

    def __init__(self, model, settings, providers, options, enable_fallback):
        self.providers, self.cache = providers, Path(options[0]["trt_engine_cache_path"])
        assert options[0]["trt_engine_cache_enable"] in ("True", "true")
        assert options[1:] == [{}]
        self.cache.mkdir(exist_ok=True)

    def get_providers(self):
        return self.providers

    def get_inputs(self):
        return [SimpleNamespace(name="input")]


def test_tensorrt_starts_and_no_two_models_share_an_engine(tmp_path):
    runtime = SimpleNamespace(
        __version__="1.23.0",
        SessionOptions=onnxruntime.SessionOptions,
        InferenceSession=TensorRtSession,
        get_available_providers=lambda: ["TensorrtExecutionProvider", "CPUExecutionProvider"],
    )
    options, context = RuntimeOptions(providers=["tensorrt", "cpu"]), Context(tmp_path / "new", tmp_path)
    model = tmp_path / "model.onnx"
    for weights in (b"first", b"second", b"first"):
        model.write_bytes(weights)
        Network(model, options, context, runtime)
    assert len(list(tmp_path.glob("new/tensorrt/*"))) == 2
