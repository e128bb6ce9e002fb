"""An immutable snapshot of who is enrolled, arranged for each matcher."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats, Identity, Matcher, Template

BLOCK_PHOTOS = 1024
"""A change to the gallery rebuilds only the blocks that it touches, but each costs every look a call."""
CACHED_TEMPLATES = 512
LARGEST_SCORE = 300
"""Ten to this power is still a float."""
LEARNED_DISCOUNT = 0.3
"""More photos of a person raise a look-alike's score too, by up to 0.25 in Caltech. An owner who enrols more
has asked for that; what the node learns by itself must not get more strangers named."""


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
    has_learned: bool = False
    """Whether some of the photos were learned."""


TemplateLoader = Callable[[ChainStage, Sequence[str]], Sequence[Template | None]]


Entry = str | tuple[str, ...]
"""What a probe is compared with: one photo, or all of a person's photos pooled."""


def _entries(person: Subject) -> tuple[Entry, ...]:
    return (*person.photos, person.photos) if len(person.photos) > 1 else person.photos


class _Block(NamedTuple):
    entries: tuple[Entry, ...]
    index: Any
    weights: dict[Entry, Floats]
    """For each pooled entry, those of its photos."""

    @classmethod
    def build(cls, stage: ChainStage, entries: Sequence[Entry], load: TemplateLoader) -> "_Block":
        pools = [entry for entry in entries if isinstance(entry, tuple)]
        singles = [entry for entry in entries if isinstance(entry, str)]
        photos = list(dict.fromkeys([*singles, *(photo for pool in pools for photo in pool)]))
        templates: dict[Entry, Template | None] = dict(zip(photos, load(stage, photos), strict=True))
        weights: dict[Entry, Floats] = {}
        for pool in pools:
            own = [template for photo in pool if (template := templates[photo]) is not None]
            if own:
                found = stage.matcher.photo_weights(own)
                templates[pool] = stage.matcher.pool(own, found / found.sum())
                weights[pool] = np.ones(len(pool))
                weights[pool][[templates[photo] is not None for photo in pool]] = found
        usable = {entry: t for entry in entries if (t := templates.get(entry)) is not None}
        return cls(tuple(usable), stage.matcher.index(list(usable.values())) if usable else None, weights)


def _compared(stage: ChainStage, entries: Iterable[Entry]) -> tuple[Entry, ...]:
    return tuple(entry for entry in entries if stage.matcher.pools_photos or isinstance(entry, str))


class Index:
    """An array of scores has a column for each entry: each person's photos, then their pool if several."""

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
        self.column_counts = np.array([len(_entries(person)) for person in self.people], np.intp)
        self.first_column = np.cumsum(self.column_counts) - self.column_counts
        self._discounts = LEARNED_DISCOUNT * np.array([person.has_learned for person in self.people])
        entries = [entry for person in self.people for entry in _entries(person)]
        # Two people may share a key: the same picture, enrolled for both by override.
        self._slots = {entry: slot for slot, entry in enumerate(dict.fromkeys(entries))}
        self._slot_of_column = self._slots_of(entries)
        self._blocks: dict[str, list[tuple[_Block, NDArray[np.intp]]]] = {}
        pools: dict[Entry, Floats] = {}
        for stage in stages:
            if stage.shortlist is None:
                old = previous._blocks.get(stage.fingerprint, []) if previous else []
                blocks = self._arrange(stage, load, [block for block, _ in old])
                self._blocks[stage.fingerprint] = [(block, self._slots_of(block.entries)) for block in blocks]
                pools.update(pair for block in blocks for pair in block.weights.items())
        self.weights = np.array([isinstance(entry, str) for entry in entries], float)
        """Of each column in its person's mean; 0 for a pool."""
        for column, entry in enumerate(entries):
            if entry in pools:
                self.weights[column - len(entry) : column] = pools[entry]

        template = lru_cache(CACHED_TEMPLATES)(lambda stage, photo: load(stage, [photo])[0])
        self._late_block = lru_cache(len(stages))(
            lambda stage, late: _Block.build(stage, late, lambda _, keys: [template(stage, k) for k in keys])
        )

    def _slots_of(self, entries: Sequence[Entry]) -> NDArray[np.intp]:
        return np.array([self._slots[entry] for entry in entries], np.intp)

    def _arrange(self, stage: ChainStage, load: TemplateLoader, old: list[_Block]) -> list[_Block]:
        entries = _compared(stage, self._slots)
        if stage.whole_gallery and entries:
            block = _Block.build(stage, entries, load)
            return [block] if block.entries else []
        kept = [block for block in old if all(entry in self._slots for entry in block.entries)]
        small = [block for block in kept if len(block.entries) < BLOCK_PHOTOS // 2]
        if len(small) > 4:  # people added one at a time would otherwise each cost a call per look
            kept = [block for block in kept if len(block.entries) >= BLOCK_PHOTOS // 2]
        covered = {entry for block in kept for entry in block.entries}
        rest = [entry for entry in entries if entry not in covered]
        chunks = (rest[start : start + BLOCK_PHOTOS] for start in range(0, len(rest), BLOCK_PHOTOS))
        built = (_Block.build(stage, chunk, load) for chunk in chunks)
        return kept + [block for block in built if block.entries]

    def raw_scores(self, stage: ChainStage, probe: Template, rows: NDArray[np.intp]) -> Floats:
        """NaN where there is no template and, for a stage with a shortlist, outside the people in `rows`."""
        blocks = self._blocks.get(stage.fingerprint)
        if stage.shortlist is not None or blocks is None:
            entries = (entry for row in sorted(rows) for entry in _entries(self.people[row]))
            block = self._late_block(stage, _compared(stage, entries))
            blocks = [(block, self._slots_of(block.entries))] if block.entries else []
        scores: Floats = np.full(len(self._slots), np.nan)
        for block, slots in blocks:
            raw = np.asarray(stage.matcher.score(probe, block.index))
            if raw.shape != slots.shape or not np.isfinite(raw).all():
                raise ValueError("score() must return one finite number for each template")
            scores[slots] = raw
        scores = scores[self._slot_of_column]
        if stage.whole_gallery:  # A vote for a photo is a vote for its person.
            return np.repeat(np.add.reduceat(np.nan_to_num(scores), self.first_column), self.column_counts)
        return scores

    def highest(self, scores: Floats) -> Floats:
        """Each person's highest column."""
        return np.fmax.reduceat(scores, self.first_column)

    def combined(self, calibrated: Floats) -> Floats:
        """Each person's calibrated score: their pool's, or their photos' if that is higher.

        The photos' score is that of the harmonic mean of their p-values. One photo that stands out among
        n loses log10(n), since a stranger had n chances. Photos that all score alike lose nothing.
        """
        if len(calibrated) == len(self.people):
            return calibrated
        weights = np.where(np.isnan(calibrated), 0, self.weights)
        odds = weights * 10 ** np.fmin(calibrated, LARGEST_SCORE)
        with np.errstate(invalid="ignore"):  # NaN for someone without any score
            mean = np.add.reduceat(odds, self.first_column) / np.add.reduceat(weights, self.first_column)
        best = np.fmax(np.log10(mean), calibrated[self.first_column + self.column_counts - 1])
        return np.asarray(best - self._discounts)
