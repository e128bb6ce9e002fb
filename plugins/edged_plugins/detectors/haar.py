"""The `haar` detector."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import Field

from edged.api import Context, Detector, DetectorOptions
from edged_plugins.classic import FITTED


class HaarOptions(DetectorOptions):
    """Viola-Jones cascades for frontal faces and both profiles, with five landmarks. Needs no download."""

    use = "haar"
    default = True
    profiles_offered: ClassVar[Mapping[str, Sequence[str]]] = {"classic": ("asift", "ps", "bayes")}
    version = 2
    fitted = (FITTED / "landmarks.npz",)
    neutral = DetectorOptions.neutral | {"profiles"}

    profiles: bool = Field(default=True, description="Also search for faces seen from the side.")

    def build(self, context: Context) -> Detector:
        from edged_plugins.classic.cascades import HaarDetector

        return HaarDetector(profiles=self.profiles)
