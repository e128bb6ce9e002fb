import pytest

from edged.api import Context
from edged_plugins.detectors.yunet import YunetOptions


@pytest.fixture(scope="session")
def context(models_dir, tmp_path_factory):
    return Context(tmp_path_factory.mktemp("neural"), models_dir)


@pytest.fixture(scope="session")
def detector(context):
    return YunetOptions().build(context)


@pytest.fixture(scope="session")
def find(detector):
    """The one face in a photo, ready to be matched."""

    def only_face(bgr):
        [face] = detector.survey(bgr)
        return detector.refine(face)

    return only_face
