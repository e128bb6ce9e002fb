"""A site's calibration through an upgrade."""

import numpy as np
import pytest

from edged.calibration.curve import LEVELS
from edged.calibration.store import FIRST_RELEASE, Calibration, Fit, chain_key
from edged.recognition.fusion import Fusion
from edged_plugins.matchers import CALIBRATION
from edged_plugins.matchers.ps import PsOptions

OLD, NEW, OTHER = (
    f"haar-{'a' * 12}/{use}-{digit * 12}" for use, digit in (("ps", "1"), ("ps", "2"), ("lbp", "3"))
)


def fit(knots, **more):
    return Fit(label="fit", knots=tuple(knots), strength=3, **more)


def score(calibration, stages, raw):
    fusion, scores = Fusion(stages, calibration), np.full((len(stages), 1), raw)
    return fusion.fuse(scores, fusion.calibrated(scores))[0]


@pytest.mark.parametrize("scale", [0.5, 1, 10])
def test_the_site_s_margin_and_its_raw_limits_both_outlast_a_new_version(scale):
    site = {OLD: fit(LEVELS + 1.5, baseline=tuple(LEVELS))}
    upgraded = Calibration(fits={NEW: fit(LEVELS * scale), OTHER: fit(LEVELS)}).with_site(site)
    assert score(upgraded, [NEW], 5.5 * max(scale, 1)) == pytest.approx(4)
    assert score(upgraded, [OTHER], 4) == pytest.approx(4)
    assert (upgraded.outdated([NEW]), upgraded.outdated([OTHER])) == ({OLD}, set())


def test_a_chain_stays_strict_when_one_of_its_stages_changes():
    def joint(stage, knots):
        return {chain_key([stage, OTHER]): fit(knots, weights={stage: 0.5, OTHER: 0.5})}

    stages = {name: fit(LEVELS) for name in (OLD, NEW, OTHER)}
    before = Calibration(fits=stages | joint(OLD, LEVELS)).with_site(joint(OLD, LEVELS + 1))
    shipped = Calibration(fits=stages | joint(NEW, LEVELS))
    after = shipped.with_site(joint(OLD, LEVELS + 1))
    assert score(after, [NEW, OTHER], 9) == score(before, [OLD, OTHER], 9) < score(shipped, [NEW, OTHER], 9)
    assert after.outdated([NEW, OTHER])
    assert not before.outdated([OLD, OTHER])


def test_a_stage_that_only_the_site_had_calibrated_names_nobody_in_its_new_version():
    fusion = Fusion([NEW], Calibration().with_site({OLD: fit(LEVELS)}))
    assert not fusion.can_name
    assert fusion.outdated == {OLD}


def test_a_file_of_the_first_release_keeps_its_margin(tmp_path):
    [(old, released)], [(new, _)] = (
        [item for item in Calibration.read(path).fits.items() if item[1].label == "yunet: sface"]
        for path in (FIRST_RELEASE, CALIBRATION)
    )
    knots = [knot + 0.1 for knot in released.knots]
    (tmp_path / "calibration.json").write_text(
        f'{{"format": 1, "fits": {{"{old}": {{"label": "yunet: sface", "knots": {knots}, "strength": 6}}}}}}'
    )
    upgraded = Calibration.for_site(tmp_path, [PsOptions()])
    assert upgraded.outdated([new]) == {old}
    assert score(upgraded, [new], knots[9]) <= LEVELS[9] + 1e-9
    doubled = Calibration(fits={new: fit(2 * np.array(released.knots))})
    moved = doubled.with_site(Calibration.read(tmp_path / "calibration.json").fits)
    assert score(moved, [new], 2 * knots[9]) == pytest.approx(LEVELS[9])
