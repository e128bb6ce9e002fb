from dataclasses import replace

import cv2
import numpy as np
import pytest

from edged.api import Box, Face, load_photo
from edged.testing import sample_face
from edged_plugins.classic.cascades import HaarDetector
from edged_plugins.classic.frontal import frontal_crop
from edged_plugins.matchers.keypoints import AsiftOptions, BayesOptions, SiftOptions
from edged_plugins.matchers.ps import PsOptions

TUNED = pytest.mark.parametrize("options", [AsiftOptions(), PsOptions(), BayesOptions()], ids=lambda o: o.use)


def scores(options, probes, enrolled):
    matcher = options.build(None)
    index = matcher.index([matcher.enrol(face) for face in enrolled])
    return np.array([matcher.score(matcher.describe(face), index) for face in probes])


def test_the_frontal_crop_undoes_tilt_and_size():
    face = sample_face("s5", 1)
    matrix = cv2.getRotationMatrix2D((320, 240), 35, 1.4)
    points = face.landmarks @ matrix[:, :2].T + matrix[:, 2]
    moved = Face(cv2.warpAffine(face.bgr, matrix, (640, 480)), face.box, points)
    assert cv2.absdiff(frontal_crop(moved), frontal_crop(face)).mean() < 2


@TUNED
def test_dim_light_from_one_side_keeps_the_person_first(options, faces):
    lamp = np.linspace(-0.3, 1.1, 640).clip(0.1)[:, None]
    enrolled = [sample_face(person, 1) for person in faces.people]
    probes = [sample_face(person, 3) for person in faces.people]
    lit = [replace(face, bgr=(face.bgr * lamp).clip(0, 255).astype(np.uint8)) for face in probes]
    assert (scores(options, lit, enrolled).argmax(axis=1) == np.arange(13)).sum() >= 12


@TUNED
def test_landmarks_that_coincide_give_a_finite_score(options):
    face = sample_face("s5", 1)
    point = Face(face.bgr, Box(300, 200, 30, 30), np.full((5, 2), 310, np.float32))
    assert np.isfinite(scores(options, [face, point], [face, point])).all()


@TUNED
def test_blur_on_both_sides_does_not_raise_strangers_scores(options, faces):
    sharp = [sample_face(person, 1) for person in faces.people]
    blurred = [replace(face, bgr=cv2.GaussianBlur(face.bgr, (0, 0), 3.5)) for face in sharp]
    before, after = (scores(options, own, own)[~np.eye(13, dtype=bool)] for own in (sharp, blurred))
    assert np.quantile(after, 0.95) < np.quantile(before, 0.95) + before.std() / 2


def test_simulated_views_make_up_for_misplaced_landmarks():
    face = sample_face("s5", 1)
    misplaced = replace(face, landmarks=face.landmarks + np.array([3.5, -3.5]))
    sift, asift = (scores(options, [misplaced], [face])[0, 0] for options in (SiftOptions(), AsiftOptions()))
    assert asift > sift + 0.15


@pytest.fixture(scope="module")
def turned(data_sets):
    haar, unseen = HaarDetector(profiles=True), sorted((data_sets / "london").iterdir())[1::2][:12]
    return [
        [haar.refine(haar.survey(load_photo(folder / f"neutral_{view}.jpg"))[0]) for folder in unseen]
        for view in ("left_3quarter", "front")
    ]


@TUNED
def test_a_face_at_45_degrees_finds_its_frontal_photo(options, turned):
    assert (scores(options, *turned).argmax(axis=1) == np.arange(12)).sum() >= 9


@pytest.mark.parametrize("table", [{"views": "full"}, {"preset": "paper", "views": "turned"}])
def test_views_that_do_not_suit_the_keypoints_are_refused(table):
    with pytest.raises(ValueError, match="go with keypoints"):
        AsiftOptions(**table)
