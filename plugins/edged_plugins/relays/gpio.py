"""A relay on a GPIO line, through the kernel's character device."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from edged.api import Context, RelayOptions, UserError

_HEADERS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835", "tegra234-gpio")
"""The labels of the chips behind the pin header: on a Pi 5, a Pi 4, older Pis and a Jetson Orin."""
_PI_5_INTERNAL = "gpio-brcmstb"
_HELP = "`gpioinfo` lists the lines and who holds them; the user must be in the group gpio."


def _gpiod() -> Any:
    try:
        import gpiod
    except ImportError:
        raise UserError("The gpiod relay needs the `gpio` extra: pip install '.[gpio]'") from None
    return gpiod


class Chip(NamedTuple):
    path: Path
    label: str
    lines: Sequence[str | None]
    """Their names, by offset."""


def read_chip(path: Path) -> Chip:
    """This takes no line and changes none."""
    with _gpiod().Chip(str(path)) as chip:
        info = chip.get_info()
        return Chip(path, info.label, [chip.get_line_info(offset).name for offset in range(info.num_lines)])


def find_line(
    chip: str | None, line: int | str, dev: Path = Path("/dev"), read: Callable[[Path], Chip] = read_chip
) -> tuple[Path, int]:
    """The device and the offset. Chips' numbers change with the kernel, but their labels do not."""

    def refusal(why: object) -> UserError:
        return UserError(f"Cannot take GPIO line {line}{f' of {chip}' if chip else ''}: {why}. {_HELP}")

    by_path = chip is not None and "/" in chip
    # Raspberry Pi OS links gpiochip4 to gpiochip0.
    paths = [Path(chip)] if chip and by_path else sorted({path.resolve() for path in dev.glob("gpiochip*")})
    chips, unread = [], None
    for path in paths:
        try:
            chips.append(read(path))
        except OSError as error:
            unread = f"{path}: {error.strerror}"
    listing = ", ".join(f"{each.label} ({each.path})" for each in chips) or "none"

    if chip:
        found = chips if by_path else [each for each in chips if chip in (each.label, each.path.name)]
    else:
        found = [each for each in chips if each.label in _HEADERS]
        if not found and not unread:  # The chip that cannot be read may be the header's.
            found = [each for each in chips if each.path.name == "gpiochip0"]
        if isinstance(line, str) and not any(line in each.lines for each in found):
            found = [each for each in chips if line in each.lines]
    if not found:
        raise refusal(unread or f"no chip has it (this machine's chips: {listing})")
    if len(found) > 1:
        raise refusal(f"several chips match, so set `chip` to one device of {listing}")
    path, label, names = found[0]
    if isinstance(line, int) and label.startswith(_PI_5_INTERNAL):
        raise refusal(f'{path} is wired inside the Pi 5, not to its header; set `chip = "pinctrl-rp1"`')
    offsets = [offset for offset, name in enumerate(names) if line in (offset, name)]
    if len(offsets) != 1:
        raise refusal(f"{label} has {'several lines of that name' if offsets else 'no such line'}")
    return path, offsets[0]


class GpioRelay:
    def __init__(
        self, chip: Path, offset: int, active_low: bool, request_lines: Callable[..., Any] | None = None
    ) -> None:
        gpiod = _gpiod()
        self._offset = offset
        self._values = {True: gpiod.line.Value.ACTIVE, False: gpiod.line.Value.INACTIVE}
        # The request itself sets the line to locked, so that it never glitches open.
        settings = gpiod.LineSettings(
            direction=gpiod.line.Direction.OUTPUT, active_low=active_low, output_value=self._values[False]
        )
        try:
            self._request = (request_lines or gpiod.request_lines)(
                str(chip), consumer="edged", config={offset: settings}
            )
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot take GPIO line {offset} of {chip}: {error}. {_HELP}") from error

    def set(self, unlocked: bool) -> None:
        self._request.set_value(self._offset, self._values[unlocked])

    def close(self) -> None:
        try:
            self.set(False)
        finally:
            self._request.release()


class GpiodOptions(RelayOptions):
    """A relay on a GPIO line of a Raspberry Pi or a Jetson."""

    use = "gpiod"

    chip: str | None = Field(
        default=None,
        description="The chip's label (`pinctrl-rp1`) or device. Default: the chip that has a line of that "
        "name; for a number, the pin header's, or on other boards `/dev/gpiochip0`.",
    )
    line: int | str = Field(description="The line's name (`GPIO17`), or its offset on the chip (17).")
    active_low: bool = Field(
        description="True if the board switches on when the line is low. The wrong value holds the door open."
    )

    def _find(self) -> tuple[Path, int]:
        return find_line(self.chip, int(self.line) if str(self.line).isdecimal() else self.line)

    def device_files(self) -> list[Path]:
        return [self._find()[0]]

    def build(self, context: Context) -> GpioRelay:
        return GpioRelay(*self._find(), self.active_low)
