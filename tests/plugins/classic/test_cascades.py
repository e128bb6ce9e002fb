import cv2
import numpy as np
import pytest

from edged.api import load_photo
from edged.config import parse_config
from edged.evaluation.player import Player, video
from edged_plugins.classic.cascades import HaarDetector
from edged_plugins.classic.frontal import yaw_deg


@pytest.fixture(scope="module")
def haar():
    return HaarDetector(profiles=True)


def test_every_bundled_face_that_fills_its_photo_is_found(haar, faces):
    photos = [(person, number) for person in faces.people for number in (1, 5, 9)]
    found = {photo: haar.survey(faces.photo(*photo)) for photo in photos}
    assert [photo for photo, own in found.items() if len(own) != 1 or own[0].confidence < 0.5] == []


@pytest.mark.parametrize("number", [4, 5, 8])
def test_a_lit_face_in_a_dark_scene_is_found(haar, faces, number):
    assert len(haar.survey(faces.frame("s6", number))) == 1


def test_a_photos_companions_are_found_even_behind_glasses(haar, data_sets):
    frames = [frame.bgr for frame in video(data_sets / "video" / "three-walk-up.mp4")][-12::2]
    assert sum(len(haar.survey(bgr)) == 3 for bgr in frames) >= 5


def test_a_face_in_dim_light_is_found(haar, faces):
    assert len(haar.detect(faces.frame("s5", 1) // 6, 60)) == 1


def test_the_landmarks_follow_a_head_that_tilts_beyond_the_cascades(haar, faces):
    upright = faces.frame("s5", 1)
    face = start = haar.detect(upright, 60)[0]
    for angle in range(10, 61, 10):
        matrix = cv2.getRotationMatrix2D((320, 300), angle, 1)
        face = haar.follow(cv2.warpAffine(upright, matrix, (640, 480)), face)
        expected = start.landmarks @ matrix[:, :2].T + matrix[:, 2]
        assert np.abs(face.landmarks - expected).max() < 0.04 * start.box.side


def test_a_track_does_not_settle_on_what_is_no_face(haar, faces):
    face = haar.detect(faces.frame("s5", 1), 60)[0]
    stripes = np.broadcast_to((np.arange(640) // 9 % 2 * 90 + 60).astype(np.uint8)[:, None], (480, 640, 3))
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    assert [haar.follow(picture, face) for picture in (stripes.copy(), noise)] == [None, None]


def test_a_track_that_has_left_the_picture_is_let_go(haar, faces):
    face = haar.detect(faces.frame("s5", 1), 60)[0]
    assert haar.follow(face.bgr, face.placed(face.bgr, 2000, 0)) is None


def test_the_same_picture_gives_the_same_landmarks(haar, faces):
    found = [haar.refine(haar.detect(faces.frame("s12", 1), 100)[0]) for _ in range(8)]
    assert len({face.landmarks.tobytes() for face in found}) == 1


@pytest.mark.parametrize(
    ("view", "low", "high"),
    [
        ("front", -10, 10),
        ("left_3quarter", -60, -30),
        ("right_3quarter", 30, 60),
        ("left_profile", -95, -60),
        ("right_profile", 60, 95),
    ],
)
def test_turned_faces_are_found_with_their_pose(haar, data_sets, view, low, high):
    unseen = sorted((data_sets / "london").iterdir())[1::2][:5]
    found = [haar.survey(load_photo(folder / f"neutral_{view}.jpg")) for folder in unseen]
    assert sum(low < yaw_deg(haar.refine(own[0])) < high for own in found if own) >= 4


@pytest.mark.parametrize(
    ("clip", "people"),
    [
        ("three-walk-up", 3),
        ("two-tilt-heads", 2),
        ("cars", 0),
        pytest.param("people-from-behind", 0, marks=pytest.mark.long),
    ],
)
def test_real_footage_gives_one_visit_for_each_face(data_sets, tmp_path, clip, people):
    events = Player(parse_config({}, tmp_path)).play(video(data_sets / "video" / f"{clip}.mp4"))
    assert len({event.visit for event in events}) == people


@pytest.mark.parametrize("number", [1, 3])
def test_a_photo_of_parked_cars_has_no_face(haar, data_sets, number):
    assert haar.survey(load_photo(data_sets / "oxford" / "leuven" / f"img{number}.jpg")) == []
