import pytest

from edged.api import Context, UserError
from edged_plugins.relays.gpio import GpiodOptions, GpioRelay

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
    relay = GpioRelay(GpiodOptions(line=17, active_low=True), request)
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
