import pytest

from edged.api import UserError
from edged.config import parse_config

DOOR = {"camera": "front", "allow": ["staff"]}


@pytest.mark.parametrize(
    ("door", "liveness", "message"),
    [
        (DOOR, False, "a printed photo opens this door"),
        ({"camera": "front"}, True, "allow: this is required"),
        (DOOR | {"camera": "frnt"}, True, "did you mean 'front'"),
        (DOOR | {"camera": "bell"}, True, "needs moving pictures"),
        (DOOR | {"pin": True}, True, r"needs a \[web\] table"),
        (DOOR | {"schedule": {"staff": ["sat"]}}, True, "needs its time zone"),
        (DOOR | {"schedule": {"staf": ["sat"]}, "timezone": "UTC"}, True, "did you mean 'staff'"),
        (DOOR | {"timezone": "Europe/Londn"}, True, "did you mean 'Europe/London'"),
        (DOOR | {"timezone": "../passwd"}, True, "no time zone"),
        (DOOR | {"relay": {"use": "gpiod", "line": 17}}, True, "active_low: this is required"),
    ],
)
def test_a_door_that_would_not_do_what_was_meant_is_refused(tmp_path, door, liveness, message):
    tables = {
        "camera": {"front": {"url": "clip.mp4"}, "bell": {"use": "mqtt", "url": "mqtt:bell"}},
        "mqtt": {"host": "localhost"},
        "door": {"main": door},
    }
    with pytest.raises(UserError, match=message):
        parse_config(tables | ({"liveness": {}} if liveness else {}), tmp_path)
