"""The faces that `edged train` hands to a matcher."""

from edged.api import Box, Face, UserError, centred, load_photo, warp
from edged.config import Config
from edged.evaluation.samples import Sample
from edged.parallel import per_thread
from edged.recognition import assess

FACE_PX = 200
SIDE_PX = 400


class FaceCutter:
    """Builds only the detector: the matcher may need the very file that is about to be made."""

    def __init__(self, config: Config) -> None:
        self._detector = per_thread(lambda: config.detector.build(config.context()))

    def __call__(self, sample: Sample) -> Face | str:
        """The largest face, in a picture small enough to keep thousands of; or why there is none."""
        detector = self._detector()
        try:
            faces = detector.survey(load_photo(sample.path))
        except UserError as error:
            return str(error)
        if not faces:
            return "no face found"
        face = detector.refine(max(faces, key=lambda face: face.box.area))
        if refusal := assess(face).refusal:
            return f"the face is {refusal}"
        scale = FACE_PX / face.box.side
        matrix = centred(face.box.centre, scale, SIDE_PX)
        bgr = warp(face.bgr, matrix, (SIDE_PX, SIDE_PX))
        box = Box.around(SIDE_PX / 2, SIDE_PX / 2, face.box.width * scale, face.box.height * scale)
        return Face(bgr, box, face.points() * scale + matrix[:, 2], face.confidence)
