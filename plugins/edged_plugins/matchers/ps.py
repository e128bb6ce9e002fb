"""The `ps` matcher."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from edged.api import ConfigPath, Context, Face, Matcher
from edged_plugins.classic import DESCRIPTORS, FITTED, OCCLUSION
from edged_plugins.matchers import CALIBRATION
from edged_plugins.matchers._framing import FramedOptions


class PsOptions(FramedOptions):
    """Probabilistic similarity of patches, after a warp that is learnt for each pose."""

    use = "ps"
    is_likelihood = True
    calibration = CALIBRATION
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"patches": "pixels"}}

    shortlist: int | None = Field(
        default=20, ge=0, description="Score only this many of the best people so far; 0 for everyone."
    )
    patches: Literal["ridges", "pixels"] = Field(
        default="ridges",
        description="Ridges of the face turned to the front, or grey levels of the detector's box.",
    )
    pose_deg: float | None = Field(
        default=None,
        ge=-90,
        le=90,
        description="How far every probe is turned towards the picture's right; unset, it is estimated.",
    )
    parameters: ConfigPath | None = Field(
        default=None, description="A file from `edged train ps`, in place of the one that ships."
    )

    @property
    def file(self) -> Path:
        return self.parameters or FITTED / f"ps-{self.patches}.npz"

    @property
    def version(self) -> int:  # type: ignore[override]
        return 2 if self.patches == "ridges" else 1

    @property
    def fitted(self) -> tuple[Path, ...]:  # type: ignore[override]
        return (self.file, DESCRIPTORS, OCCLUSION) if self.patches == "ridges" else (self.file,)

    def build(self, context: Context) -> Matcher[Any]:
        from edged_plugins.classic.likelihood import Parameters, PatchMatcher
        from edged_plugins.classic.patches import PATCHES

        patches = PATCHES[self.patches]
        return self.framed(PatchMatcher(patches, Parameters.read(self.file, patches), self.pose_deg))

    def train(self, people: Mapping[str, Sequence[Face]], output: Path) -> str:
        import numpy as np

        from edged_plugins.classic.patches import PATCHES
        from edged_plugins.classic.training import train
        from edged_plugins.classic.whole_picture import whole

        if self.framing == "picture":
            people = {name: [whole(face) for face in faces] for name, faces in people.items()}
        fitted = train(people, PATCHES[self.patches])
        with output.open("wb") as file:
            np.savez_compressed(file, **fitted._asdict())
        poses = ", ".join(f"{pose:.0f}°" for pose in fitted.poses_deg)
        line = f"parameters = {json.dumps(str(output.absolute()), ensure_ascii=False)}"
        return f"Fitted the poses {poses}. To use them, add to the matcher's table:\n\n{line}"
