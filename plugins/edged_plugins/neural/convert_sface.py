"""Rebuilds SFace, whose published file is slow in onnxruntime, from its weights."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats
from edged_plugins.neural.graph import Graph, Layer, Unit, attributes_of, batch_norm, read_graph
from edged_plugins.neural.quantised import dense_int8, units_int8

INPUT_SHAPE = (1, 3, 112, 112)
FLOAT_UNITS = 4
"""The first units are too narrow to gain from 8 bits."""


class Weights(NamedTuple):
    units: list[Unit]
    feature_norm: Layer
    dense: Layer


def _dequantised(steps: NDArray[Any], scales: Floats, zeros: NDArray[Any], block_size: int) -> Floats:
    block = np.arange(steps.shape[-1]) // block_size
    return np.asarray((steps.astype(np.float32) - zeros[..., block]) * scales[..., block])


def read_weights(source: Path) -> Weights:
    nodes, values = read_graph(source)
    units, norms = [], []
    for node in nodes:
        settings = attributes_of(node)
        constants = [values[name] for name in node.input if name in values]
        match node.op_type:
            case "DequantizeLinear":
                steps, scales, zeros = constants
                values[node.output[0]] = _dequantised(steps, scales, zeros, settings["block_size"])
            case "Reshape":
                values[node.output[0]] = constants[0].reshape(constants[1])
            case "Conv":
                conv = Layer(constants[0], np.zeros(len(constants[0]), np.float32), settings["strides"][0])
            case "BatchNormalization":
                norms.append(batch_norm(constants, settings["epsilon"]))
            case "PRelu":
                units.append(Unit(conv.then(*norms.pop()), constants[0].ravel()))
            case "Gemm":
                dense = Layer(constants[0], constants[1])
    (scale, shift), last_norm = norms
    return Weights(units, Layer(scale.reshape(-1, 1, 1, 1), shift), dense.then(*last_norm))


def negated_input(graph: Graph) -> str:
    return graph.add("Mul", graph.add("Sub", np.array(127.5, "f4"), "input"), np.array(1 / 128, "f4"))


def convert(source: Path, ranges: Path | None = None) -> bytes:
    """RGB 0-255 in, the embedding out. Given the ranges of its values, most of it runs in 8 bits."""
    units, feature_norm, dense = read_weights(source)
    graph = Graph()
    x = negated_input(graph)
    for layer, slopes in units[: FLOAT_UNITS if ranges else None]:
        x = graph.negated_prelu(graph.negated_conv(x, layer), slopes)
    if ranges:
        with np.load(ranges) as fitted:
            seen = [fitted[f"unit{number}"].astype(np.float32) for number in range(len(units))]
        x, step = units_int8(graph, x, units[FLOAT_UNITS - 1 :], seen[FLOAT_UNITS - 1 :])
        features = graph.add("Flatten", graph.conv(x, feature_norm.after(step)))
        return graph.serialised(INPUT_SHAPE, dense_int8(graph, features, dense))
    features = graph.add("Flatten", graph.conv(x, feature_norm._replace(weight=-feature_norm.weight)))
    return graph.serialised(INPUT_SHAPE, graph.add("Gemm", features, dense.weight, dense.bias, transB=1))
