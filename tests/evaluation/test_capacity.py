import re

from edged.config import parse_config
from edged.evaluation.capacity import ENROLLED, Cost, Timing, scenes, timed, with_gallery
from edged.evaluation.player import Player, video
from support.nodes import NodeFolder


def test_timing_leaves_out_the_warm_up_and_divides_by_the_items():
    ticks = iter([0, 4, 10, 12, 20, 30])
    calls = []
    assert timed(lambda: calls.append(1), items=2, clock=lambda: next(ticks)) == Timing(2000, 1000, 5000)
    assert len(calls) == 4


def test_cameras_are_counted_with_headroom():
    assert Cost(Timing(1, 1, 1), Timing(20, 19, 21)).cameras(fps=10, cores=4) == 14


def test_the_busy_scene_really_makes_the_recogniser_work(tmp_path):
    player = with_gallery(Player(parse_config({}, tmp_path)), 20)
    assert len(player.index.people) == 20
    still, busy = (player.play(video(path)) for _, path in scenes(tmp_path, (320, 240), 5))
    assert still == []
    assert [e.person and e.person.name for e in busy if e.event_type == "left"] == [*ENROLLED, None]


def test_bench_says_how_many_cameras_and_stores_no_gallery(tmp_path, faces):
    site = NodeFolder(tmp_path, faces)
    ran = site("bench", "--width", 320, "--height", 240, "--fps", 2, "--people", 12)
    assert len(re.findall(r"Cameras like this: \d+\.", ran.out)) == 2
    assert re.search(r"Quiet, .*\n +Over RTSP, sleeping .* Such cameras: \d+\.\n +Busy, ", ran.out)
    assert not list(site.data.glob("gallery*"))
