"""The options of the `yunet` detector."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from edged.api import Context, Detector, DetectorOptions, ModelFile
from edged_plugins.neural.conversions import ModelSpec
from edged_plugins.neural.options import RuntimeOptions

YUNET = ModelFile(
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    232_589,
    hub_repo="opencv/face_detection_yunet",
)


def convert_yunet(*files: Path) -> bytes:
    from edged_plugins.neural.convert_yunet import convert

    return convert(*files)


class YunetOptions(RuntimeOptions, DetectorOptions):
    """YuNet: a small neural detector with five landmarks."""

    use = "yunet"
    profiles_offered: ClassVar[Mapping[str, Sequence[str]]] = {"neural": ("sface",)}
    version = 4
    models = (YUNET,)

    def build(self, context: Context) -> Detector:
        from edged_plugins.detectors._yunet import Yunet
        from edged_plugins.neural.network import pinned_network

        return Yunet(pinned_network(ModelSpec(YUNET, convert_yunet), self, context))
