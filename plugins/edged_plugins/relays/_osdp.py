"""The reader's end of an OSDP line. libosdp speaks the protocol; this keeps a card from arriving late."""

import logging
import math
import re
import select
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import osdp
from osdp import Capability, LEDColor, commands, events

from edged.api import Unavailable, UserError, read_secret, replacing

log = logging.getLogger(__name__)

TAKE_WITHIN_S = 1.5
"""Controllers poll several times a second. A number that waits longer might open the door to someone else."""
SILENT_S = 3.0
REOPEN_S = 1.0
TICK_S = 0.05
"""libosdp's timers need a call this often, even on a silent line."""
_CAPABILITIES = [
    (Capability.CardDataFormat, 1, 0),
    (Capability.LEDControl, 4, 1),
    (Capability.AudibleControl, 2, 1),
]


@dataclass
class _Card:
    read: events.CardRead
    send_by_s: float
    submitted: bool = False
    sent: bool = False
    answer: bool | None = None
    steady_red: bool = False


class _Line(osdp.Channel):
    """Keeps its errors for the reader's thread, since libosdp's C code calls it."""

    def __init__(self, serial: osdp.SerialChannel) -> None:
        self._serial = serial
        self.error: Exception | None = None
        self.written = b""
        self.wrote_s = -math.inf
        self.card_packet, self.card_until_s = b"", 0.0

    def read(self, max_bytes: int) -> bytes:
        try:
            return self._serial.read(max_bytes)
        except OSError as error:
            self.error = error
            return b""

    def write(self, buf: bytes) -> int:
        # A controller that missed a reply asks for it again, however much later the line returns.
        if buf != self.card_packet or time.monotonic() < self.card_until_s:
            try:
                self._serial.write(buf)
            except OSError as error:
                self.error = error
            self.written, self.wrote_s = bytes(buf), time.monotonic()
        return len(buf)

    def flush(self) -> None:
        while self.read(4096):
            pass


def _read_key(path: Path) -> bytes:
    digits = re.sub(r"[\s:-]|0x", "", read_secret(None, path) or "")
    if not re.fullmatch(r"[0-9a-fA-F]{32}", digits):
        raise UserError(f"{path}: an OSDP key is 32 hexadecimal digits, as from `openssl rand -hex 16`")
    if (key := bytes.fromhex(digits)) == b"0123456789:;<=>?":
        raise UserError(f"{path}: this is the standard's public default key; use a secret one")
    return key


def _lit(light: commands.TemporaryLEDParams | commands.PermanentLEDParams) -> set[LEDColor]:
    phases = ((light.on_color, light.on_count), (light.off_color, light.off_count))
    return {colour for colour, count in phases if count} - {LEDColor.Black}


class OsdpReader:
    """Only its own thread calls libosdp and uses the port."""

    def __init__(
        self,
        port: str,
        baud: int,
        address: int,
        key_file: Path,
        pair: bool,
        answer_s: float,
        bits: Callable[[str], str],
    ) -> None:
        self._port, self._baud, self._address, self._key_file = port, baud, address, key_file
        self._answer_s, self._bits = answer_s, bits
        self._key = None if pair and not key_file.exists() else _read_key(key_file)
        self._changed = threading.Condition()
        self._one_card = threading.Lock()
        self._card: _Card | None = None
        self._trouble: str | None = f"{port} has not been opened yet"
        self._closed = threading.Event()
        osdp.set_log_handler(lambda address, level, message, file, line: log.debug("%s", message))
        self._thread = threading.Thread(target=self._run, name="osdp", daemon=True)
        self._thread.start()

    def trouble(self) -> str | None:
        return self._trouble

    def present(self, card: str, within_s: float) -> bool | None:
        bits = self._bits(card)
        size = math.ceil(len(bits) / 8)
        data = int(bits.ljust(8 * size, "0"), 2).to_bytes(size, "big")
        form = osdp.CardFormat.Wiegand if len(bits) % 8 else osdp.CardFormat.Unspecified
        send_by_s = time.monotonic() + min(within_s, TAKE_WITHIN_S)
        waiting = _Card(events.CardRead(format=form, data=data, bits=len(bits)), send_by_s)
        with self._one_card, self._changed:  # An answer does not say which card it is for.
            if self._trouble:
                raise Unavailable(self._trouble)
            self._card = waiting
            try:
                self._wait_for(lambda: waiting.sent, send_by_s - time.monotonic())
                if not waiting.sent:
                    raise Unavailable("the controller did not ask for the card in time")
                self._wait_for(lambda: waiting.answer is not None, self._answer_s)
            finally:
                self._card = None
        # Red is also most readers' resting colour, so a lasting red refuses only if nothing else comes.
        return False if waiting.answer is None and waiting.steady_red else waiting.answer

    def _wait_for(self, happened: Callable[[], bool], timeout_s: float) -> None:
        self._changed.wait_for(lambda: happened() or self._closed.is_set(), timeout_s)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with osdp.SerialChannel(self._port, self._baud) as serial:
                    serial.port.exclusive, serial.port.write_timeout = True, 0.2
                    self._serve(serial)
            except Exception as error:  # noqa: BLE001 - the adapter may be plugged in again
                self._trouble = f"cannot use {self._port}: {error}"
                self._closed.wait(REOPEN_S)
        self._trouble = "the reader is closed"

    def _serve(self, serial: osdp.SerialChannel) -> None:
        """Returns when the reader is closed, or has been given its key."""
        line, key, queued = _Line(serial), self._key, None

        def completed(event: osdp.Event, status: osdp.CompletionStatus) -> None:
            if queued and status is osdp.CompletionStatus.Ok and not line.error:
                queued.sent, line.card_packet, line.card_until_s = True, line.written, queued.send_by_s

        flags = [osdp.LibFlag.EnforceSecure if key else osdp.LibFlag.InstallMode]
        info = osdp.PDInfo(self._address, line, key, flags=flags, baud_rate=self._baud)
        capabilities = osdp.PDCapabilities([*_CAPABILITIES])
        device = osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Warning, self._obey, completed)
        while not self._closed.is_set() and self._key == key:
            select.select([serial.port], [], [], TICK_S)
            with self._changed:
                card = self._card if self._card and time.monotonic() < self._card.send_by_s else None
                if queued and queued is not card:
                    device.flush_events()
                    queued = None
                if card and not card.submitted:
                    queued, card.submitted = card, True
                    device.submit_event(card.read)
                device.ctx.refresh()
                self._trouble = self._diagnose(device, line)
                self._changed.notify_all()
            while device.get_command(-1):  # libosdp also queues each command, without limit.
                pass
            if line.error:
                raise line.error

    def _diagnose(self, device: osdp.PeripheralDevice, line: _Line) -> str | None:
        if self._key is None:
            return f"the reader on {self._port} waits for the controller to give it a key"
        if time.monotonic() - line.wrote_s > SILENT_S:
            return f"no controller polls address {self._address} on {self._port} at {self._baud} baud"
        if not device.is_sc_active():
            return f"the controller on {self._port} has no secure channel to the reader; compare their keys"
        return None

    def _obey(self, command: osdp.Command) -> osdp.Command | None:
        match command:
            case commands.LED() if self._card and self._card.sent:
                self._read_light(command, self._card)
            case commands.Status(type=osdp.StatusReportType.Local):
                return commands.Status(type=command.type, report=bytes(2))  # No tamper, no power failure.
            case commands.Keyset() if self._key is None:
                self._keep_key(command.data)
            case commands.Keyset() | commands.Comset():  # The config holds these.
                raise osdp.NakError(osdp.NakCode.Record)
        return None

    def _read_light(self, command: commands.LED, card: _Card) -> None:
        """OSDP has no message for a decision. A controller shows it on the reader's light."""
        temporary = command.temporary
        brief = (
            _lit(temporary)
            if temporary and temporary.control_code is osdp.TemporaryLEDControlCode.Set
            else set()
        )
        lit = brief or (_lit(command.permanent) if command.permanent else set())
        if card.answer is None and (lit == {LEDColor.Green} or LEDColor.Red in brief):
            card.answer = lit == {LEDColor.Green}
        card.steady_red |= LEDColor.Red in lit

    def _keep_key(self, key: bytes) -> None:
        try:
            with replacing(self._key_file) as file:
                file.write(key.hex().encode() + b"\n")
        except (OSError, UserError) as error:
            log.error("Cannot keep the controller's key: %s", error)
            raise osdp.NakError(osdp.NakCode.Record) from None
        self._key = key
        log.warning("Paired with the controller on %s. Remove `pair = true` from the config", self._port)

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(1)
