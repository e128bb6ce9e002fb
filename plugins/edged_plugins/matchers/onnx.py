"""The options of the `onnx` matcher."""

from typing import Annotated, Any, Literal

from pydantic import Field

from edged.api import ConfigPath, Context, Matcher, MatcherOptions
from edged_plugins.neural.options import RuntimeOptions

Positive = Annotated[float, Field(gt=0)]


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
        from edged_plugins.matchers._onnx import OwnModel

        return OwnModel(self, context)
