import json

import cv2
import pytest

from edged.api import UserError


@pytest.fixture(scope="module", autouse=True)
def enrolled(site, edged):
    for person, name in (("s12", "Zoë"), ("s10", "Иван")):
        assert edged("enroll", name, *sorted((site / "people" / person).glob("[123].png"))).exit_code == 0


@pytest.fixture
def explain(edged, tmp_path):
    def run(photo, *arguments):
        if not hasattr(photo, "name"):
            cv2.imwrite(str(tmp_path / "photo.png"), photo)
            photo = tmp_path / "photo.png"
        return edged("explain", photo, *arguments, "-o", tmp_path / "why.png")

    return run


def test_it_gives_the_same_scores_as_identify(site, edged, explain, tmp_path):
    photo = site / "people/s12/4.png"
    [face] = json.loads(edged("identify", "--json", photo).stdout)["faces"]
    headline, *lines = explain(photo).stdout.splitlines()
    readings = {line.split()[0]: float(line.split()[1]) for line in lines if line.startswith(" ")}
    assert headline == "Named Zoë."
    expected = {"fused": face["score"], "threshold": face["threshold"], **face["scores"]}
    assert readings == pytest.approx(expected, abs=0.06)
    assert cv2.imread(str(tmp_path / "why.png")).std() > 10


def test_it_says_why_there_is_no_name(site, explain, faces):
    assert explain(site / "people/s12/4.png", "иван").stdout.startswith("Not named Иван: named Zoë.")
    assert "below the threshold" in explain(site / "people/s5/4.png").stdout
    glare = cv2.convertScaleAbs(faces.frame("s12", 4), alpha=2.8)
    assert "the quality gate refused this face as too bright" in explain(glare).stdout


def test_one_of_several_faces_can_be_chosen(explain, faces):
    pair = faces.frame("s10", 1, (160, 240), scene=faces.frame("s12", 1, (480, 240)))
    assert explain(pair, "--face", 1).stdout.startswith("Named Иван.")
    assert explain(pair, "--face", 2).stdout.startswith("Named Zoë.")


def test_a_photo_without_a_face_fails_and_writes_nothing(explain, faces, tmp_path):
    run = explain(faces.blank())
    assert (run.exit_code, (tmp_path / "why.png").exists()) == (1, False)
    assert "no face found" in run.stderr


def test_the_photo_is_never_overwritten(site, edged):
    with pytest.raises(UserError, match="overwrite"):
        edged("explain", site / "people/s5/4.png", "-o", site / "people/s5/../s5/4.png")
