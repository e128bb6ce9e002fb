import json
import re
import shlex
import subprocess
import sys

import cv2
import pytest

from edged.api import UserError
from edged.demo.show import run_demo
from support.servers import write_video

DEMO = shlex.join([sys.executable, "-m", "edged", "demo", "--dir", "Zoë's demo"])


def shell(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def printed(folder):
    return shell(DEMO, folder)


@pytest.fixture(scope="module")
def suggested(printed):
    lines = [line for line in printed.partition("Try next:")[2].splitlines() if line.startswith("  ")]
    return dict(zip(("list", "identify", "explain", "eval", "run", "enroll", "camera"), lines, strict=True))


def names_in(events):
    return {event["person"]["name"] for event in map(json.loads, events.splitlines()) if event["person"]}


def test_a_subscriber_hears_the_enrolled_named_and_no_stranger(printed, folder):
    left = re.findall(r"edged/demo/front/event +left +(\S+) .*\(really (\w+)(, a stranger)?\)", printed)
    assert [name for name, _, stranger in left if stranger] == ["-"] * 5
    named = sum(name == person for name, person, _ in left)
    assert named >= 4
    assert f"Named {named} of 5 enrolled people and 0 of 5 strangers." in printed
    assert re.findall(r"edged/demo/status +(\w+)", printed) == ["online", "offline"]
    assert cv2.imread(str(folder / "Zoë's demo/demo.png")).std() > 10


def test_the_gallery_and_photos_are_left_to_try(suggested, folder):
    known, stranger = shell(suggested["identify"], folder).splitlines()
    assert re.search(r"photos/(\w+)/\d+.png: \1 ", known)
    assert ": unknown" in stranger


@pytest.mark.long
@pytest.mark.timeout(900)
def test_every_suggestion_works_and_a_second_run_keeps_the_users_face(suggested, folder, faces):
    assert "s10" in shell(suggested["list"], folder)
    assert shell(suggested["explain"], folder).startswith("Named")
    assert "Ranked first" in shell(suggested["eval"], folder)
    assert len(names_in(shell(suggested["run"], folder))) >= 4

    write_video(folder / "me.mp4", [faces.frame("s35", 1 + n // 10, (290 + n, 240)) for n in range(60)])
    shell(suggested["enroll"].replace("/dev/video0", "me.mp4"), folder)
    assert "0 of 5 strangers" in shell(DEMO, folder)
    assert names_in(shell(suggested["camera"].replace("/dev/video0", "me.mp4"), folder)) == {"Your Name"}


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "edged.toml").write_text("# mine")
    with pytest.raises(UserError, match="holds other files"):
        run_demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["edged.toml"]
