"""Rebuilds YuNet, whose published file takes only 640x640 pictures, for any multiple of 32."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import NodeProto

from edged_plugins.neural.graph import Graph, Layer, attributes_of, read_graph


def convert(source: Path) -> bytes:
    """BGR 0-255, (1, 3, height, width) in; (15, cells) out, for the cells of stride 8, then 16, then 32.

    The rows are the score, the box (4) and the landmarks (10).
    """
    nodes, values = read_graph(source)
    made_by = {node.output[0]: node for node in nodes}

    def head(name: str) -> tuple[str, NodeProto, NodeProto]:
        """The feature map behind an output, and the pointwise and depthwise layers between the two."""
        while made_by[name].op_type != "Conv":
            name = made_by[name].input[0]
        second = made_by[name]
        first = made_by[second.input[0]]
        return first.input[0], first, second

    def joined(convolutions: Sequence[NodeProto]) -> Layer:
        weight, bias = (
            np.concatenate([values[node.input[part]] for node in convolutions]) for part in (1, 2)
        )
        return Layer(weight, bias)

    graph = Graph()
    copies = {"input": "input"}

    def copy(name: str) -> str:
        if name not in copies:
            node = made_by[name]
            inputs = [values[key] if key in values else copy(key) for key in node.input]
            copies[name] = graph.add(node.op_type, *inputs, **attributes_of(node))
        return copies[name]

    levels = []
    for stride in (8, 16, 32):
        # Four narrow heads cost more than one of 16 channels, which fits the vector units.
        heads = [head(f"{kind}_{stride}") for kind in ("cls", "obj", "bbox", "kps")]
        features, pointwise, depthwise = zip(*heads, strict=True)
        x = graph.conv(graph.conv(copy(features[0]), joined(pointwise)), joined(depthwise))
        levels.append(graph.add("Reshape", x, np.array([16, -1])))
    logits, shapes = graph.add_many(2, "Split", graph.add("Concat", *levels, axis=1), np.array([2, 14]))
    score = graph.add("Sqrt", graph.add("ReduceProd", graph.add("Sigmoid", logits), axes=[0]))
    return graph.serialised([1, 3, "height", "width"], graph.add("Concat", score, shapes, axis=0))
