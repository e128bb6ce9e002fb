"""Rebuilds SFace, whose published file is slow in onnxruntime, from its weights."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats
from edged_plugins.neural.graph import Graph, Layer, attributes_of, batch_norm, read_graph


def dequantised(steps: NDArray[Any], scales: Floats, zeros: NDArray[Any], block_size: int) -> Floats:
    block = np.arange(steps.shape[-1]) // block_size
    return np.asarray((steps.astype(np.float32) - zeros[..., block]) * scales[..., block])


def dense_in_bytes(graph: Graph, x: str, layer: Layer) -> str:
    """A dense layer with 8-bit weights. SFace's holds two thirds of its parameters and is read once a face.

    Both factors are unsigned, because x86 processors without VNNI saturate on unsigned times signed.
    """
    step = np.abs(layer.weight).max(axis=1) / 127
    weight = (np.rint(layer.weight.T / step) + 128).astype(np.uint8)
    quantised, scale, zero = graph.add_many(3, "DynamicQuantizeLinear", x)
    product = graph.add("MatMulInteger", quantised, weight, zero, np.array(128, np.uint8))
    scaled = graph.add("Mul", graph.add("Cast", product, to=1), graph.add("Mul", scale, step))
    return graph.add("Add", scaled, layer.bias)


def convert(source: Path) -> bytes:
    """RGB 0-255, (1, 3, 112, 112) in; the embedding out."""
    nodes, values = read_graph(source)
    graph = Graph()
    minus_x = graph.add("Mul", graph.add("Sub", np.array(127.5, "f4"), "input"), np.array(1 / 128, "f4"))
    norms = []
    for node in nodes:
        settings = attributes_of(node)
        constants = [values[name] for name in node.input if name in values]
        match node.op_type:
            case "DequantizeLinear":
                steps, scales, zeros = constants
                values[node.output[0]] = dequantised(steps, scales, zeros, settings["block_size"])
            case "Reshape":
                values[node.output[0]] = constants[0].reshape(constants[1])
            case "Conv":
                layer = Layer.unbiased(constants[0])
                shape = {"stride": settings["strides"][0], "pad": settings["pads"][0]}
                depthwise = settings["group"] > 1
            case "BatchNormalization":
                norms.append(batch_norm(constants, settings["epsilon"]))
            case "PRelu":
                layer = layer.then(*norms.pop())
                minus_x = graph.negated_conv(minus_x, layer, constants[0], depthwise=depthwise, **shape)
            case "Gemm":
                dense = Layer(*constants)
    (scale, shift), last_norm = norms
    x = graph.conv(minus_x, Layer(-scale.reshape(-1, 1, 1, 1), shift), depthwise=True)
    embedding = dense_in_bytes(graph, graph.add("Flatten", x), dense.then(*last_norm))
    return graph.serialised([1, 3, 112, 112], embedding)
