"""Models, calibration and the gallery: whether this node can name anyone."""

from collections.abc import Generator
from contextlib import closing

from edged.api import UserError
from edged.calibration.store import SITE_FILE, Calibration
from edged.config import Config
from edged.config.profiles import CLASSIC, CLASSIC_LIMIT, described, profile_of
from edged.doctor.finding import Finding, advice, failed, ok
from edged.doctor.machine import RECOVERY
from edged.gallery import Gallery
from edged.models import needed_by
from edged.recognition import Recogniser
from edged.services.door.keypad import shared_numbers
from edged.storage.database import examine


def _models(config: Config) -> Generator[Finding, None, bool]:
    context, files, whole = config.context(), needed_by(config), True
    for file in files:
        try:
            context.model(file)
        except (UserError, OSError) as error:
            whole = False
            yield failed("models", str(error), "run `edged models fetch`; offline, add `--from DIR`")
    if whole:
        yield ok("models", f"{len(files)} in {context.models_dir}, intact" if files else "none needed")
    return whole


def check_profile(config: Config) -> Finding:
    if profile_of(config) != CLASSIC:
        return ok("profile", described(config))
    fix = "for neural, run `edged models fetch`, remove any [detector] and [matcher] tables, and restart"
    return advice("profile", CLASSIC_LIMIT, fix)


def check_stages(config: Config) -> Generator[Finding, None, Recogniser | None]:
    """Returns the recogniser, if it can be built."""
    if not (yield from _models(config)):
        return None
    try:
        calibration = Calibration.for_site(config.data_dir, config.matcher.values())
    except UserError as error:
        yield failed("calibration", str(error), f"without its {SITE_FILE} the node uses the shipped one")
        return None
    try:
        recogniser = Recogniser(config, config.context(), calibration)
        recogniser.detector()
        if config.liveness:
            config.liveness.build(config.context())
    except Exception as error:  # noqa: BLE001 - a plugin may raise anything
        text = str(error) if isinstance(error, UserError) else repr(error)
        yield failed("stages", text, "correct that stage's table, or remove it; `edged plugins` lists others")
        return None
    level = advice if recogniser.fusion.can_name else failed
    for warning in recogniser.warnings:
        yield level("calibration", warning, "run `edged calibrate`, or go back to the default options")
    if not recogniser.warnings:
        chain = f"{config.detector.use} with {', '.join(config.matcher)}"
        yield ok("calibration", f"{chain}, at a false match rate of {config.decision.false_match_rate:g}")
    return recogniser


def check_gallery(config: Config) -> Finding:
    try:
        with closing(Gallery(config.data_dir, create=False)) as gallery:
            people, authority = gallery.people(), gallery.authority
        examine(gallery.path)
    except UserError as error:
        return failed("gallery", str(error), RECOVERY)
    if not people:
        fix = f"run `edged run` here and on {authority}" if authority else "run `edged enroll NAME PHOTO...`"
        return advice("gallery", f"nobody is enrolled in {gallery.path}", fix)
    if any(door.keypad for door in config.door.values()) and (shared := shared_numbers(people)):
        return advice("gallery", "; ".join(shared.values()), "give them other digits, with `--new-id`")
    return ok("gallery", f"{len(people)} enrolled in {gallery.path}")
