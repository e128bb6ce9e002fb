import tempfile
from collections import deque
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.api import UserError
from edged.health import Faults
from edged.services.mqtt.outbox import Outbox


def opened(folder, capacity=3, faults=None):
    outbox = Outbox(folder, capacity, faults or Faults(logged=False))
    outbox.open()
    return outbox


def emptied(outbox):
    numbers = []
    while queued := outbox.oldest(0):
        numbers.append(queued.payload["n"])
        outbox.remove(queued.number)
    return numbers


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["put", "put", "deliver", "restart"]), max_size=25))
def test_it_is_a_bounded_queue_through_restarts_and_counts_what_overflows(actions):
    with tempfile.TemporaryDirectory() as folder:
        outbox, model, lost = opened(Path(folder)), deque(maxlen=3), 0
        for number, action in enumerate(actions):
            if action == "put":
                lost += len(model) == 3
                model.append(number)
                outbox.put("topic", {"n": number})
            elif action == "restart":
                outbox.close()
                outbox, lost = opened(Path(folder)), 0
            elif model:
                assert outbox.oldest(0).payload["n"] == model.popleft()
                outbox.remove(outbox.oldest(0).number)
            assert (len(outbox), outbox.dropped) == (len(model), lost)
        assert emptied(outbox) == list(model)
        assert not list(Path(folder).iterdir())
        outbox.close()


@pytest.mark.parametrize("remains", [b"", b'{"version": 1, "to', bytes(400), b"[]"])
def test_a_file_torn_by_a_power_cut_costs_only_its_own_event(tmp_path, remains):
    outbox, faults = opened(tmp_path), Faults()
    for number in range(3):
        outbox.put("topic", {"n": number})
    outbox.close()
    sorted(tmp_path.iterdir())[1].write_bytes(remains)
    outbox = opened(tmp_path, faults=faults)
    assert (emptied(outbox), outbox.dropped) == ([0, 2], 1)
    assert "power cut" in faults.current()["outbox"]


def test_events_wait_in_memory_while_the_disk_fails_and_are_stored_afterwards(tmp_path):
    folder, faults = tmp_path / "outbox", Faults()
    outbox = opened(folder, faults=faults)
    folder.rename(tmp_path / "away")
    outbox.put("topic", {"n": 0})
    assert "Recognition goes on" in faults.current()["disk"]
    (tmp_path / "away").rename(folder)
    outbox.close()
    assert not faults.current()
    assert emptied(opened(folder)) == [0]


def test_two_daemons_cannot_share_it(tmp_path):
    opened(tmp_path)
    with pytest.raises(UserError, match="already running"):
        opened(tmp_path)
