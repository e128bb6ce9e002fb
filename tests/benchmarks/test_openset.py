import cv2
import pytest
from scipy.stats import binomtest

from benchmarks.openset import measure
from edged.config import parse_config
from edged.evaluation.features import Features
from edged.evaluation.figures import Rate
from edged.evaluation.samples import Sample
from edged.recognition import Recogniser
from support.scenes import PROFILES


@pytest.mark.parametrize(("hits", "total"), [(0, 20), (3, 50), (20, 20)])
def test_intervals_agree_with_scipy(hits, total):
    assert Rate(hits, total).interval() == pytest.approx(tuple(binomtest(hits, total).proportion_ci()))


def test_a_stranger_who_is_enrolled_under_another_label_is_counted(faces, tmp_path):
    def saved(label, person, number):
        cv2.imwrite(str(path := tmp_path / f"{person}-{number}.png"), faces.photo(person, number))
        return Sample(label, path)

    config = parse_config(PROFILES["classic"], tmp_path)
    features = Features(Recogniser(config, config.context()))
    enrolled = {"a": [saved("a", "s5", n) for n in (1, 2, 3)], "b": [saved("b", "s10", 1)]}
    visit = [saved("a", "s5", 4)] * 2
    found = measure(features, enrolled, [visit, [saved("twin", "s5", 4)], [saved("c", "s40", 1)]])
    assert (found.named, found.wrong, found.strangers) == (Rate(1, 1), 0, Rate(1, 3))
    assert found.among_ten == found.by_person == Rate(1, 3)
