"""Keeps a recogniser's index in step with the gallery."""

import logging
import math
import threading
import time
from collections.abc import Mapping, Sequence
from itertools import chain, takewhile

from edged.api import Face, Template, UserError, Verdict
from edged.gallery.store import Gallery
from edged.gallery.templates import CachedTemplate
from edged.parallel import parallel_map
from edged.recognition import ChainStage, Index, Recogniser, Subject
from edged.recognition.index import TemplateLoader

log = logging.getLogger(__name__)

_STORED_TOGETHER = 32


class GalleryIndex:
    """Who is being looked for. Nobody until the first `refresh`, and never someone who withdrew consent."""

    def __init__(self, gallery: Gallery, recogniser: Recogniser) -> None:
        self.gallery = gallery
        self.recogniser = recogniser
        self._uncached: dict[tuple[str, str], Template | None] = {}
        self.index = self.enrolled = recogniser.index((), self.load)
        """`enrolled` leaves out the learned photos: they name people, but never vouch for another photo."""
        self.behind = False
        """Whether some photos still wait for their templates."""
        self._revision: int | None = None
        self._ready: set[str] = set()
        self._lock = threading.Lock()

    def identify(self, face: Face) -> Verdict:
        return self.recogniser.identify(face, self.index)

    def clear(self) -> None:
        """Look for nobody, until the next `refresh`."""
        with self._lock:
            if self._revision is not None:
                self.index = self.enrolled = self.recogniser.index((), self.load)
            self._revision, self.behind = None, False

    def refresh(self, within_s: float | None = None) -> bool:
        """Swap in a new index if the gallery has changed, and say whether it had.

        With `within_s`, building templates stops after about that long and goes on at the next call, so that
        a removal never waits for a large batch.
        """
        with self._lock:
            revision = self.gallery.revision
            if revision == self._revision and not self.behind:
                return False
            people = [person for person in self.gallery.people() if not person.withdrawn]
            learned: dict[str, list[str]] = {}
            for entry in self.gallery.learned():
                learned.setdefault(entry.person_id, []).append(entry.key)
            keys = [*chain(*learned.values()), *(key for person in people for key in person.photos)]
            stored = set(keys)
            for pair in [pair for pair in self._uncached.copy() if pair[1] not in stored]:
                del self._uncached[pair]
            waiting = self._build([key for key in reversed(keys) if key not in self._ready], within_s)
            self._ready = stored - waiting

            def index_with(extra: Mapping[str, list[str]], previous: Index) -> Index:
                own = ((person.identity, (*person.photos, *extra.get(person.id, ()))) for person in people)
                subjects = [
                    Subject(who, tuple(key for key in photos if key not in waiting), who.id in extra)
                    for who, photos in own
                ]
                return self.recogniser.index(subjects, self.load, previous)

            enrolled = index_with({}, self.enrolled)
            self.index, self.enrolled = index_with(learned, self.index) if learned else enrolled, enrolled
            self._revision, self.behind = revision, bool(waiting)
            return True

    def _build(self, keys: list[str], within_s: float | None) -> set[str]:
        """Make the templates that these photos lack. Returns the photos for which time ran out."""
        deadline = time.monotonic() + (math.inf if within_s is None else within_s)
        lacking: dict[str, list[ChainStage]] = {key: [] for key in keys}
        for stage in self.recogniser.stages:
            for key in self.gallery.templates.missing(stage.fingerprint, keys):
                if (stage.fingerprint, key) not in self._uncached:
                    lacking[key].append(stage)
        jobs = [job for job in lacking.items() if job[1]]
        waiting = {key for key, _ in jobs}
        if len(jobs) >= 100 and not self.behind:
            log.info("Building templates for %d photos; this happens once.", len(jobs))
        in_time = takewhile(lambda job: job is jobs[0] or time.monotonic() < deadline, jobs)
        made: list[CachedTemplate] = []
        for entries in parallel_map(lambda job: self._from_crop(*job), in_time):
            waiting.discard(entries[0][1])
            made += entries
            if len(made) >= _STORED_TOGETHER:
                self.keep(made)
                made = []
        self.keep(made)
        return waiting

    def _from_crop(self, key: str, stages: Sequence[ChainStage]) -> list[CachedTemplate]:
        try:
            if (photo := self.gallery.photo(key)) is not None:  # else removed a moment ago
                return self.templates_of(key, photo.face(self.recogniser), stages)
        except UserError as error:
            log.error("The stored photo %s cannot be used: %s", key, error)
        return [self._failure(stage, key) for stage in stages]

    def templates_of(self, key: str, face: Face, stages: Sequence[ChainStage]) -> list[CachedTemplate]:
        entries: list[CachedTemplate] = []
        for stage in stages:
            try:
                entries.append((stage.fingerprint, key, stage.matcher.enrol(face)))
            except Exception:
                log.exception("The matcher %s failed on the photo %s.", stage.name, key)
                entries.append(self._failure(stage, key))
        return entries

    def _failure(self, stage: ChainStage, key: str) -> CachedTemplate:
        """Remembered only until the next start, which tries again."""
        self._uncached[stage.fingerprint, key] = None
        return stage.fingerprint, key, None

    def keep(self, entries: Sequence[CachedTemplate]) -> None:
        """Store templates on disk or, when that is full, in memory."""
        entries = [entry for entry in entries if entry[:2] not in self._uncached]
        if entries and not self.gallery.cache_templates(entries):
            self._uncached.update({entry[:2]: entry[2] for entry in entries})

    def load(self, stage: ChainStage, keys: Sequence[str]) -> list[Template | None]:
        found = self.gallery.templates.get(stage.fingerprint, keys)
        for key in keys:
            if key not in found and (stage.fingerprint, key) not in self._uncached:  # The cache was emptied.
                entries = self._from_crop(key, [stage])
                self.keep(entries)
                found[key] = entries[0][2]
        return [found.get(key) or self._uncached.get((stage.fingerprint, key)) for key in keys]

    def loader_with(self, at_hand: Mapping[tuple[str, str], Template | None]) -> TemplateLoader:
        """As `load`, but these, by fingerprint and photo, are not looked for on the disk."""

        def load(stage: ChainStage, keys: Sequence[str]) -> list[Template | None]:
            pairs = [(stage.fingerprint, key) for key in keys]
            return [at_hand[pair] if pair in at_hand else self.load(stage, pair[1:])[0] for pair in pairs]

        return load
