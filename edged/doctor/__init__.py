"""Checks a node, and says how to put right what is wrong. A check that fails stops no other."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from edged.api import UserError
from edged.clock import Clock
from edged.config import load_config
from edged.config.files import SEARCHED
from edged.doctor import machine, recognition
from edged.doctor.cameras import check_cameras
from edged.doctor.finding import Finding, advice, failed, ok
from edged.doctor.permissions import check_permissions
from edged.doctor.strangers import check_strangers
from edged.storage.files import hand_over


def examine(path: Path | None, frames_dir: Path, watch_s: float) -> Iterator[Finding]:
    """`path` is the config file. Each camera is watched for `watch_s`, and a marked frame of it is saved."""
    try:
        config = load_config(path)
    except UserError as error:
        fix = "correct it (docs/options.md lists every option), or write a new one with `edged init --force`"
        yield failed("config", str(error), fix)
        return
    if path is None:
        yield advice("config", "there is no config file, so the defaults apply", "run `edged init`")
    else:
        yield ok("config", f"{path}, for the node {config.node}")
    is_service = path is not None and path.absolute() == SEARCHED[-1]

    # First, since opening the gallery as root mends ownership, and the daemon's faults would go unexplained.
    yield from check_permissions(config, path, is_service)
    try:
        yield recognition.check_profile(config)
        recogniser = yield from recognition.check_stages(config)
        yield recognition.check_gallery(config)
        if recogniser and recogniser.fusion.can_name:
            yield from check_strangers(config, recogniser)
        yield from machine.check_databases(config.data_dir)
        yield machine.check_broker(config)
        yield from machine.check_sinks(config)
        yield from check_cameras(config, recogniser, frames_dir, watch_s)
    finally:
        hand_over(config.data_dir)
    yield machine.check_clock(config, Clock().synchronised())
    folder = machine.nearest_folder(config.data_dir)
    yield machine.check_disk(config.data_dir, shutil.disk_usage(folder).free, machine.file_system(folder))
    if is_service:
        yield from machine.check_service()
