"""A relay on a GPIO line, through the kernel's character device."""

from collections.abc import Callable
from typing import Any

from pydantic import Field

from edged.api import Context, RelayOptions, UserError


class GpioRelay:
    def __init__(self, options: "GpiodOptions", request_lines: Callable[..., Any] | None = None) -> None:
        try:
            import gpiod
            from gpiod.line import Direction, Value
        except ImportError:
            raise UserError("The gpiod relay needs the `gpio` extra: pip install '.[gpio]'") from None
        self._line = options.line
        self._values = {True: Value.ACTIVE, False: Value.INACTIVE}
        # The request itself sets the line to locked, so that it never glitches open.
        settings = gpiod.LineSettings(
            direction=Direction.OUTPUT, active_low=options.active_low, output_value=Value.INACTIVE
        )
        try:
            self._request = (request_lines or gpiod.request_lines)(
                options.chip, consumer="edged", config={options.line: settings}
            )
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot take GPIO line {options.line} of {options.chip}: {error}. "
                "`gpioinfo` lists the lines and who holds them; the user must be in the group gpio."
            ) from error

    def set(self, unlocked: bool) -> None:
        self._request.set_value(self._line, self._values[unlocked])

    def close(self) -> None:
        try:
            self.set(False)
        finally:
            self._request.release()


class GpiodOptions(RelayOptions):
    """A relay on a GPIO line of a Raspberry Pi or a Jetson."""

    use = "gpiod"

    chip: str = Field(default="/dev/gpiochip0", description="The GPIO device.")
    line: int | str = Field(description="The line's offset on the chip (17), or its name (`GPIO17`).")
    active_low: bool = Field(
        description="True if the board switches on when the line is low. The wrong value holds the door open."
    )

    def build(self, context: Context) -> GpioRelay:
        return GpioRelay(self)
