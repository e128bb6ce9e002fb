"""edged as a user installs it: into a new environment, from the package index, far from the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]
CHECKOUT = Path(__file__).parents[1]


@pytest.fixture
def shell(tmp_path):
    """Runs a script in an activated, empty environment. `clone` holds what is committed."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, tmp_path / "clone"], check=True)
    inherited = {name: value for name, value in os.environ.items() if not re.match("EDGED_|PYTHON", name)}
    environment = inherited | {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}"}

    def run(script):
        command = ["sh", "-ec", script]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    "install",
    [
        'pip wheel -q --no-deps ./clone; pip install -q --no-compile "$(ls edged-*.whl)[demo]"',
        'pip install -q --no-compile "edged[demo] @ git+file://localhost$PWD/clone"',
    ],
    ids=["wheel", "git"],
)
def test_the_demo_runs_outside_the_checkout(shell, install):
    printed = shell(f"{install}; rm -rf clone; edged demo")
    assert re.search(r"Named [45] of 5 enrolled people and 0 of 5 strangers", printed)
    assert shell(re.search(r"edged -c .* explain .*", printed)[0]).startswith("Named")


def test_the_plugin_guide_works_as_written(shell):
    steps = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/plugins.md").read_text(), re.DOTALL)
    shell("pip install -q --no-compile ./clone pytest")
    printed = "".join(shell(f"cd clone\n{step}") for step in steps)
    before, after = re.findall(r"^photos/(\w+)/\d+.png: (.*)", printed, re.MULTILINE)
    assert before[1].startswith(f"unknown (uncalibrated; nearest is {before[0]} ")
    assert after[1].startswith(f"{after[0]} (score ")
