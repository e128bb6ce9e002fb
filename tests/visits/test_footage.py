"""Real footage under both profiles."""

import pytest

from benchmarks.accuracy.videos import CLIPS, couple_photos
from edged.config import parse_config
from edged.evaluation.player import Player, video
from support.scenes import PROFILES


@pytest.fixture(scope="module", params=list(PROFILES))
def player(request, data_sets, models, tmp_path_factory):
    return Player(parse_config(PROFILES[request.param], tmp_path_factory.mktemp("footage"))).enrol(
        couple_photos()
    )


@pytest.mark.parametrize("name", [name for name in CLIPS if name != "people-from-behind"])
def test_each_person_leaves_once_and_nobody_gets_another_s_name(player, data_sets, name):
    events = player.play(video(data_sets / "video" / f"{name}.mp4"))
    left = sorted((event for event in events if event.event_type == "left"), key=lambda event: event.box.x)
    names = [event.person and event.person.name for event in left]
    assert len(names) == len(CLIPS[name])
    if player.config.detector.use == "yunet" or name.endswith("alone"):
        assert names == CLIPS[name]
    assert all(given in (None, right) for given, right in zip(names, CLIPS[name], strict=True))
    assert {event.visit for event in events} == {event.visit for event in left}
