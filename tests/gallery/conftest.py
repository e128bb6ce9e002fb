import pytest

from edged.gallery import Gallery
from tests.gallery.site import Site


@pytest.fixture
def edged(tmp_path, faces):
    return Site(tmp_path / "site", faces)


@pytest.fixture
def elsewhere(tmp_path, faces):
    return Site(tmp_path / "elsewhere", faces)


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "data")
    yield gallery
    gallery.close()
