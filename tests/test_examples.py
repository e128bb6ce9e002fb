"""The manual's examples. Those that install edged are in test_installed.py and tests/deploy."""

import json
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import cv2
import pytest
import tomli
import typer

from edged.cli import build_app
from edged.config import parse_config
from edged.runtime.made_up import made_up_visit

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", (ROOT / page).read_text(encoding="utf-8"))
    return [textwrap.dedent(block) for block in found]


def commands(page):
    """Each `edged` line's arguments, with whatever is in square brackets given."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if match := re.search(r"(?:^|sudo |\$\(|; do )edged ((?:'[^']*'|[^#>|;)&])*)", line):
            yield shlex.split(re.sub(r"\[(--[^]]*)\]", r"\1", match[1]))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_each_config_is_valid(page, tmp_path):
    so_far = {"camera": {"front": {"url": "/dev/video0"}}, "web": {}}
    for tables in map(tomli.loads, blocks(page, "toml")):
        if "project" in tables:  # a plugin's pyproject.toml
            continue
        for kind in ("camera", "door"):  # An example may add to an earlier one.
            earlier = so_far.get(kind, {})
            given = tables.get(kind, {})
            tables[kind] = earlier | {name: earlier.get(name, {}) | given[name] for name in given}
        so_far |= {key: tables[key] for key in ("camera", "door", "liveness", "web") if key in tables}
        parse_config(so_far | tables, tmp_path, page)


def test_each_command_and_option_exists():
    root, count = typer.main.get_command(build_app()), 0
    for page in PAGES:
        for arguments in commands(page):
            command, rest, count = root, arguments, count + 1
            while True:  # The parser knows options and counts arguments, but opens no file.
                context = command.context_class(command)
                _, rest, _ = command.make_parser(context).parse_args(list(rest))
                if not (rest and hasattr(command, "commands")):
                    break
                assert rest[0] in command.commands, (page, arguments)
                command, rest = command.commands[rest[0]], rest[1:]
            assert not rest, (page, arguments)
    assert count > 50


def test_the_event_shown_has_the_real_keys(tmp_path):
    (shown,) = map(json.loads, blocks("docs/mqtt.md", "json"))
    event, _ = made_up_visit(parse_config({}, tmp_path), "front", "Ada")
    assert [*shown, "test"] == list(event.payload())


def test_the_python_example_prints_what_the_page_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edged.toml").touch()
    exec(*blocks("docs/python.md", "python"), {})
    assert [capsys.readouterr().out] == blocks("docs/python.md", "text")


def test_a_frigate_library_is_enrolled_as_the_page_says(edged, monkeypatch):
    monkeypatch.chdir(edged.folder)
    for name, person in (("Ada", "s5"), ("train", "s40")):
        photo = edged.folder / f"faces/{name}/{name}-1767225600.123456.webp"
        photo.parent.mkdir(parents=True)
        cv2.imwrite(str(photo), edged.faces.photo(person, 1))
    for arguments in commands("docs/frigate.md"):
        assert edged(*arguments).status == 0
    assert edged.names() == ["Ada"]


@pytest.mark.long
def test_the_commands_on_people_run(edged, monkeypatch):
    """Each starts from the people that those before it left, and with Ada enrolled."""
    monkeypatch.chdir(edged.folder)
    for number, name in enumerate(("ada1.jpg", "ada2.heic"), 1):
        edged.photo("s5", number, name)
    edged.photo("s16", 1, "photos/ada.jpg")  # The roster's Ada Lovelace is someone else.
    edged.photo("s22", 1, "staff/Ben/1.png")
    edged.photo("s10", 1, "other.png")
    edged.photo("s12", 1, "photos/1008.jpg")
    (edged.folder / "roster.csv").write_text(blocks("docs/people.md", "csv")[0])
    for arguments in commands("docs/people.md"):
        if "--camera" in arguments or "staff.xlsx" in arguments:
            continue
        if "Ada" in arguments and arguments[0] != "enroll" and "Ada" not in edged.names():
            edged("enroll", "Ada", "other.png", "--force")
        if "KEY" in arguments:
            arguments[arguments.index("KEY")] = json.loads(edged("people", "photos", "Ada", "--json").out)[0][
                "key"
            ]
        ran = edged(*arguments, typed="481516\n" if "--pin" in arguments else "y\n")
        assert ran.status == 0, (arguments, ran.err)


def test_the_plugin_guides_contract_tests_pass(tmp_path):
    (example,) = (block for block in blocks("docs/plugins.md", "python") if "Contract" in block)
    (tmp_path / "test_guide.py").write_text(example)
    path = f"pythonpath={shlex.quote(str(ROOT / 'examples/edged-gradients'))}"
    command = [sys.executable, "-m", "pytest", "-q", "-o", path, "-k", "finite or described"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
