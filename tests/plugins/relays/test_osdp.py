"""The reader against libosdp's own controller, over a pseudo-terminal."""

import time
from contextlib import ExitStack, closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.api import Unavailable, UserError
from edged_plugins.relays.osdp import FORMATS, OsdpOptions
from support.servers import until

osdp = pytest.importorskip("osdp")
from support.controller import GREEN, KEY, RED, Controller  # noqa: E402


def options(**more):
    return OsdpOptions.model_validate({"port": "none", "key_file": "key", **more})


@pytest.fixture
def line(tmp_path):
    with ExitStack() as stack:

        def connect(key=KEY, ready=True, before=lambda: None, **more):
            controller = stack.enter_context(Controller(tmp_path, key))
            before()
            table = {key: value for key, value in controller.table.items() if key != "use"}
            reader = stack.enter_context(closing(options(**table | more).build(None)))
            if ready:
                controller.start()
                until(lambda: controller.secure and not reader.trouble())
            return controller, reader

        yield connect


def test_a_26_bit_card_worked_by_hand():
    # 1 + 0 ones in the first twelve bits; 0 + 1 in the last twelve.
    assert options(facility_code=1).bits("1") == "1" + "00000001" + "0000000000000001" + "0"
    with pytest.raises(UserError, match="up to 65535"):
        options(facility_code=1).bits("65536")
    with pytest.raises(ValueError, match="up to 255"):
        options(facility_code=256)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(sorted(FORMATS)), st.integers(1, 2**64 - 1), st.integers(0, 63))
def test_a_number_is_sent_whole_or_not_at_all(form, number, shift):
    number, size = number >> shift, int(form[-2:])
    if number >= 2 ** (size - 2 * form.startswith("wiegand")):
        with pytest.raises(UserError):
            options(format=form).bits(str(number))
        return
    bits = options(format=form).bits(str(number))
    if form.startswith("wiegand"):
        half = (size + 1) // 2
        assert (bits[:half].count("1") % 2, bits[-half:].count("1") % 2) == (0, 1)
    assert (len(bits), int(bits[1:-1] if form.startswith("wiegand") else bits, 2)) == (size, number)


@pytest.mark.parametrize("text", ["", "abc", "z" * 32, "303132333435363738393a3b3c3d3e3f"])
def test_a_key_that_is_damaged_or_public_is_refused(tmp_path, text):
    (tmp_path / "key").write_text(text)
    with pytest.raises(UserError, match="key"):
        options(key_file=tmp_path / "key", pair=True).build(None)


def test_the_controller_gets_each_number_once_in_secret_and_its_light_is_the_answer(line):
    controller, reader = line(format="raw56", answer_s=1.5)
    steady = osdp.commands.PermanentLEDParams(on_color=osdp.LEDColor.Red, on_count=1)
    resting, number = osdp.commands.LED(permanent=steady), 0x04A1B2C3D4E5F6
    green_then_red = osdp.commands.LED(temporary=GREEN.temporary, permanent=steady)
    for controller.answer, expected in [
        (GREEN, True),
        (RED, False),
        (green_then_red, True),
        (resting, False),
        (None, None),
    ]:
        assert reader.present(str(number), 3) is expected
    assert [int(card.bits, 2) for card in controller.cards] == [number] * 5
    assert number.to_bytes(7, "big") not in controller.heard


@pytest.mark.long
@pytest.mark.parametrize("key", [None, bytes(16)], ids=["no secure channel", "another key"])
def test_no_number_goes_to_a_controller_without_the_key(line, key):
    controller, reader = line(key, ready=False)
    controller.start(flags=())
    until(lambda: "secure channel" in reader.trouble())
    time.sleep(1)
    with pytest.raises(Unavailable):
        reader.present("1", 3)
    assert controller.cards == []


@pytest.mark.parametrize("fault", ["cut", pytest.param("deaf", marks=pytest.mark.long)])
def test_no_number_arrives_late_when_the_line_returns(line, fault):
    controller, reader = line(answer_s=0.1)
    if fault == "cut":
        controller.cut = True
        time.sleep(0.2)
        with pytest.raises(Unavailable):
            reader.present("1", 0.3)
    else:  # The reply that holds the card is lost, so the controller asks for it again.
        controller.deaf = True
        assert reader.present("1", 0.5) is None
        time.sleep(0.6)
    controller.cut = controller.deaf = False
    time.sleep(2)
    controller.start()
    until(lambda: controller.secure and not reader.trouble())
    reader.present("2", 3)
    assert until(lambda: [card.number for card in controller.cards]) == [2]


@pytest.mark.long
def test_a_port_that_is_missing_is_reported_and_used_once_it_appears(line, tmp_path):
    controller, reader = line(ready=False, port=str(tmp_path / "adapter"))
    until(lambda: "cannot use" in reader.trouble())
    (tmp_path / "adapter").symlink_to(controller.table["port"])
    until(lambda: "no controller polls address 7" in reader.trouble())
    controller.start()
    until(lambda: not reader.trouble())
    assert reader.present("1", 3) is True


@pytest.mark.long
def test_pairing_takes_one_key_and_presents_nothing_before(line, tmp_path):
    key_file = tmp_path / "osdp.key"
    controller, reader = line(ready=False, before=key_file.unlink, pair=True)
    until(lambda: "give it a key" in reader.trouble())
    with pytest.raises(Unavailable):
        reader.present("1", 3)
    controller.start(flags=[osdp.LibFlag.InstallMode])
    until(lambda: not reader.trouble())
    assert reader.present("2", 3) is True
    controller.send(osdp.commands.Keyset(data=bytes(range(16))))
    time.sleep(0.5)
    assert (key_file.read_text().strip(), key_file.stat().st_mode & 0o77) == (KEY.hex(), 0)
    assert [card.number for card in controller.cards] == [2]
