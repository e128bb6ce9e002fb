"""Only the config changes. The example plugin comes from its own wheel, through its entry point."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from edged.demo.photos import write_people

EXAMPLE = Path(__file__).parents[1] / "examples/edged-gradients"


def test_the_config_alone_swaps_adds_and_removes_a_matcher(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "packages")}
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def identify(*matchers):
        (tmp_path / "edged.toml").write_text("".join(f"[matcher.{name}]\n" for name in matchers))
        [face] = json.loads(python("-m", "edged", "identify", "--json", "probe/s12/4.png"))["faces"]
        assert list(face["scores"]) == list(matchers)
        assert None not in face["scores"].values()
        assert face["candidates"][0]["name"] == "s12"
        return face["person"]

    write_people(tmp_path / "people", ["s10", "s12", "s22"], [1, 2, 3])
    write_people(tmp_path / "probe", ["s12"], [4])
    (tmp_path / "people/CREDIT.txt").unlink()
    (tmp_path / "edged.toml").touch()
    python("-m", "edged", "enroll", "--folder", "people")
    shutil.rmtree(tmp_path / "people")

    shutil.copytree(EXAMPLE, tmp_path / "example")
    python("-m", "build", "--wheel", "--no-isolation", "example")
    shutil.unpack_archive(next(tmp_path.glob("example/dist/*.whl")), tmp_path / "packages", "zip")

    assert identify("gradients") is None  # It ranks; until it is calibrated it gives no name.
    added = identify("asift", "ps", "bayes", "lbp", "gradients")
    assert added["name"] == "s12"
    assert identify("asift") == added
