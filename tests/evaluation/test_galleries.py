import numpy as np
import pytest

from edged.api import Identity
from edged.config import parse_config
from edged.evaluation.trials import Everyone, Without
from edged.recognition import Recogniser, Subject
from edged.testing import sample_face

PHOTOS = {"s5": 1, "s22": 3, "s10": 2, "s11": 1, "s12": 2}


@pytest.mark.parametrize("matchers", [{"lbp": {}, "oss": {"shortlist": 2}}, {"vote": {}}])
def test_leaving_someone_out_scores_as_if_they_had_never_been_enrolled(tmp_path, matchers):
    config = parse_config({"matcher": matchers}, tmp_path)
    recogniser = Recogniser(config, config.context())
    faces = {f"{name}/{n}": sample_face(name, n + 1) for name, count in PHOTOS.items() for n in range(count)}
    people = [Subject(Identity(name, name), tuple(k for k in faces if f"{name}/" in k)) for name in PHOTOS]

    def load(stage, keys):
        return [faces[key].once(stage.name, lambda key=key: stage.matcher.enrol(faces[key])) for key in keys]

    everyone = Everyone(recogniser.index(people, load))
    for person in people:
        probe = sample_face(person.identity.id, 4)
        recogniser.scores(probe, everyone)
        fresh = recogniser.index([other for other in people if other is not person], load)
        expected = recogniser.scores(probe, fresh)
        found = recogniser.scores(probe, Without(everyone, person.identity.id))
        np.testing.assert_allclose(found.per_stage, expected.per_stage, rtol=1e-4, atol=1e-4)
