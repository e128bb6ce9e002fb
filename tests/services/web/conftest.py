from contextlib import ExitStack

import pytest

from tests.services.web.site import running


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda **tables: stack.enter_context(running(tmp_path, **tables))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Shared by a module's tests."""
    with running(
        tmp_path_factory.mktemp("site"), web={"names": ["door.example"], "max_upload_mb": 1}
    ) as site:
        yield site
