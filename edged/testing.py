"""Contract tests that any plugin can run with pytest, on the bundled faces.

    @pytest.fixture(scope="module")
    def options():
        return MyOptions()

    class TestMine(MatcherContract):
        pass

The fixture may have any scope. A stage that needs a server or a device starts it in its `options` fixture.
"""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timezone
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
import pytest

from edged import api, samples
from edged.api import Box, Context, Detector, Face, Floats, Matcher, Template
from edged.config import parse_config
from edged.recognition import Recogniser

T = TypeVar("T")
PEOPLE = ("s10", "s11", "s27")
"""Easy ones: their first two photos are alike, so that any working matcher tells them apart."""


@cache
def _detected(person: str, number: int) -> Face:
    config = parse_config({"matcher": {"lbp": {}}}, Path())
    return Recogniser(config, config.context()).find_faces(samples.frame(person, number))[0]


def sample_face(person: str, number: int) -> Face:
    """A bundled photo in a camera frame, as the default detector finds it, with an empty memo."""
    face = _detected(person, number)
    return replace(face, bgr=face.bgr.copy())


def _odd_faces() -> list[Face]:
    """A blank, a tiny one, and one that reaches past the picture's corner."""
    real = sample_face(PEOPLE[0], 1)
    x, y = (round(value) for value in real.box.centre)
    return [
        Face(samples.blank(), real.box),
        Face(real.bgr, Box.around(x, y, 12, 12)),
        real.placed(real.bgr[y - 40 :, x - 40 :], 40 - x, 40 - y),
    ]


def _at_once(work: Callable[[str], T]) -> list[T]:
    with ThreadPoolExecutor(len(PEOPLE)) as pool:
        return list(pool.map(work, PEOPLE))


def _assert_close(found: Any, expected: Any, rule: str) -> None:
    """Equal but for rounding, which differs with the shape of a matrix product."""
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max() + 1e-6, err_msg=rule)


def _usable(template: Template | None) -> Template:
    assert template is not None, "The matcher abstained on a clear frontal face."
    return template


def _saved(template: Template) -> Template:
    """As it comes back from a cache: numbers only, and read-only."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **template)
    file.seek(0)
    arrays = dict(np.load(file))
    for array in arrays.values():
        array.flags.writeable = False
    return arrays


class StageContract:
    """What holds for every kind of stage. The plugin's tests supply the `options` fixture."""

    @pytest.fixture(scope="class")
    @classmethod
    def context(cls, tmp_path_factory: pytest.TempPathFactory) -> Context:
        """An empty state folder, no bus, and the models in $EDGED_MODELS."""
        return parse_config({}, tmp_path_factory.mktemp("node")).context()

    @pytest.fixture(scope="class")
    @classmethod
    def built(cls) -> dict[str, Any]:
        """What was made from the newest `options`. A fixture of wider scope could not depend on those."""
        return {}

    @pytest.fixture
    def stage(self, options: Any, context: Context, built: dict[str, Any]) -> Any:
        if built.get("options") is not options:
            built.clear()
            built.update(options=options, stage=options.build(context))
        return built["stage"]

    def test_the_stage_and_its_options_are_described(self, options: api.StageOptions) -> None:
        kind = type(options)
        assert getattr(kind, "use", None), "The option class needs a `use`."
        assert kind.__doc__, "The option class needs a docstring: `edged plugins` shows its first line."
        bare = [name for name, field in kind.model_fields.items() if not field.description]
        assert not bare, f"These options need a description: {bare}"


class MatcherContract(StageContract):
    @pytest.fixture
    def templates(self, stage: Matcher[Any], built: dict[str, Any]) -> Any:
        if "templates" not in built:
            built["templates"] = [_usable(stage.enrol(sample_face(person, 1))) for person in PEOPLE]
        return built["templates"]

    @pytest.fixture
    def probes(self, stage: Matcher[Any], built: dict[str, Any]) -> Any:
        if "probes" not in built:
            built["probes"] = [_usable(stage.describe(sample_face(person, 2))) for person in PEOPLE]
        return built["probes"]

    @pytest.fixture
    def scores(self, stage: Matcher[Any], templates: list[Template], probes: list[Template]) -> Floats:
        index = stage.index(templates)
        return np.array([stage.score(probe, index) for probe in probes])

    def test_each_template_gets_one_finite_score(self, scores: Floats) -> None:
        assert scores.shape == (len(PEOPLE), len(PEOPLE)), "score() must give one number for each template."
        assert np.isfinite(scores).all(), "Scores must be finite. To abstain, return None from describe()."

    def test_another_photo_of_the_same_person_scores_highest(self, scores: Floats) -> None:
        others = np.where(np.eye(len(PEOPLE)), -np.inf, scores).max(axis=1)
        assert (scores.diagonal() > others).all(), f"Higher must mean more alike:\n{scores}"

    def test_a_score_does_not_depend_on_the_other_templates(
        self, options: Any, stage: Matcher[Any], templates: list[Template], probes: list[Template]
    ) -> None:
        if getattr(options, "whole_gallery", False):
            pytest.skip("It says that it depends on the gallery, and so never gives a name.")
        alone = [stage.score(probes[0], stage.index([template]))[0] for template in templates]
        for order in ([0, 1, 2], [2, 0, 0, 1]):
            together = stage.score(probes[0], stage.index([templates[number] for number in order]))
            rule = "A score that changes with who else is enrolled cannot be calibrated."
            _assert_close(together, np.take(alone, order), rule)

    def test_templates_are_plain_arrays(self, templates: list[Template], probes: list[Template]) -> None:
        for template in (*templates, *probes):
            assert template, "A template needs at least one array."
            for name, array in template.items():
                plain = isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
                assert isinstance(name, str) and plain, f"{name!r} must be a numpy array of numbers."

    def test_saved_templates_score_the_same_after_a_restart(
        self,
        options: Any,
        context: Context,
        templates: list[Template],
        probes: list[Template],
        scores: Floats,
    ) -> None:
        restarted = options.build(context)
        index = restarted.index([_saved(template) for template in templates])
        rule = "All that a matcher knows of a face must be in its template."
        _assert_close(restarted.score(_saved(probes[0]), index), scores[0], rule)

    def test_one_instance_serves_several_threads(
        self, stage: Matcher[Any], templates: list[Template], scores: Floats
    ) -> None:
        index = stage.index(templates)
        faces = {person: sample_face(person, 2) for person in PEOPLE}
        found = _at_once(lambda person: stage.score(_usable(stage.describe(faces[person])), index))
        _assert_close(found, scores, "Scores must repeat, whatever other threads are doing.")

    def test_the_picture_is_left_as_it_was(self, stage: Matcher[Any]) -> None:
        face = sample_face(PEOPLE[0], 1)
        stage.describe(face)
        stage.enrol(face)
        assert np.array_equal(face.bgr, samples.frame(PEOPLE[0], 1)), "Other stages share the picture."

    def test_an_odd_face_gets_a_score_or_an_abstention(
        self, stage: Matcher[Any], templates: list[Template], probes: list[Template]
    ) -> None:
        for face in _odd_faces():
            for probe, template in ((stage.describe(face), templates[0]), (probes[0], stage.enrol(face))):
                if probe is not None and template is not None:
                    score = stage.score(probe, stage.index([template]))
                    assert np.isfinite(score).all(), f"The face at {face.box} scored {score}."

    def test_pooled_looks_still_match(
        self, stage: Matcher[Any], templates: list[Template], probes: list[Template]
    ) -> None:
        looks = [probes[0], _usable(stage.describe(sample_face(PEOPLE[0], 3)))]
        pooled = stage.pool(looks, np.array([1.0, 0.5]))
        if pooled is not None:
            assert stage.score(pooled, stage.index(templates)).argmax() == 0, "pool() lost the person."

    def test_pooled_photos_still_match(
        self, stage: Matcher[Any], templates: list[Template], probes: list[Template]
    ) -> None:
        if stage.pools_photos:
            photos = [templates[0], _usable(stage.enrol(sample_face(PEOPLE[0], 3)))]
            weights = stage.photo_weights(photos)
            assert weights.shape == (2,), "photo_weights() must return one weight for each template."
            assert (weights > 0).all(), "Every photo needs a weight above 0."
            index = stage.index([_usable(stage.pool(photos, weights / weights.sum())), *templates[1:]])
            assert stage.score(probes[0], index).argmax() == 0, "pool() lost the enrolled person."

    def test_an_explanation_is_a_picture_with_a_caption(self, stage: Matcher[Any]) -> None:
        explanation = stage.explain(sample_face(PEOPLE[0], 2), sample_face(PEOPLE[0], 1))
        if explanation is not None:
            _assert_bgr(explanation.bgr)
            assert explanation.caption, "An explanation needs a caption."


def _assert_bgr(picture: api.Pixels) -> None:
    assert picture.dtype == np.uint8 and picture.shape[2:] == (3,), "Pictures are (height, width, 3) uint8."


def _assert_at(faces: Sequence[Face | None], *centres: tuple[int, int]) -> None:
    """Each centre is that of a 184x224 photo of a head."""
    found = sorted(face.box.centre for face in faces if face)
    assert len(found) == len(centres), f"Expected faces at {centres}, found {found}."
    np.testing.assert_allclose(found, centres, atol=45, err_msg="Boxes are in the given picture's pixels.")


class DetectorContract(StageContract):
    def test_it_finds_each_face_once(self, stage: Detector) -> None:
        frame = samples.frame("s6", 1, (470, 260), scene=samples.frame("s5", 1, (160, 220)))
        before = frame.copy()
        faces = stage.detect(frame, 60)
        _assert_at(faces, (160, 220), (470, 260))
        assert np.array_equal(frame, before), "Other stages share the picture."
        assert all(face.bgr.shape == frame.shape for face in faces), "A face carries the whole picture."
        assert all(0 <= face.confidence <= 1 for face in faces), "Confidence lies between 0 and 1."

    def test_an_empty_or_tiny_picture_has_no_face(self, stage: Detector) -> None:
        for picture in (samples.blank(), samples.blank()[:1, :1], samples.blank()[:5]):
            assert stage.detect(picture, 60) == stage.survey(picture) == [], f"A face in {picture.shape}."

    def test_a_face_that_fills_a_photo_is_found(self, stage: Detector) -> None:
        assert all(stage.survey(samples.photo(person, 1)) for person in PEOPLE), "survey() missed a face."

    def test_a_face_is_followed_until_it_is_gone(self, stage: Detector) -> None:
        face = stage.detect(samples.frame("s5", 1), 60)[0]
        moved = stage.follow(samples.frame("s5", 1, (340, 250)), face)
        assert moved and moved.box.x > face.box.x, "follow() must move with the face."
        _assert_at([moved], (340, 250))
        assert stage.follow(samples.blank(), face) is None, "follow() must let go of a face that has left."

    def test_landmarks_are_in_order_and_on_the_face(self, stage: Detector) -> None:
        face = stage.refine(stage.detect(samples.frame("s5", 1), 60)[0])
        _assert_at([face], (320, 240))
        left_eye, right_eye, nose, left_mouth, right_mouth = face.points()
        assert left_eye[0] < right_eye[0] and left_mouth[0] < right_mouth[0], "The picture's left is first."
        assert left_eye[1] < nose[1] < left_mouth[1], "The order is eyes, nose, mouth."
        assert np.abs(face.points() - face.box.centre).max() < face.box.side, "Landmarks lie on the face."

    def test_each_thread_can_have_its_own(self, options: Any, context: Context) -> None:
        def boxes(person: str) -> list[Box]:
            return [face.box for face in options.build(context).detect(samples.frame(person, 1), 100)]

        assert _at_once(boxes) == [boxes(person) for person in PEOPLE], "Instances must share no state."


class LivenessContract(StageContract):
    def test_it_gives_a_probability_for_any_face(self, stage: api.Liveness) -> None:
        for face in (sample_face(PEOPLE[0], 1), *_odd_faces()):
            assert 0 <= stage.live(face) <= 1, f"The face at {face.box} is not scored between 0 and 1."

    def test_one_instance_serves_several_threads(self, stage: api.Liveness) -> None:
        expected = [stage.live(sample_face(person, 1)) for person in PEOPLE]
        found = _at_once(lambda person: stage.live(sample_face(person, 1)))
        _assert_close(found, expected, "Scores must repeat, whatever other threads are doing.")


class SourceContract(StageContract):
    """The source must have two frames or more to give."""

    def test_frames_are_bgr_and_in_order_each_time_it_is_opened(self, stage: api.Source) -> None:
        for _ in range(2):
            with closing(stage.frames()) as frames:
                first, second = islice(frames, 2)
                _assert_bgr(first.bgr)
                assert first.luma.shape == first.bgr.shape[:2], "luma is the picture's brightness plane."
                assert first.index < second.index, "Frames are counted."
                assert first.monotonic_s <= second.monotonic_s, "A source's clock never goes back."


class SinkContract(StageContract):
    def test_it_takes_every_kind_of_event(self, stage: api.Sink) -> None:
        now = datetime.now(timezone.utc)
        with closing(stage):
            for kind in get_args(api.EventType):
                named, at_door = kind in ("recognized", "granted"), kind in ("granted", "denied")
                event = api.Event(
                    event_type=kind,
                    time=now,
                    node="node",
                    camera="front",
                    visit=api.new_id(),
                    frame=0,
                    person=api.Identity(api.new_id(), 'Зоя "O\'Neil" #1/+') if named else None,
                    score=7.4 if named else None,
                    threshold=5.3,
                    scores={"first": 7.9, "abstained": None},
                    box=Box(-4, 96, 148, 148),
                )
                stage.send(replace(event, door="main", reason="test", expires=now) if at_door else event)
