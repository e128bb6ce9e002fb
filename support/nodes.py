"""One node's folder, with the real commands."""

import json
from typing import NamedTuple

import cv2
from typer.testing import CliRunner

from edged.api import Unavailable, UserError
from edged.cli import build_app
from edged.gallery import Gallery

QUICK_CHAIN = "[matcher.asift]\n"


class Ran(NamedTuple):
    status: int
    out: str
    err: str


class NodeFolder:
    """A config, its gallery, and the real commands run in this process."""

    def __init__(self, folder, faces):
        folder.mkdir(exist_ok=True)
        self.folder, self.faces = folder, faces
        self.config, self.data = folder / "edged.toml", folder / "data"
        self.config.write_text(QUICK_CHAIN)

    def __call__(self, *arguments, typed=None):
        result = CliRunner().invoke(build_app(), ["-c", *map(str, (self.config, *arguments))], input=typed)
        if isinstance(result.exception, UserError | Unavailable):
            status = 2 if isinstance(result.exception, UserError) else 1
            return Ran(status, result.stdout, f"{result.stderr}{result.exception}")
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return Ran(result.exit_code, result.stdout, result.stderr)

    def save(self, name, bgr):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", bgr)[1].tobytes())
        return path

    def photo(self, person, number, name=None):
        return self.save(name or f"{person}-{number}.png", self.faces.photo(person, number))

    def people(self):
        return json.loads(self("people", "list", "--json").out)

    def names(self):
        return [person["name"] for person in self.people()]

    def identified(self, *photos):
        lines = map(json.loads, self("identify", "--json", *photos).out.splitlines())
        return [(line["faces"][0]["person"] or {}).get("name") for line in lines]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in sorted(self.data.rglob("*")) if path.is_file())

    def revision(self):
        gallery = Gallery(self.data)
        try:
            return gallery.revision
        finally:
            gallery.close()
