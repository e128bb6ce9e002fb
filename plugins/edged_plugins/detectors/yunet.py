"""The options of the `yunet` detector."""

from pydantic import Field

from edged.api import Context, Detector, DetectorOptions, ModelFile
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
    models = (YUNET,)
    neutral = DetectorOptions.neutral | {"min_score"}

    min_score: float = Field(
        default=0.6, ge=0.1, lt=1, description="The network's score from which a scan reports a face."
    )

    def build(self, context: Context) -> Detector:
        from edged_plugins.detectors._yunet import Yunet
        from edged_plugins.neural.network import pinned_network

        return Yunet(pinned_network(YUNET, "convert_yunet", self, context), self.min_score)
