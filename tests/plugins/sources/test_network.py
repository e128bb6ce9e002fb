from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.api import UserError, without_secrets
from edged_plugins.sources.network import RtspOptions
from support.scenes import configured

passwords = st.text("abXY019 é" + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", max_size=12)
places = st.sampled_from(["cam", "10.0.0.2:554/a/b?c=1&d=2", "[::1]:8554/live", "nvr:554/user=x&pw=y@z&ch=1"])


@given(passwords, places, st.booleans())
def test_any_password_is_found_raw_or_encoded(password, place, encode):
    url = f"rtsp://admin:{quote(password, safe='') if encode else password}@{place}"
    address = RtspOptions(url=url).address()
    assert address.url == f"rtsp://{place}"
    assert ("admin", password) in address.logins
    sent = urlsplit(address.url_with(("admin", password)))
    assert (unquote(sent.password), sent.netloc.split("@")[1]) == (password, place.split("/")[0])


@given(passwords)
def test_no_part_of_a_password_survives_in_a_message(password):
    assert without_secrets(f"cannot open rtsp://admin:{password}@cam:554/s?token=1 now") == (
        "cannot open rtsp://cam:554 now"
    )


@pytest.mark.parametrize("url", ["rtsp://cam/live@2", "rtsp://[::1]/a@b", " RTSP://cam/live@2\n"])
def test_an_at_sign_in_the_path_is_no_login(url):
    assert RtspOptions(url=url).address().logins == (None,)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@",
        "rtsp://admin:hunter2/stream",
        "rtsp://admin:hunter2@cam:99999/",
        "rtsp://admin:hunter2@cam/a\r\nb",
        "rtps://admin:hunter2@cam/",
        "mqtt://admin:hunter2@broker/topic",
    ],
)
def test_a_malformed_address_is_refused_without_being_repeated(tmp_path, url):
    with pytest.raises(UserError, match=r"camera\.front") as caught:
        configured(tmp_path, camera={"front": {"url": url}})
    assert "hunter2" not in str(caught.value)


def test_a_password_file_may_end_in_a_windows_line_ending(tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf a%41 \r\n")
    table = {"url": "rtsp://cam/", "username": "admin", "password_file": "secret"}
    options = configured(tmp_path, camera={"front": table}).camera["front"]
    assert options.address().logins == (("admin", " a%41 "),)
    (tmp_path / "secret").unlink()
    with pytest.raises(UserError, match="secret: No such file"):
        options.build(None)
