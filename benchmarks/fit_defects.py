"""Refits how `sface` knows a shared defect: `python -m benchmarks.fit_defects`. Run it after `fit_neural`.

It reads only the people that may be tuned on, and none of the held-out kinds of defect.
"""

import sys
from collections.abc import Iterable, Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks import datasets as data
from benchmarks.accuracy.defect_kinds import SIDE_PX, TUNED, Defect, Portrait
from edged.api import Context, Face, Floats, Pixels, load_photo
from edged.evaluation.samples import Sample, balanced
from edged_plugins.detectors.yunet import YunetOptions
from edged_plugins.matchers._embedding import EmbeddingMatcher, ModelInput, unit
from edged_plugins.matchers.embedding import DEFECTS, RANGES, SFACE, SPACE
from edged_plugins.neural import convert_sface
from edged_plugins.neural.network import Network
from edged_plugins.neural.options import RuntimeOptions
from edged_plugins.neural.texture import MIRRORED, texture_of

HARMLESS = (
    *("noise", "face of 28 px", "heavy JPEG", "dark", "over-exposed", "infrared"),
    *("headscarf", "hood", "mask", "sunglasses", "black margin", "tight crop"),
)
"""Sharing one of these gives no stranger a name, so they count as usual and cost little."""
TEXTURE_FLOOR = 0.1
"""Of the mean variance, so that directions in which usual faces hardly vary do not magnify noise."""
HALF_WEIGHT = 0.2
"""A direction counts by half if the defects' squared shifts along it add up to this."""
_MIDDLE = SIDE_PX / 2


def _swept(p: Portrait, degrees: float = 0, zoom: float = 0) -> Floats:
    turns = (
        cv2.getRotationMatrix2D((_MIDDLE,) * 2, t * degrees, 1 + t * zoom) for t in np.linspace(-1, 1, 9)
    )
    return np.asarray(np.mean([cv2.warpAffine(p.bgr, turn, (SIDE_PX,) * 2) for turn in turns], axis=0))


def _shaken(p: Portrait) -> Pixels:
    path = cv2.ellipse(np.zeros((21, 21), np.float32), (10, 7), (6, 7), 0, 0, 200, (1,))
    return cv2.filter2D(p.bgr, -1, path / path.sum())


def _blotches(seed: int) -> Floats:
    field = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(SIDE_PX,) * 2), (0, 0), 7)
    return np.asarray(field / field.std(), np.float32)


MORE_DEFECTS: dict[str, Defect] = {
    "shaken": _shaken,
    "spun": partial(_swept, degrees=9),
    "zoomed": partial(_swept, zoom=0.13),
    "short smear across": lambda p: cv2.blur(p.bgr, (7, 1)),
    "short smear downwards": lambda p: cv2.blur(p.bgr, (1, 9)),
    "long smear": lambda p: cv2.blur(p.bgr, (26, 1)),
    "noisy smear": lambda p: cv2.blur(p.bgr, (14, 1)) + p.noise(12),
    "denoised": lambda p: cv2.medianBlur(p.bgr.astype(np.uint8), 11),
    "sharpened": lambda p: 5 * p.bgr - 4 * cv2.GaussianBlur(p.bgr, (0, 0), 3),
    "few levels": lambda p: p.bgr // 64 * 64 + 32,
    "wire mesh": lambda p: p.covered(((p.rows + p.columns) % 22 < 2) | ((p.rows - p.columns) % 22 < 2), 50),
    "dappled": lambda p: p.bgr * (0.8 + 0.24 * np.tanh(2 * _blotches(0)))[..., None],
    "reflection": lambda p: 0.6 * p.bgr + 70 + 21 * _blotches(1)[..., None],
    "flare": lambda p: p.bgr + 200 * np.exp(-((p.x - 0.4) ** 2 + (p.y - 0.2) ** 2) / 0.4)[..., None],
    "rippled glass": lambda p: p.bent(p.columns + 2 * _blotches(0), p.rows + 2 * _blotches(1)),
    "narrowed": lambda p: cv2.resize(p.bgr, (200, SIDE_PX)),
    "widened": lambda p: cv2.resize(p.bgr, (380, SIDE_PX)),
    "fine bands": lambda p: 0.75 * p.bgr * p.stripes(19 * p.y + 2, 0.35),
    "broad bands": lambda p: 0.75 * p.bgr * p.stripes(8 * p.y + 4, 0.35),
    "shifted bands": lambda p: 0.75 * p.bgr * p.stripes(12 * p.y + 3, 0.35),
    "upright bands": lambda p: 0.75 * p.bgr * p.stripes(12 * p.x, 0.35),
    "larger pixels": lambda p: cv2.resize(cv2.blur(p.bgr, (8, 8)), (35, 35)).repeat(8, 0).repeat(8, 1),
}
"""These widen the fit. The benchmark does not report on them."""


def usual_photos() -> list[Sample]:
    odd = partial(data.parity, odd=True)
    return [
        *balanced(data.repeated(data.lfw(odd=True)), 600),
        *balanced(odd(data.nuaa(1)) + odd(data.nuaa(2)), 120),
        *[sample for sample in data.orl() if sample.person in data.ORL_FITTING][::2],
        *odd(data.pointing("2", pans=range(-45, 46, 15))),
        *odd(data.yale("noglasses|light|happy|wink")),
        *data.london("train", "front|smiling_(left_3|right_profile)"),
    ]


def fit_texture(crops: Iterable[Pixels]) -> dict[str, Floats]:
    """A whitening after which usual faces have a mean squared length of 1. It commutes with mirroring."""
    textures = np.array([texture_of(crop) for crop in crops])
    textures = np.concatenate([textures, textures[:, MIRRORED]])
    usual = textures.mean(axis=0)
    values, vectors = np.linalg.eigh(np.cov(textures.T))
    whitening = vectors / np.sqrt(values + TEXTURE_FLOOR * values.mean()) @ vectors.T
    whitening /= np.sqrt((((textures - usual) @ whitening) ** 2).sum(axis=1).mean())
    return {"usual": usual, "whitening": whitening.astype(np.float32)}


def fit_directions(shifts: Floats) -> Floats:
    """A matrix that keeps the directions in which these mean shifts of the embedding lie."""
    values, vectors = np.linalg.eigh(shifts.T @ shifts)
    return np.asarray(vectors * (values / (values + HALF_WEIGHT)) @ vectors.T, np.float32)


def main() -> None:
    context = Context(data.CACHE, data.folder("EDGED_MODELS"))
    detector = YunetOptions().build(context)
    network = Network(convert_sface.convert(context.model(SFACE), RANGES), RuntimeOptions(), context)
    with np.load(SPACE) as space:
        centre, projection = space["centre"], space["projection"]

    def faces(pictures: Iterable[Pixels]) -> Iterable[Face]:
        return (detector.refine(face) for picture in pictures for face in detector.survey(picture)[:1])

    def photos(samples: Iterable[Sample]) -> Iterable[Face]:
        return faces(load_photo(sample.path) for sample in samples)

    def crops(clean: Sequence[Face], defect: Defect) -> list[Pixels]:
        drawn = (Portrait(face, seed).with_defect(defect) for seed, face in enumerate(clean))
        return [face.aligned() for face in faces(drawn)]

    london = list(photos(data.london("train", "front")))
    means = {}
    for kind, defect in (TUNED | MORE_DEFECTS).items():
        print(kind, file=sys.stderr)
        embeddings = np.array(
            [EmbeddingMatcher(network, ModelInput()).embed(crop) for crop in crops(london, defect)]
        )
        means[kind] = unit((unit(embeddings) - centre) @ projection).mean(axis=0)
    mixed = [*london[::3], *photos(data.lfw(odd=True)[-40:])]
    usual = [face.aligned() for face in photos(usual_photos())]
    usual += [crop for kind in HARMLESS for crop in crops(mixed, TUNED[kind])]
    directions = fit_directions(np.array(list(means.values())) - means["none"])
    np.savez_compressed(DEFECTS, directions=directions, **fit_texture(usual))


if __name__ == "__main__":
    main()
