from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.accuracy.defect_kinds import draw
from edged.api import UNCLEAR, assess, load_photo
from edged.config import parse_config
from edged.recognition import Recogniser
from edged_plugins.matchers._sface import Conditions
from edged_plugins.matchers.embedding import SfaceOptions
from edged_plugins.neural.texture import MIRRORED, texture_of
from support.scenes import PROFILES


@pytest.fixture(scope="module")
def sface(context):
    return SfaceOptions().build(context)


@pytest.fixture(scope="module")
def london(data_sets, find):
    """The first people of the training half."""
    return lambda view, count=1: [
        find(load_photo(path))
        for path in sorted((data_sets / "london").glob(f"*/{view}.jpg"))[: 2 * count : 2]
    ]


def scores(matcher, probes, enrolled):
    index = matcher.index([matcher.enrol(face) for face in enrolled])
    return np.array([matcher.score(matcher.describe(face), index) for face in probes])


def test_each_fault_is_seen_in_the_picture_that_has_it(sface, london):
    def faults(face):
        return Conditions(*sface.describe(face)["faults"])

    [clear], [profile] = london("neutral_front"), london("neutral_left_profile")
    assert not any(faults(clear))
    assert faults(profile).frontal > 0.05
    assert faults(replace(clear, bgr=cv2.GaussianBlur(clear.bgr, (0, 0), 7))).sharpness > 0.02
    assert faults(replace(clear, bgr=clear.bgr // 3)).brightness > 0.04


def test_only_a_fault_of_both_pictures_costs_anything(sface, london):
    clear = sface.describe(london("neutral_front")[0])
    poor = {**clear, "faults": np.array([0.1, 0, 0, 0], np.float32)}
    otherwise_poor = {**clear, "faults": np.array([0, 0.1, 0, 0], np.float32)}
    smiling = sface.describe(london("smiling_left_3quarter")[0]) | {"faults": np.zeros(4, np.float32)}
    [usual] = sface.score(smiling, sface.index([clear]))
    found = sface.score(smiling | {"faults": poor["faults"]}, sface.index([clear, otherwise_poor, poor]))
    assert found == pytest.approx([usual, usual, usual - 0.1], abs=1e-5)


def test_strangers_in_profile_score_no_higher_than_from_the_front(sface, london):
    def high(view):
        people = london(view, 20)
        return np.quantile(scores(sface, people, people)[~np.eye(20, dtype=bool)], 0.97)

    assert high("neutral_left_profile") < high("neutral_front") + 0.05


@pytest.fixture(scope="module")
def both_views(london):
    return london("smiling_front", 8), london("neutral_front", 8)


@pytest.mark.parametrize("kind", ["smear across, 18 px", "smear downwards, 14 px"])
def test_a_shared_smear_lifts_no_stranger_even_if_the_gate_is_not_asked(sface, both_views, find, kind):
    found = scores(sface, *([find(draw(face, kind, 0)) for face in view] for view in both_views))
    assert found[~np.eye(8, dtype=bool)].max() < 0.35


def test_a_headscarf_on_both_sides_keeps_the_name(sface, both_views, find):
    found = scores(sface, *([find(draw(face, "headscarf", 0)) for face in view] for view in both_views))
    assert found.diagonal().min() > 0.65
    assert found[~np.eye(8, dtype=bool)].max() < 0.4


def test_an_unsure_hit_on_something_that_is_no_face_becomes_unclear(context, both_views, data_sets):
    config = parse_config(PROFILES["neural"], context.state_dir)
    recogniser, wall = Recogniser(config, context), load_photo(data_sets / "oxford/wall/img1.jpg")
    for face in both_views[0]:
        unsure = replace(face, confidence=0.7)
        assert recogniser.vetted(unsure) is unsure
        assert assess(recogniser.vetted(replace(unsure, bgr=wall))).refusal == UNCLEAR
        assert assess(recogniser.vetted(replace(face, bgr=wall, confidence=0.9))).refusal != UNCLEAR


def test_a_texture_is_mirrored_by_reordering_it():
    picture = np.random.default_rng(0).integers(0, 256, (112, 112, 3), np.uint8)
    assert texture_of(picture)[MIRRORED] == pytest.approx(texture_of(picture[:, ::-1]), abs=1e-3)


def test_the_background_does_not_enter_the_penalties(sface, london):
    [face] = london("neutral_front")
    bgr = np.zeros_like(face.bgr)
    face.box.cut(bgr)[:] = face.box.cut(face.bgr)
    assert sface.describe(replace(face, bgr=bgr))["shading"] @ sface.describe(face)["shading"] > 0.99


def test_pooled_looks_score_higher_than_the_average_look(sface, find, faces):
    gains = []
    for person in faces.people[:4]:
        index = sface.index([sface.enrol(find(faces.frame(person, 1)))])
        looks = [sface.describe(find(faces.frame(person, number))) for number in (4, 6, 8, 10)]
        [pooled] = sface.score(sface.pool(looks, np.full(4, 0.25, np.float32)), index)
        gains.append(pooled - np.mean([sface.score(look, index) for look in looks]))
    assert min(gains) > -0.01  # A pool is scaled down and penalised too, so some only break even.
    assert np.mean(gains) > 0.02


def test_the_precisions_share_one_calibration_and_agree(context, sface, find, faces):
    exact = SfaceOptions(precision="float")
    assert exact.fingerprint() == SfaceOptions().fingerprint()
    enrolled, probes = ([find(faces.frame(person, n)) for person in faces.people] for n in (1, 2))
    difference = scores(sface, probes, enrolled) - scores(exact.build(context), probes, enrolled)
    assert abs(difference.mean()) < 0.005
    assert difference.std() < 0.015
