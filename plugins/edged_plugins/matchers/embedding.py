"""The `sface` and `onnx` matchers: one embedding matcher, and the models that it can run."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from edged.api import ConfigPath, Context, Matcher, MatcherOptions, ModelFile, UserError
from edged_plugins.matchers import CALIBRATION
from edged_plugins.neural.conversions import ModelSpec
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
Positive = Annotated[float, Field(gt=0)]


def convert_sface(*files: Path) -> bytes:
    from edged_plugins.neural.convert_sface import convert

    return convert(*files)


class SfaceOptions(RuntimeOptions, MatcherOptions):
    """SFace: a neural embedding, scored so that strangers score alike in every pose and light."""

    use = "sface"
    calibration = CALIBRATION
    version = 6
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
        int8 = self.precision == "int8" or (self.precision == "auto" and on_cpu)
        spec = ModelSpec(SFACE, convert_sface, (RANGES,) if int8 else ())
        return Sface(pinned_network(spec, self, context), SPACE, DEFECTS)


class OnnxOptions(RuntimeOptions, MatcherOptions):
    """Your own embedding model, compared by cosine. It names nobody before `edged calibrate`."""

    use = "onnx"

    file: ConfigPath = Field(description="The ONNX model: one float picture in, one embedding out.")
    input_size: int = Field(
        default=112, ge=16, le=1024, description="The side of the model's input, in pixels."
    )
    layout: Literal["nchw", "nhwc"] = Field(default="nchw", description="Channels first, or last.")
    colour: Literal["rgb", "bgr"] = Field(default="rgb", description="The order of the model's channels.")
    mean: float | tuple[float, float, float] = Field(
        default=127.5, description="Subtracted from pixels of 0 to 255: one number, or one for each channel."
    )
    std: Positive | tuple[Positive, Positive, Positive] = Field(
        default=128.0, description="What the result is divided by: one number, or one for each channel."
    )
    alignment: Literal["five-point", "box"] = Field(
        default="five-point", description="The ArcFace crop, or a square around the detector's box."
    )
    box_scale: float = Field(default=1.2, ge=0.5, le=4, description="That square's side, in face sides.")

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.matchers._embedding import EmbeddingMatcher, ModelInput
        from edged_plugins.neural.network import Network

        side, takes = self.input_size, ModelInput(**self.model_dump(include=set(ModelInput._fields)))
        if not self.file.is_file():
            raise UserError(f"The model {self.file} is missing. Check the matcher's `file`.")
        try:
            matcher = EmbeddingMatcher(Network(self.file, self, context), takes)
            matcher.embed(np.zeros((side, side, 3), np.uint8))
        except UserError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base
            reason = " ".join(str(error).split())
            raise UserError(
                f"{self.file} does not run as an ONNX model with input_size = {side} and "
                f'layout = "{self.layout}": {reason}'
            ) from error
        return matcher
