import os
from pathlib import Path

import pytest
from hypothesis import settings

from edged import samples
from edged.gallery import Gallery
from support.nodes import NodeFolder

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
def models():
    return _folder("EDGED_MODELS")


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
