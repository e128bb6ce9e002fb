import csv

import cv2
import numpy as np
import pytest

from edged.api import Box, assess, load_photo, warp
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


def test_a_backlit_face_passes_the_gate_and_is_matched_whatever_its_skin(context, find, data_sets):
    matcher, photos = SfaceOptions().build(context), data_sets / "london"
    with (data_sets / "london-people.csv").open() as table:
        people = {row["face_eth"]: row["face_id"] for row in csv.DictReader(table)}
    head = cv2.ellipse(np.zeros((320, 320, 1), np.uint8), (160, 160), (78, 115), 0, 0, 360, 1, -1)
    for group in ("black", "white"):
        enrolled, seen = (
            find(load_photo(photos / people[group] / f"{mood}_front.jpg")) for mood in ("neutral", "smiling")
        )
        dark = cv2.convertScaleAbs(posed(seen, 130, size=(320, 320)), alpha=0.14, beta=14)
        face = find(np.where(head, dark, np.uint8(255)))
        assert assess(face).refusal is None
        assert matcher.score(matcher.describe(face), matcher.index([matcher.enrol(enrolled)])) > 0.45


def test_small_faces_beside_a_large_one_are_found(detector, portraits):
    small = [
        posed(face, side_px, size=(160, 160))
        for face, side_px in zip(portraits[1:], (30, 45, 70), strict=True)
    ]
    bgr = np.hstack([posed(portraits[0], 250, size=(480, 480)), np.vstack(small)])
    for found in (detector.survey(bgr), detector.detect(bgr, 30)):
        assert sorted(face.box.side for face in found) == pytest.approx([30, 45, 70, 250], rel=0.2)


@pytest.mark.parametrize("side_px", [40, 57, 80])
def test_faces_lit_by_an_infrared_lamp_are_found_in_a_dark_frame(detector, portraits, side_px):
    for face in portraits:
        red = posed(face, side_px, size=(128, 128))[..., 2:] / np.quantile(
            face.box.cut(face.bgr)[..., 2], 0.85
        )
        bgr = np.full((384, 480, 3), 25, np.uint8)
        bgr[100:228, 200:328] = np.clip(240 * red**0.7, 0, 255)
        cv2.putText(bgr, "23:59:07", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 255, 255), 2)
        [found] = detector.detect(bgr, 30)
        assert found.box.centre == pytest.approx((264, 164), abs=side_px / 4)
        assert assess(detector.refine(found)).refusal is None


@pytest.mark.parametrize("photo", ["p0023/4.jpg", "p0032/1.jpg"])
def test_a_hit_on_the_brow_or_the_cheek_is_not_a_second_face(detector, data_sets, photo):
    bgr = load_photo(data_sets / "lfw-a" / photo)
    for found in (detector.survey(bgr), detector.detect(bgr, 30)):
        assert sum(detector.refine(face).box.overlap(Box(75, 65, 90, 120)) > 0.3 for face in found) == 1


def test_two_faces_cheek_to_cheek_stay_two(detector, portraits):
    left, right = (posed(face, 100, size=(240, 240)) for face in portraits[:2])
    assert len(detector.survey(np.hstack([left[:, :165], right[:, 75:]]))) == 2


def test_the_box_of_a_still_face_does_not_run_away(detector, find, faces):
    for person in faces.people:
        bgr = faces.frame(person, 2, scale=2.2)
        face = first = find(bgr)
        for _ in range(30):
            face = detector.follow(bgr, face)
            assert face and face.box.overlap(first.box) > 0.6, person
