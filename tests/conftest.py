import os
from pathlib import Path

import pytest
from hypothesis import settings

from edged import samples
from edged.gallery import Gallery
from support.nodes import NodeFolder

# Where the models can be found, a config that names no stage is `neural`. So only the tests that ask for
# `models` see them. The second variable hands the folder on to pytest's workers.
MODELS = os.environ.pop("EDGED_MODELS", "") or os.environ.get("EDGED_TEST_MODELS", "")
os.environ["EDGED_TEST_MODELS"] = MODELS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def faces():
    """The bundled ORL people: `.people`, `.photo(person, n)`, `.frame(person, n)`, `.blank()`."""
    return samples


def _folder(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs ${variable}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def data_sets():
    return _folder("EDGED_DATA")


@pytest.fixture(scope="session")
def models_dir():
    if not MODELS:
        pytest.skip("needs $EDGED_MODELS")
    return Path(MODELS).resolve()


@pytest.fixture(scope="module")
def models(models_dir):
    """Sets $EDGED_MODELS for the rest of the module, whose tests must therefore name their stages."""
    os.environ["EDGED_MODELS"] = str(models_dir)
    yield models_dir
    del os.environ["EDGED_MODELS"]


@pytest.fixture
def edged(tmp_path, faces):
    return NodeFolder(tmp_path / "site", faces)


@pytest.fixture
def elsewhere(tmp_path, faces):
    return NodeFolder(tmp_path / "elsewhere", faces)


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "data")
    yield gallery
    gallery.close()
