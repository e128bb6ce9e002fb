"""Layers in 8-bit arithmetic. A byte b stands for (b - zero)·step, and each channel has its own step."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.api import Floats
from edged_plugins.neural.graph import Graph, Layer, Unit

ONE = np.array(1, np.float32)
MIDDLE = 128


def _byte(value: float) -> NDArray[np.uint8]:
    return np.array(round(value), np.uint8)


def _conv(graph: Graph, x: str, zero: float, layer: Layer, mean_input: Floats, out_zero: int) -> str:
    # x86 processors without VNNI add two products in 16 bits, which full-range weights can overflow.
    largest = 127 if layer.depthwise else 63
    scale = np.maximum(np.abs(layer.weight).max(axis=(1, 2, 3)), 1e-6) / largest
    exact = layer.then(1 / scale)
    weight = np.rint(exact.weight)
    # The bias makes up for what rounding the weights does to the average input.
    bias = exact.bias + exact._replace(weight=exact.weight - weight).after(mean_input).weight.sum(
        axis=(1, 2, 3)
    )
    weights = weight.astype(np.int8), scale.astype(np.float32), np.zeros(len(scale), np.int8)
    output = ONE, _byte(out_zero), np.rint(bias).astype(np.int32)
    return graph.add("QLinearConv", x, ONE, _byte(zero), *weights, *output, **layer.attributes())


def units_int8(
    graph: Graph, minus_x: str, units: Sequence[Unit], seen: Sequence[Floats]
) -> tuple[str, Floats]:
    """Add the units after the first, whose negated output is `minus_x`. Returns a value in steps, and those.

    `seen` holds, for each unit, each channel's lowest and highest value before PRelu, and its mean after.
    """
    lowest, highest, mean = seen[0]
    bent = lowest * units[0].slopes
    top, bottom = max(highest.max(), bent.max()), min(0, bent.min())
    zero = round(255 * top / (top - bottom))
    x = graph.add("QuantizeLinear", minus_x, ONE * (top - bottom) / 255, _byte(zero))
    step = np.full_like(mean, (bottom - top) / 255)
    for (layer, slopes), (lowest, highest, next_mean) in zip(units[1:], seen[1:], strict=True):
        # Negative values may be clipped where PRelu flattens them anyway.
        next_step = np.maximum(highest, -lowest * np.minimum(1, 4 * np.abs(slopes) + 0.5)) / (MIDDLE - 1)
        y = _conv(graph, x, zero, layer.after(step).then(1 / next_step), mean / step, MIDDLE)
        # PRelu(y) = y + Relu((a - 1)·y) for a ≤ 1, and an output whose zero is 0 is clipped as by Relu.
        bend = _conv(graph, y, MIDDLE, Layer.per_channel(slopes - 1), np.zeros_like(slopes), 0)
        terms = y, ONE, _byte(MIDDLE), bend, ONE, _byte(0)
        x = graph.add("QLinearAdd", *terms, ONE, _byte(MIDDLE), domain="com.microsoft")
        zero, step, mean = MIDDLE, next_step, next_mean
    return graph.add("DequantizeLinear", x, ONE, _byte(zero)), step


def dense_int8(graph: Graph, x: str, layer: Layer) -> str:
    """Floats in and out. Both factors are unsigned, which no processor overflows."""
    step = np.abs(layer.weight).max(axis=1) / 127
    weight = (np.rint(layer.weight.T / step) + MIDDLE).astype(np.uint8)
    quantised, scale, zero = graph.add_many(3, "DynamicQuantizeLinear", x)
    product = graph.add("Cast", graph.add("MatMulInteger", quantised, weight, zero, _byte(MIDDLE)), to=1)
    return graph.add("Add", graph.add("Mul", product, graph.add("Mul", scale, step)), layer.bias)
