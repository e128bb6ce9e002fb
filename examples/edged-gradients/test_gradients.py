import pytest
from edged_gradients import GradientOptions

from edged.testing import MatcherContract


@pytest.fixture(scope="module")
def options():
    return GradientOptions()


class TestGradients(MatcherContract):
    pass
