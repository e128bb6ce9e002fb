"""The options of the `sface` matcher."""

from typing import Any

from edged.api import Context, Matcher, MatcherOptions, ModelFile
from edged_plugins.neural.options import RuntimeOptions

SFACE = ModelFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
    hub_repo="opencv/face_recognition_sface",
)


class SfaceOptions(RuntimeOptions, MatcherOptions):
    """SFace: a neural embedding, scored so that strangers score alike in every pose and light."""

    use = "sface"
    models = (SFACE,)

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.neural.embedding import CosineMatcher
        from edged_plugins.neural.network import pinned_network, planes

        network = pinned_network(SFACE, "convert_sface", self, context)
        return CosineMatcher(lambda face: face.aligned(), lambda bgr: network(planes(bgr[..., ::-1]))[0])
