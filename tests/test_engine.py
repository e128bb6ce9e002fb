"""The Python API. Its main path runs as the manual's example, in test_examples.py."""

import json
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from edged.api import UserError
from edged.engine import Engine


def test_it_shares_the_commands_gallery_and_answers_as_they_do(edged):
    photo = edged.photo("s5", 2)
    with Engine(edged.config) as engine:
        assert [face.person for face in engine.identify(photo)] == [None]
        edged("enroll", "Ada", edged.photo("s5", 1))
        expected = json.loads(edged("identify", "--json", photo).out)["faces"]
        assert expected[0]["candidates"][0]["name"] == "Ada"
        for picture in (photo, str(photo), photo.read_bytes(), edged.faces.photo("s5", 2)):
            assert [face.payload() for face in engine.identify(picture)] == expected


def test_frames_are_played_as_the_named_camera_sees_them(edged):
    edged.config.write_text(
        'matcher.asift = {}\ncamera.front = { url = "frigate://127.0.0.1/a", rotate = 180 }'
    )
    upside_down = [edged.faces.frame("s5", 1)[::-1, ::-1]] * 5
    with Engine(edged.config) as engine:
        events = [(event.camera, event.event_type) for event in engine.play(upside_down, camera="front")]
    assert events == [("front", "unknown"), ("front", "left")]


def test_bad_input_is_named_and_changes_nothing(edged):
    with Engine(edged.config) as engine:
        for wrong in (np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), None):
            with pytest.raises(UserError, match="uint8 array"):
                engine.identify(wrong)
        with pytest.raises(UserError, match=r"\*pictures"):
            engine.enrol("Ada", ["a.jpg", "b.jpg"])
        assert not engine.enrol("Ada", b"no picture").ok
        assert not engine.enrol(" ", edged.faces.photo("s5", 1)).ok
        with pytest.raises(UserError, match="no camera named"):
            list(engine.play([], camera="back"))
        with pytest.raises(UserError, match=r"missing\.mp4"):
            list(engine.play(edged.folder / "missing.mp4"))
        assert engine.people() == []


def test_consent_may_be_a_truth_value_and_a_person_is_removed_however_they_are_given(edged):
    edged.config.write_text("matcher.asift = {}")
    with Engine(edged.config) as engine:
        assert "consent" in engine.enrol("Ada", edged.photo("s5", 1), consent=False).outcomes[0].reason
        assert engine.people() == []
        engine.enrol("Ada", edged.photo("s5", 1))
        ben = engine.enrol("Ben", edged.photo("s10", 1), consent=True, external_id=7).person
        assert (ben.consent, ben.external_id) == ("yes", "7")
        with pytest.raises(UserError, match="nobody named 'Adda'"):
            engine.remove("Adda")
        engine.remove("Ada")
        engine.remove(ben)
        assert engine.people() == []


def test_the_version_is_shown_without_loading_a_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "edged", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"edged {version('edged')}\n"
    assert not [name for name in ("numpy", "cv2", "pydantic") if name in done.stderr]
