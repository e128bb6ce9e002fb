import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.api import Box
from edged.evaluation.player import clip
from edged.tracking.motion import MotionGate

EVERYWHERE = np.full((8, 8), 255, np.uint8)


def scans(pictures):
    gate = MotionGate(30, EVERYWHERE)
    return [(frame.index, *gate.regions(frame, [])) for frame in clip(pictures)]


def test_a_still_scene_with_sensor_noise_is_left_alone(faces):
    random = np.random.default_rng(0)
    noisy = [(faces.blank() + random.normal(0, 5, (480, 640, 1))).astype(np.uint8) for _ in range(10)]
    assert [index for index, regions, _ in scans(noisy * 10) if regions and index > 10] == []


@settings(max_examples=15)
@given(st.integers(30, 610), st.integers(40, 440), st.floats(0.4, 3), st.integers(1, 40))
def test_a_face_that_appears_is_scanned_for_within_two_seconds(faces, x, y, scale, after):
    face = Box.around(x, y, 80 * scale, 80 * scale).within(faces.blank())
    found = scans([faces.blank()] * after + [faces.frame("s5", 1, (x, y), scale)] * 20)
    assert any(
        region.intersection(face) == face and smallest <= 80 * scale
        for index, regions, smallest in found
        for region in regions
        if index >= after
    )


def test_ceaseless_motion_is_scanned_within_a_budget():
    flicker = [np.full((480, 640, 3), level, np.uint8) for level in (0, 40, 80, 120, 160, 200, 240)] * 30
    work = sum(
        region.area * (30 / smallest) ** 2 for _, regions, smallest in scans(flicker) for region in regions
    )
    assert 10 < work / (640 * 480) < 1.2 * len(flicker) / 10
