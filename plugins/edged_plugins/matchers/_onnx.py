"""The `onnx` matcher: prepares faces as the user's model wants them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edged.api import Context, Face, Floats, Pixels, UserError, warp
from edged_plugins.neural.embedding import CosineMatcher
from edged_plugins.neural.network import Network

if TYPE_CHECKING:
    from edged_plugins.matchers.onnx import OnnxOptions


def own_model(options: OnnxOptions, context: Context) -> CosineMatcher:
    side = options.input_size

    def crop(face: Face) -> Pixels:
        if options.alignment == "five-point":
            return face.aligned(side)
        scale = side / (face.box.side * options.box_scale)
        x, y = side / 2 - scale * np.array(face.box.centre)
        return warp(face.bgr, np.array([[scale, 0, x], [0, scale, y]]), (side, side))

    def embed(bgr: Pixels) -> Floats:
        values = ((bgr[..., ::-1] if options.colour == "rgb" else bgr) - np.array(options.mean)) / options.std
        arranged = values.transpose(2, 0, 1) if options.layout == "nchw" else values
        return network(np.ascontiguousarray(arranged[None], np.float32)).ravel()

    if not options.file.is_file():
        raise UserError(f"The model {options.file} is missing. Check the matcher's `file`.")
    try:
        network = Network(options.file, options, context)
        embed(np.zeros((side, side, 3), np.uint8))
    except UserError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower base
        reason = " ".join(str(error).split())
        raise UserError(
            f"{options.file} does not run as an ONNX model with input_size = {side} and "
            f'layout = "{options.layout}": {reason}'
        ) from error
    return CosineMatcher(crop, embed)
