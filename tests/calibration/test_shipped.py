from types import SimpleNamespace

import pytest

from benchmarks.calibrate import current_fingerprints
from edged.api import UserError
from edged.calibration.store import Calibration, chain_key
from edged.config import parse_config
from edged.recognition import Recogniser
from edged.recognition.recogniser import stage_fingerprint
from edged_plugins.matchers import CALIBRATION


def test_every_built_in_matcher_and_preset_ships_calibrated_for_both_detectors():
    fits, current = Calibration.read(CALIBRATION).fits, current_fingerprints()
    assert len(current) >= 2 * 15
    assert [label for fingerprint, label in current.items() if fingerprint not in fits] == []


@pytest.mark.parametrize("detector", ["haar", "yunet"])
def test_the_classic_chain_ships_with_fitted_weights(detector, tmp_path):
    config = parse_config({"detector": {"use": detector}}, tmp_path)
    key = chain_key(stage_fingerprint(config.detector, matcher) for matcher in config.matcher.values())
    assert sum(Calibration.read(CALIBRATION).fits[key].weights.values()) == pytest.approx(1)


def test_the_first_paper_s_whole_method_can_name(tmp_path):
    matchers = {"asift": {"preset": "paper"}, "ps": {"preset": "paper"}}
    config = parse_config({"matcher": matchers, "fusion": {"use": "paper"}}, tmp_path)
    assert Recogniser(config, config.context()).warnings == []


def test_a_plugin_may_name_its_calibration_as_text_and_is_told_if_the_file_is_not_there(tmp_path):
    def shipped(path):
        return Calibration.shipped([SimpleNamespace(use="mine", calibration=path)])

    assert shipped(str(CALIBRATION)) == Calibration.read(CALIBRATION)
    for wrong in ("calibration.json", tmp_path / "calibration.json"):
        with pytest.raises(UserError, match="mine ships no calibration"):
            shipped(wrong)
