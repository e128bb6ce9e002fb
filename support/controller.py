"""libosdp's own controller, at the far end of a line that can be cut."""

import os
import select
import time
import tty
from typing import NamedTuple

import osdp
from osdp import LEDColor, commands, events

KEY = bytes(range(100, 116))
ADDRESS = 7
_CARD_BYTES = 24
"""An encrypted card makes a longer packet than this, and an empty reply to a poll a shorter one."""


class Presented(NamedTuple):
    bits: str
    monotonic_s: float

    @property
    def number(self):
        """Of a Wiegand card with no facility code."""
        return int(self.bits[1:-1], 2)


def flash(colour):
    return commands.LED(temporary=commands.TemporaryLEDParams(on_color=colour, on_count=1, timer_count=30))


GREEN, RED = flash(LEDColor.Green), flash(LEDColor.Red)


class Controller(osdp.Channel):
    """It answers each card with `answer`. While `cut` nothing passes; while `deaf`, no card does."""

    def __init__(self, folder, key=KEY):
        self._fd, self._reader_fd = os.openpty()
        tty.setraw(self._reader_fd)
        (folder / "osdp.key").write_text(f"{KEY.hex()}\n")
        self.table = {
            "use": "osdp",
            "port": os.ttyname(self._reader_fd),
            "address": ADDRESS,
            "key_file": str(folder / "osdp.key"),
        }
        self.cards, self.heard, self.answer = [], b"", GREEN
        self.cut = self.deaf = False
        self._key, self.panel = key, None

    def read(self, max_bytes):
        data = os.read(self._fd, max_bytes) if select.select([self._fd], [], [], 0)[0] else b""
        self.heard += data
        return b"" if self.cut or (self.deaf and len(data) >= _CARD_BYTES) else data

    def write(self, buf):
        return len(buf) if self.cut else os.write(self._fd, buf)

    def flush(self):
        self.read(4096)

    def _take(self, address, event):
        if isinstance(event, events.CardRead):
            bits = "".join(f"{byte:08b}" for byte in event.data)[: event.bits]
            self.cards.append(Presented(bits, time.monotonic()))
            if self.answer:
                self.send(self.answer)
        return 0

    def send(self, command):
        assert self.panel.submit_command(ADDRESS, command)

    def start(self, flags=(osdp.LibFlag.EnforceSecure,)):
        """Or start again, as a controller does that has lost its reader."""
        self.stop()
        info = osdp.PDInfo(ADDRESS, self, self._key, flags=list(flags) if self._key else [])
        self.panel = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self._take)
        self.panel.start()

    @property
    def secure(self):
        return self.panel.is_online(ADDRESS) and self.panel.is_sc_active(ADDRESS)

    def stop(self):
        if self.panel:
            self.panel.teardown()
            self.panel = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        os.close(self._fd)
        os.close(self._reader_fd)
