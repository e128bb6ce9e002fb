"""A relay that moves nothing."""

import logging
import time
from pathlib import Path

from pydantic import Field

from edged.api import ConfigPath, Context, RelayOptions

log = logging.getLogger(__name__)


class FakeRelay:
    def __init__(self, file: Path | None = None) -> None:
        self.moves: list[bool] = []
        self._file = file

    def set(self, unlocked: bool) -> None:
        state = "unlocked" if unlocked else "locked"
        self.moves.append(unlocked)
        del self.moves[:-1000]
        log.info("Fake relay %s", state)
        if self._file is not None:
            with self._file.open("a") as file:
                print(f"{time.time():.3f} {state}", file=file)

    def close(self) -> None:
        self.set(False)


class FakeRelayOptions(RelayOptions):
    """Logs what a relay would do, for trying a door out."""

    use = "fake"
    real = False

    file: ConfigPath | None = Field(
        default=None, description="Append a line for each move: Unix time, then `unlocked` or `locked`."
    )

    def build(self, context: Context) -> FakeRelay:
        return FakeRelay(self.file)
