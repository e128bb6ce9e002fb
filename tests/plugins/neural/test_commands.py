"""The neural stages as an owner meets them."""

import numpy as np
import pytest

from edged_plugins.matchers.embedding import OnnxOptions
from edged_plugins.neural.graph import Graph
from support.nodes import QUICK_CHAIN, NodeFolder

YUNET = '[detector]\nuse = "yunet"\n'
NEURAL = YUNET + "[matcher.sface]\n"


@pytest.fixture
def site(tmp_path, faces, models):
    return NodeFolder(tmp_path, faces)


@pytest.mark.parametrize("configs", [(QUICK_CHAIN, NEURAL), (NEURAL, QUICK_CHAIN)], ids=["classic", "neural"])
def test_a_gallery_serves_the_other_profile_and_its_own_again(site, configs):
    site.config.write_text(configs[0])
    photos = [site.photo("s12", number) for number in (1, 2, 3)]
    assert site("enroll", "Ada", *photos).status == 0
    for photo in photos:
        photo.unlink()
    for config in reversed(configs):
        site.config.write_text(config)
        assert site.identified(site.photo("s12", 4), site.photo("s22", 4)) == ["Ada", None]


def test_mobilefacenet_names_people_once_it_is_calibrated(site, faces, models):
    site.config.write_text(f"{YUNET}[matcher.onnx]\nfile = '{models / 'reference/MobileFaceNet.onnx'}'\n")
    for person in faces.people[3:]:
        for number in (1, 2, 3, 4):
            site.photo(person, number, f"people/{person}/{number}.png")
    ada, *strangers = faces.people[:3]
    assert site("enroll", "Ada", *(site.photo(ada, number) for number in (1, 2, 3))).status == 0
    probes = [site.photo(person, 4) for person in (ada, *strangers)]
    assert site.identified(*probes) == [None, None, None]
    assert site("calibrate", site.folder / "people").status == 0
    assert site.identified(*probes) == ["Ada", None, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("file = 'absent.onnx'", "absent.onnx"),
        ("file = 'edged.toml'", "does not run as an ONNX model"),
        ("file = 'flat.onnx'\ninput_size = 96", "input_size = 96"),
        ("file = 'flat.onnx'\nlayout = 'nhwc'", 'layout = "nhwc"'),
    ],
)
def test_a_model_that_does_not_fit_its_options_is_refused(site, options, message):
    write_flattening_model(site.folder / "flat.onnx", (1, 3, 112, 112))
    site.config.write_text(f"[matcher.onnx]\n{options}\n")
    ran = site("identify", site.photo("s5", 1))
    assert ran.status == 2
    assert message in ran.err


def write_flattening_model(path, shape):
    graph = Graph()
    path.write_bytes(graph.serialised(shape, graph.add("Flatten", "input")))
    return path


@pytest.mark.parametrize(("colour", "expected"), [("rgb", [29, 9, 1.75]), ("bgr", [9, 9, 6.75])])
@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_a_model_gets_its_pixels_as_configured(context, tmp_path, layout, colour, expected):
    shape = (1, 3, 16, 16) if layout == "nchw" else (1, 16, 16, 3)
    file = write_flattening_model(tmp_path / "flat.onnx", shape)
    options = OnnxOptions(
        file=file, input_size=16, layout=layout, colour=colour, mean=(1, 2, 3), std=(1, 2, 4)
    )
    seen = options.build(context).embed(np.full((16, 16, 3), (10, 20, 30), np.uint8)).reshape(shape)
    assert (seen[0, :, 0, 0] if layout == "nchw" else seen[0, 0, 0]).tolist() == expected
