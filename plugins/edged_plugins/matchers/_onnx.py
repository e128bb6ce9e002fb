"""The `onnx` matcher: prepares faces as the user's model wants them, and compares embeddings by cosine."""

from collections.abc import Sequence

import numpy as np

from edged.api import Context, Face, Floats, Pixels, Template, UserError, centred, warp
from edged_plugins.matchers.onnx import OnnxOptions
from edged_plugins.neural.embedding import EmbeddingMatcher, unit
from edged_plugins.neural.network import Network


class OwnModel(EmbeddingMatcher[Floats]):
    def __init__(self, options: OnnxOptions, context: Context) -> None:
        self._options = options
        side = options.input_size
        if not options.file.is_file():
            raise UserError(f"The model {options.file} is missing. Check the matcher's `file`.")
        try:
            self._network = Network(options.file, options, context)
            self.embed(np.zeros((side, side, 3), np.uint8))
        except UserError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base
            reason = " ".join(str(error).split())
            raise UserError(
                f"{options.file} does not run as an ONNX model with input_size = {side} and "
                f'layout = "{options.layout}": {reason}'
            ) from error

    def crop(self, face: Face) -> Pixels:
        side = self._options.input_size
        if self._options.alignment == "five-point":
            return face.aligned(side)
        scale = side / (face.box.side * self._options.box_scale)
        return warp(face.bgr, centred(face.box.centre, scale, side), (side, side))

    def embed(self, crop_bgr: Pixels) -> Floats:
        options = self._options
        ordered = crop_bgr[..., ::-1] if options.colour == "rgb" else crop_bgr
        values = (ordered - np.array(options.mean)) / options.std
        arranged = values.transpose(2, 0, 1) if options.layout == "nchw" else values
        return self._network(np.ascontiguousarray(arranged[None], np.float32)).ravel()

    def template(self, face: Face, embedding: Floats) -> Template:
        return {"vector": unit(embedding)}

    def index(self, templates: Sequence[Template]) -> Floats:
        return np.array([template["vector"] for template in templates], np.float32)

    def score(self, probe: Template, index: Floats) -> Floats:
        return np.asarray(index @ probe["vector"])

    def pool(self, probes: Sequence[Template], weights: Floats) -> Template:
        return {"vector": unit(weights @ self.index(probes))}
