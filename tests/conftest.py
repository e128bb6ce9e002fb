import os
from pathlib import Path

import pytest
from hypothesis import settings

from edged import samples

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
