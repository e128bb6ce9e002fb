"""The unit and the scripts, as their own tools judge them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli

ROOT = Path(__file__).parents[2]
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def analyse(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, check=False)


@pytest.fixture(params=["plain", "jetson"])
def unit(request, tmp_path):
    """With this environment's program, since `verify` wants one that exists."""
    text = (ROOT / "systemd/edged.service").read_text()
    (path := tmp_path / "edged.service").write_text(text.replace("/opt/edged/venv/bin/edged", sys.executable))
    if request.param == "jetson":
        (drop_ins := tmp_path / "edged.service.d").mkdir()
        shutil.copy(ROOT / "systemd/jetson.conf", drop_ins)
    return path


@needs_systemd
def test_systemd_finds_no_fault(unit):
    result = analyse("verify", unit)
    about_edged = [line for line in (result.stdout + result.stderr).splitlines() if "edged" in line]
    assert (result.returncode, about_edged) == (0, [])


@needs_systemd
def test_the_exposure_is_at_most_2_5(unit):
    if "--offline" not in analyse("--help").stdout:
        pytest.skip("needs systemd 250")
    report = analyse("security", "--offline=true", unit).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_shellcheck_finds_no_fault():
    subprocess.run(["shellcheck", *ROOT.glob("deploy/*.sh")], check=True)


@pytest.mark.parametrize("arguments", [["unistall"], ["uninstall", "--purge"]])
def test_the_installer_refuses_what_it_does_not_know(arguments):
    result = subprocess.run([ROOT / "deploy/install.sh", *arguments], capture_output=True, check=False)
    assert result.returncode == 2
    assert b"uninstall" in result.stderr


@pytest.mark.parametrize("file", ["deploy/install.sh", "deploy/docker/Dockerfile"])
def test_every_extra_that_a_node_may_need_is_installed(file):
    extras = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    installed = re.search(r"pip install .*\[([a-z,]+)\]", (ROOT / file).read_text())[1]
    assert set(installed.split(",")) == extras.keys() - {"dev", "demo", "eval"}
