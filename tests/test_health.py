import logging

from edged.health import QUIET_S, SHOWN_S, Faults


def test_a_camera_that_flaps_all_day_writes_few_lines(caplog):
    caplog.set_level(logging.INFO)
    now = 0
    faults = Faults(lambda: now)
    for now in range(0, 86_400, 5):
        faults.report("camera", f"fault {now}")
        assert faults.current() == {"camera": f"fault {now}"}
        faults.clear("camera")
    lines = [line for line in caplog.messages if line.startswith("camera:")]
    assert len(lines) == 6 * 86_400 // QUIET_S
    assert lines[:2] == ["camera: fault 0", "camera: working again"]


def test_a_contained_exception_is_shown_for_a_while():
    now = 0
    faults = Faults(lambda: now)
    with faults.contained("sink"):
        raise KeyError("x")
    assert faults.current() == {"sink": "KeyError: 'x'"}
    now = SHOWN_S
    assert not faults.current()
