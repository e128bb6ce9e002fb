from pathlib import Path

import numpy as np
import pytest

from benchmarks.papers.draws import Tally, draws
from benchmarks.papers.poses import feret, first_share
from benchmarks.papers.replay import Replay
from edged.config import parse_config
from edged.demo.photos import write_people
from edged.evaluation.features import Features
from edged.evaluation.samples import Sample, by_person, read_people
from edged.recognition import Recogniser


def test_a_tie_is_shared_and_no_score_is_a_miss():
    raw = np.array([[2, 1, 0], [1, 1, 0], [3, 0, 1], [np.nan] * 3])
    same = np.eye(3, dtype=bool)[[0, 1, 2, 0]]
    assert first_share(raw, same) == 100 * 1.5 / 4


def test_draws_follow_the_papers_protocol():
    photos = [Sample(f"p{person}", Path(str(number))) for person in range(15) for number in range(10)]
    for theirs, apart in zip(draws(photos, 20, False), draws(photos, 20, True), strict=True):
        assert (len(theirs.enrolled), len(set(theirs.known)), len(set(theirs.unknown))) == (100, 4, 6)
        assert set(theirs.known) == set(theirs.enrolled) - set(apart.enrolled) == set(apart.known)
        assert by_person(theirs.unknown).keys().isdisjoint(by_person(theirs.enrolled))


def test_a_draw_is_scored_as_the_paper_does():
    found = Tally(np.array([list("abcduvwxyz")]), np.array([["a", "b", "", "a", "c", "", "", "", "", ""]]))
    assert found.rates("abcduvwxyz") == pytest.approx((0.7, 0.5, 0.25, 1 / 6))
    assert found.rates("abvw") == (1, 1, 0, 0)


@pytest.mark.parametrize("matchers", [{}, {"vote": {}}])
def test_replayed_scores_give_the_recognisers_own_verdicts(tmp_path, matchers):
    write_people(tmp_path / "people", ["s10", "s11", "s27"], [1, 2])
    photos, config = read_people(tmp_path / "people"), parse_config({"matcher": matchers}, tmp_path)
    real, taken = (Features(Recogniser(config, config.context()), tmp_path / "cache") for _ in range(2))
    enrolled, probes = photos[1:4], [photos[0], photos[5]]
    index = real.index(by_person(enrolled))
    for probe, replayed in zip(probes, Replay(taken, probes, photos).verdicts(enrolled, probes), strict=True):
        expected = real.recogniser.identify(real.probe(probe), index)
        assert (replayed.person, replayed.threshold) == (expected.person, expected.threshold)
        assert replayed.scores == pytest.approx(expected.scores, abs=0.03)


def test_feret_is_read_by_its_own_names_or_by_pose_code(tmp_path):
    for name in ("01013/01013ba010_960521.tif", "01013/01013bc010_960521.tif", "2/ba.png", "2/bi.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    _, enrolled, probes = feret(tmp_path)
    assert [photo.person for photo in enrolled] == ["01013", "2"]
    assert {angle: own[0].person for angle, own in probes.items()} == {-60: "2", 40: "01013"}
