from pathlib import Path

import pytest

from edged.api import Context, UserError
from edged_plugins.relays.gpio import Chip, GpiodOptions, GpioRelay, find_line

line = pytest.importorskip("gpiod.line")


class Request:
    def __init__(self):
        self.calls = []

    def __call__(self, chip, consumer, config):
        self.config = config
        return self

    def set_value(self, offset, value):
        self.calls.append((offset, value))

    def release(self):
        self.calls.append("released")


def test_the_line_is_taken_locked_and_left_locked():
    request = Request()
    relay = GpioRelay(Path("/dev/gpiochip0"), 17, True, request)
    relay.set(True)
    relay.close()
    settings = request.config[17]
    assert (settings.direction, settings.active_low) == (line.Direction.OUTPUT, True)
    assert settings.output_value == line.Value.INACTIVE
    assert request.calls == [(17, line.Value.ACTIVE), (17, line.Value.INACTIVE), "released"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_path_that_is_no_gpio_chip_is_explained(tmp_path, exists):
    if exists:
        (tmp_path / "chip").touch()
    with pytest.raises(UserError, match="Cannot take GPIO line 17"):
        GpiodOptions(chip=str(tmp_path / "chip"), line=17, active_low=False).build(
            Context(tmp_path, tmp_path)
        )


# Labels and line names as in the kernels' device trees and NVIDIA's Jetson.GPIO.
PINS = ["ID_SDA", "ID_SCL", *(f"GPIO{number}" for number in range(2, 28))]
RP1, PI_4 = ("pinctrl-rp1", PINS), ("pinctrl-bcm2711", PINS)
INTERNAL = ("gpio-brcmstb@107d508500", ["-", "2712_BOOT_CS_N", *["-"] * 30])
ORIN = ("tegra234-gpio", [*[None] * 112, "PR.04"])
ALWAYS_ON = ("tegra234-gpio-aon", ["PAA.00", "PAA.01"])
EXPANDER = ("mcp23017", ["RELAY", *[None] * 19])
LOCKED = None


def find(dev, board, chip, wanted):
    """The chip's number and the offset. A number in place of a chip is a link to that one."""
    for number, entry in board.items():
        if isinstance(entry, int):
            (dev / f"gpiochip{number}").symlink_to(f"gpiochip{entry}")
        else:
            (dev / f"gpiochip{number}").touch()

    def read(path):
        if (entry := board[int(path.resolve(strict=True).name[8:])]) is LOCKED:
            raise PermissionError(13, "Permission denied")
        return Chip(path, *entry)

    path, offset = find_line(chip and chip.replace("/dev", str(dev)), wanted, dev, read)
    return int(path.resolve().name[8:]), offset


@pytest.mark.parametrize(
    ("board", "chip", "wanted", "expected"),
    [
        ({0: INTERNAL, 4: RP1}, None, 17, (4, 17)),
        ({0: INTERNAL, 4: RP1}, None, "GPIO17", (4, 17)),
        ({0: RP1, 4: 0, 10: INTERNAL}, None, 17, (0, 17)),
        ({0: RP1, 4: 0}, "/dev/gpiochip4", 17, (0, 17)),
        ({0: LOCKED, 15: RP1}, "pinctrl-rp1", 17, (15, 17)),
        ({0: PI_4, 2: EXPANDER}, "/dev/gpiochip2", 3, (2, 3)),
        ({0: PI_4, 2: EXPANDER}, None, "RELAY", (2, 0)),
        ({0: ALWAYS_ON, 1: ORIN}, None, 112, (1, 112)),
        ({0: ORIN, 1: ALWAYS_ON}, None, "PAA.01", (1, 1)),
        ({0: EXPANDER, 1: EXPANDER}, None, 17, (0, 17)),
    ],
)
def test_the_line_is_found_whatever_number_its_chip_has(tmp_path, board, chip, wanted, expected):
    assert find(tmp_path, board, chip, wanted) == expected


@pytest.mark.parametrize(
    ("board", "chip", "wanted", "why"),
    [
        ({}, None, 17, "chips: none"),
        ({0: PI_4}, "/dev/gpiochip4", 17, "No such file"),
        ({0: PI_4}, "pinctrl-rp1", 17, "chips: pinctrl-bcm2711"),
        ({0: PI_4}, None, 99, "no such line"),
        ({0: PI_4}, None, "GPIO99", "no chip has it"),
        ({0: EXPANDER, 4: LOCKED}, None, 17, "Permission denied"),
        ({0: INTERNAL, 4: RP1}, "/dev/gpiochip0", 17, "not to its header"),
        ({0: PI_4, 2: EXPANDER, 3: EXPANDER}, None, "RELAY", "several chips"),
    ],
)
def test_no_other_line_is_ever_taken_instead(tmp_path, board, chip, wanted, why):
    with pytest.raises(UserError, match=why):
        find(tmp_path, board, chip, wanted)
