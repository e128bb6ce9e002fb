"""Writes ONNX graphs layer by layer. Needed only while a model is converted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from edged.api import Floats


class Layer(NamedTuple):
    """A convolution or a dense layer. The first axis of `weight` is the output channel."""

    weight: Floats
    bias: Floats
    stride: int = 1

    @classmethod
    def per_channel(cls, scale: Floats) -> "Layer":
        return cls(scale.reshape(-1, 1, 1, 1), np.zeros_like(scale))

    @property
    def depthwise(self) -> bool:
        return bool(self.weight.shape[1] == 1)

    def attributes(self) -> dict[str, Any]:
        """In all our networks, 3x3 kernels are padded and no others."""
        pad = int(self.weight.shape[-1] == 3)
        return {
            "strides": [self.stride] * 2,
            "pads": [pad] * 4,
            "group": len(self.weight) if self.depthwise else 1,
        }

    def then(self, scale: Floats, shift: Floats | float = 0.0) -> "Layer":
        """The one layer that does this, and then scales and shifts each channel."""
        per_channel = scale.reshape(-1, *[1] * (self.weight.ndim - 1))
        return Layer(self.weight * per_channel, self.bias * scale + shift, self.stride)

    def after(self, scale: Floats) -> "Layer":
        """The one convolution that scales each input channel, and then does this."""
        return self._replace(
            weight=self.weight * scale.reshape((-1, 1, 1, 1) if self.depthwise else (-1, 1, 1))
        )


class Unit(NamedTuple):
    """A convolution and PRelu."""

    layer: Layer
    slopes: Floats


def batch_norm(parameters: Sequence[Floats], epsilon: float) -> tuple[Floats, Floats]:
    """A trained batch normalisation, as a scale and a shift."""
    gamma, beta, mean, variance = parameters
    scale = gamma / np.sqrt(variance + epsilon)
    return scale, beta - mean * scale


def read_graph(path: Path) -> tuple[Sequence[NodeProto], dict[str, NDArray[Any]]]:
    """An ONNX file's operators, in order, and its constants by name."""
    graph = onnx.load(path).graph
    return list(graph.node), {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


class Graph:
    """Values are known by name; the input is `input`."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self.add_many(1, operator, *inputs, **attributes)[0]

    def add_many(
        self, count: int, operator: str, *inputs: str | NDArray[Any], **attributes: Any
    ) -> list[str]:
        """Add an operator that has `count` outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"value{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def conv(self, x: str, layer: Layer) -> str:
        # Training leaves weights that have all but vanished; their subnormal products are very slow.
        weight, bias = (np.where(np.abs(values) < 1e-9, 0, values) for values in layer[:2])
        return self.add("Conv", x, weight, bias, **layer.attributes())

    def negated_conv(self, minus_x: str, layer: Layer) -> str:
        return self.conv(minus_x, layer._replace(bias=-layer.bias))

    def negated_prelu(self, z: str, slopes: Floats) -> str:
        """-PRelu(y) from z = -y.

        The PRelu operator makes onnxruntime leave and re-enter its blocked memory layout around every
        convolution, which doubles a network's time. But -PRelu(y) = z + (a - 1)·Relu(z): a Relu and
        a depthwise convolution that absorbs the sum. So whole networks run on negated values.
        """
        return self.add("Add", self.conv(self.add("Relu", z), Layer.per_channel(slopes - 1)), z)

    def serialised(self, input_shape: Sequence[int | str], output: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "edged",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, None])],
            self._constants,
        )
        operator_sets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=8)
        return bytes(model.SerializeToString())
