import cv2
import numpy as np
import pytest

from edged.api import assess, load_photo, warp
from edged.evaluation.conditions import degrade
from edged_plugins.matchers.embedding import SfaceOptions


@pytest.fixture(scope="module")
def portraits(data_sets, find):
    return [
        find(load_photo(path)) for path in sorted((data_sets / "london").glob("*/neutral_front.jpg"))[:8:2]
    ]


def posed(face, side_px, degrees=0, size=(640, 480)):
    matrix = cv2.getRotationMatrix2D(face.box.centre, degrees, side_px / face.box.side)
    matrix[:, 2] += np.array(size) / 2 - face.box.centre
    return warp(face.bgr, matrix, size, cv2.BORDER_REPLICATE)


CONDITIONS = {
    "30 px": lambda face: posed(face, 30),
    "fills the frame": lambda face: posed(face, 450),
    "leans left": lambda face: posed(face, 70, 40),
    "leans right": lambda face: posed(face, 200, -40),
    "night": lambda face: degrade(face.bgr, face.box, "night", seed=0),
}


@pytest.mark.parametrize("source", ["camera", "photo"])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_face_is_found_and_aligned_well_enough_to_match(context, detector, portraits, condition, source):
    matcher = SfaceOptions().build(context)
    index = matcher.index([matcher.enrol(face) for face in portraits])
    for number, portrait in enumerate(portraits):
        bgr = CONDITIONS[condition](portrait)
        found = detector.detect(bgr, 30) if source == "camera" else detector.survey(bgr)
        [face] = [face for face in map(detector.refine, found) if not assess(face).refusal]
        scores = matcher.score(matcher.describe(face), index)
        assert scores[number] > 0.45
        assert np.delete(scores, number).max() < 0.35


def test_small_faces_beside_a_large_one_are_found(detector, portraits):
    small = [
        posed(face, side_px, size=(160, 160))
        for face, side_px in zip(portraits[1:], (30, 45, 70), strict=True)
    ]
    bgr = np.hstack([posed(portraits[0], 250, size=(480, 480)), np.vstack(small)])
    for found in (detector.survey(bgr), detector.detect(bgr, 30)):
        assert sorted(face.box.side for face in found) == pytest.approx([30, 45, 70, 250], rel=0.2)


def test_the_box_of_a_still_face_does_not_run_away(detector, find, faces):
    for person in faces.people:
        bgr = faces.frame(person, 2, scale=2.2)
        face = first = find(bgr)
        for _ in range(30):
            face = detector.follow(bgr, face)
            assert face and face.box.overlap(first.box) > 0.6, person
