"""Whole commands, in CPU time, on small and ten-times-large inputs."""

import csv
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2

from benchmarks import datasets as data
from benchmarks.accuracy.profiles import CLASSIC, NEURAL, Profile
from benchmarks.accuracy.videos import couple_photos
from benchmarks.markdown import table
from edged.evaluation.samples import Sample, by_person

SIZES = (100, 1000)


def _children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class CommandFolder:
    """A folder with a config, in which commands run."""

    def __init__(self, folder: Path, profile: Profile) -> None:
        folder.mkdir(exist_ok=True)
        self.folder, self.config = folder, folder / "edged.toml"
        self.configure(profile)

    def configure(self, profile: Profile, more: str = "") -> None:
        matchers = "".join(f"[matcher.{matcher}]\n" for matcher in profile.matchers)
        self.config.write_text(f'[detector]\nuse = "{profile.detector}"\n{matchers}{more}')

    def run(self, *arguments: object) -> str:
        """Status 1 is allowed: LFW has photos that enrolment rightly refuses."""
        command = [sys.executable, "-m", "edged", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def seconds(self, *arguments: object) -> str:
        before_s = _children_s()
        self.run(*arguments)
        return f"{_children_s() - before_s:.1f} s"

    def lay_out(self, name: str, samples: Sequence[Sample]) -> Path:
        for sample in samples:
            (self.folder / name / sample.person).mkdir(parents=True, exist_ok=True)
            shutil.copy(sample.path, self.folder / name / sample.person)
        return self.folder / name


def one_each(count: int) -> list[Sample]:
    return [own[0] for own in by_person(data.lfw(odd=False)).values()][:count]


def thousand() -> Path:
    """A data folder with 1,000 people, the two of the videos among them. It is kept between runs."""
    site = CommandFolder(data.CACHE / "thousand", NEURAL)
    if not (site.folder / "done").exists():
        photos = site.lay_out("photos", one_each(998))
        for name, own in couple_photos().items():
            (photos / name).mkdir(exist_ok=True)
            for number, bgr in enumerate(own):
                cv2.imwrite(str(photos / name / f"{number}.png"), bgr)
        site.run("enroll", "--force", "--folder", photos)
        (site.folder / "done").touch()
    site.run("identify", one_each(1)[0].path)
    return site.folder / "data"


@contextmanager
def site_of_a_thousand() -> Iterator[CommandFolder]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(thousand(), Path(folder, "data"))
        yield CommandFolder(Path(folder), NEURAL)


def _batch(folder: Path, profile: Profile, size: int) -> dict[str, str]:
    site, other = CommandFolder(folder / "one", profile), CommandFolder(folder / "other", profile)
    photos = site.lay_out("photos", one_each(size))
    pairs = site.lay_out(
        "pairs", [s for own in by_person(data.repeated(data.lfw(False))).values() for s in own][:size]
    )
    with (folder / "roster.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("name", "groups"), *((s.person, "staff") for s in one_each(size))])
    site.run("identify", one_each(1)[0].path)  # Models are converted on first use.
    times = {
        "`enroll --folder`": site.seconds("enroll", "--folder", photos),
        "The same again": site.seconds("enroll", "--folder", photos),
        "`identify` on a folder": site.seconds("identify", photos),
        "`sort`": site.seconds("sort", pairs, "--out", folder / "sorted"),
        "`people export`": site.seconds("people", "export", folder / "export"),
        "`people import`": other.seconds("people", "import", folder / "export"),
        "`people import`, a roster of changes": site.seconds("people", "import", folder / "roster.csv"),
        "`eval`": site.seconds("eval", pairs),
        "`eval`, cached": site.seconds("eval", pairs),
        "`calibrate`": site.seconds("calibrate", pairs),
    }
    other.configure(CLASSIC if profile is NEURAL else NEURAL)
    return times | {"New templates for the other profile": other.seconds("identify", one_each(1)[0].path)}


def batches() -> str:
    columns = {}
    for profile in (NEURAL, CLASSIC):
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                columns[f"`{profile.name}`, {size:,}"] = _batch(Path(folder), profile, size)
    rows = zip(next(iter(columns.values())), *(own.values() for own in columns.values()), strict=True)
    return table(["Photos:", *columns], rows)
