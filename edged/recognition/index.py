"""An immutable snapshot of who is enrolled, arranged for each matcher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, Identity, Matcher, Template

BLOCK_PHOTOS = 512
"""A change to the gallery rebuilds only the blocks that it touches."""
CACHED_TEMPLATES = 512


@dataclass(frozen=True, slots=True, eq=False)
class ChainStage:
    name: str
    use: str
    matcher: Matcher[Any]
    fingerprint: str
    shortlist: int | None = None
    whole_gallery: bool = False


class Subject(NamedTuple):
    identity: Identity
    photos: tuple[str, ...]


TemplateLoader = Callable[[ChainStage, Sequence[str]], Sequence[Template | None]]


class _Block(NamedTuple):
    photos: tuple[str, ...]
    index: Any

    @classmethod
    def build(
        cls, stage: ChainStage, photos: Sequence[str], templates: Sequence[Template | None]
    ) -> "_Block":
        usable = {photo: t for photo, t in zip(photos, templates, strict=True) if t is not None}
        return cls(tuple(usable), stage.matcher.index(list(usable.values())) if usable else None)


class Index:
    """Photos are numbered in the order of `people`; every array of scores has one entry for each."""

    def __init__(
        self,
        stages: Sequence[ChainStage],
        people: Sequence[Subject],
        load: TemplateLoader,
        previous: "Index | None",
    ) -> None:
        self.stages, self.load = stages, load
        self.people = tuple(person for person in people if person.photos)
        self.row_of = {person.identity.id: row for row, person in enumerate(self.people)}
        self.photo_counts = np.array([len(person.photos) for person in self.people], np.intp)
        self.first_photo = np.cumsum(self.photo_counts) - self.photo_counts
        photos = [photo for person in self.people for photo in person.photos]
        self.photo_count = len(photos)
        # Two people may share a key: the same picture, enrolled for both by override.
        self._slots = {photo: slot for slot, photo in enumerate(dict.fromkeys(photos))}
        self._slot_of_photo = self._slots_of(photos)
        self._blocks: dict[str, list[tuple[_Block, NDArray[np.intp]]]] = {}
        for stage in stages:
            if stage.shortlist is None:
                old = previous._blocks.get(stage.fingerprint, []) if previous else []
                blocks = self._arrange(stage, load, [block for block, _ in old])
                self._blocks[stage.fingerprint] = [(block, self._slots_of(block.photos)) for block in blocks]

        template = lru_cache(CACHED_TEMPLATES)(lambda stage, photo: load(stage, [photo])[0])
        self._late_block = lru_cache(len(stages))(
            lambda stage, photos: _Block.build(stage, photos, [template(stage, photo) for photo in photos])
        )

    def _slots_of(self, photos: Sequence[str]) -> NDArray[np.intp]:
        return np.array([self._slots[photo] for photo in photos], np.intp)

    def _arrange(self, stage: ChainStage, load: TemplateLoader, old: list[_Block]) -> list[_Block]:
        if stage.whole_gallery and self._slots:
            block = _Block.build(stage, list(self._slots), load(stage, list(self._slots)))
            return [block] if block.photos else []
        kept = [block for block in old if all(photo in self._slots for photo in block.photos)]
        small = [block for block in kept if len(block.photos) < BLOCK_PHOTOS // 2]
        if len(small) > 4:  # people added one at a time would otherwise each cost a call per look
            kept = [block for block in kept if len(block.photos) >= BLOCK_PHOTOS // 2]
        covered = {photo for block in kept for photo in block.photos}
        rest = [photo for photo in self._slots if photo not in covered]
        chunks = (rest[start : start + BLOCK_PHOTOS] for start in range(0, len(rest), BLOCK_PHOTOS))
        built = (_Block.build(stage, chunk, load(stage, chunk)) for chunk in chunks)
        return kept + [block for block in built if block.photos]

    def raw_scores(self, stage: ChainStage, probe: Template, rows: NDArray[np.intp]) -> Floats:
        """NaN where there is no template and, for a stage with a shortlist, outside the people in `rows`."""
        blocks = self._blocks.get(stage.fingerprint)
        if stage.shortlist is not None or blocks is None:
            block = self._late_block(stage, tuple(p for row in sorted(rows) for p in self.people[row].photos))
            blocks = [(block, self._slots_of(block.photos))] if block.photos else []
        scores: Floats = np.full(len(self._slots), np.nan)
        for block, slots in blocks:
            raw = np.asarray(stage.matcher.score(probe, block.index))
            if raw.shape != slots.shape or not np.isfinite(raw).all():
                raise ValueError("score() must return one finite number for each template")
            scores[slots] = raw
        scores = scores[self._slot_of_photo]
        if stage.whole_gallery:  # A vote for a photo is a vote for its person.
            return np.repeat(np.add.reduceat(np.nan_to_num(scores), self.first_photo), self.photo_counts)
        return scores

    def best_photo(self, scores: Floats) -> Floats:
        """Each person's highest score along the last axis."""
        return np.fmax.reduceat(scores, self.first_photo, axis=-1)
