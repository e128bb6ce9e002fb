"""The options of the `sface` matcher."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from edged.api import Context, Matcher, MatcherOptions, ModelFile
from edged_plugins.neural.conversions import Recipe
from edged_plugins.neural.options import RuntimeOptions, short_name

SFACE = ModelFile(
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
    hub_repo="opencv/face_recognition_sface",
)
RANGES = Path(__file__).with_name("sface_ranges.npz")
SPACE = Path(__file__).with_name("sface_space.npz")
DEFECTS = Path(__file__).with_name("sface_defects.npz")


class SfaceOptions(RuntimeOptions, MatcherOptions):
    """SFace: a neural embedding, scored so that strangers score alike in every pose and light."""

    use = "sface"
    version = 4
    models = (SFACE,)
    fitted = (RANGES, SPACE, DEFECTS)
    neutral = MatcherOptions.neutral | {"precision"}

    precision: Literal["auto", "int8", "float"] = Field(
        default="auto",
        description="The network's arithmetic. `auto` is `int8` on a CPU and `float` elsewhere.",
    )

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.matchers._sface import Sface
        from edged_plugins.neural.network import pinned_network

        on_cpu = short_name(self.providers[0]) == "cpu"
        in_bytes = self.precision == "int8" or (self.precision == "auto" and on_cpu)
        recipe = Recipe(SFACE, "convert_sface", (RANGES,) if in_bytes else ())
        return Sface(pinned_network(recipe, self, context), SPACE, DEFECTS)
