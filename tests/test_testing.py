"""The contract tests catch the faults that they name."""

import threading

import numpy as np
import pytest

from edged import testing
from edged.api import Matcher

contract = testing.MatcherContract()


class Plain(Matcher):
    def describe(self, face):
        return {"grey": face.aligned(16)[..., 0].astype(float).ravel()}

    def index(self, templates):
        return np.stack([template["grey"] for template in templates])

    def score(self, probe, index):
        return -np.abs(index - probe["grey"]).mean(axis=1)


class Normalised(Plain):
    def score(self, probe, index):
        scores = super().score(probe, index)
        return scores - scores.mean()


class Scratch(Plain):
    """Keeps its work on the instance; the barrier forces the overlap that a daemon would meet by chance."""

    barrier = None

    def describe(self, face):
        self.template = super().describe(face)
        if self.barrier:
            self.barrier.wait(30)
        return self.template


class Scribbler(Plain):
    def describe(self, face):
        face.box.cut(face.bgr)[:] //= 2
        return super().describe(face)


def described(matcher, number):
    return [matcher.describe(testing.sample_face(person, number)) for person in testing.PEOPLE]


def scored(matcher):
    index = matcher.index(described(matcher, 1))
    return np.array([matcher.score(probe, index) for probe in described(matcher, 2)])


def test_normalising_by_the_gallery_is_caught():
    check = contract.test_a_score_does_not_depend_on_the_other_templates
    check(None, Plain(), described(Plain(), 1), described(Plain(), 2))
    with pytest.raises(AssertionError, match="who else is enrolled"):
        check(None, Normalised(), described(Plain(), 1), described(Plain(), 2))


def test_a_distance_given_as_a_score_is_caught():
    with pytest.raises(AssertionError, match="Higher must mean more alike"):
        contract.test_another_photo_of_the_same_person_scores_highest(-scored(Plain()))


def test_state_shared_between_threads_is_caught():
    matcher = Scratch()
    templates, scores = described(matcher, 1), scored(matcher)
    matcher.barrier = threading.Barrier(len(testing.PEOPLE))
    with pytest.raises(AssertionError, match="other threads"):
        contract.test_one_instance_serves_several_threads(matcher, templates, scores)


@pytest.mark.parametrize("value", [[1.0], np.array([{}]), np.array(["text"]), 1.0])
def test_a_template_that_is_not_numeric_arrays_is_caught(value):
    with pytest.raises(AssertionError, match="numpy array of numbers"):
        contract.test_templates_are_plain_arrays([{"features": value}], [])


def test_drawing_on_the_shared_picture_is_caught():
    with pytest.raises(AssertionError, match="share the picture"):
        contract.test_the_picture_is_left_as_it_was(Scribbler())
