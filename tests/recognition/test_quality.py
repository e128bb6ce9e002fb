from dataclasses import replace

import cv2
import numpy as np
import pytest

from edged.api import assess
from edged.config import parse_config
from edged.recognition import Recogniser


@pytest.fixture(scope="module")
def found(faces, tmp_path_factory):
    config = parse_config({}, tmp_path_factory.mktemp("quality"))
    recogniser = Recogniser(config, config.context())
    return [recogniser.find_faces(faces.frame(person, 1))[0] for person in faces.people]


def blurred(bgr, sigma):
    return cv2.GaussianBlur(bgr, (0, 0), sigma)


def noisy(bgr, deviation):
    return np.clip(bgr + np.random.default_rng(0).normal(0, deviation, bgr.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "refusal"),
    [
        (lambda bgr: bgr, None),
        (lambda bgr: noisy(bgr, 10), None),
        (lambda bgr: cv2.convertScaleAbs(bgr, alpha=0.3), None),
        (lambda bgr: cv2.convertScaleAbs(bgr, alpha=0.1, beta=14), None),
        (lambda bgr: blurred(bgr, 10), "blurred"),
        (lambda bgr: noisy(blurred(bgr, 9), 3), "blurred"),
        (lambda bgr: cv2.convertScaleAbs(bgr, alpha=0.04), "too dark"),
        (lambda bgr: cv2.convertScaleAbs(bgr, alpha=5), "too bright"),
        (lambda bgr: cv2.convertScaleAbs(bgr, alpha=0.025, beta=120), "too flat"),
    ],
)
def test_only_what_cannot_be_matched_safely_is_refused(found, spoil, refusal):
    assert {assess(replace(face, bgr=spoil(face.bgr))).refusal for face in found} == {refusal}


@pytest.mark.parametrize("path", [np.ones((1, 28)), np.ones((28, 1)), np.eye(20), np.eye(20)[::-1]])
def test_most_faces_that_are_smeared_in_any_direction_make_poor_photos(found, path):
    smeared = [replace(face, bgr=cv2.filter2D(face.bgr, -1, path / path.sum())) for face in found]
    assert sum(assess(face).defect == "blurred" for face in smeared) >= 0.65 * len(found)


def test_a_softer_look_counts_for_less(found):
    assert all(assess(replace(face, bgr=blurred(face.bgr, 3))).weight < assess(face).weight for face in found)


def test_a_dim_face_can_be_matched_but_counts_for_less_and_makes_a_poor_photo(found):
    for face in found:
        dim = assess(replace(face, bgr=cv2.convertScaleAbs(face.bgr, alpha=17 / assess(face).brightness)))
        assert (dim.refusal, dim.defect) == (None, "too dark")
        assert dim.weight < assess(face).weight
