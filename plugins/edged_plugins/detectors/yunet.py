"""The options of the `yunet` detector."""

from edged.api import Context, Detector, DetectorOptions, ModelFile
from edged_plugins.neural.conversions import Recipe
from edged_plugins.neural.options import RuntimeOptions

YUNET = ModelFile(
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    232_589,
    hub_repo="opencv/face_detection_yunet",
)


class YunetOptions(RuntimeOptions, DetectorOptions):
    """YuNet: a small neural detector with five landmarks."""

    use = "yunet"
    version = 4
    models = (YUNET,)

    def build(self, context: Context) -> Detector:
        from edged_plugins.detectors._yunet import Yunet
        from edged_plugins.neural.network import pinned_network

        return Yunet(pinned_network(Recipe(YUNET, "convert_yunet"), self, context))
