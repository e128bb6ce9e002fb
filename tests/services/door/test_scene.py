"""Learning a door's empty scene, and telling it from a picture."""

from itertools import count

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edged import samples
from edged.api import Box, Frame
from edged.cli import build_app
from edged.config import load_config
from edged.doctor.doors import check_scenes
from edged.services.door.backdrop import around, shrink_box
from edged.services.door.scene import CHANGE_S, Scene, SceneFile, Surroundings
from support.scenes import doorway, learned

OWN, OTHER, HIDDEN, UNKNOWN, DAMAGED = Surroundings
HOME, ELSEWHERE, WALL = doorway(0), doorway(1), samples.blank()
FACE = Box(250, 170, 140, 160)
NOISE = np.random.default_rng(0).integers(0, 4, (5, 480, 640), np.uint8)


def before(scene):
    return samples.frame("s5", 2, scene=scene)


class Camera:
    def __init__(self, folder):
        self.file, self.now_s, self._index = SceneFile(folder, "main"), 0.0, count()
        self.restart()

    def restart(self):
        self.scene = Scene("main", self.file)

    def _frame(self, bgr, step_s):
        self.now_s += step_s
        return Frame(bgr, self.now_s, luma=cv2.add(bgr[..., 1], NOISE[next(self._index) % 5]))

    def watch(self, bgr, seconds, near=False, faces=()):
        step_s = 0.5 if seconds <= 10 else 5
        for _ in range(round(seconds / step_s)):
            self.scene.watch(self._frame(bgr, step_s), faces, near)

    def look(self, bgr, face=FACE):
        return self.scene.around(self._frame(bgr, 0.1), face)


@pytest.fixture
def new(tmp_path):
    return Camera(tmp_path)


@pytest.fixture
def camera(new):
    new.watch(HOME, 4)
    return new


def test_four_empty_seconds_teach_it_and_a_restart_keeps_it(camera):
    camera.restart()
    assert [camera.look(before(scene)) for scene in (HOME, ELSEWHERE, WALL)] == [OWN, OTHER, OTHER]
    assert camera.scene.trouble() is None


def test_nothing_is_learned_while_someone_is_near(new):
    new.watch(before(ELSEWHERE), 2 * CHANGE_S, near=True)
    assert new.look(before(ELSEWHERE)) is UNKNOWN
    assert "denies everyone" in new.scene.trouble()
    new.watch(HOME, 4)
    assert (new.look(before(HOME)), new.scene.trouble()) == (OWN, None)


@pytest.mark.parametrize("seed", range(5))
def test_other_light_needs_no_learning(camera, seed):
    rng = np.random.default_rng(seed)
    lamp = np.linspace(*rng.uniform(0.5, 3, 2), 640)[:, None]
    lit = np.clip(45 * (before(HOME) / 45) ** rng.uniform(0.7, 1.3) * lamp, 0, 255).astype(np.uint8)
    assert camera.look(lit) is OWN


def test_night_mode_is_learned_in_minutes_and_the_day_is_kept(camera):
    night = 100 - HOME
    camera.watch(night, CHANGE_S - 20)
    assert camera.look(before(night)) is OTHER
    assert "no longer shows" in camera.scene.trouble()
    camera.watch(night, 60)
    camera.restart()
    assert [camera.look(before(scene)) for scene in (night, HOME, ELSEWHERE)] == [OWN, OWN, OTHER]


def test_a_replay_that_loops_through_its_own_empty_room_teaches_nothing(camera):
    for _ in range(4):
        camera.watch(ELSEWHERE, 100)
        camera.watch(before(ELSEWHERE), 1, near=True)
        assert camera.look(before(ELSEWHERE)) is OTHER


def test_a_replay_that_is_slid_in_teaches_nothing(camera):
    for edge in range(40, 641, 40):
        camera.watch(np.hstack([ELSEWHERE[:, :edge], HOME[:, edge:]]), 5)
    assert camera.look(before(ELSEWHERE)) is OTHER


def test_a_busy_door_still_follows_a_change_to_part_of_its_scene(camera):
    half = np.hstack([ELSEWHERE[:, :320], HOME[:, 320:]])
    for _ in range(8):
        camera.watch(half, 30)
        camera.watch(before(half), 1, near=True)
    assert camera.look(before(np.hstack([ELSEWHERE[:, :320], WALL[:, 320:]]))) is OWN


def test_a_covered_lens_weakens_it_only_until_the_scene_shows_again(camera):
    camera.watch(WALL, CHANGE_S + 40)
    assert "too bare" in camera.scene.trouble()
    camera.watch(HOME, 4)
    camera.restart()
    assert (camera.look(before(WALL)), camera.scene.trouble()) == (OTHER, None)


def test_a_caption_and_black_bars_do_not_vouch_for_a_picture(new):
    def streamed(bgr):
        bgr = cv2.putText(bgr.copy(), "2027-01-04 Front door camera", (5, 90), 0, 1.2, (255, 255, 255), 2)
        bgr[:55] = bgr[-55:] = 0
        return bgr

    new.watch(streamed(HOME), 4)
    assert [new.look(streamed(before(scene))) for scene in (HOME, ELSEWHERE)] == [OWN, OTHER]


def test_a_face_that_leaves_no_scene_is_too_close(camera):
    assert camera.look(samples.frame("s5", 2, scale=7, scene=HOME), Box(90, 10, 460, 470)) is HIDDEN


def test_a_bare_wall_is_reported_and_must_stay_bare_and_not_move_with_the_face(new):
    new.watch(WALL, 4)
    assert "too bare" in new.scene.trouble()
    assert [new.look(before(scene)) for scene in (WALL, np.tile(HOME[:, :80], (1, 8, 1)))] == [OWN, OTHER]
    corner = WALL.copy()
    corner[:160, :120] = ELSEWHERE[:160, :120]
    for moved, expected in (
        (samples.frame("s5", 2, (324, 240), scene=corner), OWN),
        (np.roll(before(corner), 4, 1), OTHER),
    ):
        new.now_s += 5
        assert [new.look(before(corner)), new.look(moved)] == [OWN, expected]


def test_no_pattern_of_a_distant_face_or_of_whatever_moves_is_stored(new):
    far = Box(30, 60, 50, 56)
    for n in range(8):
        bgr = samples.frame("s5", 1, (55, 85), 0.7, HOME)
        new.watch(samples.frame("s22", 1 + n % 4, (300 + 9 * n, 300), 1, bgr), 0.5, faces=[far])
    [stored] = new.file.read()
    assert not stored.bits[~around([shrink_box(far, HOME[..., 1])])].any()
    assert not stored.bits[:, 5:11].any()
    assert stored.bits[:, -3:].any()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.swapcase()])
def test_a_damaged_file_closes_the_door_until_an_administrator_acts(camera, damage):
    camera.file.path.write_bytes(damage(camera.file.path.read_bytes()))
    camera.restart()
    camera.watch(HOME, 2 * CHANGE_S)
    assert camera.look(before(HOME)) is DAMAGED
    assert "edged door learn main" in camera.scene.trouble()
    camera.file.remove()
    camera.watch(HOME, 4)
    assert (camera.look(before(HOME)), camera.scene.trouble()) == (OWN, None)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "edged.toml").write_text(
        'data_dir = "."\n[camera.front]\nurl = "rtsp://127.0.0.1/never-opened"\n'
        '[door.main]\ncamera = "front"\nallow = ["staff"]\nwithout_liveness = true\n'
    )
    return tmp_path / "edged.toml"


def test_the_command_makes_a_running_door_learn_afresh(camera, config):
    assert CliRunner().invoke(build_app(), ["-c", str(config), "door", "learn", "main"]).exit_code == 0
    camera.watch(ELSEWHERE, 5)
    assert [camera.look(before(scene)) for scene in (ELSEWHERE, HOME)] == [OWN, OTHER]


def test_the_doctor_names_a_bare_wall_and_a_damaged_file(config, new):
    def levels(*pictures):
        return [finding.level for finding in check_scenes(load_config(config), "front", pictures)]

    assert levels(HOME, HOME) + levels(WALL, WALL) == ["ok", "advice"]
    learned(load_config(config), WALL)
    assert levels(HOME) == ["advice"]
    new.file.path.write_bytes(b"")
    assert levels(HOME) == ["FAILED"]
