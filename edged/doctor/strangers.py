"""The self-check's findings: the daemon's trials so far, and a few seconds of new ones."""

import time
from collections.abc import Iterator
from contextlib import closing

from edged.api import UserError
from edged.config import Config
from edged.doctor.finding import Finding, advice, ok
from edged.gallery import Gallery, GalleryIndex
from edged.recognition import Recogniser
from edged.recognition.chain import MatcherFailed
from edged.services.self_check.trials import Trials
from edged.text import printable

WITHIN_S = 5.0
_FIX = "run `edged calibrate` on photos from this site"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def check_strangers(config: Config, recogniser: Recogniser) -> Iterator[Finding]:
    try:
        with closing(Gallery(config.data_dir, create=False)) as gallery:
            gallery_index = GalleryIndex(gallery, recogniser)
            gallery_index.refresh(WITHIN_S)
            trials, until_s = Trials(gallery_index, config.data_dir), time.monotonic() + WITHIN_S
            trials.follow_gallery()
            for _ in trials.try_photos():
                if time.monotonic() > until_s:
                    break
    except (UserError, MatcherFailed) as error:
        yield advice("strangers", f"their rate cannot be estimated: {error}", "mend that first")
        return
    estimate = trials.estimate()
    found = trials.summary(estimate)
    if found.rate is None:
        yield ok("strangers", "their rate can be estimated once two people are enrolled")
        return
    text = (
        f"about {_percent(found.rate)} get a name ({_percent(found.low)} to {_percent(found.high)}), by "
        f"{found.people} people and {found.visits} visits; {_percent(found.promised)} is promised"
    )
    if found.tightening:
        yield advice("strangers", f"{text}, and thresholds are raised by {found.tightening:g} for that", _FIX)
    elif estimate.tightening(found.promised, 0):
        later = "; a running daemon raises its thresholds meanwhile" * config.self_check.tighten
        yield advice("strangers", f"{text}, so the promise is broken", _FIX + later)
    else:
        yield ok("strangers", text)
    for pair in found.look_alikes:
        verdict = "are probably one person, or twins" if pair.one_person else "look alike"
        fix = "if they are one person, remove one; if not, keep both enrolled, and give them PINs at a door"
        yield advice("look-alikes", printable(f"{' and '.join(pair.names)} {verdict}"), fix)
    if more := found.look_alike_pairs - len(found.look_alikes):
        yield advice("look-alikes", f"{more} more pairs look alike", _FIX)
