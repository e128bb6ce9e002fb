import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import datasets as data
from edged.api import Box, load_photo
from edged.evaluation.samples import by_person, spread
from edged_plugins.liveness._minifasnet import surroundings
from edged_plugins.liveness.minifasnet import MinifasnetOptions

PLACE, SIZE = st.integers(-100, 300), st.integers(1, 400)


@given(st.builds(Box, PLACE, PLACE, SIZE, SIZE), st.sampled_from([2.7, 4.0]), SIZE, SIZE)
def test_the_crop_never_leaves_the_picture(box, widening, width, height):
    crop = surroundings(np.full((height, width, 3), 200, np.uint8), box, widening)
    assert crop.shape == (80, 80, 3)
    assert (crop == 200).all()


@pytest.mark.skipif(not os.environ.get("EDGED_NUAA"), reason="needs $EDGED_NUAA")
def test_live_faces_pass_and_prints_do_not(context, detector):
    options = MinifasnetOptions()
    liveness = options.build(context)

    def passed(live):
        people = by_person(data.parity(data.nuaa(1, live), odd=True))
        photos = (load_photo(sample.path) for own in people.values() for sample in spread(own, 4))
        faces = (detector.refine(detector.survey(bgr)[0]) for bgr in photos)
        return np.mean([liveness.live(face) >= options.threshold for face in faces])

    assert passed(live=True) >= 0.8
    assert passed(live=False) == 0
