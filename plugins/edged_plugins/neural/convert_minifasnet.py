"""Builds MiniFASNet V1SE and V2 from the makers' PyTorch weights."""

from itertools import count, takewhile
from pathlib import Path

import numpy as np

from edged.api import Floats
from edged_plugins.neural.graph import Graph, Layer, batch_norm
from edged_plugins.neural.torch_file import read_tensors


class _Builder:
    """The weights' shapes and names say which network this is. Values in the graph are negated."""

    def __init__(self, tensors: dict[str, Floats]) -> None:
        self.tensors = {name.removeprefix("module."): tensor for name, tensor in tensors.items()}
        self.graph = Graph()

    def layer(self, name: str, norm: str, stride: int = 1) -> Layer:
        parts = [self.tensors[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
        return Layer(self.tensors[f"{name}.weight"], np.zeros_like(parts[0]), stride).then(
            *batch_norm(parts, 1e-5)
        )

    def unit(self, x: str, name: str, stride: int = 1) -> str:
        x = self.graph.negated_conv(x, self.layer(f"{name}.conv", f"{name}.bn", stride))
        slopes = self.tensors.get(f"{name}.prelu.weight")
        return x if slopes is None else self.graph.negated_prelu(x, slopes)

    def bottleneck(self, x: str, name: str, stride: int = 1) -> str:
        wide = self.unit(self.unit(x, f"{name}.conv"), f"{name}.conv_dw", stride)
        x = self.unit(wide, f"{name}.project")
        return self.excited(x, f"{name}.se_module") if f"{name}.se_module.fc1.weight" in self.tensors else x

    def excited(self, x: str, name: str) -> str:
        graph = self.graph
        gate = graph.add("Neg", graph.add("GlobalAveragePool", x))
        for number, activation in ((1, "Relu"), (2, "Sigmoid")):
            gate = graph.add(
                activation, graph.conv(gate, self.layer(f"{name}.fc{number}", f"{name}.bn{number}"))
            )
        return graph.add("Mul", x, gate)

    def network(self) -> bytes:
        graph = self.graph
        x = self.unit(self.unit(graph.add("Neg", "input"), "conv1", stride=2), "conv2_dw")
        for stage in (3, 4, 5):
            x = self.bottleneck(x, f"conv_{stage - 1}{stage}", stride=2)
            blocks = (f"conv_{stage}.model.{number}" for number in count())
            for block in takewhile(lambda name: f"{name}.conv.conv.weight" in self.tensors, blocks):
                x = graph.add("Add", self.bottleneck(x, block), x)
        x = graph.add("Flatten", self.unit(self.unit(x, "conv_6_sep"), "conv_6_dw"))
        dense, classes = self.layer("linear", "bn"), self.tensors["prob.weight"]
        logits = graph.add("Gemm", x, -classes @ dense.weight, classes @ dense.bias, transB=1)
        return graph.serialised([1, 3, 80, 80], logits)


def convert(source: Path) -> bytes:
    """BGR 0-255, (1, 3, 80, 80) in; three logits out, of which the second stands for a live face."""
    return _Builder(read_tensors(source)).network()
