import queue

import pytest

from edged.services.door.relay import Strike


class Relay:
    def __init__(self):
        self.moves, self.failures = queue.Queue(), []

    def set(self, unlocked):
        if self.failures and self.failures[0] is unlocked:
            raise OSError(self.failures.pop(0))
        self.moves.put(unlocked)

    def close(self):
        self.moves.put("closed")

    def next(self, count):
        return [self.moves.get(timeout=10) for _ in range(count)]


def test_it_starts_locked_and_locks_again_by_itself():
    relay = Relay()
    Strike(relay, lambda trouble: None).unlock(0.01)
    assert relay.next(3) == [False, True, False]


def test_closing_releases_a_held_relay_for_good():
    relay = Relay()
    strike = Strike(relay, lambda trouble: None)
    strike.unlock(60)
    strike.close()
    with pytest.raises(RuntimeError):
        strike.unlock(60)
    assert (relay.next(3), relay.moves.empty()) == ([False, True, "closed"], True)


def test_a_relay_that_fails_to_lock_is_reported_and_tried_again():
    relay, troubles = Relay(), []
    strike = Strike(relay, troubles.append)
    relay.failures = [False]
    strike.unlock(0.01)
    assert relay.next(3) == [False, True, False]
    assert "does not lock" in troubles[0]


def test_a_relay_that_fails_to_unlock_is_locked_at_once_and_reported_until_it_has_unlocked():
    relay, troubles = Relay(), []
    strike = Strike(relay, troubles.append)
    relay.failures = [True]
    with pytest.raises(OSError, match="True"):
        strike.unlock(60)
    assert relay.next(2) == [False, False]
    strike.unlock(60)
    assert troubles == ["The relay does not unlock: True"] * 2 + [None]
