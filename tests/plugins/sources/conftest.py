from contextlib import closing
from itertools import islice

import pytest

from support.scenes import configured


@pytest.fixture
def read(tmp_path):
    """The first frames of the camera that has this url and these options."""

    def read(url, most=2, **options):
        config = configured(tmp_path, camera={"front": {"url": str(url), **options}})
        with closing(config.camera["front"].build(config.context()).frames()) as frames:
            return list(islice(frames, most))

    return read
