import json
import subprocess
import sys

import pytest

from support.nodes import NodeFolder


@pytest.fixture(scope="module")
def site(tmp_path_factory, faces):
    """The built-in classic profile, with Ada enrolled."""
    site = NodeFolder(tmp_path_factory.mktemp("identify"), faces)
    site.config.write_text("")
    assert site("enroll", "Ada", *(site.photo("s5", n) for n in (1, 2, 3))).status == 0
    return site


def lines(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


def test_json_has_the_documented_shape_with_the_largest_face_first(site, faces):
    scene = faces.frame("s40", 2, (150, 240), 1.4, faces.frame("s5", 2, (430, 240), 2.2))
    given = f"{site.save('two.png', scene).parent}/./two.png"
    (line,) = lines(site("identify", "--json", given))
    assert (line["file"], line["error"]) == (given, None)
    ada, stranger = line["faces"]
    assert ada["person"] == {"id": site.people()[0]["id"], "name": "Ada"}
    assert ada["score"] == ada["candidates"][0]["score"] >= ada["threshold"] > stranger["score"]
    assert list(ada["scores"]) == ["asift", "ps", "bayes"]
    assert ada["box"][0] > 300 > stranger["box"][0]
    assert (stranger["person"], stranger["candidates"][0]["name"]) == (None, "Ada")


def test_a_broken_file_is_reported_and_the_rest_are_done_in_order(site, faces):
    whole = site.photo("s5", 2)
    (cut := site.folder / "cut.png").write_bytes(whole.read_bytes()[:200])
    files = [cut, whole, site.folder / "absent.jpg", site.save("empty.png", faces.blank())]
    ran = site("identify", "--json", *files)
    assert ran.status == 1
    assert [(line["file"], len(line["faces"]), bool(line["error"])) for line in lines(ran)] == [
        (str(file), *rest)
        for file, rest in zip(files, [(0, True), (1, False), (0, True), (0, False)], strict=True)
    ]
    assert "cut.png: damaged picture" in ran.err


def test_a_folder_is_read_without_the_litter_of_desktops(site):
    folder = site.photo("s5", 2, "card/DCIM/1.png").parents[1]
    for litter in (".DS_Store", "Thumbs.db"):
        (folder / litter).write_bytes(b"x")
    ran = site("identify", folder)
    assert (ran.status, ran.out.count("\n")) == (0, 1)
    assert "1.png: Ada (score" in ran.out


def test_help_loads_no_heavy_library():
    code = "import sys, edged.cli; edged.cli.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "cv2", "pydantic", "onnxruntime", "av", "fastapi"} & set(loaded.split())
