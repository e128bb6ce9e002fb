import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import lognorm

from edged.api import UserError
from edged.testing import sample_face
from edged_plugins.classic.likelihood import Parameters, Photos, log_density, log_likelihood_ratios
from edged_plugins.classic.patches import PATCHES
from edged_plugins.matchers.ps import PsOptions

means, deviations = st.floats(-2, 5), st.floats(0.05, 2)


@given(means, deviations)
def test_equation_6_is_scipys_log_normal(mean, deviation):
    ssd = np.geomspace(0.01, 500, 20)
    expected = lognorm.logpdf(ssd, deviation, scale=np.exp(mean))
    np.testing.assert_allclose(log_density(ssd, mean, deviation), expected, rtol=1e-9, atol=1e-9)


def test_equation_7_is_the_sum_of_scipys_log_ratios():
    random = np.random.default_rng(0)
    same, spreads = random.uniform(0, 3, 50), random.uniform(0.5, 0.6, (2, 50))
    other, ssd = same + 1, np.exp(same + random.uniform(-0.5, 1.5, 50))
    expected = lognorm.logpdf(ssd, spreads[0], scale=np.exp(same))
    expected -= lognorm.logpdf(ssd, spreads[1], scale=np.exp(other))
    found = log_likelihood_ratios(ssd, np.array([same, spreads[0], other, spreads[1]]))
    np.testing.assert_allclose(found, expected)


@given(means, deviations, st.floats(-3, 3), deviations)
def test_a_closer_patch_never_scores_less(same, same_spread, gap, other_spread):
    ssd = np.append(0, np.geomspace(1e-5, 1e8, 200))[:, None]
    ratios = log_likelihood_ratios(ssd, np.array([[same], [same_spread], [same + gap], [other_spread]]))
    assert np.isfinite(ratios).all()
    assert (np.diff(ratios[:, 0]) <= 1e-7).all()


def test_the_ssd_is_the_sum_of_squared_differences():
    probe, *enrolled = np.random.default_rng(0).normal(size=(4, 5, 9)).astype(np.float16)

    def template(vectors):
        return {
            "vectors": vectors,
            "squares": PATCHES["pixels"].squares(vectors.astype(float)),
            "pose_deg": 0,
        }

    photos = Photos.of([template(vectors) for vectors in enrolled])
    expected = ((np.array(enrolled, float) - probe) ** 2).sum(axis=2)
    np.testing.assert_allclose(photos.ssd(template(probe)), expected, rtol=1e-4)


def test_parameters_are_blended_between_poses_and_held_beyond_them():
    parameters = Parameters(np.array([-40.0, 0, 40]), np.array([4.0, 0, 8]), np.empty(0))
    np.testing.assert_allclose(parameters.blend(parameters.warps, np.array([-90, -20, 10, 90])), [4, 2, 2, 8])


def test_a_told_pose_replaces_the_estimate_for_probes_only():
    matcher, face = PsOptions(preset="paper", pose_deg=45).build(None), sample_face("s5", 1)
    assert (matcher.describe(face)["pose_deg"], matcher.enrol(face)["pose_deg"]) == (45, 0)


@pytest.mark.parametrize("content", [b"", b"text", b"PK\x03\x04cut short"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "ps.npz").write_bytes(content)
    with pytest.raises(UserError, match="not a file from `edged train ps`"):
        Parameters.read(tmp_path / "ps.npz", PATCHES["ridges"])


def test_parameters_of_the_other_preset_are_refused():
    with pytest.raises(UserError, match="another kind of `patches`"):
        PsOptions(parameters=PsOptions(preset="paper").file).build(None)
