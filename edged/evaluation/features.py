"""What the recogniser extracts from labelled photos, optionally cached between runs."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from edged.api import (
    Box,
    Face,
    Floats,
    Pixels,
    Quality,
    Template,
    UserError,
    assess,
    load_photo,
    quality,
    replacing,
    sha256_of,
)
from edged.calibration.fitting import Pairs, score_matrix
from edged.config import Config
from edged.evaluation.conditions import degrade
from edged.evaluation.samples import Sample
from edged.gallery.templates import EVAL_FOLDER, expire_eval_templates
from edged.parallel import cores, parallel_map
from edged.recognition import ChainStage, Index, Recogniser
from edged.storage.files import hand_over, private_dir
from edged.text import printable

_GATE_VERSION = sha256_of(Path(quality.__file__))
_ABSENT_OR_CUT_SHORT = (FileNotFoundError, EOFError, ValueError, BadZipFile)


def _placement(face: Face) -> Template:
    marks = {} if face.landmarks is None else {"landmarks": face.landmarks}
    return {"box": np.array(face.box), "confidence": np.array(face.confidence), **marks}


def _placed(bgr: Pixels, found: Template) -> Face:
    return Face(bgr, Box(*found["box"].tolist()), found.get("landmarks"), float(found["confidence"]))


class Features:
    """Each sample stands for the largest face in its photo. An unreadable photo raises `UserError`."""

    def __init__(self, recogniser: Recogniser, cache_dir: Path | None = None) -> None:
        self.recogniser = recogniser
        self._cache_dir = cache_dir
        self._found: dict[str, Template | None] = {}
        """Where each sample's face is. Finding it costs most, and the answer is only a few numbers."""
        self.face = lru_cache(4 * cores())(self._face)

    def cached(self, key: Sequence[str], make: Callable[[], Template | None]) -> Template | None:
        if self._cache_dir is None:
            return make()
        name = hashlib.sha256("\n".join(key).encode(errors="surrogateescape")).hexdigest()
        path = self._cache_dir / name[:2] / f"{name[2:32]}.npz"
        with suppress(*_ABSENT_OR_CUT_SHORT), path.open("rb") as file, np.load(file) as stored:
            return dict(stored) or None
        arrays = make()
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=False) as partial:
            np.savez(partial, allow_pickle=False, **(arrays or {}))
        return arrays

    def picture(self, sample: Sample) -> Pixels:
        clean = self.face(replace(sample, condition=None)) if sample.condition else None
        if sample.condition is None or clean is None:
            return load_photo(sample.path)
        seed = zlib.crc32(os.fsencode(sample.person + sample.path.name))
        return degrade(clean.bgr, clean.box, sample.condition, seed)

    def _face(self, sample: Sample) -> Face | None:
        bgr = self.picture(sample)

        def detect() -> Template | None:
            return next(map(_placement, self.recogniser.find_faces(bgr)), None)

        if (key := sample.key) not in self._found:
            self._found[key] = self.cached([self.recogniser.detector_fingerprint, key], detect)
        found = self._found[key]
        return None if found is None else _placed(bgr, found)

    def _assessed(self, sample: Sample) -> Face | None:
        """The face and its quality, without its picture, which a cached run never has to decode."""

        def make() -> Template | None:
            if (face := self.face(sample)) is None:
                return None
            return {**_placement(face), "quality": np.array(json.dumps(assess(face), default=float))}

        found = self.cached([_GATE_VERSION, self.recogniser.detector_fingerprint, sample.key], make)
        if found is None:
            return None
        bare = _placed(np.empty((0, 0, 3), np.uint8), found)
        bare.memo["quality"] = Quality(*json.loads(str(found["quality"])))
        return bare

    def probe(self, sample: Sample) -> Face | None:
        """The face with all that the recogniser needs worked out, and without its picture, to save memory."""
        bare = self._assessed(sample)
        if bare is None:
            return None
        for stage in self.recogniser.stages:
            bare.memo[stage.fingerprint] = self._described(stage, sample, "describe")
        return bare

    def _described(self, stage: ChainStage, sample: Sample, method: str) -> Template | None:
        def make() -> Template | None:
            face = self.face(sample)
            return getattr(stage.matcher, method)(face) if face else None

        return self.cached([method, stage.fingerprint, sample.key], make)

    def template(self, stage: ChainStage, sample: Sample) -> Template | None:
        return self._described(stage, sample, "enrol")

    def index(self, people: Mapping[str, Sequence[Sample]]) -> Index:
        """These people enrolled, each with their label as both id and name."""
        return self.recogniser.index_of(people, self.template)

    def usable(self, samples: Sequence[Sample]) -> list[Sample]:
        """Those with a face that passes the quality gate."""

        def passes(sample: Sample) -> bool:
            face = self._assessed(sample)
            return face is not None and assess(face).refusal is None

        return [sample for sample, ok in zip(samples, parallel_map(passes, samples), strict=True) if ok]

    def pairs(self, samples: Sequence[Sample]) -> Pairs:
        usable = self.usable(samples)
        raw = {stage.fingerprint: self.raw_scores(stage, usable, usable) for stage in self.recogniser.stages}
        return Pairs.of([sample.person for sample in usable], raw)

    def raw_scores(self, stage: ChainStage, probes: Sequence[Sample], enrolled: Sequence[Sample]) -> Floats:
        """(probes, enrolled), with no shortlist; NaN where the matcher has nothing to say."""

        def make() -> Template:
            templates = list(parallel_map(lambda sample: self.template(stage, sample), enrolled))
            described = parallel_map(lambda sample: self._described(stage, sample, "describe"), probes)
            return {"raw": score_matrix(stage.matcher, described, templates)}

        keys = [stage.fingerprint, *(s.key for s in probes), "against", *(s.key for s in enrolled)]
        return (self.cached(keys, make) or {})["raw"]


@contextmanager
def feature_cache(config: Config) -> Iterator[Path]:
    folder = config.data_dir / EVAL_FOLDER
    try:
        private_dir(folder)
        expire_eval_templates(config.data_dir)
        yield folder
    except OSError as error:
        raise UserError(printable(f"{error.filename or folder}: {error.strerror}. Try --no-cache.")) from None
    finally:
        hand_over(config.data_dir)
