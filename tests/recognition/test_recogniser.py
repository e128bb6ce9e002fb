"""The chain and the decision, with matchers whose scores the test dictates."""

import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.api import Face, Identity, Matcher, MatcherOptions, Quality, UserError, hookimpl
from edged.calibration.curve import LEVELS
from edged.calibration.store import Calibration, Fit
from edged.config import parse_config
from edged.recognition import Recogniser, Subject
from edged.recognition.recogniser import stage_fingerprint
from edged.registry import Registry
from edged.visits.evidence import Evidence
from edged_plugins.classic.grid import RelaxedGridMatcher
from edged_plugins.matchers._embedding import EmbeddingMatcher
from edged_plugins.matchers.ps import PsOptions


class Dictated(Matcher):
    """A face's memo holds its score against each photo number."""

    def __init__(self, label):
        self.label, self.indexed = label, 0

    def describe(self, face):
        scores = face.memo["scores"][self.label]
        return None if scores is None else {"scores": np.array(scores, float)}

    def index(self, templates):
        self.indexed += len(templates)
        return [int(template["number"]) for template in templates]

    def score(self, probe, index):
        return probe["scores"][index]


class DictatedOptions(MatcherOptions):
    use = "dictated"
    label: str

    def build(self, context):
        return Dictated(self.label)


REGISTRY = Registry([SimpleNamespace(edged_stages=hookimpl(lambda: [DictatedOptions]))])


def recogniser_of(strengths, shortlists=None, **tables):
    """Raw scores equal calibrated ones. A strength of None leaves that matcher uncalibrated."""
    matchers = {n: {"use": "dictated", "label": n, "shortlist": (shortlists or {}).get(n)} for n in strengths}
    config = parse_config({"matcher": matchers, **tables}, Path(), registry=REGISTRY)
    fits = {
        stage_fingerprint(config.detector, config.matcher[name]): Fit(
            label=name, knots=LEVELS, strength=strength
        )
        for name, strength in strengths.items()
        if strength
    }
    return Recogniser(config, config.context(), Calibration(fits=fits))


def index_of(recogniser, people, previous=None):
    """`people` is a count, with a photo each, or photo numbers by name."""
    people = {f"p{n}": [n] for n in range(people)} if isinstance(people, int) else people
    subjects = [Subject(Identity(name, name), tuple(map(str, photos))) for name, photos in people.items()]
    return recogniser.index(
        subjects, lambda stage, keys: [{"number": np.array(int(k))} for k in keys], previous
    )


def face(refusal=None, **scores):
    made = Face(np.zeros((1, 1, 3), np.uint8), (0, 0, 1, 1))
    made.memo.update(scores=scores, quality=Quality(1, refusal))
    return made


def verdict_of(recogniser, people, **scores):
    return recogniser.identify(face(**scores), index_of(recogniser, people))


def test_the_threshold_follows_the_runners_up_and_not_the_number_of_people():
    recogniser = recogniser_of({"a": 5})
    sparse = verdict_of(recogniser, 1000, a=[5.1] + [0.3] * 999)
    assert (sparse.person.name, sparse.threshold) == ("p0", pytest.approx(4))
    crowded = verdict_of(recogniser, 6, a=[5.1] + [2] * 5)
    assert (crowded.score, crowded.threshold) == pytest.approx((sparse.score, 5.4))
    assert crowded.reason == "below the threshold"


def test_a_shortlist_too_short_to_show_the_runners_up_counts_everyone():
    verdict = verdict_of(recogniser_of({"a": 4, "b": 5}, {"b": 1}), 1000, a=[1] + [0] * 999, b=[5] * 1000)
    assert verdict.threshold == pytest.approx(6)


def test_photos_that_score_alike_count_once():
    assert verdict_of(recogniser_of({"a": 5}), {"burst": range(10)}, a=[4.5] * 10).score == pytest.approx(4.5)


def test_more_photos_of_a_person_do_not_give_a_stranger_more_chances():
    verdict = verdict_of(recogniser_of({"a": 5}), {"many": range(10)}, a=[4.5] + [0] * 9)
    assert (verdict.score, verdict.person) == (pytest.approx(3.5, abs=0.001), None)


def test_two_people_too_close_to_tell_apart_get_no_name():
    verdict = verdict_of(recogniser_of({"a": 5}), 2, a=[9, 8.5])
    assert (verdict.person, verdict.reason) == (None, "two people are too close to tell apart")


def test_a_refused_photo_lists_its_candidates_but_gets_no_name():
    verdict = verdict_of(recogniser_of({"a": 5}), 2, refusal="too dark", a=[1, 20])
    assert [candidate.identity.name for candidate in verdict.candidates] == ["p1", "p0"]
    assert (verdict.person, verdict.reason) == (None, "too dark")


def test_an_uncalibrated_matcher_ranks_but_cannot_cause_a_name():
    alone = recogniser_of({"new": None})
    verdict = verdict_of(alone, 2, new=[1, 500])
    assert (verdict.candidates[0].identity.name, verdict.person, verdict.reason) == (
        "p1",
        None,
        "uncalibrated",
    )
    assert "new is not calibrated" in alone.warnings[0]
    assert verdict_of(recogniser_of({"a": 5, "new": None}), 2, a=[0, 1], new=[1, 500]).person is None


def test_abstaining_is_not_a_zero_but_failing_gives_no_name():
    recogniser = recogniser_of({"a": 5, "b": 4})
    abstained = verdict_of(recogniser, 2, a=[6, 0], b=None)
    assert (abstained.person.name, abstained.scores["b"]) == ("p0", None)
    for broken in ([], [math.nan, 0], [math.inf, 0], "throws"):
        failed = verdict_of(recogniser, 2, a=[6, 0], b=broken)
        assert (failed.person, failed.reason) == (None, "matcher b failed")


def test_matchers_that_must_agree_each_hold_a_veto():
    recogniser = recogniser_of({"a": 5, "b": 1}, decision={"must_agree": ["b"]})
    assert verdict_of(recogniser, 2, a=[9, 0], b=[3, 1]).person.name == "p0"
    for dissent in ([3, 4], [1, 0], None):
        assert verdict_of(recogniser, 2, a=[9, 0], b=dissent).reason == "b does not agree"


def test_a_weak_stage_s_shortlist_cannot_veto_a_later_strong_one():
    recogniser = recogniser_of({"weak": 1, "late": 1, "strong": 6}, {"late": 1})
    assert verdict_of(recogniser, 3, weak=[2, 1, 0], late=[0, 0, 1], strong=[0, 0, 9]).person.name == "p2"


def test_a_late_stage_loads_only_its_shortlist():
    recogniser = recogniser_of({"a": 5, "b": 4}, {"b": 3})
    verdict = verdict_of(recogniser, 200, a=np.linspace(0, 3, 200), b=[0] * 200)
    assert recogniser.stages[1].matcher.indexed == 3
    assert [candidate.scores["b"] is not None for candidate in verdict.candidates] == [True] * 3 + [False] * 3


def test_adding_a_person_does_not_rebuild_the_rest():
    recogniser = recogniser_of({"a": 5})
    index_of(recogniser, 2001, index_of(recogniser, 2000))
    assert recogniser.stages[0].matcher.indexed == 2001


@given(st.lists(st.sets(st.integers(0, 1500), min_size=1, max_size=12), min_size=1, max_size=10))
def test_after_any_changes_each_person_gets_their_own_score(changes):
    recogniser, index, members = recogniser_of({"a": 5}), None, set(range(0, 1500, 2))
    for change in changes:
        members ^= change
        index = index_of(recogniser, {f"p{n}": [n] for n in sorted(members)}, index)
    scores = recogniser.scores(face(a=np.arange(1, 1502) / 100), index)
    assert scores.fused == pytest.approx([(n + 1) / 100 for n in sorted(members)])


def test_lingering_does_not_turn_a_near_miss_into_a_name():
    evidence = Evidence(recogniser := recogniser_of({"a": 5}))
    index = index_of(recogniser, 1)
    thresholds = [evidence.identify(face(a=[1]), index).threshold for _ in range(100)]
    assert thresholds == sorted(set(thresholds))
    assert evidence.identify(face(a=[thresholds[0] + 2]), index).person is None


@pytest.mark.parametrize("matcher", [EmbeddingMatcher, RelaxedGridMatcher])
def test_ten_minutes_turned_away_cost_far_less_than_ten_minutes_of_near_misses(matcher):
    def threshold_after(score):
        recogniser = recogniser_of({"a": 5})
        recogniser.lead.matcher.visit_costs = matcher.visit_costs
        evidence, index = Evidence(recogniser), index_of(recogniser, 1)
        assert not any(evidence.identify(face(a=[score]), index).person for _ in range(600))
        return evidence.identify(face(a=[6]), index).threshold

    assert threshold_after(0.5) < min(6, threshold_after(3.9) - 0.4)


def test_a_visit_forgets_someone_who_is_removed_and_follows_a_rename():
    evidence = Evidence(recogniser := recogniser_of({"a": 5}))
    evidence.person = Identity("p0", "old name")
    evidence.identify(face(a=[9, 0]), index_of(recogniser, 2))
    assert evidence.person.name == "p0"
    verdict = evidence.identify(face(a=[9, 0]), index_of(recogniser, {"p1": [1]}))
    assert evidence.person is verdict.person is None
    assert replace(verdict, candidates=()).reason == "nobody to compare with"


def test_a_calibration_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "calibration.json").write_text('{"format": 2}')
    with pytest.raises(UserError, match="newer edged"):
        Calibration.for_site(tmp_path, [PsOptions()])
