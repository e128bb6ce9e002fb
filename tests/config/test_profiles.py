import logging

import pytest

from edged.config import parse_config
from edged.config.profiles import described
from edged.doctor.recognition import check_profile
from edged.models import needed_by
from edged.runtime import Node
from support.scenes import PROFILES

CLASSIC, NEURAL = "classic (haar with asift, ps, bayes)", "neural (yunet with sface)"


@pytest.fixture
def files(tmp_path):
    """Empty, as if damaged: that must be reported, and not change the profile."""
    (folder := tmp_path / "data" / "models").mkdir(parents=True)
    paths = [folder / file.name for file in needed_by(parse_config(PROFILES["neural"], tmp_path))]
    for path in paths:
        path.touch()
    return paths


@pytest.mark.parametrize(
    ("tables", "chain"),
    [
        ({}, NEURAL),
        ({"matcher": {}}, NEURAL),
        ({"decision": {"must_agree": ["sface"]}}, NEURAL),
        ({"models_dir": "elsewhere"}, CLASSIC),
        ({"decision": {"must_agree": ["ps"]}}, CLASSIC),
        ({"fusion": {"use": "paper"}}, CLASSIC),
        ({"detector": {"profiles": False}}, CLASSIC),
        ({"detector": {"use": "yunet"}}, "custom (yunet with asift, ps, bayes)"),
        ({"matcher": {"sface": {}}}, "custom (haar with sface)"),
    ],
)
def test_only_a_config_that_names_no_stage_follows_the_models(tmp_path, files, tables, chain):
    assert described(parse_config(tables, tmp_path)) == chain


def test_with_a_model_missing_it_is_classic_and_start_up_and_doctor_say_so(tmp_path, files, caplog):
    assert check_profile(parse_config({}, tmp_path)).level == "ok"
    files[-1].unlink()
    config = parse_config({}, tmp_path)
    with caplog.at_level(logging.INFO), Node(config):
        assert f"Profile: {CLASSIC}" in caplog.text
    assert "will not know people on another day" in check_profile(config).text
