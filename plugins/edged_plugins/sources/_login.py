"""Tries a camera's password seldom enough that the camera does not lock the node out."""

import math
import time
from collections.abc import Callable

from edged.api import Unavailable
from edged_plugins.sources._options import Login

REFUSED = "it refused the user name or password"
PAUSES_S = (30, 5 * 60, 31 * 60)
"""After one refusal, two, and more. Hikvision and Dahua lock an address out for half an hour after five."""


class LoginAttempts:
    """One camera's. It outlives the connections."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._logins: list[Login | None] = []
        self._refusals, self._next_s = 0, -math.inf

    def allowed(self, logins: tuple[Login | None, ...]) -> list[Login | None]:
        """These in the order to try them. Raises during a pause, which a changed password ends."""
        if set(logins) != set(self._logins):
            self._logins, self._refusals, self._next_s = list(logins), 0, -math.inf
        if self._clock() < self._next_s:
            raise self._error()
        return list(self._logins)

    def accepted(self, login: Login | None) -> None:
        self._logins.sort(key=lambda each: each != login)
        self._refusals = 0

    def refused(self) -> Unavailable:
        """Call it when every login was refused. Returns the error to raise."""
        if not any(self._logins):
            return Unavailable(f"{REFUSED}: none is given")
        self._refusals += len(self._logins)
        self._next_s = self._clock() + self._pause_s
        return self._error()

    @property
    def _pause_s(self) -> int:
        return PAUSES_S[min(self._refusals, len(PAUSES_S)) - 1]

    def _error(self) -> Unavailable:
        pause = f"{self._pause_s} s" if self._pause_s < 60 else f"{self._pause_s // 60} minutes"
        return Unavailable(f"{REFUSED}; tries are {pause} apart, since cameras lock out those who insist")
