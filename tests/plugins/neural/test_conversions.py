"""The rebuilt networks compute what the makers' files do."""

import pickle
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from benchmarks.stock import Stock, loadable_sface
from edged.api import UserError, load_photo
from edged_plugins.detectors._yunet_view import hits_in
from edged_plugins.detectors.yunet import YUNET, YunetOptions, convert_yunet
from edged_plugins.liveness.minifasnet import NEAR, WIDE, convert_minifasnet
from edged_plugins.matchers._embedding import unit
from edged_plugins.matchers.embedding import RANGES, SFACE, SfaceOptions, convert_sface
from edged_plugins.neural.conversions import ModelSpec, converted
from edged_plugins.neural.network import pinned_network, planes
from edged_plugins.neural.options import RuntimeOptions
from edged_plugins.neural.torch_file import read_tensors

DETECTOR = ModelSpec(YUNET, convert_yunet)


def run_as_published(model, batch):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, settings)
    outputs = session.run(None, {session.get_inputs()[0].name: batch})
    return {output.name: value for output, value in zip(session.get_outputs(), outputs, strict=True)}


@pytest.fixture(scope="module")
def colour_photo(data_sets):
    return load_photo(min((data_sets / "london").glob("*/neutral_front.jpg")))


def test_yunet_gives_the_makers_outputs(context, faces):
    batch = planes(cv2.resize(faces.frame("s5", 1), (640, 640)))
    theirs = run_as_published(context.model(YUNET), batch)
    cls, obj, bbox, kps = (
        np.concatenate([theirs[f"{kind}_{stride}"][0] for stride in (8, 16, 32)])
        for kind in ("cls", "obj", "bbox", "kps")
    )
    ours = pinned_network(DETECTOR, RuntimeOptions(), context)(batch)
    assert ours[0].max() > 0.8
    np.testing.assert_allclose(ours.T, np.hstack([np.sqrt(cls * obj), bbox, kps]), atol=2e-3)


def test_yunet_s_cells_are_read_as_opencv_reads_them(context, colour_photo):
    bgr = cv2.resize(colour_photo, (320, 320))
    [row] = Stock(context.models_dir).detect(bgr)
    [hit] = hits_in(pinned_network(DETECTOR, RuntimeOptions(), context), bgr, 0.5)
    assert hit.score == pytest.approx(row[-1], abs=1e-3)
    # OpenCV takes the best cell, and we a mean of the good ones. Half a cell would be 8 px.
    assert np.abs(hit.face(bgr, 1).landmarks.ravel() - row[4:14]).mean() < 3


@pytest.mark.parametrize(("precision", "least_cosine"), [("float", 0.9999), ("int8", 0.98)])
def test_sface_gives_the_makers_embedding_of_rgb(context, find, colour_photo, precision, least_cosine):
    crop_bgr = find(colour_photo).aligned()
    ours = unit(SfaceOptions(precision=precision).build(context).embed(crop_bgr))
    right, swapped = (
        unit(*run_as_published(loadable_sface(context.models_dir), planes(crop)).values())[0]
        for crop in (crop_bgr[..., ::-1], crop_bgr)
    )
    assert ours @ right > least_cosine > ours @ swapped


def test_no_weight_can_overflow_a_processor_without_vnni(context):
    graph = onnx.load(converted(ModelSpec(SFACE, convert_sface, (RANGES,)), context)).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [constants[node.input[3]] for node in graph.node if node.op_type == "QLinearConv"]
    largest = max(int(np.abs(weight).max()) for weight in weights if weight.shape[1] > 1)
    assert 2 * 255 * largest < 2**15


@pytest.mark.parametrize("file", [NEAR, WIDE], ids=lambda file: file.name)
def test_minifasnet_gives_the_reference_outputs(context, colour_photo, file):
    batch = planes(cv2.resize(colour_photo, (80, 80)))
    [theirs] = run_as_published(
        (context.models_dir / "reference" / file.name).with_suffix(".onnx"), batch
    ).values()
    ours = pinned_network(ModelSpec(file, convert_minifasnet), RuntimeOptions(), context)(batch)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_reading_a_pth_file_runs_no_pickled_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    program = pickle.dumps(MakesFolder(), protocol=2)
    (tmp_path / "weights.pth").write_bytes(program * 4 + pickle.dumps([], protocol=2))
    assert read_tensors(tmp_path / "weights.pth") == {}
    assert not (tmp_path / "ran").exists()
    pickle.loads(program)
    assert (tmp_path / "ran").exists()


def test_a_damaged_conversion_is_made_again(context, tmp_path):
    context = replace(context, state_dir=tmp_path)
    path = converted(DETECTOR, context)
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert converted(DETECTOR, context).read_bytes() == whole


def test_a_cache_that_cannot_be_written_only_warns(context, tmp_path, faces, caplog):
    (tmp_path / "file").touch()
    detector = YunetOptions().build(replace(context, state_dir=tmp_path / "file"))
    assert len(detector.survey(faces.frame("s5", 1))) == 1
    assert "converted at every start" in caplog.text


def test_a_cached_conversion_needs_no_onnx_package(context):
    converted(DETECTOR, context)
    program = (
        "import sys; from pathlib import Path; from edged.api import Context\n"
        "from edged_plugins.detectors.yunet import YunetOptions\n"
        "YunetOptions().build(Context(*map(Path, sys.argv[1:])))\n"
        "assert 'onnxruntime' in sys.modules and 'onnx' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, context.state_dir, context.models_dir], check=True)


@pytest.mark.parametrize("providers", [["cuda"], ["TensorrtExecutionProvider", "cpu"], ["cpu", "cdua"]])
def test_a_missing_provider_is_an_error_and_no_fallback(context, providers):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs a build of onnxruntime without CUDA")
    with pytest.raises(UserError, match=r"provider '\w+' is not installed \(onnxruntime offers .*cpu"):
        YunetOptions(providers=providers).build(context)


def test_a_missing_or_damaged_model_names_the_fix(context, tmp_path):
    context = replace(context, models_dir=tmp_path)
    with pytest.raises(UserError, match=r"missing\. Run `edged models fetch`"):
        YunetOptions().build(context)
    (tmp_path / YUNET.name).write_bytes(b"<html>")
    with pytest.raises(UserError, match=r"damaged\. Run `edged models fetch`"):
        YunetOptions().build(context)
