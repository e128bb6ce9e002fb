"""The options of the `minifasnet` liveness check."""

from pathlib import Path

from edged.api import Context, Liveness, LivenessOptions, ModelFile
from edged_plugins.neural.conversions import ModelSpec
from edged_plugins.neural.options import RuntimeOptions

_MAKERS = (
    "https://raw.githubusercontent.com/minivision-ai/Silent-Face-Anti-Spoofing/"
    "b6d5f04ad78778917853b25c778acef6d5626d15/resources/anti_spoof_models/"
)


def _weights(name: str, sha256: str, size_bytes: int) -> ModelFile:
    return ModelFile(name, sha256, size_bytes, url=_MAKERS + name)


NEAR = _weights(
    "2.7_80x80_MiniFASNetV2.pth",
    "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0",
    1_849_453,
)
WIDE = _weights(
    "4_0_0_80x80_MiniFASNetV1SE.pth",
    "84ee1d37d96894d5e82de5a57df044ef80a58be2b218b5ed7cdfd875ec2f5990",
    1_856_130,
)


def convert_minifasnet(*files: Path) -> bytes:
    from edged_plugins.neural.convert_minifasnet import convert

    return convert(*files)


class MinifasnetOptions(RuntimeOptions, LivenessOptions):
    """Two MiniFASNets that tell a live face from a print or a screen by its texture and surroundings."""

    use = "minifasnet"
    default = True
    models = (NEAR, WIDE)

    def build(self, context: Context) -> Liveness:
        from edged_plugins.liveness._minifasnet import Minifasnet
        from edged_plugins.neural.network import pinned_network

        near, wide = (
            pinned_network(ModelSpec(file, convert_minifasnet), self, context) for file in self.models
        )
        return Minifasnet({2.7: near, 4.0: wide})
