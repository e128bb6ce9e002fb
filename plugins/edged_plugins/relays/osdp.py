"""A card reader on a building controller's RS-485 line."""

import math
from typing import Literal, NamedTuple

from pydantic import Field, model_validator

from edged.api import Context, Reader, ReaderOptions, SecretPath, UserError


class CardFormat(NamedTuple):
    data_bits: int
    facility_bits: int
    """The leading ones, where the site uses a facility code."""
    parity: bool


FORMATS = {
    "wiegand26": CardFormat(24, 8, True),
    "wiegand34": CardFormat(32, 16, True),
    "wiegand37": CardFormat(35, 16, True),
    "raw32": CardFormat(32, 0, False),
    "raw56": CardFormat(56, 0, False),
    "raw64": CardFormat(64, 0, False),
}


class OsdpOptions(ReaderOptions):
    """An OSDP reader with a secure channel. It needs the `osdp` extra and Python 3.11 or later."""

    use = "osdp"

    port: str = Field(min_length=1, description="The RS-485 adapter, such as /dev/ttyUSB0.")
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = Field(
        default=9600, description="The line's speed."
    )
    address: int = Field(default=0, ge=0, le=126, description="The address that the controller polls.")
    key_file: SecretPath = Field(description="Holds the secure channel's key, as 32 hexadecimal digits.")
    pair: bool = Field(
        default=False, description="While `key_file` does not exist, take a key from the controller."
    )
    format: Literal["wiegand26", "wiegand34", "wiegand37", "raw32", "raw56", "raw64"] = Field(
        default="wiegand26", description="The card format that the controller expects."
    )
    facility_code: int | None = Field(
        default=None, ge=0, description="Sent before each card number. Without it, the number fills the card."
    )
    answer_s: float = Field(default=3, ge=0.1, le=30, description="How long the controller has to answer.")

    @model_validator(mode="after")
    def _check_facility(self) -> "OsdpOptions":
        bits = FORMATS[self.format].facility_bits
        if self.facility_code is not None and not (bits and self.facility_code < 2**bits):
            room = f"a facility code up to {2**bits - 1}" if bits else "no facility code"
            raise ValueError(f"{self.format} has {room}")
        return self

    @property
    def _number_bits(self) -> int:
        form = FORMATS[self.format]
        return form.data_bits - (0 if self.facility_code is None else form.facility_bits)

    def fits(self, card: str) -> bool:
        return not int(card) >> self._number_bits

    def bits(self, card: str) -> str:
        """The card as it is sent, in 0s and 1s."""
        form, room = FORMATS[self.format], self._number_bits
        if not self.fits(card):
            raise UserError(f"with these settings {self.format} holds numbers up to {2**room - 1}")
        data = f"{(self.facility_code or 0) << room | int(card):0{form.data_bits}b}"
        if not form.parity:
            return data
        half = math.ceil(form.data_bits / 2)  # Even parity over the first half, odd over the last.
        return f"{data[:half].count('1') % 2}{data}{1 - data[-half:].count('1') % 2}"

    def build(self, context: Context) -> Reader:
        try:
            from edged_plugins.relays._osdp import OsdpReader
        except ImportError:
            raise UserError(
                "The OSDP reader needs Python 3.11 or later and the `osdp` extra: pip install '.[osdp]'"
            ) from None
        return OsdpReader(
            self.port, self.baud, self.address, self.key_file, self.pair, self.answer_s, self.bits
        )
