"""Every built-in stage and preset keeps the contract that plugins are held to."""

import os

import pytest

from edged import testing
from edged.registry import installed

SLOW = {"sift:paper", "asift:paper", "bayes:paper"}
NEEDS_A_FILE = {"onnx"}


def built_in(kind):
    return [
        pytest.param(
            (stage, {"preset": preset} if preset else {}),
            id=(name := f"{stage.use}:{preset}" if preset else stage.use),
            marks=[pytest.mark.long] if name in SLOW else [],
        )
        for stage in installed().of_kind(kind)
        if stage.__module__.startswith("edged_plugins.") and stage.use not in NEEDS_A_FILE
        for preset in (None, *getattr(stage, "presets", ()))
    ]


@pytest.fixture(scope="module", autouse=True)
def models_where_present(request):
    """A class's `context` is made once, which may be before any of its stages asks for the models."""
    if os.environ["EDGED_TEST_MODELS"]:
        request.getfixturevalue("models")


def options_of(request):
    stage, table = request.param
    if stage.models:
        request.getfixturevalue("models")
    return stage(**table)


class TestMatchers(testing.MatcherContract):
    @pytest.fixture(scope="class", params=built_in("matcher"))
    @classmethod
    def options(cls, request):
        return options_of(request)


class TestOwnModel(testing.MatcherContract):
    @pytest.fixture(scope="class")
    @classmethod
    def options(cls, models):
        file = models / "reference" / "MobileFaceNet.onnx"
        return installed().find("matcher", "onnx")(file=file)


class TestDetectors(testing.DetectorContract):
    @pytest.fixture(scope="class", params=built_in("detector"))
    @classmethod
    def options(cls, request):
        return options_of(request)


class TestLiveness(testing.LivenessContract):
    @pytest.fixture(scope="class", params=built_in("liveness"))
    @classmethod
    def options(cls, request):
        return options_of(request)
