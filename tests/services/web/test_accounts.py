import pytest
from typer.testing import CliRunner

from edged.api import UserError
from edged.cli import build_app
from edged.services.web.accounts import Accounts, Throttle


def test_sessions_expire_and_end_with_the_password(tmp_path):
    now = [0.0]
    accounts = Accounts(tmp_path, lambda: now[0])
    assert accounts.check_password("admin", "") is None
    accounts.set_password("Ada", "café au lait")
    assert accounts.check_password("ada", "cafe\u0301 au lait") == "Ada"
    short, long = (accounts.issue("session", "Ada", lasts_s=lasts_s) for lasts_s in (10, 100))
    now[0] = 10
    assert (accounts.caller(short), accounts.caller(long).actor) == (None, "web:Ada")
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"au lait" not in stored and long.encode() not in stored
    accounts.set_password("ada", "something else")
    assert accounts.caller(long) is None


def test_the_wait_doubles_and_ends_with_a_success():
    now = [0.0]
    throttle = Throttle(2, lambda: now[0])
    assert [throttle.attempt("a") for _ in range(3)] + [throttle.attempt("b")] == [0, 0, 15, 0]
    now[0] = 15
    assert [throttle.attempt("a") for _ in range(2)] == [0, 30]
    throttle.succeeded("a")
    assert throttle.attempt("a") == 0


def test_the_commands_add_list_and_revoke_and_are_audited(tmp_path):
    (tmp_path / "edged.toml").write_text("[web]\n")

    def edged(*arguments, typed=None):
        arguments = ["-c", str(tmp_path / "edged.toml"), *arguments]
        return CliRunner().invoke(build_app(), arguments, input=typed, catch_exceptions=False).stdout

    with pytest.raises(UserError, match="10 to"):
        edged("web", "user", "ada", typed="short\n")
    assert "http://127.0.0.1:8080" in edged("web", "user", "ada", typed="long enough now\r\n")
    token, accounts = edged("web", "token", "script").strip(), Accounts(tmp_path / "data")
    assert (accounts.check_password("ada", "long enough now"), accounts.caller(token).kind) == ("ada", "api")
    edged("web", "revoke", "script")
    assert (accounts.caller(token), edged("web", "list").split()) == (None, ["user", "ada"])
    assert "account removed" in edged("audit", "--limit", "1")
    assert len(edged("audit", "--csv", "--since", "yesterday").splitlines()) == 4
    assert edged("audit", "--until", "2d") == ""
    with pytest.raises(UserError, match="No door is named"):
        edged("audit", "--door", "mian")
    edged("web", "token", "bell", "--role", "receptionist")
    edged("web", "role", "ada", "receptionist")
    assert edged("web", "list") == "user   ada (receptionist)\napi    bell (receptionist)\n"
