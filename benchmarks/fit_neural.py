"""Refits what `sface` ships: `python -m benchmarks.fit_neural`. Then run `python -m benchmarks.calibrate`.

Only London's training half, ORL's fitting people and degraded copies of them are read.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks import datasets as data
from edged.api import Context, Floats, Pixels, load_photo
from edged.evaluation.conditions import CONDITIONS, degrade
from edged_plugins.detectors.yunet import YunetOptions
from edged_plugins.matchers._embedding import EmbeddingMatcher, ModelInput, unit
from edged_plugins.matchers.embedding import RANGES, SFACE, SPACE
from edged_plugins.neural import convert_sface
from edged_plugins.neural.graph import Graph
from edged_plugins.neural.network import Network, planes
from edged_plugins.neural.options import RuntimeOptions

CENTRING = 0.7
"""The share of the mean that is taken off: all of it would give other populations a common part."""
DAMPING = 10
"""How strongly the directions in which pose and picture quality move everybody are shrunk."""
RANGE_SAMPLE = 6
"""Every sixth crop is enough for the ranges."""
HEADROOM = 1.1


def crops_by_condition(context: Context) -> dict[str, list[Pixels]]:
    """Every photo under its pose, and a copy of it under one of the degradations."""
    detector = YunetOptions().build(context)
    sets = {
        pose: data.london("train", pose) for pose in ("front", "3quarter", "left_profile", "right_profile")
    }
    sets["orl"] = [sample for sample in data.orl() if sample.person in data.ORL_FITTING]
    crops = defaultdict(list)
    for name, samples in sets.items():
        print(name, file=sys.stderr)
        for number, sample in enumerate(samples):
            face = detector.refine(detector.survey(load_photo(sample.path))[0])
            crops[name].append(face.aligned())
            condition = list(CONDITIONS)[(number + number // 10) % len(CONDITIONS)]
            for copy in detector.survey(degrade(face.bgr, face.box, condition, number))[:1]:
                crops[condition].append(detector.refine(copy).aligned())
    return crops


def fit_ranges(crops: Sequence[Pixels], context: Context) -> dict[str, Floats]:
    """For each unit: each channel's lowest and highest value before PRelu, and its mean after."""
    units = convert_sface.read_weights(context.model(SFACE)).units
    graph = Graph()
    minus_x, columns = convert_sface.negated_input(graph), []
    for layer, slopes in units:
        minus_y = graph.negated_conv(minus_x, layer)
        minus_x = graph.negated_prelu(minus_y, slopes)
        wanted = (("ReduceMax", minus_y), ("ReduceMin", minus_y), ("ReduceMean", minus_x))
        rows = [graph.add(reduction, value, axes=[2, 3], keepdims=0) for reduction, value in wanted]
        columns.append(graph.add("Concat", *rows, axis=0))
    model = graph.serialised(convert_sface.INPUT_SHAPE, graph.add("Concat", *columns, axis=1))
    network = Network(model, RuntimeOptions(), context)
    lowest, highest, mean = -np.stack([network(planes(crop[..., ::-1])) for crop in crops], axis=1)
    low, high = np.quantile(lowest, 0.01, axis=0), np.maximum(np.quantile(highest, 0.99, axis=0), 0.5)
    table = np.array([low * HEADROOM, high * HEADROOM, mean.mean(axis=0)], np.float16)
    parts = np.split(table, np.cumsum([len(slopes) for _, slopes in units])[:-1], axis=1)
    return {f"unit{number}": part for number, part in enumerate(parts)}


def fit_space(embeddings_by_condition: Sequence[Floats]) -> dict[str, Floats]:
    """The mean direction, and a projection that damps what all faces under one condition have in common."""
    directions = [unit(embeddings) for embeddings in embeddings_by_condition]
    centre = np.concatenate(directions).mean(axis=0)
    offsets = np.array([group.mean(axis=0) - centre for group in directions])
    values, vectors = np.linalg.eigh(np.eye(len(centre)) + DAMPING * offsets.T @ offsets)
    return {
        "centre": CENTRING * centre,
        "projection": (vectors / np.sqrt(values) @ vectors.T).astype(np.float32),
    }


def main() -> None:
    context = Context(data.CACHE, data.folder("EDGED_MODELS"))
    groups = list(crops_by_condition(context).values())
    np.savez_compressed(
        RANGES, **fit_ranges([crop for group in groups for crop in group][::RANGE_SAMPLE], context)
    )
    network = Network(convert_sface.convert(context.model(SFACE), RANGES), RuntimeOptions(), context)
    embeddings = [
        np.array([EmbeddingMatcher(network, ModelInput()).embed(crop) for crop in group]) for group in groups
    ]
    np.savez_compressed(SPACE, **fit_space(embeddings))


if __name__ == "__main__":
    main()
