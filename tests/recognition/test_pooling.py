"""A person's photos and a visit's looks, pooled by `sface`, on real faces."""

import numpy as np
import pytest

from edged.config import parse_config
from edged.recognition import Recogniser
from edged.visits.evidence import Evidence
from support.scenes import PROFILES

PEOPLE = ("s5", "s10", "s26", "s35", "s40")


@pytest.fixture(scope="module")
def recogniser(models, tmp_path_factory):
    config = parse_config(PROFILES["neural"], tmp_path_factory.mktemp("pooling"))
    return Recogniser(config, config.context())


@pytest.fixture(scope="module")
def photos(recogniser, faces):
    return {
        person: [recogniser.find_faces(faces.photo(person, n))[0] for n in range(1, 7)] for person in PEOPLE
    }


def scores(recogniser, photos, numbers):
    """Of everyone's last two photos against everyone, enrolled from these: (own, strangers')."""
    index = recogniser.index_of(
        {p: [own[n] for n in numbers] for p, own in photos.items()}, recogniser.template
    )
    found = np.array([[recogniser.scores(face, index).fused for face in own[4:]] for own in photos.values()])
    own = np.eye(len(PEOPLE), dtype=bool)[:, None].repeat(2, axis=1)
    return found[own], found[~own]


def test_copies_of_a_photo_count_once(recogniser, photos):
    usual, other_look = photos["s5"][0], photos["s10"][0]  # as far apart as two looks can be

    def scored(enrolled):
        index = recogniser.index_of({"one": enrolled}, recogniser.template)
        return [recogniser.scores(own[4], index).fused[0] for own in photos.values()]

    assert scored([usual] * 3) == pytest.approx(scored([usual]), abs=1e-3)
    assert scored([usual, other_look, usual, usual]) == pytest.approx(scored([usual, other_look]), abs=1e-3)
    assert scored([usual, other_look])[1] >= scored([other_look])[1] - np.log10(2) - 1e-3


def test_more_photos_raise_a_person_s_own_scores_and_not_strangers(recogniser, photos):
    (own, strangers), (own_pooled, strangers_pooled) = (
        scores(recogniser, photos, n) for n in ([0], range(4))
    )
    assert own_pooled.min() > own.min()
    assert own_pooled.mean() > own.mean() + 0.5
    assert strangers_pooled.mean() < strangers.mean() + 0.1


def test_a_score_does_not_depend_on_who_else_is_enrolled(recogniser, photos):
    def score(people):
        index = recogniser.index_of(
            {p: photos[p][: 3 if p == "s5" else 2] for p in people}, recogniser.template
        )
        return recogniser.scores(photos["s5"][5], index).fused[index.row_of["s5"]]

    assert score(PEOPLE[::-1]) == pytest.approx(score(["s5"]), abs=1e-4)


def test_pooled_looks_do_not_name_the_stranger_who_follows_and_leave_the_door_the_look_alone(
    recogniser, photos
):
    index, evidence = recogniser.index_of({"s5": photos["s5"][:1]}, recogniser.template), Evidence(recogniser)
    verdicts = [evidence.identify(face, index) for face in photos["s5"][1:]]
    pooled = [
        (verdict, face) for verdict, face in zip(verdicts, photos["s5"][1:], strict=True) if verdict.alone
    ]
    assert pooled
    assert all(verdict.alone.score == recogniser.identify(face, index).score for verdict, face in pooled)
    assert evidence.identify(photos["s40"][0], index).person is None
